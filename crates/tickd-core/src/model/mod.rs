//! What the replicas hold. Every type here is stored with bincode, which has no field names:
//! once released, variants may only be appended, and a changed struct needs a new format version.

mod calendar;
mod counters;
mod dates;
mod definition;
mod job;
mod lanes;
mod namespace;
mod node;
mod parallel;
mod product;
mod quota;
mod ranges;
mod requests;
mod run;
mod settings;
mod shards;
mod shared;
mod stages;
mod state;
mod tally;
mod task_run;
mod task_tree;
mod turns;
mod work;

pub use calendar::{Calendar, CalendarBy, CalendarDef, CalendarUse, Validity};
pub use counters::Counters;
pub use dates::DateSet;
pub use definition::{
    CatchUp, Concurrency, Dialect, JobDef, Program, Retention, Rule, ScheduleDef, TaskDef,
    TaskStatus, When, Work,
};
pub(crate) use job::Shelf;
pub use job::{Job, JobEvent, JobEventKind};
pub(crate) use lanes::{Lanes, Mutex};
pub use namespace::{App, AppDef, Namespace, Secret};
pub use node::{Announcement, Lease, Node, NodeDef, Reservation, Service};
pub use parallel::{Balance, Form, ITEMS_MAX, KEYS_MAX, PARALLEL_FEATURE, Parallel, Shuffle};
pub use product::{Hold, INLINE_BYTES_MAX, Product, Unfetched};
pub use quota::{Quota, Quotas, Usage};
pub(crate) use ranges::Ranges;
pub(crate) use requests::RecentRequests;
pub use run::{Ending, FinalState, Phase, Run, RunTimes, Status, Trigger};
pub use settings::{EnvValue, Labels, Overrides, Params, Retry, Routing, Settings};
pub use shards::{BALANCE, LISTED_SHARDS_MAX, ShardCounts, Shards};
pub(crate) use shards::{Repeat, Stall};
pub use shared::Shared;
pub(crate) use shared::hash_of;
pub use state::{CLUSTER_VERSION, Pause, State, StateHead};
pub use tally::{LastRun, Period, Spread, Stats, Tally};
pub use task_run::{Attempt, AttemptResult, Outcome, Progress, TaskEnding, TaskRun, Verdict};
pub use task_tree::TaskTree;
pub use work::{Container, Feature, HttpRequest, Mount, Probe, ProbeTest, Pull};
