//! Routes for the shards of parallel tasks, and for what tasks deliver.

use axum::Json;
use axum::response::IntoResponse;
use tickd_api::rest::{
    FileQuery, FilesQuery, Output, OutputQuery, Page, ResultFile, Shard, ShardsQuery,
};
use utoipa_axum::routes;

use super::extract::{Asked, At};
use super::reply::{Reply, download};
use super::{Ops, Routes};
use crate::error::Error;

pub(super) fn routes() -> Routes {
    Routes::default()
        .routes(routes!(list_shards))
        .routes(routes!(get_output))
        .routes(routes!(list_files))
        .routes(routes!(get_file))
}

/// Lists the shards of a parallel task, in order.
#[utoipa::path(
    get, path = "/v1/runs/{id}/shards", tag = "runs",
    params(ShardsQuery),
    responses((status = 200, body = Page<Shard>)),
)]
async fn list_shards(
    ops: Ops,
    At(id): At<String>,
    Asked(query): Asked<ShardsQuery>,
) -> Reply<Page<Shard>> {
    ops.shards(&id, query).await.map(Json)
}

/// Shows a task's result.
#[utoipa::path(
    get, path = "/v1/runs/{id}/output", tag = "runs",
    params(OutputQuery),
    responses((status = 200, body = Output)),
)]
async fn get_output(
    ops: Ops,
    At(id): At<String>,
    Asked(query): Asked<OutputQuery>,
) -> Reply<Output> {
    ops.output(&id, query).await.map(Json)
}

/// Lists the files that a task left, as its nodes have them.
#[utoipa::path(
    get, path = "/v1/runs/{id}/files", tag = "runs",
    params(FilesQuery),
    responses((status = 200, body = Page<ResultFile>)),
)]
async fn list_files(
    ops: Ops,
    At(id): At<String>,
    Asked(query): Asked<FilesQuery>,
) -> Reply<Page<ResultFile>> {
    ops.files(&id, query).await.map(Json)
}

/// Sends one of a task's files. If its node goes down meanwhile, the connection is cut short.
#[utoipa::path(
    get, path = "/v1/runs/{id}/file", tag = "runs",
    params(FileQuery),
    responses((status = 200, content_type = "application/octet-stream")),
)]
async fn get_file(
    ops: Ops,
    At(id): At<String>,
    Asked(query): Asked<FileQuery>,
) -> Result<impl IntoResponse, Error> {
    ops.file(&id, query).await.map(download)
}
