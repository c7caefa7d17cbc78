//! Tests of the `tickd` binary, as real processes on loopback.
#![allow(clippy::unwrap_used, reason = "the helpers of a test fail as the test does")]

mod access;
mod alerts;
mod backup;
mod calendars;
mod cli;
mod console;
mod contracts;
mod dev;
mod drills;
mod faults;
mod guarantees;
mod handlers;
mod imports;
mod kinds;
mod limits;
mod manual;
mod monitoring;
mod next;
mod operations;
mod packages;
mod parallel;
mod reference;
mod settings;
mod site;
mod trust;
mod use_cases;
mod validate;
mod witness;
mod workflows;

use tickd_harness::{cluster, evidence, program};
