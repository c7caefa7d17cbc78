//! Says what became of one slot.

use maud::{Markup, html};
use tickd_api::rest::{State, Verdict, Why, WhyQuery};
use tickd_api::{DayEdge, Instant};

use super::start::time_input;
use super::subpage;
use crate::attend::Outcome;
use crate::links;
use crate::pages::problem;
use crate::show::sentence;
use crate::show::state::badge;
use crate::show::time::{clock, zone_of};
use crate::visit::{OWN_STATE, READ, Visit, Visitor};

pub(super) async fn show(v: Visitor) -> Outcome {
    let zone = zone_of(&v.ops.job(v.key("job"), READ).await?.document);
    let ask = async |at| v.ops.why(v.key("job"), WhyQuery { at, consistency: OWN_STATE }).await;
    let answer = match v.query.instant("at", &zone, DayEdge::First) {
        Ok(Some(at)) => ask(at).await,
        // Whoever asks most likely means the latest slot.
        Ok(None) => ask(ask(v.now).await?.previous_slot.unwrap_or(v.now)).await,
        Err(error) => Err(error),
    };
    let slot_link = |at: Instant| match at.timestamp().subsec_nanosecond() {
        0 => v.here().with("at", clock(at, &zone, "%Y-%m-%dT%H:%M:%S")),
        _ => v.here().with("at", at),
    };
    let content = html! {
        form.filters.card.padded action=(v.here()) {
            (time_input(&v, "at", v.t("When should it have run?", "本应何时运行？"), &zone))
            div.actions { button.primary { (v.t("Explain", "查看原因")) } }
        }
        @if let Ok(why) = &answer {
            section.card.padded.stack #why {
                div.title { (verdict(&v, why)) div { (v.time_also_in(why.at, &zone)) } }
                @for line in why.explanation.lines() { p { (sentence(line)) } }
                div.actions {
                    @if let Some(run) = &why.run {
                        a.button.primary href=(links::run(&run.id)) {
                            (v.t("Open the run", "查看运行"))
                        }
                    }
                    @if let Some(at) = why.previous_slot {
                        a.button href=(slot_link(at)) { (v.t("The slot before", "上一个时间点")) }
                    }
                    @if let Some(at) = why.next_slot {
                        a.button href=(slot_link(at)) { (v.t("The slot after", "下一个时间点")) }
                    }
                }
            }
        }
    };
    problem::form(
        &v,
        subpage(&v, v.t("Why did this not run?", "为什么没有运行？")),
        answer.err(),
        content,
    )
}

fn verdict(v: &Visit, why: &Why) -> Markup {
    match why.verdict {
        Verdict::Ran => badge(State::Succeeded, v.t("it ran", "已运行")),
        Verdict::Waiting => badge(State::Pending, v.t("it is waiting", "正在等待")),
        Verdict::DidNotRun => badge(State::Missed, v.t("it did not run", "没有运行")),
        Verdict::NotASlot => badge(State::Skipped, v.t("not a slot", "不是调度时间点")),
        Verdict::Paused => v.paused(),
        Verdict::BeforeDefinition => {
            badge(State::Skipped, v.t("before this schedule", "早于当前调度"))
        }
        Verdict::Future => badge(State::Pending, v.t("in the future", "尚未到期")),
        Verdict::PastRetention => badge(State::Lost, v.t("no longer on record", "记录已过期")),
    }
}
