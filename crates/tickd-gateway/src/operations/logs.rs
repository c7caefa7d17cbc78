//! A task's own output, fetched from its node one chunk at a time as the reader takes it.

use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream, StreamExt};
use tickd_api::rest::{Consistency, LogsQuery};
use tickd_core::{BALANCE, FencingToken, Name, Run, RunId, TaskIndex, query};
use tickd_replica::{LogChunk, LogError, Replica, View};

use super::gate::Sight;
use super::run_tasks::choose_task;
use super::{Operations, records};
use crate::error::Error;

/// How often a follower looks whether its attempt has started.
const START_POLL: Duration = Duration::from_millis(100);

const TAIL_BYTES: u64 = 128 << 10;

/// The log of one attempt.
struct Log {
    run: RunId,
    token: FencingToken,
    node: Name,
    /// The cluster has not heard that the node accepted it, so there may be no log yet.
    is_pending: bool,
}

/// Some of a log, for a reader who comes back for more.
pub struct LogPart {
    pub data: Bytes,
    pub next_offset: u64,
    /// Whether there is, or may yet be, more.
    pub goes_on: bool,
    /// The log was asked for from its end, and is longer than this.
    pub lacks_start: bool,
}

impl Operations {
    /// From `offset` on, waiting up to a second for a log to grow; or without one, its end.
    pub async fn log_part(
        &self,
        id: &str,
        query: LogsQuery,
        offset: Option<u64>,
    ) -> Result<LogPart, Error> {
        let log = self.wait_for_log(records::parse_id(id)?, query).await?;
        let start = match offset {
            Some(offset) => offset,
            None => log.length(&self.replica).await?.saturating_sub(TAIL_BYTES),
        };
        let chunk = log.read(&self.replica, start, offset.is_some()).await?;
        let goes_on = log.is_pending || resume_at(&chunk, true).is_some();
        let lacks_start = offset.is_none() && start > 0;
        Ok(LogPart { data: chunk.data, next_offset: chunk.next_offset, goes_on, lacks_start })
    }

    /// Whatever can be known to be wrong is an error here, before the first byte is sent.
    pub async fn log(
        &self,
        id: &str,
        query: LogsQuery,
    ) -> Result<BoxStream<'static, Result<Bytes, Error>>, Error> {
        let follow = query.follow;
        let log = self.wait_for_log(records::parse_id(id)?, query).await?;
        let first = match log.read(&self.replica, 0, false).await {
            Err(Error::LogUnreadable { .. }) if log.is_pending => {
                return Ok(stream::empty().boxed());
            }
            first => first?,
        };
        let reading = (self.replica.clone(), log, resume_at(&first, follow));
        let rest = stream::try_unfold(reading, move |(replica, log, offset)| async move {
            let Some(offset) = offset else { return Ok(None) };
            let chunk = log.read(&replica, offset, follow).await?;
            let offset = resume_at(&chunk, follow);
            Ok(Some((chunk.data, (replica, log, offset))))
        });
        Ok(self.while_admitted(stream::iter([Ok(first.data)]).chain(rest)))
    }

    async fn wait_for_log(&self, run: RunId, query: LogsQuery) -> Result<Log, Error> {
        let mut consistency = query.consistency;
        loop {
            let query = query.clone();
            let look = move |view: &View| locate(view, run, &query);
            if let Some(log) = self.read(Sight::run(run), consistency, look).await? {
                return Ok(log);
            }
            // This replica's state only moves on from the first look, and an election must not
            // end the wait.
            consistency = Some(Consistency::Stale);
            tokio::time::sleep(START_POLL).await;
        }
    }
}

impl Log {
    /// Found by doubling and then halving, so a long log takes few more reads than a short one.
    async fn length(&self, replica: &Replica) -> Result<u64, Error> {
        let (mut at_least, mut at_most, mut probe) = (0, u64::MAX, 0);
        while at_least < at_most {
            match self.read(replica, probe, false).await? {
                chunk if chunk.data.is_empty() => at_most = probe,
                chunk if chunk.caught_up => return Ok(chunk.next_offset),
                chunk => at_least = chunk.next_offset,
            }
            probe = at_least.saturating_mul(2).min(at_least.midpoint(at_most));
        }
        Ok(at_least)
    }

    async fn read(&self, replica: &Replica, offset: u64, wait: bool) -> Result<LogChunk, Error> {
        let chunk = replica.read_log(&self.node, self.run, self.token, offset, wait).await;
        chunk.map_err(|error| match error {
            LogError::NodeDown => Error::NodeDown(self.node.clone()),
            LogError::Unreadable(cause) => Error::LogUnreadable { node: self.node.clone(), cause },
        })
    }
}

fn resume_at(chunk: &LogChunk, follow: bool) -> Option<u64> {
    (!chunk.caught_up || (follow && chunk.growing)).then_some(chunk.next_offset)
}

/// `None` while a follower's attempt may still start.
fn locate(view: &View, id: RunId, query: &LogsQuery) -> Result<Option<Log>, Error> {
    let run = records::load(view, id)?;
    let index = choose_task(&run, query.task.as_deref())?;
    let task = run.tasks.get(index);
    let attempts = records::attempts(view, &run, index, choose_shard(&run, index, query)?)?;
    let number = query.attempt.unwrap_or(attempts.len().max(1));
    let Some(attempt) = number.checked_sub(1).and_then(|position| attempts.get(position)) else {
        let may_come = number > 0 && task.is_some_and(|task| task.ending.is_none());
        if query.follow && may_come && run.ending().is_none() {
            return Ok(None);
        }
        let task = run.definition.tasks[index].path.clone();
        return Err(Error::NoAttempt { run: id, task, number, made: attempts.len() });
    };
    if !query::log_is_kept(&view.state, &run, index) {
        return Err(Error::LogDeleted);
    }
    let is_pending = attempt.started_at.is_none() && attempt.result.is_none();
    let log = Log { run: id, token: attempt.token, node: attempt.node.clone(), is_pending };
    Ok((!(query.follow && is_pending)).then_some(log))
}

/// Before its turn a task has no shards yet, and any may still come.
fn choose_shard(run: &Run, task: TaskIndex, query: &LogsQuery) -> Result<Option<u32>, Error> {
    let (definition, count) = (&run.definition.tasks[task], run.shards(task).map(|it| it.count));
    match (query.shard, query.balance) {
        (Some(_), true) => Err(Error::Exclusive("shard", "balance")),
        (None, true) if definition.shuffle().is_none() => {
            Err(Error::OnlyWith("balance", "a `shuffle`"))
        }
        (None, true) => Ok(Some(BALANCE)),
        (Some(_), _) if definition.parallel.is_none() => {
            Err(Error::OnlyWith("shard", "a parallel task"))
        }
        (Some(shard), _) if shard >= count.unwrap_or(BALANCE) => {
            Err(Error::NoShard { task: definition.path.clone(), shard })
        }
        (Some(shard), _) => Ok(Some(shard)),
        (None, _) if definition.parallel.is_some() && count != Some(1) => {
            Err(Error::ShardRequired(definition.path.clone()))
        }
        (None, _) => Ok(count.map(|_| 0)),
    }
}
