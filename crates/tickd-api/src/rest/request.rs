//! The request bodies that are not documents.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::words;
use crate::Instant;
use crate::document::Status;

/// Starts a run now.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct StartRun {
    /// These win over the parameters of the job and of its tasks.
    pub params: BTreeMap<String, String>,
    /// Now plus the job's `data_offset` by default.
    pub data_time: Option<Instant>,
    /// Run only the tasks and groups at these paths.
    pub tasks: Option<Vec<String>>,
}

/// Starts a run for each slot from `from` to `to`, both included.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Backfill {
    pub from: Instant,
    pub to: Instant,
    /// Only list the slots.
    #[serde(default)]
    pub dry_run: bool,
}

/// Runs a finished run again, with its times, parameters and upstream results.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Rerun {
    /// Only the tasks and shards that did not succeed. Not with `tasks`.
    pub only_failed: bool,
    /// Only the tasks and groups at these paths.
    pub tasks: Option<Vec<String>>,
    /// Also all that waits for the chosen tasks.
    pub downstream: bool,
    pub definition: Definition,
    /// Run again even lost work that is not idempotent.
    pub force: bool,
}

words! {
    /// Which definition of its job a rerun follows.
    #[derive(Default)]
    Definition {
        #[default]
        Current = "current",
        Original = "original",
    }
}

/// What to cancel, pause, resume or skip.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Intervene {
    /// The path of a task or group. The whole run by default.
    pub task: Option<String>,
}

/// Stops, uninstalls or reactivates a task or group.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct TaskPatch {
    pub status: Status,
}

// No `Debug`, so that a secret cannot end up in a log.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct PutSecret {
    pub value: String,
    /// The app whose tokens may see and use it. Without it, the secret stays whose it is, and a new
    /// one belongs to the caller's app, or else to the namespace.
    pub app: Option<String>,
}

/// The value of a key in a job's state.
// No `Debug`, so that a secret cannot end up in a log.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct PutValue {
    pub value: String,
}

impl Backfill {
    pub fn new(from: Instant, to: Instant) -> Self {
        Self { from, to, dry_run: false }
    }
}

impl TaskPatch {
    pub fn new(status: Status) -> Self {
        Self { status }
    }
}

impl PutSecret {
    pub fn new(value: impl Into<String>) -> Self {
        Self { value: value.into(), app: None }
    }
}

impl PutValue {
    pub fn new(value: impl Into<String>) -> Self {
        Self { value: value.into() }
    }
}
