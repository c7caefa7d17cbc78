//! Query strings, and the pages that lists come in. `from` and `to` are always both included.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{PeriodLength, State, Trigger, words};
use crate::Instant;

/// The largest `limit` of a list.
pub const PAGE_ITEMS_MAX: usize = tickd_limits::PAGE_ITEMS_MAX;
pub const PAGE_ITEMS_DEFAULT: usize = 100;

/// Part of a list. It may be shorter than `limit`, even empty, and still have a `next`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The `cursor` of the next page, safe in a URL as it is. Null on the last.
    pub next: Option<String>,
}

impl<T> Default for Page<T> {
    fn default() -> Self {
        Self { items: Vec::new(), next: None }
    }
}

words! {
    #[derive(Default)]
    Consistency {
        /// Sees every write that was acknowledged before it began. Needs a quorum.
        #[default]
        Linearizable = "linearizable",
        /// Whatever the answering replica has.
        Stale = "stale",
    }
}

/// For reading one thing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct ReadQuery {
    pub consistency: Option<Consistency>,
}

/// For a list without filters.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct PageQuery {
    /// At most this many items: 1 to 1,000, and 100 by default.
    pub limit: Option<usize>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
    pub consistency: Option<Consistency>,
}

/// For deleting something that may own others.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct DeleteQuery {
    /// Also delete all that it owns.
    #[serde(default)]
    pub cascade: bool,
}

/// For applying documents.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct ApplyQuery {
    /// Change nothing, and give each document's `before` and `after`.
    #[serde(default)]
    pub dry_run: bool,
    /// For the apps and jobs that name none.
    pub namespace: Option<String>,
}

/// For exporting documents.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct ExportQuery {
    /// Only this namespace with its apps and jobs, and no nodes.
    pub namespace: Option<String>,
    pub consistency: Option<Consistency>,
}

/// For listing jobs, in order of name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct JobsQuery {
    pub app: Option<String>,
    /// Only those whose name contains this, in any letter case.
    pub search: Option<String>,
    /// Only those that do, or do not, fire: a job whose app is disabled counts as paused.
    pub paused: Option<bool>,
    /// Only those that have, or have not, failed since their last success.
    pub failing: Option<bool>,
    /// At most this many items: 1 to 1,000, and 100 by default.
    pub limit: Option<usize>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
    pub consistency: Option<Consistency>,
}

/// For listing runs, newest first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct RunsQuery {
    pub job: Option<String>,
    /// Of the run, or with `task` of that task or group.
    pub state: Option<State>,
    pub trigger: Option<Trigger>,
    /// Only runs that include the task or group at this path.
    pub task: Option<String>,
    /// Who asked for the run.
    pub actor: Option<String>,
    /// Only reruns of the run with this id.
    pub rerun_of: Option<String>,
    #[param(value_type = Option<String>, format = Date)]
    pub data_date: Option<Date>,
    /// The earliest scheduled time.
    pub from: Option<Instant>,
    /// The latest scheduled time.
    pub to: Option<Instant>,
    /// At most this many items: 1 to 1,000, and 100 by default.
    pub limit: Option<usize>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
    pub consistency: Option<Consistency>,
}

/// For searching the execution log: newest run first, and in each its newest attempt first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct AttemptsQuery {
    pub job: Option<String>,
    /// A task's path, or a group's for all that lies under it.
    pub task: Option<String>,
    pub node: Option<String>,
    pub state: Option<State>,
    /// The earliest start.
    pub from: Option<Instant>,
    /// The latest start.
    pub to: Option<Instant>,
    /// At most this many items: 1 to 1,000, and 100 by default.
    pub limit: Option<usize>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
    pub consistency: Option<Consistency>,
}

/// For listing one run's attempts, oldest first. Those of tasks with over 100 shards come last, in
/// shard order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct RunAttemptsQuery {
    /// A task's path, or a group's for all that lies under it.
    pub task: Option<String>,
    /// At most this many items: 1 to 1,000, and 100 by default.
    pub limit: Option<usize>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
    pub consistency: Option<Consistency>,
}

/// For reading a task's output.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct LogsQuery {
    /// May be left out when the run has only one task with a command.
    pub task: Option<String>,
    /// Of a parallel task.
    pub shard: Option<u32>,
    /// The log of a shuffle's balance, in place of a shard's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub balance: bool,
    /// From 1. The latest by default.
    pub attempt: Option<usize>,
    /// Wait for the attempt to start, and keep sending until it ends.
    #[serde(default)]
    pub follow: bool,
    pub consistency: Option<Consistency>,
}

/// For counting what has run. `limit` and `cursor` page through the reply's `parts`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct StatsQuery {
    pub job: Option<String>,
    /// The path of a task or group of `job`.
    pub task: Option<String>,
    /// Count only what finished at or after this.
    pub from: Option<Instant>,
    /// Count only what finished at or before this.
    pub to: Option<Instant>,
    /// With `job`, `day` by default. A whole namespace has periods only on request.
    pub period: Option<PeriodLength>,
    /// At most this many items: 1 to 1,000, and 100 by default.
    pub limit: Option<usize>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
    pub consistency: Option<Consistency>,
}

/// For asking about one slot.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct WhyQuery {
    pub at: Instant,
    pub consistency: Option<Consistency>,
}

impl WhyQuery {
    pub fn new(at: Instant) -> Self {
        Self { at, consistency: None }
    }
}
