//! Calendars, and a schedule's use of one.

use std::collections::BTreeSet;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{CalendarBy, Weekday};

/// The dates on which the jobs that use it have slots.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Calendar {
    pub name: String,
    #[schema(required = false)]
    pub namespace: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The weekdays that are open. All seven when absent.
    #[schema(required = false)]
    pub weekdays: BTreeSet<Weekday>,
    /// Dates that are closed, such as holidays.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    #[schema(value_type = Vec<String>, example = json!(["2027-01-01"]))]
    pub exclude: BTreeSet<Date>,
    /// Dates that are open whatever the other fields say, such as make-up workdays.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    #[schema(value_type = Vec<String>, example = json!(["2027-02-13"]))]
    pub include: BTreeSet<Date>,
    /// The last date whose holidays are known. Slots after it are `missed`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = Date)]
    pub valid_until: Option<Date>,
}

/// A calendar in the job's namespace. A bare name is also accepted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct CalendarUse {
    pub name: String,
    #[serde(default)]
    pub by: CalendarBy,
}

impl Weekday {
    #[doc(hidden)]
    pub const ALL: [Weekday; 7] =
        [Self::Mon, Self::Tue, Self::Wed, Self::Thu, Self::Fri, Self::Sat, Self::Sun];
}
