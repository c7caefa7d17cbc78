//! What users write: jobs, apps, calendars, nodes and namespaces.
//!
//! The types here are the *long form*: a job always has `tasks`, and its defaults are filled in.
//! Text from users enters through [`read_documents`] and its relatives, which accept every short
//! form and say where each mistake is. The derived `Deserialize` is for a server's replies only:
//! it checks nothing, and skips fields that it does not know.

mod alert;
mod bounds;
mod calendar;
mod check;
mod check_alert;
mod choice;
mod container;
mod cycle;
mod http;
mod job;
mod json_schema;
mod kinds;
mod manifest;
mod mistake;
mod nearest;
mod parallel;
mod probe;
mod quotas;
mod read;
mod report;
mod schedule;
mod schedule_words;
mod service;
mod settings;
mod task;
mod tree;
mod write;

pub use alert::{AlertRule, Channel, Destination, Email, Webhook};
pub use calendar::{Calendar, CalendarUse};
pub use check::check_params;
pub use check_alert::AlertMistake;
pub use choice::{AlertEvent, BalanceRule, MailTls, Storage, WebhookFormat};
pub use choice::{
    CalendarBy, CatchUp, Concurrency, Dialect, Kind, NodeProtocol, Pull, Routing, Status, Weekday,
    When,
};
pub use container::{Container, Mount};
pub use http::{Http, Statuses};
pub use job::{History, Job};
pub use json_schema::{manifest_schema, schema};
pub use kinds::{App, Document, Namespace, Node};
pub use manifest::{Manifest, ManifestHeading};
pub use mistake::{Cause, Mistake, Mistakes};
pub use parallel::{Balance, Parallel, Shuffle};
pub use probe::{Probe, ProbeTest};
pub use quotas::Quotas;
pub use read::{
    Reader, Target, read_app, read_calendar, read_channel, read_documents, read_job, read_manifest,
    read_manifest_heading, read_namespace, read_node, read_task,
};
pub use schedule::{Rule, Schedule};
pub use service::Service;
pub use settings::{EnvValue, Retry, Settings};
pub use task::{Command, Task, Wait, Work};
pub use tree::TreeTask;
pub use write::{WriteError, to_yaml, write_documents};

/// YAML or JSON as it was typed, with its lines, for reading the files of other schedulers.
pub mod syntax {
    pub use super::read::{Entry, Shape, Value, parse};
}

/// The namespace that always exists.
pub const DEFAULT_NAMESPACE: &str = "default";
/// The app that each namespace starts with.
pub const DEFAULT_APP: &str = "default";
/// The one task of a job in the short form.
pub const MAIN_TASK: &str = "main";
