//! Which tasks of a run a request's `task` names.

use std::ops::Range;

use tickd_core::{Resource, Run, TaskIndex};

use crate::convert::task_path;
use crate::error::Error;

/// The task at `path` with all that it contains, or the whole job.
pub(super) fn tasks_under(run: &Run, path: Option<&str>) -> Result<Range<TaskIndex>, Error> {
    let tree = &run.definition.tasks;
    let Some(path) = path.map(task_path) else { return Ok(0..tree.len()) };
    match tree.find(&path) {
        Some(task) => Ok(tree.subtree(task)),
        None => Err(Error::not_found(Resource::Task(run.job.clone(), path))),
    }
}

/// The only task that runs on a node, in the whole job or at `path`.
pub(super) fn choose_task(run: &Run, path: Option<&str>) -> Result<TaskIndex, Error> {
    let tree = &run.definition.tasks;
    let commands: Vec<TaskIndex> =
        tasks_under(run, path)?.filter(|&task| tree[task].work.feature().is_some()).collect();
    match commands[..] {
        [] => Err(Error::NoCommand(run.id)),
        [only] => Ok(only),
        _ => {
            let tasks = commands.iter().map(|&task| tree[task].path.to_string()).collect();
            Err(Error::TaskRequired { run: run.id, tasks })
        }
    }
}
