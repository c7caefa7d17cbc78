//! The audit trail on disk.

use tickd_core::access::{AuditOutcome, AuditRecord, Book, Deed};

use super::*;
use crate::checked_file::FileReader;

fn book(namespace: &str) -> Book {
    Book { namespace: Some(namespace.into()), is_forbidden: false }
}

fn entry(first_id: u64, namespace: &str, count: u64) -> Write {
    let (at, actor, deeds) =
        (Timestamp(0), "ci".into(), vec![Deed::on_cluster("cluster.pause", "")]);
    let (outcome, book) = (AuditOutcome::Done, book(namespace));
    Write::Audit(
        AuditRecord { first_id, at, actor, token: None, outcome, deeds, book, count }.into(),
    )
}

fn kept(history: &History) -> (Vec<u64>, usize) {
    let ids = history.audit(u64::MAX).map(|record| record.unwrap().first_id);
    (ids.collect(), history.0.audit_by_book.len())
}

#[test]
fn a_flood_pushes_out_only_its_own_book_and_a_merge_carries_what_is_left() {
    let mut writes = vec![entry(1, "ab", 1), entry(2, "ab", 2)];
    writes.extend((1..=4).map(|count| entry(255 + count, "a", count)));
    let (receiver, _receiver_dir) = written(&writes[..4]);
    writes.push(Write::TrimAudit { before_id: 2, book: book("a"), through_count: 2 });
    let (sender, _sender_dir) = written(&writes);
    assert_eq!(kept(&sender), (vec![259, 258, 2], 3));

    execute(&sender, &writes[1..]);
    let exported = NamedTempFile::new().unwrap();
    sender.export(&exported).unwrap();
    receiver.merge(FileReader::open(exported.path()).unwrap()).unwrap();
    assert_eq!(kept(&receiver), (vec![259, 258, 2], 3));
}
