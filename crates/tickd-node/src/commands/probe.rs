//! Lets a probe decide about work that has succeeded.

use std::sync::Arc;

use regex_lite::Regex;
use tickd_proto::finished::Outcome;
use tickd_proto::probe::Test;
use tickd_proto::{Finished, Probe, Refused};
use tickd_sdk::clock;
use tickd_sdk::exchange::blocking;
use tickd_sdk::executor::Assignment;

use super::attempt::Attempt;
use super::environment;
use super::prepare::Given;
use super::verdict::{self, Verdict};

impl Attempt {
    /// Comes before the work, since a log is searched as it is written.
    pub(super) fn prepare_probe(&self, probe: &Probe) -> Result<(), regex_lite::Error> {
        if let Some(Test::LogMatch(pattern)) = &probe.test {
            self.log.search_for(Regex::new(pattern)?);
        }
        Ok(())
    }

    pub(super) async fn probe(
        &mut self,
        task: &Assignment,
        probe: Probe,
        work: Finished,
    ) -> Finished {
        let mut lease = task.lease.clone();
        (lease.timeout_ms, lease.start_by) = (probe.timeout_ms, None);
        let (servers, authority) = (task.servers.clone(), task.authority.clone());
        let assignment = Arc::new(Assignment { lease, servers, authority, ..*task });
        let log = self.log.clone();
        let verdict = match probe.test {
            Some(Test::LogMatch(pattern)) => match blocking(move || log.finish_search()).await {
                true => return work,
                false => verdict::unstartable(format!("no line of the log matches `{pattern}`")),
            },
            Some(Test::Command(command)) => {
                blocking(move || log.note("probe")).await;
                self.run_command(assignment, command, Given::Probe(work.output.clone())).await
            }
            Some(Test::Http(request)) => {
                blocking(move || log.note("probe")).await;
                let facts = environment::facts(&self.context, &assignment.lease);
                self.call(&assignment.lease, &request, facts).await
            }
            None => verdict::unstartable("the node does not know this kind of probe"),
        };
        conclude(work, verdict)
    }
}

/// The exit code and the result stay those of the work.
fn conclude(work: Finished, probe: Verdict) -> Finished {
    let (outcome, error) = match probe {
        // A refusal would have the work, which is done, started again elsewhere.
        Verdict::Refused(reason) | Verdict::Unfetched(Refused { reason, .. }) => {
            (Outcome::Lost, Some(reason))
        }
        Verdict::Finished(finished) => (finished.outcome(), finished.error),
    };
    let error = error.map(|error| match outcome {
        Outcome::Lost => format!("the work is done, but its probe gave no verdict: {error}"),
        _ => format!("the probe failed: {error}"),
    });
    let Finished { exit_code, output, product, started_at, .. } = work;
    Finished {
        exit_code,
        output,
        product: product.filter(|_| outcome == Outcome::Succeeded),
        ..verdict::finished(outcome, error, started_at..clock::unix_ms())
    }
}
