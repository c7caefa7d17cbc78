//! The client, and the few shapes of request that all its methods come down to.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue, IF_MATCH};
use reqwest::{ClientBuilder, Method, RequestBuilder, Url};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tickd_api::rest::{DeleteQuery, IDEMPOTENCY_KEY_HEADER};

use crate::route::Route;
use crate::{ConfigError, Error};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// For a server that is alive but never finishes a request. A frozen one is noticed far sooner.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(120);
/// Less than the time for which a replica keeps an idle connection.
const IDLE_TIMEOUT: Duration = Duration::from_secs(20);

/// A connection to a cluster. Clones share it.
#[derive(Clone, Debug)]
pub struct Client {
    pub(crate) http: reqwest::Client,
    pub(crate) servers: Arc<[Url]>,
    /// The index of the server that answered last, and is asked first.
    pub(crate) preferred: Arc<AtomicUsize>,
}

/// What any write may carry.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct WriteOptions {
    /// Writes with the same key happen once. Without one, each call makes its own.
    pub idempotency_key: Option<String>,
    /// For a put, a patch or a delete: go ahead only if the resource is at this revision.
    pub if_revision: Option<u64>,
}

impl Client {
    /// `servers` are the URLs of any of the cluster's replicas. For `https://`, it trusts the public
    /// authorities and the machine's own.
    pub fn new(servers: &[impl AsRef<str>], token: &str) -> Result<Self, ConfigError> {
        let is_plain = servers.iter().all(|server| server.as_ref().starts_with("http://"));
        let builder = if is_plain { tickd_http::plain_builder() } else { tickd_http::builder() };
        Self::build(builder, servers, token)
    }

    /// Trusts only the cluster's own `authority`, which is the text of its `ca.crt`.
    pub fn with_authority(
        servers: &[impl AsRef<str>],
        token: &str,
        authority: &str,
    ) -> Result<Self, ConfigError> {
        let builder = tickd_http::private_builder(authority).map_err(ConfigError::Authority)?;
        Self::build(builder, servers, token)
    }

    fn build(
        builder: ClientBuilder,
        servers: &[impl AsRef<str>],
        token: &str,
    ) -> Result<Self, ConfigError> {
        let servers: Arc<[Url]> =
            servers.iter().map(|server| parse_url(server.as_ref())).collect::<Result<_, _>>()?;
        if servers.is_empty() {
            return Err(ConfigError::NoServer);
        }
        let mut bearer = header(&format!("Bearer {token}")).ok_or(ConfigError::Token)?;
        bearer.set_sensitive(true);
        let http = builder
            .pool_idle_timeout(IDLE_TIMEOUT)
            .connect_timeout(CONNECT_TIMEOUT)
            .default_headers(HeaderMap::from_iter([(AUTHORIZATION, bearer)]))
            .build()
            .map_err(|error| ConfigError::Http(error.to_string()))?;
        Ok(Self { http, servers, preferred: Arc::default() })
    }

    pub(crate) async fn get<T: DeserializeOwned>(
        &self,
        route: Route<'_>,
        query: &impl Serialize,
    ) -> Result<T, Error> {
        self.read(Method::GET, route, |request| request.query(query)).await
    }

    /// A request that changes nothing, whatever its method.
    pub(crate) async fn read<T: DeserializeOwned>(
        &self,
        method: Method,
        route: Route<'_>,
        fill: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<T, Error> {
        let build = |url| fill(self.http.request(method.clone(), url).timeout(REQUEST_TIMEOUT));
        Ok(serde_json::from_slice(&self.fetch(&route, None, build).await?)?)
    }

    pub(crate) async fn write<T: DeserializeOwned>(
        &self,
        method: Method,
        route: Route<'_>,
        body: &(impl Serialize + ?Sized),
        options: &WriteOptions,
    ) -> Result<T, Error> {
        let reply = self.change(method, route, options, |request| request.json(body)).await?;
        Ok(serde_json::from_slice(&reply)?)
    }

    /// A POST without a body.
    pub(crate) async fn act<T: DeserializeOwned>(
        &self,
        route: Route<'_>,
        options: &WriteOptions,
    ) -> Result<T, Error> {
        let reply = self.change(Method::POST, route, options, |request| request).await?;
        Ok(serde_json::from_slice(&reply)?)
    }

    pub(crate) async fn delete(
        &self,
        route: Route<'_>,
        query: Option<&DeleteQuery>,
        options: &WriteOptions,
    ) -> Result<(), Error> {
        let fill = |request: RequestBuilder| match query {
            Some(query) => request.query(query),
            None => request,
        };
        self.change(Method::DELETE, route, options, fill).await.map(drop)
    }

    pub(crate) async fn change(
        &self,
        method: Method,
        route: Route<'_>,
        options: &WriteOptions,
        fill: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Bytes, Error> {
        let key = options.idempotency_key.clone().map_or_else(random_key, Ok)?;
        let key_header = header(&key).ok_or(Error::IdempotencyKey)?;
        let build = |url| {
            let request = self.http.request(method.clone(), url).timeout(REQUEST_TIMEOUT);
            let request = fill(request).header(IDEMPOTENCY_KEY_HEADER, &key_header);
            match options.if_revision {
                Some(revision) => request.header(IF_MATCH, format!("\"{revision}\"")),
                None => request,
            }
        };
        self.fetch(&route, Some(&key), build).await
    }
}

fn parse_url(text: &str) -> Result<Url, ConfigError> {
    Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .filter(|url| url.username().is_empty() && url.query().is_none())
        .ok_or_else(|| ConfigError::Url(text.to_owned()))
}

pub(crate) fn header(text: &str) -> Option<HeaderValue> {
    HeaderValue::from_str(text).ok().filter(|_| text.is_ascii())
}

pub(crate) fn random_key() -> Result<String, Error> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| Error::Random(error.to_string()))?;
    Ok(hex::encode(bytes))
}
