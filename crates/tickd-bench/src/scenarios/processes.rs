//! Many commands at one slot. Each is a shell that creates a file, whose time says when it started,
//! and fails if the file is there already. `xargs -P 4` starts the same commands first.

use std::fs;
use std::path::Path;
use std::process::Command;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use tickd_harness::cluster::Cluster;
use tickd_harness::evidence::wait_for_clock;

use crate::evidence::history;
use crate::spread::{joined, rounded, spread};
use crate::term;

const COMMAND: &str = "set -C; : >";

pub(crate) fn measure(cluster: &Cluster, count: usize) -> Value {
    let (xargs_per_s, folder) = (xargs_rate(cluster, count), cluster.path("started"));
    fs::create_dir(&folder).expect("a folder for the evidence");
    let lead_time = 3 + count as i64 / 1000;
    let slot =
        Timestamp::from_second(Timestamp::now().as_second() + lead_time).expect("an instant");
    let job = |number| {
        let command = format!("{COMMAND} started/{number}");
        json!({"name": format!("job-{number}"), "schedule": {"at": slot}, "command": command})
    };
    cluster.api().apply(Value::from_iter((0..count).map(job)));
    assert!(Timestamp::now() < slot, "loading the jobs took until after their slot");
    let term_before = term(cluster);

    // Asking earlier would take processor time from what is measured.
    wait_for_clock(slot + SignedDuration::from_millis(2 * count as i64));
    let totals = history::final_totals(&cluster.api(), "stats");

    let lateness = starts_in(&folder, slot);
    let figures = json!({
        "runs": count,
        "runs_per_s": rate(&lateness),
        "xargs_per_s": xargs_per_s,
        "share_of_xargs": rounded(rate(&lateness) / xargs_per_s),
        "missing": count - lateness.len(),
        "duplicates": totals["failed"],
        "elections": term(cluster) - term_before,
    });
    joined([figures, spread(lateness)])
}

fn xargs_rate(cluster: &Cluster, count: usize) -> f64 {
    let folder = cluster.path("xargs");
    fs::create_dir(&folder).expect("a folder for the evidence");
    let script = format!("seq {count} | xargs -P 4 -I N /bin/sh -c '{COMMAND} xargs/N'");
    let began = Timestamp::now();
    let status = Command::new("sh").args(["-c", &script]).current_dir(cluster.path("")).status();
    assert!(status.expect("a shell").success(), "xargs has failed");
    rate(&starts_in(&folder, began))
}

fn starts_in(folder: &Path, since: Timestamp) -> Vec<SignedDuration> {
    let starts = fs::read_dir(folder).expect("the evidence").map(|entry| {
        let made = entry.and_then(|entry| entry.metadata()?.modified()).expect("a file's time");
        Timestamp::try_from(made).expect("an instant").duration_since(since)
    });
    starts.collect()
}

fn rate(lateness: &[SignedDuration]) -> f64 {
    let last = lateness.iter().max().map_or(f64::INFINITY, SignedDuration::as_secs_f64);
    (lateness.len() as f64 / last).round()
}
