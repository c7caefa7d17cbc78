//! Apps, and the nodes that they are bound to.

use axum::Router;
use maud::{Markup, html};
use tickd_api::rest::{AppResource, State};
use tickd_core::access::Role;

use crate::Console;
use crate::attend::{Outcome, action, page};
use crate::layout::{Notice, Page, Section};
use crate::show::controls::edit_and_delete;
use crate::show::state::badge;
use crate::show::{count, empty, pager, pairs, table};
use crate::visit::{Visit, Visitor};

pub(super) fn routes() -> Router<Console> {
    Router::new()
        .route("/namespaces/{namespace}/apps", page(list))
        .route("/namespaces/{namespace}/apps/{app}/disable", action(|v| set_disabled(v, true)))
        .route("/namespaces/{namespace}/apps/{app}/enable", action(|v| set_disabled(v, false)))
}

async fn list(v: Visitor) -> Outcome {
    let apps = v.ops.apps(v.at("namespace").into(), v.page_query()).await?;
    let headings = [
        v.t("App", "应用"),
        v.t("State", "状态"),
        v.t("Runs on", "绑定的节点"),
        v.t("Jobs", "作业"),
        "",
    ];
    let advice = v.t(
        "Every job belongs to an app, so create one first.",
        "每个作业都属于一个应用，请先新建应用。",
    );
    let content = html! {
        div.card {
            @if apps.items.is_empty() { (empty(v.t("No apps", "没有应用"), advice)) }
            @else { (table(&headings, html! { @for app in &apps.items { (row(&v, app)) } })) }
        }
        (pager(&v, &apps.next))
    };
    let actions = html! {
        @if v.may_in_namespace(Role::Editor) {
            a.button.primary href=(v.within("new-app")) { (v.t("New app", "新建应用")) }
        }
    };
    Ok(Page { actions, ..Page::live(Section::Apps, v.t("Apps", "应用")) }.render(&v, content))
}

fn row(v: &Visit, AppResource { document: app, job_count, .. }: &AppResource) -> Markup {
    let link = v.within("apps").then(&app.name);
    let (state, order, label) = match app.disabled {
        Some(true) => {
            (badge(State::Cancelled, v.t("disabled", "已停用")), "enable", v.t("Enable", "启用"))
        }
        _ => (badge(State::Succeeded, v.t("enabled", "已启用")), "disable", v.t("Disable", "停用")),
    };
    html! {
        tr id={ "app-" (app.name) } {
            td.prose {
                a href=(v.within("jobs").with("app", &app.name)) { strong { (app.name) } }
                @if let Some(text) = &app.description { small.clipped { (text) } }
            }
            td { (state) }
            td {
                @match &app.nodes {
                    Some(nodes) => { @for node in nodes { span.chip { (node) } " " } }
                    None if app.labels.is_empty() => span.muted.nowrap {
                        (v.t("any node", "任意节点"))
                    },
                    None => (pairs(&app.labels)),
                }
            }
            td { (count(*job_count as u64)) }
            td {
                div.actions {
                    (v.button(&link.then(order), label).look("small"))
                    (edit_and_delete(v, &link, v.may_in_namespace(Role::Editor)))
                }
            }
        }
    }
}

async fn set_disabled(v: Visitor, disabled: bool) -> Outcome {
    v.ops.set_app_disabled(v.write(), v.key("app"), disabled).await?;
    v.done(v.back(), Notice::Done)
}
