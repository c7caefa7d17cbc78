//! The list of namespaces.

use axum::Router;
use maud::{Markup, html};
use tickd_core::access::Role;

use crate::attend::{Outcome, page};
use crate::layout::{Page, Section};
use crate::show::controls::edit_and_delete;
use crate::show::{count, or_dash, pager, table};
use crate::visit::Visitor;
use crate::{Console, links};

pub(super) fn routes() -> Router<Console> {
    Router::new().route("/namespaces", page(list))
}

async fn list(v: Visitor) -> Outcome {
    let namespaces = v.ops.namespaces(v.page_query()).await?;
    let may_change = v.may_in_cluster(Role::Admin);
    let rows = html! {
        @for namespace in &namespaces.items {
            @let (name, link) =
                (&namespace.document.name, links::namespace(&namespace.document.name));
            @let (usage, quotas) = (namespace.usage, namespace.document.quotas);
            tr id={ "namespace-" (name) } {
                td.prose {
                    a href=(link) { strong { (name) } }
                    @if let Some(text) = &namespace.document.description {
                        small.clipped { (text) }
                    }
                }
                td.figure { a href=(link.then("apps")) { (count(namespace.app_count as u64)) } }
                td { a href=(link.then("jobs")) { (against(namespace.job_count, quotas.jobs)) } }
                td { (or_dash(usage.map(|it| against(it.unfinished_runs, quotas.unfinished_runs)))) }
                td { (or_dash(usage.map(|it| against(it.attempts, quotas.attempts)))) }
                td { (or_dash(usage.map(|it| against(it.runs_per_minute, quotas.runs_per_minute)))) }
                td { div.actions { (edit_and_delete(&v, &link, may_change)) } }
            }
        }
    };
    let title = v.t("Namespaces", "命名空间");
    let content = html! {
        div.card {
            (table(
                &[
                    v.t("Namespace", "命名空间"),
                    v.t("Apps", "应用"),
                    v.t("Jobs", "作业"),
                    v.t("Unfinished runs", "未结束的运行"),
                    v.t("Attempts", "执行中的尝试"),
                    v.t("Runs this minute", "本分钟的运行"),
                    "",
                ],
                rows,
            ))
        }
        (pager(&v, &namespaces.next))
    };
    let actions = html! {
        @if may_change {
            a.button.primary href=(links::top("new-namespace")) {
                (v.t("New namespace", "新建命名空间"))
            }
        }
    };
    Ok(Page { actions, ..Page::live(Section::Namespaces, title) }.render(&v, content))
}

fn against(used: usize, quota: Option<u32>) -> Markup {
    html! { (count(used as u64)) @if let Some(quota) = quota { " / " (count(quota.into())) } }
}
