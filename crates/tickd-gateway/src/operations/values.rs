//! The state that a job keeps between runs. The job's attempts may use it while their leases hold.

use std::sync::Arc;

use tickd_api::check_name;
use tickd_api::rest::{Consistency, Page, PageQuery, PutValue, ReadQuery, StateEntry};
use tickd_core::{Caller, Command, Key, Name, Resource};

use super::gate::Sight;
use super::{LINEARIZABLE, Operations, Write, paging};
use crate::error::Error;

impl Operations {
    pub async fn values(&self, job: Key, query: PageQuery) -> Result<Page<StateEntry>, Error> {
        let rest = paging::names_after(query.cursor.as_deref())?;
        self.read(Sight::StateOf(job.clone()), self.consistency(query.consistency), move |view| {
            let values = view.state.job(&job)?.values.range(rest);
            paging::page_by_name(query.limit, values, |key, value| Some(entry(key, value)))
        })
        .await
    }

    pub async fn value(&self, job: Key, key: Name, query: ReadQuery) -> Result<StateEntry, Error> {
        let state = self
            .view(Sight::StateOf(job.clone()), self.consistency(query.consistency))
            .await?
            .state;
        let found = state.job(&job)?.values.get(&key).map(|value| entry(&key, value));
        found.ok_or_else(|| Error::not_found(Resource::Value(job, key)))
    }

    pub async fn put_value(
        &self,
        write: Write,
        job: Key,
        key: Name,
        PutValue { value }: PutValue,
    ) -> Result<StateEntry, Error> {
        check_name(&key)?;
        self.set_value(write, job, key.clone(), Some(value.as_str().into())).await?;
        Ok(StateEntry { key: key.to_string(), value })
    }

    pub async fn delete_value(&self, write: Write, job: Key, key: Name) -> Result<(), Error> {
        self.set_value(write, job, key, None).await
    }

    async fn set_value(
        &self,
        write: Write,
        job: Key,
        key: Name,
        value: Option<Arc<str>>,
    ) -> Result<(), Error> {
        write.refuse_precondition()?;
        let fence = match self.rights.caller {
            Caller::Attempt(token) => Some(token),
            _ => None,
        };
        self.write(&write, Command::SetValue { job, key, value, fence }).await.map(drop)
    }

    /// A stale view cannot say that a lease still holds.
    fn consistency(&self, asked: Option<Consistency>) -> Option<Consistency> {
        if matches!(self.rights.caller, Caller::Attempt(_)) { LINEARIZABLE } else { asked }
    }
}

fn entry(key: &str, value: &str) -> StateEntry {
    StateEntry { key: key.to_owned(), value: value.to_owned() }
}
