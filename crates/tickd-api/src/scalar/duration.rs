//! Lengths of time, written as `500ms`, `90s`, `1h30m` or `7d`.

use std::fmt;
use std::str::FromStr;

use jiff::SignedDuration;
use utoipa::ToSchema;

use super::{excerpt, serde_as_text};
use crate::limits::DURATION_MAX;

/// Each unit with its milliseconds, in the order in which they are written.
const UNITS: [(&str, i64); 5] =
    [("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1000), ("ms", 1)];

/// A length of time in whole milliseconds, such as `1h30m`. A day is 24 hours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, ToSchema)]
#[schema(value_type = String, example = "1h30m")]
pub struct Duration(i64);

/// Why a text is not a duration.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub enum DurationError {
    #[error("the duration `{0}` lacks a unit; add ms, s, m, h or d")]
    NoUnit(String),
    #[error("`M` in `{0}` could mean minutes or months; write m for minutes, or count days with d")]
    MinutesOrMonths(String),
    #[error("`{0}` is longer than the limit of ten years ({DURATION_MAX})")]
    TooLong(String),
    #[error(
        "`{0}` is not a duration; write whole numbers with d, h, m, s or ms, largest first, \
         as in 90s or 1h30m"
    )]
    Malformed(String),
}

impl Duration {
    pub const ZERO: Self = Self(0);

    pub const fn from_millis(millis: i64) -> Self {
        Self(millis)
    }

    pub const fn from_secs(seconds: i32) -> Self {
        Self(seconds as i64 * 1000)
    }

    pub const fn from_days(days: i32) -> Self {
        Self(days as i64 * 86_400_000)
    }

    pub const fn as_millis(self) -> i64 {
        self.0
    }
}

impl From<Duration> for SignedDuration {
    fn from(duration: Duration) -> Self {
        Self::from_millis(duration.0)
    }
}

/// Cuts what is less than a millisecond.
impl From<SignedDuration> for Duration {
    fn from(duration: SignedDuration) -> Self {
        Self(duration.as_millis().clamp(i64::MIN.into(), i64::MAX.into()) as i64)
    }
}

impl FromStr for Duration {
    type Err = DurationError;

    fn from_str(text: &str) -> Result<Self, DurationError> {
        let text = text.trim();
        let malformed = || DurationError::Malformed(excerpt(text));
        let (sign, mut rest) = match text.strip_prefix('-') {
            Some(rest) => (-1, rest),
            None => (1, text.strip_prefix('+').unwrap_or(text)),
        };
        let mut smaller_units = UNITS.iter();
        let mut millis = 0_i64;
        loop {
            let (digits, tail) = split_while(rest, |c| c.is_ascii_digit());
            let (unit, tail) = split_while(tail.trim_start(), char::is_alphabetic);
            match unit {
                _ if digits.is_empty() => return Err(malformed()),
                "" if tail.is_empty() => return Err(DurationError::NoUnit(excerpt(text))),
                "M" => return Err(DurationError::MinutesOrMonths(excerpt(text))),
                _ => {}
            }
            let (_, unit_millis) = smaller_units
                .find(|(name, _)| name.eq_ignore_ascii_case(unit))
                .ok_or_else(malformed)?;
            let count = digits.parse().unwrap_or(i64::MAX);
            millis = millis.saturating_add(count.saturating_mul(*unit_millis));
            if millis > DURATION_MAX.0 {
                return Err(DurationError::TooLong(excerpt(text)));
            }
            rest = tail.trim_start();
            if rest.is_empty() {
                return Ok(Self(sign * millis));
            }
        }
    }
}

fn split_while(text: &str, keep: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !keep(c)).unwrap_or(text.len()))
}

/// The canonical form, with the largest units that fit: `90s` prints as `1m30s`.
impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            0 => return f.write_str("0s"),
            ..0 => f.write_str("-")?,
            _ => {}
        }
        let mut rest = self.0;
        for (unit, millis) in UNITS {
            if rest / millis != 0 {
                write!(f, "{}{unit}", (rest / millis).unsigned_abs())?;
            }
            rest %= millis;
        }
        Ok(())
    }
}

serde_as_text!(Duration);
