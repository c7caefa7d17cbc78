//! Which of a job's records a trim deletes.

use tickd_core::{RunId, Timestamp};

use super::packs::Filing;

/// As in [`tickd_core::history::Write::Trim`].
#[derive(Clone, Copy)]
pub(super) struct Trim {
    pub(super) before_sequence: u64,
    pub(super) finished_before: Timestamp,
    pub(super) keep: [Option<RunId>; 2],
}

impl Trim {
    pub(super) const ALL: Trim =
        Trim { before_sequence: u64::MAX, finished_before: Timestamp(i64::MAX), keep: [None; 2] };

    pub(super) fn reaches(&self, filing: &Filing) -> bool {
        filing.sequence < self.before_sequence
            || filing.summary.finished_at.is_some_and(|at| at < self.finished_before)
    }

    pub(super) fn takes(&self, filing: &Filing) -> bool {
        self.reaches(filing) && !self.keep.contains(&Some(filing.run()))
    }

    /// What a job keeps is only ever replaced by a run that has just finished, so that plays no part.
    pub(super) fn includes(&self, earlier: &Trim) -> bool {
        self.before_sequence >= earlier.before_sequence
            && self.finished_before >= earlier.finished_before
    }
}
