//! The data folder of a development cluster: its lock, its secrets, and how commands find it.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, symlink};
use std::path::{self, Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::failure::Failure;

pub(super) const DEFAULT_FOLDER: &str = ".tickd";
const ACCESS_FILE: &str = "dev.json";
const IDENTITY_FILE: &str = "dev-cluster.json";
/// Of the files that `tickd dev` writes itself.
const FORMAT: u32 = 1;
const LOCK_FILE: &str = "dev.lock";

#[derive(Debug, thiserror::Error)]
pub(crate) enum FolderError {
    #[error("cannot use {}: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error("{} is damaged ({source}); remove its folder to start afresh", path.display())]
    Damaged { path: PathBuf, source: serde_json::Error },
    #[error(
        "{} is in format {found}, and this tickd reads only format {FORMAT}; run the newer tickd \
         that wrote it",
        path.display()
    )]
    NewerFormat { path: PathBuf, found: u32 },
    #[error(
        "another `tickd dev` is running on {}; stop it, or choose another --data-dir and --http",
        .0.display()
    )]
    InUse(PathBuf),
    #[error(
        "{} holds a cluster made with --replicas {kept}, which cannot become {wanted}; \
         pass --replicas {kept}, or remove the folder or choose another --data-dir to start afresh",
        path.display()
    )]
    OtherSize { path: PathBuf, kept: u8, wanted: u8 },
}

impl From<FolderError> for Failure {
    fn from(error: FolderError) -> Failure {
        match error {
            FolderError::OtherSize { .. } => Failure::usage(error),
            _ => Failure::failed(error),
        }
    }
}

/// What a command needs to reach the development cluster.
#[derive(Serialize, Deserialize)]
pub(crate) struct Access {
    pub(crate) servers: Vec<String>,
    pub(crate) token: String,
}

impl Access {
    /// That of the `tickd dev` last started in the current folder, if there was one.
    pub(crate) fn find() -> Result<Option<Access>, FolderError> {
        read_json(&Path::new(DEFAULT_FOLDER).join(ACCESS_FILE))
    }
}

/// What must stay the same for as long as the replicas' data is kept.
#[derive(Serialize, Deserialize)]
pub(super) struct Identity {
    replicas: u8,
    pub(super) cluster_key: String,
    pub(super) node_key: String,
    pub(super) admin_token: String,
}

/// A data folder, locked against any other `tickd dev`.
pub(super) struct Folder {
    path: PathBuf,
    _lock: File,
}

impl Folder {
    pub(super) fn open(path: &Path) -> Result<Folder, FolderError> {
        let path = path::absolute(path).map_err(failed_at(path))?;
        if !path.is_dir() {
            DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(&path)
                .map_err(failed_at(&path))?;
            // It holds secrets, and is often made inside somebody's repository.
            fs::write(path.join(".gitignore"), "*\n").map_err(failed_at(&path))?;
        }
        let lock = File::create(path.join(LOCK_FILE)).map_err(failed_at(&path))?;
        match lock.try_lock() {
            Ok(()) => Ok(Folder { path, _lock: lock }),
            Err(TryLockError::WouldBlock) => Err(FolderError::InUse(path)),
            Err(TryLockError::Error(source)) => Err(FolderError::Io { path, source }),
        }
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    /// The identity kept here, made on first use.
    pub(super) fn identity(&self, replicas: u8) -> Result<Identity, FolderError> {
        let path = self.path.join(IDENTITY_FILE);
        match read_json::<Identity>(&path)? {
            Some(identity) if identity.replicas == replicas => Ok(identity),
            Some(Identity { replicas: kept, .. }) => {
                Err(FolderError::OtherSize { path: self.path.clone(), kept, wanted: replicas })
            }
            None => {
                let identity = Identity {
                    replicas,
                    cluster_key: new_secret(),
                    node_key: new_secret(),
                    admin_token: new_secret(),
                };
                write_private(&path, &identity).map_err(failed_at(&path))?;
                Ok(identity)
            }
        }
    }

    pub(super) fn publish(&self, access: &Access) -> Result<(), FolderError> {
        let path = self.path.join(ACCESS_FILE);
        write_private(&path, access).map_err(failed_at(&path))
    }

    /// The file of the keys that a node shows. At first it holds only the shared one.
    pub(super) fn node_keys(&self, node: &str, shared: &str) -> Result<PathBuf, FolderError> {
        let path = self.node_key_file(node);
        if !path.exists() {
            write_secret(&path, shared.as_bytes()).map_err(failed_at(&path))?;
        }
        Ok(path)
    }

    /// The shared key stays, for a node that has been deleted and so has lost its own.
    pub(super) fn set_node_keys(
        &self,
        node: &str,
        own: &str,
        shared: &str,
    ) -> Result<(), FolderError> {
        let path = self.node_key_file(node);
        write_secret(&path, format!("{own}\n{shared}\n").as_bytes()).map_err(failed_at(&path))
    }

    fn node_key_file(&self, node: &str) -> PathBuf {
        self.path.join(format!("node-{node}.key"))
    }

    /// Gives a folder that holds only a link to `program`, named `tickd`. Putting the program's
    /// own folder first in a PATH could hide other programs.
    pub(super) fn link(&self, program: &Path) -> Result<PathBuf, FolderError> {
        let folder = self.path.join("dev-bin");
        let link = folder.join("tickd");
        if link.is_symlink() {
            fs::remove_file(&link).map_err(failed_at(&link))?;
        }
        fs::create_dir_all(&folder)
            .and_then(|()| symlink(program, &link))
            .map_err(failed_at(&link))?;
        Ok(folder)
    }
}

fn new_secret() -> String {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).expect("the kernel provides random bytes");
    hex::encode(bytes)
}

fn failed_at(path: &Path) -> impl FnOnce(io::Error) -> FolderError {
    |source| FolderError::Io { path: path.to_owned(), source }
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    content: T,
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, FolderError> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        read => read.map_err(failed_at(path))?,
    };
    let damaged = |source| FolderError::Damaged { path: path.to_owned(), source };
    match serde_json::from_slice::<Versioned<Value>>(&bytes).map_err(damaged)? {
        Versioned { format: FORMAT, content } => T::deserialize(content).map(Some).map_err(damaged),
        Versioned { format: found, .. } => {
            Err(FolderError::NewerFormat { path: path.into(), found })
        }
    }
}

fn write_private(path: &Path, content: &impl Serialize) -> io::Result<()> {
    write_secret(path, &serde_json::to_vec_pretty(&Versioned { format: FORMAT, content })?)
}

/// Replaces the file in one step, and lets only its owner read it.
fn write_secret(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let draft = path.with_extension("draft");
    let mut file =
        OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
    file.write_all(bytes)?;
    file.sync_all()?;
    fs::rename(draft, path)
}
