//! The audit trail: who changed or tried what, when, and how it ended.

use axum::Router;
use maud::{Markup, html};
use tickd_api::DayEdge;
use tickd_api::rest::{AuditEntry, AuditOutcome, AuditQuery, State};

use crate::Console;
use crate::attend::{Outcome, page};
use crate::layout::{Page, Section};
use crate::show::state::badge;
use crate::show::{empty, pager, sentence, table};
use crate::visit::{OWN_STATE, ROWS_PER_PAGE, Visit, Visitor};

const OUTCOMES: [AuditOutcome; 4] =
    [AuditOutcome::Done, AuditOutcome::Forbidden, AuditOutcome::Refused, AuditOutcome::Unknown];

pub(super) fn routes() -> Router<Console> {
    Router::new().route("/audit", page(list))
}

async fn list(v: Visitor) -> Outcome {
    let query = AuditQuery {
        namespace: v.query.owned("namespace"),
        app: v.query.owned("app"),
        job: v.query.owned("job"),
        actor: v.query.owned("actor"),
        action: v.query.owned("action"),
        outcome: v.query.parsed("outcome")?,
        search: v.query.owned("search"),
        from: v.query.instant("from", &v.zone, DayEdge::First)?,
        to: v.query.instant("to", &v.zone, DayEdge::Last)?,
        limit: Some(ROWS_PER_PAGE),
        cursor: v.query.owned("cursor"),
        consistency: OWN_STATE,
    };
    let found = v.ops.audit(query).await?;
    let outcomes = OUTCOMES.map(|it| (it.to_string(), outcome(&v, it).1));
    let filters = v.filters(html! {
        (v.filter("actor", "text", v.t("By", "操作人")))
        (v.filter("action", "text", v.t("Action", "操作")))
        (v.filter("namespace", "text", v.t("Namespace", "命名空间")))
        (v.filter("job", "text", v.t("Job", "作业")))
        (v.filter("search", "search", v.t("Text", "关键词")))
        (v.filter_among("outcome", v.t("Outcome", "结果"), outcomes.into()))
        (v.filter("from", "datetime-local", v.t("From", "从")))
        (v.filter("to", "datetime-local", v.t("To", "到")))
    });
    let headings = [
        v.t("Time", "时间"),
        v.t("By", "操作人"),
        v.t("Action", "操作"),
        v.t("Where", "范围"),
        v.t("Outcome", "结果"),
    ];
    let advice = match found.next {
        Some(_) => v.t("The next page searches further back.", "下一页会继续查找更早的记录。"),
        None => v.t("Every change appears here.", "所有更改都会记录在这里。"),
    };
    let content = html! {
        (filters)
        div.card {
            @if found.items.is_empty() { (empty(v.t("Nothing matches", "没有匹配项"), advice)) }
            @else { (table(&headings, html! { @for entry in &found.items { (row(&v, entry)) } })) }
        }
        (pager(&v, &found.next))
    };
    Ok(Page::live(Section::Audit, v.t("Audit", "审计")).render(&v, content))
}

fn outcome(v: &Visit, outcome: AuditOutcome) -> (State, &'static str) {
    match outcome {
        AuditOutcome::Done => (State::Succeeded, v.t("done", "已完成")),
        AuditOutcome::Forbidden => (State::Failed, v.t("forbidden", "无权限")),
        AuditOutcome::Refused => (State::Missed, v.t("refused", "被拒绝")),
        AuditOutcome::Unknown => (State::Lost, v.t("unknown", "未知")),
    }
}

fn row(v: &Visit, entry: &AuditEntry) -> Markup {
    let (tone, word) = outcome(v, entry.outcome);
    html! {
        tr id={ "entry-" (entry.id) } {
            td { (v.time(entry.at)) }
            td.nowrap { (entry.actor) @if let Some(id) = &entry.token { small { code { (id) } } } }
            td.prose {
                code { (entry.action) } " " strong { (entry.target) }
                @if let Some(job) = entry.job.as_ref().filter(|job| **job != entry.target) {
                    span.muted { " · " (job) }
                }
                @if let Some(detail) = &entry.detail { small.clipped { (sentence(detail)) } }
            }
            td { (super::tokens::scope(v, &entry.namespace, &entry.app)) }
            td.prose {
                (badge(tone, word))
                @if let Some(error) = &entry.error { small.clipped { (sentence(error)) } }
            }
        }
    }
}
