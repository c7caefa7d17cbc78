//! Executing what apply writes. Records and trims are gathered first, since each pack and each job's
//! list is then written once for all of them.
//!
//! Keys are deleted one by one: as a batch of sled's, a million of them take gigabytes of memory.

use std::collections::BTreeMap;
use std::mem::take;

use bytes::Bytes;
use tickd_core::history::Write;
use tickd_core::{JobId, Run, RunId, Timestamp};

use super::lists::Draft;
use super::packs::{Change, Filing};
use super::trim::Trim;
use super::{Database, keys};
use crate::{StoreError, decode, encode};

const RECORD_BYTES_MAX: usize = 48 << 20;
const JOBS_MAX: usize = 1 << 16;

/// Nothing that it holds can be read before [`Batch::flush`].
pub(super) struct Batch<'a> {
    database: &'a Database,
    changes: BTreeMap<RunId, Change>,
    record_bytes: usize,
    jobs: BTreeMap<JobId, Pending>,
    /// A restore may go on to give the ids of the forgotten runs to others.
    forgets: bool,
}

#[derive(Default)]
struct Pending {
    /// Each with whether it is to be listed.
    filings: Vec<(Filing, bool)>,
    trim: Option<Trim>,
}

impl<'a> Batch<'a> {
    pub(super) fn new(database: &'a Database) -> Batch<'a> {
        let (changes, jobs) = Default::default();
        Batch { database, changes, record_bytes: 0, jobs, forgets: false }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.jobs.is_empty()
    }

    pub(super) fn execute(&mut self, write: &Write) -> Result<(), StoreError> {
        let database = self.database;
        if self.forgets && matches!(write, Write::Record { .. } | Write::Attempts { .. }) {
            self.flush()?;
        }
        match write {
            Write::Record { run, sequence } => {
                self.put(Filing::of(run, *sequence), encode(run).into())
            }
            Write::LateResult { run, token, node, result } => {
                self.amend(*run, |run| run.keep_late_result(*token, node, result))
            }
            &Write::Trim { job, before_sequence, finished_before, keep } => {
                self.trim(job, Trim { before_sequence, finished_before, keep })
            }
            Write::Period { job, task, period, keep_from } => {
                let key = |start| keys::period(*job, task.as_deref(), start);
                database.periods.insert(key(period.start), encode(period))?;
                let old = keep_from.map(|from| key(Timestamp(i64::MIN))..key(from));
                old.map_or(Ok(()), |old| database.remove_periods(database.periods.range(old)))
            }
            Write::Attempts { run, task, shard, attempts } => {
                database.put_attempts(*run, *task, *shard, attempts)
            }
            Write::ForgetAttempts { run } => database.remove_attempts_of(&[*run]),
            Write::Audit(record) => database.put_audit(record),
            Write::TrimAudit { before_id, book, through_count } => {
                database.trim_audit(*before_id, book, *through_count)
            }
            Write::Forget { job } => {
                self.trim(*job, Trim::ALL)?;
                self.forgets = true;
                database.remove_periods(database.periods.scan_prefix(keys::number(job.0)))
            }
        }
    }

    pub(super) fn put(&mut self, filing: Filing, record: Bytes) -> Result<(), StoreError> {
        self.make_room(filing.summary.job_id, |earlier| earlier.reaches(&filing))?;
        self.record_bytes += record.len() + size_of::<Change>();
        self.changes.insert(filing.run(), Change { filing, record: Some(record) });
        self.jobs.entry(filing.summary.job_id).or_default().filings.push((filing, true));
        Ok(())
    }

    pub(super) fn remove(&mut self, filing: Filing) -> Result<(), StoreError> {
        self.make_room(filing.summary.job_id, |_| false)?;
        self.record_bytes += size_of::<Change>();
        self.changes.insert(filing.run(), Change { filing, record: None });
        self.jobs.entry(filing.summary.job_id).or_default().filings.push((filing, false));
        Ok(())
    }

    /// Rewrites a record, if there is one and `change` says that it has changed it. It does not end
    /// the batch, since a new leader may be sent thousands of late results.
    fn amend(
        &mut self,
        id: RunId,
        change: impl FnOnce(&mut Run) -> bool,
    ) -> Result<(), StoreError> {
        let amended = |record: &[u8]| -> Result<Option<Bytes>, StoreError> {
            let mut run: Run = decode(record)?;
            Ok(change(&mut run).then(|| encode(&run).into()))
        };
        if let Some(Change { record: Some(gathered), .. }) = self.changes.get_mut(&id) {
            if let Some(record) = amended(gathered)? {
                *gathered = record;
            }
        } else if let Some((filing, stored)) = self.database.record(id)?
            && let Some(record) = amended(&stored)?
        {
            self.database.change_packs(&[Change { filing, record: Some(record) }])?;
        }
        Ok(())
    }

    fn trim(&mut self, job: JobId, trim: Trim) -> Result<(), StoreError> {
        self.make_room(job, |earlier| !trim.includes(earlier))?;
        self.jobs.entry(job).or_default().trim = Some(trim);
        Ok(())
    }

    /// A job's one trim comes last, which must end as if each had come in its turn.
    fn make_room(
        &mut self,
        job: JobId,
        conflicts: impl Fn(&Trim) -> bool,
    ) -> Result<(), StoreError> {
        let is_full = self.record_bytes >= RECORD_BYTES_MAX || self.jobs.len() >= JOBS_MAX;
        let trim = self.jobs.get(&job).and_then(|pending| pending.trim.as_ref());
        if is_full || trim.is_some_and(conflicts) { self.flush() } else { Ok(()) }
    }

    /// The lists come last: while one has a run that was trimmed, a repeat of the trim finds it.
    pub(super) fn flush(&mut self) -> Result<(), StoreError> {
        let (lists, mut pages) = (&self.database.lists, Vec::new());
        (self.record_bytes, self.forgets) = (0, false);
        for (job, Pending { mut filings, trim }) in take(&mut self.jobs) {
            let mut list = Draft::new(lists, job);
            filings.sort_by_key(|(filing, _)| filing.run());
            list.change(&filings)?;
            for filing in trim.map(|trim| list.trim(&trim)).transpose()?.unwrap_or_default() {
                self.changes.insert(filing.run(), Change { filing, record: None });
            }
            pages.extend(list.finish());
        }
        self.database.change_packs(&Vec::from_iter(take(&mut self.changes).into_values()))?;
        for (key, page) in pages {
            match page {
                Some(page) => lists.insert(key, page)?,
                None => lists.remove(key)?,
            };
        }
        Ok(())
    }
}
