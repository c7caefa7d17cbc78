//! The store through its public interface, on a real disk.

#![allow(clippy::unwrap_used, reason = "helpers of tests fail as tests do")]

mod any_input;
#[allow(dead_code, reason = "the stories use more of it")]
#[path = "../../../tickd-core/tests/stories/build.rs"]
mod build;
mod folder;
mod formats;
mod raft;
#[allow(dead_code, reason = "the stories use more of it")]
#[path = "../../../tickd-core/tests/stories/world/mod.rs"]
mod world;

use tickd_store::{decode, encode};
