//! Who leads.
//!
//! Raft's role is not enough to go by: a leader that is cut off keeps it for good, and its followers
//! remember it until they elect another.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use openraft::async_runtime::WatchReceiver;
use openraft::{Instant as _, LinearizerOption, LogIdOptionExt, ServerState};
use tickd_proto::probe_reply::Role;
use tickd_store::Vote;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::Consensus;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct KnownLeader {
    pub(crate) id: u64,
    term: u64,
}

/// The latest append from the newest leader.
#[derive(Clone, Copy)]
pub(super) struct Heard {
    pub(super) leader: u64,
    pub(super) term: u64,
    pub(super) at: Instant,
}

/// This replica's own place in Raft.
#[derive(Clone, Copy)]
pub(crate) struct Standing {
    pub(crate) role: Role,
    pub(crate) term: u64,
    pub(crate) snapshot_index: Option<u64>,
    pub(crate) purged_index: Option<u64>,
}

impl Consensus {
    /// The term in which this replica has the leader's role. It closes when Raft ends.
    pub(crate) fn leadership(&self) -> watch::Receiver<Option<u64>> {
        self.leadership.clone()
    }

    /// Whether a quorum follows this replica in `term`, by heartbeats sent after the call began.
    /// Concurrent callers share those heartbeats.
    pub(crate) async fn confirm_leadership(&self, term: u64) -> bool {
        self.confirm().await.is_some_and(|(confirmed, _)| confirmed == term)
    }

    /// The term that a quorum confirmed, and an index that covers all that was committed before.
    pub(crate) async fn confirm(&self) -> Option<(u64, u64)> {
        *self.confirming_since.lock().expect("no holder panics") = Instant::now();
        let wait_max = self.timing.confirmation_wait_max();
        let fresh_round =
            LinearizerOption::new(Some(Duration::ZERO), true).with_wait_timeout(wait_max);
        let confirming = self.raft.get_read_linearizer(fresh_round);
        let confirmed = timeout(wait_max, confirming).await.ok()?.ok()?;
        let log_id = confirmed.read_log_id();
        Some((log_id.committed_leader_id().term, log_id.index()))
    }

    /// The leader, if it has shown just now that it is there and has a quorum.
    pub(crate) fn leader(&self) -> Option<KnownLeader> {
        let metrics = self.raft.metrics();
        let (leader, acknowledged) = {
            let metrics = metrics.borrow_watched();
            let leader = KnownLeader { id: metrics.current_leader?, term: metrics.current_term };
            (
                leader,
                metrics
                    .last_quorum_acked
                    .is_some_and(|at| at.elapsed() < self.timing.silence_max()),
            )
        };
        let is_there = if leader.id == self.peers.own().id {
            acknowledged || self.peers.majority() == 1
        } else {
            self.heard().is_some_and(|it| {
                it.term == leader.term && it.at.elapsed() < self.timing.silence_max()
            }) && !self.peers.is_cut_off(leader.id, leader.term)
        };
        is_there.then_some(leader)
    }

    pub(crate) fn leads_a_quorum(&self) -> bool {
        self.leader().is_some_and(|leader| leader.id == self.peers.own().id)
    }

    /// Resolves once a quorum has answered in this term. Until then openraft refuses proposals.
    pub(crate) async fn await_quorum(&self) {
        let mut changes = self.raft.metrics();
        let answered = changes.wait_until(|now| {
            // A sole voter needs no answer, and gets none.
            now.last_quorum_acked.is_some() || now.membership_config.voter_ids().count() == 1
        });
        drop(answered.await);
    }

    /// How many entries of this replica's log each replica lacks. Empty unless it leads.
    pub(crate) fn lags(&self) -> BTreeMap<u64, u64> {
        let metrics = self.raft.metrics();
        let metrics = metrics.borrow_watched();
        let length = metrics.last_log_index.map_or(0, |last| last + 1);
        let matched = metrics.replication.iter().flatten();
        matched.map(|(&id, last)| (id, length.saturating_sub(last.next_index()))).collect()
    }

    pub(super) fn heard(&self) -> Option<Heard> {
        *self.heard.lock().expect("no holder panics")
    }

    /// Notes that an append has come from the leader with this vote.
    pub(crate) fn hear(&self, vote: &Vote) {
        let term = vote.leader_id().term;
        let mut heard = self.heard.lock().expect("no holder panics");
        if heard.is_none_or(|heard| heard.term <= term) {
            *heard = Some(Heard { leader: vote.leader_id().voted_for, term, at: Instant::now() });
        }
    }

    /// Resolves once this replica knows of a later term, or Raft has ended.
    pub(crate) async fn superseded(&self, leader: KnownLeader) {
        let mut changes = self.raft.server_metrics();
        drop(changes.wait_until(|now| now.vote.leader_id().term > leader.term).await);
    }

    pub(crate) fn standing(&self) -> Standing {
        let metrics = self.raft.metrics();
        let metrics = metrics.borrow_watched();
        let has_lapsed = self.peers.majority() > 1
            && metrics
                .last_quorum_acked
                .is_some_and(|at| at.elapsed() >= self.timing.silence_max());
        Standing {
            role: match metrics.state {
                ServerState::Leader if has_lapsed => Role::CutOffLeader,
                ServerState::Leader => Role::Leader,
                ServerState::Candidate => Role::Candidate,
                ServerState::Follower | ServerState::Learner | ServerState::Shutdown => {
                    Role::Follower
                }
            },
            term: metrics.current_term,
            snapshot_index: metrics.snapshot.map(|id| id.index),
            purged_index: metrics.purged.map(|id| id.index),
        }
    }

    pub(super) async fn send_heartbeats(self) {
        let (mut leadership, interval) = (self.leadership(), self.timing.heartbeat_interval());
        while leadership.wait_for(Option::is_some).await.is_ok()
            && self.raft.trigger().heartbeat().await.is_ok()
        {
            sleep(interval).await;
            // A confirmation sends heartbeats too, and they are most of an idle leader's work.
            let since = self.confirming_since.lock().expect("no holder panics").elapsed();
            if let Some(rest) = interval.checked_sub(since) {
                sleep(rest).await;
            }
        }
    }

    pub(super) async fn follow_leadership(self, announce: watch::Sender<Option<u64>>) {
        let mut changes = self.raft.server_metrics();
        let mut logged = None;
        loop {
            let now = changes.borrow_and_update().clone();
            let term = now.vote.leader_id().term;
            let leading = (now.state == ServerState::Leader).then_some(term);
            announce.send_if_modified(|known| std::mem::replace(known, leading) != leading);
            if let Some(id) = now.current_leader
                && logged.replace(term) != Some(term)
            {
                tracing::info!("replica {id} leads in term {term}");
            }
            if changes.changed().await.is_err() {
                announce.send_if_modified(|known| known.take().is_some());
                return;
            }
        }
    }
}
