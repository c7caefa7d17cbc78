//! The execution log: attempts, searched across runs or listed for one.
//!
//! Within a run, the attempts that it holds come first, in order of their tokens. Those of tasks with
//! many shards follow in shard order, and are read from history only as far as the page goes.

use std::iter;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use tickd_api::rest::{AttemptRecord, AttemptsQuery, Page, RunAttemptsQuery};
use tickd_core::history::RunSummary;
use tickd_core::{Attempt, Millis, Name, Run, RunId, TaskIndex};
use tickd_replica::View;

use super::gate::{Share, Sight};
use super::paging::{self, Candidate};
use super::run_tasks::tasks_under;
use super::window::Window;
use super::{Operations, records};
use crate::convert;
use crate::convert::run::{attempt_record, listed_attempts};
use crate::error::Error;

/// Attempts are timed by their nodes and runs by the leader, so runs this close to a window are
/// still searched.
const CLOCK_SLACK: Millis = Millis::seconds(300);

type Candidates<'a> = Box<dyn Iterator<Item = Result<Candidate<AttemptRecord>, Error>> + 'a>;

/// Where a list goes on in a run: past a token, or past a token of a shard of a task.
#[derive(Clone, Copy)]
enum Place {
    Listed(u64),
    Shard(TaskIndex, u32, u64),
}

impl Operations {
    pub async fn attempts(
        &self,
        namespace: Name,
        query: AttemptsQuery,
    ) -> Result<Page<AttemptRecord>, Error> {
        let time = self.search_time;
        self.read_within(namespace.clone(), query.consistency, move |view, share| {
            search(view, share, &namespace, &query, time)
        })
        .await
    }

    pub(crate) async fn attempts_of_run(
        &self,
        id: &str,
        query: RunAttemptsQuery,
    ) -> Result<Page<AttemptRecord>, Error> {
        let id = records::parse_id(id)?;
        let past = query.cursor.as_deref().map(parse_place).transpose()?;
        self.read(Sight::run(id), query.consistency, move |view| {
            let run = records::load(view, id)?;
            let tasks = tasks_under(&run, query.task.as_deref())?;
            paging::page(query.limit, of_run(view, run, tasks, past, false, |_| true))
        })
        .await
    }
}

fn of_run<'a>(
    view: &'a View,
    run: Arc<Run>,
    tasks: Range<TaskIndex>,
    past: Option<Place>,
    newest_first: bool,
    matches: impl Fn(&Attempt) -> bool + 'a,
) -> Candidates<'a> {
    let is_unseen = |token| match past {
        None => true,
        Some(Place::Listed(past)) => token != past && (token < past) == newest_first,
        Some(Place::Shard(..)) => false,
    };
    let mut listed = Vec::new();
    for task in tasks.clone() {
        for (shard, made) in listed_attempts(&run, task) {
            let wanted =
                made.iter().enumerate().filter(|(_, it)| is_unseen(it.token.0) && matches(it));
            listed.extend(wanted.map(|(position, it)| (it.token, task, shard, position)));
        }
    }
    listed.sort_by(|a, b| if newest_first { b.cmp(a) } else { a.cmp(b) });
    let own = run.clone();
    let listed = listed.into_iter().map(move |(token, task, shard, position)| {
        let item = attempt_record(
            &own,
            task,
            shard,
            position,
            &own.tasks[task].attempts_of(shard)[position],
        );
        Ok(Candidate { cursor: token.to_string(), item: Some(item) })
    });

    let past = match past {
        Some(Place::Shard(task, shard, token)) => (task, shard, token),
        _ => (0, 0, 0),
    };
    let large = tasks.filter(|&task| task >= past.0).filter_map(|task| {
        let count = run.shards(task).filter(|shards| shards.is_archived())?.count;
        Some((if task == past.0 { past.1 } else { 0 }..count).map(move |shard| (task, shard)))
    });
    let archived = Vec::from_iter(large).into_iter().flatten().flat_map(move |(task, shard)| {
        let made = match records::attempts(view, &run, task, Some(shard)) {
            Ok(made) => made,
            Err(error) => return vec![Err(error)],
        };
        let unseen = made.iter().enumerate().filter(|(_, it)| (task, shard, it.token.0) > past);
        let found = unseen.map(|(position, it)| {
            (it.token.0, matches(it).then(|| attempt_record(&run, task, Some(shard), position, it)))
        });
        // A shard without attempts also takes time to look at, so a page may end there.
        let all = found.chain([(u64::MAX, None)]);
        all.map(|(token, item)| Ok(Candidate { cursor: format!("{task}.{shard}.{token}"), item }))
            .collect()
    });
    Box::new(listed.chain(archived))
}

/// The cursor is `RUN.PLACE`, or `RUN` once nothing is left of that run.
fn search(
    view: &View,
    share: Share,
    namespace: &str,
    query: &AttemptsQuery,
    time: Duration,
) -> Result<Page<AttemptRecord>, Error> {
    let window = Window::new(query.from, query.to)?;
    let resume = query.cursor.as_deref().map(parse_cursor).transpose()?;
    let before = resume.map(|(run, place)| RunId(run.0.saturating_add(place.is_some().into())));
    let matches = move |attempt: &Attempt| {
        window.contains(attempt.started_at.unwrap_or(attempt.leased_at))
            && query.node.as_deref().is_none_or(|node| node == &*attempt.node)
            && query.state.is_none_or(|state| state == convert::run::status(attempt.status()))
    };
    let candidates_in = |summary: RunSummary| {
        let (id, job) = (summary.id, query.job.as_deref());
        let may_hold = may_hold(&summary, window) && records::may_be_of(view, share, job, &summary);
        let run = if may_hold { records::find(view, id)? } else { None };
        let run = run.filter(|run| share.has_run(&view.state, run));
        let found = run.filter(|run| job.is_none_or(|job| job == &*run.job.name)).map(|run| {
            let tasks = tasks_under(&run, query.task.as_deref()).unwrap_or_default();
            let past = resume.filter(|it| it.0 == id).and_then(|it| it.1);
            of_run(view, run, tasks, past, true, matches)
        });
        let found = found.into_iter().flatten().map(move |found| {
            found.map(|it| Candidate { cursor: format!("{id}.{}", it.cursor), ..it })
        });
        Ok(Box::new(found.chain([Ok(Candidate { cursor: id.to_string(), item: None })]))
            as Candidates)
    };
    let summaries = records::search(view, namespace, query.job.as_deref(), before)?;
    let candidates = summaries.flat_map(|summary| {
        summary.and_then(candidates_in).unwrap_or_else(|error| Box::new(iter::once(Err(error))))
    });
    paging::page_within(time, query.limit, candidates)
}

fn parse_cursor(cursor: &str) -> Result<(RunId, Option<Place>), Error> {
    let (run, place) = cursor.split_once('.').map_or((cursor, None), |(run, it)| (run, Some(it)));
    Ok((RunId(run.parse().map_err(|_| Error::Cursor)?), place.map(parse_place).transpose()?))
}

fn parse_place(cursor: &str) -> Result<Place, Error> {
    let place = || match cursor.split('.').collect::<Vec<_>>()[..] {
        [token] => Some(Place::Listed(token.parse().ok()?)),
        [task, shard, token] => {
            Some(Place::Shard(task.parse().ok()?, shard.parse().ok()?, token.parse().ok()?))
        }
        _ => None,
    };
    place().ok_or(Error::Cursor)
}

fn may_hold(summary: &RunSummary, window: Window) -> bool {
    let last = summary.finished_at.unwrap_or(Window::ALL_TIME.to);
    window.overlaps(summary.scheduled - CLOCK_SLACK, last + CLOCK_SLACK)
}
