//! The fields that a job or a group passes down to its tasks.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Routing;
use crate::Duration;

/// How tasks are run. What a task leaves out, it takes from the nearest group, or the job.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Settings {
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub params: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, EnvValue>,
    /// Runs a `command` that is a string.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shell: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workdir: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// `NAME` or `NAME@VERSION`. Commands and containers start in its unpacked folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub package: Option<String>,
    /// Labels that a node must have.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub routing: Option<Routing>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Duration>,
    /// The time between SIGTERM and SIGKILL.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kill_grace: Option<Duration>,
    /// Leave background processes alive after a normal exit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub keep_children: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry: Option<Retry>,
    /// May be leased again after a lost attempt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub idempotent: Option<bool>,
    /// How long an attempt may go on without contact with the cluster.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lease: Option<Duration>,
}

/// The value of a variable: a text, or the name of a secret in the job's namespace.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub enum EnvValue {
    Text(String),
    Secret { secret: String },
}

/// What follows a known failure. Inherited as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Retry {
    /// In all, the first included.
    pub attempts: u32,
    pub backoff: Duration,
}

impl Default for Retry {
    fn default() -> Self {
        Self { attempts: 1, backoff: Duration::ZERO }
    }
}

impl Settings {
    /// Fills in each default, as the long form does for a job. Doing it for a task would hide what
    /// the task inherits.
    #[doc(hidden)]
    pub fn with_defaults(mut self) -> Self {
        self.shell.get_or_insert_with(|| "/bin/sh".to_owned());
        self.routing.get_or_insert_default();
        self.kill_grace.get_or_insert(Duration::from_secs(10));
        self.keep_children.get_or_insert(false);
        self.retry.get_or_insert_default();
        self.idempotent.get_or_insert(false);
        self.lease.get_or_insert(Duration::from_secs(120));
        self
    }
}
