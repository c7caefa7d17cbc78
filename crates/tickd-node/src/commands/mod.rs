//! Executes attempts: prepares commands and containers for the watchdog, makes HTTP calls, keeps
//! their output, and says how they ended.

mod account;
mod attempt;
mod call;
mod container;
mod environment;
mod images;
mod intake;
mod output;
mod package;
mod policy;
mod prepare;
mod probe;
mod request;
mod stage;
mod verdict;

use std::sync::Arc;
use std::time::Duration;

use tickd_proto::{LogId, Supplies};
use tickd_sdk::exchange::Exchange;
use tickd_sdk::executor::{Assignment, Ending, Executor, Progress};
use tickd_sdk::logs::Logs;
use tickd_sdk::package_source::PackageSource;
use tokio::sync::{mpsc, watch};

use self::attempt::Attempt;
use self::environment::Variables;
pub use self::policy::{KINDS, Policy};
use crate::packages::Packages;
use crate::watchdog::{Cause, Handle};
use crate::work_dir::WorkDir;
use crate::{Config, DockerConfig};

pub(crate) struct Commands(Arc<Context>);

/// What all attempts share.
struct Context {
    node_name: String,
    docker: Option<DockerConfig>,
    policy: Policy,
    /// What standby jobs will need.
    images: watch::Sender<Vec<String>>,
    inherited: Variables,
    work_dir: WorkDir,
    packages: Arc<Packages>,
    logs: Arc<Logs>,
    exchange: Arc<Exchange>,
    watchdog: Handle,
    progress: mpsc::UnboundedSender<Progress>,
}

impl Commands {
    /// The channel holds at most two items for each attempt that executes.
    pub(crate) fn new(
        Config { name: node_name, docker, policy, .. }: Config,
        work_dir: WorkDir,
        packages: Arc<Packages>,
        logs: Arc<Logs>,
        exchange: Arc<Exchange>,
        watchdog: Handle,
    ) -> (Commands, mpsc::UnboundedReceiver<Progress>) {
        let (progress, receiver) = mpsc::unbounded_channel();
        let inherited = environment::inherited();
        let (images, wanted) = watch::channel(Vec::new());
        if let Some(docker) = &docker {
            tokio::spawn(images::keep_at_hand(docker.socket.clone(), wanted));
        }
        let context = Context {
            node_name,
            docker,
            policy,
            images,
            inherited,
            work_dir,
            packages,
            logs,
            exchange,
            watchdog,
            progress,
        };
        (Commands(Arc::new(context)), receiver)
    }
}

impl Executor for Commands {
    fn features(&self) -> Vec<String> {
        let is_possible = |feature: &String| feature != "container" || self.0.docker.is_some();
        self.0.policy.features().filter(is_possible).chain(["probe".to_owned()]).collect()
    }

    fn start(&mut self, assignments: Vec<Assignment>) {
        for assignment in assignments {
            let (token, run_id) = (assignment.lease.token, assignment.lease.run_id);
            let (notices, tenure) = self.0.watchdog.register(token, assignment.deadline);
            let attempt = Attempt {
                context: self.0.clone(),
                token,
                log: self.0.logs.begin(LogId { run_id, token }, assignment.lease.masked.clone()),
                notices,
                tenure,
                has_started: false,
            };
            tokio::spawn(attempt.run(assignment));
        }
    }

    fn renew(&mut self, deadlines: Vec<(u64, Duration)>) {
        self.0.watchdog.renew(deadlines);
    }

    fn connect(&mut self, source: PackageSource) {
        self.0.packages.connect(source);
    }

    fn supply(&mut self, supplies: Supplies) {
        self.0.packages.supply(&supplies);
        self.0.images.send_replace(supplies.images);
    }

    fn end(&mut self, token: u64, ending: Ending) {
        let cause = match ending {
            Ending::Stopped => Cause::Stopped,
            Ending::Shutdown => Cause::Shutdown,
            Ending::LeaseOver => Cause::LeaseOver,
        };
        self.0.watchdog.end(token, cause);
    }
}
