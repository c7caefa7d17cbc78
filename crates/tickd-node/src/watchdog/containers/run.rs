//! One container, from the order to start it until it is removed.

use std::os::fd::OwnedFd;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;
use std::{future, io};

use futures_util::{Stream, StreamExt};
use tickd_sdk::clock;
use tokio::net::unix::pipe::Sender;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::engine::{Engine, EngineError, PULL_TIME_MAX};
use super::record::Record;
use crate::watchdog::term::Tenure;
use crate::watchdog::wire::{Cause, ContainerLaunch, End, Exit, Notice, Obstacle, Pull};
use crate::work_dir::WorkDir;

/// How long the last of the output may take to reach the node.
const DRAIN_TIME_MAX: Duration = Duration::from_secs(30);
const RETRY_INTERVAL: Duration = Duration::from_millis(500);

struct Run<'a> {
    engine: Engine,
    launch: &'a ContainerLaunch,
    tenure: &'a Tenure,
    log: Arc<Sender>,
    /// From the request to start it until it is known to have exited.
    may_execute: bool,
    /// Why it was signalled.
    cause: Option<Cause>,
}

pub(super) async fn run(
    work_dir: &WorkDir,
    launch: &ContainerLaunch,
    tenure: &Tenure,
    pipe: OwnedFd,
    notify: &impl Fn(Notice),
) -> End {
    let prepared = async {
        let log = Sender::from_owned_fd(pipe).map_err(cannot("open the task's log"))?;
        let engine = Engine::connect(&launch.socket).await.map_err(cannot("use Docker"))?;
        let record = Record::write(work_dir, &launch.name, &launch.socket).await;
        Ok((Arc::new(log), engine, record.map_err(cannot("write to the node's data folder"))?))
    };
    let (log, engine, record) = match prepared.await {
        Ok(prepared) => prepared,
        Err(end) => return end,
    };
    let mut run = Run { engine, launch, tenure, log, may_execute: false, cause: None };
    let (Ok(end) | Err(end)) = run.execute(notify).await;
    if run.remove().await {
        record.erase().await;
    }
    end
}

impl Run<'_> {
    async fn execute(&mut self, notify: &impl Fn(Notice)) -> Result<End, End> {
        self.create().await?;
        let output = self.engine.attach(&self.launch.name).await;
        // Dropping the set hangs up, which must come before a removal: Docker waits for a reader
        // that has stalled, as this one does behind a frozen node.
        let mut copying = JoinSet::new();
        copying.spawn(copy(output.map_err(cannot("attach to the container"))?, self.log.clone()));

        let tenure = self.tenure;
        if let Some(cause) = tenure.cause() {
            return Err(End::NotStarted(Obstacle::CutShort(cause)));
        }
        if self.launch.start_by_ms.is_some_and(|start_by| start_by < clock::unix_ms()) {
            return Err(End::NotStarted(Obstacle::TooLate));
        }
        let exit = tokio::select! {
            biased;
            exit = self.start_and_wait(notify) => Some(exit?),
            () = tenure.lapse() => None,
        };
        let cause = self.cause.or(exit.is_none().then_some(Cause::LeaseOver));
        let (exit, at_ms) = (exit.unwrap_or(Exit::Signal(libc::SIGKILL)), clock::unix_ms());
        if !self.may_execute {
            timeout(DRAIN_TIME_MAX, copying.join_next()).await.ok();
        }
        Ok(End::Exited { exit, cause, at_ms })
    }

    /// A creation is never abandoned: it could finish after the removal that follows.
    async fn create(&self) -> Result<(), End> {
        let ContainerLaunch { name, settings, pull, .. } = self.launch;
        if *pull == Pull::Always {
            self.pull().await?;
        }
        let mut created = self.engine.create(name, settings).await;
        if *pull == Pull::IfMissing && matches!(created, Err(EngineError::NotFound(_))) {
            self.pull().await?;
            created = self.engine.create(name, settings).await;
        }
        created.map_err(cannot("create the container"))
    }

    async fn pull(&self) -> Result<(), End> {
        let image = &self.launch.image;
        let limit = self.launch.limits.timeout.unwrap_or(PULL_TIME_MAX).min(PULL_TIME_MAX);
        tokio::select! {
            cause = self.tenure.cut_short() => Err(End::NotStarted(Obstacle::CutShort(cause))),
            pulled = timeout(limit, self.engine.pull(image)) => match pulled {
                Ok(pulled) => pulled.map_err(cannot(&format!("pull `{image}`"))),
                Err(_) => Err(End::Unstartable(format!("timed out while pulling `{image}`"))),
            },
        }
    }

    async fn start_and_wait(&mut self, notify: &impl Fn(Notice)) -> Result<Exit, End> {
        let Run { engine, launch, tenure, may_execute, cause, .. } = self;
        let lost = |error| End::Untraceable(format!("lost track of the container: {error}"));
        let at_ms = clock::unix_ms();
        *may_execute = true;
        match engine.start(&launch.name).await {
            Ok(()) => notify(Notice::Started { pid: None, at_ms }),
            Err(error @ EngineError::Silent(_)) => return Err(lost(error)),
            Err(error) => return Err(cannot("start the container")(error)),
        }
        let ending = async {
            *cause = Some(tokio::select! {
                cause = tenure.cut_short() => cause,
                () = sleep(launch.limits.timeout.unwrap_or(Duration::MAX)) => Cause::Timeout,
            });
            // Either fails if the container has just exited, which the wait then reports.
            engine.signal(&launch.name, "SIGTERM").await.ok();
            sleep(launch.limits.kill_grace).await;
            while engine.signal(&launch.name, "SIGKILL").await.is_err() {
                sleep(RETRY_INTERVAL).await;
            }
            future::pending().await
        };
        let exit = tokio::select! {
            biased;
            exit = engine.wait(&launch.name) => exit.map_err(lost)?,
            never = ending => never,
        };
        *may_execute = false;
        Ok(exit)
    }

    /// Whether it is gone. Does not give up on one that may be executing, however long that takes.
    async fn remove(&self) -> bool {
        let Err(error) = self.engine.remove(&self.launch.name).await else { return true };
        let note = format!("\n[tickd: cannot remove the container yet: {error}]\n");
        self.log.try_write(note.as_bytes()).ok();
        while self.may_execute && self.engine.remove(&self.launch.name).await.is_err() {
            sleep(RETRY_INTERVAL).await;
        }
        self.may_execute
    }
}

fn cannot<E: ToString>(action: &str) -> impl FnOnce(E) -> End {
    move |error| End::Unstartable(format!("cannot {action}: {}", error.to_string()))
}

async fn copy(output: impl Stream<Item = impl AsRef<[u8]>>, log: Arc<Sender>) -> io::Result<()> {
    let mut output = pin!(output);
    while let Some(piece) = output.next().await {
        let mut rest = piece.as_ref();
        while !rest.is_empty() {
            log.writable().await?;
            match log.try_write(rest) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                written => rest = &rest[written?..],
            }
        }
    }
    Ok(())
}
