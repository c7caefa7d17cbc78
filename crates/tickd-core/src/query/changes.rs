//! How two states differ. What they share is skipped, so it costs in proportion to the changes.

use imbl::ordmap::DiffItem;

use crate::{Job, Name, State};

/// One job as two states have it. At least one of them does.
#[derive(Clone, Copy)]
pub struct JobChange<'a> {
    pub old: Option<&'a Job>,
    pub new: Option<&'a Job>,
}

/// In order of id. Either state may be the earlier.
pub fn changed_jobs<'a>(old: &'a State, new: &'a State) -> impl Iterator<Item = JobChange<'a>> {
    old.jobs.diff(&new.jobs).map(|difference| match difference {
        DiffItem::Add(_, new) => JobChange { old: None, new: Some(new) },
        DiffItem::Remove(_, old) => JobChange { old: Some(old), new: None },
        DiffItem::Update { old, new } => JobChange { old: Some(old.1), new: Some(new.1) },
    })
}

/// The jobs of `new` with a `delay` schedule that have a run which is unfinished in just one of the
/// states, once for each such run. They have no slot during a run, and starting one by hand changes
/// no job, so [`changed_jobs`] can miss them. `None` is every namespace.
pub fn delayed_jobs_with_changed_runs<'a>(
    old: &'a State,
    new: &'a State,
    namespace: Option<&'a Name>,
) -> impl Iterator<Item = &'a Job> {
    let runs = old.runs.diff(&new.runs).filter_map(|difference| match difference {
        DiffItem::Add(_, run) | DiffItem::Remove(_, run) => Some(&**run),
        DiffItem::Update { .. } => None,
    });
    runs.filter(move |run| namespace.is_none_or(|name| run.job.namespace == *name))
        .filter_map(move |run| new.present_job(&run.job, run.job_id))
        .filter(|job| job.definition.has_delay())
}
