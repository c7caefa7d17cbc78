//! Reads the parts of a request. Unlike axum's own extractors, these fail with a problem.

use std::time::Duration;

use axum::extract::{FromRequest, FromRequestParts, Path, Query, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method, StatusCode, header};
use bytes::Bytes;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tickd_api::limits::FILE_BYTES_MAX;
use tickd_api::rest::IDEMPOTENCY_KEY_HEADER;
use tickd_core::Revision;
use tickd_limits::{BODY_SECONDS_MAX, IDEMPOTENCY_KEY_BYTES_MAX};

use crate::error::Error;
use crate::operations::{Operations, Precondition, Write};

pub(super) const BODY_TIME_MAX: Duration = Duration::from_secs(BODY_SECONDS_MAX);
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// The parameters in the path.
pub(super) struct At<T>(pub(super) T);

/// The query string.
pub(super) struct Asked<Q>(pub(super) Q);

/// A query or a body that takes no fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Nothing {}

/// A request that changes something.
pub(super) struct Sent<Q = Nothing> {
    pub(super) write: Write,
    pub(super) query: Q,
    pub(super) body: Bytes,
}

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for At<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Error> {
        let path = Path::from_request_parts(parts, state).await;
        path.map(|Path(it)| At(it)).map_err(|rejection| unreadable("path", &rejection))
    }
}

impl<Q: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Asked<Q> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Error> {
        let query = Query::try_from_uri(&parts.uri);
        query.map(|Query(it)| Asked(it)).map_err(|rejection| unreadable("query", &rejection))
    }
}

impl<Q: DeserializeOwned + Send> FromRequest<Operations> for Sent<Q> {
    type Rejection = Error;

    async fn from_request(request: Request, operations: &Operations) -> Result<Self, Error> {
        let (mut parts, body) = request.into_parts();
        // First, since a client that is still sending would miss an early answer.
        let body = read_body(Request::from_parts(parts.clone(), body)).await?;
        let Asked(query) = Asked::from_request_parts(&mut parts, operations).await?;
        let write = write_of(&parts, json_text(&body))?;
        Ok(Sent { write, query, body })
    }
}

/// `body` is the request's body, or a digest of it.
pub(super) fn write_of(parts: &Parts, body: &[u8]) -> Result<Write, Error> {
    let operations = parts.extensions.get::<Operations>().ok_or(Error::NoToken)?;
    let mut write = Write::new(precondition(&parts.method, &parts.headers)?);
    if let Some(key) = parts.headers.get(IDEMPOTENCY_KEY_HEADER) {
        if !(1..=IDEMPOTENCY_KEY_BYTES_MAX).contains(&key.len()) {
            return Err(Error::IdempotencyKeyLength(IDEMPOTENCY_KEY_BYTES_MAX));
        }
        let asked = [
            parts.method.as_str().as_bytes(),
            parts.uri.path().as_bytes(),
            parts.uri.query().unwrap_or_default().as_bytes(),
            parts.headers.get(header::IF_MATCH).map_or(&[], |tag| tag.as_bytes()),
            body,
        ];
        write = operations.repeatable(write, key.as_bytes(), &asked);
    }
    Ok(write)
}

impl<Q> Sent<Q> {
    pub(super) fn json<T: DeserializeOwned>(&self) -> Result<T, Error> {
        let mut reader = serde_json::Deserializer::from_slice(self.object()?);
        let read = serde_path_to_error::deserialize(&mut reader);
        let read =
            read.map_err(|error| Error::Unreadable { part: "body", cause: error.to_string() })?;
        reader
            .end()
            .map_err(|error| Error::Unreadable { part: "body", cause: error.to_string() })?;
        Ok(read)
    }

    /// serde's messages quote what they could not read, and that may be a secret.
    pub(super) fn value<T: DeserializeOwned>(&self) -> Result<T, Error> {
        serde_json::from_slice(self.object()?)
            .map_err(|error| Error::NotAValue { line: error.line(), column: error.column() })
    }

    /// The write, of a request that takes no body.
    pub(super) fn bare(&self) -> Result<Write, Error> {
        self.json::<Nothing>().map(|_| self.write)
    }

    /// serde would also fill a struct from a list.
    fn object(&self) -> Result<&[u8], Error> {
        let text = json_text(&self.body);
        text.trim_ascii_start().starts_with(b"{").then_some(text).ok_or(Error::NotAnObject)
    }
}

fn json_text(body: &[u8]) -> &[u8] {
    let text = body.strip_prefix(BYTE_ORDER_MARK).unwrap_or(body);
    if text.trim_ascii().is_empty() { b"{}" } else { text }
}

async fn read_body(request: Request) -> Result<Bytes, Error> {
    let read = tokio::time::timeout(BODY_TIME_MAX, Bytes::from_request(request, &())).await;
    read.map_err(|_| Error::SlowBody(BODY_TIME_MAX.as_secs()))?.map_err(|rejection| match rejection
        .status()
    {
        StatusCode::PAYLOAD_TOO_LARGE => Error::TooLarge { what: "a body", max: FILE_BYTES_MAX },
        _ => unreadable("body", &rejection),
    })
}

fn precondition(method: &Method, headers: &HeaderMap) -> Result<Precondition, Error> {
    let Some(tag) = headers.get(header::IF_MATCH) else { return Ok(Precondition::None) };
    if method == Method::POST {
        return Err(Error::NoRevision);
    }
    match tag.to_str().map_err(|_| Error::ForeignTag)? {
        "*" => Ok(Precondition::Exists),
        // A proxy that compresses replies marks their tags as weak, and a shell eats the quotes.
        tag => match tag.trim_start_matches("W/").trim_matches('"').parse() {
            Ok(revision) => Ok(Precondition::Revision(Revision(revision))),
            Err(_) => Err(Error::ForeignTag),
        },
    }
}

/// axum wraps the cause in a sentence of its own.
pub(super) fn unreadable(part: &'static str, rejection: &dyn std::error::Error) -> Error {
    Error::Unreadable { part, cause: rejection.source().unwrap_or(rejection).to_string() }
}
