//! The shards of a parallel task.

use tickd_api::rest::{PageQuery, Shard, ShardCounts, ShardsQuery, State};

use super::view::outcome;
use crate::commands::print::{or_dash, took};
use crate::commands::session::Listing;
use crate::commands::values::task_path;
use crate::failure::Failure;

const ROWS_DEFAULT: usize = 100;

#[derive(clap::Args)]
pub(crate) struct ShardsArgs {
    /// The run's id
    id: String,
    /// The task's path, unless the run has only one
    #[arg(value_parser = task_path)]
    task: Option<String>,
    /// pending, running, succeeded, failed, lost or cancelled
    #[arg(long)]
    state: Option<State>,
    /// Begin at this shard
    #[arg(long, value_name = "N")]
    first: Option<u32>,
    #[command(flatten)]
    listing: Listing,
}

pub(super) async fn list(
    ShardsArgs { id, task, state, first, listing }: ShardsArgs,
) -> Result<(), Failure> {
    let mut session = listing.open()?;
    session.limit.get_or_insert(ROWS_DEFAULT);
    let fetch = async |PageQuery { limit, cursor, consistency }| {
        let query = ShardsQuery { task: task.clone(), state, first, limit, cursor, consistency };
        session.client.shards(&id, &query).await
    };
    let headings =
        ["SHARD", "STATE", "TOOK", "ATTEMPTS", "NODE", "FILES", "BYTES", "ITEM", "DETAIL"];
    session.print_page(&session.collect(fetch).await?, headings, |shard: &Shard| {
        let last = shard.attempts.last();
        [
            shard.full_name.clone(),
            shard.state.to_string(),
            or_dash(last.map(|it| took(it.started_at, it.finished_at))),
            shard.attempts.len().to_string(),
            or_dash(last.map(|attempt| &attempt.node).or(shard.pinned_to.as_ref())),
            shard.files.to_string(),
            shard.bytes.to_string(),
            or_dash(shard.item.as_ref()),
            or_dash(last.and_then(outcome)),
        ]
    })
}

/// Such as `7 of 10 shards succeeded, 2 running, 1 failed`.
pub(super) fn progress(shards: &ShardCounts) -> String {
    let others = [
        ("running", shards.running),
        ("failed", shards.failed),
        ("lost", shards.lost),
        ("cancelled", shards.cancelled),
    ];
    let done = format!("{} of {} shards succeeded", shards.succeeded, shards.count);
    others
        .iter()
        .filter(|it| it.1 > 0)
        .fold(done, |text, (word, count)| format!("{text}, {count} {word}"))
}
