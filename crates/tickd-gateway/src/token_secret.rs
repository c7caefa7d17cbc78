//! The bearer text of a stored token: a prefix that scanners can look for, its id, and 256 random
//! bits. Those cannot be guessed, so a plain hash keeps them as well as a slow one would.

use subtle::ConstantTimeEq;
use tickd_core::access::{Token, TokenId};

const PREFIX: &str = "tickd_";

pub(crate) fn generate() -> (TokenId, String) {
    let mut bits = [0; 32];
    getrandom::fill(&mut bits).expect("the operating system supplies random bytes");
    let id = TokenId(getrandom::u64().expect("the operating system supplies random bytes"));
    (id, format!("{PREFIX}{id}_{}", hex::encode(bits)))
}

/// The token that `bearer` claims to be.
pub(crate) fn id_in(bearer: &str) -> Option<TokenId> {
    bearer.strip_prefix(PREFIX)?.split_once('_')?.0.parse().ok()
}

pub(crate) fn hash(bearer: &str) -> [u8; 32] {
    tickd_net::digest_of(bearer.as_bytes())
}

pub(crate) fn opens(bearer: &str, token: &Token) -> bool {
    hash(bearer)[..].ct_eq(&token.hash[..]).into()
}
