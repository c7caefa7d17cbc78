//! A typed client for tickd's REST interface.
//!
//! A request goes to one replica after another until one answers. Every write carries an
//! idempotency key, so sending it to a second replica never makes it happen twice.
//!
//! ```no_run
//! use tickd_client::rest::StartRun;
//! use tickd_client::{Client, WriteOptions};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let client = Client::new(&["http://127.0.0.1:7420", "http://127.0.0.1:7421"], "TOKEN")?;
//! let options = WriteOptions::default();
//! let run = client.start_run("default", "backup", &StartRun::default(), &options).await?;
//! println!("run {} is {}", run.id, run.state);
//! # Ok(())
//! # }
//! ```
//!
//! A later release may add a field to any struct and a variant to any enum. So make a request with
//! its `default` or `new`, and a document with [`document::read_documents`], and then set fields.

// It takes the types of `tickd-api` for closed, which they are only within tickd's own build.
#![allow(clippy::field_reassign_with_default)]

mod access;
mod admin;
mod alerts;
mod backup;
mod calendars;
mod client;
mod cluster;
mod console;
mod download;
mod drills;
mod error;
mod jobs;
mod namespaces;
mod packages;
mod paging;
mod route;
mod runs;
mod send;

pub use client::{Client, WriteOptions};
pub use download::Download;
pub use error::{ConfigError, Error, Silence, Tries};
pub use paging::collect_pages;
pub use tickd_api::{
    AmountError, Cpus, Duration, DurationError, Instant, InstantError, Size, rest,
};

/// Jobs and the other things that can be applied, in their long form.
///
/// Fields that only a newer cluster knows are skipped, so use a client as new as the cluster to
/// fetch a document and put it back.
pub mod document {
    pub use tickd_api::document::{
        AlertEvent, AlertRule, App, Balance, BalanceRule, Calendar, CalendarBy, CalendarUse,
        CatchUp, Channel, Command, Concurrency, Container, Destination, Dialect, Document, Email,
        EnvValue, History, Http, Job, Kind, MailTls, Mistake, Mistakes, Mount, Namespace, Node,
        NodeProtocol, Parallel, Probe, ProbeTest, Pull, Quotas, Retry, Routing, Rule, Schedule,
        Service, Settings, Shuffle, Status, Statuses, Storage, Task, Wait, Webhook, WebhookFormat,
        Weekday, When, Work, read_documents,
    };
}
