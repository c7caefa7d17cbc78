//! Each job's list of its records, in order of id. It is cut into pages, and a page's key is the
//! lowest id that belongs on it. A line never moves to another page, so each write stands alone.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use serde::{Deserialize, Serialize};
use sled::{IVec, Tree};
use tickd_core::history::RunSummary;
use tickd_core::{Date, JobId, NamespaceId, RunId, Status, Timestamp, Trigger};

use super::keys;
use super::packs::Filing;
use super::trim::Trim;
use crate::codec::decode_flat;
use crate::{StoreError, encode};

/// A run that finishes long after its neighbours may still go between them.
const LINES_PER_PAGE: usize = 64;

/// Each number is the difference from one nearby, which takes a third of the room.
#[derive(Serialize, Deserialize)]
struct Line {
    /// These four from those of the line before.
    id: u64,
    sequence: i64,
    scheduled: i64,
    data_date: i32,
    /// These three from the scheduled time.
    last_slot: i64,
    created_at: i64,
    finished_at: Option<i64>,
    status: Status,
    trigger: Trigger,
    rerun_of: Option<RunId>,
}

/// Changes to one job's list, made in memory.
pub(super) struct Draft<'a> {
    tree: &'a Tree,
    job: JobId,
    pages: BTreeMap<u64, Page>,
}

#[derive(Default)]
struct Page {
    filings: Vec<Filing>,
    last_stored: Option<RunId>,
    is_changed: bool,
}

impl<'a> Draft<'a> {
    pub(super) fn new(tree: &'a Tree, job: JobId) -> Draft<'a> {
        Draft { tree, job, pages: BTreeMap::new() }
    }

    /// Lists or, with `false`, unlists each. They come in order of id.
    pub(super) fn change(&mut self, changes: &[(Filing, bool)]) -> Result<(), StoreError> {
        let mut rest = changes;
        while let Some((newest, _)) = rest.last() {
            let up_to = keys::pair(self.job.0, 0)..=keys::pair(self.job.0, newest.run().0);
            let start = self.load(self.tree.range(up_to).next_back())?.unwrap_or(0);
            let (earlier, own) = rest.split_at(rest.partition_point(|it| it.0.run().0 < start));
            let page = self.pages.entry(start).or_default();
            own.iter().for_each(|&(filing, is_listed)| page.change(filing, is_listed));
            rest = earlier;
        }
        Ok(())
    }

    /// Returns what it has unlisted.
    pub(super) fn trim(&mut self, trim: &Trim) -> Result<Vec<Filing>, StoreError> {
        let (mut gone, mut from) = (Vec::new(), 0);
        // A trim cuts the order of finishing in two. So once a record is within its limits, so is
        // every run that was created after that one had finished.
        let mut safe_after = Timestamp(i64::MAX);
        while let Some((start, page)) = self.page_from(from)? {
            let count = gone.len();
            gone.extend(page.filings.extract_if(.., |filing| trim.takes(filing)));
            page.is_changed |= gone.len() > count;
            let within = page.filings.iter().filter(|filing| !trim.reaches(filing));
            safe_after = within.filter_map(|it| it.summary.finished_at).fold(safe_after, Ord::min);
            if page.filings.last().is_some_and(|last| last.summary.created_at > safe_after) {
                break;
            }
            from = start + 1;
        }
        Ok(gone)
    }

    /// The key of each page that has changed, with its bytes unless it is to go.
    pub(super) fn finish(self) -> Vec<(Vec<u8>, Option<Vec<u8>>)> {
        let mut written = Vec::new();
        for (start, page) in self.pages.into_iter().filter(|(_, page)| page.is_changed) {
            let stay = page.filings.partition_point(|it| Some(it.run()) <= page.last_stored);
            let (own, more) =
                page.filings.split_at(stay.max(LINES_PER_PAGE).min(page.filings.len()));
            written.push((keys::pair(self.job.0, start), write_page(own)));
            for filings in more.chunks(LINES_PER_PAGE) {
                written.push((keys::pair(self.job.0, filings[0].run().0), write_page(filings)));
            }
        }
        written
    }

    fn page_from(&mut self, from: u64) -> Result<Option<(u64, &mut Page)>, StoreError> {
        // Only the page at 0 can be here and not in the tree.
        let start = if self.pages.contains_key(&from) {
            Some(from)
        } else {
            let onwards = keys::pair(self.job.0, from)..=keys::pair(self.job.0, u64::MAX);
            self.load(self.tree.range(onwards).next())?
        };
        Ok(start.map(|start| (start, self.pages.entry(start).or_default())))
    }

    fn load(
        &mut self,
        found: Option<sled::Result<(IVec, IVec)>>,
    ) -> Result<Option<u64>, StoreError> {
        let Some((key, bytes)) = found.transpose()? else { return Ok(None) };
        let start = keys::last_number(&key);
        if let Entry::Vacant(place) = self.pages.entry(start) {
            let filings = read_page(self.job, &bytes)?;
            place.insert(Page {
                last_stored: filings.last().map(Filing::run),
                filings,
                is_changed: false,
            });
        }
        Ok(Some(start))
    }
}

impl Page {
    fn change(&mut self, filing: Filing, is_listed: bool) {
        match (self.filings.binary_search_by_key(&filing.run(), Filing::run), is_listed) {
            (Ok(line), true) if self.filings[line] != filing => self.filings[line] = filing,
            (Err(line), true) => self.filings.insert(line, filing),
            (Ok(line), false) => _ = self.filings.remove(line),
            (Ok(_), true) | (Err(_), false) => return,
        }
        self.is_changed = true;
    }
}

/// The id, sequence, scheduled time and data date of the line before.
type Base = (u64, u64, i64, i32);

fn write_page(filings: &[Filing]) -> Option<Vec<u8>> {
    let mut base = Base::default();
    let lines = filings.iter().map(|&Filing { sequence, summary: run, .. }| {
        let before =
            std::mem::replace(&mut base, (run.id.0, sequence, run.scheduled.0, run.data_date.0));
        let since_slot = |at: Timestamp| at.0.wrapping_sub(run.scheduled.0);
        Line {
            id: run.id.0.wrapping_sub(before.0),
            sequence: sequence.wrapping_sub(before.1).cast_signed(),
            scheduled: run.scheduled.0.wrapping_sub(before.2),
            data_date: run.data_date.0.wrapping_sub(before.3),
            last_slot: since_slot(run.last_slot),
            created_at: since_slot(run.created_at),
            finished_at: run.finished_at.map(since_slot),
            status: run.status,
            trigger: run.trigger,
            rerun_of: run.rerun_of,
        }
    });
    Some(encode(&(filings.first()?.namespace, Vec::from_iter(lines))))
}

pub(super) fn read_page(job_id: JobId, bytes: &[u8]) -> Result<Vec<Filing>, StoreError> {
    let (namespace, lines): (NamespaceId, Vec<Line>) = decode_flat(bytes)?;
    let (mut id, mut sequence, mut scheduled, mut data_date) = Base::default();
    let filings = lines.into_iter().map(|line| {
        id = id.wrapping_add(line.id);
        sequence = sequence.wrapping_add_signed(line.sequence);
        scheduled = scheduled.wrapping_add(line.scheduled);
        data_date = data_date.wrapping_add(line.data_date);
        let after_slot = |millis| Timestamp(scheduled.wrapping_add(millis));
        let summary = RunSummary {
            id: RunId(id),
            job_id,
            status: line.status,
            trigger: line.trigger,
            rerun_of: line.rerun_of,
            scheduled: Timestamp(scheduled),
            last_slot: after_slot(line.last_slot),
            data_date: Date(data_date),
            created_at: after_slot(line.created_at),
            finished_at: line.finished_at.map(after_slot),
        };
        Filing { namespace, sequence, summary }
    });
    Ok(filings.collect())
}
