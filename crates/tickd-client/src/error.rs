//! Why a request gave no result, and whether it may still have had an effect.

use std::fmt;

use tickd_api::rest::Problem;

/// Why a client cannot be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    #[error("no server is given")]
    NoServer,
    #[error("{0:?} is not a server's URL, such as http://127.0.0.1:7420")]
    Url(String),
    #[error("the token must be one line of printable ASCII")]
    Token,
    #[error("cannot use the authority's certificate: {0}")]
    Authority(String),
    #[error("cannot set up HTTP: {0}")]
    Http(String),
}

/// Why a request failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The cluster answered, and said no.
    #[error(transparent)]
    Problem(Box<Problem>),
    /// Nothing was read or changed.
    #[error("the cluster is unreachable:{0}")]
    Unreachable(Tries),
    /// The write may take effect. It is safe to send again with the same key.
    #[error("the outcome is unknown; the change may or may not take effect:{tries}")]
    #[non_exhaustive]
    OutcomeUnknown { idempotency_key: String, tries: Tries },
    /// A [`Download`](crate::Download) broke off before its end.
    #[error("the {what} broke off: {cause}")]
    #[non_exhaustive]
    Interrupted { what: &'static str, cause: Silence },
    #[error("a cluster key must be one line of printable ASCII")]
    OldKey,
    #[error("cannot understand the cluster's reply: {0}")]
    Reply(#[from] serde_json::Error),
    #[error("{0:?} cannot be a name or an id")]
    Name(String),
    #[error("an idempotency key must be one line of printable ASCII")]
    IdempotencyKey,
    #[error("cannot make an idempotency key: {0}")]
    Random(String),
}

/// Each server that was tried, with why it was of no use. Prints each on a line of its own.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Tries(pub Vec<(String, Silence)>);

/// Why one server gave no answer that settles a request.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Silence {
    #[error("cannot connect: {0}")]
    Down(String),
    #[error("the connection failed: {0}")]
    Broken(String),
    #[error("it has stopped answering")]
    Frozen,
    #[error("it answered with status {0}, but not as tickd does; is this its --http address?")]
    Foreign(u16),
    #[error(transparent)]
    NoQuorum(Box<Problem>),
    #[error(transparent)]
    Undecided(Box<Problem>),
}

impl Silence {
    /// Whether a write that ended so may still take effect.
    pub(crate) fn leaves_doubt(&self) -> bool {
        match self {
            Self::Down(_) | Self::NoQuorum(_) => false,
            Self::Broken(_) | Self::Frozen | Self::Undecided(_) => true,
            // A proxy may have passed the request on before it gave up.
            Self::Foreign(status) => *status >= 500,
        }
    }

    pub(crate) fn of(error: reqwest::Error) -> Self {
        // reqwest's own message only says that a request failed.
        let mut cause: &dyn std::error::Error = &error;
        while let Some(deeper) = cause.source() {
            cause = deeper;
        }
        let cause = cause.to_string();
        if error.is_connect() { Self::Down(cause) } else { Self::Broken(cause) }
    }
}

impl fmt::Display for Tries {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(server, silence)| write!(f, "\n  {server}: {silence}"))
    }
}
