//! A restore reads its file twice: once to inspect it, so that a refusal comes before any change,
//! and once to send it through the log. Its steps are ordinary writes, which outlast an election.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use tickd_core::backup::{Inspection, Part, Refusal, RestoreStep};
use tickd_core::keys::OwnKey;
use tickd_core::{Caller, Command, Key, Name, Rejection, Request, RequestId, Timestamp};
use tickd_store::{Archives, BackupError, BackupReader, BackupUpload, StagedArchive, encode};
use tokio::task::{JoinError, spawn_blocking};

use crate::write::CHANGE_BYTES_MAX;
use crate::{ArchiveError, Consistency, Keys, ReadError, Replica, WriteError, random};

/// A step ends with the part that takes it past this.
const STEP_BYTES: usize = 128 << 10;
const PART_BYTES_MAX: usize = CHANGE_BYTES_MAX - 2 * STEP_BYTES;

#[derive(Debug, thiserror::Error)]
pub enum RestoreError {
    #[error(transparent)]
    File(#[from] BackupError),
    #[error("the backup holds secrets that are sealed under another cluster key")]
    NeedsOldKey,
    #[error("the old cluster key does not open the backup's secret `{0}`")]
    WrongOldKey(Key),
    #[error("a job or a run in the backup takes more than {PART_BYTES_MAX} bytes")]
    PartTooLarge,
    #[error(transparent)]
    Archive(#[from] ArchiveError),
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Write(#[from] WriteError),
    #[error("this replica stopped working on the restore: {0}")]
    Interrupted(#[from] JoinError),
}

impl From<Refusal> for RestoreError {
    fn from(refusal: Refusal) -> RestoreError {
        WriteError::Rejected(Rejection::Restore(refusal)).into()
    }
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Contents {
    pub saved_at: Timestamp,
    pub jobs: u64,
    pub secrets: u64,
    pub packages: u64,
    pub finished_runs: u64,
    pub unfinished_runs: u64,
}

/// A backup that is being received.
pub struct Upload {
    replica: Replica,
    file: Arc<BackupUpload>,
}

impl Replica {
    pub async fn receive_backup(&self) -> Result<Upload, RestoreError> {
        let store = self.shared.store.clone();
        let file = spawn_blocking(move || store.receive_backup()).await?;
        Ok(Upload { replica: self.clone(), file: Arc::new(file.map_err(BackupError::Disk)?) })
    }
}

impl Upload {
    pub async fn append(&self, bytes: Bytes) -> Result<(), RestoreError> {
        let joined = self.replica.shared.joined.get().ok_or(ReadError::NotFormed)?;
        if joined.consensus.is_short_of_disk() {
            return Err(WriteError::Rejected(Rejection::LowDisk).into());
        }
        let file = self.file.clone();
        Ok(spawn_blocking(move || file.append(&bytes)).await?.map_err(BackupError::Disk)?)
    }

    /// `request` names the last step, which is the one that takes effect.
    pub async fn restore(
        self,
        old_key: Option<&str>,
        request: RequestId,
        caller: Caller,
        actor: Name,
    ) -> Result<Contents, RestoreError> {
        let keys = Resealing { own: self.replica.keys().clone(), old: old_key.map(Keys::new) };
        let steps = self.steps(keys.clone()).await?;
        let header = steps.reader.header;
        header.check_version(&self.replica.read(Consistency::Linearizable).await?.state)?;
        let staging = self.replica.shared.depot.archives.clone();
        let (contents, archives) = spawn_blocking(move || steps.inspect(&staging)).await??;
        let state = self.replica.read(Consistency::Linearizable).await?.state;
        if let Some(answer) = state.recall(&request) {
            answer.map_err(WriteError::Rejected)?;
            return Ok(contents);
        }
        header.check_target(&state)?;

        let id = random::bytes();
        let command = |step| Command::Restore { id, step };
        let mut steps = self.steps(keys).await?;
        let mut next = Some(RestoreStep::Begin(header));
        while let Some(step) = next {
            self.prepare(command(step), caller, &actor).await?;
            (next, steps) =
                spawn_blocking(move || steps.next_step().map(|it| (it, steps))).await??;
        }
        let command = command(RestoreStep::Finish);
        self.replica.write_with(&archives, Request { id: request, caller, actor, command }).await?;
        tracing::info!(
            "restored {} jobs; the cluster is paused until it is resumed",
            contents.jobs
        );
        Ok(contents)
    }

    async fn steps(&self, keys: Resealing) -> Result<Steps, RestoreError> {
        let file = self.file.clone();
        let reader = spawn_blocking(move || file.open()).await??;
        Ok(Steps { reader, has_ended: false, keys })
    }

    /// Sends a step that restores nothing yet, whatever becomes of it.
    async fn prepare(
        &self,
        command: Command,
        caller: Caller,
        actor: &Name,
    ) -> Result<(), RestoreError> {
        let id = random::request_id();
        match self.replica.write(Request { id, caller, actor: actor.clone(), command }).await {
            Err(WriteError::OutcomeUnknown) => return Err(WriteError::Unavailable.into()),
            written => written?,
        };
        // Going no faster than history keeps reads from waiting behind a long queue.
        self.replica.shared.store.read(0).await.map_err(BackupError::Disk)?;
        Ok(())
    }
}

/// Cuts a backup into steps. Its methods block on the disk.
struct Steps {
    reader: BackupReader,
    has_ended: bool,
    keys: Resealing,
}

impl Steps {
    fn next_step(&mut self) -> Result<Option<RestoreStep>, RestoreError> {
        let (mut parts, mut bytes) = (Vec::new(), 0);
        while bytes < STEP_BYTES
            && let Some((part, size)) = self.next_part()?
        {
            parts.push(part);
            bytes += size;
        }
        Ok((!parts.is_empty()).then_some(RestoreStep::Stage(parts)))
    }

    /// With its size in the log.
    fn next_part(&mut self) -> Result<Option<(Part, usize)>, RestoreError> {
        let part = if self.has_ended { None } else { self.reader.next_part()? };
        let Some(mut part) = part else {
            self.has_ended = true;
            return Ok(None);
        };
        if let Part::Secret { key, secret } = &mut part {
            secret.sealed = self.keys.reseal(key, &secret.sealed)?;
        }
        if let Part::Node { name, node } = &mut part {
            Arc::make_mut(node)
                .keys
                .iter_mut()
                .for_each(|key| self.keys.reseal_node_key(name, key));
        }
        match encode(&part).len() {
            size @ ..=PART_BYTES_MAX => Ok(Some((part, size))),
            _ => Err(RestoreError::PartTooLarge),
        }
    }

    /// Also stages the archives of the backup's packages.
    fn inspect(
        mut self,
        to: &Archives,
    ) -> Result<(Contents, Vec<Arc<StagedArchive>>), RestoreError> {
        let header = self.reader.header;
        let mut inspection = Inspection::new(header)?;
        let mut contents = Contents { saved_at: header.saved_at, ..Contents::default() };
        while let Some((part, _)) = self.next_part()? {
            match part {
                Part::Job(_) => contents.jobs += 1,
                Part::Secret { .. } => contents.secrets += 1,
                Part::Package { .. } => contents.packages += 1,
                Part::Run { sequence: Some(_), .. } => contents.finished_runs += 1,
                Part::Run { sequence: None, .. } => contents.unfinished_runs += 1,
                _ => {}
            }
            inspection.add(part)?;
        }
        let mut archives = BTreeMap::new();
        while let Some(archive) = self.reader.next_archive(to)? {
            archives.insert(archive.hash, Arc::new(archive));
        }
        if !archives.keys().eq(&inspection.package_hashes()) {
            return Err(Refusal::Unsound.into());
        }
        Ok((contents, archives.into_values().collect()))
    }
}

#[derive(Clone)]
struct Resealing {
    own: Keys,
    old: Option<Keys>,
}

impl Resealing {
    /// One that cannot be opened is kept: its digest still lets the node in.
    fn reseal_node_key(&self, node: &str, key: &mut OwnKey) {
        let mut all = [&self.own].into_iter().chain(&self.old);
        if let Some(text) = all.find_map(|keys| keys.open_node_key(node, key)) {
            *key = self.own.seal_node_key(node, &text);
        }
    }

    fn reseal(&self, secret: &Key, sealed: &[u8]) -> Result<Vec<u8>, RestoreError> {
        let open = |keys: &Keys| keys.open(&secret.namespace, &secret.name, sealed);
        let value = match (open(&self.own), &self.old) {
            (Some(value), _) => value,
            (None, Some(old)) => {
                open(old).ok_or_else(|| RestoreError::WrongOldKey(secret.clone()))?
            }
            (None, None) => return Err(RestoreError::NeedsOldKey),
        };
        Ok(self.own.seal(&secret.namespace, &secret.name, &value))
    }
}
