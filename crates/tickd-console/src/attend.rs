//! What every page needs before it can answer: a session, a form that is its own, and a replica
//! that has caught up or knows that it has not.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{FromRequest, FromRequestParts, Path, Request, State};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{MethodFilter, MethodRouter, on};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tickd_api::rest::{Code, PageQuery};
use tickd_gateway::Error;
use tickd_limits::BODY_SECONDS_MAX;
use tokio::time::timeout;

use crate::fields::{Fields, unreadable};
use crate::links::HOME;
use crate::pages::problem;
use crate::visit::{MANY, ROWS_PER_PAGE, Visit, Visitor};
use crate::{Console, headers, links};

const BODY_TIME_MAX: Duration = Duration::from_secs(BODY_SECONDS_MAX);
const FORM_KEY_HEADER: &str = "tickd-form-key";

pub(crate) type Outcome = Result<Response, Error>;
/// Boxed, so that axum's machinery is compiled once and not for every page.
type Answer = Arc<dyn Fn(Visitor) -> BoxFuture<'static, Outcome> + Send + Sync>;

/// Answers a GET.
pub(crate) fn page<F>(answer: fn(Visitor) -> F) -> MethodRouter<Console>
where
    F: Future<Output = Outcome> + Send + 'static,
{
    route(MethodFilter::GET, Arc::new(move |visit| answer(visit).boxed()))
}

/// Answers a POST.
pub(crate) fn action<F>(answer: fn(Visitor) -> F) -> MethodRouter<Console>
where
    F: Future<Output = Outcome> + Send + 'static,
{
    route(MethodFilter::POST, Arc::new(move |visit| answer(visit).boxed()))
}

/// Answers both: it shows a form, and takes it back.
pub(crate) fn form<F>(answer: fn(Visitor) -> F) -> MethodRouter<Console>
where
    F: Future<Output = Outcome> + Send + 'static,
{
    page(answer).merge(action(answer))
}

/// Answers a script's POST whose body is too large to hold, and whose errors are REST's.
pub(crate) fn upload<F>(answer: fn(Visitor, Body) -> F) -> MethodRouter<Console>
where
    F: Future<Output = Outcome> + Send + 'static,
{
    on(MethodFilter::POST, async move |State(console): State<Console>, request: Request| {
        let (parts, body) = request.into_parts();
        let visit = match receive(console, Request::from_parts(parts, Body::empty())).await {
            Ok(visit) => Arc::new(visit),
            Err(refusal) => return *refusal,
        };
        let key = visit.headers.get(FORM_KEY_HEADER).and_then(|key| key.to_str().ok());
        if is_forged(&visit, key.unwrap_or_default()) {
            return problem::forged(&visit);
        }
        answer(visit, body).await.into_response()
    })
}

fn route(method: MethodFilter, answer: Answer) -> MethodRouter<Console> {
    on(method, async move |State(console): State<Console>, request: Request| {
        let visit = match receive(console, request).await {
            Ok(visit) => Arc::new(visit),
            Err(refusal) => return *refusal,
        };
        if visit.is_post && is_forged(&visit, visit.form.text("key")) {
            return problem::forged(&visit);
        }
        answer(visit.clone()).await.unwrap_or_else(|error| problem::page(&visit, error))
    })
}

fn is_forged(visit: &Visit, form_key: &str) -> bool {
    headers::is_foreign(&visit.headers) || !visit.session.owns_form(form_key)
}

async fn receive(console: Console, request: Request) -> Result<Visit, Box<Response>> {
    let Console { ops, access } = console;
    let (mut parts, body) = request.into_parts();
    let uri = parts.uri.clone();
    let is_post = parts.method == Method::POST;

    let cookie =
        headers::cookie(&parts.headers, &access.cookie_name()).unwrap_or_default().to_owned();
    let sign_in = || {
        let link = links::top("sign-in");
        let link = uri
            .path_and_query()
            .filter(|_| !is_post)
            .map_or(link.clone(), |it| link.with("next", format!("{HOME}{it}")));
        Box::new(Redirect::to(&link.to_string()).into_response())
    };
    let refused = |error: Error| match error.code() {
        Code::Unauthenticated => sign_in(),
        _ => Box::new(error.into_response()),
    };
    let session = access.session(&cookie).ok_or_else(sign_in)?;
    // The session is looked at on a state that has every sign-out and revocation.
    let is_stale = !ops.catch_up().await;
    let ops = ops.resume(&access, &session).await.map_err(refused)?;

    let path = Path::from_request_parts(&mut parts, &()).await;
    let Path(names) = path.map_err(|cause| refused(unreadable("path", cause)))?;
    let headers = parts.headers.clone();
    let body = timeout(BODY_TIME_MAX, Bytes::from_request(Request::from_parts(parts, body), &()));
    let body = body.await.map_err(|_| Box::new(StatusCode::REQUEST_TIMEOUT.into_response()))?;
    let body = body.map_err(|rejection| Box::new(rejection.into_response()))?;

    // A replica that is in no cluster yet has none, and its pages say so themselves.
    let namespaces = ops.namespaces(PageQuery { limit: Some(ROWS_PER_PAGE), ..MANY }).await;
    let namespaces = namespaces.into_iter().flat_map(|page| page.items);
    Ok(Visit {
        namespaces: namespaces.map(|namespace| namespace.document.name).collect(),
        language: headers::language(&headers),
        zone: headers::zone(&headers),
        now: jiff::Timestamp::now().into(),
        cluster: ops.cluster_status().map_err(refused)?,
        query: Fields::parse(uri.query().unwrap_or_default().as_bytes()),
        form: Fields::parse(&body),
        path: format!("{HOME}{}", uri.path()),
        nonce: getrandom::u64().expect("the operating system supplies random bytes"),
        ops,
        access,
        session,
        is_stale,
        is_post,
        names,
        headers,
        body,
    })
}
