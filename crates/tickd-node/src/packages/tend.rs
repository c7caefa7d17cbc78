//! Fetches the packages of standby jobs ahead of their runs, and unloads those that no later run
//! will use. Neither sets a timer unless it has something left to do.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tickd_sdk::exchange::blocking;
use tokio::time::{Instant, sleep, sleep_until};

use super::{Entry, Hash, Packages, Shelf, remove};

/// A run that has an old version should not fetch it again between two of its tasks.
const LINGER: Duration = Duration::from_secs(3);
const FETCH_AGAIN_AFTER: Duration = Duration::from_secs(30);

impl Packages {
    pub(super) async fn fetch_ahead(self: Arc<Self>) {
        let mut wanted = self.wanted.subscribe();
        loop {
            let hashes = wanted.borrow_and_update().clone();
            let fetching = async {
                while !self.fetch_all(&hashes).await {
                    sleep(FETCH_AGAIN_AFTER).await;
                }
                std::future::pending().await
            };
            tokio::select! {
                _ = wanted.changed() => {}
                () = fetching => {}
            }
        }
    }

    /// Returns whether all are here.
    async fn fetch_all(self: &Arc<Self>, hashes: &[Hash]) -> bool {
        let mut has_all = true;
        for &hash in hashes {
            if let Err(error) = self.get(hash).await {
                let hash = hex::encode(hash);
                tracing::warn!("cannot fetch the package {hash} for a standby job: {error}");
                has_all = false;
            }
        }
        has_all
    }

    pub(super) async fn unload_the_idle(self: Arc<Self>) {
        loop {
            let (folders, due) = self.shelf().take_idle(Instant::now());
            if !folders.is_empty() {
                blocking(move || folders.iter().for_each(|folder| remove(folder))).await;
            }
            tokio::select! {
                () = self.may_unload.notified() => {}
                () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => {}
            }
        }
    }
}

impl Shelf {
    /// The folders to remove now, and when the next is due.
    fn take_idle(&mut self, now: Instant) -> (Vec<PathBuf>, Option<Instant>) {
        let Some(kept) = &self.kept else { return (Vec::new(), None) };
        let due = |hash: &Hash, entry: &Entry| {
            (entry.users == 0 && !kept.contains(hash)).then(|| entry.used_at + LINGER)
        };
        let idle =
            self.entries.extract_if(.., |hash, it| due(hash, it).is_some_and(|at| at <= now));
        let folders = idle.map(|(_, entry)| entry.folder).collect();
        (folders, self.entries.iter().filter_map(|(hash, entry)| due(hash, entry)).min())
    }
}
