//! Internal to tickd: every decision, with no I/O, clock or randomness.
//!
//! The leader's [`planner`] turns time, requests and nodes' reports into [`Entry`] values. Every
//! replica passes the committed ones to [`apply`], which changes the [`State`] and returns writes
//! for [`history`]. [`query`] answers questions about a state. A node's [`keeper`] decides what
//! it may execute, and until when.

pub mod access;
pub mod alert;
mod apply;
pub mod backup;
pub mod balance;
mod command;
pub mod drill;
mod entry;
pub mod history;
mod ids;
pub mod keeper;
pub mod keys;
mod model;
pub mod package;
pub mod planner;
pub mod query;
mod rejection;
mod run_set;
mod time;

pub use access::Caller;
pub use apply::{Forecast, apply};
pub use command::*;
pub use entry::{Entry, Event, Report};
pub use ids::*;
pub use model::*;
pub use rejection::{Limit, Rejection, Resource};
pub use run_set::RunSet;
pub use time::{Date, Millis, Timestamp};
