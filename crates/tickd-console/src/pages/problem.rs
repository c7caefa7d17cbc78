//! Says why something could not be shown or done.

use axum::http::StatusCode;
use axum::response::Response;
use maud::{Markup, html};
use tickd_api::rest::{Code, Problem};
use tickd_gateway::Error;

use crate::attend::Outcome;
use crate::layout::{Page, Section};
use crate::show::sentence;
use crate::visit::{Visit, Visitor};

pub(crate) fn page(v: &Visit, error: Error) -> Response {
    let problem = Problem::from(error);
    if problem.code == Code::Internal {
        tracing::error!("a page failed: {problem}");
    }
    let title = match problem.code {
        Code::NotFound => v.t("Not found", "未找到"),
        Code::Forbidden => v.t("Your token does not allow this", "你的令牌无权执行此操作"),
        Code::NoQuorum => v.t("The cluster cannot answer now", "集群暂时无法响应"),
        Code::OutcomeUnknown => v.t("The outcome is unknown", "结果未知"),
        _ if v.is_post => v.t("Nothing was changed", "未作任何更改"),
        _ => v.t("This cannot be shown", "无法显示"),
    };
    let is_live = problem.code == Code::NoQuorum;
    let page = Page { status: status(&problem), is_live, ..Page::still(Section::Other, title) };
    page.render(v, html! { (banner(&problem)) (way_back(v)) })
}

pub(crate) fn forged(v: &Visit) -> Response {
    let page = Page::still(Section::Other, v.t("Nothing was changed", "未作任何更改"));
    let why = v.t(
        "The form came from another site, or from an earlier session. Open its page again.",
        "该表单来自其他站点或已结束的会话，请重新打开页面。",
    );
    Page { status: StatusCode::FORBIDDEN, ..page }
        .render(v, html! { p.banner.is-failed role="alert" { (why) } (way_back(v)) })
}

pub(super) async fn unknown(v: Visitor) -> Outcome {
    let page = Page::still(Section::Other, v.t("There is no such page", "页面不存在"));
    Ok(Page { status: StatusCode::NOT_FOUND, ..page }.render(&v, way_back(&v)))
}

fn banner(problem: &Problem) -> Markup {
    html! { p.banner.is-failed role="alert" { (sentence(&problem.detail)) } }
}

fn status(problem: &Problem) -> StatusCode {
    StatusCode::from_u16(problem.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
}

/// Shows a form again, beneath the reason why it was refused, if it was.
pub(crate) fn form(v: &Visit, page: Page, refusal: Option<Error>, form: Markup) -> Outcome {
    let problem = refusal.map(Problem::from);
    let page = Page { status: problem.as_ref().map_or(StatusCode::OK, status), ..page };
    Ok(page.render(v, html! { @if let Some(problem) = &problem { (banner(problem)) } (form) }))
}

fn way_back(v: &Visit) -> Markup {
    let label =
        if v.is_post { v.t("Go back", "返回") } else { v.t("To the overview", "回到概览") };
    html! { p { a.button href=(v.back()) { (label) } } }
}
