//! sled's keys. Numbers are big-endian, so that keys sort as the numbers do.

use tickd_core::{JobId, Timestamp};

/// The start of every key that belongs to this job or run.
pub(super) fn number(number: u64) -> [u8; 8] {
    number.to_be_bytes()
}

pub(super) fn pair(first: u64, second: u64) -> Vec<u8> {
    [number(first), number(second)].concat()
}

pub(super) fn first_number(key: &[u8]) -> u64 {
    u64::from_be_bytes(*key.first_chunk().expect("the key starts with a number"))
}

pub(super) fn last_number(key: &[u8]) -> u64 {
    u64::from_be_bytes(*key.last_chunk().expect("the key ends in a number"))
}

pub(super) fn chunk(value: u64, checksum: u32, position: u32) -> Vec<u8> {
    [chunks(value, checksum).as_slice(), &position.to_be_bytes()].concat()
}

/// The start of the keys of one version of a value.
pub(super) fn chunks(value: u64, checksum: u32) -> Vec<u8> {
    [number(value).as_slice(), &checksum.to_be_bytes()].concat()
}

pub(super) fn period(job: JobId, task: Option<&str>, start: Timestamp) -> Vec<u8> {
    // No task has an empty path, and the length keeps `a` apart from `ab`.
    let path = task.unwrap_or_default().as_bytes();
    // With the sign bit flipped, negative instants sort first.
    let start = start.0.cast_unsigned() ^ (1 << 63);
    [pair(job.0, path.len() as u64).as_slice(), path, &number(start)].concat()
}
