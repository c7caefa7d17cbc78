//! Why a node cannot start or go on.

use std::io;
use std::path::PathBuf;

use crate::folder::FORMAT;

/// Why a node cannot start or go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting, a variable or a handler's name is wrong.
    #[error("{setting}: {problem}")]
    Setting { setting: String, problem: String },
    #[error("no replica to join; give the replicas' gRPC addresses as HOST:PORT")]
    NoAddress,
    #[error("cannot join `{0}`; give a replica's gRPC address as HOST:PORT")]
    BadAddress(String),
    #[error("the system gave the node no random bytes, or no thread: {0}")]
    System(io::Error),
    #[error(transparent)]
    Folder(#[from] FolderError),
    #[error("the replica at {address} {rejection}")]
    Rejected { address: String, rejection: Rejection },
}

impl Error {
    pub(crate) fn setting(setting: &str, problem: impl ToString) -> Error {
        Error::Setting { setting: setting.to_owned(), problem: problem.to_string() }
    }
}

/// Why a replica will not have this node.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Rejection {
    #[error(
        "refused the node key; set TICKD_NODE_KEY to the value that the replicas have, or to this node's own key"
    )]
    WrongKey,
    #[error(
        "does not take the shared node key for the name `{0}`; set TICKD_NODE_KEY to what \
         `tickd node key {0}` prints"
    )]
    NeedsOwnKey(String),
    #[error(
        "belongs to another cluster than this node's data folder; correct --join, or use an empty \
         --data-dir to join that cluster"
    )]
    OtherCluster,
    #[error("was left out when the cluster was recovered; stop it, and take it out of --join")]
    Superseded,
    #[error("already has a node named `{0}` connected; stop that node, or choose another --name")]
    NameTaken(String),
    #[error("refused this node's settings: {0}")]
    BadSettings(String),
}

/// Why a node cannot use its data folder.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FolderError {
    #[error(
        "the data folder {0} is locked by another process; stop it, or choose another --data-dir"
    )]
    Locked(PathBuf),
    #[error(
        "{path} is not a node's data folder: it holds `{entry}` and no node.json; give each node \
         and each replica an empty --data-dir of its own"
    )]
    Foreign { path: PathBuf, entry: String },
    #[error(
        "the data folder {path} belongs to the node `{owner}`; start with --name {owner}, or \
         choose another --data-dir"
    )]
    OtherName { path: PathBuf, owner: String },
    #[error(
        "{path} is in format {format}, and this tickd reads only format {FORMAT}; upgrade this node"
    )]
    NewerFormat { path: PathBuf, format: u32 },
    #[error("{path} is damaged ({problem}); restore it, or start with an empty --data-dir")]
    Damaged { path: PathBuf, problem: String },
    #[error("cannot use {path}: {cause}; check --data-dir, its permissions and its free space")]
    Io { path: PathBuf, cause: io::Error },
}
