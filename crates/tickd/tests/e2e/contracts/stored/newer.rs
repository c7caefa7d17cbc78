//! What a newer release has stored is refused by name, and left as it is.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{lay_out, unpack};
use crate::program::{assert_refused, tickd};
use crate::site::files_under;

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    files_under(folder).into_iter().map(|file| (file.clone(), fs::read(file).unwrap())).collect()
}

#[track_caller]
fn assert_left_alone(identity: &Path, mut start: Command) {
    let mut newer: Value = serde_json::from_slice(&fs::read(identity).unwrap()).unwrap();
    newer["format"] = json!(99);
    fs::write(identity, newer.to_string()).unwrap();
    let before = contents(identity.parent().unwrap());
    assert_refused(&mut start, 1, "is in format 99, and this tickd reads only format 1");
    assert!(contents(identity.parent().unwrap()) == before);
}

#[test]
fn a_newer_folder_is_refused_by_name_and_left_alone() {
    let specimen = unpack(1);
    let (cluster, path) = (lay_out(&specimen), |file| specimen.path().join(file));
    assert_left_alone(&path("replica-2/replica.json"), cluster.replica(2).command_with(&[]));
    assert_left_alone(&path("node/node.json"), cluster.node("n1").command_with(&[]));

    let folder = TempDir::new().unwrap();
    let identity = folder.path().join("dev-cluster.json");
    fs::write(&identity, "{}").unwrap();
    fs::write(folder.path().join("dev.lock"), "").unwrap();
    let mut dev = tickd(&["dev", "--http=127.0.0.1:0", "--data-dir"]);
    dev.arg(folder.path());
    assert_left_alone(&identity, dev);
}
