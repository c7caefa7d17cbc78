//! Takes named fields out of a map. Whatever is never asked for is an unknown field.

use super::value::{self, Entry, Shape, Value};
use crate::document::Cause;
use crate::document::nearest::nearest;
use crate::document::report::Report;
use crate::scalar::excerpt;

/// Fields of a schedule that people tend to write beside it.
const SCHEDULE_FIELDS: [&str; 7] =
    ["cron", "every", "delay", "at", "timezone", "jitter", "calendar"];

/// What other schedulers call our fields. Their spelling would suggest a wrong one.
const OTHER_NAMES: [(&str, &[&str]); 8] = [
    ("after", &["depends_on", "dependsOn", "dependencies", "depends", "needs", "requires"]),
    ("alerts", &["mailto", "notify", "on_failure"]),
    ("command", &["run", "script", "cmd", "exec"]),
    ("container", &["image", "docker"]),
    ("env", &["environment", "variables"]),
    ("paused", &["enabled", "disabled", "suspend"]),
    ("tasks", &["steps", "stages"]),
    ("workdir", &["cwd", "dir"]),
];

pub(super) struct Fields<'a> {
    map: &'a Value,
    entries: &'a [Entry],
    known: Vec<&'static str>,
    /// Alternatives of which none was given.
    lacking: Option<&'static [&'static str]>,
    pub(super) report: &'a mut Report,
}

impl<'a> Fields<'a> {
    pub(super) fn of(
        map: &'a Value,
        expected: &'static str,
        report: &'a mut Report,
    ) -> Option<Self> {
        let entries = value::entries(map, expected, report)?;
        Some(Self { map, entries, known: Vec::new(), lacking: None, report })
    }

    /// `None` if the field is absent, null, or wrong and reported as such.
    pub(super) fn get<T>(
        &mut self,
        key: &'static str,
        decode: impl FnOnce(&Value, &mut Report) -> Option<T>,
    ) -> Option<T> {
        self.known.push(key);
        let value = self.map.field(key)?;
        self.report.within(key, |report| decode(value, report))
    }

    pub(super) fn required_text(&mut self, key: &'static str) -> Option<String> {
        if self.map.field(key).is_none() {
            self.report.add_at(key, Cause::Missing);
        }
        self.get(key, value::text)
    }

    /// The field as it was written, even if null.
    pub(super) fn peek(&self, key: &str) -> Option<&'a Value> {
        self.map.entry(key).map(|entry| &entry.value)
    }

    pub(super) fn exactly_one_of(&mut self, keys: &'static [&'static str]) {
        let mut given = keys.iter().filter(|key| self.map.field(key).is_some());
        match given.next() {
            Some(first) => given.for_each(|key| self.report.add_at(*key, Cause::Conflict(first))),
            None => self.lacking = Some(keys),
        }
    }

    pub(super) fn finish(self) {
        self.finish_ignoring(&[]);
    }

    pub(super) fn finish_ignoring(self, ignored: &[&str]) {
        let is_expected = |key: &str| self.known.contains(&key) || ignored.contains(&key);
        let mut unknown = self.entries.iter().filter(|entry| !is_expected(&entry.key)).peekable();
        // An unknown field is likely the lacking one misspelt, and one message is enough.
        if let (Some(keys), None) = (self.lacking, unknown.peek()) {
            self.report.add(Cause::NoneOf(keys));
        }
        for entry in unknown {
            if self.report.is_full() {
                return;
            }
            self.report.add_at(entry.key.to_string(), unknown_field(entry, &self.known));
        }
    }
}

fn unknown_field(entry: &Entry, known: &[&'static str]) -> Cause {
    let (key, is_job) = (&*entry.key, known.contains(&"schedule"));
    if is_job && SCHEDULE_FIELDS.contains(&key) {
        return Cause::OutsideSchedule(key.to_owned());
    }
    if is_job && key == "jobs" {
        return Cause::ListUnderJobs;
    }
    if matches!(entry.value.shape, Shape::Null)
        && !key.chars().all(|it| it.is_alphabetic() || it == '_')
    {
        return Cause::CutAtComma(excerpt(key));
    }
    let translated =
        OTHER_NAMES.iter().find(|(ours, theirs)| known.contains(ours) && theirs.contains(&key));
    let spelt_alike = || nearest(key, known.iter().map(|name| (*name, *name)));
    let nearest = translated.map(|(ours, _)| *ours).or_else(spelt_alike).unwrap_or_default();
    Cause::UnknownField { field: excerpt(key), nearest }
}
