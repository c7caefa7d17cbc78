//! `shards`, `broadcast` and `map`, and how their users follow and repair them.

use std::fs;

use serde_json::{Value, json};

use super::wait_for_stored;
use crate::site::{Site, assert_says, items, rows, task, text};

#[test]
fn each_form_gives_its_shards_their_part_and_passes_their_results_on() {
    let site = Site::start(1, 2);
    site.rest.apply(
        r#"
name: forms
tasks:
  - name: split
    shards: 3
    parallelism: 1
    command: |
      mkdir alone && sh note $TICKD_IDEMPOTENCY_KEY && rmdir alone &&
      printf $TICKD_SHARD_INDEX/$TICKD_SHARD_COUNT > $TICKD_OUTPUT_FILE
  - name: everywhere
    broadcast: true
    command: printf '%s a\r\n\n%s b' $TICKD_NODE $TICKD_NODE > $TICKD_ITEMS_FILE
  - name: each
    map: everywhere
    command: printf "$TICKD_ITEM" | tee $TICKD_PARTITIONS_OUT/item > $TICKD_OUTPUT_FILE
  - {name: nothing, command: "true"}
  - {name: none, map: nothing, command: "false"}
  - {name: sum, after: [split, each, none], command: cp $TICKD_INPUT_FILE $TICKD_OUTPUT_FILE}
---
name: plain
command: mkdir -p $TICKD_PARTITIONS_OUT && seq 100000 > $TICKD_PARTITIONS_OUT/numbers"#,
    );
    let id = site.run_until("forms", "succeeded");
    let inputs: Value = serde_json::from_str(&site.tickd(&format!("run output {id} sum"))).unwrap();
    let each = ["n1 a", "n1 b", "n2 a", "n2 b"];
    assert_eq!(inputs, json!({"split": ["0/3", "1/3", "2/3"], "each": each, "none": []}));
    let mut keys = site.ran_sorted();
    keys.dedup();
    assert_eq!(keys.len(), 3);
    assert_eq!(
        rows(&task(&site.rest.run(&id), "split")["attempts"], &["shard", "number"]),
        ["0 1", "1 1", "2 1"]
    );
    assert_eq!(rows(&site.tickd_json(&format!("run shards {id} each")), &["item"]), each);
    assert_eq!(site.tickd(&format!("run output {id} split")), "0/3\n1/3\n2/3\n");

    site.tickd(&format!("run output {id} each --to fetched"));
    assert_eq!(fs::read_to_string(site.path("fetched/3/item")).unwrap(), "n2 b");
    let plain = site.run_until("plain", "succeeded");
    assert_eq!(rows(&site.tickd_json(&format!("run files {plain}")), &["name"]), ["numbers"]);
    site.tickd_fails(
        &format!("run output {plain} --to fetched --file words"),
        1,
        "no file `words`",
    );
    site.tickd(&format!("run output {plain} --to fetched --file numbers"));
    assert_eq!(site.lines("fetched/numbers").len(), 100_000);
    let pages = site.rest.read(&format!("/v1/runs/{id}/files?task=each&limit=3"));
    let rest =
        site.rest.read(&format!("/v1/runs/{id}/files?task=each&cursor={}", text(&pages["next"])));
    assert_eq!(rows(&rest, &["shard", "name", "bytes"]), ["3 item 4"]);

    site.tickd("job delete plain --cascade");
    site.rest.apply(json!({"name": "forms", "command": "true", "history": {"runs": 1}}));
    site.run_until("forms", "succeeded");
    wait_for_stored(&site, &["n1", "n2"], 1);
}

#[test]
fn a_large_map_is_paged_and_only_its_failed_shards_are_rerun() {
    let site = Site::start(1, 2);
    site.rest.apply(
        r#"
name: big
tasks:
  - {name: list, command: "seq -f '%0200g' 0 129 > $TICKD_ITEMS_FILE"}
  - name: each
    map: list
    parallelism: 8
    command: |
      test $TICKD_ITEM -eq $TICKD_SHARD_INDEX || exit 9
      echo at $TICKD_SHARD_INDEX; echo $TICKD_SHARD_INDEX >> ran
      echo $TICKD_SHARD_INDEX > $TICKD_OUTPUT_FILE
      test $TICKD_SHARD_INDEX = 5 && seq 5000 > $TICKD_OUTPUT_FILE
      test $((TICKD_SHARD_INDEX % 60)) != 7 -o -e mended"#,
    );
    let id = site.run_until("big", "failed");
    assert_eq!(site.ran().len(), 130);
    let each = task(&site.rest.run(&id), "each").clone();
    assert_eq!((items(&each["attempts"]).len(), &each["shards"]["failed"]), (0, &json!(3)));
    assert_says(site.tickd(&format!("run get {id}")), "127 of 130 shards succeeded, 3 failed");
    let failed = site.tickd_json(&format!("run shards {id} each --state failed"));
    assert_eq!(
        rows(&failed, &["full_name"]),
        [7, 67, 127].map(|it| format!("default/big/each[{it}]"))
    );
    assert_says(text(&failed["items"][0]["attempts"][0]["error"]), "item `0000");
    assert_eq!(
        rows(&site.tickd_json("run search --job big --state failed"), &["shard"]),
        ["7", "67", "127"]
    );

    let first = site.rest.read(&format!("/v1/runs/{id}/attempts?limit=100"));
    let second = site.rest.read(&format!("/v1/runs/{id}/attempts?cursor={}", text(&first["next"])));
    assert_eq!((items(&second).len(), &second["items"][0]["shard"]), (31, &json!(99)));
    assert_eq!(text(&first["items"][6]["output"]).lines().count(), 5000);
    assert_eq!(site.tickd(&format!("run logs {id} --task each --shard 67")), "at 67\n");
    site.tickd_fails(&format!("run logs {id} --task each"), 2, "choose one of its shards");

    let console = site.rest.with_header("cookie", &site.rest.sign_in());
    let page = console.get(&format!("/console/runs/{id}?task=each&past=99")).text();
    for words in [
        "127 of 130 shards succeeded",
        "default/big/each[7]",
        "shard=129",
        "Rerun the failed shards",
    ] {
        assert_says(&page, words);
    }

    site.touch("mended");
    let rerun = site.tickd_json(&format!("run rerun {id} --only-failed --wait"));
    assert_eq!(site.ran_sorted(), ["127", "67", "7"]);
    assert_eq!(
        items(&site.tickd_json(&format!("run output {} each", text(&rerun["id"])))["shards"]).len(),
        130
    );
    wait_for_stored(&site, &["n1", "n2"], 0);

    site.tickd("backup save saved");
    site.tickd("job delete big --cascade");
    site.tickd("backup restore saved");
    assert_eq!(site.rest.list(&format!("/v1/runs/{id}/attempts")).len(), 131);
}
