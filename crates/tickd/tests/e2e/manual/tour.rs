//! `docs/tour.md`, typed in as it stands.

use std::env;
use std::process::Command;

use rustix::process::Signal;
use tempfile::TempDir;
use tickd_harness::binary;
use tickd_harness::manual::{Page, root};

use crate::program::{Running, send_signal, tickd};

fn shell(script: &str, folder: &TempDir) -> Command {
    let binaries = binary::path().with_file_name("");
    let mut shell = Command::new("sh");
    shell.args(["-ec", script]).current_dir(folder).env_clear();
    shell.env("PATH", format!("{}:{}", binaries.display(), env::var("PATH").unwrap()));
    shell
}

#[test]
fn the_tour_goes_as_it_says() {
    let (page, folder) = (Page::read(&root().join("docs/tour.md")), TempDir::new().unwrap());
    let (mut dev, mut printed, mut checked) = (None::<Running>, String::new(), 0);
    for block in &page.blocks {
        let text = block.text.trim();
        if block.language == "text" {
            let words = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
            for part in text.lines().flat_map(|line| line.split("...")) {
                assert!(words(&printed).contains(&words(part)), "`{part}` is not in:\n{printed}");
            }
            checked += 1;
        } else if let Some((before, arguments)) = text.split_once("tickd dev") {
            if let Some(mut earlier) = dev.take() {
                send_signal(earlier.pid(), Signal::TERM);
                assert!(earlier.wait().success());
            }
            assert!(shell(before, &folder).status().unwrap().success());
            let mut command = tickd(&["dev", "--http=127.0.0.1:0"]);
            command.args(arguments.split_whitespace()).current_dir(&folder);
            dev.insert(Running::start(&mut command)).wait_for_line("Ctrl-C stops");
        } else {
            let mut running = Running::start(&mut shell(text, &folder));
            assert_eq!(running.wait().code(), Some(text.contains("# Exits 1").into()), "{text}");
            printed = running.output();
        }
    }
    assert!(checked >= 5);
}
