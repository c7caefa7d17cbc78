//! `/openapi.json`: what each route says of itself, completed with what is true of them all.

use std::mem;

use axum::Extension;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use bytes::Bytes;
use tickd_api::rest::{AuditOutcome, Consistency, PeriodLength, Problem};
use utoipa::OpenApi as _;
use utoipa::openapi::path::{Operation, Parameter, ParameterBuilder, ParameterIn};
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, Object, OpenApi, Ref, RefOr, Required, ResponseBuilder, Type};
use utoipa_axum::routes;

use super::Routes;
use super::guard::GUARDED_PREFIX;
use super::reply::PROBLEM_JSON;

const SECURITY_SCHEME: &str = "bearer";

/// Lists the schemas that no route's body brings along.
#[derive(utoipa::OpenApi)]
#[openapi(
    info(
        title = "tickd",
        description = "A replicated job scheduler. Any replica takes any request, and names itself \
            in the header `Tickd-Replica`. A reply with one resource has its revision as its `ETag`. \
            Documents are described in their long form, but may be sent in any form that \
            `tickd schema` describes."
    ),
    components(schemas(Problem, Consistency, AuditOutcome, PeriodLength))
)]
struct Heading;

/// The finished document, in JSON.
#[derive(Clone)]
pub(super) struct Description(Bytes);

pub(super) fn routes() -> Routes {
    Routes::default().routes(routes!(get_openapi))
}

/// This description.
#[utoipa::path(get, path = "/openapi.json", tag = "cluster", responses((status = 200, body = Object)))]
async fn get_openapi(Extension(description): Extension<Description>) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "application/json")], description.0)
}

impl Description {
    pub(super) fn complete(routes: OpenApi) -> Description {
        let mut api = Heading::openapi().merge_from(routes);
        let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
        api.components.get_or_insert_default().add_security_scheme(SECURITY_SCHEME, bearer);
        for (path, mut item) in mem::take(&mut api.paths.paths) {
            // The star is axum's way to let a task's path hold slashes.
            let path = path.replace("{*", "{");
            let repeatable = header_parameter("Idempotency-Key", "Makes it safe to send again.");
            let conditional =
                header_parameter("If-Match", "The `ETag` that was last seen, or `*`.");
            let mut edit = vec![repeatable.clone()];
            let has_revision = !path.ends_with("{key}")
                && !["/v1/cluster", "/v1/tokens"].iter().any(|it| path.starts_with(it));
            edit.extend(has_revision.then_some(conditional));
            for (operation, headers) in [
                (&mut item.get, vec![]),
                (&mut item.post, vec![repeatable]),
                (&mut item.put, edit.clone()),
                (&mut item.patch, edit.clone()),
                (&mut item.delete, edit),
            ] {
                if let Some(operation) = operation {
                    complete(operation, &path, headers);
                }
            }
            api.paths.paths.insert(path, item);
        }
        Description(api.to_json().expect("an OpenAPI document can be written as JSON").into())
    }
}

fn complete(operation: &mut Operation, path: &str, headers: Vec<Parameter>) {
    let names = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
    let in_path = names.map(|name| text(name, ParameterIn::Path).required(Required::True).build());
    operation.parameters.get_or_insert_default().extend(in_path.chain(headers).map(Into::into));

    for (status, reply) in &mut operation.responses.responses {
        if let RefOr::T(reply) = reply
            && reply.description.is_empty()
        {
            // OpenAPI requires one.
            let reason = status.parse().ok().and_then(|it: StatusCode| it.canonical_reason());
            reply.description = reason.unwrap_or_default().to_owned();
        }
    }
    let problem = ResponseBuilder::new()
        .description("A problem, told apart by its `code`.")
        .content(PROBLEM_JSON, Content::new(Some(Ref::from_schema_name("Problem"))));
    operation.responses.responses.insert("default".to_owned(), problem.build().into());
    if path.starts_with(GUARDED_PREFIX) {
        operation.security = Some(vec![SecurityRequirement::new(SECURITY_SCHEME, [""; 0])]);
    }
}

fn header_parameter(name: &str, description: &str) -> Parameter {
    text(name, ParameterIn::Header).description(Some(description)).build()
}

fn text(name: &str, place: ParameterIn) -> ParameterBuilder {
    let schema = Object::with_type(Type::String);
    ParameterBuilder::new()
        .name(name)
        .parameter_in(place)
        .required(Required::False)
        .schema(Some(schema))
}
