//! A leader, one replica's state and history, and nodes that do only what a story tells them.

mod actions;
mod views;

use std::collections::BTreeMap;
use std::sync::Arc;

use tickd_core::history::Write;
use tickd_core::planner::{Heartbeat, Now, Orders, Planner, Understudy};
use tickd_core::*;

use crate::build::at;

#[derive(Debug, Clone)]
pub(crate) struct Start {
    pub token: FencingToken,
    pub run: RunId,
    pub task: String,
    pub shard: Option<u32>,
    pub node: Name,
    pub at: Timestamp,
}

pub(crate) struct World {
    pub state: State,
    pub now: Now,
    pub history: BTreeMap<RunId, (u64, Arc<Run>)>,
    pub periods: Vec<Period>,
    /// The attempts of shards that have gone to history without their runs.
    pub archived: Vec<Attempt>,
    pub trail: Vec<access::AuditRecord>,
    /// Each token once, in the order in which nodes were told to start them.
    pub starts: Vec<Start>,
    pub stops: Vec<FencingToken>,
    /// Attempts succeed as soon as they start.
    pub quick: bool,
    /// Nodes that start come with a key of their own.
    pub has_own_keys: bool,
    pub planner: Planner<()>,
    pub term: u64,
    /// Of the next leader.
    understudy: Understudy,
    nodes: BTreeMap<Name, Announcement>,
    counter: u64,
}

impl World {
    /// With the nodes `n1` and `n2`.
    pub(crate) fn new() -> World {
        World::starting_at("2027-01-04T00:00:00Z")
    }

    pub(crate) fn quick() -> World {
        World { quick: true, ..World::new() }
    }

    pub(crate) fn starting_at(instant: &str) -> World {
        let mut world = World {
            state: State::default(),
            now: Now { wall: at(instant), uptime: Millis(0) },
            history: BTreeMap::new(),
            periods: Vec::new(),
            archived: Vec::new(),
            trail: Vec::new(),
            starts: Vec::new(),
            stops: Vec::new(),
            quick: false,
            has_own_keys: true,
            planner: Planner::new(1, State::default(), Millis(0)),
            term: 1,
            understudy: Understudy::default(),
            nodes: BTreeMap::new(),
            counter: 0,
        };
        world.start_node("n1", &[], 100);
        world.start_node("n2", &[], 100);
        world
    }

    pub(crate) fn start_node(&mut self, name: &str, labels: &[(&str, &str)], capacity: u32) {
        self.start_node_with(name, labels, capacity, &["command", PARALLEL_FEATURE]);
    }

    pub(crate) fn start_node_with(
        &mut self,
        name: &str,
        labels: &[(&str, &str)],
        capacity: u32,
        features: &[&str],
    ) {
        self.counter += 1;
        let announcement = Announcement {
            incarnation: Incarnation(self.counter),
            labels: labels.iter().map(|&(key, value)| (key.into(), value.into())).collect(),
            capacity,
            features: features.iter().map(ToString::to_string).collect(),
            draining: false,
            address: None,
            has_own_key: self.has_own_keys,
        };
        self.nodes.insert(name.into(), announcement.clone());
        // It has the data folder of every earlier incarnation of its name.
        let gone = (0..self.counter).map(Incarnation).collect();
        self.heartbeat(&name.into(), Heartbeat { announcement, gone });
        self.settle();
    }

    /// A node that can do only this.
    pub(crate) fn start_service(&mut self, name: &str, features: &[&str]) {
        self.counter += 1;
        let announcement = Announcement {
            incarnation: Incarnation(self.counter),
            labels: Labels::new(),
            capacity: 100,
            features: features.iter().map(ToString::to_string).collect(),
            draining: false,
            address: None,
            has_own_key: true,
        };
        self.nodes.insert(name.into(), announcement);
        self.tick();
    }

    pub(crate) fn kill_node(&mut self, name: &str) {
        self.nodes.remove(name);
        self.planner.disconnect(&name.into(), self.now.uptime);
        self.settle();
    }

    pub(crate) fn change_leader(&mut self) {
        self.term += 1;
        let ready = std::mem::take(&mut self.understudy);
        self.planner = Planner::take_over(ready, self.term, self.state.clone(), self.now.uptime);
        self.tick();
    }

    /// No leader for that long.
    pub(crate) fn outage(&mut self, length: Millis) {
        self.now = Now { wall: self.now.wall + length, uptime: self.now.uptime + length };
        self.change_leader();
    }

    pub(crate) fn advance(&mut self, length: Millis) {
        self.advance_by(Millis(100), length);
    }

    pub(crate) fn advance_by(&mut self, step: Millis, length: Millis) {
        for _ in 0..length.0 / step.0 {
            self.now = Now { wall: self.now.wall + step, uptime: self.now.uptime + step };
            self.tick();
        }
    }

    fn tick(&mut self) {
        self.keep_in_touch();
        self.settle();
    }

    pub(crate) fn keep_in_touch(&mut self) {
        for (name, announcement) in self.nodes.clone() {
            self.heartbeat(&name, Heartbeat { announcement, gone: Vec::new() });
        }
    }

    fn heartbeat(&mut self, node: &Name, heartbeat: Heartbeat) {
        let orders = self.planner.heartbeat(node, heartbeat, &self.state, self.now.uptime);
        self.obey(node, orders);
    }

    /// Commits entries until the planner has no more, and returns the last answer.
    pub(crate) fn settle(&mut self) -> Option<Answer> {
        std::iter::from_fn(|| self.commit_one()).flatten().last()
    }

    /// `None` if the planner has no entry, and else that entry's last answer.
    pub(crate) fn commit_one(&mut self) -> Option<Option<Answer>> {
        let plan = self.planner.plan(self.now)?;
        let mut foreseen = self.state.clone();
        let foreseen_writes = plan.forecast.apply(&mut foreseen, self.term).unwrap();
        let writes = apply(&mut self.state, self.term, plan.entry).unwrap();
        assert!(self.state == foreseen && writes == foreseen_writes, "the forecast was wrong");
        writes.into_iter().for_each(|write| self.write(write));
        self.understudy.follow(self.state.clone());
        let committed = self.planner.committed(plan.sequel, &self.state);
        committed.orders.into_iter().for_each(|(node, orders)| self.obey(&node, orders));
        Some(committed.answers.into_iter().next_back().map(|(_, answer)| answer))
    }

    fn obey(&mut self, node: &Name, orders: Orders) {
        self.stops.extend(orders.stop);
        for token in orders.start {
            if self.starts.iter().rev().any(|start| start.token == token) {
                continue;
            }
            let lease = self.state.lease(token).unwrap();
            let task = self.state.runs()[&lease.run].definition.tasks[lease.task].path.to_string();
            let start = Start {
                token,
                run: lease.run,
                task,
                shard: lease.shard,
                node: node.clone(),
                at: self.now.wall,
            };
            if self.quick {
                self.send(&start, self.finished(&start, Outcome::Succeeded));
            }
            self.starts.push(start);
        }
    }

    fn write(&mut self, write: Write) {
        match write {
            Write::Record { run, sequence } => {
                assert!(self.history.insert(run.id, (sequence, run)).is_none());
            }
            Write::LateResult { run, token, node, result } => {
                let (_, run) = self.history.get_mut(&run).unwrap();
                Arc::make_mut(run).keep_late_result(token, &node, &result);
            }
            Write::Trim { job, before_sequence, finished_before, keep } => {
                self.history.retain(|&id, (sequence, run)| {
                    let is_recent =
                        *sequence >= before_sequence && run.finished_at >= Some(finished_before);
                    run.job_id != job || is_recent || keep.contains(&Some(id))
                });
            }
            Write::Period { task, period, .. } => {
                self.periods.extend(task.is_none().then_some(period))
            }
            Write::Attempts { attempts, .. } => self.archived.extend(attempts.iter().cloned()),
            Write::ForgetAttempts { .. } => self.archived.clear(),
            Write::Audit(record) => self.trail.push(*record),
            Write::TrimAudit { before_id, .. } => self.trail.retain(|it| it.first_id >= before_id),
            Write::Forget { job } => self.history.retain(|_, (_, run)| run.job_id != job),
        }
    }
}
