//! Log entries, snapshots, records and backups.

#![no_main]
#![allow(dead_code, reason = "the stories use more of their world")]

#[path = "../../../../crates/tickd-store/tests/store/any_input.rs"]
mod any_input;
#[path = "../../../../crates/tickd-core/tests/stories/build.rs"]
mod build;
// The rest of the store would bring Raft and sled into the build.
#[path = "../../../../crates/tickd-store/src/codec/mod.rs"]
mod codec;
#[path = "../../../../crates/tickd-core/tests/stories/world/mod.rs"]
mod world;

use codec::{decode, encode};

libfuzzer_sys::fuzz_target!(|input: &[u8]| any_input::check_damage(input));
