//! The watchdog's containers. It creates, starts and removes them itself, as it does processes, so
//! that none can start behind its back or outlive its deadline.

mod engine;
mod record;
mod run;

use std::collections::BTreeMap;
use std::io;
use std::os::fd::OwnedFd;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};

pub(crate) use self::engine::{Engine, PULL_TIME_MAX};
pub(super) use self::record::remove_leftovers;
use super::term::Warden;
use super::wire::{Cause, ContainerLaunch, End, Notice};
use crate::work_dir::WorkDir;

pub(super) struct Containers {
    work_dir: WorkDir,
    /// Made for the first container, so that a node without any pays nothing.
    runtime: Option<Runtime>,
    wardens: BTreeMap<u64, Warden>,
}

impl Containers {
    pub(super) fn new(work_dir: WorkDir) -> Containers {
        Containers { work_dir, runtime: None, wardens: BTreeMap::new() }
    }

    /// `notify` hears of the start, and of the end once nothing of the container executes.
    pub(super) fn start(
        &mut self,
        token: u64,
        deadline: Duration,
        launch: ContainerLaunch,
        pipe: Option<OwnedFd>,
        notify: impl Fn(Notice) + Send + Sync + 'static,
    ) {
        let warden = Warden::new(deadline);
        let (tenure, work_dir) = (warden.tenure(launch.removal_lead), self.work_dir.clone());
        let unstartable = |error| Notice::Ended(End::Unstartable(error));
        match (self.runtime(), pipe) {
            (Ok(runtime), Some(pipe)) => drop(runtime.spawn(async move {
                let end = run::run(&work_dir, &launch, &tenure, pipe, &notify).await;
                notify(Notice::Ended(end));
            })),
            (Err(error), _) => notify(unstartable(format!("cannot start a thread: {error}"))),
            (_, None) => notify(unstartable("the node is out of open files".into())),
        }
        self.wardens.insert(token, warden);
    }

    pub(super) fn renew(&self, token: u64, deadline: Duration) {
        self.wardens.get(&token).inspect(|warden| warden.renew(deadline));
    }

    pub(super) fn end(&self, token: u64, cause: Cause) {
        self.wardens.get(&token).inspect(|warden| warden.end(cause));
    }

    pub(super) fn end_all(&self, cause: Cause) {
        self.wardens.values().for_each(|warden| warden.end(cause));
    }

    pub(super) fn forget(&mut self, token: u64) {
        self.wardens.remove(&token);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.wardens.is_empty()
    }

    fn runtime(&mut self) -> io::Result<&Runtime> {
        Ok(match &mut self.runtime {
            Some(runtime) => runtime,
            none => {
                none.insert(Builder::new_multi_thread().worker_threads(1).enable_all().build()?)
            }
        })
    }
}
