//! The jobs. They write down their own starts and ends, and the history is held against that.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use tickd_harness::cluster::Cluster;
use tickd_harness::evidence::{Case, Start, pulse, witnessed};

use crate::fault::SKEW_MAX;
use crate::rig::NODES;

const NAMES: [&str; 4] = ["pulse", "single", "queue", "holder"];
/// Enough to show what went wrong.
const BREACHES_SHOWN_MAX: usize = 20;

pub(crate) struct Jobs<'a> {
    cluster: &'a Cluster,
    /// `holder` runs for as long as this is locked, so there is always a lease to fight over.
    gate: File,
    /// Slots that a leader with a skewed clock may have fired early by the true one.
    skewed: Vec<Range<Timestamp>>,
    may_lose_pulses: bool,
}

impl Jobs<'_> {
    pub(super) fn start(cluster: &Cluster) -> Jobs<'_> {
        let gate = File::create(cluster.path("holder.gate")).expect("a file in our own folder");
        gate.lock().expect("a new file");
        let exclusive = |name: &str, every: &str, concurrency: &str, work: &str| {
            json!({
                "name": name, "schedule": {"every": every}, "concurrency": concurrency,
                "lease": "3s", "idempotent": name != "single", "command": witnessed(work),
            })
        };
        let mut jobs = [
            pulse("pulse", "250ms"),
            exclusive("single", "500ms", "forbid", "sleep 0.3"),
            exclusive("queue", "1s", "queue", "sleep 0.1"),
            exclusive("holder", "1s", "forbid", "flock --shared holder.gate true"),
        ];
        jobs.iter_mut().for_each(|job| job["history"] = json!({"runs": 1_000_000}));
        cluster.api().apply(Value::from_iter(jobs));
        NAMES.iter().for_each(|name| _ = cluster.wait_for_start(name, 1));
        Jobs { cluster, gate, skewed: Vec::new(), may_lose_pulses: false }
    }

    /// Of the latest start. Fails at once if a wrong clock has been obeyed.
    pub(crate) fn latest_slot(&self) -> Timestamp {
        let slot = self.latest_start("pulse").slot;
        assert!(slot <= Timestamp::now() + SKEW_MAX, "a slot of the future has started: {slot}");
        slot
    }

    /// The node and the token of the attempt that never ends by itself.
    pub(crate) fn holder(&self) -> (&'static str, u64) {
        let start = self.latest_start("holder");
        (NODES.into_iter().find(|name| *name == start.node).expect("a known node"), start.token)
    }

    /// A clock has been skewed from `since` until now.
    pub(crate) fn allow_for_skew(&mut self, since: Timestamp) {
        self.skewed.push(since..Timestamp::now() + SKEW_MAX);
    }

    /// Nothing else may keep a slot of `pulse` from running to its end.
    pub(crate) fn allow_for_killed_node(&mut self) {
        self.may_lose_pulses = true;
    }

    pub(super) fn judge(self) {
        self.gate.unlock().expect("our own lock");
        let grids = NAMES.map(|name| self.cluster.pause(name));
        let cases = self.cluster.gather_all(&NAMES);
        for ((name, grid), mut case) in NAMES.into_iter().zip(grids).zip(cases) {
            case.grid = grid;
            let is_skewed = |start: &Start| self.skewed.iter().any(|it| it.contains(&start.slot));
            case.starts.iter_mut().filter(|it| is_skewed(it)).for_each(|it| it.at += SKEW_MAX);
            let slots = audit_job(name, &case);
            println!("{name}: {} starts; slots by state: {slots:?}", case.starts.len());
            if name == "pulse" {
                let is_allowed = |state| state == "lost" && self.may_lose_pulses;
                let hole = case
                    .records
                    .iter()
                    .find(|it| it.state != "succeeded" && !is_allowed(it.state.as_str()));
                assert!(hole.is_none(), "a hole in `pulse`: {hole:?}");
                print_lateness(&case.starts);
            }
        }
        self.compare_histories();
    }

    fn compare_histories(&self) {
        let first = self.cluster.via(1).list("runs");
        for id in self.cluster.ids().skip(1) {
            let other = self.cluster.via(id).list("runs");
            let difference = first.iter().zip(&other).find(|(ours, theirs)| ours != theirs);
            assert_eq!(difference, None, "replicas 1 and {id} differ in their history");
            assert_eq!(first.len(), other.len(), "replicas 1 and {id} differ in their history");
        }
    }

    fn latest_start(&self, job: &str) -> Start {
        let line = self.cluster.lines(&format!("{job}.starts")).pop().expect("a first start");
        serde_json::from_str(&line).expect("a start")
    }
}

/// Fails on any duplicate, hole or overlap. Gives the number of slots in each state.
pub(crate) fn audit_job<'a>(name: &str, case: &'a Case) -> BTreeMap<&'a str, u64> {
    let breaches = case.breaches();
    let shown = &breaches[..breaches.len().min(BREACHES_SHOWN_MAX)];
    assert!(breaches.is_empty(), "`{name}` has {} breaches: {shown:?}", breaches.len());
    let mut slots = BTreeMap::new();
    for record in &case.records {
        *slots.entry(record.state.as_str()).or_default() += record.slots;
    }
    slots
}

fn print_lateness(starts: &[Start]) {
    let mut lateness: Vec<SignedDuration> =
        starts.iter().map(|start| start.at.duration_since(start.slot)).collect();
    lateness.sort();
    let [median, worst] =
        [lateness.len() / 2, lateness.len() - 1].map(|at| lateness[at].as_millis());
    println!("pulse: {median} ms late at the median, and {worst} ms at worst");
}
