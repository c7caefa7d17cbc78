//! Runs, with their tasks and attempts.

use std::collections::BTreeMap;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{ShardCounts, TaskPackage, words};
use crate::Instant;

/// One firing of a job, or a stretch of slots that were skipped or missed for one reason.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Run {
    pub id: String,
    pub namespace: String,
    pub app: String,
    pub job: String,
    pub revision: u64,
    pub trigger: Trigger,
    /// Who asked for it. Null for a scheduled run.
    pub actor: Option<String>,
    pub rerun_of: Option<String>,
    pub state: State,
    /// Why it ended as it did, or what it waits for.
    pub reason: Option<String>,
    pub paused: bool,
    /// Above 1 for a stretch, which lasts from `scheduled_time` to `last_slot`.
    pub slots: u64,
    pub params: BTreeMap<String, String>,
    pub scheduled_time: Instant,
    pub last_slot: Instant,
    pub data_time: Instant,
    #[schema(value_type = String, format = Date)]
    pub data_date: Date,
    pub created_at: Instant,
    pub started_at: Option<Instant>,
    pub finished_at: Option<Instant>,
    /// The tasks that do work, in the order of the definition. Empty if the slot was passed over.
    pub tasks: Vec<TaskRun>,
    pub groups: Vec<GroupRun>,
}

words! {
    /// Of a run, a group, a task or an attempt. A final state never changes.
    State {
        Pending = "pending",
        Running = "running",
        Succeeded = "succeeded",
        Failed = "failed",
        Cancelled = "cancelled",
        Lost = "lost",
        Skipped = "skipped",
        Missed = "missed",
        /// Of tasks and groups only.
        UpstreamFailed = "upstream_failed",
    }
}

impl State {
    pub fn is_final(self) -> bool {
        use State::{Cancelled, Failed, Lost, Missed, Skipped, Succeeded, UpstreamFailed};
        matches!(self, Succeeded | Failed | Cancelled | Lost | Skipped | Missed | UpstreamFailed)
    }
}

words! {
    Trigger {
        Schedule = "schedule",
        Manual = "manual",
        Rerun = "rerun",
        Backfill = "backfill",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct TaskRun {
    pub path: String,
    /// Its full name: `NAMESPACE/JOB/PATH`, with its package's version and publisher.
    pub full_name: String,
    pub state: State,
    /// Why it ended as it did, or what it waits for.
    pub reason: Option<String>,
    pub paused: bool,
    pub started_at: Option<Instant>,
    pub finished_at: Option<Instant>,
    /// The result that it passes downstream, from this run or from the one that this reruns.
    /// That of a parallel task is a JSON list.
    pub output: Option<String>,
    #[serde(default)]
    pub package: Option<TaskPackage>,
    /// Past 100 shards, this is empty and `output` null: list them instead.
    pub attempts: Vec<Attempt>,
    /// Of a parallel task, once its shards are known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shards: Option<ShardCounts>,
    /// The attempts that dealt a shuffle's keys out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub balance: Vec<Attempt>,
    /// It has left files as its result.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_files: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct GroupRun {
    pub path: String,
    pub state: State,
    pub reason: Option<String>,
    pub paused: bool,
    pub started_at: Option<Instant>,
    pub finished_at: Option<Instant>,
}

/// One try of a task, on one node and under one lease. `pending` until the node accepts it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Attempt {
    /// From 1, for each shard.
    pub number: usize,
    /// Null for a task that is not split into shards.
    pub shard: Option<u32>,
    pub node: String,
    pub fencing_token: u64,
    pub state: State,
    pub leased_at: Instant,
    pub started_at: Option<Instant>,
    pub finished_at: Option<Instant>,
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    pub error: Option<String>,
    /// What the task wrote to `TICKD_OUTPUT_FILE`.
    pub output: Option<String>,
    pub late_result: Option<LateResult>,
}

/// What a node reported after its attempt had been declared lost. It changed no state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct LateResult {
    pub state: State,
    pub finished_at: Instant,
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    pub error: Option<String>,
    pub output: Option<String>,
}

/// A line of the execution log. `run`, `task` and `number` lead to the attempt's own log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct AttemptRecord {
    pub run: String,
    pub job: String,
    pub task: String,
    /// The full name of the task or shard.
    pub full_name: String,
    pub scheduled_time: Instant,
    #[serde(flatten)]
    pub attempt: Attempt,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Backfilled {
    pub dry_run: bool,
    /// Oldest first.
    pub slots: Vec<Slot>,
    /// The id of each slot's run. Empty in a dry run.
    pub runs: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Slot {
    pub scheduled_time: Instant,
    pub data_time: Instant,
    #[schema(value_type = String, format = Date)]
    pub data_date: Date,
}

/// What became of one instant in a job's schedule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Why {
    pub at: Instant,
    pub verdict: Verdict,
    /// In plain words, one sentence a line.
    pub explanation: String,
    /// The slot's record, if it has one.
    pub run: Option<Run>,
    /// The nearest slots of the present schedule.
    pub previous_slot: Option<Instant>,
    pub next_slot: Option<Instant>,
}

words! {
    Verdict {
        /// Its run started, however that went.
        Ran = "ran",
        /// It is due, and has not started yet.
        Waiting = "waiting",
        /// Its record says why it never started.
        DidNotRun = "did_not_run",
        NotASlot = "not_a_slot",
        /// The job was paused, or its app disabled.
        Paused = "paused",
        /// The job did not exist yet, or had another schedule.
        BeforeDefinition = "before_definition",
        Future = "future",
        /// Any record of it has left history.
        PastRetention = "past_retention",
    }
}
