//! Finds the shards and attempts of a run, and names them.

use crate::{Attempt, AttemptResult, BALANCE, FencingToken, Outcome, Run, Shards, TaskIndex};

impl Run {
    /// The task, the shard and the attempt, unless that has left the run for history.
    pub fn attempt(&self, token: FencingToken) -> Option<(TaskIndex, Option<u32>, &Attempt)> {
        self.tasks.iter().enumerate().find_map(|(index, task)| {
            task.attempts_by_shard().find_map(|(shard, attempts)| {
                Some((index, shard, attempts.iter().find(|attempt| attempt.token == token)?))
            })
        })
    }

    /// Keeps a report beside the attempt that was declared lost. Returns whether it was news.
    pub fn keep_late_result(
        &mut self,
        token: FencingToken,
        node: &str,
        late: &AttemptResult,
    ) -> bool {
        let is_open = |attempt: &Attempt| {
            attempt.node.as_str() == node
                && attempt.outcome() == Some(Outcome::Lost)
                && attempt.late_result.is_none()
        };
        let Some((task, shard, _)) = self.attempt(token).filter(|found| is_open(found.2)) else {
            return false;
        };
        let task = &mut self.tasks[task];
        let attempts = match task.shards.as_mut().zip(shard) {
            Some((shards, shard)) => shards.attempts_mut(shard),
            None => &mut task.attempts,
        };
        let lost = attempts.iter_mut().find(|attempt| attempt.token == token);
        lost.map(|attempt| {
            attempt.late_result = Some(AttemptResult { product: None, ..late.clone() })
        })
        .is_some()
    }

    /// The one name under which a task, or one of its shards, is shown.
    pub fn full_name(&self, task: TaskIndex, shard: Option<u32>) -> String {
        let part = match shard {
            Some(BALANCE) => "[balance]".to_owned(),
            Some(shard) if self.is_parallel(task) => format!("[{shard}]"),
            _ => String::new(),
        };
        let package = self.package_of(task).map(|(name, release)| {
            format!(" ({name}@{} by {})", release.version, release.publisher)
        });
        format!(
            "{}/{}{part}{}",
            self.job,
            self.definition.tasks[task].path,
            package.unwrap_or_default()
        )
    }

    /// A result that a rerun took over keeps the form in which it was made.
    pub fn is_parallel(&self, task: TaskIndex) -> bool {
        self.shards(task).is_some_and(|shards| shards.is_parallel)
    }

    pub fn shards(&self, task: TaskIndex) -> Option<&Shards> {
        self.tasks.get(task)?.shards.as_deref()
    }
}
