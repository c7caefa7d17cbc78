//! Points in time: read as RFC 3339, printed in UTC with milliseconds.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use utoipa::ToSchema;

use super::{excerpt, serde_as_text};

/// A point in time, to the millisecond.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, ToSchema)]
#[schema(value_type = String, format = DateTime, example = "2027-01-04T00:30:00.000Z")]
pub struct Instant(Timestamp);

/// Why a text is not an instant.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub enum InstantError {
    #[error("`{0}` does not say which zone it is in; write it as in 2027-03-04T09:30:00Z")]
    NoOffset(String),
    #[error("in `{0}` the day and the month could be either way round; write YYYY-MM-DD")]
    DayOrMonthFirst(String),
    #[error("clocks skip or repeat `{0}` in this zone; add the offset that you mean, as in +01:00")]
    ClockChange(String),
    #[error("`{0}` is outside the years 1970 to 9999")]
    OutOfRange(String),
    #[error("`{0}` is not a valid time; write it as in 2027-03-04T09:30:00Z")]
    Malformed(String),
}

/// Which of its instants a bare date stands for.
#[derive(Clone, Copy, Debug)]
pub enum DayEdge {
    First,
    Last,
}

impl Instant {
    pub fn timestamp(self) -> Timestamp {
        self.0
    }

    /// Also reads a time without an offset, or a date, as the clocks of `zone` show it.
    #[doc(hidden)]
    pub fn parse_in(text: &str, zone: &TimeZone, edge: DayEdge) -> Result<Self, InstantError> {
        match text.parse() {
            Err(InstantError::NoOffset(_)) => {}
            outcome => return outcome,
        }
        let text = text.trim();
        let local: DateTime = text.parse().map_err(|_| InstantError::Malformed(excerpt(text)))?;
        let timestamp = if text.contains(['T', 't', ' ']) {
            let candidates = zone.to_ambiguous_timestamp(local);
            if candidates.is_ambiguous() {
                return Err(InstantError::ClockChange(excerpt(text)));
            }
            candidates.compatible()
        } else {
            edge.of(local.date(), zone)
        };
        Self::in_range(timestamp.ok(), text)
    }

    fn in_range(timestamp: Option<Timestamp>, text: &str) -> Result<Self, InstantError> {
        timestamp
            .filter(|timestamp| *timestamp >= Timestamp::UNIX_EPOCH)
            .map(Self::from)
            .ok_or_else(|| InstantError::OutOfRange(excerpt(text)))
    }
}

impl DayEdge {
    fn of(self, date: Date, zone: &TimeZone) -> Result<Timestamp, jiff::Error> {
        let midnight = |date: Date| zone.to_timestamp(date.into());
        match self {
            Self::First => midnight(date),
            Self::Last => {
                midnight(date.tomorrow()?)?.checked_sub(jiff::SignedDuration::from_millis(1))
            }
        }
    }
}

/// Cuts what is less than a millisecond.
impl From<Timestamp> for Instant {
    fn from(timestamp: Timestamp) -> Self {
        Self(Timestamp::from_millisecond(timestamp.as_millisecond()).unwrap_or(timestamp))
    }
}

impl From<Instant> for Timestamp {
    fn from(instant: Instant) -> Self {
        instant.0
    }
}

impl FromStr for Instant {
    type Err = InstantError;

    fn from_str(text: &str) -> Result<Self, InstantError> {
        let text = text.trim();
        // jiff would drop a bracketed zone without a word, and the time would be in another.
        if text.contains('[') {
            return Err(InstantError::Malformed(excerpt(text)));
        }
        if let Ok(timestamp) = text.parse() {
            return Self::in_range(Some(timestamp), text);
        }
        let leading_digits = text.bytes().take_while(u8::is_ascii_digit).count();
        Err(if text.parse::<DateTime>().is_ok() {
            InstantError::NoOffset(excerpt(text))
        } else if matches!(leading_digits, 1 | 2)
            && text[leading_digits..].starts_with(['/', '.', '-'])
        {
            InstantError::DayOrMonthFirst(excerpt(text))
        } else {
            InstantError::Malformed(excerpt(text))
        })
    }
}

impl fmt::Display for Instant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}", self.0)
    }
}

serde_as_text!(Instant);
