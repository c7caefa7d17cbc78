//! What an overview says of jobs: how many there are, which failed last, and which fire next.

use std::cmp::Reverse;

use tickd_core::{Job, Name, Namespace, RunId, State, Timestamp, query};

use super::shortlist::Shortlist;
use super::{Subject, Survey};
use crate::operations::jobs::is_failing;

pub(crate) const LISTED_MAX: usize = 10;
/// A larger namespace is looked through again once about this many of its jobs have fired.
const SHORTLISTED_MAX: usize = 16_384;

#[derive(Default)]
pub(super) struct Outlook {
    jobs: usize,
    paused_jobs: usize,
    failing_jobs: usize,
    failures: Shortlist<Reverse<RunId>, SHORTLISTED_MAX>,
    upcoming: Shortlist<(Timestamp, Name), SHORTLISTED_MAX>,
}

pub(crate) struct Glance {
    pub(crate) jobs: usize,
    pub(crate) paused_jobs: usize,
    pub(crate) failing_jobs: usize,
    /// Newest first.
    pub(crate) failures: Vec<RunId>,
    /// Soonest first, and then by name.
    pub(crate) upcoming: Vec<(Timestamp, Name)>,
}

impl Outlook {
    /// Whether a glance could lack jobs that the shortlists had no room for.
    pub(super) fn is_used_up(&self) -> bool {
        !self.failures.knows_first(LISTED_MAX) || !self.upcoming.knows_first(LISTED_MAX)
    }

    pub(super) fn glance(&self) -> Glance {
        Glance {
            jobs: self.jobs,
            paused_jobs: self.paused_jobs,
            failing_jobs: self.failing_jobs,
            failures: self.failures.ranks().take(LISTED_MAX).map(|it| it.0).collect(),
            upcoming: self.upcoming.ranks().take(LISTED_MAX).cloned().collect(),
        }
    }

    fn forecast(&mut self, state: &State, job: &Job) {
        let slot = query::next_slot(state, job);
        self.upcoming.set(job.id, slot.map(|slot| (slot, job.key.name.clone())));
    }
}

impl Survey for Outlook {
    fn add(&mut self, state: &State, job: &Job) {
        self.jobs += 1;
        match state.is_firing(job) {
            true => self.forecast(state, job),
            false => self.paused_jobs += 1,
        }
        if is_failing(job) {
            self.failing_jobs += 1;
            self.failures.set(job.id, job.last_failure.map(Reverse));
        }
    }

    fn remove(&mut self, state: &State, job: &Job) {
        self.jobs -= 1;
        self.paused_jobs -= usize::from(!state.is_firing(job));
        self.failing_jobs -= usize::from(is_failing(job));
        self.failures.set(job.id, None);
        self.upcoming.set(job.id, None);
    }

    fn follow_surroundings(&mut self, subject: &Subject, old: &State, new: &State) -> bool {
        let name = &subject.namespace;
        let (Ok(was), Ok(is)) = (old.namespace(name), new.namespace(name)) else { return false };
        if moves_slots(was, is) {
            return false;
        }
        let delayed = query::delayed_jobs_with_changed_runs(old, new, Some(name));
        delayed.filter(|job| subject.has(job)).for_each(|job| self.forecast(new, job));
        true
    }
}

/// Whether an app was switched or a calendar edited. Those that come or go do so with their jobs.
fn moves_slots(old: &Namespace, new: &Namespace) -> bool {
    let is_switched = || {
        let mut apps = old.apps.iter();
        apps.any(|(name, was)| new.apps.get(name).is_some_and(|is| is.disabled != was.disabled))
    };
    let is_edited = || {
        let mut calendars = old.calendars.iter();
        calendars.any(|(name, was)| new.calendars.get(name).is_some_and(|is| is != was))
    };
    (!old.apps.ptr_eq(&new.apps) && is_switched())
        || (!old.calendars.ptr_eq(&new.calendars) && is_edited())
}
