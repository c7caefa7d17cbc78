//! Orders about the replicas themselves.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Transfer {
    /// The replica that is to lead. Without it, the fittest follower does.
    pub to: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Transferred {
    pub former_leader: u64,
    pub leader: u64,
    pub term: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Upgraded {
    pub former_version: u32,
    pub version: u32,
}

/// The replicas' hashes of their live state, all at one log index.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Verification {
    pub index: u64,
    /// Every replica gave a hash, and all are the same.
    pub agreed: bool,
    /// The replicas whose hash is not that of most. In a tie, all that gave one.
    pub differing: Vec<u64>,
    pub replicas: Vec<ReplicaHash>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct ReplicaHash {
    pub id: u64,
    /// SHA-256, in hex. Null if the replica gave none in time.
    pub hash: Option<String>,
}

/// A replica that has been started on an empty folder, and waits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct AddReplica {
    pub id: u64,
    /// The `HOST:PORT` at which replicas and nodes reach its `--listen`.
    pub address: String,
}

/// What became of the stored secrets and the nodes' own keys.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Resealed {
    /// How many were under another of the cluster keys, and are now under the first.
    pub resealed: usize,
    /// Those that none of the cluster keys opens.
    pub unreadable: Vec<String>,
}

impl AddReplica {
    pub fn new(id: u64, address: impl Into<String>) -> Self {
        Self { id, address: address.into() }
    }
}
