//! A job's state, reached over REST with the attempt's own token.

use tickd_api::rest::{Code, PutValue, ReadQuery};
use tickd_client::{Client, Error, WriteOptions};

/// A job's small replicated store: up to 256 keys, each with up to 64 KiB of text. It is what
/// `tickd state` shows. Clones share their connections.
///
/// It answers only while the attempt holds its lease, so an attempt that was given up for lost
/// cannot overwrite its successor's progress.
#[derive(Clone)]
pub struct State {
    client: Result<Client, StateError>,
    namespace: String,
    job: String,
}

/// Why a job's state could not be read or changed.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StateError {
    /// The attempt no longer holds its lease. Nothing was changed.
    #[error("the attempt's lease is over, so the job's state is closed to it")]
    Fenced,
    /// No replica could answer. Nothing was changed, and a later try may succeed.
    #[error("{0}")]
    Unavailable(String),
    /// The write may or may not take effect.
    #[error("{0}")]
    OutcomeUnknown(String),
    /// The key is not a name, or a limit is reached. Nothing was changed.
    #[error("{0}")]
    Refused(String),
}

impl State {
    pub(super) fn new(
        servers: &str,
        authority: Option<&str>,
        access_token: &str,
        namespace: &str,
        job: &str,
    ) -> State {
        let servers = Vec::from_iter(servers.split(','));
        let client = match authority {
            Some(authority) => Client::with_authority(&servers, access_token, authority),
            None => Client::new(&servers, access_token),
        };
        let client = client.map_err(|error| StateError::Unavailable(error.to_string()));
        State { client, namespace: namespace.to_owned(), job: job.to_owned() }
    }

    /// The value of `key`, if it has one.
    pub async fn get(&self, key: &str) -> Result<Option<String>, StateError> {
        let (client, query) = (self.client.clone()?, ReadQuery::default());
        let entry =
            unless_absent(client.state_entry(&self.namespace, &self.job, key, &query).await);
        Ok(entry?.map(|entry| entry.value))
    }

    /// Returns once a majority of replicas have the value on disk.
    pub async fn set(&self, key: &str, value: impl Into<String>) -> Result<(), StateError> {
        let (client, options) = (self.client.clone()?, WriteOptions::default());
        let value = PutValue::new(value);
        let put = client.put_state_entry(&self.namespace, &self.job, key, &value, &options).await;
        put.map(drop).map_err(translate)
    }

    /// Removes `key`, if it has a value.
    pub async fn delete(&self, key: &str) -> Result<(), StateError> {
        let (client, options) = (self.client.clone()?, WriteOptions::default());
        let deleted = client.delete_state_entry(&self.namespace, &self.job, key, &options).await;
        unless_absent(deleted).map(drop)
    }
}

fn unless_absent<T>(answer: Result<T, Error>) -> Result<Option<T>, StateError> {
    match answer {
        Err(Error::Problem(problem)) if problem.code == Code::NotFound => Ok(None),
        answer => answer.map(Some).map_err(translate),
    }
}

fn translate(error: Error) -> StateError {
    match &error {
        Error::Problem(problem) if problem.code == Code::Fenced => StateError::Fenced,
        Error::Problem(problem) if problem.status >= 500 => {
            StateError::Unavailable(error.to_string())
        }
        Error::Unreachable(_) => StateError::Unavailable(error.to_string()),
        Error::OutcomeUnknown { .. } | Error::Reply(_) => {
            StateError::OutcomeUnknown(error.to_string())
        }
        _ => StateError::Refused(error.to_string()),
    }
}
