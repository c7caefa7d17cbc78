//! Why a request fails, in the words that its caller reads.

mod code;
mod problem;

use axum::http::Method;
use tickd_api::NameError;
use tickd_api::document::Mistakes;
use tickd_core::{Key, Name, Rejection, Resource, RunId};
use tickd_package::PackageError;
use tickd_replica::{AdminError, ArchiveError, ReadError, RestoreError, StoreError, WriteError};

/// Names in one of a problem's lists.
pub(crate) const LISTED_MAX: usize = 100;
/// Names in a problem's `detail`.
const SPELLED_OUT_MAX: usize = 10;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("send a token as `Authorization: Bearer TOKEN`")]
    NoToken,
    #[error("this cluster does not know that token; it may have been revoked")]
    WrongToken,
    #[error("this token may send {0} requests a second to each replica; try again in a moment")]
    TooManyRequests(u32),
    #[error("that token is not valid, and too many sign-ins have failed; a valid one still works")]
    TooManyFailures,
    // It may be the secret, which must not be repeated.
    #[error("that is not a token's id, which is 16 hexadecimal digits")]
    NotATokenId,

    #[error("there is no route `{0}`; /openapi.json lists them")]
    UnknownRoute(String),
    #[error("this route does not take {0}")]
    MethodNotAllowed(Method),
    #[error("cannot read the request's {part}: {cause}")]
    Unreadable { part: &'static str, cause: String },
    #[error("the body must be a JSON object")]
    NotAnObject,
    #[error(
        "the body must be {{\"value\": \"TEXT\"}}; it goes wrong at line {line}, column {column}"
    )]
    NotAValue { line: usize, column: usize },
    #[error("the body did not arrive within {0} s")]
    SlowBody(u64),
    #[error("{what} holds at most {max} bytes")]
    TooLarge { what: &'static str, max: usize },
    #[error("`Idempotency-Key` takes 1 to {0} bytes")]
    IdempotencyKeyLength(usize),
    #[error("`If-Match` cannot be used here: this route has no revision to compare")]
    NoRevision,
    #[error("`If-Match` names no revision; send one `ETag` as it came, or `*`")]
    ForeignTag,
    #[error("`If-Match: *` needs {0} to exist")]
    Absent(Resource),
    #[error("`limit` must be from 1 to {0}")]
    LimitOutOfRange(usize),
    #[error("`cursor` is not the `next` of a page of this list")]
    Cursor,
    #[error("`from` is later than `to`")]
    Backwards,
    #[error("`{0}` cannot be used together with `{1}`")]
    Exclusive(&'static str, &'static str),
    #[error("`{0}` can only be used with {1}")]
    OnlyWith(&'static str, &'static str),
    #[error("`{0}` cannot be empty")]
    Empty(&'static str),
    #[error("`{0}` must be more than zero")]
    NotPositive(&'static str),
    #[error("`{0}` lies in the past")]
    InThePast(&'static str),
    #[error("a secret becomes a variable, so it cannot contain a NUL character")]
    NulInSecret,
    #[error("the node's key was sealed under another cluster key; renew it")]
    NodeKeySealed,
    #[error(transparent)]
    Name(#[from] NameError),
    #[error(transparent)]
    Document(#[from] Mistakes),
    #[error(transparent)]
    Package(#[from] PackageError),
    #[error("the manifest names the package `{found}`, but the request is for `{expected}`")]
    OtherPackage { found: String, expected: String },
    #[error("no version of package `{}` was published before its current one", .0.name)]
    NoEarlierVersion(Key),

    #[error("run `{0}` does not exist, or has left history")]
    UnknownRun(String),
    #[error("drill `{0}` does not exist, or is too old to be kept")]
    UnknownDrill(String),
    #[error("alert `{0}` does not exist in this namespace, or is too old to be kept")]
    UnknownAlert(String),
    #[error("`{0}` is a task, so it cannot contain others")]
    NotAGroup(String),
    #[error("`{path}` cannot be deleted while others wait for it: {}", spell_out(waiting))]
    TaskAwaited { path: String, waiting: Vec<String> },
    #[error("job `{}` kept changing during this edit; send it again", .0.name)]
    EditConflict(Key),
    #[error("the cron of job `{}` names no date that exists; correct it first", .0.name)]
    NoDate(Key),

    #[error("run {run} has several tasks; choose one with `task`: {}", spell_out(tasks))]
    TaskRequired { run: RunId, tasks: Vec<String> },
    #[error("run {0} executes nothing on a node there, so there is no log")]
    NoCommand(RunId),
    #[error("task `{task}` of run {run} has no attempt {number}; it has made {made}")]
    NoAttempt { run: RunId, task: Name, number: usize, made: usize },
    #[error("task `{0}` is parallel; choose one of its shards with `shard`")]
    ShardRequired(Name),
    #[error("task `{0}` is not parallel, so it has no shards")]
    NotParallel(Name),
    #[error("task `{task}` has no shard {shard}; they count from 0")]
    NoShard { task: Name, shard: u32 },
    #[error("the task or shard left no files; for a parallel task, give `shard`")]
    NoFiles,
    #[error("the partitions of task `{0}` have been freed or lost")]
    FilesFreed(Name),
    #[error("node `{node}` cannot read the file: {cause}")]
    FileUnreadable { node: Name, cause: String },
    #[error("the files are on node `{0}`, which is down; ask again when it is back")]
    HolderDown(Name),
    #[error("the log was deleted along with its task or its job")]
    LogDeleted,
    #[error("node `{node}` cannot read the log: {cause}")]
    LogUnreadable { node: Name, cause: String },
    #[error("the log is on node `{0}`, which is down; ask again when it is back")]
    NodeDown(Name),

    #[error(transparent)]
    Admin(#[from] AdminError),
    #[error(transparent)]
    Restore(RestoreError),
    #[error(transparent)]
    Archive(ArchiveError),
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Rejected(#[from] Rejection),
    #[error("no leader with a quorum took the write, and nothing was changed; try again")]
    Unavailable,
    #[error(
        "the outcome is unknown: the write may still take effect; \
         check, or send it again with the same Idempotency-Key"
    )]
    OutcomeUnknown,
    #[error("the write took effect, but its result cannot be read: {0}")]
    ResultUnread(ReadError),
    #[error("the change is too large to replicate at once; send it in parts")]
    EntryTooLarge,
    #[error("the cluster's answer does not fit the request")]
    UnexpectedReply,
    #[error("this replica cannot read its history: {0}")]
    History(#[from] StoreError),
    #[error("this replica stopped working on the request: {0}")]
    Interrupted(#[from] tokio::task::JoinError),
}

impl From<WriteError> for Error {
    fn from(error: WriteError) -> Error {
        match error {
            WriteError::Rejected(rejection) => Error::Rejected(rejection),
            WriteError::Unavailable => Error::Unavailable,
            WriteError::OutcomeUnknown => Error::OutcomeUnknown,
            WriteError::TooLarge => Error::EntryTooLarge,
        }
    }
}

impl From<RestoreError> for Error {
    fn from(error: RestoreError) -> Error {
        match error {
            RestoreError::Read(error) => error.into(),
            RestoreError::Write(error) => error.into(),
            RestoreError::Archive(error) => error.into(),
            other => Error::Restore(other),
        }
    }
}

impl From<ArchiveError> for Error {
    fn from(error: ArchiveError) -> Error {
        match error {
            ArchiveError::Read(error) => error.into(),
            ArchiveError::Write(error) => error.into(),
            other => Error::Archive(other),
        }
    }
}

impl Error {
    pub(crate) fn not_found(resource: Resource) -> Error {
        Rejection::NotFound(resource).into()
    }
}

fn spell_out(names: &[String]) -> String {
    let shown = names[..names.len().min(SPELLED_OUT_MAX)].join(", ");
    match names.len().saturating_sub(SPELLED_OUT_MAX) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
