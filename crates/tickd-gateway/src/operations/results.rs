//! What a task delivers: its text, which is in the run, and its files, which are on its nodes.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream, StreamExt};
use tickd_api::rest::{FileQuery, FilesQuery, Output, OutputQuery, Page, ResultFile};
use tickd_core::{FinalState, Hold, Name, Run, RunId, Status, TaskIndex};
use tickd_replica::{LogError, View};

use super::gate::Sight;
use super::run_tasks::choose_task;
use super::{Operations, paging, records};
use crate::convert;
use crate::error::Error;

/// The files of one attempt, with its shard if the task is parallel.
type Left = (Option<u32>, Hold);

impl Operations {
    pub(crate) async fn output(&self, id: &str, query: OutputQuery) -> Result<Output, Error> {
        let id = records::parse_id(id)?;
        self.read(Sight::run(id), query.consistency, move |view| {
            let run = records::load(view, id)?;
            let index = choose_task(&run, query.task.as_deref())?;
            let (task, full_name) = (run.tasks.get(index), run.full_name(index, None));
            let state = convert::run::status(task.map_or(run.status(), |task| task.status()));
            let output = task.and_then(|task| task.output.as_deref());
            if run.is_parallel(index) {
                let shards = output.and_then(|list| serde_json::from_str(list).ok());
                return Ok(Output { full_name, state, text: None, shards });
            }
            let of_failure = || task?.latest_attempt()?.result.as_ref()?.output.as_deref();
            Ok(Output {
                full_name,
                state,
                text: output.or_else(of_failure).map(str::to_owned),
                shards: None,
            })
        })
        .await
    }

    /// The cursor is `SHARD.POSITION`, of the first file that is yet to come.
    pub async fn files(&self, id: &str, query: FilesQuery) -> Result<Page<ResultFile>, Error> {
        let (id, limit) = (records::parse_id(id)?, paging::limit(query.limit)?);
        let parse = |cursor: &str| {
            let (shard, position) = cursor.split_once('.')?;
            Some((shard.parse::<u32>().ok()?, position.parse::<usize>().ok()?))
        };
        let (first, seen) =
            query.cursor.as_deref().map_or(Some((0, 0)), parse).ok_or(Error::Cursor)?;
        let look = move |view: &View| left_by(view, id, query.task.as_deref(), first, limit + 1);
        let mut items = Vec::new();
        for (shard, hold) in self.read(Sight::run(id), query.consistency, look).await? {
            let number = shard.unwrap_or(0);
            let files =
                self.replica.list_files(&hold).await.map_err(|it| unreadable(&hold.node, it))?;
            for (position, file) in
                files.into_iter().enumerate().skip(if number == first { seen } else { 0 })
            {
                if items.len() == limit {
                    return Ok(Page { items, next: Some(format!("{number}.{position}")) });
                }
                let node = hold.node.to_string();
                items.push(ResultFile {
                    shard,
                    name: file.name,
                    bytes: file.bytes,
                    crc32: file.checksum,
                    node,
                });
            }
        }
        Ok(Page { items, next: None })
    }

    /// Whatever can be known to be wrong is an error here, before the first byte is sent.
    pub async fn file(
        &self,
        id: &str,
        query: FileQuery,
    ) -> Result<BoxStream<'static, Result<Bytes, Error>>, Error> {
        let (id, FileQuery { task, shard, name, consistency }) = (records::parse_id(id)?, query);
        if name.is_empty() {
            return Err(Error::Empty("name"));
        }
        let look = move |view: &View| left_by(view, id, task.as_deref(), shard.unwrap_or(0), 1);
        let left = self
            .read(Sight::run(id), consistency, look)
            .await?
            .pop()
            .filter(|left| left.0 == shard);
        let (_, hold) = left.ok_or(Error::NoFiles)?;
        let first = self
            .replica
            .read_file(&hold, &name, 0)
            .await
            .map_err(|it| unreadable(&hold.node, it))?;
        let reading =
            (self.replica.clone(), hold, name, (!first.caught_up).then_some(first.next_offset));
        let rest = stream::try_unfold(reading, |(replica, hold, name, offset)| async move {
            let Some(offset) = offset else { return Ok(None) };
            let chunk = replica
                .read_file(&hold, &name, offset)
                .await
                .map_err(|it| unreadable(&hold.node, it))?;
            let offset = (!chunk.caught_up).then_some(chunk.next_offset);
            Ok(Some((chunk.data, (replica, hold, name, offset))))
        });
        Ok(self.while_admitted(stream::iter([Ok(first.data)]).chain(rest)))
    }
}

/// At most `limit`, from the shard `first` on.
fn left_by(
    view: &View,
    id: RunId,
    path: Option<&str>,
    first: u32,
    limit: usize,
) -> Result<Vec<Left>, Error> {
    let (run, task) = maker(view, id, path)?;
    let Some(shards) = run.shards(task) else {
        let attempt = run.tasks.get(task).and_then(|task| task.attempts.last());
        let hold = attempt.and_then(|attempt| {
            let product = *attempt.result.as_ref()?.product.clone()?;
            Some(Hold { run: run.id, token: attempt.token, node: attempt.node.clone(), product })
        });
        return Ok(hold.map(|hold| (None, hold)).into_iter().collect());
    };
    let holds = shards.holds.range(first..).filter(|(_, hold)| hold.product.files > 0);
    let left = holds.take(limit).map(|(&shard, hold)| match shards.is_missing(shard) {
        true => Err(Error::FilesFreed(run.definition.tasks[task].path.clone())),
        false => Ok((shards.is_parallel.then_some(shard), hold.clone())),
    });
    left.collect()
}

/// The run that has the task's attempts or shards: this one, or one whose success it took over.
fn maker(view: &View, id: RunId, path: Option<&str>) -> Result<(Arc<Run>, TaskIndex), Error> {
    let mut run = records::load(view, id)?;
    let mut index = choose_task(&run, path)?;
    while let Some((task, old)) = run.tasks.get(index).zip(run.rerun_of.filter(|&old| old < run.id))
        && task.status() == Status::Final(FinalState::Succeeded)
        && task.attempts.is_empty()
        && task.shards.is_none()
    {
        let old = records::load(view, old)?;
        index = choose_task(&old, Some(&run.definition.tasks[index].path))?;
        run = old;
    }
    Ok((run, index))
}

fn unreadable(node: &Name, error: LogError) -> Error {
    match error {
        LogError::NodeDown => Error::HolderDown(node.clone()),
        LogError::Unreadable(cause) => Error::FileUnreadable { node: node.clone(), cause },
    }
}
