//! What must hold of a specimen, in any later release and on any later day.

use std::collections::BTreeSet;
use std::fs;

use serde_json::json;
use tempfile::TempDir;
use tickd_replica::BackupReader;

use super::answers::{Answers, compare};
use super::lay_out;
use super::write::{SECRET, TOKEN_FILE, write_package};
use crate::program::wait_until;
use crate::site::{Site, items, task, text};

const PARTS: &str = "App Attempts Audit Calendar Channel Job Namespace Node Package Period \
                     RetiredJob Run Secret Task Token Value";

pub(super) fn folders(specimen: &TempDir) {
    let (answers, cluster) = (Answers::load(specimen), lay_out(specimen));
    for id in cluster.ids() {
        cluster.replica(id).start();
        // The log is replayed while the replica already answers.
        let last = |path: &str| path.contains("audit");
        let api = cluster.via(id);
        wait_until("the log's end", || answers.differences(&api, last).is_empty().then_some(()));
        assert_eq!(answers.differences(&api, |_| true).join("\n"), "", "replica {id}");
        cluster.replica(id).kill();
    }

    cluster.start_replicas();
    cluster.node("n1").set_flag("--label", "disk=ssd");
    cluster.node("n1").start();
    let site = Site::of(cluster);
    let id = |job| text(&answers.run_of(job)["id"]);
    let unreported = site.rest.wait_for_state(id("unreported"), "succeeded");
    assert_eq!(task(&unreported, "main")["output"], "ended alone");
    let shuffled = site.rest.wait_for_state(id("shuffled"), "succeeded");
    assert_eq!(items(&task(&shuffled, "produce")["attempts"]).len(), 1);
    assert_eq!(site.tickd(&format!("run output {} merge", id("shuffled"))).trim(), "kept on disk");
    site.rest.wait_for_state(id("holder"), "lost");
    assert_eq!(
        site.tickd(&format!("run logs {} --task talk", id("workflow"))),
        "in the log\n[tickd: probe]\n"
    );
    assert_eq!(site.tickd_json("cluster verify")["agreed"], true);
    works_on(&site, specimen);
}

pub(super) fn backup(specimen: &TempDir) {
    let (answers, file) = (Answers::load(specimen), specimen.path().join("backup"));
    let (mut reader, mut kinds) = (BackupReader::open(&file).unwrap(), BTreeSet::new());
    while let Some(part) = reader.next_part().unwrap() {
        kinds.insert(format!("{part:?}").split([' ', '(']).next().unwrap().to_owned());
    }
    assert_eq!(Vec::from_iter(kinds).join(" "), PARTS);

    let site = Site::start(1, 1);
    let restored = site.tickd_json(&format!("backup restore {}", file.display()));
    let lists = answers.0.iter().filter(|(path, _)| path.contains("/runs?"));
    let runs = Vec::from_iter(lists.flat_map(|(_, list)| items(list)));
    let unfinished = runs.iter().filter(|run| run["finished_at"].is_null()).count();
    assert_eq!(restored["lost_runs"], unfinished);
    assert_eq!(restored["finished_runs"], runs.len() - unfinished);

    // The rest ages out, or is changed by a restore. A job's last success is always kept.
    let is_lasting = |path: &str| {
        ["export", "apps", "secrets", "packages", "state"].iter().any(|end| path.ends_with(end))
    };
    let mut differences = answers.differences(&site.rest, is_lasting);
    for then in ["workflow", "wide"].map(|job| answers.run_of(job)) {
        compare(text(&then["job"]), then, &site.rest.run(text(&then["id"])), &mut differences);
    }
    assert_eq!(differences.join("\n"), "");
    works_on(&site, specimen);
}

/// Secrets open, tokens are known, packages unpack, and the same files are the same version.
fn works_on(site: &Site, specimen: &TempDir) {
    let token = fs::read_to_string(specimen.path().join(TOKEN_FILE)).unwrap();
    assert_eq!(site.rest.with_token(&token).read("/v1/whoami")["role"], "operator");
    let run = site.rest.run(&site.run_until("packaged", "succeeded"));
    assert_eq!(task(&run, "main")["output"], json!(format!("1 {}", SECRET.to_uppercase())));
    write_package(site, "2");
    site.tickd("package publish etl");
}
