//! Copying history to a replica that fell behind the log.
//!
//! sled cannot be read as of one moment, so the copy has every write up to the snapshot and any of
//! the later ones. That is enough: the receiver goes on to execute all the later ones itself.

use std::io;
use std::ops::Bound;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use sled::Tree;
use tickd_core::{JobId, RunSet};

use super::batch::Batch;
use super::packs::Filing;
use super::{History, keys, lists};
use crate::checked_file::{FileReader, FileWriter};
use crate::{StoreError, decode};

/// Each kind comes in the order of its keys, and runs in that of their ids.
#[derive(Serialize, Deserialize)]
enum Item {
    End,
    Run { filing: Filing, record: Bytes },
    Period { key: Bytes, period: Bytes },
    Attempt { key: Bytes, chunk: Bytes },
    Audit { key: Bytes, record: Bytes },
}

impl History {
    pub(crate) fn export(&self, out: impl io::Write) -> io::Result<()> {
        let mut out = FileWriter::new(out)?;
        for packed in self.0.all_packed() {
            if let Some((filing, record)) = self.0.unpack(packed?)? {
                out.write(&Item::Run { filing, record })?;
            }
        }
        for entry in &self.0.periods {
            let (key, period) = entry?;
            out.write(&Item::Period { key: key.to_vec().into(), period: period.to_vec().into() })?;
        }
        for entry in &self.0.attempts {
            let (key, chunk) = entry?;
            out.write(&Item::Attempt { key: key.to_vec().into(), chunk: chunk.to_vec().into() })?;
        }
        for entry in &self.0.audit {
            let (key, record) = entry?;
            out.write(&Item::Audit { key: key.to_vec().into(), record: record.to_vec().into() })?;
        }
        out.write(&Item::End)?;
        out.finish()
    }

    /// Makes this history equal to an exported one, holding one batch in memory at a time.
    pub(super) fn merge(&self, mut exported: FileReader) -> Result<(), StoreError> {
        let database = &self.0;
        let mut periods = Gaps { tree: &database.periods, last: Bound::Unbounded };
        let mut attempts = Gaps { tree: &database.attempts, last: Bound::Unbounded };
        let mut audit = Gaps { tree: &database.audit, last: Bound::Unbounded };
        // Removing a run takes its attempts along, so that must not come later.
        let mut item = self.merge_runs(&mut exported)?;
        loop {
            match item {
                Item::Run { .. } => unreachable!("runs are exported first"),
                Item::Period { key, period } => {
                    database.remove_periods(periods.up_to(Bound::Excluded(key.to_vec())))?;
                    database.periods.insert(key, &*period)?;
                }
                Item::Attempt { key, chunk } => {
                    database.remove_attempts(attempts.up_to(Bound::Excluded(key.to_vec())))?;
                    database.attempts.insert(key, &*chunk)?;
                }
                Item::Audit { key, record } => {
                    database.remove_audit(audit.up_to(Bound::Excluded(key.to_vec())))?;
                    database.put_audit(&decode(&record)?)?;
                }
                Item::End => {
                    database.remove_audit(audit.up_to(Bound::Unbounded))?;
                    database.remove_attempts(attempts.up_to(Bound::Unbounded))?;
                    return database.remove_periods(periods.up_to(Bound::Unbounded));
                }
            }
            item = exported.read()?;
        }
    }

    /// Returns the item that follows the runs.
    fn merge_runs(&self, exported: &mut FileReader) -> Result<Item, StoreError> {
        let (mut batch, mut kept) = (Batch::new(&self.0), RunSet::default());
        let mut own = self.0.all_packed().map(|packed| packed.map(|it| it.filing)).peekable();
        loop {
            let item = exported.read()?;
            let theirs = if let Item::Run { filing, .. } = item { Some(filing) } else { None };
            let is_ahead = |own: &Filing| theirs.is_some_and(|theirs| own.run() > theirs.run());
            while let Some(filing) = own.next_if(|own| !own.as_ref().is_ok_and(is_ahead)) {
                let outdated = Some(filing?).filter(|&filing| Some(filing) != theirs);
                outdated.map_or(Ok(()), |filing| batch.remove(filing))?;
            }
            let Item::Run { filing, record } = item else {
                batch.flush()?;
                return self.unlist_all_but(&kept).map(|()| item);
            };
            kept.insert(filing.run());
            batch.put(filing, record)?;
        }
    }

    /// A crash can leave lines whose records have left their packs. Replaying the log would repeat
    /// the trims that remove them, but a merge takes the place of those entries.
    fn unlist_all_but(&self, kept: &RunSet) -> Result<(), StoreError> {
        let mut batch = Batch::new(&self.0);
        for entry in &self.0.lists {
            let (key, page) = entry?;
            let lines = lists::read_page(JobId(keys::first_number(&key)), &page)?;
            for filing in lines.into_iter().filter(|it| !kept.contains(it.run())) {
                batch.remove(filing)?;
            }
        }
        batch.flush()
    }
}

/// Finds what a tree has between one exported key and the next, which is what the export lacks.
struct Gaps<'a> {
    tree: &'a Tree,
    last: Bound<Vec<u8>>,
}

impl Gaps<'_> {
    fn up_to(&mut self, next: Bound<Vec<u8>>) -> sled::Iter {
        let last = std::mem::replace(&mut self.last, next.clone());
        self.tree.range((last, next))
    }
}
