//! Routes for backups. Their bodies are streamed, and have no limit on their size.

use axum::Json;
use axum::body::Body;
use axum::extract::Request;
use axum::response::IntoResponse;
use futures_util::StreamExt;
use ring::digest::{Context, Digest, SHA256};
use tickd_api::rest::{OLD_CLUSTER_KEY_HEADER, Restored};
use tickd_replica::Upload;
use tokio::time::timeout;
use utoipa_axum::routes;

use super::extract::{Asked, BODY_TIME_MAX, Nothing, unreadable, write_of};
use super::reply::{Reply, download};
use super::{Ops, Routes};
use crate::error::Error;

pub(super) fn routes() -> Routes {
    Routes::default().routes(routes!(save_backup, restore_backup))
}

/// Sends a backup of the state and its history. On a fault, the connection is cut short.
#[utoipa::path(
    get, path = "/v1/backup", tag = "cluster",
    responses((status = 200, content_type = "application/octet-stream")),
)]
async fn save_backup(ops: Ops, _: Asked<Nothing>) -> Result<impl IntoResponse, Error> {
    ops.save_backup().await.map(download)
}

/// Restores a backup into a cluster that has no jobs, and leaves the cluster paused.
#[utoipa::path(
    post, path = "/v1/backup", tag = "cluster",
    params((
        "Tickd-Old-Cluster-Key" = Option<String>, Header,
        description = "The cluster key that the backup's secrets are sealed under.",
    )),
    request_body(content_type = "application/octet-stream"),
    responses((status = 200, body = Restored)),
)]
async fn restore_backup(ops: Ops, _: Asked<Nothing>, request: Request) -> Reply<Restored> {
    let (parts, body) = request.into_parts();
    let (upload, digest) = receive(&ops, body).await?;
    let write = write_of(&parts, digest.as_ref())?;
    let old_key = parts.headers.get(OLD_CLUSTER_KEY_HEADER);
    let old_key = old_key.map(|key| String::from_utf8_lossy(key.as_bytes()));
    ops.restore_backup(&write, upload, old_key.as_deref()).await.map(Json)
}

/// Reads to the end even after a failure, since a client that is still sending would miss the answer.
async fn receive(ops: &Ops, body: Body) -> Result<(Upload, Digest), Error> {
    let mut upload = ops.receive_backup().await;
    let (mut chunks, mut digest) = (body.into_data_stream(), Context::new(&SHA256));
    let stalled = |_| Error::SlowBody(BODY_TIME_MAX.as_secs());
    while let Some(chunk) = timeout(BODY_TIME_MAX, chunks.next()).await.map_err(stalled)? {
        let chunk = chunk.map_err(|error| unreadable("body", &error))?;
        digest.update(&chunk);
        if let Ok(receiving) = &upload
            && let Err(error) = receiving.append(chunk).await
        {
            upload = Err(error.into());
        }
    }
    Ok((upload?, digest.finish()))
}
