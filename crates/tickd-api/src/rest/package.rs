//! Packages, their versions, and the publishes that were rejected.

use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Change, ChangeKind};
use crate::Instant;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct PackageResource {
    pub name: String,
    pub namespace: String,
    /// The app whose token first published it. Null for one that belongs to the whole namespace.
    pub app: Option<String>,
    pub revision: u64,
    /// The version of the tasks that name none.
    pub current: String,
    /// The channel that is told when a publish is rejected.
    pub alert: Option<String>,
    /// Newest first.
    pub versions: Vec<PackageVersion>,
}

impl PackageResource {
    pub fn current_version(&self) -> Option<&PackageVersion> {
        self.versions.iter().find(|it| it.version == self.current)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct PackageVersion {
    pub version: String,
    /// The SHA-256 of its archive, in hex.
    pub hash: String,
    pub description: Option<String>,
    pub publisher: String,
    pub published_at: Instant,
    pub files: u64,
    /// The size of the files.
    pub bytes: u64,
    /// How many jobs it carries.
    pub jobs: usize,
}

/// The version of a package that a task has in one run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct TaskPackage {
    pub name: String,
    pub version: String,
    pub hash: String,
    pub publisher: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct PublishQuery {
    /// Check all of it, and change and record nothing.
    pub dry_run: bool,
}

/// What a publish or a rollback did, or would do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Published {
    pub dry_run: bool,
    pub name: String,
    pub namespace: String,
    /// It is the current one now.
    pub version: String,
    pub hash: String,
    /// `created` for a new version, and `updated` for an earlier one that is current again.
    pub change: ChangeKind,
    pub revision: u64,
    /// The jobs that the version carries.
    pub jobs: Vec<Change>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Rollback {
    /// By default, the one that was published before the current one.
    pub version: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct RejectedPublish {
    pub at: Instant,
    pub publisher: String,
    /// Null if it could not be read, as is `version`.
    pub package: Option<String>,
    pub version: Option<String>,
    pub error: String,
}

/// A publish that its sender found wrong before sending it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct ReportRejection {
    pub package: Option<String>,
    pub version: Option<String>,
    /// The channel that its manifest names.
    pub alert: Option<String>,
    pub error: String,
}
