//! How much of the cluster a namespace may take.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// One that is absent sets no bound.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Quotas {
    /// A further job is refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub jobs: Option<u32>,
    /// A further slot is skipped, and a request for runs is refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unfinished_runs: Option<u32>,
    /// Attempts that execute at once. Further tasks wait.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attempts: Option<u32>,
    /// New runs in each minute of the clock. A further slot is skipped, and a request is refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runs_per_minute: Option<u32>,
}

impl Quotas {
    #[doc(hidden)]
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub(super) fn by_field(&self) -> [(&'static str, Option<u32>); 4] {
        [
            ("jobs", self.jobs),
            ("unfinished_runs", self.unfinished_runs),
            ("attempts", self.attempts),
            ("runs_per_minute", self.runs_per_minute),
        ]
    }
}
