//! The shards of parallel tasks, and what tasks deliver.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Attempt, Consistency, State};

/// How far a parallel task is. The others add up to `count`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct ShardCounts {
    pub count: u32,
    pub pending: u32,
    pub running: u32,
    pub succeeded: u32,
    pub failed: u32,
    pub lost: u32,
    /// The task ended before they had.
    pub cancelled: u32,
}

/// One parallel part of a task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Shard {
    /// From 0.
    pub index: u32,
    /// Its full name.
    pub full_name: String,
    pub state: State,
    /// Of a `map`, unless the list is so long that only a node has it.
    pub item: Option<String>,
    /// The only node that may take it.
    pub pinned_to: Option<String>,
    /// The partitions or result files that it left, and their size.
    pub files: u32,
    pub bytes: u64,
    /// Empty for a shard that succeeded in the run that this one reruns.
    pub attempts: Vec<Attempt>,
}

/// What a task wrote to `TICKD_OUTPUT_FILE`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Output {
    pub full_name: String,
    pub state: State,
    /// Of a task that is not parallel.
    pub text: Option<String>,
    /// Of a parallel task that has succeeded, in shard order, unless no shard wrote any.
    pub shards: Option<Vec<Option<String>>>,
}

/// A file that a task left in `TICKD_PARTITIONS_OUT`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct ResultFile {
    /// Null for a task that is not parallel.
    pub shard: Option<u32>,
    pub name: String,
    pub bytes: u64,
    /// Taken when the attempt ended.
    pub crc32: u32,
    pub node: String,
}

/// For listing a task's shards, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct ShardsQuery {
    /// May be left out when the run has only one task with a command.
    pub task: Option<String>,
    pub state: Option<State>,
    /// Begin at this shard.
    pub first: Option<u32>,
    /// At most this many items: 1 to 1,000, and 100 by default.
    pub limit: Option<usize>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
    pub consistency: Option<Consistency>,
}

/// For reading a task's result.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct OutputQuery {
    /// May be left out when the run has only one task with a command.
    pub task: Option<String>,
    pub consistency: Option<Consistency>,
}

/// For listing a task's files, by shard and then by name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct FilesQuery {
    /// May be left out when the run has only one task with a command.
    pub task: Option<String>,
    /// At most this many items: 1 to 1,000, and 100 by default.
    pub limit: Option<usize>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
    pub consistency: Option<Consistency>,
}

/// For fetching one of a task's files.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct FileQuery {
    /// May be left out when the run has only one task with a command.
    pub task: Option<String>,
    /// Of a parallel task.
    pub shard: Option<u32>,
    pub name: String,
    pub consistency: Option<Consistency>,
}
