//! Taking over another replica's history, also after a crash on the way.

use super::*;
use crate::checked_file::FileReader;
use crate::history::packs::Change;

fn merge(sender: &History, receiver: &History) {
    let exported = NamedTempFile::new().unwrap();
    sender.export(&exported).unwrap();
    receiver.merge(FileReader::open(exported.path()).unwrap()).unwrap();
}

/// Job 1 has the runs 1, 2 and 3, each with its id as its sequence.
fn three_records() -> Vec<Write> {
    Vec::from_iter((1..=3).map(|id| record(run(1, id, 0), id)))
}

/// Runs 1 and 2 have left their pack, and a crash came before their job's list was written.
fn cut_short() -> (History, TempDir) {
    let (history, dir) = written(&three_records());
    let removal = |id| Change { filing: Filing::of(&run(1, id, 0), id), record: None };
    history.0.change_packs(&[removal(1), removal(2)]).unwrap();
    (history, dir)
}

#[test]
fn a_merge_makes_any_history_equal_to_the_exported_one() {
    let story = story();
    let (sender, _sender_dir) = written(&[]);
    let (receiver, _receiver_dir) = written(&[]);
    for (count, write) in story.iter().enumerate() {
        execute(&sender, std::slice::from_ref(write));
        // The receiver has some of what the sender lacks, and lacks some of what it has.
        execute(&receiver, &story[(count * 7) % story.len()..]);
        merge(&sender, &receiver);
        assert!(contents(&receiver) == contents(&sender), "after write {count}");
    }
}

#[test]
fn a_merge_unlists_the_runs_that_one_cut_short_had_removed() {
    let (sender, _sender_dir) = written(&three_records());
    execute(&sender, &[trim(1, 3, 0, 0)]);
    let (receiver, _receiver_dir) = cut_short();
    merge(&sender, &receiver);

    assert_eq!(ids(&receiver, Scope::Job(JobId(1)), None), [3]);
    assert!(contents(&receiver) == contents(&sender));
}

#[test]
fn a_line_that_outlived_its_record_loads_neither_that_nor_one_of_another_job() {
    let (history, _dir) = cut_short();
    execute(&history, &[record(run(2, 2, 0), 0)]);
    let records = |job| -> Vec<u64> {
        history.records(JobId(job), u64::MAX).map(|record| record.unwrap().1.id.0).collect()
    };

    assert_eq!(records(1), [3]);
    assert_eq!(records(2), [2]);
}
