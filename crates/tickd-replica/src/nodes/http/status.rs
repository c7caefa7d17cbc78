//! The `status` call, which also renews, cancels and settles.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};
use tickd_core::keeper::remote::{Condition, Listed, Notices};
use tickd_core::query::http_handler_feature;
use tickd_core::{FencingToken, State};
use tickd_limits::{HTTP_NODE_CAPACITY_MAX, OUTPUT_BYTES_MAX};
use tickd_proto::finished::Outcome;
use tickd_proto::report::Event;
use tickd_proto::{Finished, Hello, Refused};

use super::call::Call;

#[derive(Default, Serialize)]
pub(super) struct Ask {
    /// The one that the rest is meant for.
    incarnation: Option<String>,
    renew: Vec<Renewal>,
    cancel: Vec<FencingToken>,
    revoke: Vec<FencingToken>,
    settled: Vec<FencingToken>,
}

#[derive(Serialize)]
struct Renewal {
    fencing_token: FencingToken,
    deadline_ms: u64,
}

#[derive(Deserialize)]
pub(super) struct Status {
    pub(super) incarnation: String,
    clock_ms: u64,
    capacity: u32,
    #[serde(default)]
    pub(super) draining: bool,
    /// Their names, by their app's context.
    handlers: BTreeMap<String, BTreeSet<String>>,
    attempts: Vec<Attempt>,
}

#[derive(Deserialize)]
struct Attempt {
    fencing_token: FencingToken,
    run_id: String,
    state: AttemptState,
    deadline_ms: u64,
    started_at: Option<jiff::Timestamp>,
    finished_at: Option<jiff::Timestamp>,
    error: Option<String>,
    output: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum AttemptState {
    Refused,
    Running,
    Succeeded,
    Failed,
    Cancelled,
    Lost,
}

impl Call for Ask {
    const NAME: &str = "status";
    /// No other is made meanwhile, and a node that is silent for this long is offline.
    const TIMEOUT: Duration = Duration::from_secs(2);
    /// The outputs of a full node.
    const ANSWER_BYTES_MAX: usize = 64 << 20;
    type Answer = Status;
}

impl Ask {
    pub(super) fn new(incarnation: &str, notices: Notices) -> Ask {
        let Notices { renew, cancel, revoke, settled } = notices;
        let renewal =
            |(fencing_token, deadline)| Renewal { fencing_token, deadline_ms: millis(deadline) };
        let renew = renew.into_iter().map(renewal).collect();
        Ask { incarnation: Some(incarnation.to_owned()), renew, cancel, revoke, settled }
    }
}

impl Status {
    pub(super) fn clock(&self) -> Duration {
        Duration::from_millis(self.clock_ms)
    }

    /// What the node would have said, had it connected.
    pub(super) fn hello(&self, node: &str) -> Hello {
        let digest = digest(&SHA256, self.incarnation.as_bytes());
        let features = self.handlers.iter().flat_map(|(context, names)| {
            names.iter().map(|name| http_handler_feature(context.trim_end_matches('/'), name))
        });
        Hello {
            name: node.to_owned(),
            incarnation: u64::from_be_bytes(*digest.as_ref().first_chunk().expect("32 bytes")),
            capacity: self.capacity.min(HTTP_NODE_CAPACITY_MAX),
            features: features.collect(),
            ..Hello::default()
        }
    }

    pub(super) fn into_listed(self, state: &State) -> Vec<Listed<Event>> {
        let listed = self.attempts.into_iter().map(|attempt| Listed {
            token: attempt.fencing_token,
            // It serves only to file a result that comes too late.
            run_id: attempt.run_id.parse().unwrap_or(0),
            condition: attempt.condition(state),
        });
        listed.collect()
    }
}

impl Attempt {
    fn condition(self, state: &State) -> Condition<Event> {
        let unix_ms = |at: Option<_>| at.unwrap_or_else(jiff::Timestamp::now).as_millisecond();
        let (started_at, mut error, mut output) = (unix_ms(self.started_at), self.error, None);
        let outcome = match self.state {
            AttemptState::Refused => return Condition::Ended(refused(error)),
            AttemptState::Running => {
                let lease_ms =
                    state.lease(self.fencing_token).map_or(0, |it| it.length.0.unsigned_abs());
                let [lease, deadline] = [lease_ms, self.deadline_ms].map(Duration::from_millis);
                return Condition::Running { started_at_ms: started_at, lease, deadline };
            }
            AttemptState::Succeeded
                if self.output.as_deref().map_or(0, str::len) > OUTPUT_BYTES_MAX =>
            {
                error = Some(format!("the output is over the limit of {OUTPUT_BYTES_MAX} bytes"));
                Outcome::Failed
            }
            AttemptState::Succeeded => {
                output = self.output;
                Outcome::Succeeded
            }
            AttemptState::Failed => Outcome::Failed,
            AttemptState::Cancelled => Outcome::Stopped,
            AttemptState::Lost => Outcome::Lost,
        };
        Condition::Ended(Event::Finished(Finished {
            outcome: outcome.into(),
            started_at,
            finished_at: unix_ms(self.finished_at).max(started_at),
            error,
            output,
            ..Finished::default()
        }))
    }
}

pub(super) fn refused(reason: Option<String>) -> Event {
    Event::Refused(Refused { reason: reason.unwrap_or_default(), unfetched: None })
}

pub(super) fn millis(reading: Duration) -> u64 {
    reading.as_millis().try_into().unwrap_or(u64::MAX)
}
