//! The node's part in one attempt, from its lease to its result.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tickd_proto::finished::Outcome;
use tickd_proto::lease::Work;
use tickd_proto::{Command, Finished, HttpRequest, Lease};
use tickd_sdk::clock;
use tickd_sdk::exchange::{Gathered, blame_item, blocking};
use tickd_sdk::executor::{Assignment, Progress};
use tickd_sdk::logs::LiveLog;
use tokio::sync::mpsc;

use super::call::Call;
use super::output::Output;
use super::prepare::{Given, PrepareError, Prepared, prepare};
use super::verdict::{self, Verdict};
use super::{Context, container, environment, request};
use crate::watchdog::{End, Exit, Notice, Obstacle, Tenure};

pub(super) struct Attempt {
    pub context: Arc<Context>,
    pub token: u64,
    pub log: Arc<LiveLog>,
    pub notices: mpsc::UnboundedReceiver<Notice>,
    pub tenure: Tenure,
    pub has_started: bool,
}

impl Attempt {
    pub(super) async fn run(mut self, assignment: Assignment) {
        let run = assignment.lease.run_id;
        tracing::debug!(%run, fencing_token = self.token, "attempt starts");
        let verdict = self.work_and_probe(assignment).await;
        let Attempt { context, token, .. } = self;
        context.watchdog.forget(token);
        context.logs.end(token);
        verdict.log(run, token);
        let progress = match verdict {
            Verdict::Refused(reason) => Progress::Refused { token, reason },
            Verdict::Unfetched(refused) => Progress::Unfetched { token, refused },
            Verdict::Finished(finished) => Progress::Finished { token, finished },
        };
        context.progress.send(progress).ok();
    }

    async fn work_and_probe(&mut self, mut assignment: Assignment) -> Verdict {
        if let Err(error) = self.context.policy.enforce(&mut assignment.lease) {
            return verdict::unstartable(error);
        }
        let (mut work, mut probe) = (assignment.lease.work.take(), assignment.lease.probe.take());
        if let Some(Err(error)) = probe.as_ref().map(|probe| self.prepare_probe(probe)) {
            return verdict::unstartable(format!("cannot use the probe's `log_match`: {error}"));
        }
        let _installed = match &assignment.lease.package {
            Some(package) => match self.install(package, &mut work, &mut probe).await {
                Ok(installed) => Some(installed),
                Err(verdict) => return verdict,
            },
            None => None,
        };
        let gathered = match work {
            Some(Work::Failure(_)) => Ok(Gathered::default()),
            _ => self.gather(&mut assignment.lease).await,
        };
        let gathered = match gathered {
            Ok(gathered) => gathered,
            Err(verdict) => return *verdict,
        };
        let assignment = Arc::new(assignment);
        let verdict = match (self.work(assignment.clone(), work, gathered).await, probe) {
            (Verdict::Finished(work), Some(probe)) if work.outcome() == Outcome::Succeeded => {
                Verdict::Finished(self.probe(&assignment, probe, work).await)
            }
            (verdict, _) => verdict,
        };
        match (verdict, environment::item(&assignment.lease)) {
            (Verdict::Finished(finished), Some(item)) => {
                let error = finished.error.map(|error| blame_item(&error, item));
                Verdict::Finished(Finished { error, ..finished })
            }
            (verdict, _) => verdict,
        }
    }

    async fn work(
        &mut self,
        assignment: Arc<Assignment>,
        work: Option<Work>,
        gathered: Gathered,
    ) -> Verdict {
        match work {
            Some(Work::Command(command)) => {
                self.run_command(assignment, command, Given::Work(gathered)).await
            }
            Some(Work::Container(container)) => {
                let (context, own) = (self.context.clone(), assignment.clone());
                let prepare = move || container::prepare(&context, &own, &container, gathered);
                let prepared = blocking(prepare).await;
                self.launch(assignment, prepared, None).await.unwrap_or_else(verdict::unstartable)
            }
            Some(Work::Http(request)) => {
                let lease = &assignment.lease;
                let mut facts = environment::facts(&self.context, lease);
                // Not for a probe, to which a server would replay its answer to the work.
                facts.insert("IDEMPOTENCY_KEY".into(), lease.idempotency_key.clone());
                self.call(lease, &request, facts).await
            }
            Some(Work::Failure(error)) => verdict::unstartable(error),
            _ => {
                let Some(keys) = gathered.keys else {
                    return Verdict::Refused("the node does not know this kind of task".into());
                };
                let (exchange, started_at) = (self.context.exchange.clone(), clock::unix_ms());
                let product =
                    blocking(move || exchange.balance_by_size(&assignment.lease, &keys)).await;
                let finished =
                    verdict::finished(Outcome::Succeeded, None, started_at..clock::unix_ms());
                verdict::with_product(Verdict::Finished(finished), product.map(Some))
            }
        }
    }

    pub(super) async fn run_command(
        &mut self,
        assignment: Arc<Assignment>,
        command: Command,
        given: Given,
    ) -> Verdict {
        let (context, own) = (self.context.clone(), assignment.clone());
        let (prepared, command) =
            blocking(move || (prepare(&context, &own, &command, given), command)).await;
        self.launch(assignment, prepared, Some(&command)).await.unwrap_or_else(verdict::unstartable)
    }

    pub(super) async fn call(
        &mut self,
        lease: &Lease,
        request: &HttpRequest,
        facts: BTreeMap<String, String>,
    ) -> Verdict {
        let built = match (self.tenure.cause(), request::build(request, facts)) {
            (Some(cause), _) => return verdict::not_started(Obstacle::CutShort(cause), None),
            (None, Err(error)) => return verdict::unstartable(error),
            (None, Ok(built)) => built,
        };
        self.report_start(clock::unix_ms());
        let call = Call::new(&request.accept, self.log.clone());
        let timeout = lease.timeout_ms.map(Duration::from_millis);
        Verdict::Finished(call.make(built, &self.tenure, timeout).await)
    }

    /// Has the watchdog run a command or a container.
    async fn launch(
        &mut self,
        assignment: Arc<Assignment>,
        prepared: Result<Prepared, PrepareError>,
        command: Option<&Command>,
    ) -> Result<Verdict, PrepareError> {
        let Prepared { payload, limits, owner, standard_files, pipe, files, stage } = prepared?;
        let mut output =
            Output::new(pipe, self.log.clone()).map_err(PrepareError::StandardFiles)?;
        self.context.watchdog.launch(self.token, payload, standard_files);

        let (started_at, end) = self.attend(&mut output).await;

        let is_clean = matches!(end, Some(End::Exited { exit: Exit::Code(0), cause: None, .. }));
        let exchange = self.context.exchange.clone();
        // The files are dropped in there too, since removing them blocks.
        let (output, result, product) = blocking(move || {
            output.store_rest();
            let result = files.read_output(owner);
            let product = match is_clean && result.is_ok() {
                true => stage.seal(&exchange, &assignment.lease, owner),
                false => Ok(None),
            };
            (output, result, product)
        })
        .await;
        if limits.keep_children
            && let Err(error) = output.discard_from_now_on(&self.context.inherited)
        {
            tracing::warn!("cannot start `cat` to read what a task's kept children print: {error}");
        }
        Ok(match end {
            Some(End::Exited { exit, cause, at_ms }) => verdict::with_product(
                verdict::exited(exit, cause, limits, result, started_at..at_ms),
                product,
            ),
            Some(End::NotStarted(obstacle)) => verdict::not_started(obstacle, command),
            Some(End::Unstartable(error)) => verdict::unstartable(error),
            Some(End::Untraceable(error)) => verdict::lost(error, started_at),
            None => verdict::lost("the node killed the task because its watchdog died", started_at),
        })
    }

    /// The start of a probe is not another start of the attempt.
    fn report_start(&mut self, at_ms: i64) {
        if !std::mem::replace(&mut self.has_started, true) {
            self.context.progress.send(Progress::Started { token: self.token, at_ms }).ok();
        }
    }

    /// Stores output until the attempt ends. Returns when it started, and how it ended if the
    /// watchdog lived to tell.
    async fn attend(&mut self, output: &mut Output) -> (i64, Option<End>) {
        let mut started_at = clock::unix_ms();
        loop {
            tokio::select! {
                biased;
                notice = self.notices.recv() => match notice {
                    Some(Notice::Started { at_ms, .. }) => {
                        started_at = at_ms;
                        self.report_start(at_ms);
                    }
                    Some(Notice::Ended(end)) => return (started_at, Some(end)),
                    None => return (started_at, None),
                },
                data = output.next() => output.store(data).await,
            }
        }
    }
}
