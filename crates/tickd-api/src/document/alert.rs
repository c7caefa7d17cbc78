//! A job's alert rules, and the channels that alerts go to.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{AlertEvent, EnvValue, MailTls, WebhookFormat};
use crate::Duration;

/// What to tell of, and where.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct AlertRule {
    pub event: AlertEvent,
    /// A channel in the job's namespace.
    pub channel: String,
    /// The limit that `late`, `overrun` and `no_success` need.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<Duration>,
    /// How many events it takes: in a row, or `within` a period.
    #[schema(required = false)]
    pub count: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub within: Option<Duration>,
}

/// Where alerts go.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Channel {
    pub name: String,
    #[schema(required = false)]
    pub namespace: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(flatten)]
    pub destination: Destination,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub enum Destination {
    Webhook(Webhook),
    Email(Email),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Webhook {
    pub url: EnvValue,
    #[serde(default)]
    pub format: WebhookFormat,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signing_key: Option<EnvValue>,
}

/// Mail, handed to an SMTP server.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Email {
    pub host: String,
    /// By default the usual one for `tls`.
    #[schema(required = false)]
    pub port: u16,
    #[serde(default)]
    pub tls: MailTls,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub username: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub password: Option<EnvValue>,
    pub from: String,
    pub to: Vec<String>,
}

impl AlertEvent {
    /// Whether it is about time passing, and so needs `after`.
    #[doc(hidden)]
    pub fn has_limit(self) -> bool {
        matches!(self, Self::Late | Self::Overrun | Self::NoSuccess)
    }
}

impl MailTls {
    #[doc(hidden)]
    pub fn usual_port(self) -> u16 {
        match self {
            Self::StartTls => 587,
            Self::Implicit => 465,
            Self::None => 25,
        }
    }
}
