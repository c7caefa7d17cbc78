//! The `log` call, which any replica makes.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tickd_core::{FencingToken, RunId};
use tokio::time::sleep;

use super::call::{Call, CallError, Endpoint};
use crate::{LogChunk, LogError};

/// How often a follower of a quiet log asks.
const FOLLOW_PAUSE: Duration = Duration::from_millis(250);

#[derive(Serialize)]
struct Read {
    run_id: String,
    fencing_token: FencingToken,
    offset: u64,
}

#[derive(Deserialize)]
struct Part {
    text: String,
    next_offset: u64,
    running: bool,
}

impl Call for Read {
    const NAME: &str = "log";
    const TIMEOUT: Duration = Duration::from_secs(5);
    const ANSWER_BYTES_MAX: usize = 1 << 20;
    type Answer = Part;
}

impl Endpoint {
    pub(in crate::nodes) async fn read_log(
        &self,
        run: RunId,
        token: FencingToken,
        offset: u64,
        wait: bool,
    ) -> Result<LogChunk, LogError> {
        let read = Read { run_id: run.to_string(), fencing_token: token, offset };
        let Part { text, next_offset, running } =
            self.call("", &read).await.map_err(|error| match error {
                CallError::Transport(_) => LogError::NodeDown,
                error => LogError::Unreadable(error.to_string()),
            })?;
        let caught_up = text.is_empty();
        if !caught_up && next_offset <= offset {
            return Err(LogError::Unreadable("its `next_offset` does not move on".into()));
        }
        if caught_up && running && wait {
            sleep(FOLLOW_PAUSE).await;
        }
        Ok(LogChunk { data: text.into(), next_offset, caught_up, growing: running })
    }
}
