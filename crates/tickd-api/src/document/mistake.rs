//! What can be wrong with a document, and where.

use std::fmt;

use tickd_schedule::{CronError, ZoneError};

use super::{AlertMistake, Kind};
use crate::limits::MISTAKES_MAX;
use crate::{AmountError, Duration, DurationError, InstantError, NameError};

/// Everything found wrong, up to [`MISTAKES_MAX`]. Never empty. Prints one mistake a line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mistakes(pub(super) Vec<Mistake>);

/// One thing wrong. A document that was built in memory has no file or line.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Mistake {
    pub file: Option<String>,
    /// Counted from 1.
    pub line: Option<usize>,
    /// A path such as `tasks[2].retry.backoff`; empty for a whole document or file.
    pub field: String,
    #[doc(hidden)]
    pub cause: Cause,
}

/// What is wrong. Text that a user wrote is held as a printable excerpt.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error("the text is not in UTF-8; save the file with that encoding")]
    Encoding,
    #[error("the text holds NUL bytes, as UTF-16 does; save the file as UTF-8")]
    WideEncoding,
    #[error("not valid YAML or JSON: {0}")]
    Syntax(String),
    #[error(
        "YAML reads an unquoted `*` as an alias, and no anchor before it has that name; \
         put a cron expression in quotes, as in \"*/5 * * * *\""
    )]
    UnquotedStar,
    #[error("this line holds a no-break space, as text from a web page may; use a plain space")]
    NoBreakSpace,
    #[error("this line is a Markdown code fence; remove it")]
    CodeFence,
    #[error("YAML does not let a value start with {0:?}; put the value in quotes")]
    UnquotedStart(char),
    #[error("YAML cannot take `: ` here; put the value in quotes, or correct the indentation")]
    UnquotedColon,
    #[error("YAML reads an unquoted `~` as no value; write \"~\" in quotes for the home folder")]
    UnquotedTilde,
    #[error("YAML reads `{0}` as a tag, and tickd has none; put the value in quotes")]
    Tag(String),
    #[error("a key must be a text; put a value that starts with `{{` or `[` in quotes")]
    ComplexKey,
    #[error("`<<` takes a map, or a list of maps")]
    Merge,
    #[error("duplicate key `{key}`; it is already set on line {first_line}")]
    DuplicateKey { key: String, first_line: usize },
    #[error("duplicate document: {kind} `{name}` is already defined at {file}:{line}")]
    DuplicateDocument { kind: Kind, name: String, file: String, line: usize },
    #[error("expected one document, found {0}")]
    NotOneDocument(usize),
    #[error("a manifest is one document; put the jobs that it carries in its list `jobs`")]
    BesideManifest,
    #[error("over the limit of {limit} {what}")]
    Limit { limit: usize, what: &'static str },

    #[error("expected {expected}, found {found}")]
    Shape { expected: &'static str, found: String },
    #[error("has no value; write \"\" for an empty text, and put the word null in quotes")]
    NoValue,
    #[error("unknown field `{field}`; the nearest known one is `{nearest}`")]
    UnknownField { field: String, nearest: &'static str },
    #[error("unknown field `{0}`; it belongs inside `schedule`")]
    OutsideSchedule(String),
    #[error("unknown field `jobs`; write a plain list of jobs, or put `---` between them")]
    ListUnderJobs,
    #[error(
        "unknown field `{0}`; inside `{{ }}` a comma ends a value, so put that value in quotes"
    )]
    CutAtComma(String),
    #[error("not valid YAML or JSON: {0}; a value that holds brackets or braces needs quotes")]
    SyntaxNearBrackets(String),
    #[error("unknown value `{value}`; the nearest known one is `{nearest}` (of {})", .known.join(", "))]
    UnknownValue { value: String, nearest: &'static str, known: Vec<&'static str> },
    #[error("is required")]
    Missing,
    #[error("needs one of `{}`", .0.join("`, `"))]
    NoneOf(&'static [&'static str]),
    #[error("cannot be used together with `{0}`")]
    Conflict(&'static str),
    #[error("can only be used with `{0}`")]
    OnlyWith(&'static str),
    #[error("is for commands; a container has its own, inside `container`")]
    BelongsInContainer,
    #[error("is `{found}`, but the request is for `{expected}`")]
    Mismatch { found: String, expected: String },

    #[error(transparent)]
    Name(#[from] NameError),
    #[error(transparent)]
    Duration(#[from] DurationError),
    #[error(transparent)]
    Instant(#[from] InstantError),
    #[error(transparent)]
    Cron(#[from] CronError),
    #[error(transparent)]
    Zone(#[from] ZoneError),
    #[error(transparent)]
    Alert(#[from] AlertMistake),
    #[error(transparent)]
    Amount(#[from] AmountError),
    #[error("not a valid regular expression: {0}")]
    Pattern(String),
    #[error("a URL cannot hold a user or a password; send an Authorization header from a secret")]
    CredentialsInUrl,
    #[error("`{0}` is tickd's own to set")]
    Reserved(String),
    #[error("`{0}` is given twice")]
    Repeated(String),
    #[error("must be from {0} to {1}")]
    OutOfRange(String, String),
    #[error("can only be used with `command`, `http` or `container`")]
    NothingToProbe,
    #[error("can only be used with `shards`, `broadcast`, `map` or `shuffle`")]
    NotParallel,
    #[error("`{0}` writes no items or partitions; name a `command`, `container` or `handler` task")]
    NotASource(String),
    #[error("cannot be empty")]
    Empty,
    #[error("cannot contain a NUL character")]
    Nul,
    #[error("name at least one node, or leave `nodes` out to allow any")]
    NoNodes,
    #[error("must be {0} or more")]
    TooShort(Duration),
    #[error("must be from 1 to {0}")]
    CountOutOfRange(u32),
    #[error("names no date that exists, so the job would never run; correct it, or pause the job")]
    NoDate,
    #[error("is before `start`")]
    EndBeforeStart,
    #[error("must be below `starting_deadline` ({0}), or runs would be missed by chance")]
    JitterPastDeadline(Duration),
    #[error(
        "`{0}` is not a date; write it as in 2027-02-08, or a range as in 2027-02-08..2027-02-12"
    )]
    Date(String),
    #[error("the range `{0}` ends before it starts")]
    BackwardDates(String),
    #[error("`{0}` is not a weekday; write a list such as [mon, wed], or a range such as mon-fri")]
    Weekday(String),
    #[error(
        "opens dates that are open anyway, as all seven weekdays are by default; set `weekdays`"
    )]
    AlreadyOpen,
    #[error("leaves no date open; name a weekday, or list dates in `include`")]
    NeverOpen,

    #[error("duplicate name: another task or group beside this one is called `{0}`")]
    DuplicateTask(String),
    #[error("no task or group `{name}` to wait for{}", suggestion(.nearest))]
    UnknownTask { name: String, nearest: Option<String> },
    #[error("dependency cycle, in which each waits for the next: {}", .0.join(" -> "))]
    Cycle(Vec<String>),
    #[error("a job cannot wait for itself: that cycle would never end")]
    WaitsForItself,
}

fn suggestion(nearest: &Option<String>) -> String {
    nearest.as_ref().map(|name| format!("; the nearest is `{name}`")).unwrap_or_default()
}

impl Mistakes {
    pub fn iter(&self) -> std::slice::Iter<'_, Mistake> {
        self.0.iter()
    }
}

impl std::error::Error for Mistakes {}

impl fmt::Display for Mistakes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<String> = self.iter().map(Mistake::to_string).collect();
        f.write_str(&lines.join("\n"))?;
        if lines.len() == MISTAKES_MAX {
            write!(f, "\nstopped after {MISTAKES_MAX} mistakes; there may be more")?;
        }
        Ok(())
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{file}:{line}: ")?,
            (Some(file), None) => write!(f, "{file}: ")?,
            (None, _) => {}
        }
        if !self.field.is_empty() {
            write!(f, "{}: ", self.field)?;
        }
        self.cause.fmt(f)
    }
}
