//! Errors, as RFC 9457 problems.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::words;

/// Why a request failed. Programs decide by `code`; `detail` is for people, and may change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, thiserror::Error)]
#[error("{detail}")]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Problem {
    /// The phrase of the HTTP status.
    pub title: String,
    pub status: u16,
    pub code: Code,
    /// The whole message, complete without the lists below.
    pub detail: String,
    /// With `invalid_document`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mistakes: Vec<ProblemMistake>,
    /// With `not_empty`: the first hundred things that `cascade` would take along.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub owned: Vec<Owned>,
    /// With `in_use`: the first hundred things that use it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub users: Vec<Owned>,
    /// With `task_awaited`, the tasks that wait; with `task_required`, those to choose from. The
    /// first hundred.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tasks: Vec<String>,
}

/// One thing that is wrong with a document.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct ProblemMistake {
    /// In the request's body, from 1.
    pub line: Option<usize>,
    /// Empty when the mistake is not in one field.
    pub field: String,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Owned {
    /// Such as `app`, `job`, `task` or `secret`.
    pub kind: String,
    pub namespace: Option<String>,
    /// For a task or a key of a job's state, its job.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<String>,
    /// For a task, its path.
    pub name: String,
}

words! {
    /// What kind of problem it is. Each has one HTTP status, and keeps its meaning.
    Code {
        /// A query, header or body that cannot be read.
        BadRequest = "bad_request",
        /// The run has several tasks, and none was named.
        TaskRequired = "task_required",
        Unauthenticated = "unauthenticated",
        Forbidden = "forbidden",
        NotFound = "not_found",
        UnknownRoute = "unknown_route",
        /// The task has made no attempt, so it has no log.
        NoAttempt = "no_attempt",
        MethodNotAllowed = "method_not_allowed",
        RequestTimeout = "request_timeout",
        /// It owns other things, and `cascade` was not given.
        NotEmpty = "not_empty",
        /// Jobs use the thing to be deleted.
        InUse = "in_use",
        /// Other tasks wait for the one to be deleted.
        TaskAwaited = "task_awaited",
        /// The default namespace cannot be deleted.
        Protected = "protected",
        /// The fencing token is not current.
        Fenced = "fenced",
        /// A drill is not safe or not allowed now.
        DrillRefused = "drill_refused",
        RunFinished = "run_finished",
        RunUnfinished = "run_unfinished",
        TaskEnded = "task_ended",
        NothingToRelease = "nothing_to_release",
        NothingToRun = "nothing_to_run",
        /// Lost work that is not idempotent would run again.
        NeedsForce = "needs_force",
        /// The record stands for many slots, so it cannot be rerun.
        Stretch = "stretch",
        /// The job's schedule names no slots for this.
        NoSlots = "no_slots",
        /// Others kept editing the job while one of its tasks was being edited.
        EditConflict = "edit_conflict",
        /// As the replicas are now, the order about them is unsafe or impossible.
        ClusterUnfit = "cluster_unfit",
        /// A restore needs a cluster without jobs.
        HasJobs = "has_jobs",
        /// A new job or another restore ended this one.
        RestoreInterrupted = "restore_interrupted",
        /// That version of the package has other files.
        VersionTaken = "version_taken",
        LogGone = "log_gone",
        /// The task's files have been freed or lost.
        FilesGone = "files_gone",
        /// `If-Match` does not hold.
        StaleRevision = "stale_revision",
        TooLarge = "too_large",
        InvalidDocument = "invalid_document",
        /// A document needs a namespace, app, node or job that does not exist.
        MissingParent = "missing_parent",
        WaitCycle = "wait_cycle",
        FutureSlot = "future_slot",
        OverLimit = "over_limit",
        IdempotencyKeyReused = "idempotency_key_reused",
        /// The file is cut off, damaged, too new, or not a backup.
        InvalidBackup = "invalid_backup",
        /// The backup's secrets are sealed under a cluster key that was not given.
        OldKeyRequired = "old_key_required",
        /// The archive is none, is too large, lacks a manifest, or reaches outside its folder.
        InvalidPackage = "invalid_package",
        /// The cluster holds all the unfinished runs that it can.
        Overloaded = "overloaded",
        /// The token asks too often, or too many sign-ins have failed. Nothing was changed.
        RateLimited = "rate_limited",
        /// One of the namespace's quotas leaves no room for it.
        OverQuota = "over_quota",
        Internal = "internal",
        /// The node that holds the log or the file is down.
        NodeDown = "node_down",
        /// Nothing was read or changed. Another replica, or a later try, may do better.
        NoQuorum = "no_quorum",
        /// The write may or may not take effect. Send it again with the same `Idempotency-Key`.
        OutcomeUnknown = "outcome_unknown",
        /// Free disk is below the reserve. Nothing was changed.
        LowDisk = "low_disk",
        /// A code of a newer server. Never sent.
        #[doc(hidden)]
        #[cfg_attr(feature = "exhaustive", serde(other))]
        Unrecognized = "unrecognized",
    }
}

impl Code {
    #[doc(hidden)]
    pub fn status(self) -> u16 {
        match self {
            Self::BadRequest | Self::TaskRequired => 400,
            Self::Unauthenticated => 401,
            Self::Forbidden => 403,
            Self::NotFound | Self::UnknownRoute | Self::NoAttempt => 404,
            Self::MethodNotAllowed => 405,
            Self::RequestTimeout => 408,
            Self::NotEmpty
            | Self::InUse
            | Self::TaskAwaited
            | Self::Protected
            | Self::Fenced
            | Self::DrillRefused
            | Self::RunFinished
            | Self::RunUnfinished
            | Self::TaskEnded
            | Self::NothingToRelease
            | Self::NothingToRun
            | Self::NeedsForce
            | Self::Stretch
            | Self::NoSlots
            | Self::ClusterUnfit
            | Self::EditConflict => 409,
            Self::HasJobs | Self::RestoreInterrupted | Self::VersionTaken => 409,
            Self::LogGone | Self::FilesGone => 410,
            Self::StaleRevision => 412,
            Self::TooLarge => 413,
            Self::InvalidDocument
            | Self::MissingParent
            | Self::WaitCycle
            | Self::FutureSlot
            | Self::OverLimit
            | Self::IdempotencyKeyReused => 422,
            Self::InvalidBackup | Self::OldKeyRequired | Self::InvalidPackage => 422,
            Self::Overloaded | Self::OverQuota | Self::RateLimited => 429,
            Self::Internal | Self::Unrecognized => 500,
            Self::NodeDown => 502,
            Self::NoQuorum => 503,
            Self::OutcomeUnknown => 504,
            Self::LowDisk => 507,
            #[cfg(not(feature = "exhaustive"))]
            Self::Newer => 500,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_problem_from_a_newer_server_can_still_be_read() {
        let text =
            r#"{"title": "Conflict", "status": 409, "code": "new", "detail": "no", "more": 1}"#;
        let problem: Problem = serde_json::from_str(text).unwrap();
        assert_eq!(format!("{}: {problem}", problem.code), "unrecognized: no");
    }
}
