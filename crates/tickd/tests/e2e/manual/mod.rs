//! The manual stays true. Its commands are parsed in `src/cli/tests.rs`.

mod examples;
mod links;
mod runbook;
mod tour;
