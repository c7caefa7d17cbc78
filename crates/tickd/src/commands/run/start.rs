//! Starts runs, and waits for them to end.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use tickd_api::DayEdge;
use tickd_api::document::check_params;
use tickd_api::rest::{Definition, Rerun, Run, StartRun, State, TaskRun};
use tickd_client::Error;

use super::print_run;
use super::shards::progress;
use crate::commands::files::refused;
use crate::commands::print::{harmless, note};
use crate::commands::progress::Progress;
use crate::commands::session::{Session, Writing};
use crate::commands::values::{Time, key_values, task_path};
use crate::failure::Failure;

const POLL_INTERVAL_MIN: Duration = Duration::from_millis(25);
const POLL_INTERVAL_MAX: Duration = Duration::from_secs(1);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);
/// How long `--wait` bears an unreachable cluster: enough for every replica to restart.
const OUTAGE_MAX: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub(crate) struct StartArgs {
    /// A parameter, which wins over the job's own. May be repeated
    #[arg(long = "param", value_name = "NAME=VALUE")]
    params: Vec<String>,
    /// The time or date of the data to work on. Without an offset it is in the job's zone
    #[arg(long, value_name = "TIME")]
    data_time: Option<Time>,
    /// Wait for the run to end, and exit 1 unless it succeeded
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    writing: Writing,
}

#[derive(clap::Args)]
pub(crate) struct RerunArgs {
    /// The run's id
    id: String,
    /// Only the tasks and shards that failed or were lost, and those that they held up
    #[arg(long, group = "selection")]
    only_failed: bool,
    /// Only this task or group. May be repeated
    #[arg(long = "task", value_name = "PATH", value_parser = task_path, group = "selection")]
    tasks: Vec<String>,
    /// Also all that waits for those, such as a clean-up that has already succeeded
    #[arg(long, requires = "selection")]
    downstream: bool,
    /// Follow the job as it is now, or as it was for that run
    #[arg(long, value_name = "current|original", default_value_t)]
    definition: Definition,
    /// Run again even lost work that is not idempotent
    #[arg(long)]
    force: bool,
    /// Wait for the new run to end, and exit 1 unless it succeeded
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    writing: Writing,
}

impl StartArgs {
    /// No `tasks` means all of them.
    pub(in crate::commands) async fn start(
        self,
        job: &str,
        tasks: Vec<String>,
    ) -> Result<(), Failure> {
        let params = key_values("--param", &self.params)?;
        check_params(&params).map_err(refused)?;
        let session = self.writing.open()?;
        let data_time = match self.data_time {
            Some(time) => Some(time.resolve(DayEdge::First, Some(job), &session).await?),
            None => None,
        };
        if !params.is_empty() {
            warn_of_undeclared(&params, job, &session).await;
        }
        let start = StartRun { params, data_time, tasks: (!tasks.is_empty()).then_some(tasks) };
        let run = session.client.start_run(&session.namespace, job, &start, &session.write).await?;
        conclude(run, self.wait, &session).await
    }
}

pub(super) async fn rerun(args: RerunArgs) -> Result<(), Failure> {
    let RerunArgs { id, only_failed, tasks, downstream, definition, force, wait, writing } = args;
    let session = writing.open()?;
    let tasks = (!tasks.is_empty()).then_some(tasks);
    let rerun = Rerun { only_failed, tasks, downstream, definition, force };
    conclude(session.client.rerun(&id, &rerun, &session.write).await?, wait, &session).await
}

/// Prints the run, and fails if it has ended in any way but success.
pub(super) async fn conclude(mut run: Run, wait: bool, session: &Session) -> Result<(), Failure> {
    if wait && !run.state.is_final() {
        note(format_args!("Waiting for run {0}; `tickd run get {0}` shows how far it is.", run.id));
        run = wait_for_end(&run.id, session).await?;
    }
    let printed = print_run(&run, session);
    // The verdict holds even if the reader has closed the pipe.
    if !run.state.is_final() || run.state == State::Succeeded {
        return printed;
    }
    let reason = run.reason.map(|reason| format!(": {}", harmless(&reason))).unwrap_or_default();
    let advice = run.tasks.iter().find_map(|task| where_to_look(&run.id, task)).unwrap_or_default();
    Err(Failure::failed(format_args!("run {} {}{reason}{advice}", run.id, run.state)))
}

fn where_to_look(run: &str, task: &TaskRun) -> Option<String> {
    let path = harmless(&task.path);
    match (task.state, &task.shards) {
        (State::Failed, Some(_)) => {
            Some(format!("\n`tickd run shards {run} {path} --state failed` lists its failures."))
        }
        (State::Failed, None) if !task.attempts.is_empty() => {
            Some(format!("\n`tickd run logs {run} --task {path}` shows what it printed."))
        }
        _ => None,
    }
}

/// A task may read any parameter, so a misspelt one cannot be refused.
async fn warn_of_undeclared(params: &BTreeMap<String, String>, job: &str, session: &Session) {
    let Ok(job) = session.client.job(&session.namespace, job, &session.read()).await else {
        return;
    };
    let tree = job.document.validate().unwrap_or_default();
    let settings = tree.iter().map(|it| &it.task.settings).chain([&job.document.settings]);
    let declared = BTreeSet::from_iter(settings.flat_map(|it| it.params.keys()));
    for name in params.keys().filter(|name| !declared.is_empty() && !declared.contains(name)) {
        let known = Vec::from_iter(declared.iter().map(|it| it.as_str())).join(", ");
        note(format_args!("warning: the job has no parameter `{name}`, only: {known}"));
    }
}

async fn wait_for_end(id: &str, session: &Session) -> Result<Run, Error> {
    let (mut interval, mut last_answer) = (POLL_INTERVAL_MIN, Instant::now());
    let (mut noted_at, line) = (last_answer, Progress::start("pending"));
    loop {
        tokio::time::sleep(interval).await;
        interval = POLL_INTERVAL_MAX.min(interval * 3 / 2);
        match session.client.run(id, &session.read()).await {
            Ok(run) if run.state.is_final() => return Ok(run),
            Ok(run) => {
                last_answer = Instant::now();
                line.say(how_far(&run));
                if !line.is_shown() && noted_at.elapsed() >= PROGRESS_INTERVAL {
                    noted_at = last_answer;
                    note_shards(&run);
                }
            }
            Err(Error::Unreachable(_)) if last_answer.elapsed() < OUTAGE_MAX => {
                line.say("the cluster is unreachable; trying again");
            }
            Err(error) => return Err(error),
        }
    }
}

fn how_far(run: &Run) -> String {
    let ended = run.tasks.iter().filter(|task| task.state.is_final()).count();
    let running = run.tasks.iter().filter(|task| task.state == State::Running);
    let running = Vec::from_iter(running.map(|task| match &task.shards {
        Some(shards) => format!("{} ({})", task.path, progress(shards)),
        None => task.path.clone(),
    }));
    let now = match (running.is_empty(), &run.reason) {
        (true, Some(reason)) => reason.clone(),
        (true, None) => run.state.to_string(),
        (false, _) => format!("running {}", running.join(", ")),
    };
    format!("{ended} of {} tasks ended; {now}", run.tasks.len())
}

/// For a log, where a line cannot be rewritten.
fn note_shards(run: &Run) {
    for task in run.tasks.iter().filter(|task| task.state == State::Running) {
        task.shards
            .inspect(|shards| note(format_args!("{}: {}", task.full_name, progress(shards))));
    }
}
