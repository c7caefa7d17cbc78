//! Starting runs by hand: one with parameters, or one for each past slot of a range.

use jiff::tz::TimeZone;
use maud::{Markup, html};
use tickd_api::DayEdge;
use tickd_api::document::Job;
use tickd_api::rest::{Backfill, Backfilled, Run, StartRun, Trigger};
use tickd_core::access::Role;
use tickd_gateway::Error;

use super::{link, subpage};
use crate::attend::Outcome;
use crate::editor::pairs;
use crate::fields::unreadable;
use crate::layout::Notice;
use crate::links;
use crate::pages::problem;
use crate::show::controls::{labelled, text_area, tick_box};
use crate::show::time::zone_of;
use crate::show::{card_with, count, empty, indent, table};
use crate::visit::{READ, Visit, Visitor};

const SLOTS_SHOWN_MAX: usize = 100;
const TASKS_OFFERED_MAX: usize = 1000;

pub(super) async fn run(v: Visitor) -> Outcome {
    v.open_form(Role::Operator)?;
    let job = v.ops.job(v.key("job"), READ).await?.document;
    let zone = zone_of(&job);
    let mut refusal = None;
    if v.is_post {
        match start(&v, &job, &zone).await {
            Ok(run) => return v.done(links::run(&run.id), Notice::Started),
            Err(error) => refusal = Some(error),
        }
    }
    let defaults =
        pairs::write(job.settings.params.iter().map(|(name, it)| (name.as_str(), it.as_str())));
    let params = if v.is_post { v.form.text("params") } else { &defaults };
    let form = html! {
        form.card.padded.stack.narrow method="post" action=(v.here()) {
            (v.credentials())
            (labelled(
                v.t("Parameters", "参数"),
                v.t("One NAME=VALUE on each line.", "每行一个“名称=值”。"),
                text_area("params", params, 4),
            ))
            (time_input(&v, "data_time", v.t("Data time", "数据时间"), &zone))
            (task_choice(
                &v,
                &job,
                v.t("Only these tasks; with none ticked, all", "只运行所选任务；不选则全部运行"),
            ))
            div.actions {
                button.primary { (v.t("Run", "运行")) }
                a.button.quiet href=(link(&v)) { (v.t("Cancel", "取消")) }
            }
        }
    };
    problem::form(&v, subpage(&v, v.t("Run with parameters", "带参数运行")), refusal, form)
}

async fn start(v: &Visit, job: &Job, zone: &TimeZone) -> Result<Run, Error> {
    let mut params = pairs::read(v.form.text("params"))
        .map_err(|mistake| unreadable("params", mistake.describe(v)))?;
    // What is given wins over a task's own value, so a default that was left alone is not given.
    params.retain(|name, value| job.settings.params.get(name) != Some(value));
    let data_time = v.form.instant("data_time", zone, DayEdge::First)?;
    let tasks = Some(v.form.all("task")).filter(|tasks| !tasks.is_empty());
    v.ops.start_run(v.write(), v.key("job"), StartRun { params, data_time, tasks }).await
}

/// A box for each task and group, named `task`.
pub(in crate::pages) fn task_choice(v: &Visit, job: &Job, legend: &str) -> Markup {
    let (tree, ticked) = (job.tree(), v.form.all("task"));
    html! {
        fieldset.field {
            legend { (legend) }
            div.choices.tree {
                @for entry in tree.iter().take(TASKS_OFFERED_MAX) {
                    div.(indent(&entry.path)) {
                        (tick_box(
                            "task",
                            &entry.path,
                            ticked.contains(&entry.path),
                            &entry.task.name,
                        ))
                    }
                }
            }
        }
    }
}

pub(super) fn time_input(v: &Visit, name: &str, label: &str, zone: &TimeZone) -> Markup {
    let zone = zone.iana_name().unwrap_or("UTC");
    let typed = if v.is_post { &v.form } else { &v.query };
    let input =
        html! { input type="datetime-local" step="1" name=(name) value=(typed.text(name)); };
    labelled(label, &say!(v, "In the job's zone, {zone}.", "按作业的时区 {zone}。"), input)
}

/// The range is in the query, so a preview has an address. Only starting it is a POST.
pub(super) async fn backfill(v: Visitor) -> Outcome {
    v.open_form(Role::Operator)?;
    let zone = zone_of(&v.ops.job(v.key("job"), READ).await?.document);
    let (preview, refusal) = match fill(&v, &zone).await {
        Ok(Some(done)) if !done.dry_run => {
            return v
                .done(link(&v).then("runs").with("trigger", Trigger::Backfill), Notice::Started);
        }
        Ok(preview) => (preview, None),
        Err(error) => (None, Some(error)),
    };
    let form = html! {
        p.description {
            (v.t(
                "Starts a run for each past slot, oldest first, even if it has run before.",
                "为范围内每个过去的时间点启动一次运行，从最早的开始，无论之前是否运行过。",
            ))
        }
        form.filters.card.padded action=(v.here()) {
            (time_input(&v, "from", v.t("From", "从"), &zone))
            (time_input(&v, "to", v.t("To", "到"), &zone))
            div.actions { button { (v.t("Preview", "预览")) } }
        }
        @if let Some(preview) = &preview { (slots(&v, preview, &zone)) }
    };
    problem::form(&v, subpage(&v, v.t("Backfill", "补跑")), refusal, form)
}

async fn fill(v: &Visit, zone: &TimeZone) -> Result<Option<Backfilled>, Error> {
    let typed = if v.is_post { &v.form } else { &v.query };
    let Some(from) = typed.instant("from", zone, DayEdge::First)? else { return Ok(None) };
    let to = typed.instant("to", zone, DayEdge::Last)?.unwrap_or(v.now);
    v.ops
        .backfill(v.write(), v.key("job"), Backfill { from, to, dry_run: !v.is_post })
        .await
        .map(Some)
}

fn slots(v: &Visit, Backfilled { slots, .. }: &Backfilled, zone: &TimeZone) -> Markup {
    let (Some(first), Some(last)) = (slots.first(), slots.last()) else {
        return html! {
            div.card {
                (empty(
                    v.t("No slots in this range", "此范围内没有时间点"),
                    v.t("Choose a wider one.", "请扩大范围。"),
                ))
            }
        };
    };
    let total = count(slots.len() as u64);
    let rows = html! {
        @for slot in slots.iter().take(SLOTS_SHOWN_MAX) {
            tr {
                td { (v.time_also_in(slot.scheduled_time, zone)) }
                td { (slot.data_date.to_string()) }
            }
        }
        @if slots.len() > SLOTS_SHOWN_MAX {
            tr {
                td { "… " (v.time_also_in(last.scheduled_time, zone)) }
                td { (last.data_date.to_string()) }
            }
        }
    };
    // Just the slots that are shown, however long the page stays open.
    let start = v
        .button(&v.here(), v.t("Start these runs", "启动这些运行"))
        .with("from", first.scheduled_time)
        .with("to", last.scheduled_time);
    let table = table(&[v.t("Slot", "时间点"), v.t("Data date", "数据日期")], rows);
    card_with(
        &say!(v, "Slots: {total}", "时间点：{total}"),
        html! { (start.look("primary")) },
        table,
    )
}
