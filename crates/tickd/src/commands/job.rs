//! `tickd job`.

use std::path::{Path, PathBuf};

use tickd_api::DayEdge;
use tickd_api::document::{Rule, Schedule, Target, read_job};
use tickd_api::rest::{Backfill, Cluster, JobResource, JobsQuery, PageQuery, WhyQuery};

use super::files::read_resource;
use super::print::{Table, note, or_dash, warn};
use super::run::StartArgs;
use super::session::{Deleting, Listing, Reading, Replacing, Session, Writing};
use super::stats::StatsArgs;
use super::values::{Time, task_path};
use super::{examples, stats};
use crate::failure::Failure;
use crate::format::Format;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List jobs, with their next slot and last run
    #[command(after_help = examples(&["job list", "job list -n prod --app billing --paused=false"]))]
    List {
        /// Only this app's
        #[arg(long)]
        app: Option<String>,
        /// Only those whose name contains this
        #[arg(long, value_name = "TEXT")]
        search: Option<String>,
        /// Only those that are paused, or whose app is disabled
        #[arg(long, value_name = "true|false", hide_possible_values = true)]
        #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
        paused: Option<bool>,
        /// Only those that have failed since their last success
        #[arg(long, value_name = "true|false", hide_possible_values = true)]
        #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
        failing: Option<bool>,
        #[command(flatten)]
        listing: Listing,
    },
    /// Show a job's definition and state
    #[command(after_help = examples(&["job get backup"]))]
    Get {
        /// The job's name
        name: String,
        #[command(flatten)]
        reading: Reading,
    },
    /// Create or replace one job. What `job get` prints can be put back
    #[command(after_help = examples(&["job put backup -f backup.yaml --if-revision 3"]))]
    Put {
        /// The job's name
        name: String,
        /// The job's document, or - for standard input
        #[arg(short, long)]
        file: PathBuf,
        #[command(flatten)]
        replacing: Replacing,
    },
    /// Start a run now, even if the job is paused
    #[command(after_help = examples(&[
        "job run backup --wait",
        "job run settlement --param region=us --data-time 2027-01-03 --task load",
    ]))]
    Run {
        /// The job's name
        name: String,
        /// Run only this task or group. May be repeated
        #[arg(long = "task", value_name = "PATH", value_parser = task_path)]
        tasks: Vec<String>,
        #[command(flatten)]
        start: StartArgs,
    },
    /// Stop firing a job. Runs that have started go on
    #[command(after_help = examples(&["job pause backup"]))]
    Pause {
        /// The job's name
        name: String,
        #[command(flatten)]
        writing: Writing,
    },
    /// Fire a paused job again, from its next slot
    #[command(after_help = examples(&["job resume backup"]))]
    Resume {
        /// The job's name
        name: String,
        #[command(flatten)]
        writing: Writing,
    },
    /// Delete a job. One with tasks of its own needs --cascade
    #[command(after_help = examples(&["job delete backup", "job delete settlement --cascade"]))]
    Delete {
        /// The job's name
        name: String,
        #[command(flatten)]
        deleting: Deleting,
    },
    /// Start a run for each past slot in a range
    #[command(after_help = examples(&[
        "job backfill settlement --from 2027-01-01 --to 2027-01-07 --dry-run",
    ]))]
    Backfill(BackfillArgs),
    /// Say why a slot ran, waits or did not run
    #[command(after_help = examples(&["job why backup --at 2027-01-04T02:30"]))]
    Why {
        /// The job's name
        name: String,
        /// The slot. Without an offset it is in the job's zone
        #[arg(long, value_name = "TIME")]
        at: Time,
        #[command(flatten)]
        reading: Reading,
    },
    /// Count a job's runs and tasks, or without a name those of each job
    #[command(after_help = examples(&["job stats", "job stats settlement --task load --period hour"]))]
    Stats {
        /// The job's name
        #[arg(id = "job", value_name = "NAME")]
        name: Option<String>,
        #[command(flatten)]
        args: StatsArgs,
    },
}

#[derive(clap::Args)]
pub(crate) struct BackfillArgs {
    /// The job's name
    name: String,
    /// The first slot is at or after this time or date. Without an offset it is in the job's zone
    #[arg(long, value_name = "TIME")]
    from: Time,
    /// The last slot is at or before this time, or the end of this date
    #[arg(long, value_name = "TIME")]
    to: Time,
    /// Only list the slots
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    writing: Writing,
}

pub(super) async fn run(command: Command) -> Result<(), Failure> {
    match command {
        Command::List { app, search, paused, failing, listing } => {
            let filters = JobsQuery { app, search, paused, failing, ..JobsQuery::default() };
            list(filters, &listing.open()?).await
        }
        Command::Get { name, reading } => get(&name, &reading.open()?).await,
        Command::Put { name, file, replacing } => put(&name, &file, &replacing.open()?).await,
        Command::Run { name, tasks, start } => start.start(&name, tasks).await,
        Command::Pause { name, writing } => set_paused(&name, true, &writing.open()?).await,
        Command::Resume { name, writing } => set_paused(&name, false, &writing.open()?).await,
        Command::Delete { name, deleting } => delete(&name, &deleting.open()?).await,
        Command::Backfill(args) => backfill(args).await,
        Command::Why { name, at, reading } => why(&name, &at, &reading.open()?).await,
        Command::Stats { name, args } => stats::show(name, args).await,
    }
}

async fn list(filters: JobsQuery, session: &Session) -> Result<(), Failure> {
    let fetch = async |PageQuery { limit, cursor, consistency }| {
        let query = JobsQuery { limit, cursor, consistency, ..filters.clone() };
        session.client.jobs(&session.namespace, &query).await
    };
    let headings = ["NAME", "APP", "STATE", "SCHEDULE", "NEXT", "UNFINISHED", "LAST RUN"];
    let page = session.collect(fetch).await?;
    session.print_page(&page, headings, |job| {
        [
            job.document.name.clone(),
            job.document.app.clone(),
            job.state.to_string(),
            or_dash(job.document.schedule.as_ref().map(describe)),
            or_dash(job.next_time),
            job.unfinished_runs.to_string(),
            or_dash(job.last_run.as_ref().map(|run| format!("{} {}", run.id, run.state))),
        ]
    })?;
    warn(page.items.iter().map(|job| &job.warning));
    warn_of_cluster_pause(session).await;
    Ok(())
}

/// A job is `active` and has a next slot even then, as after every restore.
async fn warn_of_cluster_pause(session: &Session) {
    if session.format == Format::Table
        && let Ok(Cluster { pause: Some(pause), .. }) =
            session.client.cluster(&session.read()).await
    {
        note(format_args!(
            "warning: the cluster has been paused since {}, and every slot is missed until \
             `tickd cluster resume`",
            pause.since
        ));
    }
}

fn describe(schedule: &Schedule) -> String {
    let rule = match &schedule.rule {
        Rule::Cron(cron) => format!("{cron} ({})", schedule.timezone),
        Rule::Every(interval) => format!("every {interval}"),
        Rule::Delay(delay) => format!("delay {delay}"),
        Rule::At(instant) => format!("at {instant}"),
    };
    match &schedule.calendar {
        Some(calendar) => format!("{rule} on {}", calendar.name),
        None => rule,
    }
}

async fn get(name: &str, session: &Session) -> Result<(), Failure> {
    let mut job = session.client.job(&session.namespace, name, &session.read()).await?;
    session.omit_false(&mut job.document.paused);
    session.print_resource(&job)
}

async fn put(name: &str, file: &Path, session: &Session) -> Result<(), Failure> {
    let target = Target { namespace: &session.namespace, name, ignored: JobResource::FACTS };
    let job = read_resource(file, target, read_job)?;
    let job = session.client.put_job(&job, &session.write).await?;
    warn([&job.warning]);
    session.print(&job, format_args!("job {name} is at revision {}", job.revision))
}

async fn set_paused(name: &str, paused: bool, session: &Session) -> Result<(), Failure> {
    let Session { client, namespace, write, .. } = session;
    let job = client.set_job_paused(namespace, name, paused, write).await?;
    let next = job.next_time.map(|at| format!("; its next slot is {at}")).unwrap_or_default();
    session.print(&job, format_args!("job {name} is {}{next}", job.state))?;
    warn_of_cluster_pause(session).await;
    Ok(())
}

async fn delete(name: &str, session: &Session) -> Result<(), Failure> {
    session.client.delete_job(&session.namespace, name, &session.delete, &session.write).await?;
    session.print_deleted("job", name)
}

async fn backfill(args: BackfillArgs) -> Result<(), Failure> {
    let (session, name) = (args.writing.open()?, args.name.as_str());
    let request = Backfill {
        from: args.from.resolve(DayEdge::First, Some(name), &session).await?,
        to: args.to.resolve(DayEdge::Last, Some(name), &session).await?,
        dry_run: args.dry_run,
    };
    let done = session.client.backfill(&session.namespace, name, &request, &session.write).await?;
    let rows = done.slots.iter().enumerate().map(|(index, slot)| {
        [or_dash(done.runs.get(index)), slot.scheduled_time.to_string(), slot.data_date.to_string()]
    });
    session.print(&done, Table::new(["RUN", "SCHEDULED", "DATA DATE"], rows))?;
    if done.dry_run {
        note("This was a dry run: nothing was started.");
    }
    Ok(())
}

async fn why(name: &str, at: &Time, session: &Session) -> Result<(), Failure> {
    let at = at.resolve(DayEdge::First, Some(name), session).await?;
    let query = WhyQuery { at, consistency: session.consistency };
    let why = session.client.why(&session.namespace, name, &query).await?;
    session.print(&why, why.explanation.trim_end())
}
