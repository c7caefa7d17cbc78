//! One run: how it stands, its graph, and the task that matters most.

mod files;
mod finder;
mod log;
mod shards;
mod steer;
mod task;
mod timeline;

use axum::Router;
use jiff::tz::TimeZone;
use maud::{Markup, html};
use tickd_api::rest::{Run, State};

use super::history::origin;
use super::job::states;
use crate::attend::{Outcome, action, form, page};
use crate::layout::{Page, Section};
use crate::show::graph::{self, Look};
use crate::show::state::tone;
use crate::show::time::zone_of;
use crate::show::{card, fact, or_dash, pairs, sentence, yaml};
use crate::visit::{READ, Visit, Visitor};
use crate::{Console, links};

pub(super) fn routes() -> Router<Console> {
    Router::new()
        .route("/runs/{run}", page(show))
        .route("/runs/{run}/definition", page(definition))
        .route("/runs/{run}/rerun", form(steer::rerun))
        .route("/runs/{run}/order/{order}", action(steer::order))
        .route("/runs/{run}/files", page(files::list))
        .route("/runs/{run}/file", page(files::download))
        .route("/runs/{run}/log", page(log::download))
        .route("/runs/{run}/log/part", page(log::part))
        .route("/runs/{run}/log/search", page(log::search))
}

/// A page beneath the run's job.
fn beneath_job(v: &Visit, run: &Run, title: &str) -> Page {
    let page = Page { namespace: Some(run.namespace.clone()), ..Page::still(Section::Runs, title) };
    page.under(v.t("Jobs", "作业"), links::namespace(&run.namespace).then("jobs"))
        .under(&run.job, links::job(&run.namespace, &run.job))
}

fn subpage(v: &Visit, run: &Run, title: &str) -> Page {
    beneath_job(v, run, title).under(&format!("#{}", run.id), links::run(&run.id))
}

async fn show(v: Visitor) -> Outcome {
    let run = v.ops.run(v.at("run"), READ).await?;
    let job = v.ops.definition_of_run(&run.id, READ).await?;
    let (tree, states) = (job.tree(), states(&run));
    let chosen =
        v.query.get("task").filter(|path| states.contains_key(path)).or_else(|| most_telling(&run));
    let panel = match chosen {
        Some(path) => task::panel(&v, &run, path).await?,
        None => html! {},
    };
    let content = html! {
        @if let Some(reason) = &run.reason {
            p #reason.banner.(tone(run.state)) { (sentence(reason)) }
        }
        (facts(&v, &run, &zone_of(&job)))
        @if states.len() > 1 {
            div #graph {
                (card(v.t("Graph", "依赖图"), graph::draw(&v, &tree, true, |task| Look {
                    state: states.get(task.path.as_str()).copied(),
                    link: links::run(&run.id).with("task", &task.path),
                    is_chosen: chosen == Some(&task.path),
                })))
            }
        }
        (panel)
        @if states.len() > 1 { (timeline::draw(&v, &run, &tree, chosen)) }
    };
    let badge = html! {
        span #state { (v.state(run.state)) }
        @if run.paused && !run.state.is_final() { (v.paused()) }
    };
    let page = beneath_job(&v, &run, &format!("{} #{}", run.job, run.id));
    Ok(Page { badge, actions: steer::buttons(&v, &run), is_live: true, ..page }.render(&v, content))
}

/// The task that someone who opens the run wants to see: what broke, or else what is going on.
fn most_telling(run: &Run) -> Option<&str> {
    let first = |states: &[State]| run.tasks.iter().find(|task| states.contains(&task.state));
    let task = first(&[State::Failed, State::Lost])
        .or_else(|| first(&[State::Running]))
        .or_else(|| first(&[State::Pending]))
        .or_else(|| run.tasks.iter().max_by_key(|task| task.started_at));
    task.map(|task| task.path.as_str())
}

fn facts(v: &Visit, run: &Run, zone: &TimeZone) -> Markup {
    let slots = run.slots;
    let scheduled = html! {
        (v.time_also_in(run.scheduled_time, zone))
        @if slots > 1 {
            small {
                (say!(v, "{slots} slots, until ", "共 {slots} 个时间点，直到 "))
                (v.time(run.last_slot))
            }
        }
    };
    html! {
        dl #facts.facts.card {
            (fact(v.t("Trigger", "触发方式"), origin(v, run)))
            (fact(v.t("Scheduled", "计划时间"), scheduled))
            (fact(v.t("Started", "开始"), or_dash(run.started_at.map(|at| v.time(at)))))
            (fact(v.t("Took", "耗时"), v.took(run.started_at, run.finished_at)))
            (fact(v.t("Data date", "数据日期"), run.data_date.to_string()))
            (fact(
                v.t("Revision", "版本"),
                html! { a href=(links::run(&run.id).then("definition")) { (run.revision) } },
            ))
            @if !run.params.is_empty() { (fact(v.t("Parameters", "参数"), pairs(&run.params))) }
        }
    }
}

async fn definition(v: Visitor) -> Outcome {
    let run = v.ops.run(v.at("run"), READ).await?;
    let job = v.ops.definition_of_run(&run.id, READ).await?;
    let revision = run.revision;
    let page = subpage(&v, &run, &say!(v, "Revision {revision}", "版本 {revision}"));
    Ok(page.render(&v, html! { div.card { pre.code tabindex="0" { (yaml(&job)) } } }))
}
