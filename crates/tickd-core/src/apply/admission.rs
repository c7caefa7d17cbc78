//! When a run may begin: its turn among the runs of its job's name, and then its mutex.

use std::sync::Arc;

use imbl::OrdSet;
use imbl::ordmap::Entry;
use tickd_limits::{PARALLEL_RUNS_MAX, QUEUE_LENGTH_MAX, UNFINISHED_RUNS_MAX};

use super::{Chore, Effect, Machine};
use crate::model::Mutex;
use crate::{Concurrency, Ending, FinalState, JobId, Key, Limit, Phase, Rejection, Run, RunId};

#[derive(Debug, PartialEq, Eq)]
enum Admission {
    Start,
    Wait,
    Skip { behind: RunId },
    Replace,
}

/// `ahead` is the run that holds the job's turn, or else is next for it.
fn admission(concurrency: Concurrency, patient: bool, ahead: RunId) -> Admission {
    match concurrency {
        Concurrency::Allow => Admission::Start,
        Concurrency::Queue => Admission::Wait,
        Concurrency::Forbid | Concurrency::Replace if patient => Admission::Wait,
        Concurrency::Forbid => Admission::Skip { behind: ahead },
        Concurrency::Replace => Admission::Replace,
    }
}

impl Machine<'_> {
    /// Gives a new run its id and sets it going.
    pub(super) fn launch(&mut self, mut run: Run) -> RunId {
        let id = self.next_run_id();
        run.id = id;
        if run.packages.is_empty() {
            // A job cannot name a package that is not there.
            run.packages =
                self.state.packages.resolve(&run.job, &run.definition).unwrap_or_default();
        }
        let overload = self.overload(&run);
        let (quotas, now) = (self.state.quotas(&run.job.namespace), self.state.now);
        self.state.change_usage(&run.job.namespace, |usage| usage.count_run(quotas, now));
        let lane = self.state.lanes.open(&run.job, run.job_id);
        lane.runs.insert(id);
        lane.impatient += usize::from(!run.patient);
        self.reschedule_if_delayed(&run);
        self.state.runs.insert(id, Arc::new(run));
        match overload {
            Some(ending) => self.steer(id, |flow| flow.stop_run(ending)),
            None => self.wake(id),
        }
        id
    }

    pub(super) fn check_room_for(&self, runs: usize) -> Result<(), Rejection> {
        if self.state.runs.len() + runs > UNFINISHED_RUNS_MAX {
            return Err(Rejection::OverLimit(Limit::UnfinishedRuns(UNFINISHED_RUNS_MAX)));
        }
        Ok(())
    }

    /// A request is refused where a slot would be skipped.
    pub(super) fn check_quotas(&self, job: &Key, runs: usize) -> Result<(), Rejection> {
        let quota = self.state.quota_against_runs(&job.namespace, runs);
        quota.map_or(Ok(()), |quota| quota.refuse(&job.namespace))
    }

    fn overload(&self, run: &Run) -> Option<Ending> {
        let limit = || match self.concurrency(&run.job, run.job_id) {
            Concurrency::Queue => QUEUE_LENGTH_MAX,
            _ => PARALLEL_RUNS_MAX,
        };
        let unfinished =
            self.state.lanes.get(&run.job, run.job_id).map_or(0, |lane| lane.impatient);
        let reason = if self.check_room_for(1).is_err() {
            format!("the cluster already had {UNFINISHED_RUNS_MAX} unfinished runs")
        } else if let Some(quota) = self.state.quota_against_runs(&run.job.namespace, 1) {
            format!("the namespace was at {quota}")
        } else if !run.patient && unfinished > 0 && unfinished >= limit() {
            format!("the job already had {unfinished} unfinished runs")
        } else {
            return None;
        };
        Some(FinalState::Skipped.because(reason))
    }

    /// The job's present policy governs, so that rerunning an old definition cannot cause overlap.
    fn concurrency(&self, name: &Key, job: JobId) -> Concurrency {
        let job = self.state.present_job(name, job);
        job.map_or(Concurrency::Forbid, |job| job.definition.concurrency)
    }

    /// A `delay` schedule has a slot only while no run goes by the job's name.
    pub(super) fn reschedule_if_delayed(&mut self, run: &Run) {
        if let Some(job) = self.state.present_job(&run.job, run.job_id)
            && job.definition.has_delay()
        {
            self.effects.push(Effect::Reschedule(job.id));
        }
    }

    pub(super) fn admit(&mut self, id: RunId) {
        let Some(run) = self.state.runs.get(&id) else { return };
        let Some(lane) = self.state.lanes.get(&run.job, run.job_id) else { return };
        let Some(&ahead) = lane.admitted.get_min().or(lane.queued.get_min()) else {
            return self.take_turn(id);
        };
        match admission(self.concurrency(&run.job, run.job_id), run.patient, ahead) {
            Admission::Start => self.take_turn(id),
            Admission::Wait => self.enqueue(id),
            Admission::Skip { behind } => {
                let reason =
                    format!("run {behind} was still active, and `concurrency` is `forbid`");
                self.steer(id, |flow| flow.stop_run(FinalState::Skipped.because(reason)));
            }
            Admission::Replace => {
                let is_impatient =
                    |id: &&RunId| self.state.runs.get(*id).is_some_and(|it| !it.patient);
                let waiting = lane.queued.iter().filter(is_impatient);
                let replaced: Vec<RunId> = lane.admitted.iter().chain(waiting).copied().collect();
                self.enqueue(id);
                let ending = FinalState::Cancelled.because(format!("replaced by run {id}"));
                for old in replaced {
                    self.steer(old, |flow| flow.stop_run(ending.clone()));
                }
            }
        }
    }

    fn enqueue(&mut self, id: RunId) {
        let Some(run) = self.state.runs.get(&id) else { return };
        self.state.lanes.open(&run.job, run.job_id).queued.insert(id);
        self.set_phase(id, Phase::Queued);
    }

    pub(super) fn admit_queued(&mut self, name: &Key, job: JobId) {
        let may_overlap = self.concurrency(name, job) == Concurrency::Allow;
        while let Some(lane) = self.state.lanes.get_mut(name, job)
            && (may_overlap || lane.admitted.is_empty())
            && let Some(next) = lane.queued.remove_min()
        {
            self.take_turn(next);
        }
    }

    fn take_turn(&mut self, id: RunId) {
        let Some(run) = self.state.runs.get(&id) else { return };
        self.state.lanes.open(&run.job, run.job_id).admitted.insert(id);
        match mutex_of(run).map(|mutex| self.state.mutexes.entry(mutex)) {
            Some(Entry::Occupied(mut held)) => {
                held.get_mut().waiting.insert(id);
                return self.set_phase(id, Phase::AwaitingMutex);
            }
            Some(Entry::Vacant(free)) => {
                free.insert(Mutex { holder: id, waiting: OrdSet::new() });
            }
            None => {}
        }
        self.chores.push_back(Chore::Activate(id));
    }

    fn set_phase(&mut self, id: RunId, phase: Phase) {
        if let Some(run) = self.state.runs.get_mut(&id) {
            Arc::make_mut(run).phase = phase;
        }
    }

    pub(super) fn activate(&mut self, id: RunId) {
        self.steer(id, |flow| {
            if !flow.miss_if_late() {
                flow.begin();
            }
        });
    }

    /// Passes a finished run's turn and mutex on.
    pub(super) fn make_way(&mut self, run: &Run) {
        self.state.change_usage(&run.job.namespace, |usage| usage.unfinished_runs -= 1);
        let lane = self.state.lanes.get(&run.job, run.job_id);
        if lane.is_some_and(|lane| lane.runs.len() == 1) {
            self.state.lanes.close(&run.job, run.job_id);
        } else if let Some(lane) = self.state.lanes.get_mut(&run.job, run.job_id) {
            for runs in [&mut lane.runs, &mut lane.admitted, &mut lane.queued] {
                runs.remove(&run.id);
            }
            lane.impatient -= usize::from(!run.patient);
            self.chores.push_back(Chore::AdmitQueued(run.job.clone(), run.job_id));
        }
        let Some(key) = mutex_of(run) else { return };
        let Some(mutex) = self.state.mutexes.get_mut(&key) else { return };
        if mutex.holder != run.id {
            mutex.waiting.remove(&run.id);
        } else if let Some(next) = mutex.waiting.remove_min() {
            mutex.holder = next;
            self.chores.push_back(Chore::Activate(next));
        } else {
            self.state.mutexes.remove(&key);
        }
    }
}

fn mutex_of(run: &Run) -> Option<Key> {
    run.definition.mutex.as_ref().map(|name| run.job.sibling(name))
}
