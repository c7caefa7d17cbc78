//! The replicated state machine. What it does depends only on the state and the entry, and nothing
//! in an entry can make it panic: a step that no longer fits the state is ignored.

mod admission;
mod alerts;
mod attempts;
mod audit;
mod calendars;
mod carry;
mod channels;
mod delete;
mod documents;
mod drills;
mod fire;
mod flow;
mod gate;
mod intervene;
mod jobs;
mod keys;
mod leases;
mod losses;
mod new_run;
mod packages;
mod passes;
mod presence;
mod record;
mod recover;
mod requests;
mod rerun;
mod restore;
mod shards;
mod spread;
mod steer;
mod supply;
mod tokens;
mod values;
mod wait_cycle;

use std::collections::VecDeque;

use crate::entry::Step;
use crate::history::Write;
use crate::{Answer, Entry, FencingToken, JobId, Key, RunId, State, TaskIndex};

/// Applies an entry that was appended in `term`, and returns what to write to history.
///
/// Returns `None`, having changed nothing, if the entry was decided in another term or on another
/// state: its leader was deposed before appending it, or an entry before it was dropped.
pub fn apply(state: &mut State, term: u64, entry: Entry) -> Option<Vec<Write>> {
    if entry.term != term {
        return None;
    }
    if entry.steps.is_empty() {
        return Some(Vec::new());
    }
    if entry.basis != state.version {
        return None;
    }
    state.version += 1;
    // A new leader's clock may trail its predecessor's.
    state.now = state.now.max(entry.proposed_at);
    let mut machine = Machine::new(state);
    for step in &entry.steps {
        machine.step(step);
    }
    Some(machine.writes)
}

/// What an entry does, as its planner found while deciding it.
pub struct Forecast {
    pub(crate) term: u64,
    pub(crate) state: State,
    pub(crate) writes: Vec<Write>,
}

impl Forecast {
    pub fn term(&self) -> u64 {
        self.term
    }

    /// The same as [`apply`] of its entry, in constant time.
    pub fn apply(self, state: &mut State, term: u64) -> Option<Vec<Write>> {
        (self.term == term && self.state.version == state.version + 1).then(|| {
            *state = self.state;
            self.writes
        })
    }
}

/// What a step asks of the leader. All of it can also be derived from the state, which is what a
/// new leader does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    /// The job's next slot may have moved.
    Reschedule(JobId),
    /// The time to trim the job's history may have moved.
    Reshelve(JobId),
    /// The time to wake the run may have moved.
    Rearm(RunId),
    /// The time to check the job's alert rules may have moved.
    Rewatch(JobId),
    Place {
        run: RunId,
        task: TaskIndex,
    },
    /// Which nodes may take a task has changed.
    Reroute,
    Dispatch(FencingToken),
    Stop(FencingToken),
}

/// Something that one change sets off. A queue of these, in place of recursion, lets the end of one
/// run start a chain of any length.
enum Chore {
    AdmitQueued(Key, JobId),
    Activate(RunId),
    EndWait { run: RunId, task: TaskIndex },
}

pub(crate) struct Machine<'a> {
    state: &'a mut State,
    pub writes: Vec<Write>,
    pub effects: Vec<Effect>,
    chores: VecDeque<Chore>,
}

impl<'a> Machine<'a> {
    pub(crate) fn new(state: &'a mut State) -> Machine<'a> {
        Machine { state, writes: Vec::new(), effects: Vec::new(), chores: VecDeque::new() }
    }

    /// Returns the answer if the step is a request.
    pub(crate) fn step(&mut self, step: &Step) -> Option<Answer> {
        let mut answer = None;
        match step {
            Step::Request { request, times } => answer = Some(self.request(request, times)),
            Step::Fire { job, times, release_at, patient } => {
                self.fire(*job, *times, *release_at, *patient);
            }
            Step::PassOver { job, times, last_slot, slots, cause } => {
                self.pass_over(*job, *times, *last_slot, *slots, *cause);
            }
            Step::Wake(run) => self.wake(*run),
            Step::Lease { run, task, shard, node } => self.lease(*run, *task, *shard, node),
            Step::Abandon { run, task, node } => self.abandon(*run, *task, node),
            Step::Report { node, report } => self.report(node, report),
            Step::Expire { token, cause } => self.expire(*token, *cause),
            Step::Announce { node, announcement } => self.announce(node, announcement),
            Step::Offline(node) => self.mark_offline(node),
            Step::Trim(job) => self.trim(*job),
            Step::CheckRun(run) => self.check_run(*run),
            Step::CheckJob(job) => self.check_job(*job),
            Step::Delivery(report) => self.state.alerts.note(report, self.state.now),
            Step::Standby { job, reservations } => self.stand_by(*job, reservations),
        }
        while let Some(chore) = self.chores.pop_front() {
            match chore {
                Chore::AdmitQueued(name, job) => self.admit_queued(&name, job),
                Chore::Activate(run) => self.activate(run),
                Chore::EndWait { run, task } => self.steer(run, |flow| flow.end_wait(task)),
            }
        }
        answer
    }
}
