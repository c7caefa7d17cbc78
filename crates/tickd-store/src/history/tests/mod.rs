mod audit;
mod backups;
mod merges;
mod model;
mod samples;

use std::{fs, thread};

use sled::IVec;
use tempfile::{NamedTempFile, TempDir};
use tickd_core::history::Write;

use self::samples::*;
use super::batch::Batch;
use super::*;

/// So many attempts make a record of several chunks.
const LONG: u64 = 1000;

fn open(dir: &TempDir) -> History {
    History::open(Arc::new(Folder::open(dir.path(), 1).unwrap())).unwrap()
}

fn written(writes: &[Write]) -> (History, TempDir) {
    let dir = TempDir::new().unwrap();
    let history = open(&dir);
    execute(&history, writes);
    (history, dir)
}

fn execute(history: &History, writes: &[Write]) {
    let mut batch = Batch::new(&history.0);
    writes.iter().for_each(|write| batch.execute(write).unwrap());
    batch.flush().unwrap();
}

fn ids(history: &History, scope: Scope, before: Option<u64>) -> Vec<u64> {
    history.runs(scope, before.map(RunId)).map(|summary| summary.unwrap().id.0).collect()
}

/// Every key and value, tree by tree.
fn contents(History(it): &History) -> Vec<Vec<(IVec, IVec)>> {
    let trees = [
        &it.packs.heads,
        &it.packs.chunks,
        &it.long_records.heads,
        &it.long_records.chunks,
        &it.marks,
        &it.lists,
        &it.periods,
        &it.attempts,
    ];
    trees.map(|tree| tree.iter().map(Result::unwrap).collect()).into()
}

/// Has every kind of write, and each undoes or changes something earlier.
fn story() -> Vec<Write> {
    vec![
        record(run(1, 1, LONG), 0),
        record(run(2, 2, LONG), 0),
        period(1, None, 0, 0),
        period(2, Some("main"), 0, 0),
        attempts(3, 9000),
        attempts(6, 10),
        attempts(9, 10),
        Write::ForgetAttempts { run: RunId(9) },
        record(run(1, 3, LONG), 1),
        late_result(3, 0, 9000),
        record(run(3, 4, 1), 0),
        record(run(1, 5, 1), 2),
        trim(1, 2, 0, 1),
        late_result(1, 7, 10),
        period(1, None, 100, 50),
        Write::Forget { job: JobId(2) },
        record(run(1, 6, LONG), 3),
        trim(3, 1, 0, 0),
        late_result(6, 1, 10),
    ]
}

#[test]
fn runs_are_listed_newest_first_by_job_and_by_namespace() {
    let elsewhere = {
        let mut run = run(3, 257, 0);
        run.namespace_id = NamespaceId(2);
        run
    };
    let runs = [run(1, 256, 0), run(2, 255, 0), run(1, 2, 0), elsewhere];
    let (history, _dir) = written(&Vec::from_iter((0..).zip(runs).map(|(n, run)| record(run, n))));

    assert_eq!(ids(&history, Scope::Job(JobId(1)), None), [256, 2]);
    assert_eq!(ids(&history, Scope::Namespace(NamespaceId(1)), None), [256, 255, 2]);
    assert_eq!(ids(&history, Scope::Namespace(NamespaceId(1)), Some(256)), [255, 2]);
    assert!(ids(&history, Scope::Job(JobId(1)), Some(0)).is_empty());
}

#[test]
fn a_long_record_is_stored_in_values_under_4_kb() {
    let (history, _dir) = written(&[record(run(1, 1, LONG), 0)]);

    assert_eq!(history.run(RunId(1)).unwrap(), Some(run(1, 1, LONG)));
    assert!(history.0.long_records.chunks.len() > 1);
    assert!(contents(&history).concat().iter().all(|(_, value)| value.len() < 4000));
}

#[test]
fn the_attempts_of_a_shard_are_read_whole_or_not_at_all() {
    let write = attempts(1, 9000);
    let Write::Attempts { attempts: made, .. } = write.clone() else { unreachable!() };
    let (history, _dir) = written(&[write]);

    assert_eq!(history.attempts(RunId(1), 0, 7).unwrap(), *made);
    assert_eq!(history.attempts(RunId(1), 0, 8).unwrap(), []);
    assert!(contents(&history).concat().iter().all(|(_, value)| value.len() < 4000));
    history.0.attempts.pop_min().unwrap();
    assert_eq!(history.attempts(RunId(1), 0, 7).unwrap(), made[1..]);
}

#[test]
fn keys_and_heads_are_stored_as_they_always_were() {
    let (history, _dir) = written(&[]);
    history.0.long_records.put(258, b"abc").unwrap();
    let (key, head) = history.0.long_records.heads.first().unwrap().unwrap();

    assert_eq!(key, b"\0\0\0\0\0\0\x01\x02");
    assert_eq!(head, b"\x01\xfc\xc2\x41\x24\x35\0\x03abc");
    assert_eq!(
        keys::period(JobId(1), Some("ab"), Timestamp(3)),
        b"\0\0\0\0\0\0\0\x01\0\0\0\0\0\0\0\x02ab\x80\0\0\0\0\0\0\x03"
    );
}

#[test]
fn a_record_that_lacks_a_chunk_reads_as_absent() {
    let (history, _dir) = written(&[record(run(1, 1, LONG), 0)]);
    history.0.long_records.chunks.pop_max().unwrap();

    assert_eq!(history.run(RunId(1)).unwrap(), None);
}

#[test]
fn a_reader_finds_a_whole_record_while_late_results_rewrite_it() {
    let (history, _dir) = written(&[record(run(1, 1, 40), 0)]);
    let late_results = || {
        let run = history.run(RunId(1)).unwrap().expect("the record is never absent");
        run.tasks[0].attempts.iter().filter(|attempt| attempt.late_result.is_some()).count()
    };
    thread::scope(|scope| {
        let writes = Vec::from_iter((0..40).map(|token| late_result(1, token, 2000)));
        let history = &history;
        let writer = scope.spawn(move || execute(history, &writes));
        let mut seen = 0;
        while !writer.is_finished() {
            let now = late_results();
            assert!(now >= seen);
            seen = now;
        }
    });

    assert_eq!(late_results(), 40);
    let (rewritten_once, _dir) = written(&[record(history.run(RunId(1)).unwrap().unwrap(), 0)]);
    assert!(contents(&history) == contents(&rewritten_once), "old chunks are left over");
}

#[test]
fn a_record_is_never_absent_while_it_outgrows_its_pack() {
    let (history, _dir) = written(&Vec::from_iter((1..=200).map(|id| record(run(1, id, 1), id))));
    for id in 1..=200 {
        thread::scope(|scope| {
            let writer = scope.spawn(|| execute(&history, &[late_result(id, 0, 3000)]));
            while !writer.is_finished() {
                assert!(history.run(RunId(id)).unwrap().is_some());
            }
        });
    }

    assert_eq!(history.0.long_records.heads.len(), 200);
}

#[test]
fn a_trim_deletes_by_count_and_by_age_but_spares_what_is_kept() {
    let (history, _dir) = written(&Vec::from_iter((1..=6).map(|id| record(run(1, id, 0), id))));
    execute(&history, &[record(run(2, 7, 0), 0), trim(1, 4, 0, 2)]);
    assert_eq!(ids(&history, Scope::Job(JobId(1)), None), [6, 5, 4, 2]);

    execute(&history, &[trim(1, 4, 6, 4)]);
    assert_eq!(ids(&history, Scope::Namespace(NamespaceId(1)), None), [7, 6, 4]);
    assert_eq!(history.run(RunId(2)).unwrap(), None);
}

#[test]
fn a_run_id_that_a_second_restore_uses_again_outlives_the_first() {
    let forget = Write::Forget { job: JobId(1) };
    let second = [record(run(2, 5, 1), 0), attempts(5, 10)];
    let (history, _dir) = written(&[record(run(1, 5, LONG), 0), attempts(5, 9000)]);
    execute(&history, &[&[forget][..], &second].concat());

    assert!(contents(&history) == contents(&written(&second).0));
}

#[tokio::test]
async fn a_reader_ends_the_gathering_of_records_and_so_does_the_end_of_the_writer() {
    let (history, _dir) = written(&[]);
    let (writer, progress) = Writer::spawn(history.clone());
    writer.write(1, vec![record(run(1, 1, 0), 0)]).await.unwrap();
    progress.reach(1).await.unwrap();
    assert_eq!(ids(&history, Scope::Job(JobId(1)), None), [1]);

    writer.write(2, vec![record(run(1, 2, 0), 1)]).await.unwrap();
    drop(writer);
    assert!(progress.fault().await.is_none());
    assert_eq!(ids(&history, Scope::Job(JobId(1)), None), [2, 1]);
}

#[test]
fn periods_are_kept_apart_by_task_and_age_out() {
    let (history, _dir) = written(&[
        period(1, Some("a"), -20, -99),
        period(1, Some("a"), -10, -99),
        period(1, Some("ab"), -20, -99),
        period(1, None, 5, -99),
        period(1, Some("a"), 10, -10),
    ]);
    let starts = |task, from, to| -> Vec<i64> {
        let periods = history.periods(JobId(1), task, Timestamp(from), Timestamp(to));
        periods.map(|period| period.unwrap().start.0).collect()
    };

    assert_eq!(starts(Some("a"), i64::MIN, i64::MAX), [-10, 10]);
    assert_eq!(starts(Some("a"), -10, 10), [-10]);
    assert_eq!(starts(Some("ab"), -99, 99), [-20]);
    assert_eq!(starts(None, -99, 99), [5]);
    assert!(starts(None, 99, -99).is_empty());
}

#[test]
fn forgetting_every_job_leaves_nothing() {
    let (history, _dir) = written(&story());
    execute(&history, &[Write::Forget { job: JobId(1) }]);

    assert_eq!(contents(&history).concat(), []);
}

#[test]
fn writes_repeated_from_any_point_end_in_the_same_history() {
    let story = story();
    let (history, _dir) = written(&story);
    let expected = contents(&history);
    for from in 0..story.len() {
        execute(&history, &story[from..]);
        assert!(contents(&history) == expected, "repeated from write {from}");
    }
}

#[test]
fn history_opens_after_a_crash_left_an_empty_sled_snapshot() {
    let (history, dir) = written(&story());
    history.sync().unwrap();
    let expected = contents(&history);
    drop(history);
    fs::write(dir.path().join("history/snap.00000000FFFFFFFF.generating"), "").unwrap();

    assert!(contents(&open(&dir)) == expected);
}
