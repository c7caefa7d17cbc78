//! Restoring a backup.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Instant;

/// The request header with the cluster key that a backup's secrets are sealed under.
pub const OLD_CLUSTER_KEY_HEADER: &str = "tickd-old-cluster-key";

/// What a restored backup held.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Restored {
    pub saved_at: Instant,
    pub jobs: u64,
    pub secrets: u64,
    pub packages: u64,
    pub finished_runs: u64,
    /// The runs that had not finished.
    pub lost_runs: u64,
}
