//! A real node, watchdog and commands, against scripted replicas.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking too")]

mod commands;
mod connection;
mod daemon;
mod logs;
mod replica;
mod rig;
mod trees;
