//! Routes for runs, their attempts and their logs.

use axum::Json;
use axum::response::IntoResponse;
use tickd_api::rest::{
    AttemptRecord, AttemptsQuery, Backfill, Backfilled, Intervene, LogsQuery, Page, ReadQuery,
    Rerun, Run, RunAttemptsQuery, RunsQuery, StartRun,
};
use tickd_core::{Intervention, Key, Name};
use utoipa_axum::routes;

use super::extract::{Asked, At, Sent};
use super::reply::{Created, Reply, download};
use super::{Ops, Routes};
use crate::error::Error;

pub(super) fn routes() -> Routes {
    Routes::default()
        .routes(routes!(list_runs_of_job, start_run))
        .routes(routes!(backfill))
        .routes(routes!(list_runs))
        .routes(routes!(get_run))
        .routes(routes!(cancel_run))
        .routes(routes!(pause_run))
        .routes(routes!(resume_run))
        .routes(routes!(skip_run))
        .routes(routes!(release_run))
        .routes(routes!(rerun))
        .routes(routes!(list_attempts))
        .routes(routes!(list_attempts_of_run))
        .routes(routes!(get_log))
}

/// Lists a job's runs, newest first.
#[utoipa::path(
    get, path = "/v1/namespaces/{namespace}/jobs/{name}/runs", tag = "runs",
    params(RunsQuery),
    responses((status = 200, body = Page<Run>)),
)]
async fn list_runs_of_job(
    ops: Ops,
    At(job): At<Key>,
    Asked(query): Asked<RunsQuery>,
) -> Reply<Page<Run>> {
    ops.runs_of_job(job, query).await.map(Json)
}

/// Starts a run now. If the job forbids that, the run is `skipped` and says why.
#[utoipa::path(
    post, path = "/v1/namespaces/{namespace}/jobs/{name}/runs", tag = "runs",
    request_body = Option<StartRun>,
    responses((status = 201, body = Run)),
)]
async fn start_run(ops: Ops, At(job): At<Key>, sent: Sent) -> Result<Created<Run>, Error> {
    ops.start_run(sent.write, job, sent.json()?).await.map(Created)
}

/// Starts a run for each slot of a range in the past.
#[utoipa::path(
    post, path = "/v1/namespaces/{namespace}/jobs/{name}/backfill", tag = "runs",
    request_body = Backfill,
    responses((status = 200, body = Backfilled)),
)]
async fn backfill(ops: Ops, At(job): At<Key>, sent: Sent) -> Reply<Backfilled> {
    ops.backfill(sent.write, job, sent.json()?).await.map(Json)
}

/// Lists a namespace's runs, newest first. With `trigger=rerun`, this is the rerun log.
#[utoipa::path(
    get, path = "/v1/namespaces/{namespace}/runs", tag = "runs",
    params(RunsQuery),
    responses((status = 200, body = Page<Run>)),
)]
async fn list_runs(
    ops: Ops,
    At(namespace): At<Name>,
    Asked(query): Asked<RunsQuery>,
) -> Reply<Page<Run>> {
    ops.runs(namespace, query).await.map(Json)
}

/// Shows a run.
#[utoipa::path(
    get, path = "/v1/runs/{id}", tag = "runs",
    params(ReadQuery),
    responses((status = 200, body = Run)),
)]
async fn get_run(ops: Ops, At(id): At<String>, Asked(query): Asked<ReadQuery>) -> Reply<Run> {
    ops.run(&id, query).await.map(Json)
}

/// Cancels a run, or one task or group of it.
#[utoipa::path(
    post, path = "/v1/runs/{id}/cancel", tag = "runs",
    request_body = Option<Intervene>,
    responses((status = 200, body = Run)),
)]
async fn cancel_run(ops: Ops, At(id): At<String>, sent: Sent) -> Reply<Run> {
    ops.intervene(sent.write, &id, Intervention::Cancel, sent.json()?).await.map(Json)
}

/// Holds back what has not started, in a run or in one task or group of it.
#[utoipa::path(
    post, path = "/v1/runs/{id}/pause", tag = "runs",
    request_body = Option<Intervene>,
    responses((status = 200, body = Run)),
)]
async fn pause_run(ops: Ops, At(id): At<String>, sent: Sent) -> Reply<Run> {
    ops.intervene(sent.write, &id, Intervention::Pause, sent.json()?).await.map(Json)
}

/// Lets what was paused start.
#[utoipa::path(
    post, path = "/v1/runs/{id}/resume", tag = "runs",
    request_body = Option<Intervene>,
    responses((status = 200, body = Run)),
)]
async fn resume_run(ops: Ops, At(id): At<String>, sent: Sent) -> Reply<Run> {
    ops.intervene(sent.write, &id, Intervention::Resume, sent.json()?).await.map(Json)
}

/// Skips a run, or one task or group of it.
#[utoipa::path(
    post, path = "/v1/runs/{id}/skip", tag = "runs",
    request_body = Option<Intervene>,
    responses((status = 200, body = Run)),
)]
async fn skip_run(ops: Ops, At(id): At<String>, sent: Sent) -> Reply<Run> {
    ops.intervene(sent.write, &id, Intervention::Skip, sent.json()?).await.map(Json)
}

/// Gives up on the run's leases on nodes that are down, without waiting for them to expire.
#[utoipa::path(
    post, path = "/v1/runs/{id}/release", tag = "runs",
    responses((status = 200, body = Run)),
)]
async fn release_run(ops: Ops, At(id): At<String>, sent: Sent) -> Reply<Run> {
    ops.release(sent.bare()?, &id).await.map(Json)
}

/// Runs a finished run again, whole or in part, and returns the new run.
#[utoipa::path(
    post, path = "/v1/runs/{id}/rerun", tag = "runs",
    request_body = Option<Rerun>,
    responses((status = 201, body = Run)),
)]
async fn rerun(ops: Ops, At(id): At<String>, sent: Sent) -> Result<Created<Run>, Error> {
    ops.rerun(sent.write, &id, sent.json()?).await.map(Created)
}

/// Searches the execution log.
#[utoipa::path(
    get, path = "/v1/namespaces/{namespace}/attempts", tag = "runs",
    params(AttemptsQuery),
    responses((status = 200, body = Page<AttemptRecord>)),
)]
async fn list_attempts(
    ops: Ops,
    At(namespace): At<Name>,
    Asked(query): Asked<AttemptsQuery>,
) -> Reply<Page<AttemptRecord>> {
    ops.attempts(namespace, query).await.map(Json)
}

/// Lists a run's attempts, oldest first.
#[utoipa::path(
    get, path = "/v1/runs/{id}/attempts", tag = "runs",
    params(RunAttemptsQuery),
    responses((status = 200, body = Page<AttemptRecord>)),
)]
async fn list_attempts_of_run(
    ops: Ops,
    At(id): At<String>,
    Asked(query): Asked<RunAttemptsQuery>,
) -> Reply<Page<AttemptRecord>> {
    ops.attempts_of_run(&id, query).await.map(Json)
}

/// Sends a task's own output. If its node goes down meanwhile, the connection is cut short.
#[utoipa::path(
    get, path = "/v1/runs/{id}/logs", tag = "runs",
    params(LogsQuery),
    responses((status = 200, content_type = "application/octet-stream")),
)]
async fn get_log(
    ops: Ops,
    At(id): At<String>,
    Asked(query): Asked<LogsQuery>,
) -> Result<impl IntoResponse, Error> {
    ops.log(&id, query).await.map(download)
}
