//! openraft's state machine: it applies committed entries, and saves and installs snapshots.
//!
//! Only history is written here. The leader worked out each entry's replies and effects before it
//! proposed the entry, and needs to learn only whether apply accepted it.

use std::io;
use std::sync::Arc;

use futures_util::{Stream, StreamExt};
use openraft::storage::{EntryResponder, RaftStateMachine};
use openraft::{EntryPayload, RaftSnapshotBuilder, StoredMembership};
use tickd_core::history::Write;
use tickd_core::{Entry, Forecast, State};
use tokio::sync::{broadcast, watch};
use tokio::task::spawn_blocking;

use crate::error::check_version;
use crate::forecasts::Forecasts;
use crate::history::{Progress, Writer};
use crate::observation::Observers;
use crate::raft_types::{LogEntry, LogId, SnapshotMeta};
use crate::snapshot::Snapshots;
use crate::{Background, Members, RaftTypes, Snapshot, SnapshotData, StoreError, decode};

/// How many entries are applied before their state is published and their proposers are told.
const ENTRIES_PER_BATCH_MAX: usize = 16;

/// Tells whoever listens the log index of each barrier, and the state there.
pub(crate) type Barriers = broadcast::Sender<(u64, State)>;

/// The state as of one log entry. Cloning takes constant time.
#[derive(Clone)]
pub struct Applied {
    pub state: State,
    /// The size of the entries applied since the replica started.
    pub bytes: u64,
    pub(crate) meta: SnapshotMeta,
    /// Once history has reached this log index, it has all that led to `state`.
    pub(crate) history_index: u64,
}

impl Applied {
    /// The first entry, at index 0, only names the members.
    pub fn index(&self) -> u64 {
        self.meta.last_log_id.map_or(0, |id| id.index)
    }

    pub fn members(&self) -> &Members {
        &self.meta.last_membership
    }

    /// Returns `None` for an entry that is ignored.
    pub(crate) fn apply(
        &mut self,
        entry: LogEntry,
        forecast: Option<Forecast>,
        barriers: &Barriers,
    ) -> Result<Option<Vec<Write>>, StoreError> {
        let LogEntry { log_id, payload } = entry;
        self.meta.last_log_id = Some(log_id);
        match payload {
            EntryPayload::Normal(payload) => {
                let (index, term) = (log_id.index, log_id.leader_id.term);
                self.bytes += payload.0.len() as u64;
                let writes = if let Some(forecast) = forecast {
                    forecast.apply(&mut self.state, term)
                } else {
                    let entry: Entry =
                        decode(&payload.0).map_err(|cause| StoreError::Entry { index, cause })?;
                    if entry.is_barrier() {
                        _ = barriers.send((index, self.state.clone()));
                    }
                    tickd_core::apply(&mut self.state, term, entry)
                };
                check_version(self.state.cluster_version()).map(|()| writes)
            }
            EntryPayload::Membership(members) => {
                self.meta.last_membership = StoredMembership::new(Some(log_id), members);
                Ok(None)
            }
            EntryPayload::Blank => Ok(None),
        }
    }
}

pub struct Machine {
    pub(crate) applied: watch::Sender<Applied>,
    pub(crate) observers: Observers,
    pub(crate) writer: Writer,
    pub(crate) progress: Progress,
    pub(crate) snapshots: Arc<Snapshots>,
    pub(crate) barriers: Barriers,
    pub(crate) forecasts: Forecasts,
    /// For the entries that were not foreseen. No run waits for a follower to apply one.
    pub(crate) applying: Background,
    pub(crate) saving: Background,
}

impl Machine {
    async fn apply_batch(&mut self, batch: Vec<EntryResponder<RaftTypes>>) -> io::Result<()> {
        let (entries, responders): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
        let mut applied = self.applied.borrow().clone();
        let barriers = self.barriers.clone();
        let forecasts = Vec::from_iter(entries.iter().map(|entry| self.forecasts.take(entry)));
        let is_quick = forecasts.iter().all(Option::is_some);
        let apply_all = move || {
            let entries = entries.into_iter().zip(forecasts);
            let outcomes = entries.map(|(entry, it)| applied.apply(entry, it, &barriers));
            outcomes.collect::<Result<Vec<_>, _>>().map(|outcomes| (applied, outcomes))
        };
        let (mut applied, outcomes) =
            if is_quick { apply_all()? } else { self.applying.run(apply_all).await?? };
        let accepted: Vec<bool> = outcomes.iter().map(Option::is_some).collect();
        let writes: Vec<Write> = outcomes.into_iter().flatten().flatten().collect();
        // Only an entry that this process proposed has a responder.
        if responders.iter().all(Option::is_some) {
            self.observers.applied(&self.applied.borrow().state, &applied.state, &writes);
        }
        if !writes.is_empty() {
            applied.history_index = applied.index();
            self.writer.write(applied.history_index, writes).await?;
        }
        // Published first, so that a proposer finds its entry in the state.
        self.applied.send_replace(applied);
        for (responder, accepted) in responders.into_iter().zip(accepted) {
            if let Some(responder) = responder {
                responder.send(accepted);
            }
        }
        Ok(())
    }
}

impl RaftStateMachine<RaftTypes> for Machine {
    type SnapshotData = SnapshotData;
    type SnapshotBuilder = SnapshotBuilder;

    async fn applied_state(
        &mut self,
    ) -> io::Result<(Option<LogId>, openraft::type_config::alias::StoredMembershipOf<RaftTypes>)>
    {
        let meta = self.applied.borrow().meta.clone();
        Ok((meta.last_log_id, meta.last_membership))
    }

    async fn apply<S>(&mut self, entries: S) -> io::Result<()>
    where
        S: Stream<Item = io::Result<EntryResponder<RaftTypes>>> + Unpin + Send,
    {
        let mut batches = entries.ready_chunks(ENTRIES_PER_BATCH_MAX);
        while let Some(batch) = batches.next().await {
            self.apply_batch(batch.into_iter().collect::<io::Result<_>>()?).await?;
        }
        Ok(())
    }

    async fn get_snapshot_builder(&mut self) -> SnapshotBuilder {
        SnapshotBuilder {
            applied: self.applied.borrow().clone(),
            progress: self.progress.clone(),
            snapshots: self.snapshots.clone(),
            saving: self.saving.clone(),
        }
    }

    /// A crash before the file is in place leaves the old snapshot and log, beside a history that
    /// is partly newer. Catching up again makes them agree.
    async fn install_snapshot(
        &mut self,
        meta: &SnapshotMeta,
        data: SnapshotData,
    ) -> io::Result<()> {
        let snapshots = self.snapshots.clone();
        let (state, received) = spawn_blocking(move || {
            let mut received = match data {
                SnapshotData::Received(received) => received,
                SnapshotData::Outgoing(outgoing) => {
                    let incoming = snapshots.receive()?;
                    outgoing.send(&incoming.snapshot, &incoming.history)?;
                    incoming.verify()?.1
                }
            };
            io::Result::Ok((received.state.read_state()?, received))
        })
        .await??;
        let bytes = self.applied.borrow().bytes;
        let mut applied = Applied { state, bytes, meta: meta.clone(), history_index: 0 };
        applied.history_index = applied.index();
        self.writer.merge(applied.history_index, received.history).await?;
        self.progress.reach(applied.history_index).await?;
        let (snapshots, meta, staged) = (self.snapshots.clone(), meta.clone(), received.snapshot);
        spawn_blocking(move || snapshots.replace(meta, staged)).await??;
        self.applied.send_replace(applied);
        Ok(())
    }

    async fn get_current_snapshot(&mut self) -> io::Result<Option<Snapshot>> {
        let snapshots = self.snapshots.clone();
        Ok(spawn_blocking(move || snapshots.current()).await??)
    }
}

/// Saves a clone of the state while apply goes on.
pub struct SnapshotBuilder {
    applied: Applied,
    progress: Progress,
    snapshots: Arc<Snapshots>,
    saving: Background,
}

impl RaftSnapshotBuilder<RaftTypes> for SnapshotBuilder {
    type SnapshotData = SnapshotData;

    async fn build_snapshot(&mut self) -> io::Result<Snapshot> {
        self.progress.reach(self.applied.history_index).await?;
        let (snapshots, Applied { meta, state, .. }) =
            (self.snapshots.clone(), self.applied.clone());
        let saved = self.saving.run(move || {
            snapshots.save(meta, &state)?;
            snapshots.current()
        });
        Ok(saved.await??.expect("a snapshot has just been saved"))
    }
}
