//! Creating runs: for a slot, on request, and for a backfill.

use super::{Effect, Machine};
use crate::entry::Passing;
use crate::{
    FinalState, JobId, Key, Name, Params, Phase, Rejection, Reply, Run, RunId, RunTimes, Timestamp,
    Trigger,
};

impl Machine<'_> {
    pub(super) fn fire(
        &mut self,
        job: JobId,
        times: RunTimes,
        release_at: Timestamp,
        patient: bool,
    ) {
        let Some(mut run) = self.claim_slots(job, times, times.scheduled) else { return };
        run.start_by = run.definition.starting_deadline.map(|limit| times.scheduled + limit);
        run.phase = Phase::Delayed { until: release_at };
        run.patient = patient;
        self.launch(run);
    }

    pub(super) fn pass_over(
        &mut self,
        job: JobId,
        times: RunTimes,
        last_slot: Timestamp,
        slots: u64,
        cause: Passing,
    ) {
        let Some(run) = self.claim_slots(job, times, last_slot) else { return };
        let ending = match cause {
            Passing::Overdue => FinalState::Missed.because(
                "the cluster could not fire in time, and `catch_up` does not make up for it",
            ),
            Passing::ClusterPaused => FinalState::Missed.because("the cluster was paused"),
            Passing::LowDisk => FinalState::Missed
                .because("free disk was below the reserve, and then the job was deleted"),
            Passing::CalendarRanOut => FinalState::Missed
                .because("its calendar had run out; raise `valid_until`, then backfill"),
            Passing::OverQuota => {
                FinalState::Skipped.because("the namespace was at its quota of runs a minute")
            }
            Passing::Superseded => FinalState::Skipped.because(
                "a newer slot was due at the same time, and the job's runs may not overlap",
            ),
        };
        let id = self.next_run_id();
        self.record(Run { id, slots, last_slot, tasks: Vec::new(), ..run }, ending);
    }

    /// A slot fires once because the state says so: a repeated or stale proposal finds it settled.
    fn claim_slots(&mut self, id: JobId, times: RunTimes, last_slot: Timestamp) -> Option<Run> {
        let now = self.state.now;
        let job = self.state.job_by_id(id)?;
        if times.scheduled <= job.settled_through || last_slot > now || !self.state.is_firing(job) {
            return None;
        }
        let run = Run::new(job, job.definition.clone(), Trigger::Schedule, times, now);
        self.state.job_mut(id)?.settled_through = last_slot;
        self.effects.push(Effect::Reschedule(id));
        Some(run)
    }

    pub(super) fn start_run(
        &mut self,
        key: &Key,
        actor: &Name,
        times: &[RunTimes],
        params: &Params,
        only: Option<&[Name]>,
    ) -> Result<Reply, Rejection> {
        let job = self.state.job(key)?;
        self.check_quotas(key, 1)?;
        let &times = times.first().ok_or(Rejection::NothingToRun)?;
        let mut run = Run::new(job, job.definition.clone(), Trigger::Manual, times, self.state.now);
        run.actor = Some(actor.clone());
        run.manual_origin = Some(RunId(self.state.last_run.0 + 1));
        run.given_params = params.clone();
        if let Some(paths) = only {
            let selected = run.choose(paths)?;
            run.leave_out_all_but(&selected, |_| None)?;
        }
        Ok(Reply::Run(self.launch(run)))
    }

    pub(super) fn backfill(
        &mut self,
        key: &Key,
        actor: &Name,
        slots: &[RunTimes],
    ) -> Result<Reply, Rejection> {
        self.check_room_for(slots.len())?;
        self.check_quotas(key, slots.len())?;
        let (job, now) = (self.state.job(key)?.clone(), self.state.now);
        let launch = |&times| {
            let run = Run::new(&job, job.definition.clone(), Trigger::Backfill, times, now);
            self.launch(Run { actor: Some(actor.clone()), patient: true, ..run })
        };
        Ok(Reply::Runs(slots.iter().map(launch).collect()))
    }

    pub(super) fn next_run_id(&mut self) -> RunId {
        self.state.last_run.0 += 1;
        self.state.last_run
    }
}
