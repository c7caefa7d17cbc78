//! The one thread that writes history, so that apply does not wait for sled.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use tickd_core::history::Write;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

use super::History;
use super::batch::Batch;
use crate::checked_file::FileReader;
use crate::{StoreError, background};

/// When this many writes are queued, apply waits for history after all. Reads wait for the queue,
/// so it holds no more than takes about a second.
const WRITES_QUEUED_MAX: u32 = 65_536;
/// How long records gather while nobody asks for them. Until then only the log has them.
const LINGER: Duration = Duration::from_secs(10);

/// The thread ends with this value, once it has written all.
pub(crate) struct Writer {
    queue: Arc<mpsc::Sender<(u64, Order)>>,
    room: Arc<Semaphore>,
}

/// Each comes with a log index.
enum Order {
    Write(Vec<Write>, OwnedSemaphorePermit),
    Merge(FileReader, OwnedSemaphorePermit),
    /// Someone waits to read.
    Hurry,
}

#[derive(Clone)]
pub(crate) struct Progress {
    /// The log index up to which all can be read, or the fault that ended the thread.
    written: watch::Receiver<Result<u64, Arc<StoreError>>>,
    queue: Weak<mpsc::Sender<(u64, Order)>>,
}

impl Writer {
    pub(crate) fn spawn(history: History) -> (Writer, Progress) {
        let (queue, orders) = mpsc::channel();
        let (report, written) = watch::channel(Ok(0));
        background::spawn("history", move || {
            let outcome = serve(&history, &orders, |index| _ = report.send_replace(Ok(index)));
            // Whoever hears of the end may open the folder again.
            drop(history);
            outcome.unwrap_or_else(|fault| _ = report.send_replace(Err(fault.into())));
        });
        let (queue, room) = (Arc::new(queue), Semaphore::new(WRITES_QUEUED_MAX as usize).into());
        let progress = Progress { written, queue: Arc::downgrade(&queue) };
        (Writer { queue, room }, progress)
    }

    pub(crate) async fn write(&self, index: u64, writes: Vec<Write>) -> Result<(), StoreError> {
        let room = self.take_room(writes.len().min(WRITES_QUEUED_MAX as usize) as u32).await;
        self.queue.send((index, Order::Write(writes, room))).map_err(|_| StoreError::Stopped)
    }

    pub(crate) async fn merge(&self, index: u64, exported: FileReader) -> Result<(), StoreError> {
        let room = self.take_room(WRITES_QUEUED_MAX).await;
        self.queue.send((index, Order::Merge(exported, room))).map_err(|_| StoreError::Stopped)
    }

    async fn take_room(&self, size: u32) -> OwnedSemaphorePermit {
        self.room.clone().acquire_many_owned(size).await.expect("it is never closed")
    }
}

fn serve(
    history: &History,
    orders: &mpsc::Receiver<(u64, Order)>,
    report: impl Fn(u64),
) -> Result<(), StoreError> {
    let mut batch = Batch::new(&history.0);
    let (mut taken, mut readable, mut due) = (0, 0, None::<Instant>);
    loop {
        let next = match due {
            Some(due) => orders.recv_timeout(due.saturating_duration_since(Instant::now())),
            None => orders.recv().map_err(RecvTimeoutError::from),
        };
        match next {
            Ok((index, Order::Write(writes, _room))) => {
                writes.into_iter().try_for_each(|write| batch.execute(&write))?;
                taken = index;
            }
            Ok((index, Order::Merge(exported, _room))) => {
                batch.flush().and_then(|()| history.merge(exported))?;
                taken = index;
            }
            Ok((index, Order::Hurry)) if index <= readable => continue,
            Ok((_, Order::Hurry)) | Err(RecvTimeoutError::Timeout) => batch.flush()?,
            Err(RecvTimeoutError::Disconnected) => return batch.flush().map(|()| report(taken)),
        }
        if *due.get_or_insert_with(|| Instant::now() + LINGER) <= Instant::now() {
            batch.flush()?;
        }
        if batch.is_empty() {
            (readable, due) = (taken, None);
            report(readable);
        }
    }
}

impl Progress {
    /// Waits until the writes with this index, which the writer has been given, can be read.
    pub(crate) async fn reach(&self, index: u64) -> Result<(), StoreError> {
        let is_reached = |written: &Result<u64, _>| written.as_ref().is_ok_and(|&it| it >= index);
        let mut written = self.written.clone();
        if !is_reached(&written.borrow()) {
            self.queue.upgrade().inspect(|queue| _ = queue.send((index, Order::Hurry)));
        }
        written.wait_for(is_reached).await.map(drop).map_err(|_| StoreError::Stopped)
    }

    /// `None` if the thread ended without a fault.
    pub(crate) async fn fault(&self) -> Option<Arc<StoreError>> {
        let mut written = self.written.clone();
        written.wait_for(Result::is_err).await.ok()?.clone().err()
    }
}
