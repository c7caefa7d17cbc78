//! Fetches the images of standby jobs ahead of their runs, one at a time.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use crate::watchdog::{Engine, PULL_TIME_MAX};

/// A pull may have failed, or someone may have removed the image.
const LOOK_AGAIN_AFTER: Duration = Duration::from_secs(60);

pub(super) async fn keep_at_hand(socket: String, mut wanted: watch::Receiver<Vec<String>>) {
    let mut looked_at = BTreeMap::<String, Instant>::new();
    loop {
        let is_idle = wanted.borrow().is_empty();
        tokio::select! {
            changed = wanted.changed() => if changed.is_err() { return },
            () = sleep(LOOK_AGAIN_AFTER), if !is_idle => {}
        }
        looked_at.retain(|_, at| at.elapsed() < LOOK_AGAIN_AFTER);
        let images = wanted.borrow_and_update().clone();
        for image in images {
            if looked_at.contains_key(&image) {
                continue;
            }
            let fetching = async { Engine::connect(&socket).await?.pull_if_missing(&image).await };
            match timeout(PULL_TIME_MAX, fetching).await {
                Ok(Ok(())) => {}
                Ok(Err(error)) => {
                    tracing::warn!("cannot fetch `{image}` for a standby job: {error}")
                }
                Err(_) => tracing::warn!("timed out while fetching `{image}` for a standby job"),
            }
            looked_at.insert(image, Instant::now());
        }
    }
}
