//! A namespace at a glance, and the way into the console.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Figures, Period, State};
use crate::Instant;

/// It takes no longer to make however many runs have finished.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Overview {
    pub jobs: usize,
    /// Those that are paused, or whose app is disabled.
    pub paused_jobs: usize,
    /// Of every run so far.
    #[serde(flatten)]
    pub figures: Figures,
    /// Those of the last day in which something finished, oldest first.
    pub hours: Vec<Period>,
    /// How many jobs have had no success since their last failure.
    pub failing_jobs: usize,
    /// The last failures of ten of those jobs, newest first.
    pub failures: Vec<Concern>,
    /// Ten runs, of the oldest thousand unfinished, that wait for a node or are paused.
    pub held: Vec<Concern>,
    /// The ten jobs that fire soonest.
    pub upcoming: Vec<Upcoming>,
}

/// A run that may need someone to step in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Concern {
    pub run: String,
    pub job: String,
    pub state: State,
    pub reason: Option<String>,
    /// When it finished, or else when it was created.
    pub since: Instant,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Upcoming {
    pub job: String,
    pub next_time: Instant,
}

/// Signs one browser in to the console, once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct ConsoleLink {
    /// On the replica that answered. Its path and query work on every other.
    pub url: String,
    pub expires_at: Instant,
}
