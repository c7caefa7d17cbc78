//! What the cluster says has run.

use std::iter;

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use tickd_harness::cluster::Api;

use super::Grid;

/// Up to here it is cheaper to ask for each job's runs than to read past those of other jobs.
const FEW_JOBS: usize = 200;

#[derive(Clone, Deserialize)]
pub(crate) struct Record {
    pub(super) id: String,
    pub(super) job: String,
    pub(super) scheduled_time: Timestamp,
    pub(super) state: String,
    pub(super) tasks: Vec<Task>,
}

#[derive(Clone, Deserialize)]
pub(super) struct Task {
    pub(super) attempts: Vec<IgnoredAny>,
}

#[derive(Deserialize)]
struct Page {
    items: Vec<Record>,
    next: Option<String>,
}

/// The records of the grid's jobs, of which only one page is held at a time.
pub(crate) fn records(api: &Api, grid: &Grid) -> impl Iterator<Item = Record> {
    let lists = match grid.jobs {
        ..=FEW_JOBS => (0..grid.jobs).map(|job| format!("jobs/{}/runs", Grid::name(job))).collect(),
        _ => vec!["runs".to_owned()],
    };
    lists.into_iter().flat_map(|list| pages(api, list)).flatten()
}

fn pages(api: &Api, list: String) -> impl Iterator<Item = Vec<Record>> {
    let mut next = Some(format!("{list}?limit=1000"));
    iter::from_fn(move || {
        let reply = api.answer(&next.take()?);
        assert_eq!(reply.status, 200, "{}", reply.text());
        let page: Page = serde_json::from_slice(&reply.body).expect("a page of runs");
        next = page.next.map(|cursor| format!("{list}?limit=1000&cursor={cursor}"));
        Some(page.items)
    })
}

/// Waits until none of the grid's runs is unfinished, and gives how many have succeeded. A large
/// grid must have the namespace to itself.
pub(crate) fn settle(api: &Api, grid: &Grid) -> usize {
    let of_job = |job| format!("stats?job={}", Grid::name(job));
    let paths = match grid.jobs {
        ..=FEW_JOBS => (0..grid.jobs).map(of_job).collect(),
        _ => vec!["stats?limit=1".to_owned()],
    };
    let successes = |path: &String| final_totals(api, path)["succeeded"].as_u64().expect("a count");
    paths.iter().map(successes).sum::<u64>() as usize
}

/// The totals of the statistics at `path`, once they count no unfinished run.
pub(crate) fn final_totals(api: &Api, path: &str) -> Value {
    let is_final =
        |stats: &Value| stats["totals"]["pending"] == 0 && stats["totals"]["running"] == 0;
    api.wait_for(path, "every run to finish", is_final)["totals"].take()
}
