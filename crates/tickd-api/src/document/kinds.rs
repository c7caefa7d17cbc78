//! A document of any kind, and the kinds that are not jobs.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Calendar, Channel, Job, Kind, Quotas, Service};

/// One thing that can be applied. `kind` may be left out for a job.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind")]
#[allow(clippy::large_enum_variant, reason = "nearly every document is a job")]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub enum Document {
    Namespace(Namespace),
    Node(Node),
    App(App),
    Calendar(Calendar),
    Channel(Channel),
    Job(Job),
}

/// An isolated set of apps, jobs and secrets.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Namespace {
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(default, skip_serializing_if = "Quotas::is_empty")]
    pub quotas: Quotas,
}

/// A machine or a service that executes tasks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Node {
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Laid over the labels that the node announces.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// Whose work it takes.
    #[schema(required = false)]
    pub namespaces: Vec<String>,
    #[serde(flatten)]
    pub service: Service,
    /// When absent, applying keeps what an operator set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub disabled: Option<bool>,
}

/// A business system, bound to nodes by name or by label. With neither, any node will do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct App {
    pub name: String,
    #[schema(required = false)]
    pub namespace: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Never empty, so that an app cannot widen to any node by losing its last one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nodes: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// The path of its service on HTTP nodes, beneath that of the node.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<String>,
    /// Its jobs act as paused. When absent, applying keeps what an operator set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub disabled: Option<bool>,
}

impl Document {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Namespace(_) => Kind::Namespace,
            Self::Node(_) => Kind::Node,
            Self::App(_) => Kind::App,
            Self::Calendar(_) => Kind::Calendar,
            Self::Channel(_) => Kind::Channel,
            Self::Job(_) => Kind::Job,
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Namespace(Namespace { name, .. })
            | Self::Node(Node { name, .. })
            | Self::App(App { name, .. })
            | Self::Calendar(Calendar { name, .. })
            | Self::Channel(Channel { name, .. })
            | Self::Job(Job { name, .. }) => name,
        }
    }

    /// The namespace that it is in, unless it is a namespace or a node.
    pub fn namespace(&self) -> Option<&str> {
        match self {
            Self::Namespace(_) | Self::Node(_) => None,
            Self::Calendar(Calendar { namespace, .. }) => Some(namespace),
            Self::Channel(channel) => Some(&channel.namespace),
            Self::App(App { namespace, .. }) | Self::Job(Job { namespace, .. }) => Some(namespace),
        }
    }
}
