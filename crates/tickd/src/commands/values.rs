//! Values that several commands take: times, task paths and `KEY=VALUE` pairs.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::str::FromStr;

use jiff::tz::TimeZone;
use tickd_api::rest::Code;
use tickd_api::{DayEdge, Instant, InstantError};
use tickd_client::Error;
use tickd_schedule::Zone;

use super::print::harmless;
use super::session::Session;
use crate::failure::Failure;

/// A time as typed. One without an offset, or a date, means nothing until the job's zone is known.
#[derive(Clone)]
pub(crate) struct Time(String);

impl FromStr for Time {
    type Err = InstantError;

    fn from_str(text: &str) -> Result<Self, InstantError> {
        Instant::parse_in(text, &TimeZone::UTC, DayEdge::First).map(|_| Self(text.to_owned()))
    }
}

impl Time {
    /// Without a job, or for a job without a schedule, the zone is UTC.
    pub(super) async fn resolve(
        &self,
        edge: DayEdge,
        job: Option<&str>,
        session: &Session,
    ) -> Result<Instant, Failure> {
        let mut zone = Zone::utc();
        if let (Err(_), Some(job)) = (self.0.parse::<Instant>(), job) {
            let schedule = match session.client.job(&session.namespace, job, &session.read()).await
            {
                // A deleted job still has its runs.
                Err(Error::Problem(problem)) if problem.code == Code::NotFound => None,
                found => found?.document.schedule,
            };
            if let Some(schedule) = schedule {
                zone = Zone::parse(&schedule.timezone).map_err(Failure::failed)?;
            }
        }
        Instant::parse_in(&self.0, zone.time_zone(), edge).map_err(Failure::usage)
    }
}

#[derive(clap::Args)]
pub(super) struct Window {
    /// From this time or date on. Without an offset it is in the job's zone, or else in UTC
    #[arg(long, value_name = "TIME")]
    from: Option<Time>,
    /// Up to this time, or to the end of this date
    #[arg(long, value_name = "TIME")]
    to: Option<Time>,
}

impl Window {
    pub(super) async fn resolve(
        &self,
        job: Option<&str>,
        session: &Session,
    ) -> Result<(Option<Instant>, Option<Instant>), Failure> {
        let resolve = async |time: &Option<Time>, edge| match time {
            Some(time) => time.resolve(edge, job, session).await.map(Some),
            None => Ok(None),
        };
        Ok((resolve(&self.from, DayEdge::First).await?, resolve(&self.to, DayEdge::Last).await?))
    }
}

/// `after` writes a path with a slash before it, and tables write a group with one after it.
pub(super) fn task_path(text: &str) -> Result<String, Infallible> {
    Ok(text.trim_matches('/').to_owned())
}

/// The map that a repeated `flag KEY=VALUE` describes.
pub(super) fn key_values(
    flag: &str,
    given: &[String],
) -> Result<BTreeMap<String, String>, Failure> {
    let mut map = BTreeMap::new();
    for pair in given {
        let refuse = |why| Failure::usage(format_args!("{flag} {}: {why}", harmless(pair)));
        let (key, value) = pair.split_once('=').ok_or_else(|| refuse("write it as KEY=VALUE"))?;
        if map.insert(key.to_owned(), value.to_owned()).is_some() {
            return Err(refuse("that key is given twice"));
        }
    }
    Ok(map)
}
