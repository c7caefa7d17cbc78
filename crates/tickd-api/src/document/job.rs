//! A job: a schedule, its policies and a tree of tasks.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{AlertRule, CatchUp, Concurrency, Schedule, Settings, Task};
use crate::Duration;

/// A top-level group of tasks, and the only thing that has a schedule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Job {
    pub name: String,
    #[schema(required = false)]
    pub namespace: String,
    #[schema(required = false)]
    pub app: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Without one, the job runs only on request.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schedule: Option<Schedule>,
    /// When absent, applying keeps what an operator set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub paused: Option<bool>,
    #[serde(default)]
    pub concurrency: Concurrency,
    #[serde(default)]
    pub catch_up: CatchUp,
    /// A run not started this long after its slot is `missed`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub starting_deadline: Option<Duration>,
    /// Added to the scheduled time to give the data time. May be negative.
    #[serde(default)]
    pub data_offset: Duration,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run_timeout: Option<Duration>,
    /// A name that only one run in the namespace holds at a time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mutex: Option<String>,
    /// Keeps room for it on a node and a spare. A retry goes to the spare.
    #[serde(default)]
    pub standby: bool,
    #[serde(default)]
    pub history: History,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub alerts: Vec<AlertRule>,
    // In the long form, every setting that has a default is present here.
    #[serde(flatten)]
    pub settings: Settings,
    pub tasks: Vec<Task>,
}

/// How many finished runs are kept, and for how long.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct History {
    pub runs: u32,
    pub age: Duration,
}

impl Default for History {
    fn default() -> Self {
        Self { runs: 1000, age: Duration::from_days(30) }
    }
}
