//! Going through a whole backup before any of it enters the log.

use std::collections::BTreeSet;

use super::{Header, Part, Refusal, Staging};
use crate::package::PackageHash;
use crate::{JobId, RunSet};

/// Refuses all that staging would, and also what only shows across records, which staging passes on
/// to history and does not remember.
pub struct Inspection {
    staging: Staging,
    runs: RunSet,
}

impl Inspection {
    pub fn new(header: Header) -> Result<Inspection, Refusal> {
        Ok(Inspection { staging: Staging::new(header, JobId::default())?, runs: RunSet::default() })
    }

    pub fn add(&mut self, part: Part) -> Result<(), Refusal> {
        if let Part::Run { run, .. } = &part
            && !self.runs.insert(run.id)
        {
            return Err(Refusal::RepeatedRun(run.id));
        }
        self.staging.add(part).map(drop)
    }

    /// The archives that must come with the parts.
    pub fn package_hashes(&self) -> BTreeSet<PackageHash> {
        self.staging.packages.hashes()
    }
}
