//! The `start` call.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tickd_core::Timestamp;
use tickd_proto::{Handler, Lease};
use tokio::time::sleep;

use super::call::{Call, CallError, Endpoint};

/// A service starts each token once, so it does no harm to ask again.
const TRIES: usize = 3;
const RETRY_PAUSE: Duration = Duration::from_millis(250);

/// When, by the service's clock, an attempt must start and end.
pub(super) struct Terms {
    pub(super) incarnation: String,
    pub(super) start_by_ms: u64,
    pub(super) deadline_ms: u64,
    pub(super) servers: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct Start {
    incarnation: String,
    fencing_token: u64,
    start_by_ms: u64,
    deadline_ms: u64,
    timeout_ms: Option<u64>,
    kill_grace_ms: u64,
    handler: String,
    namespace: String,
    app: String,
    job: String,
    task: String,
    run_id: String,
    attempt: u32,
    scheduled_time: String,
    data_time: String,
    data_date: String,
    idempotency_key: String,
    params: BTreeMap<String, String>,
    env: BTreeMap<String, String>,
    inputs: BTreeMap<String, Value>,
    servers: Vec<String>,
    access_token: String,
}

#[derive(Deserialize)]
pub(super) struct Answer {
    pub(super) accepted: bool,
    pub(super) reason: Option<String>,
}

impl Call for Start {
    const NAME: &str = "start";
    const TIMEOUT: Duration = Duration::from_millis(1500);
    const ANSWER_BYTES_MAX: usize = 64 << 10;
    type Answer = Answer;
}

impl Start {
    pub(super) fn new(lease: Lease, handler: Handler, terms: Terms) -> Start {
        let instant = |unix_ms| format!("{:.3}", jiff::Timestamp::from(Timestamp(unix_ms)));
        let texts = lease.inputs.into_iter().map(|(path, text)| (path, Value::String(text)));
        let lists = lease
            .listed_inputs
            .into_iter()
            .filter_map(|(path, list)| Some((path, serde_json::from_str(&list).ok()?)));
        Start {
            incarnation: terms.incarnation,
            fencing_token: lease.token,
            start_by_ms: terms.start_by_ms,
            deadline_ms: terms.deadline_ms,
            timeout_ms: lease.timeout_ms,
            kill_grace_ms: lease.kill_grace_ms,
            handler: handler.name,
            namespace: lease.namespace,
            app: lease.app,
            job: lease.job,
            task: lease.task,
            run_id: lease.run_id.to_string(),
            attempt: lease.attempt,
            scheduled_time: instant(lease.scheduled_time),
            data_time: instant(lease.data_time),
            data_date: lease.data_date,
            idempotency_key: lease.idempotency_key,
            params: lease.params,
            env: handler.env,
            inputs: texts.chain(lists).collect(),
            servers: terms.servers,
            access_token: lease.access_token,
        }
    }

    pub(super) async fn offer(&self, to: &Endpoint, context: &str) -> Result<Answer, CallError> {
        for _ in 1..TRIES {
            match to.call(context, self).await {
                Ok(answer) => return Ok(answer),
                Err(_) => sleep(RETRY_PAUSE).await,
            }
        }
        to.call(context, self).await
    }
}
