//! The replicas, and the leases that they vouch for.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::words;
use crate::Instant;

/// The cluster as the replica that answered sees it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Cluster {
    /// Null until the cluster has formed.
    pub id: Option<String>,
    /// Null without a quorum.
    pub leader: Option<u64>,
    pub term: u64,
    /// The cluster version, which an upgrade raises.
    pub version: u32,
    /// Null unless the cluster is paused.
    pub pause: Option<ClusterPause>,
    pub replicas: Vec<Replica>,
    /// The last 50 that the answering replica has seen since it started, newest first.
    #[serde(default)]
    pub elections: Vec<Election>,
    /// The last entry in the answering replica's snapshot.
    pub snapshot_index: Option<u64>,
    /// The last entry that has left the answering replica's log.
    pub purged_index: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Replica {
    pub id: u64,
    pub role: Role,
    /// False for a learner, which is sent the log but does not count towards a majority yet.
    pub voter: bool,
    /// Where it serves gRPC.
    pub address: String,
    pub http_url: Option<String>,
    pub applied_index: Option<u64>,
    /// How many entries of the leader's log it lacks.
    pub lag: Option<u64>,
    /// The newest cluster version that its tickd knows.
    pub known_version: Option<u32>,
    /// How far its clock is from that of the answering replica.
    pub clock_offset_ms: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Election {
    pub term: u64,
    pub leader: u64,
    /// When the answering replica learnt of it.
    pub seen_at: Instant,
}

/// While it lasts, slots are recorded as missed. Runs that exist, and manual ones, go on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct ClusterPause {
    pub since: Instant,
    pub actor: String,
}

words! {
    Role {
        Leader = "leader",
        Follower = "follower",
        Candidate = "candidate",
        Learner = "learner",
        Unreachable = "unreachable",
    }
}

/// A lease that is current.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Fence {
    pub fencing_token: u64,
    pub namespace: String,
    pub job: String,
    pub run: String,
    pub task: String,
    pub node: String,
}
