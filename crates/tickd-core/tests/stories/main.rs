//! The state machine and the planner together, on a virtual clock.
#![allow(clippy::unwrap_used)]

mod alerts;
mod build;
mod calendars;
mod catch_up;
mod concurrency;
mod console;
mod deliveries;
mod drill_verdicts;
mod drills;
mod edits;
mod handlers;
mod leases;
mod ownership;
mod packages;
mod placement;
mod quotas;
mod recovery;
mod reruns;
mod reserve;
mod restores;
mod retention;
mod rights;
mod rushes;
mod shards;
mod shuffles;
mod staged;
mod standby;
mod supplies;
mod trust;
mod workflows;
mod world;
