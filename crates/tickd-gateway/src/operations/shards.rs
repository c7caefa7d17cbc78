//! Pages through the shards of a parallel task.

use tickd_api::rest::{Page, Shard, ShardsQuery};

use super::gate::Sight;
use super::paging::{self, Candidate};
use super::run_tasks::choose_task;
use super::{Operations, records};
use crate::convert::shard;
use crate::error::Error;

impl Operations {
    /// There are none before the task's turn has come.
    pub async fn shards(&self, id: &str, query: ShardsQuery) -> Result<Page<Shard>, Error> {
        let id = records::parse_id(id)?;
        let past: Option<u32> = paging::number(query.cursor.as_deref())?;
        let first = past.map(|past| past.saturating_add(1)).max(query.first).unwrap_or(0);
        self.read(Sight::run(id), query.consistency, move |view| {
            let run = records::load(view, id)?;
            let task = choose_task(&run, query.task.as_deref())?;
            if run.definition.tasks[task].parallel.is_none() {
                return Err(Error::NotParallel(run.definition.tasks[task].path.clone()));
            }
            let all = run
                .shards(task)
                .into_iter()
                .flat_map(|it| (first..it.count).map(move |index| (it, index)));
            let is_wanted = |&(shards, index): &_| {
                query.state.is_none_or(|state| state == shard::state(&run, task, shards, index))
            };
            let candidates = all.filter(is_wanted).map(|(shards, index)| {
                let made = records::attempts(view, &run, task, Some(index))?;
                Ok(Candidate {
                    cursor: index.to_string(),
                    item: Some(shard::shard(&run, task, shards, index, &made)),
                })
            });
            paging::page(query.limit, candidates)
        })
        .await
    }
}
