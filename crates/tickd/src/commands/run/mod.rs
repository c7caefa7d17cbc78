//! `tickd run`.

mod files;
mod output;
mod search;
mod shards;
mod start;
mod view;

use tickd_api::rest::{Intervene, Run};
use tickd_client::Error;

pub(super) use self::start::StartArgs;
use self::view::RunView;
use super::session::{Listing, Reading, Session, Writing};
use super::stats::StatsArgs;
use super::values::task_path;
use super::{examples, stats};
use crate::failure::Failure;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List runs, newest first; 50 unless --limit says otherwise
    #[command(after_help = examples(&[
        "run list --job backup --state failed",
        "run list --trigger rerun --from 2027-01-01",
    ]))]
    List(search::ListArgs),
    /// Show a run, with the state of each task and group
    #[command(after_help = examples(&["run get 812", "run get 812 --wait"]))]
    Get {
        /// The run's id
        id: String,
        /// Wait for the run to end, and exit 1 unless it succeeded
        #[arg(long)]
        wait: bool,
        #[command(flatten)]
        reading: Reading,
    },
    /// Show the job as it was when a run began
    #[command(after_help = examples(&["run definition 812"]))]
    Definition {
        /// The run's id
        id: String,
        #[command(flatten)]
        reading: Reading,
    },
    /// Print a task's own output, from its node
    #[command(after_help = examples(&["run logs 812 -f", "run logs 812 --task load/eu > eu.log"]))]
    Logs(output::LogsArgs),
    /// List a run's attempts, oldest first
    #[command(after_help = examples(&["run attempts 812 --task load"]))]
    Attempts {
        /// The run's id
        id: String,
        /// Only those of this task, or of the tasks in this group
        #[arg(long, value_name = "PATH", value_parser = task_path)]
        task: Option<String>,
        #[command(flatten)]
        listing: Listing,
    },
    /// List the shards of a parallel task; 100 unless --limit says otherwise
    #[command(after_help = examples(&["run shards 812 convert --state failed"]))]
    Shards(shards::ShardsArgs),
    /// Print a task's result, or fetch its files; exit 1 if there is none
    #[command(after_help = examples(&["run output 812 extract", "run output 812 report --to out"]))]
    Output(output::OutputArgs),
    /// List the files that a task left in TICKD_PARTITIONS_OUT
    #[command(after_help = examples(&["run files 812 report"]))]
    Files {
        /// The run's id
        id: String,
        /// The task's path, unless the run has only one
        #[arg(value_parser = task_path)]
        task: Option<String>,
        #[command(flatten)]
        listing: Listing,
    },
    /// Stop a run, or one of its tasks or groups
    #[command(after_help = examples(&["run cancel 812", "run cancel 812 --task load/eu"]))]
    Cancel(PartArgs),
    /// Hold back what has not started
    #[command(after_help = examples(&["run pause 812 --task load"]))]
    Pause(PartArgs),
    /// Let what was paused go on
    #[command(after_help = examples(&["run resume 812 --task load"]))]
    Resume(PartArgs),
    /// Pass over a run, or one of its tasks or groups
    #[command(after_help = examples(&["run skip 812 --task ledger"]))]
    Skip(PartArgs),
    /// Give up on a dead node's leases now. If the node is alive after all, work may overlap
    #[command(after_help = examples(&["run release 812"]))]
    Release {
        /// The run's id
        id: String,
        #[command(flatten)]
        writing: Writing,
    },
    /// Run a finished run again, with its times, parameters and upstream results
    #[command(after_help = examples(&[
        "run rerun 812 --only-failed --wait",
        "run rerun 812 --task extract --downstream",
    ]))]
    Rerun(start::RerunArgs),
    /// Search the execution log, newest first; 50 attempts unless --limit says otherwise
    #[command(after_help = examples(&["run search --job settlement --task load --state failed"]))]
    Search(search::SearchArgs),
    /// Count runs by state, for the namespace and each of its jobs
    #[command(after_help = examples(&["run stats", "run stats --from 2027-01-01 --period day"]))]
    Stats {
        /// Only this job's
        #[arg(long, value_name = "NAME")]
        job: Option<String>,
        #[command(flatten)]
        args: StatsArgs,
    },
}

#[derive(clap::Args)]
pub(crate) struct PartArgs {
    /// The run's id
    id: String,
    /// Only this task or group [default: the whole run]
    #[arg(long, value_name = "PATH", value_parser = task_path)]
    task: Option<String>,
    #[command(flatten)]
    writing: Writing,
}

pub(super) async fn run(command: Command) -> Result<(), Failure> {
    match command {
        Command::List(args) => search::list(args).await,
        Command::Get { id, wait, reading } => get(&id, wait, &reading.open()?).await,
        Command::Definition { id, reading } => {
            let session = reading.open()?;
            session.print_resource(&session.client.definition_of_run(&id, &session.read()).await?)
        }
        Command::Logs(args) => output::logs(args).await,
        Command::Attempts { id, task, listing } => {
            search::attempts(&id, task, &listing.open()?).await
        }
        Command::Shards(args) => shards::list(args).await,
        Command::Output(args) => output::result(args).await,
        Command::Files { id, task, listing } => files::list(&id, task, &listing.open()?).await,
        Command::Cancel(args) => {
            step_in(args, async |s, id, part| s.client.cancel_run(id, part, &s.write).await).await
        }
        Command::Pause(args) => {
            step_in(args, async |s, id, part| s.client.pause_run(id, part, &s.write).await).await
        }
        Command::Resume(args) => {
            step_in(args, async |s, id, part| s.client.resume_run(id, part, &s.write).await).await
        }
        Command::Skip(args) => {
            step_in(args, async |s, id, part| s.client.skip_run(id, part, &s.write).await).await
        }
        Command::Release { id, writing } => release(&id, &writing.open()?).await,
        Command::Rerun(args) => start::rerun(args).await,
        Command::Search(args) => search::search(args).await,
        Command::Stats { job, args } => stats::show(job, args).await,
    }
}

async fn get(id: &str, wait: bool, session: &Session) -> Result<(), Failure> {
    let run = session.client.run(id, &session.read()).await?;
    if wait { start::conclude(run, wait, session).await } else { print_run(&run, session) }
}

async fn step_in(
    args: PartArgs,
    send: impl AsyncFn(&Session, &str, &Intervene) -> Result<Run, Error>,
) -> Result<(), Failure> {
    let session = args.writing.open()?;
    print_run(&send(&session, &args.id, &Intervene { task: args.task }).await?, &session)
}

async fn release(id: &str, session: &Session) -> Result<(), Failure> {
    print_run(&session.client.release_run(id, &session.write).await?, session)
}

fn print_run(run: &Run, session: &Session) -> Result<(), Failure> {
    session.print(run, RunView(run))
}
