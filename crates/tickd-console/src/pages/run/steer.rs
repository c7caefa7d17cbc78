//! Stepping into a run, and running it again.

use maud::{Markup, html};
use tickd_api::rest::{Definition, Intervene, Rerun, Run, State};
use tickd_core::Intervention;
use tickd_core::access::Role;
use tickd_gateway::Error;

use super::subpage;
use crate::attend::Outcome;
use crate::layout::Notice;
use crate::links;
use crate::pages::job::start::task_choice;
use crate::pages::problem;
use crate::show::controls::{labelled, menu, select, tick_box};
use crate::visit::{READ, Visit, Visitor};

pub(super) fn buttons(v: &Visit, run: &Run) -> Markup {
    if !v.may(Role::Operator) {
        return html! {};
    }
    let (rerun, order) = (links::run(&run.id).then("rerun"), links::run(&run.id).then("order"));
    let is_broken = run
        .tasks
        .iter()
        .any(|task| matches!(task.state, State::Failed | State::Lost | State::Cancelled));
    html! {
        @if run.slots > 1 {
            a.button href=(links::job(&run.namespace, &run.job).then("backfill")
                .with("from", run.scheduled_time).with("to", run.last_slot)) {
                (v.t("Backfill these slots", "补跑这些时间点"))
            }
        } @else if run.state.is_final() {
            @if is_broken {
                (v.button(&rerun, v.t("Rerun what failed", "重跑失败的任务")).with("what", "failed")
                    .look("primary"))
            }
            (v.button(&rerun, v.t("Rerun all", "全部重跑")))
            a.button href=(rerun) { (v.t("Rerun…", "自定义重跑…")) }
        } @else {
            @if run.paused {
                (v.button(&order.then("resume"), v.t("Resume", "恢复")).look("primary"))
            }
            @else { (v.button(&order.then("pause"), v.t("Pause", "暂停"))) }
            (v.button(&order.then("cancel"), v.t("Cancel", "取消运行")).look("danger")
                .asking(v.t(
                    "Stop everything that this run executes?",
                    "要停止本次运行的所有任务吗？",
                )))
            (menu(v.t("More", "更多"), html! {
                (v.button(&order.then("skip"), v.t("Skip", "跳过"))
                    .asking(v.t(
                        "Stop this run, and record it as skipped?",
                        "要停止本次运行并记为已跳过吗？",
                    )))
                (v.button(&order.then("release"), v.t("Release", "释放租约")).asking(v.t(
                    "Give up on its attempts on nodes that are down? Do so only if you know that \
                     they no longer execute.",
                    "要放弃它在离线节点上的执行吗？请先确认这些任务已不再运行。",
                )))
            }))
        }
    }
}

pub(super) fn task_buttons(v: &Visit, run: &Run, path: &str, state: State, paused: bool) -> Markup {
    let link = links::run(&run.id);
    let order = |order, label| {
        v.button(&link.then("order").then(order), label).with("task", path).look("small")
    };
    let shards = run.tasks.iter().find(|task| task.path == path).and_then(|task| task.shards);
    let has_failed_shards = shards.is_some_and(|it| it.failed + it.lost > 0);
    let rerun = |label| {
        v.button(&link.then("rerun"), label).with("what", "chosen").with("task", path).look("small")
    };
    html! {
        @if run.state.is_final() && has_failed_shards {
            (v.button(&link.then("rerun"), v.t("Rerun the failed shards", "重跑失败的分片"))
                .with("what", "failed").look("small"))
        }
        @if run.tasks.len() > 1 && run.state.is_final() {
            (rerun(v.t("Rerun this", "重跑此任务")))
            (rerun(v.t("Rerun from here", "从此处重跑")).with("downstream", "on"))
        } @else if run.tasks.len() > 1 && !state.is_final() {
            @if paused { (order("resume", v.t("Resume this", "恢复此任务"))) }
            @else { (order("pause", v.t("Pause this", "暂停此任务"))) }
            (order("skip", v.t("Skip this", "跳过此任务")).asking(v.t(
                "Stop it, and let what waits for it go on?",
                "要停止它并让下游任务继续吗？",
            )))
            (order("cancel", v.t("Cancel this", "取消此任务"))
                .asking(v.t("Stop it, and all that needs it?", "要停止它以及所有依赖它的任务吗？")))
        }
    }
}

pub(super) async fn order(v: Visitor) -> Outcome {
    let action = match v.at("order") {
        "pause" => Intervention::Pause,
        "resume" => Intervention::Resume,
        "skip" => Intervention::Skip,
        "cancel" => Intervention::Cancel,
        "release" => {
            v.ops.release(v.write(), v.at("run")).await?;
            return v.done(v.back(), Notice::Done);
        }
        _ => return Err(Error::UnknownRoute(v.path.clone())),
    };
    v.ops
        .intervene(v.write(), v.at("run"), action, Intervene { task: v.form.owned("task") })
        .await?;
    v.done(v.back(), Notice::Done)
}

/// A quick button that is refused ends up in this form too, where `force` can be added.
pub(super) async fn rerun(v: Visitor) -> Outcome {
    v.open_form(Role::Operator)?;
    let what = v.form.text("what");
    let mut refusal = None;
    if v.is_post {
        let asked = Rerun {
            only_failed: what == "failed",
            tasks: (what == "chosen").then(|| v.form.all("task")),
            downstream: matches!(what, "failed" | "chosen") && v.form.has("downstream"),
            definition: v.form.parsed("definition")?.unwrap_or_default(),
            force: v.form.has("force"),
        };
        match v.ops.rerun(v.write(), v.at("run"), asked).await {
            Ok(run) => return v.done(links::run(&run.id), Notice::Started),
            Err(error) => refusal = Some(error),
        }
    }
    let run = v.ops.run(v.at("run"), READ).await?;
    let job = v.ops.definition_of_run(&run.id, READ).await?;
    let selections = [
        ("all", v.t("Every task", "全部任务")),
        ("failed", v.t("What failed", "失败的任务")),
        ("chosen", v.t("Chosen tasks", "所选任务")),
    ];
    let definitions = [
        (Definition::Current.to_string(), v.t("The job as it is now", "作业的当前版本")),
        (Definition::Original.to_string(), v.t("The job as this run had it", "本次运行所用的版本")),
    ];
    let force = v.t(
        "Run lost work again, although it may have been done",
        "即使丢失的任务可能已经执行，也重新运行",
    );
    let form = html! {
        p.description {
            (v.t(
                "A rerun is a new run with this one's times, parameters and results.",
                "重跑会沿用本次运行的时间、参数和上游结果，创建一次新的运行。",
            ))
        }
        form.card.padded.stack.narrow method="post" action=(v.here()) {
            (v.credentials())
            (labelled(
                v.t("What", "范围"),
                "",
                select("what", what, selections.map(|(it, label)| (it.to_owned(), label))),
            ))
            div.stack data-only="what" data-values="chosen" {
                (task_choice(&v, &job, v.t("Tasks", "任务")))
            }
            div.stack data-only="what" data-values="failed chosen" {
                (tick_box(
                    "downstream",
                    "on",
                    v.form.has("downstream"),
                    v.t("Also all that waits for them", "同时重跑所有下游任务"),
                ))
            }
            (labelled(
                v.t("Definition", "定义"),
                "",
                select("definition", v.form.text("definition"), definitions),
            ))
            (tick_box("force", "on", v.form.has("force"), force))
            div.actions {
                button.primary { (v.t("Rerun", "重跑")) }
                a.button.quiet href=(links::run(&run.id)) { (v.t("Cancel", "取消")) }
            }
        }
    };
    problem::form(&v, subpage(&v, &run, v.t("Rerun", "重跑")), refusal, form)
}
