//! The snapshot file: the state as of one log entry. A folder has one at most, replaced by renaming.

mod transfer;

use std::fs::{self, File};
use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use tempfile::NamedTempFile;
use tickd_core::State;

pub use self::transfer::{Incoming, Outgoing, SnapshotData};
use crate::checked_file::{FileReader, FileWriter};
use crate::error::At;
use crate::raft_types::SnapshotMeta;
use crate::{Folder, History, Snapshot, StoreError};

const UNSYNCED_BYTES_MAX: usize = 4 << 20;

/// Syncs as it goes. One sync of a large file at its end would hold up those of the log.
struct Steady<'a> {
    file: &'a File,
    unsynced: usize,
}

impl Write for Steady<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.unsynced >= UNSYNCED_BYTES_MAX {
            self.file.sync_data()?;
            self.unsynced = 0;
        }
        self.file.write(bytes).inspect(|written| self.unsynced += written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// Every method blocks on the disk.
pub(crate) struct Snapshots {
    /// Describes the file, which is renamed and opened only under this lock.
    current: Mutex<Option<SnapshotMeta>>,
    history: History,
    folder: Arc<Folder>,
}

impl Snapshots {
    /// Also returns what the snapshot holds, or else an empty state.
    pub(crate) fn open(
        folder: Arc<Folder>,
        history: History,
    ) -> Result<(Snapshots, SnapshotMeta, State), StoreError> {
        let staging = folder.staging();
        fs::create_dir_all(&staging).at(&staging)?;
        for leftover in fs::read_dir(&staging).at(&staging)? {
            leftover.and_then(|file| fs::remove_file(file.path())).at(&staging)?;
        }
        let path = folder.snapshot();
        let saved: Option<(SnapshotMeta, State)> = match fs::exists(&path).at(&path)? {
            true => {
                let mut file = FileReader::open(&path)?;
                Some((file.read()?, file.read_state()?))
            }
            false => None,
        };
        let current = Mutex::new(saved.as_ref().map(|(meta, _)| meta.clone()));
        let (meta, state) = saved.unwrap_or_default();
        Ok((Snapshots { current, history, folder }, meta, state))
    }

    pub(crate) fn current(&self) -> Result<Option<Snapshot>, StoreError> {
        let current = self.current.lock().expect("no holder panics");
        let Some(meta) = current.clone() else { return Ok(None) };
        let path = self.folder.snapshot();
        let outgoing = Outgoing::new(File::open(&path).at(&path)?, self.history.clone());
        Ok(Some(Snapshot { meta, snapshot: SnapshotData::Outgoing(outgoing) }))
    }

    /// History must have been written up to the snapshot.
    pub(crate) fn save(&self, meta: SnapshotMeta, state: &State) -> Result<(), StoreError> {
        let staged = self.stage()?;
        let write = |mut out: FileWriter<_>| out.write(&(&meta, state)).and_then(|()| out.finish());
        FileWriter::new(Steady { file: staged.as_file(), unsynced: 0 })
            .and_then(write)
            .at(staged.path())?;
        self.replace(meta, staged)
    }

    /// Makes a staged file the snapshot. History must have been written up to it.
    pub(crate) fn replace(
        &self,
        meta: SnapshotMeta,
        staged: NamedTempFile,
    ) -> Result<(), StoreError> {
        // The entries in a snapshot are never applied again, so nothing could restore their writes.
        self.history.sync()?;
        staged.as_file().sync_all().at(staged.path())?;
        let mut current = self.current.lock().expect("no holder panics");
        // A newer snapshot may have been received while this one was being written.
        if current.as_ref().is_none_or(|current| current.last_log_id < meta.last_log_id) {
            let path = self.folder.snapshot();
            staged.persist(&path).map_err(|failure| failure.error).at(&path)?;
            self.folder.sync().at(&path)?;
            *current = Some(meta);
        }
        Ok(())
    }

    pub(crate) fn receive(&self) -> Result<Incoming, StoreError> {
        Ok(Incoming { snapshot: self.stage()?, history: self.stage()? })
    }

    pub(crate) fn stage(&self) -> Result<NamedTempFile, StoreError> {
        let staging = self.folder.staging();
        NamedTempFile::new_in(&staging).at(&staging)
    }
}
