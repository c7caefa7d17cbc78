//! A package's manifest, and the `package` setting by which tasks use one.

use super::report::Report;
use super::{Job, bounds};
use crate::{NameError, check_name, check_version};

/// What `package.yaml` says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Manifest {
    pub name: String,
    pub version: String,
    pub description: Option<String>,
    /// The channel that is told when a publish of the package is rejected.
    pub alert: Option<String>,
    /// They are applied with the version. Each uses the package, unless it names another.
    pub jobs: Vec<Job>,
}

/// What can be made out in a manifest, whatever else is wrong with it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ManifestHeading {
    pub name: Option<String>,
    pub version: Option<String>,
    pub alert: Option<String>,
}

impl Manifest {
    /// Its jobs are checked as they are read.
    pub(super) fn check(&self, report: &mut Report) {
        bounds::heading(&self.name, &self.description, report);
        report.accept_at("version", check_version(&self.version));
        if let Some(alert) = &self.alert {
            report.accept_at("alert", check_name(alert));
        }
    }
}

/// `NAME` or `NAME@VERSION`.
pub(super) fn check_use(package: &str) -> Result<(), NameError> {
    match package.split_once('@') {
        Some((name, version)) => check_name(name).and_then(|()| check_version(version)),
        None => check_name(package),
    }
}
