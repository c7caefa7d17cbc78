//! Stored bytes are a contract. A change that fails a test here needs a new format version.

use std::fs;

use openraft::storage::{RaftLogStorage, RaftLogStorageExt};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;
use tickd_core::{DateSet, State};
use tickd_store::{CodecError, Vote, decode, encode};

use crate::any_input::check_damage;
use crate::raft::{entry, log_file, log_id, open, snapshot_at, try_open};

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn a_value_is_the_format_tag_and_then_bincode() {
    let value = (300_u64, "ab".to_owned(), Some(-1_i64));
    assert_eq!(hex(&encode(&value)), concat!("01", "fb2c01", "026162", "0101"));
    assert_eq!(decode::<(u64, String, Option<i64>)>(&encode(&value)).unwrap(), value);
}

#[test]
fn bad_bytes_are_errors() {
    assert!(matches!(decode::<u8>(&[]), Err(CodecError::Empty)));
    assert!(matches!(decode::<u8>(&[2, 0]), Err(CodecError::UnknownFormat(2))));
    assert!(matches!(decode::<u8>(&[1, 0, 0]), Err(CodecError::Trailing(1))));
    let endless_string = [1, 0xfd, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f];
    assert!(matches!(decode::<String>(&endless_string), Err(CodecError::Malformed(_))));
    // The same length, for a map that would reserve room for it.
    assert!(matches!(decode::<DateSet>(&endless_string), Err(CodecError::Malformed(_))));
}

#[tokio::test]
async fn the_log_is_framed_as_it_always_was() {
    let dir = TempDir::new().unwrap();
    let (_, mut log, _) = open(&dir);
    log.save_vote(&Vote::new_committed(7, 2)).await.unwrap();
    log.blocking_append([entry(5)]).await.unwrap();
    log.save_committed(Some(log_id(5))).await.unwrap();
    drop(log);

    // Each record is its type, its fields and a checksum.
    let checkpoint = "00000005 010000000000 000000007aee9474";
    let vote = "00000000 00000005 512e2b93 0107010201 00000000141f3f09";
    let append =
        "00000001 00000003 b84d8ea6 010705 00000008 2f9f572e 0101050107000000 0000000027b956a7";
    let commit = "00000002 00000003 b84d8ea6 010705 000000004d04c2bb";
    let expected = [checkpoint, vote, append, commit].concat().replace(' ', "");
    assert_eq!(hex(&fs::read(log_file(&dir)).unwrap()), expected);
}

#[tokio::test]
async fn a_snapshot_is_the_tag_its_place_the_state_and_a_checksum() {
    let dir = TempDir::new().unwrap();
    snapshot_at(&mut open(&dir).2, 5).await;
    let bytes = fs::read(dir.path().join("snapshot")).unwrap();
    let (body, checksum) = bytes.split_last_chunk().unwrap();

    // Entry 5 of term 7; no members yet; openraft's unused snapshot id.
    let head = concat!("01", "010705", "000000", "00");
    assert_eq!(hex(body), format!("{head}{}", hex(&encode(&State::default())[1..])));
    assert_eq!(u32::from_be_bytes(*checksum), crc32fast::hash(body));
}

#[tokio::test]
async fn a_snapshot_of_a_newer_cluster_version_is_refused_by_name_whatever_it_holds() {
    let dir = TempDir::new().unwrap();
    snapshot_at(&mut open(&dir).2, 5).await;
    let path = dir.path().join("snapshot");
    // The head as above, no entries and no time, version 9, and a pause of an unknown kind.
    let body = [&fs::read(&path).unwrap()[..10], &[9, 200]].concat();
    fs::write(&path, [&body[..], &crc32fast::hash(&body).to_be_bytes()].concat()).unwrap();

    let refusal = try_open(dir.path()).err().unwrap();
    assert!(refusal.to_string().contains("the cluster is at version 9"), "{refusal}");
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_damaged_value_is_refused_or_whole(recipe in prop::collection::vec(any::<u8>(), 1..12)) {
        check_damage(&recipe);
    }
}
