//! Counts and logs what committed entries did to runs and attempts, by comparing states.
//!
//! A line names its run, and never holds a parameter, a variable or a task's result.

use imbl::ordmap::DiffItem;
use tickd_core::history::Write;
use tickd_core::{Attempt, FinalState, Millis, Run, TaskIndex, Timestamp, Trigger};
use tickd_store::Change;

use super::Meters;

/// tracing wants to know an event's level when it is compiled.
macro_rules! log_ending {
    ($state:expr, $($event:tt)+) => {
        match $state {
            FinalState::Succeeded => tracing::debug!($($event)+),
            FinalState::Lost | FinalState::Missed => tracing::warn!($($event)+),
            _ => tracing::info!($($event)+),
        }
    };
}

pub(super) fn observe(meters: &Meters, Change { before, after, records, archived }: &Change) {
    // The two states share most of their memory, and the comparison skips what they share.
    for difference in before.runs().diff(after.runs()) {
        match difference {
            DiffItem::Add(_, run) => progressed(meters, None, run),
            DiffItem::Update { old: (_, old), new: (_, run) } => progressed(meters, Some(old), run),
            DiffItem::Remove(..) => {}
        }
    }
    for write in archived {
        let Write::Attempts { run: id, task, shard, attempts } = write else { continue };
        let Some(run) = after.runs().get(id).or_else(|| records.iter().find(|run| run.id == *id))
        else {
            continue;
        };
        let earlier = before.runs().get(id).and_then(|old| old.tasks.get(*task));
        let earlier = earlier.map_or(&[][..], |task| task.attempts_of(Some(*shard)));
        attempts_changed(meters, run, (*task, Some(*shard)), earlier, attempts);
    }
    for run in records {
        progressed(meters, before.runs().get(&run.id).map(AsRef::as_ref), run);
        run_ended(meters, run);
    }
}

fn progressed(meters: &Meters, old: Option<&Run>, run: &Run) {
    if let Some(at) = run.started_at
        && old.is_none_or(|old| old.started_at.is_none())
    {
        run_started(meters, run, at);
    }
    for (index, task) in run.tasks.iter().enumerate() {
        let earlier = old.and_then(|old| old.tasks.get(index));
        attempts_changed(
            meters,
            run,
            (index, None),
            earlier.map_or(&[], |it| &it.attempts),
            &task.attempts,
        );
        let Some(shards) = &task.shards else { continue };
        let earlier = earlier.and_then(|task| task.shards.as_ref()).map(|it| it.attempts.clone());
        for difference in earlier.unwrap_or_default().diff(&shards.attempts) {
            let (shard, earlier, attempts) = match difference {
                DiffItem::Add(shard, attempts) => (shard, &[][..], attempts),
                DiffItem::Update { old: (_, old), new: (shard, attempts) } => {
                    (shard, &old[..], attempts)
                }
                DiffItem::Remove(..) => continue,
            };
            attempts_changed(meters, run, (index, Some(*shard)), earlier, attempts);
        }
    }
}

/// A task and one of its shards.
type Part = (TaskIndex, Option<u32>);

fn attempts_changed(meters: &Meters, run: &Run, part: Part, earlier: &[Attempt], now: &[Attempt]) {
    let known = earlier.iter().rfind(|it| it.result.is_some()).map(|it| it.token);
    for (number, attempt) in (1..).zip(now).filter(|(_, it)| Some(it.token) > known) {
        attempt_ended(meters, run, part, number, attempt);
    }
}

fn run_started(meters: &Meters, run: &Run, at: Timestamp) {
    // Jitter is lateness that was asked for, and would hide the kind that was not.
    let has_jitter = run.definition.schedule.as_ref().is_some_and(|it| it.jitter > Millis(0));
    if run.trigger == Trigger::Schedule && !has_jitter {
        meters.run_started(at - run.times.scheduled);
    }
    tracing::debug!(
        run = %run.id,
        namespace = run.job.namespace.as_str(),
        job = run.job.name.as_str(),
        "run started"
    );
}

/// Does nothing for an attempt that goes on.
fn attempt_ended(meters: &Meters, run: &Run, (task, shard): Part, number: u64, attempt: &Attempt) {
    let Some(result) = &attempt.result else { return };
    let state = FinalState::from(result.outcome);
    meters.attempt_ended(state);
    log_ending!(
        state,
        run = %run.id,
        namespace = run.job.namespace.as_str(),
        job = run.job.name.as_str(),
        task = run.definition.tasks[task].path.as_str(),
        full_name = shard.map(|_| run.full_name(task, shard)),
        attempt = number,
        node = attempt.node.as_str(),
        fencing_token = attempt.token.0,
        reason = result.error.as_deref(),
        "attempt {state}"
    );
}

fn run_ended(meters: &Meters, run: &Run) {
    let Some(ending) = run.ending() else { return };
    meters.run_ended(ending.state, run.slots);
    log_ending!(
        ending.state,
        run = %run.id,
        namespace = run.job.namespace.as_str(),
        job = run.job.name.as_str(),
        scheduled_time = %run.times.scheduled,
        slots = run.slots,
        reason = ending.reason.as_deref(),
        "run {}",
        ending.state
    );
}
