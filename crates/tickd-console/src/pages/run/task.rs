//! The chosen task or group of a run, with its attempts and its log.

use maud::{Markup, html};
use tickd_api::rest::{Attempt, Run};
use tickd_gateway::Error;

use super::log::{self, Part};
use super::{shards, steer};
use crate::links;
use crate::pages::history::result;
use crate::show::{or_dash, sentence, table};
use crate::visit::Visit;

pub(super) async fn panel(v: &Visit, run: &Run, path: &str) -> Result<Markup, Error> {
    let task = run.tasks.iter().find(|task| task.path == path);
    let group = run.groups.iter().find(|group| group.path == path);
    let of_group = group.map(|it| (it.state, it.paused, &it.reason));
    let Some((state, paused, reason)) =
        task.map(|it| (it.state, it.paused, &it.reason)).or(of_group)
    else {
        return Ok(html! {});
    };
    let shards = match task.and_then(|task| Some((task, task.shards?))) {
        Some((task, counts)) => Some(shards::section(v, run, task, &counts).await?),
        None => None,
    };
    let attempts = task.filter(|_| shards.is_none()).map_or(&[][..], |task| &task.attempts);
    let asked = attempts.iter().find(|it| it.number.to_string() == v.query.text("attempt"));
    let shown = asked.or(attempts.last());
    let is_said_below = attempts.last().is_some_and(|attempt| attempt.error == *reason);
    Ok(html! {
        section #task.card {
            header {
                div.title {
                    h2 { a href=(links::task(&run.namespace, &run.job, path)) { (path) } }
                    @if let Some(task) = task { small.muted { (task.full_name) } }
                    (v.state(state))
                    @if paused && !state.is_final() { (v.paused()) }
                }
                div.actions {
                    @if task.is_some_and(|task| task.has_files) {
                        a.button.small href=(links::run(&run.id).then("files").with("task", path)) {
                            (v.t("Files", "文件"))
                        }
                    }
                    (steer::task_buttons(v, run, path, state, paused))
                }
            }
            @if let Some(package) = task.and_then(|task| task.package.as_ref()) {
                @let publisher = &package.publisher;
                p #package.padded.muted {
                    (v.t("Package ", "程序包 "))
                    a href=(links::namespace(&run.namespace).then("packages").then(&package.name))
                        title=(package.hash) { (package.name) "@" (package.version) }
                    (say!(v, ", published by {publisher}", "，由 {publisher} 发布"))
                }
            }
            @if let Some(reason) = reason.as_ref().filter(|_| !is_said_below) {
                p.padded { (sentence(reason)) }
            }
            @if let Some(shards) = shards {
                (shards)
            } @else if let Some(shown) = shown {
                (attempt_table(v, run, path, Part::Whole, attempts, shown.number))
                (log::pane(v, run, path, Part::Whole, shown))
            } @else if let Some(output) = task.and_then(|task| task.output.as_ref()) {
                p.padded { (v.t("Result: ", "结果：")) code { (output) } }
            } @else if reason.is_none() {
                p.padded.muted {
                    @if task.is_some() {
                        (v.t("It has made no attempt in this run.", "本次运行中没有执行记录。"))
                    }
                    @else {
                        (v.t(
                            "Choose a task of this group to see its log.",
                            "选择组内的任务以查看日志。",
                        ))
                    }
                }
            }
        }
    })
}

pub(super) fn attempt_table(
    v: &Visit,
    run: &Run,
    task: &str,
    part: Part,
    attempts: &[Attempt],
    shown: usize,
) -> Markup {
    let headings = [
        v.t("Attempt", "尝试"),
        v.t("State", "状态"),
        v.t("Node", "节点"),
        v.t("Token", "防护令牌"),
        v.t("Started", "开始"),
        v.t("Took", "耗时"),
        v.t("Result", "结果"),
    ];
    let rows = html! {
        @for attempt in attempts {
            @let number = attempt.number;
            tr aria-current=[(number == shown && attempts.len() > 1).then_some("true")] {
                td.nowrap {
                    a data-soft href=(part.of(links::run(&run.id), task).with("attempt", number)) {
                        (say!(v, "Attempt {number}", "第 {number} 次"))
                    }
                }
                td { (v.state(attempt.state)) }
                td.nowrap { (attempt.node) }
                td { (attempt.fencing_token) }
                td { (or_dash(attempt.started_at.map(|at| v.time(at)))) }
                td.nowrap { (v.took(attempt.started_at, attempt.finished_at)) }
                td.prose { (result(v, attempt)) }
            }
        }
    };
    html! { div #attempts { (table(&headings, rows)) } }
}
