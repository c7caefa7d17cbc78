//! A leader that gives its place to another replica.

use openraft::Instant as _;
use openraft::async_runtime::WatchReceiver;
use tokio::time::{sleep, timeout};

use super::{Consensus, RETRY_PAUSE};

impl Consensus {
    /// Makes another replica the leader, if this one leads and another can.
    pub(crate) async fn hand_over(&self) {
        if let Some(successor) = self.successor() {
            self.hand_over_to(successor).await;
        }
    }

    pub(crate) async fn hand_over_to(&self, successor: u64) {
        if !self.leads_a_quorum() {
            return;
        }
        tracing::info!("handing leadership over to replica {successor}");
        if self.raft.trigger().transfer_leader(successor).await.is_err() {
            return;
        }
        // The successor may need this replica's vote.
        let elected = async {
            while self.leader().is_none_or(|leader| leader.id == self.peers.own().id) {
                sleep(RETRY_PAUSE).await;
            }
        };
        if timeout(self.timing.handover_wait_max(), elected).await.is_err() {
            tracing::warn!("replica {successor} has not taken over");
        }
    }

    /// Of the voters that answer: one whose clock is right, with room on its disk, with the
    /// longest log, heard last.
    pub(crate) fn successor(&self) -> Option<u64> {
        let metrics = self.raft.metrics().borrow_watched().clone();
        let (matched, acknowledged) = (metrics.replication?, metrics.heartbeat?);
        let followers =
            acknowledged.into_iter().filter(|&(id, _)| id != metrics.id && self.peers.is_voter(id));
        let answering = followers.filter_map(|(id, at)| Some((id, at?.elapsed())));
        answering
            .filter(|&(_, silence)| silence < self.timing.silence_max())
            .max_by_key(|&(id, silence)| {
                let fitness = (self.peers.clock_agrees(id), self.has_room(id));
                (fitness, matched.get(&id), std::cmp::Reverse(silence))
            })
            .map(|(id, _)| id)
    }
}
