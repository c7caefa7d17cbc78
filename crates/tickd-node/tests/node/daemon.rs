//! A bare node and its watchdog. The tests kill and freeze them, so each is a process: this very
//! executable, told to run one of the ignored tests below. A `[[bin]]` would be published.

use std::env;
use std::error::Error;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};

/// Set only for those processes. It does not start with `TICKD_`, so the watchdog inherits it.
const JOIN_VARIABLE: &str = "TEST_NODE_JOIN";

/// `program` is this executable or a copy. The node keeps its data in `data`, where it starts.
pub(crate) fn command(program: &Path, join: &[String], node_key: &str) -> Command {
    let mut node = Command::new(program);
    node.args(arguments("daemon::node")).stdout(Stdio::null()).env_clear();
    node.env(JOIN_VARIABLE, join.join(" ")).env("TICKD_NODE_KEY", node_key);
    node
}

fn arguments(test: &str) -> [&str; 4] {
    [test, "--exact", "--ignored", "--nocapture"]
}

#[test]
#[ignore = "a process that the other tests start"]
fn node() -> ExitCode {
    let Ok(join) = env::var(JOIN_VARIABLE) else { return ExitCode::SUCCESS };
    match serve(join.split_whitespace().map(str::to_owned).collect()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

/// The harness's own thread only waits, and so is not in the watchdog's way.
#[test]
#[ignore = "a process that the node starts"]
fn watchdog() -> ExitCode {
    match env::var_os(JOIN_VARIABLE) {
        Some(_) => tickd_node::watchdog_main(),
        None => ExitCode::SUCCESS,
    }
}

#[tokio::main]
async fn serve(join: Vec<String>) -> Result<(), Box<dyn Error>> {
    let mut watchdog_command = vec![env::current_exe()?.into_os_string()];
    watchdog_command.extend(arguments("daemon::watchdog").map(Into::into));
    let config = tickd_node::Config {
        allow_drills: false,
        docker: None,
        tls: None,
        insecure: false,
        policy: Default::default(),
        name: "n1".into(),
        data_dir: "data".into(),
        join,
        labels: Default::default(),
        capacity: 256,
        node_key: env::var("TICKD_NODE_KEY")?.into(),
        drain_timeout: Duration::from_secs(600),
        log_bytes_max: 1 << 20,
        listen: "127.0.0.1:0".into(),
        advertise: None,
        memory_budget: 0,
        watchdog_command,
    };
    let (stop, stop_requests) = tokio::sync::mpsc::channel(1);
    let mut terminations = signal(SignalKind::terminate())?;
    tokio::spawn(async move {
        while terminations.recv().await.is_some() && stop.send(()).await.is_ok() {}
    });
    Ok(tickd_node::run(config, stop_requests).await?)
}
