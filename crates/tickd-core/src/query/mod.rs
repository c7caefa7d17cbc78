//! Questions about a state, shared by the planner and by those who answer users.

mod changes;
mod data;
mod eligibility;
mod reasons;
mod room;
mod timetable;

pub use changes::{JobChange, changed_jobs, delayed_jobs_with_changed_runs};
pub use data::{Intake, Line, intake, wanted_data};
pub(crate) use eligibility::absence;
pub(crate) use eligibility::{COMMAND_FEATURE, Need};
pub use eligibility::{
    HANDLER_FEATURE_PREFIX, USER_FEATURE_PREFIX, app_of, eligible_nodes, http_handler_feature,
};
pub use reasons::{run_reason, task_reason};
pub(crate) use room::KeptRoom;
pub use timetable::{Timetable, next_slot};

use crate::apply::Machine;
use crate::entry::Step;
use crate::{Answer, Key, Millis, Name, Rejection, Request, Run, State, TaskIndex, Timestamp};

/// What a request would answer, and the state that it would leave.
pub fn dry_run(state: &State, request: Request, now: Timestamp) -> (State, Answer) {
    let mut state = state.clone();
    state.now = state.now.max(now);
    let step = request_step(&state, request);
    let answer = Machine::new(&mut state).step(&step);
    (state, answer.unwrap_or(Err(Rejection::NothingToRun)))
}

/// How long an attempt may go on executing without contact with the cluster.
pub fn longest_lease(state: &State) -> Millis {
    let definitions = state.jobs.values().map(|job| &job.definition);
    let defined =
        definitions.flat_map(|it| it.tasks.leaves().map(|task| it.settings_of(task).lease));
    defined.chain(state.leases.values().map(|lease| lease.length)).max().unwrap_or(Millis(0))
}

/// Resolves what the request needs from the zone database.
pub(crate) fn request_step(state: &State, request: Request) -> Step {
    let times = timetable::times_requested(state, &request.command);
    Step::Request { request: Box::new(request), times }
}

/// Whether the namespace may still have runs of a job called `name`, given that it has no such job.
pub fn may_have_had_job(state: &State, namespace: &Name, name: &str) -> bool {
    let id = state.namespace(namespace).map(|it| it.id).ok();
    state.runs_of(&Key::new(namespace.clone(), name)).next().is_some()
        || state.retired_jobs.values().any(|&(owner, _)| Some(owner) == id)
}

/// Whether a task's logs are still wanted, given that its run is unfinished or in history.
pub fn log_is_kept(state: &State, run: &Run, task: TaskIndex) -> bool {
    let tasks = &run.definition.tasks;
    run.ending().is_none()
        || state.job_by_id(run.job_id).is_some_and(|job| {
            let mut deletions =
                tasks.lineage(task).filter_map(|it| job.deleted_tasks.get(&tasks[it].path));
            deletions.all(|&newest_run| run.id > newest_run)
        })
}
