//! Calendars, and how long each is known for.

use axum::Router;
use maud::{Markup, html};
use tickd_api::document::Weekday;
use tickd_api::rest::{CalendarResource, CalendarState, State};
use tickd_core::access::Role;

use crate::Console;
use crate::attend::{Outcome, page};
use crate::layout::{Page, Section};
use crate::show::controls::edit_and_delete;
use crate::show::state::badge;
use crate::show::{count, empty, pager, table};
use crate::visit::{Visit, Visitor};

pub(super) fn routes() -> Router<Console> {
    Router::new().route("/namespaces/{namespace}/calendars", page(list))
}

async fn list(v: Visitor) -> Outcome {
    let calendars = v.ops.calendars(v.at("namespace").into(), v.page_query()).await?;
    let headings = [
        v.t("Calendar", "日历"),
        v.t("State", "状态"),
        v.t("Open on", "工作日"),
        v.t("Closed dates", "休息日期"),
        v.t("Extra dates", "补班日期"),
        v.t("Jobs", "作业"),
        "",
    ];
    let advice = v.t(
        "A calendar keeps a job's slots to workdays, with holidays left out.",
        "日历可以让作业只在工作日运行，并跳过节假日。",
    );
    let content = html! {
        div.card {
            @if calendars.items.is_empty() {
                (empty(v.t("No calendars yet", "还没有日历"), advice))
            }
            @else { (table(&headings, html! { @for it in &calendars.items { (row(&v, it)) } })) }
        }
        (pager(&v, &calendars.next))
    };
    let (link, label) = (v.within("new-calendar"), v.t("New calendar", "新建日历"));
    let actions = html! {
        @if v.may_in_namespace(Role::Editor) { a.button.primary href=(link) { (label) } }
    };
    Ok(Page { actions, ..Page::live(Section::Calendars, v.t("Calendars", "日历")) }
        .render(&v, content))
}

pub(super) fn state(v: &Visit, state: CalendarState) -> Markup {
    match state {
        CalendarState::Valid => badge(State::Succeeded, v.t("valid", "有效")),
        CalendarState::RunningOut => badge(State::Missed, v.t("running out", "即将过期")),
        CalendarState::RunOut => badge(State::Failed, v.t("run out", "已过期")),
    }
}

fn row(v: &Visit, resource: &CalendarResource) -> Markup {
    let (calendar, link) =
        (&resource.document, v.within("calendars").then(&resource.document.name));
    let names = v.t("Mon Tue Wed Thu Fri Sat Sun", "周一 周二 周三 周四 周五 周六 周日").split(' ');
    let open = names.zip(Weekday::ALL).filter(|(_, day)| calendar.weekdays.contains(day));
    html! {
        tr id={ "calendar-" (calendar.name) } {
            td.prose {
                strong { (calendar.name) }
                @if let Some(text) = &calendar.description { small.clipped { (text) } }
            }
            td.nowrap {
                (state(v, resource.state))
                @if let Some(last) = calendar.valid_until {
                    small { (say!(v, "until {last}", "有效期至 {last}")) }
                }
            }
            td.nowrap { @for (name, _) in open { span.chip { (name) } " " } }
            td { (count(calendar.exclude.len() as u64)) }
            td { (count(calendar.include.len() as u64)) }
            td { (count(resource.job_count as u64)) }
            td {
                div.actions {
                    (edit_and_delete(v, &link, v.may_in_namespace(Role::Editor)))
                }
            }
        }
    }
}
