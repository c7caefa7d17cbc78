//! One signed call to a service, and its signed answer.

use std::error::Error;
use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use reqwest::{StatusCode, Url};
use ring::hmac;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tickd_core::keys::OwnKey;
use tickd_core::{Name, Node, Service};
use tickd_proto::is_loopback;
use tokio::task::spawn_blocking;

use crate::Keys;
use crate::outbound::{LinkLocal, Outbound};
use crate::random;

const SIGNATURE_HEADER: &str = "tickd-signature";

#[derive(Debug, thiserror::Error)]
pub(super) enum CallError {
    #[error(
        "plain HTTP to a host other than loopback would expose secrets; use https, or start the \
         replicas with --insecure"
    )]
    Exposed,
    #[error(transparent)]
    LinkLocal(#[from] LinkLocal),
    #[error("its host and context make no URL")]
    Url,
    #[error("it has no key that this replica can open; make one with `tickd node key`")]
    NoKey,
    #[error("{}", root_cause(.0))]
    Transport(#[from] reqwest::Error),
    #[error("it was too slow to take it")]
    Slow,
    #[error("it refused the signature; give it the key from `tickd node key`")]
    WrongKey,
    #[error("it answered with status {0}")]
    Status(StatusCode),
    #[error("its answer is not signed with the key from `tickd node key`")]
    Unsigned,
    #[error("its answer is over the limit of {0} bytes")]
    TooLarge(usize),
    #[error("its answer breaks the specification: {0}")]
    Malformed(String),
}

/// One of the specification's calls.
pub(super) trait Call: Serialize + Sync {
    const NAME: &str;
    const TIMEOUT: Duration;
    const ANSWER_BYTES_MAX: usize;
    type Answer: DeserializeOwned + Send + 'static;
}

#[derive(Clone)]
pub(in crate::nodes) struct Caller {
    pub keys: Keys,
    pub outbound: Outbound,
    pub insecure: bool,
}

pub(in crate::nodes) struct Endpoint {
    pub(super) node: Name,
    origin: String,
    context: String,
    own_keys: Vec<OwnKey>,
    is_exposed: bool,
    caller: Caller,
}

#[derive(Serialize)]
struct Envelope<'a, C> {
    node: &'a str,
    /// Makes each signature new, so that no recorded answer fits another call.
    nonce: String,
    #[serde(flatten)]
    call: &'a C,
}

impl Caller {
    /// `None` unless it is an HTTP node.
    pub(super) fn endpoint(&self, name: &str, node: &Node) -> Option<Endpoint> {
        let service = node.definition.service.as_ref()?;
        let Service { is_https, host, port, context } = service;
        let protocol = if *is_https { "https" } else { "http" };
        let origin = match host.contains(':') && !host.starts_with('[') {
            true => format!("{protocol}://[{host}]:{port}"),
            false => format!("{protocol}://{host}:{port}"),
        };
        Some(Endpoint {
            node: name.into(),
            origin,
            context: context.clone(),
            own_keys: node.keys.clone(),
            is_exposed: !(*is_https || self.insecure || is_loopback(host)),
            caller: self.clone(),
        })
    }
}

impl Endpoint {
    pub(super) fn url(&self) -> String {
        format!("{}{}", self.origin, self.context)
    }

    /// `beneath` is an app's context, or empty.
    pub(super) async fn call<C: Call>(
        &self,
        beneath: &str,
        call: &C,
    ) -> Result<C::Answer, CallError> {
        if self.is_exposed {
            return Err(CallError::Exposed);
        }
        // A service that refuses a signature has done nothing. It may still have the former key.
        let mut answer = Err(CallError::NoKey);
        for own in &self.own_keys {
            let Some(key) = self.caller.keys.open_node_key(&self.node, own) else { continue };
            let key = hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes());
            answer = self.call_with(key, beneath, call).await;
            if !matches!(answer, Err(CallError::WrongKey)) {
                break;
            }
        }
        answer
    }

    async fn call_with<C: Call>(
        &self,
        key: hmac::Key,
        beneath: &str,
        call: &C,
    ) -> Result<C::Answer, CallError> {
        let envelope =
            Envelope { node: &self.node, nonce: hex::encode(random::bytes::<16>()), call };
        let body = serde_json::to_vec(&envelope).expect("a call is plain data");
        let path = format!("{}{beneath}/tickd/v1/{}", self.context, C::NAME);
        let signature = hex::encode(hmac::sign(&key, &[path.as_bytes(), b"\n", &body].concat()));

        let url = Url::parse(&format!("{}{path}", self.origin)).map_err(|_| CallError::Url)?;
        let request = self.caller.outbound.post_to_service(url)?.timeout(C::TIMEOUT).body(body);
        let request = request.header(CONTENT_TYPE, "application/json");
        let mut response = request.header(SIGNATURE_HEADER, &signature).send().await?;
        match response.status() {
            StatusCode::OK => {}
            StatusCode::UNAUTHORIZED => return Err(CallError::WrongKey),
            status => return Err(CallError::Status(status)),
        }
        let tag = response.headers().get(SIGNATURE_HEADER).and_then(|it| hex::decode(it).ok());
        let tag = tag.ok_or(CallError::Unsigned)?;

        let mut signed = format!("{signature}\n").into_bytes();
        let answer_at = signed.len();
        while let Some(chunk) = response.chunk().await? {
            signed.extend(chunk);
            if signed.len() - answer_at > C::ANSWER_BYTES_MAX {
                return Err(CallError::TooLarge(C::ANSWER_BYTES_MAX));
            }
        }
        // A large answer must not hold up the thread that the leader plans on.
        let reading = spawn_blocking(move || {
            hmac::verify(&key, &signed, &tag).map_err(|_| CallError::Unsigned)?;
            let answer = serde_json::from_slice(&signed[answer_at..]);
            answer.map_err(|error| CallError::Malformed(error.to_string()))
        });
        reading.await.unwrap_or_else(|stopped| Err(CallError::Malformed(stopped.to_string())))
    }
}

/// reqwest's own message only says that a request failed.
fn root_cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
