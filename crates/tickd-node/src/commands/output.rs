//! Moves a command's output from its pipe to its log.

use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::process::Stdio;
use std::sync::Arc;

use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use tickd_sdk::exchange::blocking;
use tickd_sdk::logs::LiveLog;
use tokio::net::unix::pipe::Receiver;
use tokio::process::Command;

use super::environment::Variables;

/// All that an attempt holds in memory. A command that outruns the disk waits on its pipe.
const READ_BYTES_MAX: usize = 64 << 10;

/// The reading end of the pipe, which does not block.
pub(super) struct Output {
    pipe: Receiver,
    log: Arc<LiveLog>,
    is_closed: bool,
}

impl Output {
    pub(super) fn new(pipe: OwnedFd, log: Arc<LiveLog>) -> io::Result<Output> {
        Ok(Output { pipe: Receiver::from_owned_fd_unchecked(pipe)?, log, is_closed: false })
    }

    /// Never resolves once every writer has closed the pipe. Loses nothing when cancelled.
    pub(super) async fn next(&mut self) -> Vec<u8> {
        while !self.is_closed && self.pipe.readable().await.is_ok() {
            let mut data = Vec::with_capacity(READ_BYTES_MAX);
            match self.pipe.try_read_buf(&mut data) {
                Ok(1..) => return data,
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                _ => self.is_closed = true,
            }
        }
        std::future::pending().await
    }

    pub(super) async fn store(&self, data: Vec<u8>) {
        let log = self.log.clone();
        blocking(move || log.append(&data)).await;
    }

    /// Stores what the pipe holds now, and no more: a survivor could write for ever. Blocks.
    pub(super) fn store_rest(&self) {
        let waiting = rustix::io::ioctl_fionread(&self.pipe).unwrap_or(0);
        let mut rest = Vec::with_capacity(waiting as usize);
        if waiting > 0 {
            rustix::io::read(&self.pipe, spare_capacity(&mut rest)).ok();
        }
        self.log.append(&rest);
    }

    /// Gives a pipe that kept children still hold to a reader that outlives the node, since they
    /// would die of SIGPIPE without one. It exits when they do.
    pub(super) fn discard_from_now_on(self, inherited: &Variables) -> io::Result<()> {
        let pipe = self.pipe.into_blocking_fd()?;
        let mut probe = [PollFd::new(&pipe, PollFlags::empty())];
        poll(&mut probe, Some(&Timespec::default()))?;
        if probe[0].revents().contains(PollFlags::HUP) {
            return Ok(());
        }
        let mut reader = Command::new("cat");
        reader.env_clear().envs(inherited).current_dir("/").process_group(0);
        reader.stdin(pipe).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(drop)
    }
}
