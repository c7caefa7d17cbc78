//! Finished runs and closed periods, in sled.
//!
//! One thread writes, and any number read. Nothing here is a transaction: after a crash sled keeps
//! some first part of what was done, so each write is ordered to be harmless when cut short, and to
//! be completed by doing it again.

mod attempts;
mod audit;
mod batch;
mod database;
mod keys;
mod lists;
mod packs;
mod transfer;
mod trim;
mod values;
mod writer;

use std::sync::Arc;

use tickd_core::history::RunSummary;
use tickd_core::{JobId, NamespaceId, Period, Run, RunId, Timestamp};

use self::database::Database;
use self::packs::{Filing, pack_of};
pub(crate) use self::writer::{Progress, Writer};
use crate::{Folder, StoreError, decode};

/// Every method blocks on the disk.
#[derive(Clone)]
pub struct History(Arc<Database>);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Job(JobId),
    Namespace(NamespaceId),
}

impl History {
    pub(crate) fn open(folder: Arc<Folder>) -> Result<History, StoreError> {
        Ok(History(Arc::new(Database::open(folder)?)))
    }

    pub fn run(&self, id: RunId) -> Result<Option<Run>, StoreError> {
        Ok(self.0.record(id)?.map(|(_, record)| decode(&record)).transpose()?)
    }

    /// Newest first. A listed run may fail to load: it can be trimmed meanwhile, and after a crash a
    /// job's list lags behind its records until the replica has caught up.
    pub fn runs(
        &self,
        scope: Scope,
        before: Option<RunId>,
    ) -> impl Iterator<Item = Result<RunSummary, StoreError>> + use<> {
        let (database, end) = (self.0.clone(), before.unwrap_or(RunId(u64::MAX)));
        let (tree, owner, last) = match scope {
            Scope::Job(job) => (&database.lists, job.0, end.0),
            Scope::Namespace(namespace) => (&database.marks, namespace.0, pack_of(end)),
        };
        let entries = tree.range(keys::pair(owner, 0)..=keys::pair(owner, last));
        let parts = entries.rev().map(move |entry| {
            let (key, value) = entry?;
            let filings = match scope {
                Scope::Job(job) => lists::read_page(job, &value)?,
                Scope::Namespace(id) => {
                    let pack = database.pack(keys::last_number(&key))?.into_iter();
                    pack.map(|it| it.filing).filter(|it| it.namespace == id).collect()
                }
            };
            Ok(filings.into_iter().rev().map(|it| it.summary).filter(move |it| it.id < end))
        });
        parts.flat_map(each)
    }

    /// The closed periods of a job, or of one of its tasks, that start in `from..to`. Oldest first.
    pub fn periods(
        &self,
        job: JobId,
        task: Option<&str>,
        from: Timestamp,
        to: Timestamp,
    ) -> impl Iterator<Item = Result<Period, StoreError>> + use<> {
        let range = keys::period(job, task, from)..keys::period(job, task, to.max(from));
        self.0.periods.range(range).map(|entry| Ok(decode(&entry?.1)?))
    }

    /// The job's records with a sequence below `before`, each with its sequence. Oldest first.
    pub(crate) fn records(
        &self,
        job: JobId,
        before: u64,
    ) -> impl Iterator<Item = Result<(u64, Run), StoreError>> {
        let pages = self.0.lists.scan_prefix(keys::number(job.0)).values();
        let filings = pages.map(move |page| lists::read_page(job, &page?)).flat_map(each);
        filings.filter_map(move |filing| match filing {
            Ok(it) if it.sequence >= before => None,
            Ok(it) => self.listed_record(it).transpose(),
            Err(error) => Some(Err(error)),
        })
    }

    /// A line that has outlived its record may name an id that a restore has given to another job.
    fn listed_record(&self, line: Filing) -> Result<Option<(u64, Run)>, StoreError> {
        let own = self.run(line.run())?.filter(|run| run.job_id == line.summary.job_id);
        Ok(own.map(|run| (line.sequence, run)))
    }

    /// Makes all that has been written survive a power cut.
    pub(crate) fn sync(&self) -> Result<(), StoreError> {
        self.0.sync()
    }
}

/// The items, or else the one error.
fn each<T, E>(items: Result<impl IntoIterator<Item = T>, E>) -> impl Iterator<Item = Result<T, E>> {
    let (items, error) =
        items.map_or_else(|error| (None, Some(error)), |items| (Some(items), None));
    items.into_iter().flatten().map(Ok).chain(error.map(Err))
}

#[cfg(test)]
mod tests;
