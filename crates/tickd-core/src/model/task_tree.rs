//! How a job's tasks nest, and which wait for which.

use std::iter;
use std::ops::{Deref, Range};

use serde::{Deserialize, Serialize};

use crate::{Shared, TaskDef, TaskIndex, TaskStatus, Work};

/// A job's groups and tasks in pre-order, so that what a group contains follows it directly.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskTree(Shared<Tree>);

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Tree {
    tasks: Vec<TaskDef>,
    /// For each task, those that name it in `after`.
    dependents: Vec<Vec<TaskIndex>>,
    /// For each task, the index just past all that it contains.
    ends: Vec<TaskIndex>,
}

impl TaskTree {
    /// Takes tasks in pre-order that validation has found free of cycles.
    ///
    /// # Panics
    /// If an index is out of range. That happens in the gateway, before anything is proposed.
    pub fn new(mut tasks: Vec<TaskDef>) -> TaskTree {
        tasks.shrink_to_fit();
        let mut dependents = vec![Vec::new(); tasks.len()];
        let mut ends: Vec<TaskIndex> = (1..=tasks.len()).collect();
        for (index, task) in tasks.iter().enumerate() {
            task.after.iter().for_each(|&input| dependents[input].push(index));
        }
        for (index, task) in tasks.iter().enumerate().rev() {
            if let Some(parent) = task.parent {
                ends[parent] = ends[parent].max(ends[index]);
            }
        }
        TaskTree(Tree { tasks, dependents, ends }.into())
    }

    /// As [`Shared::is`].
    pub(crate) fn is(&self, other: &TaskTree) -> bool {
        self.0.is(&other.0)
    }

    pub fn find(&self, path: &str) -> Option<TaskIndex> {
        self.0.tasks.iter().position(|task| task.path.as_str() == path)
    }

    pub fn dependents(&self, task: TaskIndex) -> &[TaskIndex] {
        &self.0.dependents[task]
    }

    /// The task and all that it contains.
    pub fn subtree(&self, task: TaskIndex) -> Range<TaskIndex> {
        task..self.0.ends[task]
    }

    /// What a group, or for `None` the job, contains directly.
    pub fn children(&self, group: Option<TaskIndex>) -> impl Iterator<Item = TaskIndex> {
        let inside = group.map_or(0..self.0.tasks.len(), |group| group + 1..self.0.ends[group]);
        iter::successors(Some(inside.start), |&child| self.0.ends.get(child).copied())
            .take_while(move |child| inside.contains(child))
    }

    /// The task, then the groups above it.
    pub fn lineage(&self, task: TaskIndex) -> impl Iterator<Item = TaskIndex> {
        iter::successors(Some(task), |&task| self.0.tasks[task].parent)
    }

    /// The tasks that do work, as opposed to groups.
    pub fn leaves(&self) -> impl Iterator<Item = TaskIndex> {
        (0..self.0.tasks.len()).filter(|&task| self.0.tasks[task].work != Work::Group)
    }

    /// Marks all that must end before the task starts, however indirectly.
    pub fn upstream(&self, task: TaskIndex) -> Vec<bool> {
        self.upstream_of_any(&[task])
    }

    pub(crate) fn upstream_of_any(&self, tasks: &[TaskIndex]) -> Vec<bool> {
        self.reach(tasks, |task| self.lineage(task).flat_map(|above| &self.0.tasks[above].after))
    }

    /// Marks all that waits for any of `tasks`, however indirectly.
    pub fn downstream(&self, tasks: &[TaskIndex]) -> Vec<bool> {
        self.reach(tasks, |task| self.lineage(task).flat_map(|above| &self.0.dependents[above]))
    }

    fn reach<'a, I: Iterator<Item = &'a TaskIndex>>(
        &self,
        from: &[TaskIndex],
        neighbours: impl Fn(TaskIndex) -> I,
    ) -> Vec<bool> {
        let mut reached = vec![false; self.0.tasks.len()];
        let mut frontier = from.to_vec();
        while let Some(task) = frontier.pop() {
            for &neighbour in neighbours(task) {
                if !reached[neighbour] {
                    frontier.extend(self.subtree(neighbour).filter(|&member| !reached[member]));
                    reached[self.subtree(neighbour)].fill(true);
                }
            }
        }
        reached
    }

    pub(crate) fn set_status(&mut self, task: TaskIndex, status: TaskStatus) {
        self.0.tasks[task].status = (status != TaskStatus::Active).then_some(status);
    }
}

impl Deref for TaskTree {
    type Target = [TaskDef];

    fn deref(&self) -> &[TaskDef] {
        &self.0.tasks
    }
}
