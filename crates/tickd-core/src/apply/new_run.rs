//! A run before its launch, and which of its tasks it leaves out.

use std::sync::Arc;

use crate::{
    Job, JobDef, Name, Params, Phase, Rejection, Resource, Run, RunId, RunTimes, TaskEnding,
    TaskIndex, TaskRun, TaskStatus, Timestamp, Trigger, Verdict,
};

impl Run {
    /// A run that is due now and has no id yet.
    pub(super) fn new(
        job: &Job,
        definition: Arc<JobDef>,
        trigger: Trigger,
        times: RunTimes,
        now: Timestamp,
    ) -> Run {
        let tasks = (0..definition.tasks.len()).map(|task| TaskRun {
            // One more than its inputs, for its group's opening.
            outstanding: definition.tasks[task].after.len() + 1,
            ending: left_out_by_status(&definition, task),
            ..TaskRun::default()
        });
        Run {
            id: RunId::default(),
            job: job.key.clone(),
            job_id: job.id,
            namespace_id: job.namespace_id,
            revision: job.revision,
            trigger,
            actor: None,
            rerun_of: None,
            manual_origin: None,
            times,
            slots: 1,
            last_slot: times.scheduled,
            created_at: now,
            start_by: None,
            started_at: None,
            finished_at: None,
            phase: Phase::Delayed { until: now },
            paused: false,
            stopping: None,
            pinned_node: None,
            packages: Default::default(),
            tasks: tasks.collect(),
            inherited_params: Params::new(),
            given_params: Params::new(),
            patient: false,
            partial: false,
            outstanding: definition.tasks.len(),
            output_bytes: 0,
            definition,
        }
    }

    pub(super) fn find_task(&self, path: &Name) -> Result<TaskIndex, Rejection> {
        let found = self.definition.tasks.find(path);
        found.ok_or_else(|| Rejection::NotFound(Resource::Task(self.job.clone(), path.clone())))
    }

    /// Notes that these paths were asked for by name, and marks all that they contain.
    pub(super) fn choose(&mut self, paths: &[Name]) -> Result<Vec<bool>, Rejection> {
        let mut selected = vec![false; self.tasks.len()];
        for path in paths {
            let task = self.find_task(path)?;
            selected[self.definition.tasks.subtree(task)].fill(true);
            self.definition.tasks.lineage(task).for_each(|level| self.tasks[level].chosen = true);
        }
        Ok(selected)
    }

    /// Leaves out the tasks that are not selected. `reuse` gives a stand-in for one whose earlier
    /// outcome still counts.
    pub(super) fn leave_out_all_but(
        &mut self,
        selected: &[bool],
        reuse: impl Fn(TaskIndex) -> Option<(TaskEnding, Option<Arc<str>>)>,
    ) -> Result<(), Rejection> {
        let leaves = || self.definition.tasks.leaves();
        if !leaves().any(|task| selected[task] && self.tasks[task].ending.is_none()) {
            return Err(Rejection::NothingToRun);
        }
        for index in leaves().filter(|&task| !selected[task]) {
            let task = &mut self.tasks[index];
            if let Some((ending, output)) = reuse(index) {
                self.output_bytes += output.as_deref().map_or(0, str::len);
                (task.ending, task.output) = (Some(ending), output);
            } else {
                self.partial |= task.ending.is_none();
                task.ending = Some(TaskEnding::not_selected());
            }
        }
        Ok(())
    }
}

fn left_out_by_status(definition: &JobDef, task: TaskIndex) -> Option<TaskEnding> {
    let tasks = &definition.tasks;
    if tasks.subtree(task).len() > 1 {
        return None;
    }
    // The outermost status counts: uninstalling a group takes its stopped members along.
    match tasks.lineage(task).filter_map(|level| tasks[level].status).last()? {
        TaskStatus::Active => None,
        TaskStatus::Stopped => Some(TaskEnding::skipped("it is stopped", Verdict::Halted)),
        TaskStatus::Uninstalled => Some(TaskEnding::skipped("it is uninstalled", Verdict::Passed)),
    }
}
