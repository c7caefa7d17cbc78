//! Sealing secrets and nodes' own keys under the cluster key.

use ring::aead::{Aad, NONCE_LEN, Nonce};
use tickd_core::State;
use tickd_core::keys::{OwnKey, Resealing, SealedAt};
use tickd_net::digest_of;

use super::{Derived, Keys};
use crate::random;

/// The first byte of what is sealed. The nonce, the ciphertext and the tag follow.
const SEAL_FORMAT: u8 = 1;
/// In place of a namespace, for a node's key. No namespace has this name.
const NODES: &str = "";

impl Derived {
    fn open(&self, namespace: &str, name: &str, sealed: &[u8]) -> Option<String> {
        let (&nonce, body) = sealed.strip_prefix(&[SEAL_FORMAT])?.split_first_chunk()?;
        let (mut body, place) = (body.to_vec(), Aad::from(format!("{namespace}/{name}")));
        let value =
            self.secrets.open_in_place(Nonce::assume_unique_for_key(nonce), place, &mut body);
        String::from_utf8(value.ok()?.to_vec()).ok()
    }
}

impl Keys {
    /// The sealed bytes open only under the same namespace and name.
    pub fn seal(&self, namespace: &str, name: &str, value: &str) -> Vec<u8> {
        let nonce: [u8; NONCE_LEN] = random::bytes();
        let mut body = value.as_bytes().to_vec();
        let place = Aad::from(format!("{namespace}/{name}"));
        (self.derived()[0].secrets)
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), place, &mut body)
            .expect("a secret is far below the cipher's limit");
        [&[SEAL_FORMAT][..], &nonce, &body].concat()
    }

    pub(crate) fn open(&self, namespace: &str, name: &str, sealed: &[u8]) -> Option<String> {
        self.derived().iter().find_map(|keys| keys.open(namespace, name, sealed))
    }

    pub fn new_node_key(&self, node: &str) -> OwnKey {
        self.seal_node_key(node, &hex::encode(random::bytes::<32>()))
    }

    pub(crate) fn seal_node_key(&self, node: &str, key: &str) -> OwnKey {
        OwnKey { digest: digest_of(key.as_bytes()), sealed: self.seal(NODES, node, key) }
    }

    pub fn open_node_key(&self, node: &str, key: &OwnKey) -> Option<String> {
        self.open(NODES, node, &key.sealed)
    }

    /// What would put all of the state under the first cluster key, and what no key opens.
    pub fn resealings(&self, state: &State) -> (Vec<Resealing>, Vec<SealedAt>) {
        let (mut resealings, mut unreadable, derived) = (Vec::new(), Vec::new(), self.derived());
        for (place, sealed) in state.sealed() {
            let (namespace, name) = match &place {
                SealedAt::Secret(key) => (key.namespace.as_str(), key.name.as_str()),
                SealedAt::Node(name) => (NODES, name.as_str()),
            };
            if derived[0].open(namespace, name, sealed).is_some() {
                continue;
            }
            match self.open(namespace, name, sealed) {
                Some(value) => {
                    let to = self.seal(namespace, name, &value);
                    resealings.push(Resealing { place, from: sealed.to_vec(), to });
                }
                None => unreadable.push(place),
            }
        }
        (resealings, unreadable)
    }
}
