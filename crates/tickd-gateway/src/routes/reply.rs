//! Turns what operations return into responses.

use axum::Json;
use axum::body::Body;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::stream::BoxStream;
use serde::Serialize;
use tickd_api::rest::{
    AppResource, CalendarResource, ChannelResource, Code, JobResource, NamespaceResource,
    NodeResource, PackageResource, Problem, SecretResource, TaskResource,
};

use crate::error::Error;
use crate::operations::Saved;

pub(super) const PROBLEM_JSON: &str = "application/problem+json";
/// An election takes less, and so does the next turn of a token that asks too often.
const RETRY_AFTER_SECONDS: u16 = 1;

pub(super) type Reply<T> = Result<Json<T>, Error>;

/// A resource, with its revision as the `ETag`.
pub(super) struct Tagged<T>(pub(super) T);

trait Revised: Serialize {
    fn revision(&self) -> u64;
}

macro_rules! revised {
    ($($resource:ty),*) => {$(
        impl Revised for $resource {
            fn revision(&self) -> u64 {
                self.revision
            }
        }
    )*};
}

revised!(
    NamespaceResource,
    NodeResource,
    AppResource,
    CalendarResource,
    ChannelResource,
    JobResource,
    PackageResource,
    TaskResource,
    SecretResource
);

impl<T: Revised> IntoResponse for Tagged<T> {
    fn into_response(self) -> Response {
        ([(header::ETAG, format!("\"{}\"", self.0.revision()))], Json(self.0)).into_response()
    }
}

impl<T: Revised> IntoResponse for Saved<T> {
    fn into_response(self) -> Response {
        let status = if self.created { StatusCode::CREATED } else { StatusCode::OK };
        (status, Tagged(self.resource)).into_response()
    }
}

pub(super) struct Created<T>(pub(super) T);

impl<T: Serialize> IntoResponse for Created<T> {
    fn into_response(self) -> Response {
        (StatusCode::CREATED, Json(self.0)).into_response()
    }
}

/// Bytes that are sent as they come. An error among them cuts the connection short.
pub(super) fn download(chunks: BoxStream<'static, Result<Bytes, Error>>) -> Response {
    ([(header::CONTENT_TYPE, "application/octet-stream")], Body::from_stream(chunks))
        .into_response()
}

pub(super) fn deleted((): ()) -> StatusCode {
    StatusCode::NO_CONTENT
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let problem = Problem::from(self);
        let status = StatusCode::from_u16(problem.status).expect("every code has a valid status");
        let content_type = [(header::CONTENT_TYPE, PROBLEM_JSON)];
        let mut response = (status, content_type, Json(&problem)).into_response();
        let headers = response.headers_mut();
        match problem.code {
            Code::Unauthenticated => {
                headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
            }
            Code::NoQuorum | Code::Overloaded | Code::RateLimited => {
                headers.insert(header::RETRY_AFTER, RETRY_AFTER_SECONDS.into());
            }
            Code::Internal => tracing::error!("a request failed: {problem}"),
            _ => {}
        }
        response
    }
}
