//! The audit trail. A record is written before its place in its book, and removed after it.

use tickd_core::access::{AuditRecord, Book};

use super::{Database, History, keys};
use crate::{StoreError, decode, encode};

impl History {
    /// The records that start before this id, newest first.
    pub fn audit(
        &self,
        before_id: u64,
    ) -> impl Iterator<Item = Result<AuditRecord, StoreError>> + use<> {
        let records = self.0.audit.range(..keys::number(before_id));
        records.rev().map(|entry| Ok(decode(&entry?.1)?))
    }
}

impl Database {
    pub(super) fn put_audit(&self, record: &AuditRecord) -> Result<(), StoreError> {
        let id = keys::number(record.first_id);
        self.audit.insert(id, encode(record))?;
        self.audit_by_book.insert(place_of(record), &id[..])?;
        Ok(())
    }

    pub(super) fn trim_audit(
        &self,
        before_id: u64,
        book: &Book,
        through_count: u64,
    ) -> Result<(), StoreError> {
        self.remove_audit(self.audit.range(..keys::number(before_id)))?;
        if through_count == 0 {
            return Ok(());
        }
        for entry in self.audit_by_book.range(place(book, 0, 0)..place(book, through_count + 1, 0))
        {
            // Found by its place, so here that goes last.
            let (place, id) = entry?;
            self.audit.remove(id)?;
            self.audit_by_book.remove(place)?;
        }
        Ok(())
    }

    pub(super) fn remove_audit(&self, records: sled::Iter) -> Result<(), StoreError> {
        for entry in records {
            let (id, record) = entry?;
            self.audit_by_book.remove(place_of(&decode(&record)?))?;
            self.audit.remove(id)?;
        }
        Ok(())
    }
}

fn place_of(record: &AuditRecord) -> Vec<u8> {
    place(&record.book, record.count, record.first_id)
}

/// The id keeps apart records that a restore has brought with the same count.
fn place(book: &Book, count: u64, id: u64) -> Vec<u8> {
    // Without the format tag, so that a key outlasts a new format.
    [&encode(book)[1..], &keys::pair(count, id)].concat()
}
