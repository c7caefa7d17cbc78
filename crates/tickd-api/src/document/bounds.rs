//! How long, how many and how much a single field may be.

use std::collections::BTreeMap;

use super::report::Report;
use super::{Cause, Command};
use crate::limits::{COMMAND_BYTES_MAX, DURATION_MAX, ENTRIES_MAX, NAMES_MAX, TEXT_BYTES_MAX};
use crate::{Duration, DurationError, check_name};

pub(super) const POSITIVE: Duration = Duration::from_millis(1);

pub(super) fn command(command: &Command) -> Result<(), Cause> {
    match command {
        Command::Shell(line) => filled_text(line, COMMAND_BYTES_MAX),
        Command::Argv(words) => {
            filled_text(words.first().ok_or(Cause::Empty)?, COMMAND_BYTES_MAX)?;
            text(&words.join(" "), COMMAND_BYTES_MAX)
        }
    }
}

pub(super) fn entries<T>(
    field: &'static str,
    map: &BTreeMap<String, T>,
    report: &mut Report,
    check: impl Fn(&str, &T) -> Result<(), Cause>,
) {
    if map.len() > ENTRIES_MAX {
        return report.add_at(field, Cause::Limit { limit: ENTRIES_MAX, what: "entries" });
    }
    for (key, value) in map {
        if let Err(cause) = check(key, value) {
            report.add_below([field.into(), key.clone().into()], cause);
        }
    }
}

pub(super) fn names(field: &'static str, names: &[String], report: &mut Report) {
    if names.len() > NAMES_MAX {
        return report.add_at(field, Cause::Limit { limit: NAMES_MAX, what: "names" });
    }
    report.within(field, |report| {
        for (index, name) in names.iter().enumerate() {
            report.accept_at(index, check_name(name));
        }
    });
}

pub(super) fn heading(name: &str, description: &Option<String>, report: &mut Report) {
    report.accept_at("name", check_name(name));
    if let Some(description) = description {
        report.accept_at("description", text(description, TEXT_BYTES_MAX));
    }
}

pub(super) fn duration(
    field: &'static str,
    value: impl Into<Option<Duration>>,
    least: Duration,
    report: &mut Report,
) {
    match value.into() {
        Some(value) if value < least => report.add_at(field, Cause::TooShort(least)),
        Some(value) if value > DURATION_MAX => {
            report.add_at(field, DurationError::TooLong(value.to_string()));
        }
        _ => {}
    }
}

pub(super) fn count(field: &'static str, value: u32, most: u32, report: &mut Report) {
    if !(1..=most).contains(&value) {
        report.add_at(field, Cause::CountOutOfRange(most));
    }
}

pub(super) fn filled_text(value: &str, bytes_max: usize) -> Result<(), Cause> {
    if value.trim().is_empty() { Err(Cause::Empty) } else { text(value, bytes_max) }
}

pub(super) fn text(value: &str, bytes_max: usize) -> Result<(), Cause> {
    if value.len() > bytes_max {
        return Err(Cause::Limit { limit: bytes_max, what: "bytes" });
    }
    if value.contains('\0') { Err(Cause::Nul) } else { Ok(()) }
}
