//! A node's data folder: its lock, and the identity in `node.json`.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::FolderError;

const IDENTITY_FILE: &str = "node.json";
/// Of all that a node keeps. It is checked before anything else in the folder is read or removed.
pub const FORMAT: u32 = 1;

/// The leases of older incarnations than these are left to expire.
const INCARNATIONS_MAX: usize = 16;

/// What a folder may hold and still count as empty.
const HARMLESS_ENTRIES: [&str; 2] = ["lost+found", "node.json.new"];

#[derive(Clone, Serialize, Deserialize)]
struct Identity {
    format: u32,
    name: String,
    cluster_id: Option<String>,
    /// The highest of the cluster that the node has met.
    #[serde(default)]
    generation: u64,
    /// Newest first.
    incarnations: Vec<u64>,
}

pub(crate) struct Folder {
    path: PathBuf,
    /// The folder itself carries the lock, so a foreign one is refused without a file added to it.
    directory: File,
    identity: Identity,
}

impl Folder {
    pub(crate) fn open(path: &Path, name: &str, incarnation: u64) -> Result<Folder, FolderError> {
        let directory = lock(path)?;
        let stored = read_identity(&path.join(IDENTITY_FILE))?;
        let is_new = stored.is_none();
        if is_new {
            require_empty(path)?;
        }
        let mut identity = stored.unwrap_or_else(|| Identity {
            format: FORMAT,
            name: name.to_owned(),
            cluster_id: None,
            generation: 0,
            incarnations: Vec::new(),
        });
        if identity.name != name {
            return Err(FolderError::OtherName { path: path.to_owned(), owner: identity.name });
        }
        identity.incarnations.insert(0, incarnation);
        identity.incarnations.truncate(INCARNATIONS_MAX);

        let folder = Folder { path: path.to_owned(), directory, identity };
        match folder.write_identity(&folder.identity) {
            // Unrecorded, this incarnation's leases merely have to expire after a crash.
            Err(error) if !is_new && error.kind() == ErrorKind::StorageFull => {
                tracing::warn!("cannot update {}: {error}", folder.file(IDENTITY_FILE).display());
            }
            written => written.map_err(io_error(path))?,
        }
        Ok(folder)
    }

    pub(crate) fn incarnation(&self) -> u64 {
        self.identity.incarnations[0]
    }

    pub(crate) fn former_incarnations(&self) -> &[u64] {
        &self.identity.incarnations[1..]
    }

    /// The cluster that was pinned when the folder was opened.
    pub(crate) fn cluster_id(&self) -> Option<String> {
        self.identity.cluster_id.clone()
    }

    pub(crate) fn generation(&self) -> u64 {
        self.identity.generation
    }

    pub(crate) fn pin(&self, cluster_id: String, generation: u64) -> io::Result<()> {
        self.write_identity(&Identity {
            cluster_id: Some(cluster_id),
            generation,
            ..self.identity.clone()
        })
    }

    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    /// Leaves the old file or the new one, whenever the power fails.
    pub(crate) fn replace(&self, name: &str, contents: &[u8]) -> io::Result<()> {
        let draft = self.file(&format!("{name}.new"));
        let mut file = File::create(&draft)?;
        file.write_all(contents)?;
        file.sync_data()?;
        fs::rename(draft, self.file(name))?;
        self.directory.sync_all()
    }

    fn write_identity(&self, identity: &Identity) -> io::Result<()> {
        self.replace(IDENTITY_FILE, &serde_json::to_vec_pretty(identity)?)
    }
}

/// A file's contents, if it exists.
pub(crate) fn read_optional(path: &Path) -> Result<Option<Vec<u8>>, FolderError> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some).map_err(io_error(path)),
    }
}

fn lock(path: &Path) -> Result<File, FolderError> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(io_error(path))?;
    let directory = File::open(path).map_err(io_error(path))?;
    match directory.try_lock() {
        Ok(()) => Ok(directory),
        Err(TryLockError::WouldBlock) => Err(FolderError::Locked(path.to_owned())),
        Err(TryLockError::Error(cause)) => Err(io_error(path)(cause)),
    }
}

fn read_identity(path: &Path) -> Result<Option<Identity>, FolderError> {
    #[derive(Deserialize)]
    struct AnyFormat {
        format: u32,
    }

    let Some(bytes) = read_optional(path)? else { return Ok(None) };
    let damaged = |error: serde_json::Error| FolderError::Damaged {
        path: path.to_owned(),
        problem: error.to_string(),
    };
    let AnyFormat { format } = serde_json::from_slice(&bytes).map_err(damaged)?;
    if format > FORMAT {
        return Err(FolderError::NewerFormat { path: path.to_owned(), format });
    }
    serde_json::from_slice(&bytes).map(Some).map_err(damaged)
}

fn require_empty(path: &Path) -> Result<(), FolderError> {
    for entry in fs::read_dir(path).map_err(io_error(path))? {
        let entry = entry.map_err(io_error(path))?.file_name().to_string_lossy().into_owned();
        if !HARMLESS_ENTRIES.contains(&entry.as_str()) {
            return Err(FolderError::Foreign { path: path.to_owned(), entry });
        }
    }
    Ok(())
}

fn io_error(path: &Path) -> impl Fn(io::Error) -> FolderError {
    |cause| FolderError::Io { path: path.to_owned(), cause }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_remembers_its_cluster_and_recent_incarnations() {
        let dir = tempfile::tempdir().unwrap();
        Folder::open(dir.path(), "n1", 0).unwrap().pin("c1".into(), 0).unwrap();
        for incarnation in 1..20 {
            Folder::open(dir.path(), "n1", incarnation).unwrap();
        }
        let folder = Folder::open(dir.path(), "n1", 20).unwrap();
        assert_eq!(folder.cluster_id().as_deref(), Some("c1"));
        assert_eq!(folder.incarnation(), 20);
        assert_eq!(folder.former_incarnations(), Vec::from_iter((5..20).rev()));
    }

    #[test]
    fn a_folder_serves_one_process_and_one_name() {
        let dir = tempfile::tempdir().unwrap();
        let first = Folder::open(dir.path(), "n1", 1).unwrap();
        assert!(matches!(Folder::open(dir.path(), "n1", 2), Err(FolderError::Locked(_))));
        drop(first);
        let renamed = Folder::open(dir.path(), "n2", 2);
        assert!(matches!(renamed, Err(FolderError::OtherName { owner, .. }) if owner == "n1"));
    }

    #[test]
    fn a_foreign_folder_is_refused_untouched() {
        let dir = tempfile::tempdir().unwrap();
        fs::write(dir.path().join("replica.json"), "{}").unwrap();
        assert!(matches!(Folder::open(dir.path(), "n1", 1), Err(FolderError::Foreign { .. })));
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_newer_format_is_told_from_damage() {
        let dir = tempfile::tempdir().unwrap();
        fs::write(dir.path().join(IDENTITY_FILE), r#"{"format": 2}"#).unwrap();
        let newer = Folder::open(dir.path(), "n1", 1);
        assert!(matches!(newer, Err(FolderError::NewerFormat { format: 2, .. })));
        fs::write(dir.path().join(IDENTITY_FILE), r#"{"form"#).unwrap();
        assert!(matches!(Folder::open(dir.path(), "n1", 1), Err(FolderError::Damaged { .. })));
    }
}
