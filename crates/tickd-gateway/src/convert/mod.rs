//! Between what users write and read, and what the replicas store. The two sets of types are kept
//! apart so that either can change without the other.

pub(crate) mod access;
pub(crate) mod alert;
pub(crate) mod document;
pub(crate) mod drill;
mod env;
pub(crate) mod package;
mod parallel;
pub(crate) mod run;
pub(crate) mod shard;
pub(crate) mod stored;
pub(crate) mod tally;
mod work;

use tickd_api::{Duration, Instant};
use tickd_core::{Millis, Name, Timestamp};

pub(crate) fn instant(at: Timestamp) -> Instant {
    jiff::Timestamp::from(at).into()
}

pub(crate) fn timestamp(at: Instant) -> Timestamp {
    at.timestamp().into()
}

fn duration(length: Millis) -> Duration {
    Duration::from_millis(length.0)
}

pub(crate) fn millis(length: Duration) -> Millis {
    Millis(length.as_millis())
}

/// A task's path as it is stored. Documents write a path from the job's root with a leading slash,
/// so that is accepted everywhere.
pub(crate) fn task_path(path: &str) -> Name {
    path.strip_prefix('/').unwrap_or(path).into()
}
