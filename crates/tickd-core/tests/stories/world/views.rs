//! Runs and their records, in forms that are short to assert.

use std::sync::Arc;

use tickd_core::*;

use super::World;
use crate::build::key;

impl World {
    pub(crate) fn started_tasks(&self, run: RunId) -> Vec<&str> {
        self.starts.iter().filter(|start| start.run == run).map(|start| &*start.task).collect()
    }

    pub(crate) fn run(&self, id: RunId) -> Arc<Run> {
        self.state.runs().get(&id).unwrap_or_else(|| &self.history[&id].1).clone()
    }

    pub(crate) fn runs_of(&self, job: &str) -> Vec<Arc<Run>> {
        let all = self.history.values().map(|(_, run)| run).chain(self.state.runs().values());
        let mut runs: Vec<_> = all.filter(|run| run.job == key(job)).cloned().collect();
        runs.sort_by_key(|run| run.id);
        runs
    }

    pub(crate) fn status(&self, id: RunId) -> String {
        word(self.run(id).status())
    }

    pub(crate) fn reason(&self, id: RunId) -> String {
        query::run_reason(&self.state, &self.run(id)).unwrap_or_default()
    }

    /// Such as `extract:succeeded load:running`.
    pub(crate) fn tree(&self, id: RunId) -> String {
        let run = self.run(id);
        let tasks = run.definition.tasks.iter().zip(&run.tasks);
        tasks
            .map(|(task, it)| format!("{}:{}", task.path, word(it.status())))
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// Each record of the job as its state, with the count of its slots if that is not 1.
    pub(crate) fn records(&self, job: &str) -> Vec<String> {
        let describe = |run: &Arc<Run>| match run.slots {
            1 => word(run.status()),
            slots => format!("{} x{slots}", word(run.status())),
        };
        self.runs_of(job).iter().map(describe).collect()
    }
}

fn word(status: Status) -> String {
    match status {
        Status::Pending => "pending".into(),
        Status::Running => "running".into(),
        Status::Final(state) => state.to_string(),
    }
}
