//! The parallel forms of a task.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::bounds::{command, count, duration};
use super::report::Report;
use super::{BalanceRule, Cause, Command, Storage, Work};
use crate::Duration;
use crate::limits::{SHARDS_MAX, SHUFFLE_SHARDS_MAX};

/// At most one of `shards`, `broadcast`, `map` and `shuffle`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Parallel {
    /// The task executes as this many shards.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shards: Option<u32>,
    /// One shard on each node that may take the task.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub broadcast: bool,
    /// One shard for each item that this other task lists. It is named as in `after`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub map: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shuffle: Option<Box<Shuffle>>,
    /// How many shards may execute at once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parallelism: Option<u32>,
}

/// Deals another task's partitions out to shards, by key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Shuffle {
    /// Named as in `after`.
    pub from: String,
    pub shards: u32,
    #[schema(required = false)]
    pub balance: Balance,
    #[schema(required = false)]
    pub storage: Storage,
    /// How long a run that has not succeeded keeps the partitions, for a rerun.
    #[schema(required = false)]
    pub keep: Duration,
}

/// Which shard gets each key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub enum Balance {
    Rule(BalanceRule),
    Command { command: Command },
}

impl Parallel {
    /// The field that names the task which feeds this one, and that name.
    #[doc(hidden)]
    pub fn source(&self) -> Option<(&'static str, &str)> {
        let shuffled = || self.shuffle.as_ref().map(|shuffle| ("shuffle", shuffle.from.as_str()));
        self.map.as_deref().map(|name| ("map", name)).or_else(shuffled)
    }

    /// The fields that are given, with the forms first.
    pub(super) fn fields(&self) -> impl Iterator<Item = &'static str> {
        let given = [
            ("shards", self.shards.is_some()),
            ("broadcast", self.broadcast),
            ("map", self.map.is_some()),
            ("shuffle", self.shuffle.is_some()),
            ("parallelism", self.parallelism.is_some()),
        ];
        given.into_iter().filter_map(|(field, is_given)| is_given.then_some(field))
    }

    pub(super) fn check(&self, work: &Work, report: &mut Report) {
        let mut fields = self.fields();
        let Some(first) = fields.next() else { return };
        for field in fields.filter(|&field| field != "parallelism") {
            report.add_at(field, Cause::Conflict(first));
        }
        match (work, first) {
            (Work::Tasks(_), _) => report.add_at(first, Cause::Conflict("tasks")),
            (Work::Wait(_), _) => report.add_at(first, Cause::Conflict("wait")),
            (Work::Http(_), "shuffle") => report.add_at(first, Cause::Conflict("http")),
            (_, "parallelism") => report.add_at(first, Cause::NotParallel),
            _ => {}
        }
        for (field, value) in [("shards", self.shards), ("parallelism", self.parallelism)] {
            value.inspect(|&value| count(field, value, SHARDS_MAX, report));
        }
        let Some(shuffle) = &self.shuffle else { return };
        report.within("shuffle", |report| {
            count("shards", shuffle.shards, SHUFFLE_SHARDS_MAX, report);
            duration("keep", shuffle.keep, Duration::ZERO, report);
            if let Balance::Command { command: given } = &shuffle.balance {
                report.within("balance", |report| report.accept_at("command", command(given)));
            }
        });
    }
}
