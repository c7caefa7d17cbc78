//! Internal to tickd: everything on a replica's disk.
//!
//! The Raft log and the latest snapshot are the truth. History follows them: it may lag, and what
//! a crash takes from it is written again when the log is replayed.

mod archives;
mod background;
mod backup;
mod checked_file;
mod codec;
mod error;
mod folder;
mod forecasts;
mod history;
mod log;
mod machine;
mod members;
mod observation;
mod raft_types;
mod recovery;
mod snapshot;
mod store;

pub use archives::{ArchiveDraft, Archives, StagedArchive};
pub use background::Background;
pub use backup::{BackupError, BackupReader, BackupUpload, write_backup};
pub use codec::{CodecError, FORMAT, decode, encode};
pub use error::StoreError;
pub use folder::{Folder, FolderError, FolderId, FolderProblem};
pub use history::{History, Scope};
pub use log::Log;
pub use machine::{Applied, Machine};
pub use members::{Admission, Member, Members, Roster};
pub use observation::{Change, Observation};
pub use raft_types::{Payload, RaftTypes, Snapshot, Vote};
pub use recovery::{Recovery, RecoveryError};
pub use snapshot::{Incoming, Outgoing, SnapshotData};
pub use store::Store;
