//! Faults of a replica's storage.

use std::io;
use std::path::{Path, PathBuf};

use tickd_core::CLUSTER_VERSION;

use crate::CodecError;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("{} is damaged: its checksum does not match", .0.display())]
    Damaged(PathBuf),
    #[error("{}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: CodecError },
    #[error("history: {0}")]
    History(#[from] sled::Error),
    #[error("history: {0}")]
    HistoryValue(#[from] CodecError),
    #[error("log entry {index}: {cause}")]
    Entry { index: u64, cause: CodecError },
    #[error(
        "the cluster is at version {0}, and this tickd knows only up to version {CLUSTER_VERSION}; \
         run a newer tickd"
    )]
    UnknownVersion(u32),
    #[error("storage has stopped")]
    Stopped,
}

impl From<StoreError> for io::Error {
    fn from(error: StoreError) -> io::Error {
        io::Error::other(error)
    }
}

/// This build would apply entries by other rules than those of a newer cluster version.
pub(crate) fn check_version(cluster_version: u32) -> Result<(), StoreError> {
    match cluster_version {
        newer if newer > CLUSTER_VERSION => Err(StoreError::UnknownVersion(newer)),
        _ => Ok(()),
    }
}

/// Names the file in an I/O error.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T, StoreError>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T, StoreError> {
        self.map_err(|cause| StoreError::Io { path: path.to_owned(), cause })
    }
}
