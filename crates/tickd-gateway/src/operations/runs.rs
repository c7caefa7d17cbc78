//! Listing and showing runs.

use std::time::Duration;

use tickd_api::document;
use tickd_api::rest::{self, Page, ReadQuery, RunsQuery};
use tickd_core::access::Role;
use tickd_core::history::RunSummary;
use tickd_core::{Key, Name, Resource, Run, RunId};
use tickd_replica::View;

use super::gate::{Share, Sight};
use super::paging::{self, Candidate};
use super::window::Window;
use super::{Operations, records};
use crate::convert::{self, task_path};
use crate::error::Error;

impl Operations {
    pub async fn runs(&self, namespace: Name, query: RunsQuery) -> Result<Page<rest::Run>, Error> {
        let time = self.search_time;
        self.read_within(namespace.clone(), query.consistency, move |view, share| {
            list(view, share, &namespace, &query, time)
        })
        .await
    }

    pub(crate) async fn runs_of_job(
        &self,
        job: Key,
        query: RunsQuery,
    ) -> Result<Page<rest::Run>, Error> {
        if query.job.is_some() {
            return Err(Error::OnlyWith("job", "the runs of a whole namespace"));
        }
        let query = RunsQuery { job: Some(job.name.to_string()), ..query };
        let rights = self.rights.clone();
        self.read(Sight::job(&job), query.consistency, move |view| {
            view.state.job(&job)?;
            list(view, Share::of(&rights), &job.namespace, &query, paging::SEARCH_TIME_MAX)
        })
        .await
    }

    pub async fn run(&self, id: &str, query: ReadQuery) -> Result<rest::Run, Error> {
        let id = records::parse_id(id)?;
        self.read(Sight::run(id), query.consistency, move |view| get(view, id)).await
    }

    /// The job as it was when the run began.
    pub async fn definition_of_run(
        &self,
        id: &str,
        query: ReadQuery,
    ) -> Result<document::Job, Error> {
        let id = records::parse_id(id)?;
        self.read(Sight::run(id), query.consistency, move |view| {
            let run = records::load(view, id)?;
            Ok(convert::document::defined(&run.job, &run.definition))
        })
        .await
    }

    /// The ids and states of each job's latest runs, newest first. It loads no record.
    pub async fn recent_runs(
        &self,
        jobs: Vec<Key>,
        count: usize,
        query: ReadQuery,
    ) -> Result<Vec<Vec<(String, rest::State)>>, Error> {
        let rights = self.rights.clone();
        self.read(Sight::Own(Role::Viewer), query.consistency, move |view| {
            for job in &jobs {
                rights.require_sight_of(&view.state, &Resource::Job(job.clone()))?;
            }
            let brief = |summary: RunSummary| {
                (summary.id.to_string(), convert::run::status(summary.status))
            };
            let of_job = |key| {
                let summaries = view
                    .state
                    .job(key)
                    .into_iter()
                    .flat_map(|job| records::of_job(view, job, None));
                summaries.take(count).map(|summary| summary.map(brief)).collect()
            };
            jobs.iter().map(of_job).collect()
        })
        .await
    }
}

pub(super) fn get(view: &View, id: RunId) -> Result<rest::Run, Error> {
    Ok(convert::run::run(&view.state, &*records::load(view, id)?))
}

fn list(
    view: &View,
    share: Share,
    namespace: &str,
    query: &RunsQuery,
    time: Duration,
) -> Result<Page<rest::Run>, Error> {
    let filter = Filter::new(query)?;
    let before = paging::number(query.cursor.as_deref())?.map(RunId);
    let candidates =
        records::search(view, namespace, query.job.as_deref(), before)?.map(|summary| {
            let summary = summary?;
            let may_match = filter.may_match(&summary)
                && records::may_be_of(view, share, query.job.as_deref(), &summary);
            let run = if may_match { records::find(view, summary.id)? } else { None };
            let item = run
                .filter(|run| share.has_run(&view.state, run) && filter.matches(run))
                .map(|run| convert::run::run(&view.state, &run));
            Ok(Candidate { cursor: summary.id, item })
        });
    paging::page_within(time, query.limit, candidates)
}

struct Filter<'a> {
    query: &'a RunsQuery,
    window: Window,
    rerun_of: Option<RunId>,
    task: Option<Name>,
}

impl Filter<'_> {
    fn new(query: &RunsQuery) -> Result<Filter<'_>, Error> {
        Ok(Filter {
            query,
            window: Window::new(query.from, query.to)?,
            rerun_of: query.rerun_of.as_deref().map(records::parse_id).transpose()?,
            task: query.task.as_deref().map(task_path),
        })
    }

    /// All that can be told without loading the record.
    fn may_match(&self, summary: &RunSummary) -> bool {
        let RunsQuery { state, trigger, data_date, .. } = self.query;
        let state = state.filter(|_| self.task.is_none());
        self.window.overlaps(summary.scheduled, summary.last_slot)
            && state.is_none_or(|state| state == convert::run::status(summary.status))
            && trigger.is_none_or(|trigger| trigger == convert::run::trigger(summary.trigger))
            && data_date.is_none_or(|date| summary.data_date == date.into())
            && self.rerun_of.is_none_or(|old| summary.rerun_of == Some(old))
    }

    fn matches(&self, run: &Run) -> bool {
        let RunsQuery { job, actor, .. } = self.query;
        job.as_deref().is_none_or(|job| job == &*run.job.name)
            && actor.as_deref().is_none_or(|actor| Some(actor) == run.actor.as_deref())
            && self.task.as_ref().is_none_or(|path| self.includes(run, path))
    }

    fn includes(&self, run: &Run, path: &str) -> bool {
        let found = run.definition.tasks.find(path).and_then(|task| run.tasks.get(task));
        found.is_some_and(|task| match (self.query.state, convert::run::status(task.status())) {
            (Some(wanted), state) => state == wanted,
            (None, rest::State::Skipped) => false,
            // A rerun that only took a result over did not run the task.
            (None, rest::State::Succeeded) => task.started_at.is_some(),
            (None, _) => true,
        })
    }
}
