//! `tickd validate`, and what the client commands do before they reach a cluster.

use std::fs::{self, File};
use std::io;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::program::{assert_refused, reserve_port, stdout_of, tickd};

fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().expect("a temporary folder");
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().expect("a parent")).expect("a subfolder");
        fs::write(path, text).expect("a file");
    }
    folder
}

fn tickd_in(folder: &TempDir, line: &str) -> Command {
    let mut command = tickd(&Vec::from_iter(line.split_whitespace()));
    command.current_dir(folder);
    command
}

#[test]
fn a_folder_gives_its_documents_in_order_of_name_beside_standard_input() {
    let folder = folder_with(&[
        ("jobs/b.YML", "name: b\r\ncommand: x\r\n"),
        ("jobs/a/deep.json", r#"{"name": "a", "command": "x"}"#),
        ("jobs/.hidden.yaml", "not: a job"),
        ("jobs/README.md", "Not a job."),
        ("piped", "name: c\ncommand: x"),
    ]);
    let mut command = tickd_in(&folder, "validate jobs -f - -n prod -o json");
    command.stdin(File::open(folder.path().join("piped")).unwrap());
    let documents: Vec<Value> = serde_json::from_str(&stdout_of(&mut command)).unwrap();
    assert_eq!(Vec::from_iter(documents.iter().map(|it| &it["name"])), ["a", "b", "c"]);
    assert!(documents.iter().all(|it| it["namespace"] == "prod" && it["lease"] == "2m"));
}

#[test]
fn bad_files_are_refused_with_place_and_cause() {
    let folder = folder_with(&[("a.yaml", "name: a\ncomand: x"), ("empty.yaml", "# nothing\n")]);
    let cases = [
        ("a.yaml", "a.yaml:2: comand: unknown field `comand`; the nearest known one is `command`"),
        ("empty.yaml", "there is no document in empty.yaml"),
        ("missing.yaml", "cannot read missing.yaml"),
        ("/dev/zero", "over the limit of 8388608 bytes"),
    ];
    for (file, message) in cases {
        assert_refused(&mut tickd_in(&folder, &format!("validate -f {file}")), 2, message);
    }
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let folder = folder_with(&[("a.yaml", "name: a\ncommand: x")]);
    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    let output = tickd_in(&folder, "validate -f a.yaml").stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn a_command_that_reaches_no_cluster_says_what_to_do() {
    let folder = folder_with(&[]);
    let (address, _reserved) = reserve_port();
    let mut list = tickd_in(&folder, "job list");
    assert_refused(&mut list, 2, "set TICKD_SERVER");
    assert_refused(list.env("TICKD_SERVER", format!("http://{address}")), 2, "TICKD_TOKEN");
    assert_refused(list.env("TICKD_TOKEN", "any"), 3, "Check that the replicas");
    assert_refused(list.env("TICKD_SERVER", address.to_string()), 2, "such as http://");
}
