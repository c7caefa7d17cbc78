//! Totals of runs and tasks. They outlive the records that they count.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{State, words};
use crate::Instant;

/// Of a namespace's runs, a job's runs, or one task or group.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Stats {
    #[serde(flatten)]
    pub figures: Figures,
    /// Whenever it finished, in the window or not.
    pub last_run: Option<LastRun>,
    /// Those in which something finished, oldest first.
    pub periods: Vec<Period>,
    /// For a namespace its jobs; for a job or a group, the tasks and groups in it.
    pub parts: Vec<StatsPart>,
    /// The `cursor` for more `parts`.
    pub next: Option<String>,
    /// False if the window cuts an hour whose records have left history; those are not counted.
    pub exact: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Figures {
    pub totals: Counts,
    /// From start to end. Null if nothing started.
    pub duration: Option<Spread>,
    /// From the slot to the start, of scheduled runs.
    pub lateness: Option<Spread>,
}

/// By state. A stretch counts once for each of its slots.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Counts {
    pub pending: u64,
    pub running: u64,
    pub succeeded: u64,
    pub failed: u64,
    pub cancelled: u64,
    pub lost: u64,
    pub skipped: u64,
    pub missed: u64,
    pub upstream_failed: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Spread {
    pub count: u64,
    pub min_ms: i64,
    pub mean_ms: i64,
    pub max_ms: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct LastRun {
    pub id: String,
    pub state: State,
    pub finished_at: Instant,
}

/// What finished in one hour or day of UTC.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Period {
    pub start: Instant,
    #[serde(flatten)]
    pub figures: Figures,
}

words! {
    PeriodLength {
        Hour = "hour",
        Day = "day",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct StatsPart {
    pub job: String,
    pub task: Option<String>,
    #[serde(flatten)]
    pub figures: Figures,
    pub last_run: Option<LastRun>,
}
