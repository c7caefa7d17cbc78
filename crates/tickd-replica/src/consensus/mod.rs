//! Raft, as the rest of the replica uses it.

mod compaction;
mod elections;
mod handover;
mod leadership;
mod members;
mod reads;
mod reserve;
mod settings;
mod succession;

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use openraft::async_runtime::WatchReceiver;
use openraft::errors::{Fatal, RaftError};
use openraft::impls::ProgressResponder;
use tickd_core::{Entry, Forecast, State};
use tickd_store::{Log, Machine, Payload, RaftTypes, Store};
use tokio::sync::{mpsc, watch};

pub use self::elections::Election;
use self::leadership::Heard;
pub(crate) use self::leadership::KnownLeader;
pub(crate) use self::members::Change;
use self::members::first_members;
pub use self::reads::{Consistency, View};
use self::settings::Timing;
use crate::Config;
use crate::metrics::Meters;
use crate::peers::{Network, Peers};

/// Between two tries to reach a leader.
pub(crate) const RETRY_PAUSE: Duration = Duration::from_millis(20);

pub(crate) type Raft = openraft::Raft<RaftTypes, Machine>;

/// The entry's log index, once it is committed, applied here and not ignored. `None` does not mean
/// that it never will be. A leader that is cut off waits for as long as it stays so.
pub(crate) type Proposal = BoxFuture<'static, Option<u64>>;

#[derive(Clone)]
pub(crate) struct Consensus {
    raft: Raft,
    timing: Timing,
    store: Store,
    meters: Arc<Meters>,
    peers: Arc<Peers>,
    leadership: watch::Receiver<Option<u64>>,
    heard: Arc<Mutex<Option<Heard>>>,
    /// When the latest confirmation of leadership began.
    confirming_since: Arc<Mutex<Instant>>,
    elections: Arc<Mutex<Vec<Election>>>,
    readers: mpsc::Sender<reads::Reader>,
    short_of_disk: Arc<AtomicBool>,
}

impl Consensus {
    /// Returns once the entries known to be committed are applied.
    pub(crate) async fn start(
        peers: Arc<Peers>,
        store: Store,
        meters: Arc<Meters>,
        log: Log,
        machine: Machine,
        config: &Config,
    ) -> Result<Consensus, Box<Fatal<RaftTypes>>> {
        let timing = Timing { election_timeout: config.election_timeout };
        let snapshot_entries = config.snapshot_entries.max(1);
        let config = Arc::new(settings::raft_config(timing, snapshot_entries));
        let raft = Raft::new(peers.own().id, config, Network(peers.clone()), log, machine).await?;
        // Every founder writes the same first entry. Only a log that has begun refuses it.
        if let Some(founders) = first_members(&peers)
            && let Err(RaftError::Fatal(fatal)) = raft.initialize(founders).await
        {
            return Err(fatal.into());
        }
        let (announce, leadership) = watch::channel(None);
        let (readers, waiting_readers) = mpsc::channel(reads::READERS_PER_ROUND_MAX);
        let consensus = Consensus {
            raft,
            timing,
            store,
            meters,
            peers,
            leadership,
            heard: Arc::default(),
            confirming_since: Arc::new(Mutex::new(Instant::now())),
            elections: Arc::default(),
            short_of_disk: Arc::default(),
            readers,
        };
        tokio::spawn(consensus.clone().follow_leadership(announce));
        tokio::spawn(consensus.clone().note_elections());
        tokio::spawn(consensus.clone().send_heartbeats());
        tokio::spawn(consensus.clone().follow_members());
        tokio::spawn(consensus.clone().serve_readers(waiting_readers));
        tokio::spawn(consensus.clone().compact(snapshot_entries));
        tokio::spawn(consensus.clone().succeed_the_dead());
        Ok(consensus)
    }

    pub(crate) fn raft(&self) -> &Raft {
        &self.raft
    }

    pub(crate) fn meters(&self) -> Arc<Meters> {
        self.meters.clone()
    }

    /// The REST addresses of the other replicas, as far as this one has learned them.
    pub(crate) fn peer_http_urls(&self) -> Vec<String> {
        self.peers.sightings().borrow().values().filter_map(|seen| seen.http_url.clone()).collect()
    }

    pub(crate) fn cluster_id(&self) -> &str {
        &self.peers.own().cluster().expect("Raft starts only in a cluster").id
    }

    /// Whether this replica's wall clock, read now, is close to those of a majority.
    pub(crate) fn clock_agrees(&self) -> bool {
        self.peers.clock_agrees(self.peers.own().id)
    }

    /// The latest applied state. It includes every [`Proposal`] that has resolved.
    pub(crate) fn state(&self) -> State {
        self.store.applied().borrow().state.clone()
    }

    /// Queues the entry behind those proposed before it, without waiting for a quorum. openraft
    /// refuses it unless a quorum has answered within the last election timeout.
    pub(crate) async fn propose(&self, entry: &Entry, forecast: Option<Forecast>) -> Proposal {
        let (began, meters, expiries) = (Instant::now(), self.meters.clone(), entry.expiries());
        let (responder, response) = ProgressResponder::complete_only();
        let payload = Payload::from(entry);
        if let Some(forecast) = forecast {
            self.store.foresee(&payload, forecast);
        }
        let queued = self.raft.write(payload).responder(responder).await;
        Box::pin(async move {
            queued.ok()?;
            let response = response.await.ok()?.ok()?;
            let index = response.data.then_some(response.log_id.index)?;
            meters.committed(began.elapsed(), expiries);
            Some(index)
        })
    }

    /// Resolves when Raft ends, with `None` if it was told to.
    pub(crate) async fn fault(&self) -> Option<Fatal<RaftTypes>> {
        let mut changes = self.raft.server_metrics();
        while changes.changed().await.is_ok() {}
        // Any call to a Raft that has ended returns the reason.
        self.raft.is_initialized().await.err().filter(|reason| *reason != Fatal::Stopped)
    }

    pub(crate) async fn stop(&self) {
        self.raft.runtime_config().elect(false);
        self.hand_over().await;
        if let Err(error) = self.raft.shutdown().await {
            tracing::warn!("Raft did not stop cleanly: {error}");
        }
    }
}
