//! The fields of a query or of a form.

use std::fmt::Display;
use std::str::FromStr;

use jiff::tz::TimeZone;
use tickd_api::{DayEdge, Instant};
use tickd_gateway::Error;

pub(crate) struct Fields(Vec<(String, String)>);

impl Fields {
    pub(crate) fn parse(encoded: &[u8]) -> Fields {
        // A browser sends every line end as CRLF, which a shell would choke on.
        let field = |(name, value): (String, String)| (name, value.replace("\r\n", "\n"));
        Fields(form_urlencoded::parse(encoded).into_owned().map(field).collect())
    }

    pub(crate) fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// As it was typed, and empty if it is absent.
    pub(crate) fn text(&self, wanted: &str) -> &str {
        self.pairs().find(|(name, _)| *name == wanted).map_or("", |(_, value)| value)
    }

    /// Trimmed, unless it is absent or blank.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        Some(self.text(name).trim()).filter(|text| !text.is_empty())
    }

    pub(crate) fn owned(&self, name: &str) -> Option<String> {
        self.get(name).map(str::to_owned)
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// The values of boxes that share a name.
    pub(crate) fn all(&self, wanted: &str) -> Vec<String> {
        self.pairs().filter(|(name, _)| *name == wanted).map(|(_, it)| it.to_owned()).collect()
    }

    pub(crate) fn parsed<T>(&self, name: &'static str) -> Result<Option<T>, Error>
    where
        T: FromStr<Err: Display>,
    {
        self.get(name).map(|text| text.parse().map_err(|cause| unreadable(name, cause))).transpose()
    }

    /// A field that holds a time by the clocks of `zone`.
    pub(crate) fn instant(
        &self,
        name: &'static str,
        zone: &TimeZone,
        edge: DayEdge,
    ) -> Result<Option<Instant>, Error> {
        let parse =
            |text| Instant::parse_in(text, zone, edge).map_err(|cause| unreadable(name, cause));
        self.get(name).map(parse).transpose()
    }
}

pub(crate) fn unreadable(field: &'static str, cause: impl Display) -> Error {
    Error::Unreadable { part: field, cause: cause.to_string() }
}
