//! Opening a folder's parts, and reading them while Raft writes.

use std::sync::Arc;

use tickd_core::{Forecast, State};
use tokio::sync::{broadcast, watch};

use crate::forecasts::Forecasts;
use crate::history::{Progress, Writer};
use crate::machine::Barriers;
use crate::observation::Observers;
use crate::snapshot::Snapshots;
use crate::{
    Applied, Background, BackupUpload, Folder, History, Incoming, Log, Machine, Observation,
    Payload, StoreError,
};

/// A listener that falls further behind misses the oldest.
const BARRIERS_QUEUED_MAX: usize = 8;

#[derive(Clone)]
pub struct Store {
    applied: watch::Receiver<Applied>,
    observers: Observers,
    history: History,
    progress: Progress,
    snapshots: Arc<Snapshots>,
    barriers: Barriers,
    forecasts: Forecasts,
}

impl Store {
    /// Blocks until the snapshot is loaded. Raft takes the log and the machine, and replays the
    /// committed entries that follow the snapshot.
    pub fn open(folder: Arc<Folder>) -> Result<(Store, Log, Machine), StoreError> {
        let log = Log::open(folder.clone())?;
        let history = History::open(folder.clone())?;
        let (snapshots, meta, state) = Snapshots::open(folder, history.clone())?;
        let snapshots = Arc::new(snapshots);
        let barriers = Barriers::new(BARRIERS_QUEUED_MAX);
        let (writer, progress) = Writer::spawn(history.clone());
        let applied = watch::Sender::new(Applied { state, bytes: 0, meta, history_index: 0 });
        let observers = log.observers();
        let forecasts = Forecasts::default();
        let store = Store {
            observers: observers.clone(),
            applied: applied.subscribe(),
            history,
            progress: progress.clone(),
            snapshots: snapshots.clone(),
            barriers: barriers.clone(),
            forecasts: forecasts.clone(),
        };
        let machine = Machine {
            applied,
            observers,
            writer,
            progress,
            snapshots,
            barriers,
            forecasts,
            applying: Background::new("apply"),
            saving: Background::new("snapshot"),
        };
        Ok((store, log, machine))
    }

    pub fn applied(&self) -> &watch::Receiver<Applied> {
        &self.applied
    }

    /// Call before proposing the entry.
    pub fn foresee(&self, payload: &Payload, forecast: Forecast) {
        self.forecasts.add(payload.clone(), forecast);
    }

    /// The log index of each barrier that is applied from now on, and the state exactly there.
    pub fn barriers(&self) -> broadcast::Receiver<(u64, State)> {
        self.barriers.subscribe()
    }

    /// The state at this log index or a later one, once history has caught up with it.
    pub async fn read(&self, index: u64) -> Result<(State, History), StoreError> {
        let mut applied = self.applied.clone();
        let reached = applied.wait_for(|applied| applied.index() >= index).await;
        let applied = reached.map(|applied| applied.clone()).map_err(|_| StoreError::Stopped)?;
        self.progress.reach(applied.history_index).await?;
        Ok((applied.state, self.history.clone()))
    }

    pub fn observations(&self) -> broadcast::Receiver<Observation> {
        self.observers.subscribe()
    }

    /// Creates the staging files for a snapshot from the leader. Blocks on the disk.
    pub fn receive_snapshot(&self) -> Result<Incoming, StoreError> {
        self.snapshots.receive()
    }

    /// Creates the staging file for a backup that is to be restored. Blocks on the disk.
    pub fn receive_backup(&self) -> Result<BackupUpload, StoreError> {
        self.snapshots.stage().map(BackupUpload)
    }

    /// Resolves when writing history fails, or with `None` once the machine is dropped. Faults of
    /// the log and of snapshots stop Raft instead.
    pub async fn history_fault(&self) -> Option<Arc<StoreError>> {
        self.progress.fault().await
    }
}
