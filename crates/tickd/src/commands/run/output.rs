//! What a task produced: its log and its result. Both are printed exactly as it wrote them.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use tickd_api::rest::{LogsQuery, Output, OutputQuery};

use crate::commands::print::{harmless, note, print_bytes};
use crate::commands::session::Reading;
use crate::commands::values::task_path;
use crate::failure::Failure;
use crate::format::Format;

#[derive(clap::Args)]
pub(crate) struct LogsArgs {
    /// The run's id
    id: String,
    /// The task's path, unless the run has only one with a command
    #[arg(long, value_name = "PATH", value_parser = task_path)]
    task: Option<String>,
    /// Which shard of a parallel task, from 0
    #[arg(long, value_name = "N")]
    shard: Option<u32>,
    /// The log of a shuffle's balance command
    #[arg(long, conflicts_with = "shard")]
    balance: bool,
    /// Which attempt, from 1 [default: the latest]
    #[arg(long, value_name = "N")]
    attempt: Option<usize>,
    /// Wait for the attempt to start, and keep printing until it ends
    #[arg(short, long)]
    follow: bool,
    #[command(flatten)]
    reading: Reading,
}

#[derive(clap::Args)]
pub(crate) struct OutputArgs {
    /// The run's id
    id: String,
    /// The task's path, unless the run has only one
    #[arg(value_parser = task_path)]
    task: Option<String>,
    /// Fetch the files that the task left in TICKD_PARTITIONS_OUT into this folder
    #[arg(long, value_name = "DIR")]
    to: Option<PathBuf>,
    /// Only the files of this name. `run files` lists them
    #[arg(long, value_name = "NAME", requires = "to")]
    file: Option<String>,
    #[command(flatten)]
    reading: Reading,
}

pub(super) async fn logs(args: LogsArgs) -> Result<(), Failure> {
    let LogsArgs { id, task, shard, balance, attempt, follow, reading } = args;
    let session = reading.open()?;
    if session.format == Format::Json {
        return Err(Failure::usage("a log is bytes, and has no JSON form; leave out -o json"));
    }
    let query =
        LogsQuery { task, shard, balance, attempt, follow, consistency: session.consistency };
    let mut logs = session.client.logs(&id, &query).await?;
    let mut is_empty = true;
    while let Some(chunk) = logs.next_chunk().await? {
        is_empty &= chunk.is_empty();
        print_bytes(chunk)?;
    }
    if is_empty {
        // A node keeps no file for an attempt without output, and so cannot tell.
        note(
            "The log is empty: nothing was printed, or the node's data folder was replaced since.",
        );
    }
    Ok(())
}

pub(super) async fn result(
    OutputArgs { id, task, to, file, reading }: OutputArgs,
) -> Result<(), Failure> {
    let session = reading.open()?;
    let query = OutputQuery { task, consistency: session.consistency };
    let output = session.client.output(&id, &query).await?;
    if let Some(folder) = to {
        return super::files::fetch(&id, query.task, file, &output, &folder, &session).await;
    }
    let text = text_of(&output)?;
    match session.format {
        Format::Table if !io::stdout().is_terminal() => print_bytes(text),
        _ => session.print(&output, text.trim_end()),
    }
}

/// The results of shards follow each other, each on lines of its own.
pub(super) fn text_of(output: &Output) -> Result<String, Failure> {
    let lines = |text: &String| format!("{}\n", text.strip_suffix('\n').unwrap_or(text));
    let joined = output.shards.as_ref().map(|shards| shards.iter().flatten().map(lines).collect());
    joined.or_else(|| output.text.clone()).ok_or_else(|| {
        Failure::failed(format_args!(
            "{} has no result; its state is {}",
            harmless(&output.full_name),
            output.state
        ))
    })
}
