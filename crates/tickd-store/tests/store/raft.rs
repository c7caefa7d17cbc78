//! The log and the state machine, as openraft uses them.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::stream;
use openraft::storage::{RaftLogStorage, RaftLogStorageExt, RaftStateMachine};
use openraft::testing::log::{StoreBuilder, Suite};
use openraft::type_config::alias::{EntryOf, LogIdOf};
use openraft::{EntryPayload, RaftLogReader, RaftSnapshotBuilder, StorageError, StorageHelper};
use tempfile::TempDir;
use tickd_core::Entry;
use tickd_store::*;

/// The last store's history thread lets go of the folder a moment after the store is dropped.
pub(crate) fn try_open(path: &Path) -> Result<(Store, Log, Machine), StoreError> {
    let deadline = Instant::now() + Duration::from_secs(30);
    loop {
        match Folder::open(path, 1) {
            Err(FolderError { problem: FolderProblem::Locked, .. })
                if Instant::now() < deadline =>
            {
                std::thread::sleep(Duration::from_millis(1));
            }
            opened => return Store::open(Arc::new(opened.unwrap())),
        }
    }
}

pub(crate) fn open(dir: &TempDir) -> (Store, Log, Machine) {
    try_open(dir.path()).unwrap()
}

pub(crate) fn log_id(index: u64) -> LogIdOf<RaftTypes> {
    LogIdOf::<RaftTypes>::new_term_index(7, index)
}

pub(crate) fn entry(index: u64) -> EntryOf<RaftTypes> {
    let payload = EntryPayload::Normal(Payload::from(&Entry::barrier(7)));
    openraft::Entry { log_id: log_id(index), payload }
}

pub(crate) fn log_file(dir: &TempDir) -> PathBuf {
    let mut files = fs::read_dir(dir.path().join("log")).unwrap().map(|file| file.unwrap().path());
    files.find(|path| path.extension().is_some_and(|it| it == "wal")).unwrap()
}

pub(crate) async fn snapshot_at(machine: &mut Machine, index: u64) -> Snapshot {
    machine.apply(stream::iter([Ok((entry(index), None))])).await.unwrap();
    machine.get_snapshot_builder().await.build_snapshot().await.unwrap()
}

struct Builder;

impl StoreBuilder<RaftTypes, Log, Machine, TempDir> for Builder {
    async fn build(&self) -> Result<(TempDir, Log, Machine), StorageError<RaftTypes>> {
        let dir = TempDir::new().unwrap();
        let (_, log, machine) = open(&dir);
        Ok((dir, log, machine))
    }
}

#[tokio::test]
async fn the_store_passes_openrafts_suite() {
    Suite::test_all(Builder).await.unwrap();
}

#[tokio::test]
async fn a_restart_keeps_the_vote_and_applies_only_what_was_committed() {
    let dir = TempDir::new().unwrap();
    let (_, mut log, mut machine) = open(&dir);
    log.save_vote(&Vote::new_committed(7, 2)).await.unwrap();
    log.blocking_append((0..10).map(entry)).await.unwrap();
    snapshot_at(&mut machine, 3).await;
    log.purge(log_id(3)).await.unwrap();
    log.save_committed(Some(log_id(6))).await.unwrap();
    drop((log, machine));

    let (store, mut log, mut machine) = open(&dir);
    assert_eq!(store.applied().borrow().index(), 3);
    StorageHelper::new(&mut log, &mut machine).get_initial_state().await.unwrap();
    assert_eq!(store.applied().borrow().index(), 6);
    assert_eq!(log.read_vote().await.unwrap(), Some(Vote::new_committed(7, 2)));
    assert_eq!(log.try_get_log_entries(..).await.unwrap().len(), 6);
}

#[tokio::test]
async fn an_append_cut_short_at_any_byte_is_dropped() {
    let dir = TempDir::new().unwrap();
    let length = || fs::metadata(log_file(&dir)).unwrap().len();
    let (_, mut log, _) = open(&dir);
    log.blocking_append([entry(0)]).await.unwrap();
    let start = length();
    log.blocking_append([entry(1)]).await.unwrap();
    drop(log);
    let whole = fs::read(log_file(&dir)).unwrap();

    for cut in start..whole.len() as u64 {
        let copy = TempDir::new().unwrap();
        drop(Folder::open(copy.path(), 1).unwrap());
        let torn = copy.path().join("log").join(log_file(&dir).file_name().unwrap());
        fs::write(torn, &whole[..cut as usize]).unwrap();
        let (_, mut log, _) = open(&copy);
        assert_eq!(log.get_log_state().await.unwrap().last_log_id, Some(log_id(0)), "at {cut}");
    }
}

#[tokio::test]
async fn damage_to_any_byte_of_the_log_is_refused_by_name_and_never_taken_for_a_torn_tail() {
    let dir = TempDir::new().unwrap();
    let (_, mut log, _) = open(&dir);
    log.save_vote(&Vote::new_committed(7, 2)).await.unwrap();
    log.blocking_append([entry(0), entry(1)]).await.unwrap();
    drop(log);
    let path = log_file(&dir);
    let whole = fs::read(&path).unwrap();

    for (at, bit) in (0..whole.len()).flat_map(|at| [(at, 1), (at, 0x80)]) {
        let mut damaged = whole.clone();
        damaged[at] ^= bit;
        fs::write(&path, &damaged).unwrap();
        let error = try_open(dir.path()).err().unwrap_or_else(|| panic!("byte {at} passed"));
        assert!(error.to_string().contains(path.to_str().unwrap()), "byte {at}: {error}");
        assert_eq!(fs::read(&path).unwrap(), damaged, "the evidence of byte {at} is gone");
    }
}

#[tokio::test]
async fn an_append_to_a_follower_is_bounded_in_bytes() {
    let dir = TempDir::new().unwrap();
    let (_, mut log, _) = open(&dir);
    let large = |index| {
        let payload = decode(&encode(&bytes::Bytes::from(vec![0; 600 << 10]))).unwrap();
        openraft::Entry { log_id: log_id(index), payload: EntryPayload::Normal(payload) }
    };
    log.blocking_append((0..4).map(large)).await.unwrap();

    assert_eq!(log.limited_get_log_entries(0, 4).await.unwrap().len(), 2);
}

#[tokio::test]
async fn a_damaged_snapshot_is_refused_by_name() {
    let dir = TempDir::new().unwrap();
    snapshot_at(&mut open(&dir).2, 3).await;
    let path = dir.path().join("snapshot");
    let mut bytes = fs::read(&path).unwrap();
    bytes[9] ^= 1;
    fs::write(&path, bytes).unwrap();

    let error = try_open(dir.path()).err().unwrap();
    assert!(matches!(error, StoreError::Damaged(damaged) if damaged == path));
}

#[tokio::test]
async fn a_transfer_that_was_cut_short_is_refused_and_leaves_nothing() {
    let (sender, receiver) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let SnapshotData::Outgoing(outgoing) = snapshot_at(&mut open(&sender).2, 3).await.snapshot
    else {
        panic!("a built snapshot is for sending");
    };
    let (mut snapshot, mut history) = (Vec::new(), Vec::new());
    outgoing.send(&mut snapshot, &mut history).unwrap();
    let (store, _, _) = open(&receiver);
    let receive = |history: &[u8]| {
        let mut incoming = store.receive_snapshot().unwrap();
        incoming.write_snapshot(&snapshot).unwrap();
        incoming.write_history(history).unwrap();
        incoming.finish().map(|snapshot| snapshot.meta.last_log_id)
    };

    assert_eq!(receive(&history).unwrap(), Some(log_id(3)));
    for cut in 0..history.len() {
        assert!(matches!(receive(&history[..cut]), Err(StoreError::Damaged(_))), "at {cut}");
    }
    assert_eq!(fs::read_dir(receiver.path().join("staging")).unwrap().count(), 0);
}

#[tokio::test]
async fn a_slow_snapshot_does_not_replace_a_newer_one() {
    let (behind, ahead) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let (_, _, mut machine) = open(&behind);
    snapshot_at(&mut machine, 1).await;
    let mut slow = machine.get_snapshot_builder().await;
    let newer = snapshot_at(&mut open(&ahead).2, 9).await;
    machine.install_snapshot(&newer.meta, newer.snapshot).await.unwrap();
    slow.build_snapshot().await.unwrap();
    drop((machine, slow));
    File::create(behind.path().join("staging/left-by-a-crash")).unwrap();

    assert_eq!(open(&behind).0.applied().borrow().index(), 9);
    assert_eq!(fs::read_dir(behind.path().join("staging")).unwrap().count(), 0);
}
