//! Runs, the execution log and the rerun log, of a namespace or of one job.

use axum::Router;
use maud::{Markup, html};
use tickd_api::DayEdge;
use tickd_api::rest::{self, Attempt, AttemptRecord, AttemptsQuery, Run, RunsQuery, Trigger};

use super::job;
use crate::Console;
use crate::attend::{Outcome, page};
use crate::layout::{Page, Section};
use crate::links::{self, Link};
use crate::show::state::STATES;
use crate::show::{empty, or_dash, pager, sentence, table, tabs};
use crate::visit::{OWN_STATE, READ, ROWS_PER_PAGE, Visit, Visitor};

const TRIGGERS: [Trigger; 4] =
    [Trigger::Schedule, Trigger::Manual, Trigger::Rerun, Trigger::Backfill];

pub(super) fn routes() -> Router<Console> {
    let lists = |routes: Router<Console>, base| {
        routes
            .route(&format!("{base}/runs"), page(|v| runs(v, false)))
            .route(&format!("{base}/reruns"), page(|v| runs(v, true)))
            .route(&format!("{base}/attempts"), page(attempts))
    };
    ["/namespaces/{namespace}", "/namespaces/{namespace}/jobs/{job}"]
        .into_iter()
        .fold(Router::new(), lists)
}

pub(super) fn lists(v: &Visit, of: &Link) -> [(&'static str, Link); 3] {
    [
        (v.t("Runs", "运行"), of.then("runs")),
        (v.t("Execution log", "执行日志"), of.then("attempts")),
        (v.t("Rerun log", "重跑日志"), of.then("reruns")),
    ]
}

async fn runs(v: Visitor, only_reruns: bool) -> Outcome {
    let query = RunsQuery {
        job: job_asked_for(&v),
        state: v.query.parsed("state")?,
        trigger: if only_reruns { Some(Trigger::Rerun) } else { v.query.parsed("trigger")? },
        task: v.query.owned("task"),
        actor: v.query.owned("actor"),
        rerun_of: v.query.owned("rerun_of"),
        data_date: v.query.parsed("data_date")?,
        from: v.query.instant("from", &v.zone, DayEdge::First)?,
        to: v.query.instant("to", &v.zone, DayEdge::Last)?,
        limit: Some(ROWS_PER_PAGE),
        cursor: v.query.owned("cursor"),
        consistency: OWN_STATE,
    };
    let found = v.ops.runs(v.at("namespace").into(), query).await?;
    let own_filters = html! {
        @if only_reruns {
            (v.filter("actor", "text", v.t("By", "操作人")))
            (v.filter("rerun_of", "text", v.t("Rerun of", "原运行")))
        } @else {
            (v.filter_among(
                "trigger",
                v.t("Trigger", "触发方式"),
                TRIGGERS.map(|it| (it.to_string(), v.trigger(it))).into(),
            ))
            (v.filter("data_date", "date", v.t("Data date", "数据日期")))
        }
    };
    let headings = [
        v.t("Run", "运行"),
        v.t("State", "状态"),
        v.t("Trigger", "触发方式"),
        v.t("Scheduled", "计划时间"),
        v.t("Took", "耗时"),
        v.t("Reason", "原因"),
    ];
    let rows = html! { @for run in &found.items { (run_row(&v, run)) } };
    frame(&v, own_filters, &found, table(&headings, rows)).await
}

fn run_row(v: &Visit, run: &Run) -> Markup {
    let slots = run.slots;
    html! {
        tr id={ "run-" (run.id) } {
            td.nowrap { a href=(links::run(&run.id)) { strong { (run.job) } " #" (run.id) } }
            td { (v.state(run.state)) }
            td.nowrap { (origin(v, run)) }
            td {
                (v.time(run.scheduled_time))
                @if slots > 1 { small { (say!(v, "{slots} slots", "共 {slots} 个时间点")) } }
            }
            td.nowrap { (v.took(run.started_at, run.finished_at)) }
            td.prose { div.clipped { (or_dash(run.reason.as_deref().map(sentence))) } }
        }
    }
}

/// What started the run, and who.
pub(super) fn origin(v: &Visit, run: &Run) -> Markup {
    html! {
        (v.trigger(run.trigger))
        @if let Some(old) = &run.rerun_of {
            (v.t(" of ", " ")) a href=(links::run(old)) { "#" (old) }
        }
        @if let Some(actor) = &run.actor { span.muted { " · " (actor) } }
    }
}

async fn attempts(v: Visitor) -> Outcome {
    let query = AttemptsQuery {
        job: job_asked_for(&v),
        task: v.query.owned("task"),
        node: v.query.owned("node"),
        state: v.query.parsed("state")?,
        from: v.query.instant("from", &v.zone, DayEdge::First)?,
        to: v.query.instant("to", &v.zone, DayEdge::Last)?,
        limit: Some(ROWS_PER_PAGE),
        cursor: v.query.owned("cursor"),
        consistency: OWN_STATE,
    };
    let found = v.ops.attempts(v.at("namespace").into(), query).await?;
    frame(
        &v,
        v.filter("node", "text", v.t("Node", "节点")),
        &found,
        attempt_table(&v, &found.items),
    )
    .await
}

pub(super) fn attempt_table(v: &Visit, records: &[AttemptRecord]) -> Markup {
    let headings = [
        v.t("Task", "任务"),
        v.t("State", "状态"),
        v.t("Node", "节点"),
        v.t("Started", "开始"),
        v.t("Ended", "结束"),
        v.t("Result", "结果"),
        "",
    ];
    let rows = html! {
        @for AttemptRecord { run, task, full_name, attempt, .. } in records {
            @let link = links::run(run).with("task", task).with("attempt", attempt.number);
            @let link = attempt.shard.into_iter().fold(link, |link, it| link.with("shard", it));
            tr id={ "attempt-" (attempt.fencing_token) } {
                td.nowrap { a href=(link) { strong { (task) } } small { (full_name) " #" (run) } }
                td { (v.state(attempt.state)) }
                td.nowrap { (attempt.node) }
                td { (or_dash(attempt.started_at.map(|at| v.time(at)))) }
                td {
                    (or_dash(attempt.finished_at.map(|at| v.time(at))))
                    small { (v.took(attempt.started_at, attempt.finished_at)) }
                }
                td.prose { div.clipped { (result(v, attempt)) } }
                td { a.button.small href={ (link) "#log" } { (v.t("Log", "日志")) } }
            }
        }
    };
    table(&headings, rows)
}

pub(super) fn result(v: &Visit, attempt: &Attempt) -> Markup {
    let exit = attempt.exit_code.map(|code| say!(v, "exit code {code}", "退出码 {code}"));
    html! {
        @match &attempt.error {
            Some(error) => (sentence(error)),
            None => (or_dash(exit)),
        }
        @if let Some(output) = &attempt.output { small { code { (output) } } }
        @if let Some(late) = &attempt.late_result {
            small {
                (v.t("A result came too late: ", "迟到的结果：")) (v.word(late.state)) ", "
                (v.time(late.finished_at))
            }
        }
    }
}

fn job_asked_for(v: &Visit) -> Option<String> {
    v.names.get("job").cloned().or_else(|| v.query.owned("job"))
}

async fn frame<T>(v: &Visit, own_filters: Markup, found: &rest::Page<T>, table: Markup) -> Outcome {
    let is_of_job = v.names.contains_key("job");
    let filters = v.filters(html! {
        @if !is_of_job { (v.filter("job", "text", v.t("Job", "作业"))) }
        (v.filter("task", "text", v.t("Task or group", "任务或任务组")))
        (v.filter_among(
            "state",
            v.t("State", "状态"),
            STATES.map(|it| (it.to_string(), v.word(it))).into(),
        ))
        (own_filters)
        (v.filter("from", "datetime-local", v.t("From", "从")))
        (v.filter("to", "datetime-local", v.t("To", "到")))
    });
    let nothing = match found.next {
        Some(_) => empty(
            v.t("Nothing matches so far", "目前没有匹配项"),
            v.t(
                "The next page searches further back. Naming a job is quicker.",
                "下一页会继续查找更早的记录；指定作业会更快。",
            ),
        ),
        None => empty(
            v.t("Nothing here", "没有记录"),
            v.t("Clear the filters, or run a job.", "清除筛选条件，或运行一个作业。"),
        ),
    };
    let content = html! {
        (filters)
        div.card { @if found.items.is_empty() { (nothing) } @else { (table) } }
        (pager(v, &found.next))
    };
    if is_of_job {
        return job::frame(v, &v.ops.job(v.key("job"), READ).await?, content);
    }
    let tabs = tabs(v, &lists(v, &links::namespace(v.at("namespace"))));
    Ok(Page::live(Section::Runs, v.t("Runs", "运行")).render(v, html! { (tabs) (content) }))
}
