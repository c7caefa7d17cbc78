//! Documents as users write them, read through the crate's public interface.

mod alerts;
mod any_input;
mod calendars;
mod dependencies;
mod json_schema;
mod kinds;
mod limits;
mod long_form;
mod manifests;
mod mistakes;
mod parallel;
mod round_trip;
mod scalars;

use proptest::test_runner::{Config, RngSeed};
use tickd_api::document::{Document, Job, read_documents};

fn read(text: &str) -> Vec<Document> {
    read_documents("jobs.yaml", text.as_bytes(), "default").unwrap_or_else(|all| panic!("{all}"))
}

fn job(text: &str) -> Job {
    match read(text).as_slice() {
        [Document::Job(job)] => job.clone(),
        other => panic!("not one job: {other:?}"),
    }
}

/// The message for a file that must be refused.
fn refusal(text: impl AsRef<[u8]>) -> String {
    read_documents("jobs.yaml", text.as_ref(), "default").expect_err("a refusal").to_string()
}

#[track_caller]
fn assert_refused(text: impl AsRef<[u8]>, expected: &str) {
    let message = refusal(text);
    assert!(message.contains(expected), "expected {expected:?} in: {message}");
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7420), failure_persistence: None, ..Config::default() }
}
