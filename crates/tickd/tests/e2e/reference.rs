//! `--version`, completions, man pages, tips, and what only a terminal is shown.

use std::fs;
use std::process::Command;

use tempfile::TempDir;
use tickd_harness::binary;

use crate::program::{assert_refused, stdout_of, tickd};
use crate::site::{Site, assert_says};

#[test]
fn the_version_names_the_formats() {
    let release = concat!("tickd ", env!("CARGO_PKG_VERSION"), "\n");
    assert_eq!(stdout_of(&mut tickd(&["-V"])), release);
    let long = stdout_of(&mut tickd(&["--version"]));
    assert_says(long.strip_prefix(release).unwrap(), "backup format 1");
}

#[test]
#[ignore = "needs bash"]
fn bash_completes_verbs_and_flags() {
    let script = stdout_of(&mut tickd(&["completions", "bash"]));
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("script"), script).unwrap();
    let completed = |line: &str| {
        let (last, word) = (line.matches(' ').count(), line.rsplit(' ').next().unwrap());
        let typing = format!(
            ". ./script; COMP_WORDS=({line}); COMP_CWORD={last}; _tickd tickd {word} ''; \
             echo ${{COMPREPLY[*]}}"
        );
        stdout_of(Command::new("bash").args(["-c", &typing]).current_dir(&folder))
    };
    assert_eq!(completed("tickd job ba"), "backfill\n");
    assert_eq!(completed("tickd run rerun --only"), "--only-failed\n");
}

#[test]
#[ignore = "needs man"]
fn man_shows_a_page_for_each_command() {
    let folder = TempDir::new().unwrap();
    stdout_of(tickd(&["man", "man1"]).current_dir(&folder));
    let page = |name| stdout_of(Command::new("man").arg("-M").arg(folder.path()).arg(name));
    assert_says(page("tickd"), "Exit codes");
    assert_says(page("tickd-server"), "TICKD_PEERS");
    assert_says(page("tickd-job-run"), "tickd job run backup --wait");
}

#[test]
#[ignore = "needs script, for a terminal"]
fn only_a_terminal_gets_progress_and_colour() {
    let site = Site::start(1, 1);
    site.rest
        .apply("{name: slow, command: 'until grep -q \"running main\" shown; do sleep 0.1; done'}");
    let on_terminal = |line: &str, no_color: &str| {
        let (client, mut script) = (site.cli(&[]), Command::new("script"));
        script.args(["-qefc", &format!("stty cols 100; {} {line}", binary::path().display())]);
        script.envs(client.get_envs().filter_map(|(name, value)| Some((name, value?))));
        script.arg(site.path("shown")).env("TERM", "xterm").env("NO_COLOR", no_color);
        stdout_of(&mut script)
    };
    assert_says(on_terminal("job run slow --wait", ""), "0 of 1 tasks ended; running main");
    assert!(on_terminal("--help", "").contains('\u{1b}'));
    assert!(!on_terminal("--help", "1").contains('\u{1b}'));

    site.rest.apply("{name: quick, command: 'true'}");
    let piped = site.command("job run quick --wait").output().unwrap();
    assert!(piped.status.success() && ![piped.stdout, piped.stderr].concat().contains(&0x1b));
}

#[test]
fn a_command_from_another_tool_gets_ours_as_a_tip() {
    assert_refused(&mut tickd(&["backup", "create", "file"]), 2, "try `tickd backup save FILE`");
    assert_refused(&mut tickd(&["status"]), 2, "try `tickd cluster status`");
    assert_refused(&mut tickd(&["run", "sales"]), 2, "`tickd job run NAME`");
}

#[test]
fn likely_slips_are_pointed_out() {
    let site = Site::start(1, 1);
    site.rest.apply("{name: etl, params: {region: eu}, tasks: [{name: load, command: 'false'}]}");
    let remarks = |line| String::from_utf8(site.command(line).output().unwrap().stderr).unwrap();
    let failure = remarks("job run etl --param regoin=us --wait");
    assert_says(&failure, "no parameter `regoin`, only: region");
    assert_says(&failure, "`tickd run logs 1 --task load`");
    assert_says(remarks("run logs 1"), "The log is empty");
    assert_says(remarks("run list --job etll"), "`etll`");
    assert_eq!(remarks("run list --job etl --state lost"), "");
}
