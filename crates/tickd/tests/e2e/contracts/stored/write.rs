//! Makes a cluster hold every kind of record, and kills it.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;
use tempfile::TempDir;

use super::answers::Answers;
use super::lay_out;
use crate::cluster::{Cluster, Process};
use crate::program::wait_until;
use crate::site::{Site, items, task, text};

pub(super) const SECRET: &str = "a password of a test";
pub(super) const TOKEN_FILE: &str = "token";
/// Debian's. The loader expands `$LIB`.
const LIBFAKETIME: &str = "/usr/$LIB/faketime/libfaketimeMT.so.1";
const MANIFEST: &str = r#"
name: etl
jobs:
  - name: packaged
    env: {PASSWORD: {secret: db}}
    command: printf '%s' "$(cat link) $PASSWORD" | tr a-z A-Z > "$TICKD_OUTPUT_FILE"
"#;

pub(super) fn specimen() -> TempDir {
    let specimen = TempDir::new().unwrap();
    let cluster = lay_out(&specimen);
    cluster.replica(2).set_flag("--snapshot-entries", 40);
    // Counters move to history when their hour is over, and slots are missed meanwhile.
    start_with_clock(&cluster, "-2h");
    let site = Site::of(cluster);
    define(&site, &specimen);
    site.run_until("workflow", "succeeded");
    site.rest.wait_for("jobs/pulse/runs?state=succeeded", "a run", |it| !items(it).is_empty());
    site.node("n1").stop();
    site.ids().for_each(|id| site.replica(id).kill());

    start_with_clock(&site, "+0");
    site.rest.wait_for("jobs/pulse/runs?state=missed", "a stretch", |it| !items(it).is_empty());
    site.tickd("job pause pulse");
    site.wait_until_idle("pulse");
    site.tickd("drill leader-transfer");
    finish_runs(&site);
    leave_runs_unfinished(&site);
    site.tickd(&format!("backup save {}", specimen.path().join("backup").display()));
    site.tickd("cluster pause");
    kill(&site, &specimen);
    specimen
}

fn start_with_clock(cluster: &Cluster, offset: &str) {
    let shift = |process: &Process| {
        process.set_variable("LD_PRELOAD", if offset == "+0" { "" } else { LIBFAKETIME });
        process.set_variable("FAKETIME", offset);
        process.set_variable("FAKETIME_DONT_FAKE_MONOTONIC", "1");
        process.set_variable("TICKD_ALLOW_DRILLS", "true");
    };
    cluster.ids().for_each(|id| shift(cluster.replica(id)));
    cluster.start_replicas();
    shift(&cluster.node("n1"));
    cluster.node("n1").start();
    cluster.api().wait_for_node("n1", "online");
}

/// With a link, and a path too long for a plain tar header.
pub(super) fn write_package(site: &Site, version: &str) {
    let deep = "folder/".repeat(20);
    fs::create_dir_all(site.path(&format!("etl/{deep}"))).unwrap();
    site.write("etl/package.yaml", &format!("version: {version}{MANIFEST}"));
    site.write(&format!("etl/{deep}version"), version);
    site.write("etl/large", &"0".repeat(300_000));
    if !site.path("etl/link").is_symlink() {
        symlink(format!("{deep}version"), site.path("etl/link")).unwrap();
    }
}

fn define(site: &Site, specimen: &TempDir) {
    site.rest.put("secrets/db", json!({"value": SECRET})).ok();
    site.rest.apply(include_str!("specimen.yaml"));
    site.rest.put("secrets/own", json!({"value": "an app's", "app": "billing"})).ok();
    for version in ["1", "2"] {
        write_package(site, version);
        site.tickd("package publish etl");
    }
    site.tickd("package rollback etl");
    site.write("etl/package.yaml", "name: etl");
    site.tickd_fails("package publish etl", 2, "version");

    site.tickd("node key n1");
    site.tickd("token create root --role admin --cluster");
    site.tickd("token create app --role editor --app billing");
    let created = site.tickd_json("token create ci --role operator");
    fs::write(specimen.path().join(TOKEN_FILE), text(&created["secret"])).unwrap();
    site.rest.with_token(text(&created["secret"])).delete("jobs/pulse").problem(403, "forbidden");
    let link = site.rest.post("/v1/console/links", json!({})).ok();
    let link = text(&link["url"]);
    assert_eq!(site.rest.get(&link[link.find("/console").unwrap()..]).status, 303);
}

/// In every final state, and by every trigger.
fn finish_runs(site: &Site) {
    site.tickd("job backfill monthly --from 2020-01-01 --to 2025-12-31");
    let failed = site.run_until("failing", "failed");
    site.tickd_fails(&format!("run rerun {failed} --only-failed --wait"), 1, "failed");
    for job in ["workflow", "wide", "packaged", "doomed"] {
        site.run_until(job, "succeeded");
    }
    site.tickd("job delete doomed --cascade");
    site.wait_until_idle("monthly");
    site.tickd(&format!("run cancel {}", site.rest.start_run("waiter")));

    let late = site.run_until("late", "running");
    site.run_until("late", "skipped");
    let pid = wait_until("its process", || site.lines("late.pid").pop());
    site.node("n1").freeze();
    site.touch("late");
    wait_until("its end", || fs::metadata(format!("/proc/{pid}")).err());
    site.rest.wait_for_node("n1", "offline");
    site.tickd(&format!("run release {late}"));
    site.node("n1").thaw();
    site.rest.wait_for(&format!("/v1/runs/{late}"), "a late result", |run| {
        task(run, "main")["attempts"][0]["late_result"].is_object()
    });
}

fn leave_runs_unfinished(site: &Site) {
    site.run_until("holder", "running");
    site.run_until("unreported", "running");
    for job in ["queued", "queued", "waiter"] {
        site.rest.start_run(job);
    }
    site.wait_for_task(&site.rest.start_run("shuffled"), "produce", "succeeded");
    let retried = format!("/v1/runs/{}", site.rest.start_run("backing-off"));
    site.rest.wait_for(&retried, "a failure", |run| {
        task(run, "main")["attempts"][0]["state"] == "failed"
    });
}

/// The replicas go first, so that a result stays on the node.
fn kill(site: &Site, specimen: &TempDir) {
    let live = Answers::ask(&site.rest);
    live.save(specimen);
    // The committed index reaches the disk with the next entry.
    site.tickd("cluster verify");
    site.ids().for_each(|id| site.replica(id).kill());
    site.touch("alone");
    let results = specimen.path().join("node/results");
    let is_saved = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).contains("ended alone");
    wait_until("a saved result", || fs::read(&results).is_ok_and(is_saved).then_some(()));
    site.node("n1").kill();
}
