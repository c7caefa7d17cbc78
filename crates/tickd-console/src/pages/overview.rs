//! The first page: what failed, what is held up, and what fires next.

use axum::Router;
use axum::response::{IntoResponse, Redirect};
use maud::{Markup, html};
use tickd_api::document::DEFAULT_NAMESPACE;
use tickd_api::rest::{CalendarResource, Concern, NodeResource, NodeState, Overview, Role};
use tickd_core::access;

use crate::attend::{Outcome, page};
use crate::layout::{Page, Section};
use crate::show::chart::Periods;
use crate::show::state::totals;
use crate::show::{card, card_with, count, empty, sentence};
use crate::visit::{MANY, READ, Visit, Visitor};
use crate::{Console, links};

const NODES_LISTED_MAX: usize = 5;

pub(super) fn routes() -> Router<Console> {
    Router::new().route("/", page(home)).route("/namespaces/{namespace}", page(show))
}

async fn home(v: Visitor) -> Outcome {
    let last = v.namespace();
    let exists = v.ops.namespace(last.as_str().into(), READ).await.is_ok();
    let link = links::namespace(if exists { &last } else { DEFAULT_NAMESPACE });
    Ok(Redirect::to(&link.to_string()).into_response())
}

async fn show(v: Visitor) -> Outcome {
    let namespace = v.namespace();
    let overview = v.ops.overview(namespace.as_str().into(), READ).await?;
    let nodes = v.ops.nodes_of(namespace.as_str().into(), MANY).await?.items;
    let mut calendars = v.ops.calendars(namespace.as_str().into(), MANY).await?.items;
    calendars.retain(|calendar| calendar.warning.is_some() && calendar.job_count > 0);
    let hours = Periods::last(&v, 24, 1, &overview.hours);
    let (jobs, paused) = (count(overview.jobs as u64), count(overview.paused_jobs as u64));
    let new_job = super::jobs::new_job(&v);
    let content = html! {
        @if overview.jobs == 0 {
            div.card {
                (empty(v.t("This namespace has no jobs yet", "此命名空间还没有作业"), html! {
                    p {
                        (v.t(
                            "Create one here, or send a file with ",
                            "可以在这里创建，或用命令提交文件：",
                        )) code { "tickd apply -f FILE" }
                    }
                    p { (new_job) }
                }))
            }
        }
        (totals(&v, &overview.figures.totals, &v.within("runs")))
        div.columns.wide-left {
            (attention(&v, &overview, &nodes, &calendars))
            (upcoming(&v, &overview))
        }
        div.columns {
            (card(v.t("Runs, last 24 hours", "最近 24 小时的运行"), hours.runs(&v)))
            (card(v.t("Lateness, last 24 hours", "最近 24 小时的启动延迟"), hours.lateness(&v)))
        }
    };
    let badge = html! {
        span.muted { (say!(v, "Jobs: {jobs} · Paused: {paused}", "作业 {jobs} · 已暂停 {paused}")) }
    };
    let page = Page::live(Section::Overview, v.t("Overview", "概览"));
    Ok(Page { badge, actions: new_job, ..page }.render(&v, content))
}

fn attention(
    v: &Visit,
    overview: &Overview,
    nodes: &[NodeResource],
    calendars: &[CalendarResource],
) -> Markup {
    let replicas = v.cluster.replicas.iter().filter(|replica| replica.role == Role::Unreachable);
    let list = v.may_in_cluster(access::Role::Viewer).then(|| links::top("nodes"));
    let offline = nodes.iter().filter(|node| node.state == NodeState::Offline);
    let rows = html! {
        @for id in replicas.map(|replica| replica.id) {
            li {
                (v.role(Role::Unreachable)) div {
                    a href=(links::top("cluster")) { (say!(v, "Replica {id}", "副本 {id}")) }
                }
            }
        }
        @if nodes.is_empty() {
            li {
                (v.node_state(NodeState::Offline))
                div {
                    a href=[&list] {
                        (v.t("No node takes this namespace's work", "没有节点承接此命名空间的任务"))
                    }
                }
            }
        }
        @for node in offline.take(NODES_LISTED_MAX) {
            li {
                (v.node_state(node.state))
                div {
                    a href=[&list] { (v.t("Node ", "节点 ")) (node.document.name) }
                }
                span.muted { (v.ago(node.since)) }
            }
        }
        @for calendar in calendars {
            li {
                (super::calendars::state(v, calendar.state))
                div {
                    a href=(v.within("calendars")) {
                        (v.t("Calendar ", "日历 ")) (calendar.document.name)
                    }
                    small { (sentence(calendar.warning.as_deref().unwrap_or_default())) }
                }
            }
        }
        @for run in overview.failures.iter().chain(&overview.held) { (concern(v, run)) }
    };
    let failing = overview.failing_jobs;
    let all = html! {
        @if failing > 0 {
            a href=(v.within("jobs").with("show", "failing")) {
                (say!(v, "Failing jobs: {failing}", "失败的作业：{failing}"))
            }
        }
    };
    let content = match rows.0.is_empty() {
        true => empty(
            v.t("All is well", "一切正常"),
            v.t("No job is failing, and no run is held up.", "没有失败的作业，也没有受阻的运行。"),
        ),
        false => html! { ul.rows { (rows) } },
    };
    card_with(v.t("Needs attention", "需要关注"), all, content)
}

fn concern(v: &Visit, run: &Concern) -> Markup {
    html! {
        li id={ "run-" (run.run) } {
            (v.state(run.state))
            div {
                a href=(links::run(&run.run)) { strong { (run.job) } " #" (run.run) }
                @if let Some(reason) = &run.reason { small.clipped { (sentence(reason)) } }
            }
            span.muted { (v.ago(run.since)) }
        }
    }
}

fn upcoming(v: &Visit, overview: &Overview) -> Markup {
    let content = html! {
        @if overview.upcoming.is_empty() {
            (empty(
                v.t("Nothing is due", "没有待触发的作业"),
                v.t(
                    "Give a job a schedule, or resume one.",
                    "为作业设置调度，或恢复已暂停的作业。",
                ),
            ))
        }
        ul.rows {
            @for next in &overview.upcoming {
                li {
                    div { a href=(v.within("jobs").then(&next.job)) { (next.job) } }
                    span.muted { (v.ago(next.next_time)) }
                }
            }
        }
    };
    card(v.t("Fires next", "即将触发"), content)
}
