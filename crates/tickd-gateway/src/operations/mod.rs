//! What the interface can do, a file for each noun, with no word of HTTP.
//!
//! Each value of [`Operations`] acts for one caller, and reaches the state only through [`gate`].

mod admin;
mod alerts;
mod apps;
mod attempts;
mod audit;
mod backup;
mod calendars;
mod cluster;
mod documents;
mod drills;
mod export;
mod gate;
mod jobs;
mod keys;
mod logs;
mod namespaces;
mod nodes;
mod overview;
mod packages;
mod paging;
mod passes;
mod publish;
mod records;
mod results;
mod run_tasks;
mod runs;
mod secrets;
mod shards;
mod stats;
mod steering;
mod survey;
mod task_edits;
mod tasks;
mod tokens;
mod values;
mod why;
mod window;
mod write;

use std::sync::Arc;
use std::time::Duration;

use tickd_api::rest::Consistency;
use tickd_core::access::{Grant, Rights, Role};
use tickd_replica::Replica;

pub use self::documents::Saved;
pub use self::logs::LogPart;
pub use self::publish::Received;
use self::survey::Surveys;
pub use self::write::{Precondition, Write};
use crate::error::Error;

/// For the reads that have no `consistency` to ask for.
const LINEARIZABLE: Option<Consistency> = Some(Consistency::Linearizable);

#[derive(Clone)]
pub struct Operations {
    replica: Replica,
    rights: Arc<Rights>,
    /// How long a list looks through history for one page.
    search_time: Duration,
    surveys: Arc<Surveys>,
}

impl Operations {
    /// For nobody, who may do nothing but sign in.
    pub(crate) fn new(replica: Replica) -> Operations {
        Operations {
            replica,
            rights: Arc::new(Rights::none()),
            search_time: paging::SEARCH_TIME_MAX,
            surveys: Arc::default(),
        }
    }

    /// For someone who would rather have a short page soon than a full one.
    pub fn searching_for(self, search_time: Duration) -> Operations {
        Operations { search_time, ..self }
    }

    pub fn rights(&self) -> &Rights {
        &self.rights
    }

    /// For what needs no state: `role`, wherever the caller holds it.
    pub fn require_own(&self, role: Role) -> Result<&Grant, Error> {
        self.rights.require(role, self.rights.scope(), "it")?;
        self.rights.grant.as_ref().ok_or(Error::NoToken)
    }
}

/// Keeps disk reads and long computations off the threads that serve other requests.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await?
}

/// This replica's clock. The state's own time stands still while nothing happens.
fn now() -> tickd_core::Timestamp {
    jiff::Timestamp::now().into()
}
