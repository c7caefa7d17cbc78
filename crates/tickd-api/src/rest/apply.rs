//! What applying documents did, or would do.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::words;
use crate::document::{Document, Kind};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Applied {
    pub dry_run: bool,
    /// One for each document, in their order.
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Change {
    pub kind: Kind,
    /// Unless it is a namespace or a node.
    pub namespace: Option<String>,
    pub name: String,
    pub change: ChangeKind,
    pub revision: u64,
    /// Present for a calendar that is running out or has run out, and for a job that uses one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    /// In a dry run, what an export holds now, if anything.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<Document>,
    /// In a dry run, what an export would hold afterwards.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<Document>,
}

words! {
    ChangeKind {
        Created = "created",
        Updated = "updated",
        Unchanged = "unchanged",
    }
}
