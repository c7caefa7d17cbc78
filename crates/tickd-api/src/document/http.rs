//! A task or a probe that makes one HTTP request, and the rules for one.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use super::bounds::{entries, filled_text, text};
use super::nearest::nearest;
use super::report::Report;
use super::{Cause, EnvValue};
use crate::check_name;
use crate::limits::{
    COMMAND_BYTES_MAX, ENTRIES_MAX, NAME_CHARS_MAX, TEXT_BYTES_MAX, VALUE_BYTES_MAX,
};
use crate::scalar::{excerpt, quoted};

const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

/// The node sets these, and all that start with `tickd-`.
const RESERVED_HEADERS: [&str; 3] = ["content-length", "transfer-encoding", "idempotency-key"];

/// One request, sent by a node.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Http {
    pub url: String,
    /// By default `GET`, or `POST` with a body.
    #[schema(required = false)]
    pub method: String,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, EnvValue>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
    /// The statuses that mean success. By default `2xx`.
    #[schema(required = false)]
    pub accept: Vec<Statuses>,
}

/// One status such as `204`, or a class such as `"2xx"`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub enum Statuses {
    One(u16),
    Class(String),
}

impl Statuses {
    /// `None` unless an answer can end with such a status.
    #[doc(hidden)]
    pub fn range(&self) -> Option<RangeInclusive<u16>> {
        let (first, count) = match self {
            Statuses::One(status) => (*status, 1),
            Statuses::Class(class) => {
                (u16::from(class.strip_suffix("xx")?.parse::<u8>().ok()?) * 100, 100)
            }
        };
        (200..600).contains(&first).then(|| first..=first + count - 1)
    }
}

impl Http {
    pub(super) fn check(&self, report: &mut Report) {
        report.accept_at("url", url(&self.url));
        report.accept_at("method", method(&self.method));
        entries("headers", &self.headers, report, header);
        let mut seen = BTreeSet::new();
        if let Some(name) = self.headers.keys().find(|name| !seen.insert(name.to_lowercase())) {
            report.add_at("headers", Cause::Repeated(excerpt(name)));
        }
        if let Some(body) = &self.body {
            report.accept_at("body", text(body, COMMAND_BYTES_MAX));
        }
        report.accept_at("accept", accept(&self.accept));
    }
}

fn url(written: &str) -> Result<(), Cause> {
    filled_text(written, TEXT_BYTES_MAX)?;
    let url = Url::parse(written).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    match url {
        Some(url) if url.username().is_empty() && url.password().is_none() => Ok(()),
        Some(_) => Err(Cause::CredentialsInUrl),
        None => Err(Cause::Shape {
            expected: "a URL such as https://example.com/path",
            found: quoted(written),
        }),
    }
}

fn method(method: &str) -> Result<(), Cause> {
    if METHODS.contains(&method) {
        return Ok(());
    }
    let nearest = nearest(method, METHODS.iter().map(|word| (*word, *word))).unwrap_or_default();
    Err(Cause::UnknownValue { value: excerpt(method), nearest, known: METHODS.to_vec() })
}

fn header(name: &str, value: &EnvValue) -> Result<(), Cause> {
    filled_text(name, NAME_CHARS_MAX)?;
    if !name.chars().all(|it| it.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(it)) {
        return Err(Cause::Shape { expected: "a header's name", found: quoted(name) });
    }
    let lower_case = name.to_lowercase();
    if lower_case.starts_with("tickd-") || RESERVED_HEADERS.contains(&&*lower_case) {
        return Err(Cause::Reserved(excerpt(name)));
    }
    match value {
        EnvValue::Text(line) if line.trim().contains(|it: char| it.is_control() && it != '\t') => {
            Err(Cause::Shape { expected: "one line of text", found: quoted(line) })
        }
        EnvValue::Text(line) => text(line, VALUE_BYTES_MAX),
        EnvValue::Secret { secret } => Ok(check_name(secret)?),
    }
}

fn accept(accept: &[Statuses]) -> Result<(), Cause> {
    if accept.len() > ENTRIES_MAX {
        return Err(Cause::Limit { limit: ENTRIES_MAX, what: "entries" });
    }
    let found = match accept.iter().find(|statuses| statuses.range().is_none()) {
        Some(Statuses::One(status)) => quoted(&status.to_string()),
        Some(Statuses::Class(class)) => quoted(class),
        None if accept.is_empty() => return Err(Cause::Empty),
        None => return Ok(()),
    };
    Err(Cause::Shape { expected: "a status from 200 to 599, or a class such as 2xx", found })
}
