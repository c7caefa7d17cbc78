//! Handlers that no example should show, in a node that is part of the test's own process.

use std::future::pending;
use std::sync::mpsc;
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use tickd_sdk::{Config, Context, HandlerResult, Node, Role, StateError, Tls};
use tokio::runtime::{Builder, Runtime};

use crate::cluster::{Cluster, NODE_KEY};
use crate::site::{Site, assert_says, files_under, instant, task, text};

fn node(site: &Site) -> Node {
    let join = [site.grpc_address(1).to_string()];
    Node::new(Config::new("service", site.path("service"), join, NODE_KEY))
}

fn runtime() -> Runtime {
    Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap()
}

fn serve(node: Node) -> Runtime {
    let runtime = runtime();
    runtime.spawn(node.run(pending()));
    runtime
}

fn attempt(site: &Site, run: &str, path: &str) -> Value {
    task(&site.rest.run(run), path)["attempts"][0].clone()
}

fn system_time(value: &Value) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_millis(instant(value).as_millisecond().unsigned_abs())
}

async fn produce(context: Context) -> HandlerResult {
    context.set_output(context.param("text").unwrap_or("made").repeat(3));
    Ok(())
}

#[test]
fn a_handler_is_told_all_of_its_attempt_and_leaves_no_file_unless_it_logs() {
    let site = Site::start(1, 0);
    let (tell, told) = mpsc::channel();
    let inspect = move |context: Context| {
        tell.send(context.clone()).unwrap();
        async move {
            let state = context.state();
            state.set("cursor", "7").await?;
            assert_eq!(state.get("cursor").await?.as_deref(), Some("7"));
            state.delete("cursor").await?;
            state.delete("cursor").await?;
            assert_eq!(state.get("cursor").await?, None);
            assert!(matches!(state.set("no name", "").await, Err(StateError::Refused(_))));
            Ok(())
        }
    };
    let runtime = serve(node(&site).handler("produce", produce).handler("inspect", inspect));
    site.rest.put("secrets/db", json!({"value": "hunter2"})).ok();
    site.rest.apply(
        "{name: flow, data_offset: -1h, params: {region: eu}, env: {DB: {secret: db}}, tasks: [
           {name: first, handler: produce}, {name: second, after: [first], handler: inspect}]}",
    );
    let id = site.run_until("flow", "succeeded");

    let (context, run) = (told.recv().unwrap(), site.rest.run(&id));
    let place = [context.namespace(), context.app(), context.job(), context.task(), context.node()];
    assert_eq!(place, ["default", "default", "flow", "second", "service"]);
    assert_eq!((context.run_id(), context.attempt()), (&*id, 1));
    assert_eq!(context.scheduled_time(), system_time(&run["scheduled_time"]));
    assert_eq!(context.data_time(), system_time(&run["data_time"]));
    assert_eq!(context.fencing_token(), attempt(&site, &id, "second")["fencing_token"]);
    let given = [context.param("region"), context.env("DB"), context.input("first")];
    assert_eq!(given, ["eu", "hunter2", "mademademade"].map(Some));
    assert!(!format!("{context:?}").contains("hunter2"));

    assert!(context.is_cancelled());
    let late = runtime.block_on(context.state().set("cursor", "8"));
    assert!(matches!(late, Err(StateError::Fenced)), "{late:?}");
    assert_eq!(files_under(&site.path("service/logs")).len(), 0);
}

#[test]
fn each_way_to_fail_ends_only_that_attempt() {
    let site = Site::start(1, 0);
    let node = (node(&site).handler("produce", produce))
        .handler("panic", async |context: Context| panic!("no account {}", context.attempt()))
        .handler("deaf", |_| pending());
    let _runtime = serve(node);
    site.rest.apply("{name: bystander, handler: deaf, kill_grace: 100ms}");
    let bystander = site.run_until("bystander", "running");
    site.rest.apply(json!({"name": "failures", "tasks": [
        {"name": "panics", "handler": "panic"},
        {"name": "slow", "handler": "deaf", "timeout": "100ms", "kill_grace": "0s"},
        {"name": "wordy", "handler": "produce", "params": {"text": "x".repeat(30_000)}},
        {"name": "keyless", "handler": "produce", "env": {"KEY": {"secret": "absent"}}},
    ]}));
    let id = site.run_until("failures", "failed");

    for (path, error) in [
        ("panics", "the handler panicked: no account 1"),
        ("slow", "timed out: the task's timeout is 100ms"),
        ("wordy", "over the limit of 65536 bytes"),
        ("keyless", "there is no secret `absent`"),
    ] {
        assert_says(text(&attempt(&site, &id, path)["error"]), error);
    }
    assert_eq!(site.rest.run(&bystander)["state"], "running");
    site.tickd(&format!("run cancel {bystander}"));
    site.rest.wait_for_state(&bystander, "cancelled");
}

#[test]
fn a_handler_that_blocks_the_whole_runtime_keeps_its_lease() {
    let site = Site::start(1, 0);
    let (release, released) = mpsc::channel::<()>();
    let released = std::sync::Mutex::new(released);
    let block = move |_| {
        _ = released.lock().unwrap().recv();
        async { Ok(()) }
    };
    let _runtime = serve(node(&site).handler("block", block));
    // Dropped before the runtime, which waits for its thread, also when the test fails.
    let release = release;
    site.rest.apply(
        "[{name: heavy, handler: block, lease: 5s},
          {name: lease-long, timeout: 6s, wait: {job: heavy}}]",
    );
    let id = site.run_until("heavy", "running");
    site.run_until("lease-long", "failed");

    drop(release);
    site.rest.wait_for_state(&id, "succeeded");
}

#[test]
fn a_handler_needs_a_name_of_its_own() {
    let site = Site::start(1, 0);
    let refusal = |node: Node| runtime().block_on(node.run(pending())).unwrap_err();
    assert_says(refusal(node(&site).handler("a b", produce)), "handler: the name `a b` contains");
    let twice = node(&site).handler("a", produce).handler("a", produce);
    assert_says(refusal(twice), "handler: `a` is given twice");
}

#[test]
fn a_handler_calls_back_over_tls_and_its_log_is_masked() {
    let cluster = Cluster::lay_out_with_tls(1);
    cluster.start_replicas();
    let site = Site::of(cluster);
    let join = [site.grpc_address(1).to_string()];
    let mut config = Config::new("服务", site.path("service"), join, NODE_KEY);
    let folder = site.issue("tls", "node", "服务");
    config.tls = Some(Tls::load(&folder, Role::Node("服务".into())).unwrap());
    let _runtime = serve(Node::new(config).handler("keep", async |context: Context| {
        let secret = context.env("DB").unwrap_or_default();
        context.log(format_args!("keeping {secret}"));
        Ok(context.state().set("kept", secret).await?)
    }));
    site.rest.put("secrets/db", json!({"value": "hunter2"})).ok();
    site.rest.apply("{name: keep, handler: keep, env: {DB: {secret: db}}}");

    let run = site.run_until("keep", "succeeded");
    assert_eq!(site.tickd("state get kept --job keep"), "hunter2\n");
    assert_eq!(site.tickd(&format!("run logs {run}")), "keeping ***\n");
}

#[test]
fn a_handlers_error_shows_no_secret_even_where_it_is_cut() {
    let site = Site::start(1, 0);
    let _runtime = serve(node(&site).handler("connect", async |context: Context| {
        let url = format!("db://etl:{}@ledger", context.env("DB").unwrap_or_default());
        Err(format!("cannot reach {url}; ").repeat(100).into())
    }));
    site.rest.put("secrets/db", json!({"value": "hunter2".repeat(200)})).ok();
    site.rest.apply("{name: connect, handler: connect, env: {DB: {secret: db}}}");

    let run = site.rest.run(&site.run_until("connect", "failed")).to_string();
    assert_says(&run, "cannot reach db://etl:***@ledger");
    assert!(!run.contains("hunter"), "{run}");
}
