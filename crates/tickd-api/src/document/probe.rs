//! A check that can fail a task which has otherwise succeeded.

use regex_lite::Regex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::bounds::{POSITIVE, command, duration, filled_text};
use super::report::Report;
use super::{Cause, Command, Http};
use crate::Duration;
use crate::limits::TEXT_BYTES_MAX;

/// Runs on the task's node once its work has succeeded, and must pass too.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Probe {
    #[serde(flatten)]
    pub test: ProbeTest,
    /// For a `command` or `http`. By default `1m`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub enum ProbeTest {
    Command(Command),
    Http(Http),
    /// A regular expression that some line of the attempt's log must match.
    LogMatch(String),
}

impl Probe {
    pub(super) fn check(&self, report: &mut Report) {
        duration("timeout", self.timeout, POSITIVE, report);
        match &self.test {
            ProbeTest::Command(value) => drop(report.accept_at("command", command(value))),
            ProbeTest::Http(http) => report.within("http", |report| http.check(report)),
            ProbeTest::LogMatch(value) => {
                report.accept_at("log_match", pattern(value));
                if self.timeout.is_some() {
                    report.add_at("timeout", Cause::Conflict("log_match"));
                }
            }
        }
    }
}

fn pattern(pattern: &str) -> Result<(), Cause> {
    filled_text(pattern, TEXT_BYTES_MAX)?;
    Regex::new(pattern).map(drop).map_err(|error| Cause::Pattern(error.to_string()))
}
