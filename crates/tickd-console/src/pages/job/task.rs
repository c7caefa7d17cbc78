//! One task or group: its state with that of the groups above it, and what can be done to it.

use maud::{Markup, html};
use tickd_api::document::{Status, Work};
use tickd_api::rest::{AttemptsQuery, StatsQuery, TaskPatch, TaskResource};
use tickd_core::access::Role;
use tickd_gateway::Error;

use super::statistics::spread;
use super::{add_buttons, link, subpage};
use crate::attend::Outcome;
use crate::layout::{Notice, Page};
use crate::links;
use crate::pages::history::attempt_table;
use crate::show::controls::menu;
use crate::show::state::totals;
use crate::show::{card, card_with, empty, fact, indent, or_dash, sentence, yaml};
use crate::visit::{OWN_STATE, READ, Visit, Visitor};

const ATTEMPTS_SHOWN: usize = 10;

pub(super) async fn show(v: Visitor) -> Outcome {
    let task = v.ops.task(v.key("job"), v.query.text("path").into(), READ).await?;
    let (namespace, path) = (v.at("namespace"), Some(task.path.clone()));
    let (job, consistency) = (Some(v.at("job").to_owned()), OWN_STATE);
    let query = StatsQuery {
        job: job.clone(),
        task: path.clone(),
        limit: Some(1),
        consistency,
        ..Default::default()
    };
    let stats = v.ops.stats(namespace.into(), query).await?.figures;
    let query = AttemptsQuery {
        job,
        task: path,
        limit: Some(ATTEMPTS_SHOWN),
        consistency,
        ..Default::default()
    };
    let attempts = v.ops.attempts(namespace.into(), query).await?.items;

    let after = html! { @for name in &task.document.after { code.chip { (name) } " " } };
    let all = html! {
        a href=(link(&v).then("attempts").with("task", &task.path)) {
            (v.t("Execution log", "执行日志"))
        }
    };
    let attempts = match attempts.is_empty() {
        true => empty(
            v.t("No attempts yet", "还没有执行记录"),
            v.t("Run the job, or only this task.", "运行作业，或只运行此任务。"),
        ),
        false => attempt_table(&v, &attempts),
    };
    let content = html! {
        @if let Some(text) = &task.document.description { p.description { (text) } }
        dl.facts.card {
            (fact(
                v.t("Waits for", "依赖"),
                or_dash((!task.document.after.is_empty()).then_some(after)),
            ))
            (fact(v.t("Mean duration (range)", "平均耗时（范围）"), spread(&v, stats.duration)))
            (fact(v.t("Lateness", "启动延迟"), spread(&v, stats.lateness)))
        }
        (totals(&v, &stats.totals, &link(&v).then("runs").with("task", &task.path)))
        div.columns {
            (lineage(&v, &task))
            (card(
                v.t("Definition", "定义"),
                html! { pre.code.short tabindex="0" { (yaml(&task.document)) } },
            ))
        }
        (card_with(v.t("Latest attempts", "最近的执行"), all, attempts))
    };
    let (badge, actions) = (v.status(task.document.status), actions(&v, &task));
    Ok(Page { badge, actions, is_live: true, ..subpage(&v, &task.path) }.render(&v, content))
}

fn actions(v: &Visit, task: &TaskResource) -> Markup {
    let (job, path) = (link(v), &task.path);
    let set = |status: Status, label| {
        v.button(&job.then("task").then("status"), label).with("path", path).with("status", status)
    };
    html! {
        (v.button(&job.then("run"), v.t("Run only this", "单独运行")).with("task", path)
            .look("primary"))
        @match task.document.status {
            Some(Status::Stopped) => (set(Status::Active, v.t("Resume", "恢复"))),
            Some(Status::Uninstalled) => (set(Status::Active, v.t("Reinstall", "重新安装"))),
            Some(Status::Active) | None => {
                (set(Status::Stopped, v.t("Stop", "停止"))
                    .asking(v.t(
                        "Later runs will leave this out, and all that waits for it.",
                        "之后的运行将跳过它以及所有依赖它的任务。",
                    )))
                (set(Status::Uninstalled, v.t("Uninstall", "卸载"))
                    .asking(v.t(
                        "Later runs will leave this out. What waits for it will go on.",
                        "之后的运行将跳过它，依赖它的任务照常运行。",
                    )))
            }
        }
        @if v.may(Role::Editor) {
            a.button href=(job.then("task").then("edit").with("path", path)) {
                (v.t("Edit", "编辑"))
            }
        }
        (menu(v.t("More", "更多"), html! {
            a href=(job.then("reruns").with("task", path)) { (v.t("Rerun log", "重跑日志")) }
            @if v.may(Role::Editor) {
                a.danger href=(job.then("task").then("delete").with("path", path)) {
                    (v.t("Delete", "删除"))
                }
            }
        }))
    }
}

/// From the job down to the task, each with its state in the latest run.
fn lineage(v: &Visit, task: &TaskResource) -> Markup {
    let groups = task.groups.iter().map(|group| (&group.path, Some(group.status), group.state));
    let rows = html! {
        ul.rows #lineage {
            li {
                div {
                    a href=(link(v)) { strong { (v.at("job")) } } " " (v.job_state(task.job_state))
                }
                @if let Some(run) = &task.run {
                    a href=(links::run(run).with("task", &task.path)) { "#" (run) }
                }
                (or_dash(task.run_state.map(|state| v.state(state))))
            }
            @for (path, status, state) in groups.chain([(
                &task.path,
                task.document.status,
                task.state,
            )]) {
                li.(indent(&format!("/{path}"))) {
                    div {
                        a href=(links::task(v.at("namespace"), v.at("job"), path)) { (path) }
                        " " (v.status(status))
                    }
                    (or_dash(state.map(|state| v.state(state))))
                }
            }
            @if let Some(reason) = &task.reason { li.muted { div { (sentence(reason)) } } }
        }
    };
    let add =
        html! { @if matches!(task.document.work, Work::Tasks(_)) { (add_buttons(v, &task.path)) } };
    card_with(v.t("In the latest run", "最近一次运行"), add, rows)
}

pub(super) async fn set_status(v: Visitor) -> Outcome {
    let mut statuses = [Status::Active, Status::Stopped, Status::Uninstalled].into_iter();
    let status = statuses
        .find(|it| it.to_string() == v.form.text("status"))
        .ok_or(Error::Empty("status"))?;
    v.ops
        .patch_task(v.write(), v.key("job"), v.form.text("path").into(), TaskPatch { status })
        .await?;
    v.done(v.back(), Notice::Done)
}
