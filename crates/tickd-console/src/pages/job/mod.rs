//! One job: what all its pages share, its graph and its definition.

mod grid;
pub(super) mod start;
mod statistics;
mod task;
mod values;
mod why;

use std::collections::HashMap;

use axum::Router;
use maud::{Markup, html};
use tickd_api::document::Rule;
use tickd_api::rest::{JobResource, Run, RunsQuery, State};
use tickd_core::access::Role;
use tickd_gateway::Error;

use super::{history, jobs};
use crate::Console;
use crate::attend::{Outcome, action, form, page};
use crate::layout::{Page, Section};
use crate::links::{self, Link};
use crate::show::controls::menu;
use crate::show::graph::{self, Look};
use crate::show::time::zone_of;
use crate::show::{card_with, empty, fact, or_dash, sentence, tabs, yaml};
use crate::visit::{OWN_STATE, READ, Visit, Visitor};

pub(super) fn routes() -> Router<Console> {
    let at = |page| format!("/namespaces/{{namespace}}/jobs/{{job}}{page}");
    Router::new()
        .route(&at(""), page(grid::show))
        .route(&at("/graph"), page(graph))
        .route(&at("/statistics"), page(statistics::show))
        .route(&at("/definition"), page(definition))
        .route(&at("/state"), form(values::edit))
        .route(&at("/run"), form(start::run))
        .route(&at("/backfill"), form(start::backfill))
        .route(&at("/why"), page(why::show))
        .route(&at("/task"), page(task::show))
        .route(&at("/task/status"), action(task::set_status))
}

fn link(v: &Visit) -> Link {
    links::job(v.at("namespace"), v.at("job"))
}

/// A page beneath the job.
fn subpage(v: &Visit, title: &str) -> Page {
    let page = Page::still(Section::Jobs, title);
    page.under(v.t("Jobs", "作业"), v.within("jobs")).under(v.at("job"), link(v))
}

/// The job's heading, facts and tabs, with `content` beneath.
pub(super) fn frame(v: &Visit, job: &JobResource, content: Markup) -> Outcome {
    let (link, document) = (link(v), &job.document);
    let actions = html! {
        (v.button(&v.within("order").then("run"), v.t("Run now", "立即运行"))
            .with("job", &document.name).look("primary"))
        (jobs::toggle(v, job, ""))
        @if v.may(Role::Editor) { a.button href=(link.then("edit")) { (v.t("Edit", "编辑")) } }
        (menu(v.t("More", "更多"), html! {
            @if v.may(Role::Operator) {
                a href=(link.then("run")) { (v.t("Run with parameters", "带参数运行")) }
                a href=(link.then("backfill")) { (v.t("Backfill", "补跑")) }
            }
            a href=(link.then("why")) { (v.t("Why did this not run?", "为什么没有运行？")) }
            @if v.may(Role::Editor) {
                a.danger href=(link.then("delete")) { (v.t("Delete", "删除")) }
            }
        }))
    };
    let schedule = html! {
        (jobs::schedule(v, job))
        @if let Some(Rule::Cron(text)) = document.schedule.as_ref().map(|it| &it.rule) {
            small { code { (text) } }
        }
    };
    let next = job
        .next_time
        .map(|at| html! { (v.ago(at)) small { (v.time_also_in(at, &zone_of(document))) } });
    let last = job.last_run.as_ref().map(|run| {
        html! {
            a href=(links::run(&run.id)) { (v.state(run.state)) }
            small { "#" (run.id) ", " (v.ago(run.finished_at)) }
        }
    });
    let mut pages =
        vec![(v.t("Tasks", "任务"), link.clone()), (v.t("Graph", "依赖图"), link.then("graph"))];
    pages.extend(history::lists(v, &link));
    pages.push((v.t("Statistics", "统计"), link.then("statistics")));
    pages.push((v.t("Definition", "定义"), link.then("definition")));
    let content = html! {
        @if let Some(warning) = &job.warning { p.banner.is-missed { (sentence(warning)) } }
        @if let Some(text) = &document.description { p.description { (text) } }
        dl.facts.card {
            (fact(v.t("Schedule", "调度"), schedule))
            (fact(v.t("Next", "下次触发"), or_dash(next)))
            (fact(v.t("Last run", "上次运行"), or_dash(last)))
            (fact(
                v.t("App", "应用"),
                html! { a href=(v.within("jobs").with("app", &document.app)) { (document.app) } },
            ))
            @for kept in &job.reservations {
                @let role = if kept.spare { v.t("Spare", "备用节点") }
                else { v.t("Standby on", "预留节点") };
                (fact(role, &kept.node))
            }
            (fact(v.t("Revision", "版本"), job.revision))
        }
        (tabs(v, &pages))
        (content)
    };
    let page =
        Page::live(Section::Jobs, &document.name).under(v.t("Jobs", "作业"), v.within("jobs"));
    Ok(Page { badge: v.job_state(job.state), actions, ..page }.render(v, content))
}

/// Newest first.
async fn latest_runs(v: &Visit, count: usize) -> Result<Vec<Run>, Error> {
    let job = Some(v.at("job").to_owned());
    let query =
        RunsQuery { job, limit: Some(count), consistency: OWN_STATE, ..RunsQuery::default() };
    Ok(v.ops.runs(v.at("namespace").into(), query).await?.items)
}

/// The state of each task and group, by its path.
pub(super) fn states(run: &Run) -> HashMap<&str, State> {
    let groups = run.groups.iter().map(|group| (group.path.as_str(), group.state));
    run.tasks.iter().map(|task| (task.path.as_str(), task.state)).chain(groups).collect()
}

fn add_buttons(v: &Visit, within: &str) -> Markup {
    if !v.may(Role::Editor) {
        return html! {};
    }
    html! {
        a.button.small href=(link(v).then("new-task").with("within", within)) {
            (v.t("Add a task", "添加任务"))
        }
        a.button.small href=(link(v).then("new-group").with("within", within)) {
            (v.t("Add a group", "添加任务组"))
        }
    }
}

fn no_tasks(v: &Visit) -> Markup {
    empty(
        v.t("This job has no tasks", "此作业还没有任务"),
        v.t(
            "Add a task, or a group to hold several.",
            "添加一个任务，或添加任务组来容纳多个任务。",
        ),
    )
}

async fn graph(v: Visitor) -> Outcome {
    let job = v.ops.job(v.key("job"), READ).await?;
    let runs = latest_runs(&v, 3).await?;
    let run = runs.iter().find(|run| run.started_at.is_some());
    let states = run.map(states).unwrap_or_default();
    let picture = graph::draw(&v, &job.document.tree(), false, |task| Look {
        state: states.get(task.path.as_str()).copied(),
        link: links::task(v.at("namespace"), v.at("job"), &task.path),
        is_chosen: false,
    });
    let aside = html! {
        @if let Some(Run { id, .. }) = run {
            a href=(links::run(id)) { (say!(v, "States of run #{id}", "运行 #{id} 的状态")) }
        }
        (add_buttons(&v, ""))
    };
    let picture = if job.document.tasks.is_empty() { no_tasks(&v) } else { picture };
    frame(&v, &job, card_with(v.t("Dependencies", "依赖关系"), aside, picture))
}

async fn definition(v: Visitor) -> Outcome {
    let job = v.ops.job(v.key("job"), READ).await?;
    let values = values::card(&v).await?;
    let revision = job.revision;
    let edit = html! {
        @if v.may(Role::Editor) {
            a.button.small href=(link(&v).then("edit").with("as", "yaml")) {
                (v.t("Edit as YAML", "以 YAML 编辑"))
            }
        }
    };
    let content = html! {
        (card_with(
            &say!(v, "Revision {revision}", "版本 {revision}"),
            edit,
            html! { pre.code tabindex="0" { (yaml(&job.document)) } },
        ))
        (values)
    };
    frame(&v, &job, content)
}
