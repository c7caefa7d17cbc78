//! The shards of parallel tasks, as users read them.

use tickd_api::rest;
use tickd_core::query::{self, Intake};
use tickd_core::{Attempt, Form, Run, ShardCounts, Shards, Status, TaskIndex};

use super::run::{attempts, status};

pub(crate) fn counts(run: &Run, task: TaskIndex) -> Option<rest::ShardCounts> {
    let shards = run.shards(task).filter(|shards| shards.is_parallel)?;
    let (ShardCounts { running, succeeded, failed, lost }, count) = (shards.counts(), shards.count);
    let rest = [running, succeeded, failed, lost].into_iter().fold(count, u32::saturating_sub);
    let (pending, cancelled) = if run.tasks[task].ending.is_some() { (0, rest) } else { (rest, 0) };
    Some(rest::ShardCounts { count, pending, running, succeeded, failed, lost, cancelled })
}

pub(crate) fn state(run: &Run, task: TaskIndex, shards: &Shards, index: u32) -> rest::State {
    match shards.status(index) {
        Status::Pending if run.tasks[task].ending.is_some() => rest::State::Cancelled,
        known => status(known),
    }
}

pub(crate) fn shard(
    run: &Run,
    task: TaskIndex,
    shards: &Shards,
    index: u32,
    made: &[Attempt],
) -> rest::Shard {
    let is_map = matches!(run.definition.tasks[task].form(), Some(Form::Map { .. }));
    let item = match is_map.then(|| query::intake(run, task, index)) {
        Some(Intake::Item(line)) => line.text(),
        _ => None,
    };
    let product = shards.holds.get(&index).map(|hold| &hold.product);
    rest::Shard {
        index,
        full_name: run.full_name(task, Some(index)),
        state: state(run, task, shards, index),
        item: item.map(str::to_owned),
        pinned_to: shards.pins.get(&index).map(ToString::to_string),
        files: product.map_or(0, |product| product.files),
        bytes: product.map_or(0, |product| product.bytes),
        attempts: attempts(Some(index), made).collect(),
    }
}
