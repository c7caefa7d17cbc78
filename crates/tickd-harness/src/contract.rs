//! Holds an interface against what was released of it.
//!
//! An interface is written out as facts, one a line, each of which a user's program may rely on. So
//! an addition only adds lines, and a line that is gone is a broken promise.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::{env, fs};

/// When set, additions are written down. Nothing is ever taken out.
pub const RECORD: &str = "RECORD_CONTRACTS";

pub type Facts = BTreeSet<String>;

/// A file among those that hold what has been released.
pub fn released(file: &str) -> PathBuf {
    crate::manual::root().join("crates/tickd/tests/released").join(file)
}

pub fn is_recording() -> bool {
    env::var_os(RECORD).is_some()
}

/// The facts of `file` that no longer hold.
pub fn lost(file: &str, facts: &Facts) -> Vec<String> {
    recorded(file).difference(facts).cloned().collect()
}

/// Fails if a fact of `file` is lost, or a new one has not been recorded.
#[track_caller]
pub fn hold(file: &str, facts: &Facts) {
    if is_recording() {
        let all = String::from_iter(recorded(file).union(facts).map(|fact| format!("{fact}\n")));
        fs::write(released(file), all).expect("a file of the checkout");
    }
    let lost = lost(file, facts).join("\n");
    assert!(lost.is_empty(), "programs may rely on these lines of {file}, which are gone:\n{lost}");
    let added = Vec::from_iter(facts.difference(&recorded(file)).cloned()).join("\n");
    assert!(added.is_empty(), "to promise these too, run this test with {RECORD}=1:\n{added}");
}

fn recorded(file: &str) -> Facts {
    let text = fs::read_to_string(released(file)).expect("a file of released facts");
    text.lines().map(str::to_owned).collect()
}
