//! Fetches, checks and unpacks one package. An error is for the attempts that wait for it.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::time::Duration;

use tickd_package::{Hashing, Listing};
use tickd_sdk::exchange::blocking;
use tickd_sdk::package_source::PackageSource;
use tokio::time::{Instant, sleep};

use super::{Unpacked, remove};

/// How long the replicas are asked again. That outlasts an election, or a replica's restart.
const PATIENCE: Duration = Duration::from_secs(30);
const RETRY_PAUSE: Duration = Duration::from_millis(250);

enum Setback {
    Disk(io::Error),
    /// Another replica, or a later try, may do better.
    Replica(String),
}

impl Unpacked {
    pub(super) async fn load(&self) -> Result<(), String> {
        let (folder, hash) = (self.folder.clone(), self.hash);
        let is_there = blocking(move || {
            let is_intact = Listing::of_folder(&folder).and_then(|it| it.hash()).ok() == Some(hash);
            if !is_intact {
                remove(&folder);
            }
            is_intact
        });
        if is_there.await {
            return Ok(());
        }
        let (archive, folder) = (self.fetch().await?, self.folder.clone());
        blocking(move || {
            // The file has no name, so that no crash can leave it behind.
            let path = PathBuf::from(format!("/proc/self/fd/{}", archive.as_raw_fd()));
            let unpacked = Listing::of_archive(&path).and_then(|listing| listing.unpack(&folder));
            unpacked.inspect_err(|_| remove(&folder)).map_err(disk_trouble)
        })
        .await
    }

    async fn fetch(&self) -> Result<File, String> {
        let source = self.packages.source.get().ok_or("the node has not connected")?;
        let mut give_up_at = Instant::now() + PATIENCE;
        loop {
            let mut failures = Vec::new();
            for replica in source.replicas() {
                match self.download(source, replica).await {
                    Ok(archive) => return Ok(archive),
                    Err(Setback::Disk(error)) => return Err(disk_trouble(error)),
                    Err(Setback::Replica(why)) => {
                        failures.push(format!("replica {replica}: {why}"))
                    }
                }
            }
            // While the node is cut off, it is for the attempts' leases to say how long they wait.
            if failures.is_empty() {
                give_up_at = Instant::now() + PATIENCE;
            } else if Instant::now() > give_up_at {
                return Err(failures.join("; "));
            }
            sleep(RETRY_PAUSE).await;
        }
    }

    async fn download(&self, source: &PackageSource, replica: u64) -> Result<File, Setback> {
        let _turn = self.packages.downloads.acquire().await;
        let mut download = source.open(replica, self.hash).await.map_err(Setback::Replica)?;
        let root = self.packages.root.clone();
        let file = blocking(move || tempfile::tempfile_in(root)).await.map_err(Setback::Disk)?;
        let mut hashing = Hashing::new(file);
        while let Some(chunk) = download.next().await.map_err(Setback::Replica)? {
            let writing = blocking(move || hashing.write_all(&chunk.data).map(|()| hashing));
            hashing = writing.await.map_err(Setback::Disk)?;
        }
        match hashing.finish() {
            (file, hash) if hash == self.hash => Ok(file),
            _ => Err(Setback::Replica("what it sent has another hash".into())),
        }
    }
}

fn disk_trouble(error: impl Display) -> String {
    format!("{error}; check the node's disk and its free space")
}
