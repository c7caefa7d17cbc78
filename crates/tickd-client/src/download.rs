//! What is received as a stream of bytes: a task's log, one of its files, or a backup.

use bytes::Bytes;
use reqwest::{Response, Url};
use serde::Serialize;
use tickd_api::rest::{FileQuery, LogsQuery};

use crate::route::Route;
use crate::{Client, Error, Silence};

/// A log, a file or a backup that is being received.
#[derive(Debug)]
pub struct Download {
    what: &'static str,
    client: Client,
    server: Url,
    response: Response,
}

impl Client {
    /// With `follow`, this waits for the attempt to start, however long that takes.
    pub async fn logs(&self, run: &str, query: &LogsQuery) -> Result<Download, Error> {
        self.download("log", Route::run(run).then("logs"), query).await
    }

    /// One of the [files](Client::files) that a task left as its result.
    pub async fn file(&self, run: &str, query: &FileQuery) -> Result<Download, Error> {
        self.download("file", Route::run(run).then("file"), query).await
    }

    /// The backup holds every write that was acknowledged before this call.
    pub async fn save_backup(&self) -> Result<Download, Error> {
        self.download("backup", Route::v1("backup"), &()).await
    }

    async fn download(
        &self,
        what: &'static str,
        route: Route<'_>,
        query: &(impl Serialize + Sync),
    ) -> Result<Download, Error> {
        let build = |url| self.http.get(url).query(query);
        let keep = |response| std::future::ready(Ok(response));
        let (response, server) = self.send(&route, None, build, keep).await?;
        Ok(Download { what, client: self.clone(), server: server.clone(), response })
    }
}

impl Download {
    /// The next bytes, or `None` at the end.
    pub async fn next_chunk(&mut self) -> Result<Option<Bytes>, Error> {
        let chunk = async { self.response.chunk().await.map_err(Silence::of) };
        let chunk = self.client.while_alive(&self.server, chunk).await;
        chunk.map_err(|cause| Error::Interrupted { what: self.what, cause })
    }
}
