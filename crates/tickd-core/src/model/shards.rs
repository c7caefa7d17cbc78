//! The shards of one task in one run. A shard that waits, or has ended, is only a number in a range,
//! so a step costs the same in a map of ten items and in one of a million.

use std::ops::Range;
use std::sync::Arc;

use imbl::{OrdMap, OrdSet};
use serde::{Deserialize, Serialize};

use super::Ranges;
use crate::{Attempt, FinalState, Hold, ITEMS_MAX, Name, Status, Timestamp};
pub use tickd_limits::LISTED_SHARDS_MAX;

const _: () = assert!(LISTED_SHARDS_MAX == 100, "it says where stored runs have their attempts");

/// Stands for a shuffle's balance, which is leased like a shard before the others are.
pub const BALANCE: u32 = 1 << 31;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shards {
    pub count: u32,
    /// False for a source that has no parallel form. Users see no shard of it.
    pub is_parallel: bool,
    /// Those that are not in history. A lost attempt stays, so that a late result finds it.
    pub attempts: OrdMap<u32, Arc<Vec<Attempt>>>,
    pub holds: OrdMap<u32, Hold>,
    /// What the balance decided.
    pub plan: Option<Hold>,
    /// The shards that only one node may take.
    pub pins: OrdMap<u32, Name>,
    /// By their pin.
    pub(crate) ready: OrdMap<Option<Name>, Ranges>,
    /// Until their backoff is over.
    pub(crate) resting: OrdSet<(Timestamp, u32)>,
    pub(crate) leased: OrdSet<u32>,
    /// Leased before the keys were dealt out anew, so their results will not count.
    pub(crate) stale: OrdSet<u32>,
    /// How many may be leased at once.
    pub(crate) limit: usize,
    /// A shard stays here while it makes its data again.
    pub(crate) succeeded: Ranges,
    pub(crate) failed: Ranges,
    pub(crate) lost: Ranges,
    /// Why the first of those ended so.
    pub(crate) failure: Option<String>,
    /// Until the task succeeds, and they become its result.
    pub(crate) outputs: OrdMap<u32, Arc<str>>,
    /// Of a map: for each shard of the source, by the position of its first item.
    pub(crate) first_items: OrdMap<u32, u32>,
    pub(crate) needs_plan: bool,
    pub(crate) is_balancing: bool,
    pub(crate) has_stored_list: bool,
    /// The holds whose data was lost or freed, and what became of it.
    pub(crate) missing: Ranges,
    pub(crate) loss: String,
    pub(crate) losses: OrdMap<u32, u8>,
    pub(crate) is_freed: bool,
    /// Raised when a second making gave other items or keys.
    pub(crate) edition: u32,
    /// The edition of the source that the shards work on.
    pub(crate) source_edition: u32,
    pub(crate) stall: Option<Stall>,
    pub(crate) repeat: Repeat,
}

/// The source cannot be reached, and is not yet given up.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stall {
    pub since: Timestamp,
    /// No shard is leased before this.
    pub until: Option<Timestamp>,
    pub error: String,
}

/// Whether shards that have succeeded may execute again.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Repeat {
    #[default]
    IfIdempotent,
    Forced,
    /// A rerun took the result over, but not what it was made from.
    Never,
}

/// Those that are not counted wait, or never ran.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ShardCounts {
    pub running: u32,
    pub succeeded: u32,
    pub failed: u32,
    pub lost: u32,
}

impl Shards {
    pub fn attempts_of(&self, shard: u32) -> &[Attempt] {
        self.attempts.get(&shard).map_or(&[], |attempts| attempts)
    }

    pub fn current_attempts(&self) -> impl Iterator<Item = &Attempt> {
        self.leased.iter().filter_map(|&shard| self.attempts_of(shard).last())
    }

    /// Whether some of the attempts are in history, and not here.
    pub fn is_archived(&self) -> bool {
        self.count > LISTED_SHARDS_MAX
    }

    /// `Pending` also for a shard that never ran, in a task that has ended.
    pub fn status(&self, shard: u32) -> Status {
        let ended = [
            (&self.succeeded, FinalState::Succeeded),
            (&self.failed, FinalState::Failed),
            (&self.lost, FinalState::Lost),
        ];
        match ended.into_iter().find(|(shards, _)| shards.contains(shard)) {
            Some((_, state)) => Status::Final(state),
            None if self.leased.contains(&shard) => Status::Running,
            None => Status::Pending,
        }
    }

    pub fn counts(&self) -> ShardCounts {
        let running = self.leased.range(..BALANCE).filter(|&&it| !self.succeeded.contains(it));
        ShardCounts {
            running: running.count() as u32,
            succeeded: self.succeeded.count(),
            failed: self.failed.count(),
            lost: self.lost.count(),
        }
    }

    /// Whether the shard's data has been lost or freed.
    pub fn is_missing(&self, shard: u32) -> bool {
        self.missing.contains(shard)
    }

    /// Whether every number names a shard that exists.
    pub(crate) fn is_sound(&self) -> bool {
        let sets = [&self.succeeded, &self.failed, &self.lost, &self.missing];
        let resting = self.resting.iter().map(|(_, shard)| shard);
        let mut single = self.holds.keys().chain(&self.leased).chain(resting);
        self.count <= ITEMS_MAX
            && sets.iter().flat_map(|set| set.stretches()).all(|it| it.end <= self.count)
            && single.all(|&shard| shard < self.count || shard == BALANCE)
    }

    /// Whether some shard is yet to be leased.
    pub(crate) fn has_work(&self) -> bool {
        !self.ready.is_empty() || !self.resting.is_empty()
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.has_work() || !self.leased.is_empty()
    }

    pub(crate) fn next_wake(&self) -> Option<Timestamp> {
        let rested = self.resting.get_min().map(|&(until, _)| until);
        rested.into_iter().chain(self.stall.as_ref().and_then(|stall| stall.until)).min()
    }

    pub(crate) fn attempts_mut(&mut self, shard: u32) -> &mut Vec<Attempt> {
        Arc::make_mut(self.attempts.entry(shard).or_default())
    }

    pub(crate) fn queue(&mut self, shard: u32) {
        self.ready.entry(self.pins.get(&shard).cloned()).or_default().insert(shard);
    }

    pub(crate) fn queue_all(&mut self, stretches: impl IntoIterator<Item = Range<u32>>) {
        for stretch in stretches.into_iter().filter(|stretch| !stretch.is_empty()) {
            match self.pins.is_empty() {
                true => self.ready.entry(None).or_default().add(stretch),
                false => stretch.for_each(|shard| self.queue(shard)),
            }
        }
    }

    pub(crate) fn dequeue(&mut self, shard: u32) {
        let pin = self.pins.get(&shard).cloned();
        let Some(ready) = self.ready.get_mut(&pin) else { return };
        ready.remove(shard);
        if ready.is_empty() {
            self.ready.remove(&pin);
        }
    }

    /// Takes out all that is yet to be leased, and returns the shards among it.
    pub(crate) fn clear_queue(&mut self) -> Vec<Range<u32>> {
        let (ready, resting) = (std::mem::take(&mut self.ready), std::mem::take(&mut self.resting));
        self.is_balancing = self.leased.contains(&BALANCE);
        self.stall = None;
        let resting = resting.into_iter().map(|(_, shard)| shard..shard + 1);
        let all = ready.values().flat_map(Ranges::stretches).chain(resting);
        all.filter(|stretch| stretch.start != BALANCE).collect()
    }
}
