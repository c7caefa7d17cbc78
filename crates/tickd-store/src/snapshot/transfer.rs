//! A snapshot on its way to another replica: the snapshot file, and then the history. The receiver
//! only stages both, since Raft may yet refuse them. Every method blocks on the disk.

use std::fs::File;
use std::io::{self, Write};

use tempfile::NamedTempFile;

use crate::checked_file::FileReader;
use crate::error::At;
use crate::raft_types::SnapshotMeta;
use crate::{History, Snapshot, StoreError};

pub enum SnapshotData {
    Outgoing(Outgoing),
    Received(Box<Received>),
}

/// A replica's own snapshot. It stays readable when a newer one replaces it.
pub struct Outgoing {
    file: File,
    history: History,
}

impl Outgoing {
    pub(super) fn new(file: File, history: History) -> Outgoing {
        Outgoing { file, history }
    }

    pub fn send(mut self, mut snapshot: impl Write, history: impl Write) -> io::Result<()> {
        io::copy(&mut self.file, &mut snapshot)?;
        snapshot.flush()?;
        self.history.export(history)
    }
}

/// The staging files of a transfer. Dropping this deletes them.
pub struct Incoming {
    pub(crate) snapshot: NamedTempFile,
    pub(crate) history: NamedTempFile,
}

/// A whole transfer whose checksums match.
pub struct Received {
    pub(crate) snapshot: NamedTempFile,
    /// Reads the snapshot's state next.
    pub(crate) state: FileReader,
    pub(crate) history: FileReader,
}

impl Incoming {
    pub fn write_snapshot(&mut self, bytes: &[u8]) -> Result<(), StoreError> {
        self.snapshot.as_file().write_all(bytes).at(self.snapshot.path())
    }

    pub fn write_history(&mut self, bytes: &[u8]) -> Result<(), StoreError> {
        self.history.as_file().write_all(bytes).at(self.history.path())
    }

    /// Fails if the transfer was cut short or damaged.
    pub fn finish(self) -> Result<Snapshot, StoreError> {
        let (meta, received) = self.verify()?;
        Ok(Snapshot { meta, snapshot: SnapshotData::Received(received) })
    }

    pub(crate) fn verify(self) -> Result<(SnapshotMeta, Box<Received>), StoreError> {
        let history = FileReader::open(self.history.path())?;
        let mut state = FileReader::open(self.snapshot.path())?;
        let meta = state.read()?;
        Ok((meta, Box::new(Received { snapshot: self.snapshot, state, history })))
    }
}
