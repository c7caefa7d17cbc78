//! What the end-to-end tests and the chaos tests share. Whatever goes wrong here is a panic.

pub mod binary;
pub mod cluster;
pub mod contract;
pub mod evidence;
pub mod manual;
pub mod program;
