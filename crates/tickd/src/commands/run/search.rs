//! Lists of runs and of attempts.

use jiff::civil::Date;
use tickd_api::rest::{
    AttemptRecord, AttemptsQuery, Page, PageQuery, RunAttemptsQuery, RunsQuery, State, Trigger,
};

use super::view::{outcome, state};
use crate::commands::print::{note, or_dash, took};
use crate::commands::session::{Listing, Session};
use crate::commands::values::{Window, task_path};
use crate::failure::Failure;

/// History can be long, so unlike other lists it is not shown whole by default.
const HISTORY_ROWS_DEFAULT: usize = 50;

#[derive(clap::Args)]
struct Filters {
    /// Only this job's
    #[arg(long, value_name = "NAME")]
    job: Option<String>,
    /// Only those of this task or group
    #[arg(long, value_name = "PATH", value_parser = task_path)]
    task: Option<String>,
    /// pending, running, succeeded, failed, cancelled, lost, skipped or missed
    #[arg(long)]
    state: Option<State>,
    #[command(flatten)]
    window: Window,
}

#[derive(clap::Args)]
pub(crate) struct ListArgs {
    /// The same as --job
    #[arg(value_name = "JOB", conflicts_with = "job")]
    name: Option<String>,
    #[command(flatten)]
    filters: Filters,
    /// schedule, manual, rerun or backfill
    #[arg(long)]
    trigger: Option<Trigger>,
    /// Only those that this actor asked for
    #[arg(long, value_name = "NAME")]
    actor: Option<String>,
    /// Only the reruns of this run
    #[arg(long, value_name = "ID")]
    rerun_of: Option<String>,
    /// Only those that worked on this date's data
    #[arg(long, value_name = "YYYY-MM-DD")]
    data_date: Option<Date>,
    #[command(flatten)]
    listing: Listing,
}

#[derive(clap::Args)]
pub(crate) struct SearchArgs {
    #[command(flatten)]
    filters: Filters,
    /// Only those on this node
    #[arg(long, value_name = "NAME")]
    node: Option<String>,
    #[command(flatten)]
    listing: Listing,
}

fn open_history(listing: Listing) -> Result<Session, Failure> {
    let mut session = listing.open()?;
    session.limit.get_or_insert(HISTORY_ROWS_DEFAULT);
    Ok(session)
}

pub(super) async fn list(args: ListArgs) -> Result<(), Failure> {
    let ListArgs { name, filters, trigger, actor, rerun_of, data_date, listing } = args;
    let (session, job) = (open_history(listing)?, name.or(filters.job));
    let (from, to) = filters.window.resolve(job.as_deref(), &session).await?;
    let query =
        RunsQuery { job, task: filters.task, state: filters.state, from, to, ..Default::default() };
    let query = RunsQuery { trigger, actor, rerun_of, data_date, ..query };
    let fetch = async |PageQuery { limit, cursor, consistency }| {
        let query = RunsQuery { limit, cursor, consistency, ..query.clone() };
        session.client.runs(&session.namespace, &query).await
    };
    let headings = ["RUN", "JOB", "STATE", "SCHEDULED", "TOOK", "TRIGGER", "ACTOR", "REASON"];
    let page = session.collect(fetch).await?;
    if let (Some(job), []) = (&query.job, &page.items[..]) {
        // A deleted job may have runs, so the list itself does not mind an unknown name.
        let found = session.client.job(&session.namespace, job, &session.read()).await;
        found.err().inspect(|error| note(format_args!("warning: {error}")));
    }
    session.print_page(&page, headings, |run| {
        let slots = if run.slots > 1 { format!(" ({} slots)", run.slots) } else { String::new() };
        let of = run.rerun_of.as_ref().map(|id| format!(" of {id}")).unwrap_or_default();
        [
            run.id.clone(),
            run.job.clone(),
            state(run.state, run.paused) + &slots,
            run.scheduled_time.to_string(),
            took(run.started_at, run.finished_at),
            format!("{}{of}", run.trigger),
            or_dash(run.actor.as_ref()),
            or_dash(run.reason.as_ref()),
        ]
    })
}

pub(super) async fn search(args: SearchArgs) -> Result<(), Failure> {
    let (session, Filters { job, task, state, window }) =
        (open_history(args.listing)?, args.filters);
    let (from, to) = window.resolve(job.as_deref(), &session).await?;
    let query = AttemptsQuery { job, task, node: args.node, state, from, to, ..Default::default() };
    let fetch = async |PageQuery { limit, cursor, consistency }| {
        let query = AttemptsQuery { limit, cursor, consistency, ..query.clone() };
        session.client.attempts(&session.namespace, &query).await
    };
    print_attempts(&session.collect(fetch).await?, &session)
}

pub(super) async fn attempts(
    id: &str,
    task: Option<String>,
    session: &Session,
) -> Result<(), Failure> {
    let fetch = async |PageQuery { limit, cursor, consistency }| {
        let query = RunAttemptsQuery { task: task.clone(), limit, cursor, consistency };
        session.client.run_attempts(id, &query).await
    };
    print_attempts(&session.collect(fetch).await?, session)
}

fn print_attempts(page: &Page<AttemptRecord>, session: &Session) -> Result<(), Failure> {
    let headings = ["RUN", "TASK", "ATTEMPT", "NODE", "STATE", "STARTED", "TOOK", "DETAIL"];
    session.print_page(page, headings, |AttemptRecord { run, full_name, attempt, .. }| {
        [
            run.clone(),
            full_name.clone(),
            attempt.number.to_string(),
            attempt.node.clone(),
            attempt.state.to_string(),
            or_dash(attempt.started_at),
            took(attempt.started_at, attempt.finished_at),
            or_dash(outcome(attempt)),
        ]
    })
}
