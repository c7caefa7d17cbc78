//! The folder of the attempts' input and output files.
//!
//! An attempt's entry exists from before its first process until after its last, so the entries
//! that a crash leaves name the attempts whose processes must be looked for.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, chown, fchown, symlink};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

/// The variable by which an attempt's processes are recognised after a crash.
pub(crate) const INPUT_VARIABLE: &str = "TICKD_INPUT_FILE";
pub(crate) const OUTPUT_VARIABLE: &str = "TICKD_OUTPUT_FILE";

/// The end of the name of an entry that stands for a container, and not for files.
const CONTAINER_SUFFIX: &str = ".container";

pub(crate) const OUTPUT_BYTES_MAX: u64 = tickd_limits::OUTPUT_BYTES_MAX as u64;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct WorkDir(std::ffi::OsString);

/// One attempt's files, which are removed when this is dropped.
pub(crate) struct AttemptFiles {
    pub input: PathBuf,
    pub output: PathBuf,
    others: Vec<PathBuf>,
    /// Another user may have no way into the data folder, so its files are in a temporary folder
    /// of its own. This is the entry that links there. For a container it is the folder itself.
    guest_link: Option<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum OutputError {
    #[error(
        "the task wrote more than 64 KiB to TICKD_OUTPUT_FILE; store large results elsewhere, and \
         write where they are"
    )]
    TooLarge,
    #[error("what the task wrote to TICKD_OUTPUT_FILE is not UTF-8 text; encode it, as base64 say")]
    NotText,
    #[error("TICKD_OUTPUT_FILE is not a plain file of the task's own; write the result into it")]
    NotAFile,
    #[error("cannot read TICKD_OUTPUT_FILE: {0}")]
    Unreadable(#[from] io::Error),
}

impl WorkDir {
    pub(crate) fn create(data_dir: &Path) -> io::Result<WorkDir> {
        let work_dir = WorkDir(data_dir.canonicalize()?.join("work").into());
        work_dir.open()?;
        Ok(work_dir)
    }

    /// The folder itself, made if it is missing. Whoever may have processes there holds its lock.
    pub(crate) fn open(&self) -> io::Result<File> {
        DirBuilder::new().recursive(true).mode(0o700).create(self.path())?;
        File::open(self.path())
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.as_ref()
    }

    /// `owner` is the user and group of an attempt that does not run as the node's user.
    pub(crate) fn add(
        &self,
        token: u64,
        input: &[u8],
        owner: Option<(u32, u32)>,
    ) -> io::Result<AttemptFiles> {
        let name = format!("{token}.input");
        let Some((uid, gid)) = owner else {
            let files = AttemptFiles::beside(self.path().join(name), None);
            fs::write(&files.input, input)?;
            return Ok(files);
        };
        let folder = private_temp_dir()?;
        let path = folder.path().join(name);
        fs::write(&path, input)?;
        chown(&path, Some(uid), Some(gid))?;
        chown(folder.path(), Some(uid), Some(gid))?;
        let entry = self.path().join(format!("{token}.guest"));
        symlink(&path, &entry)?;
        let _ = folder.keep();
        Ok(AttemptFiles::beside(path, Some(entry)))
    }

    /// For a container: files in a folder that it can mount, and use as whichever user it runs.
    /// On the node, the work folder keeps other users out.
    pub(crate) fn add_shared(&self, token: u64, input: &[u8]) -> io::Result<AttemptFiles> {
        let folder = self.path().join(format!("{token}.shared"));
        fs::create_dir(&folder)?;
        let files = AttemptFiles::beside(folder.join("task.input"), Some(folder.clone()));
        fs::write(&files.input, input)?;
        // Made here, so that the node can read it whatever the container's user and umask.
        fs::write(&files.output, "")?;
        for (path, mode) in [(&files.input, 0o644), (&files.output, 0o666), (&folder, 0o777)] {
            fs::set_permissions(path, fs::Permissions::from_mode(mode))?;
        }
        Ok(files)
    }

    pub(crate) fn container_record(&self, name: &str) -> PathBuf {
        self.path().join(format!("{name}{CONTAINER_SUFFIX}"))
    }

    pub(crate) fn recorded_containers(&self) -> io::Result<Vec<String>> {
        let entries = fs::read_dir(self.path())?.collect::<io::Result<Vec<_>>>()?;
        Ok(entries.iter().filter_map(|entry| container_named_by(&entry.path())).collect())
    }

    /// The files of the attempts that have an entry.
    pub(crate) fn leftovers(&self) -> io::Result<Vec<AttemptFiles>> {
        let mut found = Vec::new();
        for entry in fs::read_dir(self.path())? {
            let entry = entry?.path();
            if container_named_by(&entry).is_some() {
                continue;
            }
            found.push(match fs::read_link(&entry) {
                Ok(input) if entry.extension().is_some_and(|extension| extension == "guest") => {
                    AttemptFiles::beside(input, Some(entry))
                }
                _ => AttemptFiles::beside(entry, None),
            });
        }
        Ok(found)
    }
}

/// For what will be handed to another user. Until then nobody but the node can enter it.
pub(crate) fn private_temp_dir() -> io::Result<TempDir> {
    let private = fs::Permissions::from_mode(0o700);
    tempfile::Builder::new().prefix("tickd-").permissions(private).tempdir()
}

fn container_named_by(entry: &Path) -> Option<String> {
    Some(entry.file_name()?.to_str()?.strip_suffix(CONTAINER_SUFFIX)?.to_owned())
}

impl AttemptFiles {
    fn beside(input: PathBuf, guest_link: Option<PathBuf>) -> AttemptFiles {
        AttemptFiles {
            output: input.with_extension("output"),
            input,
            others: Vec::new(),
            guest_link,
        }
    }

    /// The place of a further file or folder, which is removed with the rest.
    pub(crate) fn add(&mut self, extension: &str) -> PathBuf {
        self.others.push(self.input.with_extension(extension));
        self.input.with_extension(extension)
    }

    /// Shows a probe the result of the work.
    pub(crate) fn write_output(&self, text: &str, owner: Option<(u32, u32)>) -> io::Result<()> {
        let mut file = File::create_new(&self.output)?;
        fchown(&file, owner.map(|(uid, _)| uid), owner.map(|(_, gid)| gid))?;
        file.write_all(text.as_bytes())
    }

    /// None when the task wrote nothing. `owner` is the user, if not the node's, that it ran as.
    pub(crate) fn read_output(&self, owner: Option<u32>) -> Result<Option<String>, OutputError> {
        // The task chose what lies here: a FIFO must not block the node, nor a link borrow its rights.
        let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NOFOLLOW | OFlags::NONBLOCK;
        let file = match rustix::fs::open(&self.output, flags, Mode::empty()) {
            Err(rustix::io::Errno::NOENT) => return Ok(None),
            Err(rustix::io::Errno::LOOP) => return Err(OutputError::NotAFile),
            opened => File::from(opened.map_err(io::Error::from)?),
        };
        let metadata = file.metadata()?;
        if !metadata.is_file() || owner.is_some_and(|uid| uid != metadata.uid()) {
            return Err(OutputError::NotAFile);
        }
        let mut bytes = Vec::new();
        if file.take(OUTPUT_BYTES_MAX + 1).read_to_end(&mut bytes)? as u64 > OUTPUT_BYTES_MAX {
            return Err(OutputError::TooLarge);
        }
        match String::from_utf8(bytes) {
            Ok(text) if text.is_empty() => Ok(None),
            Ok(text) if !text.contains('\0') => Ok(Some(text)),
            _ => Err(OutputError::NotText),
        }
    }
}

impl Drop for AttemptFiles {
    fn drop(&mut self) {
        match (&self.guest_link, self.input.parent()) {
            (Some(link), Some(folder)) => {
                fs::remove_dir_all(folder).ok();
                remove(link);
            }
            _ => {
                self.others.iter().for_each(|path| remove(path));
                remove(&self.output);
                remove(&self.input);
            }
        }
    }
}

/// What cannot be removed now is tried again at the node's next start.
fn remove(path: &Path) {
    if fs::remove_file(path).is_err_and(|error| error.kind() == ErrorKind::IsADirectory) {
        fs::remove_dir_all(path).ok();
    }
}
