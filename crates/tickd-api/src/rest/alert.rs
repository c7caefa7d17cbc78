//! Channels, and the record of their alerts.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Consistency, words};
use crate::Instant;
use crate::document::{AlertEvent, Channel};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct ChannelResource {
    #[serde(flatten)]
    pub document: Channel,
    pub revision: u64,
    /// How many alerts wait to be delivered.
    pub pending: usize,
    /// Why the latest try failed. Null if it did not.
    pub error: Option<String>,
    /// When the next try is due, after one that failed.
    pub retry_at: Option<Instant>,
}

impl ChannelResource {
    #[doc(hidden)]
    pub const FACTS: &[&str] = &["revision", "pending", "error", "retry_at"];
}

/// One message to one channel. A test has no job, and none of the fields that follow it. Of those,
/// a rejected publish has only `error`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Alert {
    pub id: String,
    pub namespace: String,
    pub channel: String,
    pub kind: AlertKind,
    pub summary: String,
    pub raised_at: Instant,
    pub state: AlertState,
    pub tries: u32,
    pub last_tried_at: Option<Instant>,
    /// Why the latest try that failed did so.
    pub delivery_error: Option<String>,
    pub job: Option<String>,
    pub event: Option<AlertEvent>,
    /// How often the event has happened, and when it first did.
    pub count: Option<u64>,
    pub since: Option<Instant>,
    /// The latest run that it happened to, or the run that recovered.
    pub run: Option<String>,
    pub scheduled_time: Option<Instant>,
    pub task: Option<String>,
    pub node: Option<String>,
    pub error: Option<String>,
}

words! {
    AlertKind {
        Firing = "firing",
        Resolved = "resolved",
        Test = "test",
        RejectedPublish = "rejected_publish",
    }
}

words! {
    /// How its delivery stands.
    AlertState {
        Pending = "pending",
        Delivered = "delivered",
        /// It was tried for a day, or as a test once.
        Failed = "failed",
        /// Newer alerts pushed it out of a full channel.
        Dropped = "dropped",
    }
}

/// For listing alerts, newest first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct AlertsQuery {
    pub job: Option<String>,
    pub channel: Option<String>,
    pub state: Option<AlertState>,
    /// At most this many items: 1 to 1,000, and 100 by default.
    pub limit: Option<usize>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
    pub consistency: Option<Consistency>,
}
