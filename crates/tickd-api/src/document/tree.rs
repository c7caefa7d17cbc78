//! Flattens a job's tasks, and resolves what each one waits for.

use std::collections::HashMap;

use super::nearest::nearest;
use super::report::{Report, Step};
use super::{Cause, Job, Task, Work, cycle};
use crate::limits::{DEPENDENCIES_MAX, DEPTH_MAX, TASK_PATH_BYTES_MAX, TASKS_MAX};
use crate::scalar::excerpt;

/// A suggestion compares a name with every task, so only a report's first mistakes get one.
const SUGGESTIONS_MAX: usize = 8;

/// A task or group in a job's flattened tree. Indexes refer to the list that it is in, where a
/// group comes just before all that it holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TreeTask<'a> {
    pub task: &'a Task,
    /// From the job's root, without a leading slash: `load/eu`.
    pub path: String,
    /// The group that holds it, unless it is at the top.
    pub parent: Option<usize>,
    /// What it waits for, each once, in the order written, and last its source.
    pub after: Vec<usize>,
    /// The task that its `map` or `shuffle` names.
    pub source: Option<usize>,
}

#[derive(Default)]
struct Tree<'a> {
    tasks: Vec<TreeTask<'a>>,
    /// Each task's place among its siblings.
    positions: Vec<usize>,
    by_parent_and_name: HashMap<(Option<usize>, &'a str), usize>,
}

impl Job {
    /// The tasks and groups of a job that has been accepted already.
    #[doc(hidden)]
    pub fn tree(&self) -> Vec<TreeTask<'_>> {
        resolve(&self.tasks, &mut Report::default())
    }
}

pub(super) fn resolve<'a>(tasks: &'a [Task], report: &mut Report) -> Vec<TreeTask<'a>> {
    let mut tree = Tree::default();
    if let Err(cause) = tree.add(tasks, None, 1, report).and_then(|()| tree.link(report)) {
        report.add_at("tasks", cause);
    } else if let Some(cycle) = cycle::find(&tree.tasks) {
        let waiter = tree.tasks[cycle.waiter].task;
        let source = waiter.parallel.source().filter(|_| waiter.after.is_empty());
        let field = source.map_or("after", |(field, _)| field);
        report.add_below(tree.steps_to(cycle.waiter, field), Cause::Cycle(cycle.paths));
    }
    tree.tasks
}

impl<'a> Tree<'a> {
    fn add(
        &mut self,
        tasks: &'a [Task],
        parent: Option<usize>,
        depth: usize,
        report: &mut Report,
    ) -> Result<(), Cause> {
        for (position, task) in tasks.iter().enumerate() {
            let index = self.tasks.len();
            let path = match parent {
                Some(parent) => format!("{}/{}", self.tasks[parent].path, task.name),
                None => task.name.clone(),
            };
            if index == TASKS_MAX {
                return Err(Cause::Limit { limit: TASKS_MAX, what: "tasks and groups in a job" });
            }
            if path.len() > TASK_PATH_BYTES_MAX {
                let what = "bytes in a task's path";
                return Err(Cause::Limit { limit: TASK_PATH_BYTES_MAX, what });
            }
            self.tasks.push(TreeTask { task, path, parent, after: Vec::new(), source: None });
            self.positions.push(position);
            if self.by_parent_and_name.insert((parent, &task.name), index).is_some() {
                let cause = Cause::DuplicateTask(excerpt(&task.name));
                report.add_below(self.steps_to(index, "name"), cause);
            }
            // Anything deeper has been refused along with its group's other fields.
            if depth < DEPTH_MAX {
                self.add(task.members(), Some(index), depth + 1, report)?;
            }
        }
        Ok(())
    }

    fn link(&mut self, report: &mut Report) -> Result<(), Cause> {
        if self.tasks.iter().map(|entry| entry.task.after.len()).sum::<usize>() > DEPENDENCIES_MAX {
            let what = "entries of `after` in a job";
            return Err(Cause::Limit { limit: DEPENDENCIES_MAX, what });
        }
        let mut last_waiter = vec![None; self.tasks.len()];
        for index in 0..self.tasks.len() {
            let TreeTask { task, parent, .. } = self.tasks[index];
            for (position, name) in task.after.iter().enumerate() {
                let Some(awaited) = self.find(name, parent) else {
                    let suggest = report.findings.len() < SUGGESTIONS_MAX;
                    let nearest = suggest.then(|| self.suggest(name, index)).flatten();
                    let steps = self.steps_to(index, "after").chain([position.into()]);
                    report.add_below(steps, Cause::UnknownTask { name: excerpt(name), nearest });
                    continue;
                };
                if last_waiter[awaited].replace(index) != Some(index) {
                    self.tasks[index].after.push(awaited);
                }
            }
            self.link_source(index, report);
        }
        Ok(())
    }

    fn link_source(&mut self, index: usize, report: &mut Report) {
        let TreeTask { task, parent, .. } = self.tasks[index];
        let Some((field, name)) = task.parallel.source() else { return };
        let cause = match self.find(name, parent).map(|found| (found, &self.tasks[found].task.work))
        {
            Some((source, Work::Command(_) | Work::Container(_) | Work::Handler(_))) => {
                let linked = &mut self.tasks[index];
                linked.after.retain(|&awaited| awaited != source);
                linked.after.push(source);
                linked.source = Some(source);
                return;
            }
            Some(_) => Cause::NotASource(excerpt(name)),
            None => {
                let suggest = report.findings.len() < SUGGESTIONS_MAX;
                Cause::UnknownTask {
                    name: excerpt(name),
                    nearest: suggest.then(|| self.suggest(name, index)).flatten(),
                }
            }
        };
        report.add_below(self.steps_to(index, field), cause);
    }

    fn find(&self, name: &str, parent: Option<usize>) -> Option<usize> {
        let member = |parent, name| self.by_parent_and_name.get(&(parent, name)).copied();
        match name.strip_prefix('/') {
            Some(path) => path.split('/').try_fold(None, |at, name| member(at, name).map(Some))?,
            None => member(parent, name),
        }
    }

    /// How the task at `waiter` would write the name nearest to `typed`.
    fn suggest(&self, typed: &str, waiter: usize) -> Option<String> {
        let rooted = format!("/{}", typed.trim_matches('/'));
        let siblings_parent = self.tasks[waiter].parent;
        let index = self.find(&rooted, None).or_else(|| {
            let mut others: Vec<usize> = (0..self.tasks.len()).filter(|i| *i != waiter).collect();
            others.sort_by_key(|index| self.tasks[*index].parent != siblings_parent);
            let names = others.into_iter().map(|i| (self.tasks[i].task.name.as_str(), i));
            nearest(rooted.rsplit('/').next()?, names)
        })?;
        let found = &self.tasks[index];
        Some(if found.parent == siblings_parent {
            excerpt(&found.task.name)
        } else {
            excerpt(&format!("/{}", found.path))
        })
    }

    fn steps_to(&self, index: usize, field: &'static str) -> impl Iterator<Item = Step> + use<> {
        let mut steps = vec![field.into()];
        for index in std::iter::successors(Some(index), |index| self.tasks[*index].parent) {
            steps.extend([Step::Index(self.positions[index]), "tasks".into()]);
        }
        steps.into_iter().rev()
    }
}
