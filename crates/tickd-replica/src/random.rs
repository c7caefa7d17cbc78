//! Values that nobody can guess or repeat.

use tickd_core::RequestId;

pub(crate) fn bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the system has randomness");
    bytes
}

/// For a request of the replica's own.
pub(crate) fn request_id() -> RequestId {
    let key = bytes();
    RequestId { key, fingerprint: key }
}
