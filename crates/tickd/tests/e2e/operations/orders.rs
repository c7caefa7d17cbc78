//! Transfer, pause, upgrade, verify and drain.

use std::fs;

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::{ask, refused, start_firing};
use crate::cluster::Cluster;
use crate::evidence::{instant, wait_for_clock, witnessed};
use crate::program::{Running, stdout_of, wait_until};

#[test]
fn leadership_goes_where_it_is_sent_and_every_slot_runs() {
    let cluster = Cluster::start(3, 1);
    start_firing(&cluster);

    for (via, to) in [(1, 2), (1, 3), (3, 1), (2, 1)] {
        let transferred = cluster.via(via).post("/v1/cluster/transfer", json!({"to": to})).ok();
        assert_eq!(transferred["leader"], to);
        cluster.wait_for_fresh_start("pulse");
    }
    let transferred = ask(&cluster, "cluster transfer");
    assert_ne!(transferred["leader"], transferred["former_leader"]);
    refused(&cluster, "cluster transfer 9", 1, "no replica 9");
    let dead = cluster.followers()[0];
    cluster.replica(dead).kill();
    refused(&cluster, &format!("cluster transfer {dead}"), 1, "cannot lead now");

    cluster.wait_for_fresh_start("pulse");
    cluster.audit("pulse").assert_all_succeeded();
}

#[test]
fn a_paused_cluster_misses_its_slots_under_any_leader() {
    let cluster = Cluster::start(3, 1);
    start_firing(&cluster);

    let paused_at = instant(&ask(&cluster, "cluster pause")["pause"]["since"]);
    ask(&cluster, "cluster transfer");
    let status = stdout_of(&mut cluster.cli(&["cluster", "status"]));
    assert!(status.contains("version  1\npaused   since "), "{status}");
    let warns = |words: &[&str]| {
        let remarks = cluster.cli(words).output().unwrap().stderr;
        String::from_utf8_lossy(&remarks).contains("until `tickd cluster resume`")
    };
    assert!(warns(&["job", "list"]) && warns(&["job", "resume", "pulse"]));
    wait_for_clock(paused_at + SignedDuration::from_secs(1));
    let resuming_at = Timestamp::now();
    assert!(ask(&cluster, "cluster resume")["pause"].is_null());
    cluster.wait_for_fresh_start("pulse");
    assert!(!warns(&["job", "list"]));

    let case = cluster.audit("pulse");
    assert!(!case.starts.iter().any(|start| paused_at < start.slot && start.slot < resuming_at));
    assert!(case.in_state("missed").iter().map(|record| record.slots).sum::<u64>() >= 3);
}

#[test]
fn an_upgrade_needs_the_word_of_every_replica_and_status_shows_who_lags() {
    let cluster = Cluster::start(3, 1);
    start_firing(&cluster);
    let dead = cluster.followers()[0];
    cluster.replica(dead).kill();

    refused(&cluster, "cluster upgrade", 1, &format!("replica {dead} does not answer"));
    cluster.api().wait_for("/v1/cluster", "the dead replica to lag", |view| {
        view["replicas"][dead as usize - 1]["lag"].as_u64() > Some(5)
    });
    cluster.start_replicas();

    assert_eq!(ask(&cluster, "cluster upgrade"), json!({"former_version": 1, "version": 1}));
    cluster.audit("pulse").assert_all_succeeded();
}

#[test]
fn verify_names_a_replica_whose_state_was_altered() {
    let cluster = Cluster::lay_out(3);
    cluster.replica(2).set_flag("--snapshot-entries", 5);
    cluster.start_replicas();
    cluster.add_node("n1", &[]);
    cluster.api().apply(json!({"name": "idle", "command": "echo original"}));
    start_firing(&cluster);
    for id in cluster.ids() {
        let found = cluster.via(id).post("/v1/cluster/verify", json!({})).ok();
        assert_eq!(found["agreed"], true, "{found}");
    }

    let path = cluster.replica(2).data_dir().join("snapshot");
    let find = |bytes: &[u8]| bytes.windows(8).position(|word| word == b"original");
    wait_until("a snapshot with the job", || find(&fs::read(&path).ok()?));
    cluster.replica(2).stop();
    refused(&cluster, "cluster verify", 1, "replica 2 gave no hash");
    let mut bytes = fs::read(&path).unwrap();
    let at = find(&bytes).unwrap();
    bytes[at] = b'O';
    let (body, checksum) = bytes.split_last_chunk_mut().unwrap();
    *checksum = crc32fast::hash(body).to_be_bytes();
    fs::write(&path, bytes).unwrap();
    cluster.start_replicas();

    refused(&cluster, "cluster verify", 1, "the state of replica 2 differs");
    assert_eq!(cluster.api().post("/v1/cluster/verify", json!({})).ok()["differing"], json!([2]));
    cluster.audit("pulse").assert_all_succeeded();
}

#[test]
fn a_drained_node_finishes_its_work_and_gets_no_more() {
    let cluster = Cluster::start(1, 2);
    let gate = cluster.gate("finish");
    cluster.api().apply(json!({"name": "long", "command": witnessed(&gate)}));
    cluster.api().start_run("long");
    let busy = cluster.wait_for_start("long", 1).node;
    start_firing(&cluster);

    let mut draining = Running::start(&mut cluster.cli(&["node", "drain", &busy, "--wait"]));
    cluster.api().wait_for_node(&busy, "draining");
    for _ in 0..3 {
        assert_ne!(cluster.wait_for_fresh_start("pulse").node, busy);
    }
    assert!(!draining.has_exited());
    gate.open();
    assert!(draining.wait().success());

    assert_eq!(ask(&cluster, &format!("node enable {busy}"))["state"], "online");
    refused(&cluster, "node drain nobody", 1, "nobody");
    cluster.audit("pulse").assert_all_succeeded();
    cluster.audit("long").assert_all_succeeded();
}
