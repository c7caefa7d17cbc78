//! The code by which a program tells one failure from another.

use tickd_api::rest::Code;
use tickd_core::backup::Refusal;
use tickd_core::{Limit, Rejection};
use tickd_package::PackageError;
use tickd_replica::{AdminError, ArchiveError, BackupError, RestoreError};

use super::Error;

impl Error {
    pub fn code(&self) -> Code {
        use Error::*;
        match self {
            NoToken | WrongToken => Code::Unauthenticated,
            TooManyRequests(_) | TooManyFailures => Code::RateLimited,
            NotATokenId => Code::NotFound,
            UnknownRoute(_) => Code::UnknownRoute,
            MethodNotAllowed(_) => Code::MethodNotAllowed,
            Unreadable { .. } | NotAnObject | NotAValue { .. } | NulInSecret => Code::BadRequest,
            IdempotencyKeyLength(_) | NoRevision | LimitOutOfRange(_) | Cursor => Code::BadRequest,
            Backwards | Exclusive(..) | OnlyWith(..) | Empty(_) | Name(_) => Code::BadRequest,
            SlowBody(_) => Code::RequestTimeout,
            TooLarge { .. } | EntryTooLarge => Code::TooLarge,
            ForeignTag | Absent(_) => Code::StaleRevision,
            Document(_) => Code::InvalidDocument,
            Package(PackageError::Io { .. }) => Code::Internal,
            Package(_) | OtherPackage { .. } => Code::InvalidPackage,
            NoEarlierVersion(_) => Code::NotFound,
            Archive(ArchiveError::NoMajority(_)) => Code::NoQuorum,
            Archive(_) => Code::Internal,
            NotPositive(_) | InThePast(_) => Code::BadRequest,
            NodeKeySealed => Code::OldKeyRequired,
            UnknownRun(_) | UnknownDrill(_) | UnknownAlert(_) => Code::NotFound,
            NotAGroup(_) => Code::MissingParent,
            TaskAwaited { .. } => Code::TaskAwaited,
            EditConflict(_) => Code::EditConflict,
            NoDate(_) => Code::NoSlots,
            TaskRequired { .. } => Code::TaskRequired,
            NoCommand(_) | NoAttempt { .. } => Code::NoAttempt,
            LogDeleted | LogUnreadable { .. } => Code::LogGone,
            NodeDown(_) | HolderDown(_) => Code::NodeDown,
            ShardRequired(_) | NotParallel(_) => Code::BadRequest,
            NoShard { .. } | NoFiles => Code::NotFound,
            FilesFreed(_) | FileUnreadable { .. } => Code::FilesGone,
            Restore(RestoreError::File(BackupError::Disk(_))) => Code::Internal,
            Restore(RestoreError::File(_) | RestoreError::PartTooLarge) => Code::InvalidBackup,
            Restore(RestoreError::NeedsOldKey | RestoreError::WrongOldKey(_)) => {
                Code::OldKeyRequired
            }
            Restore(_) => Code::Internal,
            Read(_) | Unavailable => Code::NoQuorum,
            Admin(AdminError::Unavailable) => Code::NoQuorum,
            Admin(AdminError::OutcomeUnknown) => Code::OutcomeUnknown,
            Admin(AdminError::NotAMember(_)) => Code::NotFound,
            Admin(AdminError::BadAddress(_)) => Code::BadRequest,
            Admin(_) => Code::ClusterUnfit,
            Rejected(rejection) => code_of(rejection),
            OutcomeUnknown | ResultUnread(_) => Code::OutcomeUnknown,
            UnexpectedReply | History(_) | Interrupted(_) => Code::Internal,
        }
    }
}

fn code_of(rejection: &Rejection) -> Code {
    match rejection {
        Rejection::NotFound(_) => Code::NotFound,
        Rejection::MissingParent { .. } => Code::MissingParent,
        Rejection::StaleRevision { .. } => Code::StaleRevision,
        Rejection::NotEmpty { .. } => Code::NotEmpty,
        Rejection::InUse { .. } => Code::InUse,
        Rejection::DefaultNamespace => Code::Protected,
        Rejection::WaitCycle(_) => Code::WaitCycle,
        Rejection::Fenced(_) => Code::Fenced,
        Rejection::Drill(_) => Code::DrillRefused,
        Rejection::PassSpent | Rejection::TokenEnded => Code::Unauthenticated,
        Rejection::Forbidden(_) => Code::Forbidden,
        Rejection::KeyReused => Code::IdempotencyKeyReused,
        Rejection::RunFinished(_) => Code::RunFinished,
        Rejection::RunUnfinished(_) => Code::RunUnfinished,
        Rejection::TaskEnded { .. } => Code::TaskEnded,
        Rejection::NothingToRelease(_) => Code::NothingToRelease,
        Rejection::NothingToRun => Code::NothingToRun,
        Rejection::Stretch { .. } => Code::Stretch,
        Rejection::NeedsForce { .. } => Code::NeedsForce,
        Rejection::NoSlots(_) | Rejection::PastCalendar { .. } => Code::NoSlots,
        Rejection::UnreadableSchedule { .. } => Code::Internal,
        Rejection::FutureSlot(_) => Code::FutureSlot,
        Rejection::OverLimit(Limit::UnfinishedRuns(_)) => Code::Overloaded,
        Rejection::OverLimit(_) => Code::OverLimit,
        Rejection::OverQuota { .. } => Code::OverQuota,
        Rejection::Restore(Refusal::HasJobs(_) | Refusal::HasRuns(_)) => Code::HasJobs,
        Rejection::Restore(Refusal::Interrupted) => Code::RestoreInterrupted,
        Rejection::Restore(Refusal::NewerCluster(_) | Refusal::Unsound) => Code::InvalidBackup,
        Rejection::Restore(Refusal::RepeatedRun(_)) => Code::InvalidBackup,
        Rejection::LowDisk => Code::LowDisk,
        Rejection::VersionTaken { .. } | Rejection::VersionReplaced { .. } => Code::VersionTaken,
        Rejection::VersionCurrent { .. } => Code::InUse,
    }
}
