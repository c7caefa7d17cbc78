//! The watchdog: a process of its own that starts a node's commands and containers, and ends them.
//!
//! Being their parent, it knows every command from before its first instruction. It kills a tree
//! when its deadline passes, and all trees when the node's socket closes. `handle` is the node's end
//! of that socket; the rest runs in the watchdog.

mod cgroup;
mod containers;
mod family;
mod handle;
mod recovery;
mod spawn;
mod supervisor;
mod term;
mod tree;
mod watch;
mod wire;

use std::fs::TryLockError;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::ExitCode;

use rustix::process::{self, Resource};

use self::cgroup::Cgroups;
use self::containers::Containers;
pub(crate) use self::containers::{Engine, PULL_TIME_MAX};
pub(crate) use self::handle::{Handle, Watchdog};
pub(crate) use self::term::Tenure;
use self::wire::Greeting;
pub(crate) use self::wire::{
    Cause, ContainerLaunch, Credentials, End, Exit, Launch, Limits, Notice, Obstacle, Payload,
    Pull, Step,
};
use crate::work_dir::WorkDir;

/// The whole life of a watchdog process. Call it before anything starts a thread or handles a signal.
pub fn watchdog_main() -> ExitCode {
    let Ok((socket, work_dir)) = meet_node() else {
        eprintln!("a node starts its own watchdog; use `tickd node start`");
        return ExitCode::from(2);
    };
    match serve(&socket, &work_dir) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            wire::send(&socket, &Greeting::Failed(error.to_string()), &[]).ok();
            ExitCode::FAILURE
        }
    }
}

fn meet_node() -> io::Result<(UnixStream, WorkDir)> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let (work_dir, _) = wire::receive(&socket)?;
    Ok((socket, work_dir))
}

fn serve(socket: &UnixStream, work_dir: &WorkDir) -> io::Result<()> {
    // Whatever stops or kills the node's terminal session or process group must spare the watchdog.
    process::setsid()?;
    spawn::ignore_stop_signals();
    process::set_child_subreaper(Some(process::getpid()))?;
    // Commands get the limit that the node was started with, and not the raised one.
    let open_files = process::getrlimit(Resource::Nofile);
    tickd_net::raise_open_file_limit();

    let lock = work_dir.open()?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) => {
            wire::send(socket, &Greeting::WaitingForPredecessor, &[])?;
            lock.lock()?;
        }
        locked => locked?,
    }
    recovery::end_leftovers(work_dir, &[])?;

    let cgroups = Cgroups::create(work_dir).ok();
    // A node that is already gone is noticed by the supervisor, and the cgroup still removed.
    wire::send(socket, &Greeting::Ready { has_cgroup: cgroups.is_some() }, &[]).ok();
    let containers = Containers::new(work_dir.clone());
    supervisor::run(socket.try_clone()?, socket.try_clone()?, cgroups, containers, open_files);
    recovery::end_leftovers(work_dir, &[])
}
