//! The backup file. It is framed like a snapshot, and holds a mark, a header, the parts, and then
//! the archives of packages. Every function blocks on the disk, and holds one run in memory at most.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use bytes::Bytes;
use tempfile::NamedTempFile;
use tickd_core::backup::{self, Header, Part};
use tickd_core::package::PackageHash;
use tickd_core::{Run, State, Timestamp};
use tickd_package::Hashing;

use crate::checked_file::{FileReader, FileWriter};
use crate::error::At;
use crate::{Archives, CodecError, FORMAT, History, StagedArchive, StoreError};

/// Follows the format version, in every format.
const MARK: [u8; 13] = *b"tickd backup\n";
const PIECE_BYTES: u64 = 256 << 10;

#[derive(Debug, thiserror::Error)]
pub enum BackupError {
    #[error("this is not a file that `tickd backup save` wrote")]
    Foreign,
    #[error("the backup is cut off or damaged: its checksum does not match")]
    Damaged,
    #[error("the backup is in format {0}, and this tickd reads only format {FORMAT}")]
    UnknownFormat(u8),
    #[error("the backup cannot be read: {0}")]
    Malformed(CodecError),
    #[error(transparent)]
    Disk(StoreError),
}

impl From<StoreError> for BackupError {
    fn from(error: StoreError) -> BackupError {
        match error {
            StoreError::Damaged(_) => BackupError::Damaged,
            StoreError::Unreadable { cause, .. } => BackupError::Malformed(cause),
            other => BackupError::Disk(other),
        }
    }
}

/// History may be newer than the state, and move on meanwhile. What the state does not know of is
/// left out.
pub fn write_backup(
    state: &State,
    history: &History,
    archives: &[StagedArchive],
    saved_at: Timestamp,
    out: impl Write,
) -> io::Result<()> {
    let mut out = FileWriter::new(out)?;
    out.write(&(MARK, Header::of(state, saved_at)))?;
    let mut write = |part: Part| out.write(&Some(part));
    backup::parts_of_state(state).try_for_each(&mut write)?;
    for (job, recorded) in backup::shelves(state) {
        for record in history.records(job, recorded) {
            let (sequence, run) = record?;
            write_record(history, run, sequence, &mut write)?;
        }
    }
    for (job, task, open) in backup::open_periods(state) {
        for period in history.periods(job, task.map(|it| it.as_str()), Timestamp(i64::MIN), open) {
            write(Part::Period { job, task: task.cloned(), period: period? })?;
        }
    }
    for record in history.audit(state.last_audit_id().saturating_add(1)) {
        write(Part::Audit(record?.into()))?;
    }
    out.write(&None::<Part>)?;
    for archive in archives {
        write_archive(archive, &mut out)?;
    }
    out.write(&false)?;
    out.finish()
}

/// A record is followed by the attempts that it does not hold itself.
fn write_record(
    history: &History,
    run: Run,
    sequence: u64,
    mut write: impl FnMut(Part) -> io::Result<()>,
) -> io::Result<()> {
    let shards = (0..run.tasks.len()).filter_map(|task| Some((task, run.shards(task)?)));
    let archived = shards.filter(|(_, shards)| shards.is_archived());
    let (id, counts) = (run.id, Vec::from_iter(archived.map(|(task, it)| (task, it.count))));
    backup::parts_of_run(run, Some(sequence)).try_for_each(&mut write)?;
    for (task, count) in counts {
        for shard in 0..count {
            let attempts = history.attempts(id, task, shard)?;
            if !attempts.is_empty() {
                write(Part::Attempts { run: id, task, shard, attempts: attempts.into() })?;
            }
        }
    }
    Ok(())
}

/// A `true` says that an archive follows, in pieces of which the last is empty.
fn write_archive(archive: &StagedArchive, out: &mut FileWriter<impl Write>) -> io::Result<()> {
    out.write(&true)?;
    let (file, mut hashing) = (File::open(archive.path())?, Hashing::new(io::sink()));
    loop {
        let mut piece = Vec::new();
        let length = (&file).take(PIECE_BYTES).read_to_end(&mut piece)?;
        hashing.write_all(&piece)?;
        out.write(&Bytes::from(piece))?;
        if length == 0 {
            break;
        }
    }
    // Better no backup than one that cannot be restored.
    match PackageHash(hashing.finish().1) == archive.hash {
        true => Ok(()),
        false => Err(io::Error::other(format!("the package {} is damaged", archive.hash))),
    }
}

pub struct BackupReader {
    pub header: Header,
    file: FileReader,
}

impl BackupReader {
    /// Checks the whole file against its checksum first.
    pub fn open(path: &Path) -> Result<BackupReader, BackupError> {
        let mut start = Vec::new();
        let length = 1 + MARK.len() as u64;
        File::open(path).and_then(|file| file.take(length).read_to_end(&mut start)).at(path)?;
        match start.as_slice() {
            [_, mark @ ..] if !MARK.starts_with(mark) => return Err(BackupError::Foreign),
            [] | [FORMAT, ..] => {}
            [format, ..] => return Err(BackupError::UnknownFormat(*format)),
        }
        let mut file = FileReader::open(path)?;
        let (_, header): ([u8; MARK.len()], Header) = file.read_foreign()?;
        Ok(BackupReader { header, file })
    }

    /// `None` at the end, after which it must not be called again.
    pub fn next_part(&mut self) -> Result<Option<Part>, BackupError> {
        Ok(self.file.read_foreign()?)
    }

    /// Follows the last part. `None` at the end, after which it must not be called again.
    pub fn next_archive(&mut self, to: &Archives) -> Result<Option<StagedArchive>, BackupError> {
        if !self.file.read_foreign::<bool>()? {
            return Ok(None);
        }
        let place = Path::new("the staging folder");
        let mut draft = to.draft().at(place)?;
        loop {
            match self.file.read_foreign::<Bytes>()? {
                piece if piece.is_empty() => return Ok(Some(draft.finish())),
                piece => draft.write_all(&piece).at(place)?,
            }
        }
    }
}

/// A backup on its way into a replica's staging folder. Dropping this deletes it.
pub struct BackupUpload(pub(crate) NamedTempFile);

impl BackupUpload {
    pub fn append(&self, bytes: &[u8]) -> Result<(), StoreError> {
        self.0.as_file().write_all(bytes).at(self.0.path())
    }

    pub fn open(&self) -> Result<BackupReader, BackupError> {
        BackupReader::open(self.0.path())
    }
}
