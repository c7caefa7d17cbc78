//! Makes a Rust service a tickd node, which runs async functions as `handler` tasks.
//!
//! ```no_run
//! use tickd_sdk::{Config, Context, HandlerResult, Node};
//!
//! async fn settle(context: Context) -> HandlerResult {
//!     context.log(format_args!("settling {}", context.data_date()));
//!     context.state().set("settled_through", context.data_date()).await?;
//!     Ok(())
//! }
//!
//! #[tokio::main]
//! async fn main() -> Result<(), tickd_sdk::Error> {
//!     let node = Node::new(Config::from_env()?).handler("settle", settle);
//!     node.run(async { _ = tokio::signal::ctrl_c().await }).await
//! }
//! ```
//!
//! A job then names the function: `{name: nightly, schedule: "30 0 * * *", handler: settle}`.
//!
//! # How an attempt ends
//!
//! | when | the handler | the attempt is |
//! | --- | --- | --- |
//! | it returns `Ok` | | `succeeded` |
//! | it returns `Err`, or panics | | `failed`, with the message |
//! | the run is cancelled or replaced | sees [`Context::cancelled`], and is dropped after `kill_grace` | `cancelled` |
//! | `timeout` or [`Config::drain_timeout`] passes | the same | `failed` |
//! | the lease is not renewed | is dropped at once, and never polled past its deadline | `lost` |
//!
//! Only a future that waits can be dropped. Code that blocks, and tasks or threads that a handler
//! has spawned, can outlast the lease: have them look at [`Context::is_cancelled`], and guard what
//! they write with [`Context::fencing_token`].
//!
//! A panic is caught by unwinding. Under `panic = "abort"` it ends the whole service.
//!
//! The node runs on Linux, and reports on itself through `tracing`.

mod config;
mod drills;
mod error;
mod folder;
mod handlers;
mod link;
mod links;
mod node;
mod obsolete_logs;
mod outbox;
mod partitioner;
mod replicas;
mod saved_results;
mod session;

// For tickd's own programs. These may change in any release.
#[doc(hidden)]
pub mod clock;
#[doc(hidden)]
pub mod exchange;
#[doc(hidden)]
pub mod executor;
#[doc(hidden)]
pub mod incarnation;
#[doc(hidden)]
pub mod logs;
#[doc(hidden)]
pub mod package_source;
#[doc(hidden)]
pub mod translate;

#[doc(hidden)]
pub use folder::FORMAT;
pub use tickd_net::{KeyError, Keyring, Role, Tls, TlsError};

pub use crate::config::Config;
pub use crate::error::{Error, FolderError, Rejection};
pub use crate::handlers::{Context, HandlerResult, Partition, Shard, State, StateError};
pub use crate::node::Node;
pub use crate::partitioner::{PartitionError, Partitioner};
