//! Offers a request to each server in turn, until one settles it.

use std::sync::atomic::Ordering;
use std::time::Duration;

use bytes::Bytes;
use reqwest::{RequestBuilder, Response, Url};
use tickd_api::rest::{Code, Problem, REPLICA_HEADER};

use crate::route::Route;
use crate::{Client, Error, Silence, Tries};

/// How long a request is left waiting before its server is asked for a sign of life.
const PROBE_INTERVAL: Duration = Duration::from_secs(1);
const PROBE_TIMEOUT: Duration = Duration::from_secs(3);
/// A write in doubt goes round again: by then an election has usually ended, and the key tells.
const ROUNDS_MAX: usize = 2;

type Answer<T> = Result<T, Box<Problem>>;

impl Client {
    /// The whole body of the reply. `key` is that of a write.
    pub(crate) async fn fetch(
        &self,
        route: &Route<'_>,
        key: Option<&str>,
        build: impl Fn(Url) -> RequestBuilder,
    ) -> Result<Bytes, Error> {
        let (body, _) = self.send(route, key, build, Response::bytes).await?;
        Ok(body)
    }

    /// What `take` makes of a successful reply, and the server that gave it.
    pub(crate) async fn send<T, Taking: Future<Output = reqwest::Result<T>>>(
        &self,
        route: &Route<'_>,
        key: Option<&str>,
        build: impl Fn(Url) -> RequestBuilder,
        take: impl Fn(Response) -> Taking,
    ) -> Result<(T, &Url), Error> {
        route.check()?;
        let first = self.preferred.load(Ordering::Relaxed);
        let (mut tries, mut doubtful_key) = (Tries::default(), None);
        for _ in 0..ROUNDS_MAX {
            tries.0.clear();
            for index in (first..self.servers.len()).chain(0..first) {
                let server = &self.servers[index];
                match self.while_alive(server, ask(build(route.on(server)), &take)).await {
                    Ok(answer) => {
                        self.preferred.store(index, Ordering::Relaxed);
                        return answer.map(|value| (value, server)).map_err(Error::Problem);
                    }
                    Err(silence) => {
                        doubtful_key = doubtful_key.or(key.filter(|_| silence.leaves_doubt()));
                        tries.0.push((server.as_str().trim_end_matches('/').to_owned(), silence));
                    }
                }
            }
            if doubtful_key.is_none() {
                break;
            }
        }
        Err(match doubtful_key {
            Some(key) => Error::OutcomeUnknown { idempotency_key: key.to_owned(), tries },
            None => Error::Unreachable(tries),
        })
    }

    /// Waits for `work` as long as the server shows signs of life. A frozen one still accepts
    /// connections, and no timeout could tell it from a large apply or from a quiet log.
    pub(crate) async fn while_alive<T>(
        &self,
        server: &Url,
        work: impl Future<Output = Result<T, Silence>>,
    ) -> Result<T, Silence> {
        let frozen = async {
            loop {
                tokio::time::sleep(PROBE_INTERVAL).await;
                let probe = self.http.get(Route::root("livez").on(server)).timeout(PROBE_TIMEOUT);
                // A server that refuses the probe may be stopping, and still finish the work.
                if probe.send().await.is_err_and(|error| error.is_timeout()) {
                    return;
                }
            }
        };
        tokio::select! {
            biased;
            outcome = work => outcome,
            () = frozen => Err(Silence::Frozen),
        }
    }
}

async fn ask<T, Taking: Future<Output = reqwest::Result<T>>>(
    request: RequestBuilder,
    take: impl Fn(Response) -> Taking,
) -> Result<Answer<T>, Silence> {
    let response = request.send().await.map_err(Silence::of)?;
    let status = response.status();
    let foreign = Silence::Foreign(status.as_u16());
    if !response.headers().contains_key(REPLICA_HEADER) {
        return Err(foreign);
    }
    if status.is_success() {
        return Ok(Ok(take(response).await.map_err(Silence::of)?));
    }
    let body = response.bytes().await.map_err(Silence::of)?;
    let problem: Box<Problem> = serde_json::from_slice(&body).map_err(|_| foreign)?;
    match problem.code {
        Code::NoQuorum => Err(Silence::NoQuorum(problem)),
        Code::OutcomeUnknown => Err(Silence::Undecided(problem)),
        _ => Ok(Err(problem)),
    }
}
