//! Records, in packs of neighbouring runs. These finish and leave at about the same time and are
//! much alike, so a pack costs little more to write than one record, and compresses well.
//!
//! What names a thing is written before it and removed after it, so that whatever a crash leaves can
//! still be found: a mark before its pack, and a pack before its long records.

use std::collections::{BTreeMap, BTreeSet};

use bincode::error::DecodeError;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tickd_core::history::RunSummary;
use tickd_core::{NamespaceId, Run, RunId};

use super::{Database, keys};
use crate::codec::decode_flat;
use crate::{CodecError, StoreError, encode};

/// Part of the stored format.
const RUNS_PER_PACK: u64 = 32;
/// A longer record is stored by itself, or it would be written again for each of its neighbours.
const PACKED_BYTES_MAX: usize = 2048;

/// What is known of a record without decoding it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Filing {
    pub(super) namespace: NamespaceId,
    pub(super) sequence: u64,
    pub(super) summary: RunSummary,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Packed {
    pub(super) filing: Filing,
    /// `None` for a long one.
    record: Option<Bytes>,
}

pub(super) struct Change {
    pub(super) filing: Filing,
    /// `None` removes the run.
    pub(super) record: Option<Bytes>,
}

impl Filing {
    pub(super) fn of(run: &Run, sequence: u64) -> Filing {
        Filing { namespace: run.namespace_id, sequence, summary: run.into() }
    }

    pub(super) fn run(&self) -> RunId {
        self.summary.id
    }
}

pub(super) fn pack_of(run: RunId) -> u64 {
    run.0 / RUNS_PER_PACK
}

impl Database {
    /// In order of id.
    pub(super) fn pack(&self, number: u64) -> Result<Vec<Packed>, StoreError> {
        let Some(compressed) = self.packs.get(number)? else { return Ok(Vec::new()) };
        let bytes = lz4_flex::block::decompress_size_prepended(&compressed)
            .map_err(|error| CodecError::Malformed(DecodeError::OtherString(error.to_string())))?;
        Ok(decode_flat(&bytes)?)
    }

    /// In order of id.
    pub(super) fn all_packed(&self) -> impl Iterator<Item = Result<Packed, StoreError>> {
        let packs = self.packs.heads.iter().keys().map(|key| self.pack(keys::last_number(&key?)));
        packs.flat_map(super::each)
    }

    pub(super) fn record(&self, run: RunId) -> Result<Option<(Filing, Bytes)>, StoreError> {
        let packed = self.pack(pack_of(run))?.into_iter().find(|it| it.filing.run() == run);
        packed.map_or(Ok(None), |packed| self.unpack(packed))
    }

    pub(super) fn unpack(&self, packed: Packed) -> Result<Option<(Filing, Bytes)>, StoreError> {
        let record = match packed.record {
            None => self.long_records.get(packed.filing.run().0)?.map(Bytes::from),
            short => short,
        };
        Ok(record.map(|record| (packed.filing, record)))
    }

    /// Takes changes in order of id.
    pub(super) fn change_packs(&self, changes: &[Change]) -> Result<(), StoreError> {
        let mut by_pack =
            changes.chunk_by(|a, b| pack_of(a.filing.run()) == pack_of(b.filing.run()));
        by_pack.try_for_each(|changes| self.change_pack(pack_of(changes[0].filing.run()), changes))
    }

    fn change_pack(&self, number: u64, changes: &[Change]) -> Result<(), StoreError> {
        let mut pack =
            BTreeMap::from_iter(self.pack(number)?.into_iter().map(|it| (it.filing.run(), it)));
        let namespaces = |pack: &BTreeMap<RunId, Packed>| -> BTreeSet<NamespaceId> {
            pack.values().map(|packed| packed.filing.namespace).collect()
        };
        let (mut had, mut long) = (namespaces(&pack), Vec::new());
        for &Change { filing, ref record } in changes {
            let is_long = record.as_ref().is_some_and(|it| it.len() > PACKED_BYTES_MAX);
            let old = match record {
                Some(record) => {
                    let record = Some(record).filter(|_| !is_long).cloned();
                    pack.insert(filing.run(), Packed { filing, record })
                }
                None => pack.remove(&filing.run()),
            };
            match (record.as_ref().filter(|_| is_long), old) {
                (Some(record), None) => long.push((filing.run(), record)),
                // The pack names it already, and may hold its only copy until it is rewritten.
                (Some(record), Some(_)) => self.long_records.put(filing.run().0, record)?,
                (None, Some(Packed { record: None, .. })) => {
                    self.long_records.remove(filing.run().0)?
                }
                (None, _) => {}
            }
        }
        let removed = changes.iter().filter(|change| change.record.is_none()).map(|it| it.filing);
        self.remove_attempts_of(&Vec::from_iter(removed.clone().map(|filing| filing.run())))?;

        let has = namespaces(&pack);
        for namespace in has.difference(&had) {
            self.marks.insert(keys::pair(namespace.0, number), &[])?;
        }
        self.put_pack(number, pack.into_values().collect())?;
        long.into_iter().try_for_each(|(run, record)| self.long_records.put(run.0, record))?;
        // If this is a repeat, the pack has lost those runs already.
        had.extend(removed.map(|filing| filing.namespace));
        for namespace in had.difference(&has) {
            self.marks.remove(keys::pair(namespace.0, number))?;
        }
        Ok(())
    }

    fn put_pack(&self, number: u64, pack: Vec<Packed>) -> Result<(), StoreError> {
        match pack.is_empty() {
            true => self.packs.remove(number),
            false => {
                self.packs.put(number, &lz4_flex::block::compress_prepend_size(&encode(&pack)))
            }
        }
    }
}
