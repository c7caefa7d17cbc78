//! What GET returns for things that users define: the document, with read-only facts beside it.
//! A PUT skips the fields in `FACTS`, so a resource can be sent back as it came.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{LastRun, State, words};
use crate::Instant;
use crate::document::{App, Calendar, Job, Namespace, Node, Status, Task};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct NamespaceResource {
    #[serde(flatten)]
    pub document: Namespace,
    pub revision: u64,
    pub app_count: usize,
    pub job_count: usize,
    /// Null for the token of one app.
    pub usage: Option<Usage>,
}

/// What counts against a namespace's quotas now, beside its jobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Usage {
    pub unfinished_runs: usize,
    pub attempts: usize,
    /// Those created so far in this minute of the clock.
    pub runs_per_minute: usize,
}

impl NamespaceResource {
    #[doc(hidden)]
    pub const FACTS: &[&str] = &["revision", "app_count", "job_count", "usage"];
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct NodeResource {
    #[serde(flatten)]
    pub document: Node,
    pub revision: u64,
    pub state: NodeState,
    /// When it last came online or went offline, or else when it was registered.
    pub since: Instant,
    /// The labels that its process was started with.
    pub announced_labels: BTreeMap<String, String>,
    /// How many attempts it takes at once. Null if it has never connected.
    pub capacity: Option<u32>,
    /// How many leases it holds.
    pub running: usize,
    /// The shared node key does not open its name.
    pub needs_own_key: bool,
}

impl NodeResource {
    #[doc(hidden)]
    pub const FACTS: &[&str] =
        &["revision", "state", "since", "announced_labels", "capacity", "running", "needs_own_key"];
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct AskNodeKey {
    /// Make a new key. The one before it stays valid.
    pub renew: bool,
    /// Leave only the newest key valid.
    pub revoke_former: bool,
}

/// A node's own key. A process shows it in place of the shared node key, and an HTTP node's service
/// and the replicas sign their messages with it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct NodeKey {
    pub key: String,
}

words! {
    NodeState {
        Online = "online",
        Offline = "offline",
        Draining = "draining",
        Disabled = "disabled",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct AppResource {
    #[serde(flatten)]
    pub document: App,
    pub revision: u64,
    pub job_count: usize,
}

impl AppResource {
    #[doc(hidden)]
    pub const FACTS: &[&str] = &["revision", "job_count"];
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct CalendarResource {
    #[serde(flatten)]
    pub document: Calendar,
    pub revision: u64,
    pub state: CalendarState,
    /// What to do about it, unless it is `valid`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    /// How many jobs use it.
    pub job_count: usize,
}

impl CalendarResource {
    #[doc(hidden)]
    pub const FACTS: &[&str] = &["revision", "state", "warning", "job_count"];
}

words! {
    CalendarState {
        Valid = "valid",
        /// `valid_until` is at most 30 days away.
        RunningOut = "running_out",
        RunOut = "run_out",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct JobResource {
    #[serde(flatten)]
    pub document: Job,
    pub revision: u64,
    pub state: JobState,
    pub created_at: Instant,
    /// In English, for people.
    pub schedule_in_words: Option<String>,
    /// Its next slot, before jitter.
    pub next_time: Option<Instant>,
    /// The run that finished last.
    pub last_run: Option<LastRun>,
    pub unfinished_runs: usize,
    /// Present while its calendar is running out, or has run out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    /// Where a `standby` job has room kept for it.
    pub reservations: Vec<Reservation>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Reservation {
    pub node: String,
    /// Whether it is for retries, and for when the other node cannot take the tasks.
    pub spare: bool,
    /// How much of the node's capacity is kept.
    pub places: usize,
    pub tasks: Vec<String>,
}

impl JobResource {
    #[doc(hidden)]
    pub const FACTS: &[&str] = &[
        "revision",
        "state",
        "created_at",
        "schedule_in_words",
        "next_time",
        "last_run",
        "unfinished_runs",
        "warning",
        "reservations",
    ];
}

words! {
    JobState {
        Active = "active",
        Paused = "paused",
        /// Its app is disabled, so it acts as paused.
        Disabled = "disabled",
    }
}

/// A task or a group, with its state in the job's latest run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct TaskResource {
    #[serde(flatten)]
    pub document: Task,
    pub path: String,
    /// The job's.
    pub revision: u64,
    pub job_state: JobState,
    /// The newest run that is running, or else the newest that was not skipped or missed.
    pub run: Option<String>,
    pub run_state: Option<State>,
    /// Null when that run does not include it.
    pub state: Option<State>,
    pub reason: Option<String>,
    pub started_at: Option<Instant>,
    pub finished_at: Option<Instant>,
    /// The groups above it, outermost first.
    pub groups: Vec<GroupAbove>,
}

impl TaskResource {
    #[doc(hidden)]
    pub const FACTS: &[&str] = &[
        "path",
        "revision",
        "job_state",
        "run",
        "run_state",
        "state",
        "reason",
        "started_at",
        "finished_at",
        "groups",
    ];
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct GroupAbove {
    pub path: String,
    pub status: Status,
    pub state: Option<State>,
}

/// That a secret exists. Nothing ever shows its value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct SecretResource {
    pub name: String,
    pub namespace: String,
    /// Null for one that belongs to the whole namespace.
    pub app: Option<String>,
    pub revision: u64,
    pub updated_at: Instant,
}

/// One key of the state that a job keeps between runs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct StateEntry {
    pub key: String,
    pub value: String,
}
