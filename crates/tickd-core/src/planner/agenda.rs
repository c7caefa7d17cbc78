//! What a leader works out from each job: its next slot, when to trim its history, and the room that
//! it wants kept. With a million jobs that takes seconds, so followers keep it ready.

use imbl::ordmap::DiffItem;

use super::fair_timers::FairTimers;
use super::standby::Standby;
use super::timers::Timers;
use super::timetables::Timetables;
use crate::query::{changed_jobs, delayed_jobs_with_changed_runs};
use crate::{JobId, State};

#[derive(Default)]
pub(super) struct Agenda {
    pub timetables: Timetables,
    pub slots: FairTimers<JobId>,
    pub trims: Timers<JobId>,
    pub standby: Standby,
}

/// The agenda of a replica that does not lead yet. Of any two states that it follows in turn, one
/// must lead to the other.
#[derive(Default)]
pub struct Understudy {
    pub(super) state: State,
    pub(super) agenda: Agenda,
}

impl Agenda {
    /// A job whose zone this replica does not know gets no timer. Its slots stay unsettled, for a
    /// leader that does.
    pub(super) fn reschedule(&mut self, state: &State, id: JobId) {
        let job = state.job_by_id(id);
        self.standby.follow(state, id, job);
        let timer = job.and_then(|job| {
            let resolved = self.timetables.of(state, job)?;
            let slot = resolved.timetable.next_slot(state, job, |at| resolved.next_after(at))?;
            Some((job.namespace_id, &job.key.namespace, slot))
        });
        self.slots.set(id, timer);
    }

    pub(super) fn reshelve(&mut self, state: &State, job: JobId) {
        self.trims.set(job, state.shelf(job).and_then(|shelf| shelf.trim_due()));
    }
}

impl Understudy {
    /// Takes time in proportion to what has changed.
    pub fn follow(&mut self, state: State) {
        // Whatever moves a slot is noted in the job, but for the runs that a `delay` waits for.
        let changed = changed_jobs(&self.state, &state).filter_map(|it| it.new.or(it.old));
        for job in changed.chain(delayed_jobs_with_changed_runs(&self.state, &state, None)) {
            self.agenda.reschedule(&state, job.id);
            self.agenda.reshelve(&state, job.id);
        }
        for retired in self.state.retired_jobs.diff(&state.retired_jobs) {
            let (DiffItem::Add(&job, _)
            | DiffItem::Remove(&job, _)
            | DiffItem::Update { new: (&job, _), .. }) = retired;
            self.agenda.reshelve(&state, job);
        }
        self.state = state;
    }
}
