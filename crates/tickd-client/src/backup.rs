//! Restoring a backup, which is streamed from its file.

use std::path::Path;

use futures_util::{TryFutureExt, TryStreamExt};
use http_body::Frame;
use http_body_util::StreamBody;
use reqwest::Body;
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use tickd_api::rest::{IDEMPOTENCY_KEY_HEADER, OLD_CLUSTER_KEY_HEADER, Restored};
use tokio::fs::File;
use tokio_util::io::ReaderStream;

use crate::client::{header, random_key};
use crate::route::Route;
use crate::{Client, Error, WriteOptions};

const CHUNK_BYTES: usize = 256 << 10;

impl Client {
    /// `old_key` is the cluster key that the backup's secrets are sealed under. `progress` is told
    /// how many bytes have been sent, and starts again if another replica must be tried.
    pub async fn restore_backup(
        &self,
        file: &Path,
        old_key: Option<&str>,
        options: &WriteOptions,
        progress: impl Fn(u64) + Clone + Send + Sync + 'static,
    ) -> Result<Restored, Error> {
        let key = options.idempotency_key.clone().map_or_else(random_key, Ok)?;
        let mut headers = HeaderMap::new();
        headers.insert(IDEMPOTENCY_KEY_HEADER, header(&key).ok_or(Error::IdempotencyKey)?);
        if let Some(old_key) = old_key {
            let mut old_key = header(old_key).ok_or(Error::OldKey)?;
            old_key.set_sensitive(true);
            headers.insert(OLD_CLUSTER_KEY_HEADER, old_key);
        }
        let build = |url| {
            let request = self.http.post(url).headers(headers.clone());
            let request = request.header(CONTENT_TYPE, "application/octet-stream");
            request.body(body_of(file, progress.clone()))
        };
        Ok(serde_json::from_slice(&self.fetch(&Route::v1("backup"), Some(&key), build).await?)?)
    }
}

pub(crate) fn body_of(file: &Path, progress: impl Fn(u64) + Send + Sync + 'static) -> Body {
    let opening = File::open(file.to_owned());
    let chunks = opening.map_ok(|file| ReaderStream::with_capacity(file, CHUNK_BYTES));
    let mut sent = 0;
    Body::wrap(StreamBody::new(chunks.try_flatten_stream().map_ok(move |chunk| {
        sent += chunk.len() as u64;
        progress(sent);
        Frame::data(chunk)
    })))
}
