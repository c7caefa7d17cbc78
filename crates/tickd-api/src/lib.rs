//! Internal to tickd: documents, their validation, and REST bodies.
//!
//! `tickd-client` passes most of these types on to users' programs. For them each type is
//! `#[non_exhaustive]`, so that a release can add to it. tickd's own crates turn that off with the
//! feature `exhaustive`, so that the compiler shows them every place that an addition concerns.

pub mod document;
pub mod limits;
pub mod rest;
mod scalar;

pub use scalar::{
    AmountError, Cpus, DayEdge, Duration, DurationError, Instant, InstantError, NameError, Size,
    check_label, check_name, check_param_name, check_variable_name, check_version, excerpt,
};
