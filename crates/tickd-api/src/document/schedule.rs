//! When a job fires.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{CalendarUse, Dialect};
use crate::{Duration, Instant};

/// One rule, with the zone and the bounds that it applies in.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Schedule {
    #[serde(flatten)]
    pub rule: Rule,
    /// In the long form, present exactly when the rule is a `cron`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dialect: Option<Dialect>,
    /// An IANA name such as `Asia/Shanghai`.
    #[schema(required = false)]
    pub timezone: String,
    /// Each run starts up to this long after its slot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub jitter: Option<Duration>,
    /// No slot is earlier.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start: Option<Instant>,
    /// No slot is later.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub end: Option<Instant>,
    /// Only its open dates have slots.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub calendar: Option<CalendarUse>,
}

/// Which instants a schedule names.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub enum Rule {
    Cron(String),
    /// A fixed rate, on a grid from the Unix epoch.
    Every(Duration),
    /// This long after the last run ends.
    Delay(Duration),
    /// Once.
    At(Instant),
}
