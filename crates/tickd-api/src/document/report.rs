//! Collects the mistakes in one document, each with the path of the field being looked at.

use std::borrow::Cow;

use super::{Cause, Mistake, Mistakes};
use crate::limits::MISTAKES_MAX;
use crate::scalar::excerpt;

/// One step from a map or a list into a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Step {
    Key(Cow<'static, str>),
    Index(usize),
}

impl From<&'static str> for Step {
    fn from(key: &'static str) -> Self {
        Self::Key(key.into())
    }
}

impl From<String> for Step {
    fn from(key: String) -> Self {
        Self::Key(key.into())
    }
}

impl From<usize> for Step {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

/// A mistake that has not been traced to a line yet.
pub(super) struct Finding {
    pub(super) path: Vec<Step>,
    pub(super) cause: Cause,
}

#[derive(Default)]
pub(super) struct Report {
    path: Vec<Step>,
    pub(super) findings: Vec<Finding>,
}

impl Report {
    /// Runs `look` with the path one step longer.
    pub(super) fn within<T>(
        &mut self,
        step: impl Into<Step>,
        look: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.path.push(step.into());
        let outcome = look(self);
        self.path.pop();
        outcome
    }

    pub(super) fn add(&mut self, cause: impl Into<Cause>) {
        self.add_below([], cause);
    }

    pub(super) fn add_at(&mut self, step: impl Into<Step>, cause: impl Into<Cause>) {
        self.add_below([step.into()], cause);
    }

    pub(super) fn add_below(
        &mut self,
        steps: impl IntoIterator<Item = Step>,
        cause: impl Into<Cause>,
    ) {
        if !self.is_full() {
            let path = self.path.iter().cloned().chain(steps).collect();
            self.findings.push(Finding { path, cause: cause.into() });
        }
    }

    /// Notes the error, if there is one.
    pub(super) fn accept<T>(&mut self, outcome: Result<T, impl Into<Cause>>) -> Option<T> {
        outcome.map_err(|error| self.add(error)).ok()
    }

    /// Like [`Self::accept`], for an outcome that concerns the field at `step`.
    pub(super) fn accept_at<T>(
        &mut self,
        step: impl Into<Step>,
        outcome: Result<T, impl Into<Cause>>,
    ) -> Option<T> {
        outcome.map_err(|error| self.add_at(step, error)).ok()
    }

    pub(super) fn is_full(&self) -> bool {
        self.findings.len() >= MISTAKES_MAX
    }

    /// The verdict on a value that came from no file.
    pub(super) fn conclude<T>(self, value: T) -> Result<T, Mistakes> {
        if self.findings.is_empty() {
            return Ok(value);
        }
        Err(Mistakes(self.findings.into_iter().map(Mistake::from).collect()))
    }
}

#[doc(hidden)]
impl From<Finding> for Mistake {
    fn from(finding: Finding) -> Self {
        let steps = finding.path.iter().enumerate().map(|(depth, step)| match step {
            Step::Key(key) if depth == 0 => excerpt(key),
            Step::Key(key) => format!(".{}", excerpt(key)),
            Step::Index(index) => format!("[{index}]"),
        });
        Self { file: None, line: None, field: steps.collect(), cause: finding.cause }
    }
}
