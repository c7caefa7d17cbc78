//! Streaming a snapshot, with its history, from the leader's disk to a follower's.

use std::io::{self, BufWriter, Write};

use bytes::Bytes;
use tickd_proto::snapshot_chunk::Part;
use tickd_proto::{Encoded, SnapshotChunk};
use tickd_store::{Snapshot, SnapshotData, StoreError, Vote, encode};
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Response, Status, Streaming};

use super::link::Client;
use super::service::parse;
use crate::Fatal;
use crate::shared::Shared;

const CHUNK_BYTES_MAX: usize = 256 << 10;
const CHUNKS_QUEUED_MAX: usize = 4;

/// Resolves once the follower has installed the snapshot, or refused it.
pub(super) async fn send(
    mut client: Client,
    vote: Vote,
    snapshot: Snapshot,
) -> Result<Response<Encoded>, Status> {
    let SnapshotData::Outgoing(outgoing) = snapshot.snapshot else {
        unreachable!("Raft sends only what the store gave it as the current snapshot");
    };
    let (queue, chunks) = mpsc::channel(CHUNKS_QUEUED_MAX);
    let reading = spawn_blocking(move || {
        let chunker = |part| Chunker { queue: queue.clone(), part };
        chunker(Part::Vote).write_all(&encode(&vote))?;
        let file = BufWriter::with_capacity(CHUNK_BYTES_MAX, chunker(Part::Snapshot));
        outgoing.send(file, chunker(Part::History))
    });
    let reply = client.install_snapshot(ReceiverStream::new(chunks)).await;
    // The follower can only tell that the stream ended early. The reason is known here.
    if reply.as_ref().is_err_and(|status| status.code() == tonic::Code::DataLoss)
        && let Ok(Err(error)) = reading.await
    {
        return Err(Status::internal(format!("reading it failed: {error}")));
    }
    reply
}

/// Blocks while the follower is behind, and fails once the call has ended.
struct Chunker {
    queue: mpsc::Sender<SnapshotChunk>,
    part: fn(Bytes) -> Part,
}

impl Write for Chunker {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let bytes = &bytes[..bytes.len().min(CHUNK_BYTES_MAX)];
        let chunk = SnapshotChunk { part: Some((self.part)(Bytes::copy_from_slice(bytes))) };
        self.queue.blocking_send(chunk).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Stages the whole stream and checks it. Nothing else changes until Raft installs it.
pub(super) async fn receive(
    shared: &Shared,
    mut chunks: Streaming<SnapshotChunk>,
) -> Result<(Vote, Snapshot), Status> {
    let Some(SnapshotChunk { part: Some(Part::Vote(vote)) }) = chunks.message().await? else {
        return Err(Status::invalid_argument("a snapshot starts with the leader's vote"));
    };
    let store = shared.store.clone();
    let mut incoming = on_disk(shared, move || store.receive_snapshot()).await?;
    while let Some(chunk) = chunks.message().await? {
        // A newer leader's snapshot would otherwise be installed without some of it.
        let part = chunk.part.ok_or_else(|| Status::invalid_argument("an unknown part"))?;
        let write = move || {
            match part {
                Part::Snapshot(bytes) => incoming.write_snapshot(&bytes)?,
                Part::History(bytes) => incoming.write_history(&bytes)?,
                Part::Vote(_) => {}
            }
            Ok(incoming)
        };
        incoming = on_disk(shared, write).await?;
    }
    Ok((parse(&vote)?, on_disk(shared, || incoming.finish()).await?))
}

/// A fault of this replica's disk stops it. A damaged stream only fails the call.
async fn on_disk<T: Send + 'static>(
    shared: &Shared,
    work: impl FnOnce() -> Result<T, StoreError> + Send + 'static,
) -> Result<T, Status> {
    let done = spawn_blocking(work).await.map_err(|_| Status::unavailable("stopping"))?;
    done.map_err(|error| {
        let status = Status::data_loss(error.to_string());
        if matches!(error, StoreError::Io { .. }) {
            shared.fail(Fatal::Storage(error.into()));
        }
        status
    })
}
