//! Runs, their tasks and their attempts, as users read them.

use tickd_api::rest;
use tickd_core::{
    Attempt, AttemptResult, BALANCE, FinalState, Name, Run, RunTimes, Shards, State, Status,
    TaskIndex, Trigger, Work, query,
};

use super::instant;

pub(crate) fn run(state: &State, run: &Run) -> rest::Run {
    let is_group = |&task: &TaskIndex| run.definition.tasks[task].work == Work::Group;
    let (groups, tasks): (Vec<_>, Vec<_>) = (0..run.tasks.len()).partition(is_group);
    let rest::Slot { scheduled_time, data_time, data_date } = slot(run.times);
    rest::Run {
        id: run.id.to_string(),
        namespace: run.job.namespace.to_string(),
        app: run.definition.app.to_string(),
        job: run.job.name.to_string(),
        revision: run.revision.0,
        trigger: trigger(run.trigger),
        actor: run.actor.as_ref().map(Name::to_string),
        rerun_of: run.rerun_of.map(|id| id.to_string()),
        state: status(run.status()),
        reason: query::run_reason(state, run),
        paused: run.paused,
        slots: run.slots,
        params: run.params(None),
        scheduled_time,
        last_slot: instant(run.last_slot),
        data_time,
        data_date,
        created_at: instant(run.created_at),
        started_at: run.started_at.map(instant),
        finished_at: run.finished_at.map(instant),
        tasks: tasks.into_iter().map(|index| task(state, run, index)).collect(),
        groups: groups.into_iter().map(|index| group(state, run, index)).collect(),
    }
}

pub(crate) fn slot(times: RunTimes) -> rest::Slot {
    rest::Slot {
        scheduled_time: instant(times.scheduled),
        data_time: instant(times.data_time),
        data_date: times.data_date.into(),
    }
}

pub(crate) fn status(status: Status) -> rest::State {
    match status {
        Status::Pending => rest::State::Pending,
        Status::Running => rest::State::Running,
        Status::Final(state) => final_state(state),
    }
}

pub(crate) fn final_state(state: FinalState) -> rest::State {
    match state {
        FinalState::Succeeded => rest::State::Succeeded,
        FinalState::Failed => rest::State::Failed,
        FinalState::Cancelled => rest::State::Cancelled,
        FinalState::Lost => rest::State::Lost,
        FinalState::Skipped => rest::State::Skipped,
        FinalState::Missed => rest::State::Missed,
        FinalState::UpstreamFailed => rest::State::UpstreamFailed,
    }
}

pub(crate) fn trigger(trigger: Trigger) -> rest::Trigger {
    match trigger {
        Trigger::Schedule => rest::Trigger::Schedule,
        Trigger::Manual => rest::Trigger::Manual,
        Trigger::Rerun => rest::Trigger::Rerun,
        Trigger::Backfill => rest::Trigger::Backfill,
    }
}

/// `position` is the attempt's among those of its task or shard, from 0.
pub(crate) fn attempt_record(
    run: &Run,
    task: TaskIndex,
    shard: Option<u32>,
    position: usize,
    made: &Attempt,
) -> rest::AttemptRecord {
    rest::AttemptRecord {
        run: run.id.to_string(),
        job: run.job.name.to_string(),
        task: run.definition.tasks[task].path.to_string(),
        full_name: run.full_name(task, shard),
        scheduled_time: instant(run.times.scheduled),
        attempt: attempt(shard.filter(|_| run.is_parallel(task)), position, made),
    }
}

/// The attempts that a run shows by itself: none of a balance, or of a task with many shards.
pub(crate) fn listed_attempts(
    run: &Run,
    task: TaskIndex,
) -> impl Iterator<Item = (Option<u32>, &[Attempt])> {
    let listed = run.tasks.get(task).filter(|_| !run.shards(task).is_some_and(Shards::is_archived));
    listed.into_iter().flat_map(|task| task.attempts_by_shard()).filter(|it| it.0 != Some(BALANCE))
}

pub(super) fn attempts(
    shard: Option<u32>,
    made: &[Attempt],
) -> impl Iterator<Item = rest::Attempt> {
    made.iter().enumerate().map(move |(position, it)| attempt(shard, position, it))
}

fn task(state: &State, run: &Run, index: TaskIndex) -> rest::TaskRun {
    let task = &run.tasks[index];
    let (shards, is_parallel) = (run.shards(index), run.is_parallel(index));
    let listed = listed_attempts(run, index)
        .flat_map(|(shard, made)| attempts(shard.filter(|_| is_parallel), made));
    let mut listed = Vec::from_iter(listed);
    listed.sort_by_key(|attempt| attempt.fencing_token);
    let has_files = match shards {
        Some(shards) => !shards.holds.is_empty() && !run.definition.tasks.is_source(index),
        None => task
            .attempts
            .last()
            .and_then(|it| it.result.as_ref())
            .is_some_and(|it| it.product.is_some()),
    };
    rest::TaskRun {
        path: run.definition.tasks[index].path.to_string(),
        full_name: run.full_name(index, None),
        state: status(task.status()),
        reason: query::task_reason(state, run, index),
        paused: task.paused,
        started_at: task.started_at.map(instant),
        finished_at: task.finished_at.map(instant),
        output: task
            .output
            .as_deref()
            .filter(|_| !shards.is_some_and(Shards::is_archived))
            .map(str::to_owned),
        package: super::package::of_task(run, index),
        attempts: listed,
        shards: super::shard::counts(run, index),
        balance: attempts(None, shards.map_or(&[], |it| it.attempts_of(BALANCE))).collect(),
        has_files,
    }
}

fn group(state: &State, run: &Run, index: TaskIndex) -> rest::GroupRun {
    let rest::TaskRun { path, state, reason, paused, started_at, finished_at, .. } =
        task(state, run, index);
    rest::GroupRun { path, state, reason, paused, started_at, finished_at }
}

fn attempt(shard: Option<u32>, position: usize, attempt: &Attempt) -> rest::Attempt {
    let result = attempt.result.as_ref();
    rest::Attempt {
        number: position + 1,
        shard,
        node: attempt.node.to_string(),
        fencing_token: attempt.token.0,
        state: status(attempt.status()),
        leased_at: instant(attempt.leased_at),
        started_at: attempt.started_at.map(instant),
        finished_at: result.map(|result| instant(result.finished_at)),
        exit_code: result.and_then(|result| result.exit_code),
        signal: result.and_then(|result| result.signal),
        error: result.and_then(|result| result.error.clone()),
        output: result.and_then(|result| result.output.as_deref()).map(str::to_owned),
        late_result: attempt.late_result.as_ref().map(late_result),
    }
}

fn late_result(result: &AttemptResult) -> rest::LateResult {
    rest::LateResult {
        state: final_state(result.outcome.into()),
        finished_at: instant(result.finished_at),
        exit_code: result.exit_code,
        signal: result.signal,
        error: result.error.clone(),
        output: result.output.as_deref().map(str::to_owned),
    }
}
