//! One HTTP request, sent once. Until a connection is open, nothing can have happened, and whatever
//! goes wrong is a failure. From then until the answer has ended, it leaves the attempt lost.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use reqwest::{Request, StatusCode};
use tickd_proto::finished::Outcome;
use tickd_proto::{Finished, Statuses};
use tickd_sdk::clock;
use tickd_sdk::exchange::blocking;
use tickd_sdk::logs::LiveLog;
use tower::util::MapResponseLayer;

use super::verdict;
use crate::watchdog::{Cause, Tenure};
use crate::work_dir::OUTPUT_BYTES_MAX;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct Call<'a> {
    accept: &'a [Statuses],
    log: Arc<LiveLog>,
    is_connected: Arc<AtomicBool>,
    status: Option<StatusCode>,
    /// None once it is too long to be a result.
    body: Option<Vec<u8>>,
}

/// Why there is no whole answer.
enum Interruption {
    CutShort(Cause),
    Broken(reqwest::Error),
}

impl Call<'_> {
    pub(super) fn new(accept: &[Statuses], log: Arc<LiveLog>) -> Call<'_> {
        Call { accept, log, is_connected: Arc::default(), status: None, body: Some(Vec::new()) }
    }

    pub(super) async fn make(
        mut self,
        request: Request,
        tenure: &Tenure,
        timeout: Option<Duration>,
    ) -> Finished {
        let started_at = clock::unix_ms();
        let server = request.url().authority().to_owned();
        let exchanged = tokio::select! {
            biased;
            cause = tenure.cut_short() => Err(Interruption::CutShort(cause)),
            () = tokio::time::sleep(timeout.unwrap_or(Duration::MAX)) => {
                Err(Interruption::CutShort(Cause::Timeout))
            }
            exchanged = self.exchange(request) => exchanged.map_err(Interruption::Broken),
        };
        let (outcome, error) = self.judge(exchanged, &server, timeout);
        let text = self.body.and_then(|body| String::from_utf8(body).ok());
        let is_result = |text: &String| !text.is_empty() && !text.contains('\0');
        let output = text.filter(is_result).filter(|_| outcome == Outcome::Succeeded);
        Finished { output, ..verdict::finished(outcome, error, started_at..clock::unix_ms()) }
    }

    /// A connection of its own: the failure of one kept from earlier would leave it open whether
    /// the request had arrived.
    async fn exchange(&mut self, request: Request) -> reqwest::Result<()> {
        let is_connected = self.is_connected.clone();
        let note_connection = MapResponseLayer::new(move |connection| {
            is_connected.store(true, Ordering::SeqCst);
            connection
        });
        // The first one reads the machine's certificates.
        let client = blocking(tickd_http::builder)
            .await
            .connect_timeout(CONNECT_TIMEOUT)
            .connector_layer(note_connection)
            .retry(reqwest::retry::never())
            .build()?;
        let mut response = client.execute(request).await?;
        let (status, log) = (response.status(), self.log.clone());
        self.status = Some(status);
        blocking(move || log.note(&status.to_string())).await;
        while let Some(piece) = response.chunk().await? {
            self.body.take_if(|body| (body.len() + piece.len()) as u64 > OUTPUT_BYTES_MAX);
            self.body.iter_mut().for_each(|body| body.extend_from_slice(&piece));
            let log = self.log.clone();
            blocking(move || log.append(&piece)).await;
        }
        Ok(())
    }

    fn judge(
        &self,
        exchanged: Result<(), Interruption>,
        server: &str,
        timeout: Option<Duration>,
    ) -> (Outcome, Option<String>) {
        let failed = |error| (Outcome::Failed, Some(error));
        if let Some(status) = self.status.filter(|&status| !self.accepts(status)) {
            return failed(format!("{server} answered {status}, which `accept` does not list"));
        }
        let why = match exchanged {
            Ok(()) => return (Outcome::Succeeded, None),
            Err(Interruption::CutShort(Cause::Stopped)) => return (Outcome::Stopped, None),
            Err(Interruption::CutShort(Cause::LeaseOver)) => "the lease was over".into(),
            Err(Interruption::CutShort(Cause::Shutdown)) => "the node shut down".into(),
            Err(Interruption::CutShort(Cause::Timeout)) => verdict::timed_out(timeout),
            Err(Interruption::Broken(error)) => tickd_http::root_cause(&error),
        };
        let error = match (self.is_connected.load(Ordering::SeqCst), self.status) {
            (false, _) => return failed(format!("cannot connect to {server}: {why}")),
            (true, None) => format!("no answer from {server}, which may have acted: {why}"),
            (true, Some(status)) => format!("the answer {status} from {server} broke off: {why}"),
        };
        (Outcome::Lost, Some(error))
    }

    fn accepts(&self, status: StatusCode) -> bool {
        self.accept.iter().any(|range| (range.first..=range.last).contains(&status.as_u16().into()))
    }
}
