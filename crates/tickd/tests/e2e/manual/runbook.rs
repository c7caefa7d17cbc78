//! `docs/runbook.md`, typed in as it stands.

use std::env;
use std::process::Command;

use tempfile::TempDir;
use tickd_harness::binary;
use tickd_harness::manual::{Page, root};

use crate::program::stdout_of;

#[test]
#[ignore = "needs root, openssl and curl"]
fn the_runbook_works_in_order() {
    let (page, folder) = (Page::read(&root().join("docs/runbook.md")), TempDir::new().unwrap());
    let script = String::from_iter(["ip link set lo up\n"].into_iter().chain(page.blocks_in("sh")));
    let binaries = binary::path().with_file_name("");
    // Its ports are fixed, and if it fails, its processes must end with it.
    let mut shell = Command::new("timeout");
    shell.args(["--signal=KILL", "180", "unshare", "--net", "--pid", "--fork", "--kill-child"]);
    shell.args(["--mount-proc", "bash", "-exc", &script]).current_dir(&folder).env_clear();
    shell.env("PATH", format!("{}:{}", binaries.display(), env::var("PATH").unwrap()));

    assert!(stdout_of(&mut shell).contains("the cluster is firing"));
}
