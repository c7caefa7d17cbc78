//! Tokens, and the audit trail.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Consistency, words};
use crate::{Duration, Instant};

words! {
    /// Each may do all that those before it may.
    TokenRole {
        /// Reads.
        Viewer = "viewer",
        /// Also runs, reruns, pauses, skips and cancels.
        Operator = "operator",
        /// Also changes jobs and publishes packages.
        Editor = "editor",
        /// Also manages tokens, secrets and channels, and reads the audit trail.
        Admin = "admin",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct CreateToken {
    /// What it does is recorded under this name, which other tokens may have too.
    pub name: String,
    pub role: TokenRole,
    /// Without it, the role holds in the whole cluster.
    pub namespace: Option<String>,
    /// An app of `namespace`, to which the role is narrowed.
    pub app: Option<String>,
    /// With neither this nor `expires_at`, it expires when the caller's own token does.
    pub expires_in: Option<Duration>,
    pub expires_at: Option<Instant>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Token {
    pub id: String,
    pub name: String,
    pub role: TokenRole,
    pub namespace: Option<String>,
    pub app: Option<String>,
    pub created_at: Instant,
    pub created_by: String,
    pub expires_at: Option<Instant>,
    pub expired: bool,
}

// No `Debug`, so that a secret cannot end up in a log.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct CreatedToken {
    #[serde(flatten)]
    pub token: Token,
    /// The bearer token. Nothing stores it, so a repeat of the request gets null.
    pub secret: Option<String>,
}

/// For listing tokens, in order of name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct TokensQuery {
    /// Only those of this namespace and its apps.
    pub namespace: Option<String>,
    /// At most this many items: 1 to 1,000, and 100 by default.
    pub limit: Option<usize>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
    pub consistency: Option<Consistency>,
}

/// Who the caller is, and what it holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Identity {
    pub actor: String,
    /// The token's id. Null for the admin token.
    pub token: Option<String>,
    pub role: TokenRole,
    pub namespace: Option<String>,
    pub app: Option<String>,
    pub expires_at: Option<Instant>,
}

words! {
    AuditOutcome {
        Done = "done",
        /// The caller lacked the right.
        Forbidden = "forbidden",
        /// It had the right, and the cluster said no.
        Refused = "refused",
        /// An order about the replicas, whose end the replica that was asked did not see.
        Unknown = "unknown",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct AuditEntry {
    pub id: String,
    pub at: Instant,
    pub actor: String,
    /// The id of the actor's token. Null for the admin token and for a task.
    pub token: Option<String>,
    /// A kind and a verb, such as `job.pause`.
    pub action: String,
    /// Null for what belongs to the whole cluster.
    pub namespace: Option<String>,
    pub app: Option<String>,
    pub job: Option<String>,
    /// The name, path or id of what it was done to. Empty for the cluster itself.
    pub target: String,
    pub detail: Option<String>,
    pub outcome: AuditOutcome,
    /// Why it was not done.
    pub error: Option<String>,
}

/// For searching the audit trail, newest first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct AuditQuery {
    pub namespace: Option<String>,
    pub app: Option<String>,
    /// What was done to this job, or to its tasks, runs or state.
    pub job: Option<String>,
    /// An actor's name, or a token's id.
    pub actor: Option<String>,
    /// Such as `job.pause`, or `job` for every action of that kind.
    pub action: Option<String>,
    pub outcome: Option<AuditOutcome>,
    /// Only those whose target, detail or error contains this, in any letter case.
    pub search: Option<String>,
    pub from: Option<Instant>,
    pub to: Option<Instant>,
    /// At most this many items: 1 to 1,000, and 100 by default.
    pub limit: Option<usize>,
    /// The `next` of the page before.
    pub cursor: Option<String>,
    pub consistency: Option<Consistency>,
}

impl CreateToken {
    /// For the whole cluster, and with no end.
    pub fn new(name: impl Into<String>, role: TokenRole) -> Self {
        let name = name.into();
        Self { name, role, namespace: None, app: None, expires_in: None, expires_at: None }
    }
}
