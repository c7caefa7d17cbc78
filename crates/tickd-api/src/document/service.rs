//! Where an HTTP node's service is, and the rules for that.

use std::net::Ipv6Addr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::report::Report;
use super::{Cause, NodeProtocol};
use crate::limits::{CONTEXT_BYTES_MAX, HOST_BYTES_MAX};
use crate::scalar::excerpt;

/// The fields of an HTTP node. Any other node has none of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Service {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub protocol: Option<NodeProtocol>,
    /// A name or an IP address. It makes the node an HTTP node.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub port: Option<u32>,
    /// The path under which the service answers, such as `/erp`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<String>,
}

impl Service {
    /// Fills in the protocol and its port, as the long form does.
    #[doc(hidden)]
    pub fn with_defaults(mut self) -> Self {
        if self.host.is_some() {
            self.port.get_or_insert(match self.protocol.get_or_insert_default() {
                NodeProtocol::Http => 80,
                NodeProtocol::Https => 443,
            });
        }
        self
    }

    pub(super) fn check(&self, report: &mut Report) {
        match &self.host {
            Some(host) => _ = report.accept_at("host", check_host(host)),
            None if *self == Service::default() => {}
            None => report.add_at("host", Cause::Missing),
        }
        if self.port.is_some_and(|port| !(1..=u16::MAX.into()).contains(&port)) {
            report.add_at("port", Cause::CountOutOfRange(u16::MAX.into()));
        }
        check_context(&self.context, report);
    }
}

/// With a slash at its start and none at its end. The root is no context at all.
pub(super) fn tidy_context(written: String) -> Option<String> {
    let inner = written.trim().trim_matches('/');
    (!inner.is_empty()).then(|| format!("/{inner}"))
}

/// A context goes into a URL as it is, so it must not be able to mean anything but a path below.
pub(super) fn check_context(context: &Option<String>, report: &mut Report) {
    let Some(context) = context else { return };
    let is_plain = |segment: &str| {
        !matches!(segment, "" | "." | "..")
            && segment.chars().all(|it| it.is_ascii_alphanumeric() || "-._~".contains(it))
    };
    if context.len() > CONTEXT_BYTES_MAX {
        report.add_at("context", Cause::Limit { limit: CONTEXT_BYTES_MAX, what: "bytes" });
    } else if !context.strip_prefix('/').is_some_and(|path| path.split('/').all(is_plain)) {
        let expected = "a path such as /erp/jobs, of ASCII letters, digits, `-`, `_`, `.` and `~`";
        report.add_at("context", mismatch(expected, context));
    }
}

fn check_host(host: &str) -> Result<(), Cause> {
    let is_name = (1..=HOST_BYTES_MAX).contains(&host.len())
        && host.chars().all(|it| it.is_ascii_alphanumeric() || "-._".contains(it));
    let bare = host.strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or(host);
    if is_name || bare.parse::<Ipv6Addr>().is_ok() {
        return Ok(());
    }
    Err(mismatch("a host's name or IP address, without protocol, port or path", host))
}

fn mismatch(expected: &'static str, found: &str) -> Cause {
    Cause::Shape { expected, found: format!("`{}`", excerpt(found)) }
}
