//! Shows single tasks and groups, each with its state in the job's latest run.

use std::collections::BTreeMap;
use std::sync::Arc;

use tickd_api::document;
use tickd_api::rest::{GroupAbove, Page, PageQuery, ReadQuery, TaskResource};
use tickd_core::{FinalState, Job, Key, Name, Resource, Run, State, Status, TaskIndex, query};
use tickd_replica::View;

use super::gate::Sight;
use super::jobs::job_state;
use super::paging::{self, Candidate};
use super::{Operations, records};
use crate::convert::{self, instant};
use crate::error::Error;

impl Operations {
    /// In the order of the document, each group before what it contains.
    pub(crate) async fn tasks(
        &self,
        job: Key,
        query: PageQuery,
    ) -> Result<Page<TaskResource>, Error> {
        let last: Option<TaskIndex> = paging::number(query.cursor.as_deref())?;
        self.read(Sight::job(&job), query.consistency, move |view| {
            let job = view.state.job(&job)?;
            let latest = Latest::of(view, job)?;
            let first = last.map_or(0, |last| last.saturating_add(1));
            let candidates = (first..job.definition.tasks.len()).map(|task| {
                let item = Some(resource(&view.state, job, task, &latest));
                Ok(Candidate { cursor: task.to_string(), item })
            });
            paging::page(query.limit, candidates)
        })
        .await
    }

    pub async fn task(
        &self,
        job: Key,
        path: Name,
        query: ReadQuery,
    ) -> Result<TaskResource, Error> {
        self.read(Sight::job(&job), query.consistency, move |view| get(view, &job, &path)).await
    }
}

pub(super) fn get(view: &View, job: &Key, path: &str) -> Result<TaskResource, Error> {
    let job = view.state.job(job)?;
    Ok(resource(&view.state, job, find(job, path)?, &Latest::of(view, job)?))
}

pub(super) fn find(job: &Job, path: &str) -> Result<TaskIndex, Error> {
    let found = job.definition.tasks.find(path);
    found.ok_or_else(|| Error::not_found(Resource::Task(job.key.clone(), path.into())))
}

/// The run that says most about a job now. It may have had another definition.
#[derive(Default)]
struct Latest {
    run: Option<Arc<Run>>,
    by_path: BTreeMap<Name, TaskIndex>,
}

impl Latest {
    fn of(view: &View, job: &Job) -> Result<Latest, Error> {
        let Some(run) = latest_run(view, job)? else { return Ok(Latest::default()) };
        let paths = run.definition.tasks.iter().map(|task| task.path.clone());
        Ok(Latest { by_path: paths.zip(0..run.tasks.len()).collect(), run: Some(run) })
    }

    fn find(&self, path: &str) -> Option<(&Run, TaskIndex)> {
        Some((self.run.as_deref()?, *self.by_path.get(path)?))
    }

    fn state_of(&self, path: &str) -> Option<tickd_api::rest::State> {
        self.find(path).map(|(run, task)| convert::run::status(run.tasks[task].status()))
    }
}

/// Runs that are queued or skipped behind a running one would hide what its tasks are doing.
fn latest_run(view: &View, job: &Job) -> Result<Option<Arc<Run>>, Error> {
    let is_running = |run: &&Arc<Run>| run.job_id == job.id && run.status() == Status::Running;
    if let Some(running) = view.state.runs_of(&job.key).rev().find(is_running) {
        return Ok(Some(running.clone()));
    }
    for summary in records::of_job(view, job, None) {
        let summary = summary?;
        if !matches!(summary.status, Status::Final(FinalState::Skipped | FinalState::Missed)) {
            return records::find(view, summary.id);
        }
    }
    Ok(None)
}

fn resource(state: &State, job: &Job, task: TaskIndex, latest: &Latest) -> TaskResource {
    let tree = &job.definition.tasks;
    let path = &tree[task].path;
    let above = |group: TaskIndex| GroupAbove {
        path: tree[group].path.to_string(),
        status: convert::document::status(&tree[group]),
        state: latest.state_of(&tree[group].path),
    };
    let mut groups: Vec<GroupAbove> = tree.lineage(task).skip(1).map(above).collect();
    groups.reverse();
    let in_run = latest.find(path);
    TaskResource {
        document: document::Task {
            status: Some(convert::document::status(&tree[task])),
            ..convert::document::task(tree, task)
        },
        path: path.to_string(),
        revision: job.revision.0,
        job_state: job_state(state, job),
        run: latest.run.as_ref().map(|run| run.id.to_string()),
        run_state: latest.run.as_ref().map(|run| convert::run::status(run.status())),
        state: latest.state_of(path),
        reason: in_run.and_then(|(run, task)| query::task_reason(state, run, task)),
        started_at: in_run.and_then(|(run, task)| run.tasks[task].started_at).map(instant),
        finished_at: in_run.and_then(|(run, task)| run.tasks[task].finished_at).map(instant),
        groups,
    }
}
