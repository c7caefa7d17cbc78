//! Internal to tickd: the node daemon, which runs processes and keeps their logs.
//!
//! The daemon talks to the cluster and handles files. Its watchdog, a second process, starts and
//! ends commands and containers, so that their deadlines hold whatever happens to the daemon.

mod commands;
mod packages;
mod watchdog;
mod work_dir;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tickd_sdk::incarnation::Incarnation;
use tickd_sdk::logs::Logs;
use tickd_sdk::{FolderError, Keyring, Tls};
use tokio::sync::mpsc;

use crate::commands::Commands;
pub use crate::commands::{KINDS, Policy};
use crate::packages::Packages;
pub use crate::watchdog::watchdog_main;
use crate::watchdog::{Engine, Watchdog};
use crate::work_dir::WorkDir;

/// An attempt's pipe has two ends while it starts, beside its standard input or its log.
const FILES_PER_ATTEMPT: u64 = 3;
const FILES_RESERVED: u64 = 64;

#[derive(Clone)]
pub struct Config {
    pub name: String,
    pub data_dir: PathBuf,
    /// Replicas' gRPC addresses, as `HOST:PORT`. The node learns the rest from these.
    pub join: Vec<String>,
    pub tls: Option<Tls>,
    /// Whether to connect without TLS to learned addresses that are not loopback.
    pub insecure: bool,
    pub labels: BTreeMap<String, String>,
    /// How many attempts may execute at once.
    pub capacity: u32,
    pub node_key: Keyring,
    pub policy: Policy,
    /// How long a stopping node lets its attempts go on.
    pub drain_timeout: Duration,
    /// How much of one attempt's output is kept.
    pub log_bytes_max: u64,
    /// Where other nodes fetch partitions and items from this one.
    pub listen: String,
    /// The `HOST:PORT` at which they reach it, if that is not `listen`.
    pub advertise: Option<String>,
    /// How many bytes of partitions may be kept in memory.
    pub memory_budget: u64,
    /// A program and arguments that run [`watchdog_main`].
    pub watchdog_command: Vec<OsString>,
    /// Whether a drill may cut this node off.
    pub allow_drills: bool,
    /// Without it, the node takes no containers.
    pub docker: Option<DockerConfig>,
}

#[derive(Clone)]
pub struct DockerConfig {
    /// The path of Docker's Unix socket.
    pub socket: String,
    /// The network that containers join, if not Docker's default.
    pub network: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum NodeError {
    #[error(transparent)]
    Sdk(#[from] tickd_sdk::Error),
    #[error("cannot start the node's watchdog: {0}")]
    WatchdogStart(io::Error),
    #[error("the node's watchdog died, so every task here was killed; start the node again")]
    WatchdogDied,
    #[error(
        "cannot use {socket}: {cause}; start Docker and let this user reach it, or correct --docker-socket"
    )]
    Docker { socket: String, cause: String },
}

/// Runs a node until it is told to stop: the first request drains, the second ends attempts now.
pub async fn run(config: Config, mut stop_requests: mpsc::Receiver<()>) -> Result<(), NodeError> {
    if let Some(DockerConfig { socket, .. }) = config.docker.clone()
        && let Err(error) = Engine::connect(&socket).await
    {
        return Err(NodeError::Docker { socket, cause: error.to_string() });
    }
    let mut own = tickd_sdk::Config::new(
        &config.name,
        &config.data_dir,
        &config.join,
        config.node_key.clone(),
    );
    (own.tls, own.insecure) = (config.tls.clone(), config.insecure);
    own.labels = config.labels.clone();
    own.capacity = config.capacity;
    own.drain_timeout = config.drain_timeout;
    (own.listen, own.advertise) = (config.listen.clone(), config.advertise.clone());
    own.memory_budget = config.memory_budget;
    let node = Incarnation::begin(own, config.allow_drills)?;
    let unusable =
        |cause| tickd_sdk::Error::from(FolderError::Io { path: config.data_dir.clone(), cause });
    let work_dir = WorkDir::create(&config.data_dir).map_err(unusable)?;
    let packages = Packages::open(&config.data_dir).map_err(unusable)?;
    let logs = Arc::new(Logs::create(&config.data_dir, config.log_bytes_max).map_err(unusable)?);

    let watchdog = tokio::select! {
        started = Watchdog::start(&config.watchdog_command, work_dir.clone()) => {
            started.map_err(NodeError::WatchdogStart)?
        }
        Some(()) = stop_requests.recv() => return Ok(()),
    };
    // Only now, so that the watchdog knows the original limit and can pass it on to commands.
    raise_open_file_limit(config.capacity);

    let (commands, progress) =
        Commands::new(config, work_dir, packages, logs.clone(), node.exchange(), watchdog.handle());
    let (stop, stops) = mpsc::channel(1);
    let mut serving = std::pin::pin!(node.serve(commands, progress, logs, stops));
    let mut watchdog_died = false;
    let served = loop {
        tokio::select! {
            served = &mut serving => break served,
            Some(()) = stop_requests.recv() => {}
            () = watchdog.exited(), if !watchdog_died => watchdog_died = true,
        }
        tokio::select! {
            served = &mut serving => break served,
            _ = stop.send(()) => {}
        }
    };
    watchdog.dismiss().await;
    if watchdog_died { Err(NodeError::WatchdogDied) } else { Ok(served?) }
}

fn raise_open_file_limit(capacity: u32) {
    let needed = u64::from(capacity) * FILES_PER_ATTEMPT + FILES_RESERVED;
    let limit = tickd_net::raise_open_file_limit();
    if limit < needed {
        tracing::warn!(
            "a capacity of {capacity} can need {needed} open files, and the limit is {limit}; \
             raise it (ulimit -Hn) or lower --capacity"
        );
    }
}
