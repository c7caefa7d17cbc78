//! Internal to tickd: Raft wiring and the loops of a replica.

mod admin;
mod alerts;
mod backup;
mod config;
mod consensus;
mod drills;
mod error;
mod formation;
mod keys;
mod leader;
mod metrics;
mod nodes;
mod outbound;
mod packages;
mod peers;
mod random;
mod replica;
mod shared;
mod status;
mod write;

pub use admin::{AdminError, Transferred, Verification};
pub use backup::{Contents, RestoreError, Upload};
pub use config::Config;
pub use consensus::{Consistency, Election, View};
pub use error::{Fatal, ReadError, StartError, WriteError};
pub use keys::Keys;
pub use nodes::{LogChunk, LogError, StoredFile};
pub use packages::ArchiveError;
pub use replica::Replica;
pub use status::{ClusterStatus, ReplicaStatus, Role};
pub use tickd_core::CLUSTER_VERSION;
pub use tickd_store::{
    ArchiveDraft, BackupError, BackupReader, FORMAT, History, Recovery, RecoveryError, Scope,
    StagedArchive, StoreError,
};
