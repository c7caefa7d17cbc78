//! A node process in a temporary folder, joined to a scripted leader.

use std::env::current_exe;
use std::fs::{self, File};
use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{self, Child, ExitStatus};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, geteuid, kill_process};
use tempfile::TempDir;
use tickd_proto::report::Event;
use tickd_proto::to_node::Message;
use tickd_proto::*;

use crate::daemon;
use crate::replica::{NODE_KEY, Replica};

const NOBODY: u32 = 65534;

pub(crate) struct Rig {
    pub leader: Replica,
    pub join: Vec<String>,
    pub node_key: &'static str,
    dir: TempDir,
    /// Root usually has a cgroup to use and other users none, so root tests both ways.
    as_nobody: bool,
    node: Option<Child>,
}

pub(crate) fn until<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let limit = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(value) = check() {
            return value;
        }
        assert!(Instant::now() < limit, "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub(crate) fn signal(pid: i32, signal: Signal) {
    kill_process(Pid::from_raw(pid).unwrap(), signal).unwrap();
}

pub(crate) fn is_alive(pid: i32) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

pub(crate) fn shell(script: &str) -> Command {
    Command { argv: vec!["/bin/sh".into(), "-c".into(), script.into()], ..Command::default() }
}

/// Its run id is its token.
pub(crate) fn lease(token: u64, command: Command) -> Lease {
    let work = Some(lease::Work::Command(command));
    Lease { token, run_id: token, lease_ms: 600_000, kill_grace_ms: 200, work, ..Lease::default() }
}

impl Rig {
    /// The node is not started yet.
    pub(crate) fn new() -> Rig {
        let leader = Replica::start(1, 1);
        let (join, dir) = (vec![leader.address.clone()], tempfile::tempdir().unwrap());
        Rig { leader, join, node_key: NODE_KEY, dir, as_nobody: false, node: None }
    }

    pub(crate) fn started() -> Rig {
        let mut rig = Rig::new();
        rig.start();
        rig
    }

    /// Under root, a second rig whose node is unprivileged.
    pub(crate) fn with_and_without_privileges() -> impl Iterator<Item = Rig> {
        let unprivileged = geteuid().is_root().then_some(true);
        [false].into_iter().chain(unprivileged).map(|as_nobody| {
            let mut rig = Rig::new();
            rig.as_nobody = as_nobody;
            if as_nobody {
                chown(rig.dir.path(), Some(NOBODY), Some(NOBODY)).unwrap();
                // The build folder may be closed to other users. A copy written by this process
                // could be busy in another test's fork.
                let mut copy = process::Command::new("cp");
                copy.arg(current_exe().unwrap()).arg(rig.path("node"));
                assert!(copy.status().unwrap().success());
            }
            rig.start();
            rig
        })
    }

    pub(crate) fn spawn(&mut self) {
        let program = if self.as_nobody { self.path("node") } else { current_exe().unwrap() };
        let mut node = daemon::command(&program, &self.join, self.node_key);
        node.current_dir(self.dir.path()).env("PATH", "/usr/bin:/bin").env("TZ", "UTC");
        if self.as_nobody {
            node.uid(NOBODY).gid(NOBODY);
        }
        self.node = Some(node.stderr(File::create(self.path("stderr")).unwrap()).spawn().unwrap());
    }

    /// Returns once the leader has had a heartbeat, and has forgotten earlier incarnations' words.
    pub(crate) fn start(&mut self) {
        self.leader.script().heard.clear();
        self.spawn();
        let vouches = |heard: &[from_node::Message]| {
            let mut since_hello =
                heard.iter().skip_while(|m| !matches!(m, from_node::Message::Hello(_)));
            since_hello.any(|message| matches!(message, from_node::Message::Heartbeat(_)))
        };
        until("a heartbeat", || vouches(&self.leader.script().heard).then_some(()));
    }

    pub(crate) fn pid(&self) -> i32 {
        self.node.as_ref().unwrap().id() as i32
    }

    /// How the node exited, and what it said.
    pub(crate) fn exit(&mut self) -> (ExitStatus, String) {
        let status = until("the node to exit", || self.node.as_mut().unwrap().try_wait().unwrap());
        self.node = None;
        (status, fs::read_to_string(self.path("stderr")).unwrap())
    }

    pub(crate) fn kill(&mut self) {
        signal(self.pid(), Signal::KILL);
        self.exit();
    }

    /// Commands start in this folder.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// Waits for a command to write a process id into the named file.
    pub(crate) fn pid_in(&self, name: &str) -> i32 {
        until(name, || fs::read_to_string(self.path(name)).ok()?.strip_suffix('\n')?.parse().ok())
    }

    pub(crate) fn lease(&self, lease: Lease) {
        self.leader.script().lease(lease);
    }

    pub(crate) fn stop(&self, token: u64) {
        self.leader.script().say(Message::Stop(Tokens { tokens: vec![token] }));
    }

    pub(crate) fn finished(&self, token: u64) -> Finished {
        until("a result", || {
            self.leader.script().events(token).find_map(|event| match event {
                Event::Finished(finished) => Some(finished.clone()),
                _ => None,
            })
        })
    }

    pub(crate) fn run(&self, token: u64, command: Command) -> Finished {
        self.lease(lease(token, command));
        self.finished(token)
    }

    pub(crate) fn read_log(&self, token: u64, offset: u64) -> LogChunk {
        let request = self.leader.script().heard.len() as u64;
        let log = Some(LogId { run_id: token, token });
        self.leader.script().say(Message::ReadLog(ReadLog {
            request,
            log,
            offset,
            wait: true,
            file: None,
        }));
        until("a chunk", || {
            self.leader.script().heard.iter().find_map(|message| match message {
                from_node::Message::LogChunk(chunk) if chunk.request == request => {
                    Some(chunk.clone())
                }
                _ => None,
            })
        })
    }

    pub(crate) fn log(&self, token: u64) -> String {
        let (mut data, mut offset) = (Vec::new(), 0);
        loop {
            let chunk = self.read_log(token, offset);
            assert_eq!(chunk.error, None);
            data.extend(chunk.data);
            offset = chunk.next_offset;
            if chunk.caught_up {
                return String::from_utf8(data).unwrap();
            }
        }
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the node said: {:?}", fs::read_to_string(self.path("stderr")));
        }
        if let Some(mut node) = self.node.take() {
            node.kill().ok();
            node.wait().ok();
        }
        // The watchdog holds this lock until it has tidied up.
        if let Ok(work) = File::open(self.path("data/work"))
            && !std::thread::panicking()
        {
            until("the watchdog to exit", || work.try_lock().ok());
        }
    }
}
