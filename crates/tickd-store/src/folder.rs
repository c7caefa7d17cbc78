//! The data folder: its lock, its layout, and the identity that ties it to one replica of one
//! cluster.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Admission, FORMAT};

const IDENTITY: &str = "replica.json";
const IDENTITY_DRAFT: &str = "replica.json.new";
const RETIRED: &str = "retired";
const NODE_IDENTITY: &str = "node.json";
const LOG: &str = "log";
const HISTORY: &str = "history";

/// Random, and chosen when a folder is first used. A wiped folder so gets a new one.
pub type FolderId = String;

/// A data folder, locked for as long as this value lives.
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    lock: File,
    /// As it was when the folder was opened.
    identity: Identity,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Identity {
    format: u64,
    replica: u64,
    folder: FolderId,
    admission: Option<Admission>,
}

/// What the identity of every format has.
#[derive(Deserialize)]
struct Versioned {
    format: u64,
}

#[derive(Debug, thiserror::Error)]
#[error("data folder {} {problem}", path.display())]
pub struct FolderError {
    pub path: PathBuf,
    pub problem: FolderProblem,
}

#[derive(Debug, thiserror::Error)]
pub enum FolderProblem {
    #[error("is locked by another tickd process; stop that one, or choose another --data-dir")]
    Locked,
    #[error("belongs to a node; give the replica a --data-dir of its own")]
    OfNode,
    #[error(
        "belongs to replica {owner}, not {replica}; start with --id {owner}, or choose another \
         --data-dir"
    )]
    OfOtherReplica { owner: u64, replica: u64 },
    #[error("holds {0:?} but no {IDENTITY}, so it is not a replica's; choose an empty --data-dir")]
    Foreign(PathBuf),
    #[error(
        "is in format {0}, and this tickd reads only format {FORMAT}; run the newer tickd that \
         wrote it"
    )]
    UnknownFormat(u64),
    #[error("has a damaged {IDENTITY} ({0}); put the original file back")]
    DamagedIdentity(#[from] serde_json::Error),
    #[error(
        "has lost the files in `{0}`; put them back, since a replica that forgot what it promised \
         must not rejoin"
    )]
    Incomplete(&'static str),
    #[error(
        "belongs to a replica that is no longer in its cluster; to add this machine again, start \
         it on an empty --data-dir"
    )]
    Retired,
    #[error("holds no replica of a cluster; --data-dir must be that of a replica that survived")]
    NoMember,
    #[error("cannot be used: {0}; --data-dir must be a folder that this user can write")]
    Io(#[from] io::Error),
}

impl Folder {
    /// Locks the folder, and makes it this replica's if it is missing or empty. A folder that is
    /// refused is left as it was.
    pub fn open(path: &Path, replica: u64) -> Result<Folder, FolderError> {
        Folder::claim(path, replica).map_err(|problem| FolderError { path: path.into(), problem })
    }

    /// Locks the folder of whichever replica it is, and makes none.
    pub(crate) fn open_member(path: &Path) -> Result<(Folder, Admission), FolderError> {
        let opened = || {
            let json = fs::read(path.join(IDENTITY)).map_err(|error| match error.kind() {
                io::ErrorKind::NotFound => FolderProblem::NoMember,
                _ => error.into(),
            })?;
            let folder = Folder::claim(path, parse_identity(&json)?.replica)?;
            let admission = folder.admission().ok_or(FolderProblem::NoMember)?.clone();
            Ok((folder, admission))
        };
        opened().map_err(|problem| FolderError { path: path.into(), problem })
    }

    fn claim(path: &Path, replica: u64) -> Result<Folder, FolderProblem> {
        DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        if path.join(NODE_IDENTITY).exists() {
            return Err(FolderProblem::OfNode);
        }
        let lock = File::open(path)?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => FolderProblem::Locked,
            TryLockError::Error(cause) => cause.into(),
        })?;
        let identity = match fs::read(path.join(IDENTITY)) {
            Ok(json) => check_identity(path, &json, replica)?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                create_identity(path, replica)?
            }
            Err(error) => return Err(error.into()),
        };
        for part in [LOG, HISTORY] {
            fs::create_dir_all(path.join(part))?;
        }
        lock.sync_all()?;
        Ok(Folder { path: path.into(), lock, identity })
    }

    pub(crate) fn replica(&self) -> u64 {
        self.identity.replica
    }

    pub fn id(&self) -> &FolderId {
        &self.identity.folder
    }

    /// `None` if the folder had not joined a cluster when it was opened.
    pub fn admission(&self) -> Option<&Admission> {
        self.identity.admission.as_ref()
    }

    /// Binds the folder to a cluster for good. Blocks until that is on disk.
    pub fn save_admission(&self, admission: &Admission) -> Result<(), FolderError> {
        let identity = Identity { admission: Some(admission.clone()), ..self.identity.clone() };
        self.commit(write_identity(&self.path, &identity))
    }

    /// Keeps the replica from starting again. Blocks until that is on disk.
    pub fn retire(&self) -> Result<(), FolderError> {
        self.commit(File::create(self.path.join(RETIRED)).and_then(|file| file.sync_all()))
    }

    fn commit(&self, written: io::Result<()>) -> Result<(), FolderError> {
        let synced = written.and_then(|()| self.sync());
        synced.map_err(|cause| FolderError { path: self.path.clone(), problem: cause.into() })
    }

    /// Makes the names in the folder durable.
    pub(crate) fn sync(&self) -> io::Result<()> {
        self.lock.sync_all()
    }

    pub(crate) fn log(&self) -> PathBuf {
        self.path.join(LOG)
    }

    pub(crate) fn history(&self) -> PathBuf {
        self.path.join(HISTORY)
    }

    pub(crate) fn snapshot(&self) -> PathBuf {
        self.path.join("snapshot")
    }

    pub(crate) fn packages(&self) -> PathBuf {
        self.path.join("packages")
    }

    pub(crate) fn staging(&self) -> PathBuf {
        self.path.join("staging")
    }
}

fn parse_identity(json: &[u8]) -> Result<Identity, FolderProblem> {
    let Versioned { format } = serde_json::from_slice(json)?;
    if format != u64::from(FORMAT) {
        return Err(FolderProblem::UnknownFormat(format));
    }
    Ok(serde_json::from_slice(json)?)
}

fn check_identity(path: &Path, json: &[u8], replica: u64) -> Result<Identity, FolderProblem> {
    let identity = parse_identity(json)?;
    if path.join(RETIRED).exists() {
        return Err(FolderProblem::Retired);
    }
    if identity.replica != replica {
        return Err(FolderProblem::OfOtherReplica { owner: identity.replica, replica });
    }
    // Both parts get their first files before the folder joins a cluster.
    for part in [LOG, HISTORY].into_iter().filter(|_| identity.admission.is_some()) {
        let files = path.join(part);
        if !files.exists() || fs::read_dir(files)?.next().is_none() {
            return Err(FolderProblem::Incomplete(part));
        }
    }
    Ok(identity)
}

fn create_identity(path: &Path, replica: u64) -> Result<Identity, FolderProblem> {
    for entry in fs::read_dir(path)? {
        let name = entry?.file_name();
        // The root of a new file system has `lost+found`.
        if name != "lost+found" && name != IDENTITY_DRAFT {
            return Err(FolderProblem::Foreign(name.into()));
        }
    }
    let mut random = [0; 16];
    getrandom::fill(&mut random).expect("the system gives random bytes");
    let folder = hex::encode(random);
    let identity = Identity { format: FORMAT.into(), replica, folder, admission: None };
    write_identity(path, &identity)?;
    Ok(identity)
}

fn write_identity(path: &Path, identity: &Identity) -> io::Result<()> {
    let draft = path.join(IDENTITY_DRAFT);
    let mut file = File::create(&draft)?;
    writeln!(file, "{}", serde_json::to_string_pretty(identity)?)?;
    file.sync_all()?;
    fs::rename(draft, path.join(IDENTITY))
}
