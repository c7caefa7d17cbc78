//! The client commands, against a cluster.

use std::fs::{self, File};
use std::process::Command;

use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::program::{Running, assert_refused, stdout_of};

const WORKFLOW: &str = r#"
name: etl
schedule: {cron: "30 0 * * *", timezone: Asia/Shanghai}
paused: true
params: {region: eu}
tasks:
  - name: extract
    command: echo "from $TICKD_PARAM_REGION"; printf %s "$TICKD_DATA_DATE" > "$TICKD_OUTPUT_FILE"
  - name: load
    after: extract
    tasks:
      - {name: us, command: "true"}
      - {name: eu, command: test -e fixed}
  - {name: tidy, after: load, command: "true"}
"#;

/// Runs command lines, whose words are set apart by spaces.
struct Terminal(Cluster);

impl Terminal {
    fn applying(replicas: u64, documents: &str) -> Terminal {
        let terminal = Terminal(Cluster::start(replicas, 1));
        terminal.write("jobs.yaml", documents);
        assert!(terminal.text("apply -f jobs.yaml").contains("created"));
        terminal
    }

    fn command(&self, line: &str) -> Command {
        self.0.cli(&Vec::from_iter(line.split_whitespace()))
    }

    #[track_caller]
    fn text(&self, line: &str) -> String {
        stdout_of(&mut self.command(line))
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{line} -o json"))).expect("JSON")
    }

    /// One field of each item of a list.
    #[track_caller]
    fn each(&self, line: &str, field: &str) -> Vec<Value> {
        let page = self.json(line);
        page["items"].as_array().expect("a list").iter().map(|it| it[field].clone()).collect()
    }

    #[track_caller]
    fn shows(&self, line: &str, expected: &str) {
        let words = |row: &str| Vec::from_iter(row.split_whitespace()).join(" ");
        let text = self.text(line);
        assert!(text.lines().any(|row| words(row).contains(expected)), "{expected:?} in:\n{text}");
    }

    #[track_caller]
    fn fails(&self, line: &str, exit_code: i32, message: &str) {
        assert_refused(&mut self.command(line), exit_code, message);
    }

    fn write(&self, file: &str, text: &str) {
        fs::write(self.0.path(file), text).expect("a file");
    }

    #[track_caller]
    fn newest_run(&self) -> String {
        self.each("run list --limit 1", "id")[0].as_str().expect("an id").to_owned()
    }
}

#[test]
fn files_are_diffed_applied_and_exported() {
    let terminal = Terminal::applying(1, WORKFLOW);
    assert_eq!(terminal.text("diff -f jobs.yaml"), "");

    terminal.write("jobs.yaml", &WORKFLOW.replace("region: eu", "region: us"));
    terminal.shows("apply -f jobs.yaml --dry-run", "job default/etl updated (dry run)");
    terminal.fails("diff -f jobs.yaml", 1, "-  region: eu\n+  region: us\n");
    terminal.shows("apply -f jobs.yaml", "job default/etl updated");

    terminal.write("export.yaml", &terminal.text("export"));
    let applied = terminal.text("apply -f export.yaml");
    assert!(applied.contains("etl") && applied.lines().all(|line| line.ends_with("unchanged")));

    terminal.write("job.yaml", &terminal.text("job get etl").replace("region: us", "region: cn"));
    terminal.fails("job put etl -f job.yaml --if-revision 1", 1, "revision");
    let revision = &terminal.json("job get etl")["revision"];
    let put = terminal.json(&format!("job put etl -f job.yaml --if-revision {revision}"));
    assert_eq!(put["params"], json!({"region": "cn"}));
}

#[test]
fn a_failed_run_is_inspected_and_rerun() {
    let terminal = Terminal::applying(1, WORKFLOW);
    terminal.fails("job run etl --param region=us --data-time 2020-01-03 --wait", 1, "failed");
    let id = terminal.newest_run();

    let view = terminal.text(&format!("run get {id}"));
    let rows = view.lines().skip_while(|row| !row.starts_with("TASK")).skip(1);
    let tree = [
        "extract  succeeded",
        "load/    failed",
        "  us     succeeded",
        "  eu     failed",
        "tidy     upstream_failed",
    ];
    assert_eq!(rows.zip(tree).filter(|(row, start)| row.starts_with(start)).count(), 5, "{view}");
    terminal.shows(&format!("run get {id}"), "data time 2020-01-02T16:00:00.000Z");
    assert_eq!(terminal.text(&format!("run logs {id} --task extract")), "from us\n");
    assert_eq!(terminal.text(&format!("run output {id} extract")), "2020-01-03");
    terminal.fails(&format!("run output {id} tidy"), 1, "has no result");
    terminal.fails(&format!("run logs {id}"), 2, "--task");
    terminal.shows(
        "run search --job etl --task load --state Failed",
        "default/etl/load/eu 1 n1 failed",
    );
    assert_eq!(terminal.each(&format!("run attempts {id} --task load"), "task").len(), 2);

    terminal.write("fixed", "");
    terminal.shows(&format!("run rerun {id} --only-failed --wait"), "state succeeded");
    terminal.shows("run list etl --trigger rerun", &format!("rerun of {id} admin"));
    terminal.shows("run stats", "etl 0 0 1 1");
    terminal.shows("job stats etl --task load", "load/eu 0 0 1 1");
}

#[test]
fn dates_are_in_the_jobs_zone() {
    let terminal = Terminal::applying(1, WORKFLOW);
    let slots = &terminal.json("job backfill etl --from 2020-01-02 --to 2020-01-03 --dry-run");
    let times = slots["slots"].as_array().unwrap().iter().map(|slot| &slot["scheduled_time"]);
    assert_eq!(Vec::from_iter(times), ["2020-01-01T16:30:00.000Z", "2020-01-02T16:30:00.000Z"]);
    assert!(terminal.each("run list", "id").is_empty());
    assert_eq!(
        terminal.json("job why etl --at 2020-01-02T00:30")["at"],
        "2020-01-01T16:30:00.000Z"
    );
}

#[test]
fn single_tasks_are_put_set_aside_run_and_deleted() {
    let terminal = Terminal::applying(1, WORKFLOW);
    terminal.write("task.yaml", "command: echo ran >> asia");
    terminal.shows("task put etl load/asia -f task.yaml", "task load/asia put");
    terminal.write("task.yaml", &terminal.text("task get etl load"));
    terminal.shows("task put etl load -f task.yaml", "task load put");
    for (verb, status) in [
        ("stop", "stopped"),
        ("resume", "active"),
        ("uninstall", "uninstalled"),
        ("reinstall", "active"),
    ] {
        terminal.text(&format!("task {verb} etl /load/asia"));
        terminal.shows("task list etl", &format!("asia {status}"));
    }
    terminal.text("task run etl load/asia --wait");
    assert_eq!(terminal.0.lines("asia"), ["ran"]);

    terminal.fails("task delete etl extract", 1, "load");
    terminal.shows("task delete etl load/asia", "task load/asia deleted");
    terminal.fails("job delete etl", 1, "--cascade");
    terminal.text("job delete etl --cascade");
    assert!(terminal.each("job list", "name").is_empty());
}

#[test]
fn namespaces_apps_and_nodes_are_managed() {
    let terminal = Terminal::applying(1, "{kind: Namespace, name: prod, description: \"\\e[2J\"}");
    terminal.shows("namespace create prod", "exists");
    terminal.shows("namespace list", "prod 1 0 0 0 0 \\u{1b}[2J");
    terminal.0.give_own_key("n1");
    terminal.text("node put n1 --label zone=eu --namespaces default,prod");
    terminal.shows("node list", "default,prod zone=eu");
    terminal.shows("node disable n1", "node n1 is disabled");
    terminal.shows("node enable n1", "node n1 is online");
    terminal.text("app put billing -n prod --node n1");
    terminal.text("app disable billing -n prod");
    terminal.shows("app list -n prod", "billing disabled 0 n1");
    terminal.fails("app put bad!", 2, "error: name: the name `bad!` contains");
    terminal.fails("app get billing", 1, "billing");

    let first = terminal.json("app list -n prod --limit 1");
    let rest = format!("app list -n prod --cursor {}", first["next"].as_str().unwrap());
    assert_eq!(terminal.each(&rest, "name"), ["default"]);

    terminal.fails("node delete n1", 1, "--cascade");
    terminal.text("namespace delete prod --cascade");
    assert_eq!(terminal.each("namespace list --stale", "name"), ["default"]);
    assert_refused(terminal.command("job list").env("TICKD_TOKEN", "wrong"), 2, "Set TICKD_TOKEN");
}

#[test]
fn a_task_uses_its_secret_state_and_fence_with_no_set_up() {
    let terminal = Terminal::applying(
        1,
        r#"
name: count
env: {WORD: {secret: word}}
command: |
  seen=$(tickd state get seen --default "") || exit
  tickd fence check && tickd state set seen "$seen$WORD;"
"#,
    );
    terminal.write("word", "\u{feff}hi\r\n");
    stdout_of(
        terminal.command("secret set word").stdin(File::open(terminal.0.path("word")).unwrap()),
    );
    terminal.fails("secret set word", 2, "the value is empty");

    terminal.text("job run count --wait --idempotency-key first");
    terminal.text("job run count --wait --idempotency-key first");
    let run = terminal.json("job run count --wait");
    assert_eq!(terminal.text("state get seen --job count"), "hi;hi;\n");

    let token = &run["tasks"][0]["attempts"][0]["fencing_token"];
    terminal.fails(&format!("fence check {token}"), 1, "token");
    terminal.text("state delete seen --job count");
    terminal.fails("state get seen --job count", 1, "seen");
    assert_eq!(terminal.text("state get seen --job count --default -1"), "-1\n");
    terminal.fails("state get seen --job cuont --default 0", 1, "cuont");
}

#[test]
fn a_live_run_is_stepped_into() {
    let job = "{name: a, tasks: [{name: hold, command: echo >> held; sleep 600}, \
               {name: next, after: hold, when: always, command: 'true'}]}";
    let terminal = Terminal::applying(1, job);
    terminal.text("job run a");
    terminal.0.wait_for_lines("held", 1);
    let id = terminal.newest_run();
    terminal.shows(&format!("run pause {id} --task next"), "next pending (paused)");
    terminal.shows(&format!("run resume {id} --task next"), "next pending -");
    terminal.shows(&format!("run skip {id} --task next"), "next skipped");
    terminal.text(&format!("run cancel {id}"));
    terminal.fails(&format!("run get {id} --wait"), 1, "cancelled");
}

#[test]
fn waiting_rides_out_a_frozen_replica_and_a_killed_leader() {
    let terminal = Terminal(Cluster::start(3, 1));
    let (cluster, gate) = (&terminal.0, terminal.0.gate("finish"));
    cluster.api().apply(json!({"name": "a", "command": format!("echo >> started; {gate}")}));
    cluster.replica(1).freeze();
    let mut waiting = Running::start(&mut terminal.command("job run a --wait"));
    waiting.wait_for_line("Waiting for run");
    cluster.replica(1).thaw();
    cluster.wait_for_lines("started", 1);
    cluster.replica(cluster.leader()).kill();
    gate.open();

    assert!(waiting.wait().success());
    assert_eq!(terminal.each("run list", "state"), ["succeeded"]);
    terminal.shows("cluster status", "leader");
}
