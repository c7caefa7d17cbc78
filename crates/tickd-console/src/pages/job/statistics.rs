//! A job's totals, durations and lateness, and those of its tasks.

use maud::{Markup, html};
use tickd_api::rest::{PeriodLength, Run, Spread, StatsPart, StatsQuery};

use super::{frame, latest_runs, link};
use crate::attend::Outcome;
use crate::links;
use crate::show::chart::{self, Column, Periods};
use crate::show::state::{tone, totals};
use crate::show::{card, card_with, count, fact, indent, or_dash, pager, table};
use crate::visit::{OWN_STATE, READ, Visit, Visitor};

const TASKS_PER_PAGE: usize = 250;
/// A larger job's chart has fewer runs, since each record holds all its tasks.
const TASKS_LOADED_MAX: usize = 3000;

pub(super) async fn show(v: Visitor) -> Outcome {
    let job = v.ops.job(v.key("job"), READ).await?;
    let period = v.query.parsed("period")?.unwrap_or(PeriodLength::Day);
    let query = StatsQuery {
        job: Some(job.document.name.clone()),
        period: Some(period),
        limit: Some(TASKS_PER_PAGE),
        cursor: v.query.owned("cursor"),
        consistency: OWN_STATE,
        ..StatsQuery::default()
    };
    let stats = v.ops.stats(v.at("namespace").into(), query).await?;
    let runs =
        latest_runs(&v, (TASKS_LOADED_MAX / job.document.tree().len().max(1)).clamp(3, 40)).await?;

    let (periods, title, other, other_label) = match period {
        PeriodLength::Day => (
            Periods::last(&v, 30, 24, &stats.periods),
            v.t("Runs by day (UTC)", "每日运行数（UTC）"),
            PeriodLength::Hour,
            v.t("By hour", "按小时"),
        ),
        PeriodLength::Hour => (
            Periods::last(&v, 48, 1, &stats.periods),
            v.t("Runs by hour", "每小时运行数"),
            PeriodLength::Day,
            v.t("By day", "按天"),
        ),
    };
    let switch = html! { a href=(v.here().with("period", other)) { (other_label) } };
    let durations = runs.iter().rev().filter_map(|run| duration(&v, run)).collect();
    let content = html! {
        (totals(&v, &stats.figures.totals, &link(&v).then("runs")))
        div.columns {
            (card_with(title, switch, periods.runs(&v)))
            (card(v.t("Lateness", "启动延迟"), periods.lateness(&v)))
        }
        (card(v.t("Durations of the latest runs", "最近运行的耗时"), html! {
            (chart::draw(&v, durations, |top| v.length(top as i64)))
            dl.facts {
                (fact(
                    v.t("Duration, of all runs", "全部运行的耗时"),
                    spread(&v, stats.figures.duration),
                ))
                (fact(
                    v.t("Lateness, of all runs", "全部运行的启动延迟"),
                    spread(&v, stats.figures.lateness),
                ))
            }
        }))
        @if !stats.parts.is_empty() { (card(v.t("By task", "按任务"), parts(&v, &stats.parts))) }
        (pager(&v, &stats.next))
    };
    frame(&v, &job, content)
}

fn duration(v: &Visit, run: &Run) -> Option<Column> {
    let took = v.elapsed(run.started_at, run.finished_at)?;
    Some(Column {
        label: format!("#{}", run.id),
        caption: format!("{}, {}", v.word(run.state), v.length(took)),
        parts: vec![(tone(run.state), took as f64)],
        link: Some(links::run(&run.id)),
    })
}

/// The mean, with the least and the most beside it.
pub(super) fn spread(v: &Visit, spread: Option<Spread>) -> Markup {
    or_dash(spread.map(|Spread { min_ms, mean_ms, max_ms, .. }| {
        html! {
            (v.length(mean_ms)) span.muted { " (" (v.length(min_ms)) " – " (v.length(max_ms)) ")" }
        }
    }))
}

fn parts(v: &Visit, parts: &[StatsPart]) -> Markup {
    let headings = [
        v.t("Task", "任务"),
        v.t("Succeeded", "成功"),
        v.t("Failed or lost", "失败或丢失"),
        v.t("Not run", "未运行"),
        v.t("Mean duration (range)", "平均耗时（范围）"),
        v.t("Last run", "上次运行"),
    ];
    let rows = html! {
        @for StatsPart { job, task, figures, last_run } in parts {
            @let (path, totals) = (task.as_deref().unwrap_or_default(), figures.totals);
            @let left_out = totals.skipped + totals.missed;
            tr {
                td.nowrap.(indent(path)) {
                    a href=(links::task(v.at("namespace"), job, path)) { (path) }
                }
                td { (count(totals.succeeded)) }
                td { (count(totals.failed + totals.lost)) }
                td { (count(left_out + totals.cancelled + totals.upstream_failed)) }
                td.nowrap { (spread(v, figures.duration)) }
                td {
                    (or_dash(last_run.as_ref().map(|run| html! {
                        a href=(links::run(&run.id).with("task", path)) { (v.state(run.state)) }
                    })))
                }
            }
        }
    };
    table(&headings, rows)
}
