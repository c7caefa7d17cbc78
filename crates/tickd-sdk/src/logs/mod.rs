//! The attempts' output: one file each under `logs/`, named `RUN-TOKEN.log`.

mod file;
mod live;
mod mask;
mod search;
mod shelf;

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use crate::executor::LogStore;
use tickd_proto::{LogChunk, LogId, ReadLog};
use tokio::task::spawn_blocking;

use self::file::{Chunk, LogFile};
pub use self::live::LiveLog;
pub(crate) use self::mask::masked;
use self::shelf::Shelf;

/// Leaves room in the protocol's 256 KiB for the line about dropped output.
const CHUNK_BYTES_MAX: u64 = 255 << 10;
const FOLLOW_WAIT_MAX: Duration = Duration::from_secs(1);

pub struct Logs {
    shelf: Arc<Shelf>,
    /// By token.
    live: Mutex<BTreeMap<u64, Arc<LiveLog>>>,
}

impl Logs {
    pub fn create(data_dir: &Path, bytes_max: u64) -> io::Result<Logs> {
        let shelf = Arc::new(Shelf::create(data_dir.join("logs"), bytes_max)?);
        Ok(Logs { shelf, live: Mutex::default() })
    }

    /// The log will not show any of `secrets`.
    pub fn begin(&self, id: LogId, secrets: Vec<String>) -> Arc<LiveLog> {
        let log = Arc::new(LiveLog::new(self.shelf.clone(), id, secrets));
        self.live().insert(id.token, log.clone());
        log
    }

    pub fn end(&self, token: u64) {
        let live = self.live().get(&token).cloned();
        live.inspect(|log| log.release(&mut log.lock()));
        if let Some(log) = self.live().remove(&token) {
            log.changes.notify_waiters();
        }
    }

    fn live(&self) -> MutexGuard<'_, BTreeMap<u64, Arc<LiveLog>>> {
        self.live.lock().expect("no holder of the lock panics")
    }

    async fn read_now(&self, request: &ReadLog) -> LogChunk {
        let (id, offset) = (request.log.unwrap_or_default(), request.offset);
        // Looked up first: a log that had stopped growing before the read is read whole.
        let live = self.live().get(&id.token).cloned();
        let (growing, path) = (live.is_some(), self.shelf.path(id));
        let read = spawn_blocking(move || {
            let _no_writes = live.as_deref().map(LiveLog::lock);
            LogFile::open(&path)?.map(|log| log.read(offset, CHUNK_BYTES_MAX)).transpose()
        });
        let (request, next_offset) = (request.request, offset);
        let empty =
            LogChunk { request, next_offset, caught_up: true, growing, ..LogChunk::default() };
        match read.await.unwrap_or_else(|cancelled| Err(cancelled.into())) {
            Ok(None) => empty,
            Ok(Some(Chunk { data, next_offset, caught_up })) => {
                LogChunk { data: data.into(), next_offset, caught_up, ..empty }
            }
            Err(error) => {
                let error = format!("cannot read {}: {error}", self.shelf.path(id).display());
                LogChunk { error: Some(error), ..empty }
            }
        }
    }
}

impl LogStore for Logs {
    async fn read(&self, request: ReadLog) -> LogChunk {
        let token = request.log.unwrap_or_default().token;
        let live = self.live().get(&token).cloned();
        let change = live.as_ref().map(|log| log.changes.notified());
        let chunk = self.read_now(&request).await;
        match change {
            Some(change) if request.wait && chunk.growing && chunk.data.is_empty() => {
                tokio::time::timeout(FOLLOW_WAIT_MAX, change).await.ok();
                self.read_now(&request).await
            }
            _ => chunk,
        }
    }

    async fn list(&self) -> Vec<LogId> {
        let mut logs = self.shelf.list().await;
        let live = self.live();
        logs.retain(|id| !live.contains_key(&id.token));
        logs
    }

    async fn remove(&self, logs: Vec<LogId>) {
        let paths = Vec::from_iter(logs.into_iter().map(|id| self.shelf.path(id)));
        // A log that cannot be removed is listed again in the next round.
        let remove = move || paths.iter().for_each(|path| drop(fs::remove_file(path)));
        spawn_blocking(remove).await.ok();
    }
}
