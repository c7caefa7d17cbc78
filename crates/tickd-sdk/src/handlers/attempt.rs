//! One call of a handler, from its lease to its result.

use std::any::Any;
use std::error::Error;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;
use std::{future, iter};

use futures_util::FutureExt;
use tickd_limits::{ERROR_BYTES_MAX, OUTPUT_BYTES_MAX};
use tickd_proto::finished::Outcome;
use tickd_proto::lease::Work;
use tickd_proto::{Finished, Lease, LogId, Product};
use tokio::time::sleep;

use super::control::{Control, Cut};
use super::stage::Stage;
use super::{Context, Handler, Shared};
use crate::clock;
use crate::exchange::{Gathered, Trouble, balance_of, blame_item, blocking};
use crate::executor::{Assignment, Ending, Progress, Refusal};
use crate::logs::{LiveLog, masked};

/// An error that is its own source must not hang the attempt.
const SOURCES_MAX: usize = 16;
const ENDED_EARLY: &str = "it was ended before it could start";

/// It reports when it is dropped, so also when the runtime shuts down under it, or a handler's
/// future panics as it is dropped.
pub(super) struct Attempt {
    shared: Arc<Shared>,
    token: u64,
    control: Control,
    log: Arc<LiveLog>,
    started_at: i64,
    last_word: Option<Progress>,
}

impl Attempt {
    pub(super) fn new(shared: Arc<Shared>, assignment: &Assignment) -> Attempt {
        let Lease { token, run_id, .. } = *assignment.lease;
        let control = Control::new(assignment.deadline);
        shared.controls().insert(token, control.clone());
        let log = shared.logs.begin(LogId { run_id, token }, assignment.lease.masked.clone());
        Attempt { shared, token, control, log, started_at: 0, last_word: None }
    }

    pub(super) async fn run(mut self, assignment: Assignment) {
        self.last_word = Some(self.execute(assignment).await);
    }

    async fn execute(&mut self, mut assignment: Assignment) -> Progress {
        let call = match assignment.lease.work.take() {
            Some(Work::Handler(call)) if self.shared.handlers.contains_key(&call.name) => {
                Some((self.shared.handlers[&call.name].clone(), call.env))
            }
            None if balance_of(&assignment.lease).is_some() => None,
            Some(Work::Failure(error)) => return self.finished(Outcome::Failed, Some(error), None),
            _ => return self.refused("the node has no such handler"),
        };
        let exchange = self.shared.exchange.clone();
        let gathered = match assignment.lease.stage {
            None => Ok(Gathered::default()),
            // Boxed, so that only the attempts which fetch something have room for that.
            Some(_) => tokio::select! {
                biased;
                gathered = Box::pin(exchange.gather(&assignment.lease)) => gathered,
                () = self.control.cut_short() => return self.refused(ENDED_EARLY),
            },
        };
        let gathered = match gathered {
            Ok(gathered) => gathered,
            Err(Trouble::Unfetched(refused)) => {
                return Progress::Unfetched { token: self.token, refused };
            }
            Err(Trouble::Failed(error)) => {
                return self.finished(Outcome::Failed, Some(error), None);
            }
        };
        // A busy runtime may have taken long to get here.
        let (Lease { start_by, timeout_ms, kill_grace_ms, .. }, now) =
            (&*assignment.lease, clock::unix_ms());
        if self.control.cause().is_some() {
            return self.refused(ENDED_EARLY);
        }
        if start_by.is_some_and(|start_by| start_by < now) {
            return self.refused(Refusal::TooLate);
        }
        self.started_at = now;
        self.shared.progress.send(Progress::Started { token: self.token, at_ms: now }).ok();

        let (timeout_ms, grace) = (*timeout_ms, Duration::from_millis(*kill_grace_ms));
        let Some((handler, env)) = call else {
            let balance = move || {
                gathered.keys.map(|keys| exchange.balance_by_size(&assignment.lease, &keys))
            };
            return self.with_product(
                self.finished(Outcome::Succeeded, None, None),
                blocking(balance).await.transpose(),
            );
        };
        let (node, control) = (self.shared.node_name.clone(), self.control.clone());
        let stage = Stage::new(exchange, gathered);
        let context = Context::new(assignment, env, node, self.log.clone(), control, stage);
        let error = tokio::select! {
            biased;
            error = self.call(handler, context.clone()) => error,
            () = self.control.over() => None,
            () = self.out_of_grace(timeout_ms.map(Duration::from_millis), grace) => None,
        };
        let error = error.map(|error| {
            // A driver's error may quote its connection string, and errors go out in alerts.
            let error = masked(&error, &context.lease().masked);
            context.item().map_or_else(|| error.clone(), |item| blame_item(&error, item))
        });
        let verdict = self.verdict(error, context.take_output(), timeout_ms.unwrap_or(0));
        let has_succeeded = matches!(&verdict, Progress::Finished { finished, .. } if finished.outcome() == Outcome::Succeeded);
        let has_files = context.stage().has_files();
        let close = move || context.stage().close(context.lease(), has_succeeded);
        self.with_product(verdict, if has_files { blocking(close).await } else { close() })
    }

    fn with_product(
        &self,
        mut verdict: Progress,
        product: Result<Option<Box<Product>>, String>,
    ) -> Progress {
        match (product, &mut verdict) {
            (Err(error), _) => return self.finished(Outcome::Failed, Some(error), None),
            (Ok(product), Progress::Finished { finished, .. }) => finished.product = product,
            (Ok(_), _) => {}
        }
        verdict
    }

    /// The handler's error, if it has one.
    async fn call(&self, handler: Handler, context: Context) -> Option<String> {
        let mut call = pin!(AssertUnwindSafe(async { handler(context).await }).catch_unwind());
        let within_lease = future::poll_fn(|task| match self.control.is_over() {
            true => Poll::Ready(Ok(Ok(()))),
            false => call.as_mut().poll(task),
        });
        match within_lease.await {
            Ok(returned) => returned.err().map(|error| describe(&*error)),
            Err(panic) => Some(format!("the handler panicked: {}", panic_message(&*panic))),
        }
    }

    async fn out_of_grace(&self, timeout: Option<Duration>, grace: Duration) {
        match timeout {
            Some(limit) => {
                _ = tokio::time::timeout(limit, self.control.cut_short()).await;
                self.control.cut(Cut::Timeout);
            }
            None => self.control.cut_short().await,
        }
        sleep(grace).await;
    }

    /// A handler that was asked to stop may return `Ok` with its work undone, so the cause prevails.
    fn verdict(&self, error: Option<String>, output: Option<String>, timeout_ms: u64) -> Progress {
        let failed = |error: String| self.finished(Outcome::Failed, Some(error), None);
        match (self.control.cause(), error) {
            (Some(Cut::By(Ending::Stopped)), _) => self.finished(Outcome::Stopped, None, None),
            (Some(Cut::By(Ending::LeaseOver)), _) => {
                self.lost("the node dropped the handler because its lease was over")
            }
            (Some(Cut::By(Ending::Shutdown)), _) => {
                failed("the node shut down before the task finished".into())
            }
            (Some(Cut::Timeout), _) => {
                let timeout = tickd_api::Duration::from_millis(timeout_ms as i64);
                failed(format!("timed out: the task's timeout is {timeout}"))
            }
            (None, Some(error)) => failed(error),
            (None, None) if output.as_ref().is_some_and(|it| it.len() > OUTPUT_BYTES_MAX) => {
                failed(format!(
                    "the handler's output is over the limit of {OUTPUT_BYTES_MAX} bytes"
                ))
            }
            (None, None) => self.finished(Outcome::Succeeded, None, output),
        }
    }

    fn refused(&self, reason: impl ToString) -> Progress {
        Progress::Refused { token: self.token, reason: reason.to_string() }
    }

    fn lost(&self, error: &str) -> Progress {
        self.finished(Outcome::Lost, Some(error.to_owned()), None)
    }

    fn finished(
        &self,
        outcome: Outcome,
        error: Option<String>,
        output: Option<String>,
    ) -> Progress {
        let finished = Finished {
            outcome: outcome.into(),
            started_at: self.started_at,
            finished_at: clock::unix_ms().max(self.started_at),
            error: error.map(|it| it[..it.floor_char_boundary(ERROR_BYTES_MAX)].to_owned()),
            output,
            ..Finished::default()
        };
        Progress::Finished { token: self.token, finished }
    }
}

impl Drop for Attempt {
    fn drop(&mut self) {
        // For whatever the handler has left behind with a copy of its context.
        self.control.cut(Cut::By(Ending::LeaseOver));
        self.shared.controls().remove(&self.token);
        self.shared.logs.end(self.token);
        let last_word = self.last_word.take().unwrap_or_else(|| match self.started_at {
            0 => self.refused(Refusal::Draining),
            _ => self.lost("the service dropped the handler before it had returned"),
        });
        self.shared.progress.send(last_word).ok();
    }
}

fn describe(error: &(dyn Error + 'static)) -> String {
    let chain = iter::successors(Some(error), |&error| error.source()).take(SOURCES_MAX);
    Vec::from_iter(chain.map(ToString::to_string)).join(": ")
}

fn panic_message(panic: &(dyn Any + Send)) -> &str {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("no message")
}
