//! Channels, and the alerts that were sent to them.

use axum::Router;
use maud::{Markup, html};
use tickd_api::document::Destination;
use tickd_api::rest::{Alert, AlertKind, AlertState, AlertsQuery, ChannelResource, State};
use tickd_core::access::Role;

use crate::attend::{Outcome, action, page};
use crate::layout::{Notice, Page, Section};
use crate::show::controls::edit_and_delete;
use crate::show::state::badge;
use crate::show::{card, empty, pager, sentence, table};
use crate::visit::{MANY, OWN_STATE, ROWS_PER_PAGE, Visit, Visitor};
use crate::{Console, links};

pub(super) fn routes() -> Router<Console> {
    Router::new()
        .route("/namespaces/{namespace}/alerts", page(list))
        .route("/namespaces/{namespace}/channels/{channel}/test", action(test))
}

async fn list(v: Visitor) -> Outcome {
    let channels = v.ops.channels(v.at("namespace").into(), MANY).await?.items;
    let query = AlertsQuery {
        job: v.query.owned("job"),
        channel: v.query.owned("channel"),
        state: None,
        limit: Some(ROWS_PER_PAGE),
        cursor: v.query.owned("cursor"),
        consistency: OWN_STATE,
    };
    let alerts = v.ops.alerts(v.at("namespace").into(), query).await?;

    let channel_table = match channels.is_empty() {
        true => empty(
            v.t("No channels yet", "还没有通知渠道"),
            v.t(
                "Create one, then name it in a job's alerts.",
                "先新建渠道，再在作业的告警规则中使用。",
            ),
        ),
        false => table(
            &[v.t("Channel", "渠道"), v.t("Sends", "类型"), v.t("Delivery", "投递"), ""],
            html! { @for channel in &channels { (channel_row(&v, channel)) } },
        ),
    };
    let alert_table = match alerts.items.is_empty() {
        true => empty(
            v.t("No alerts", "没有告警"),
            v.t("Test a channel to see one.", "可以测试渠道来发送一条。"),
        ),
        false => table(
            &[
                v.t("Raised", "时间"),
                v.t("Kind", "类型"),
                v.t("Alert", "告警"),
                v.t("Delivery", "投递"),
            ],
            html! { @for alert in &alerts.items { (alert_row(&v, alert)) } },
        ),
    };
    let names = channels.iter().map(|it| (it.document.name.clone(), it.document.name.as_str()));
    let title = v.t("Alerts", "告警");
    let content = html! {
        (card(v.t("Channels", "通知渠道"), channel_table))
        (v.filters(html! {
            (v.filter("job", "text", v.t("Job", "作业")))
            (v.filter_among("channel", v.t("Channel", "渠道"), names.collect()))
        }))
        div #alerts { (card(title, alert_table)) }
        (pager(&v, &alerts.next))
    };
    let (link, label) = (v.within("new-channel"), v.t("New channel", "新建渠道"));
    let actions = html! {
        @if v.may_in_namespace(Role::Admin) { a.button.primary href=(link) { (label) } }
    };
    Ok(Page { actions, ..Page::live(Section::Alerts, title) }.render(&v, content))
}

fn channel_row(v: &Visit, resource: &ChannelResource) -> Markup {
    let (channel, pending) = (&resource.document, resource.pending);
    let link = v.within("channels").then(&channel.name);
    let may_change = v.may_in_namespace(Role::Admin);
    html! {
        tr id={ "channel-" (channel.name) } {
            td.prose {
                strong { (channel.name) }
                @if let Some(text) = &channel.description { small.clipped { (text) } }
            }
            td.prose {
                @match &channel.destination {
                    Destination::Webhook(hook) => { "Webhook · " (hook.format.to_string()) }
                    Destination::Email(mail) => { (mail.to.join(", ")) }
                }
            }
            td.prose {
                (say!(v, "Waiting: {pending}", "待投递：{pending}"))
                @if let Some(error) = &resource.error { p.mistake { "✕ " (sentence(error)) } }
            }
            td {
                div.actions {
                    (v.button(&link.then("test"), v.t("Test", "测试")).look("small").offered(may_change))
                    (edit_and_delete(v, &link, may_change))
                }
            }
        }
    }
}

fn alert_row(v: &Visit, alert: &Alert) -> Markup {
    let kind = match alert.kind {
        AlertKind::Firing => badge(State::Failed, v.t("firing", "触发")),
        AlertKind::Resolved => badge(State::Succeeded, v.t("resolved", "已恢复")),
        AlertKind::Test => badge(State::Pending, v.t("test", "测试")),
        AlertKind::RejectedPublish => badge(State::Failed, v.t("rejected", "发布被拒")),
    };
    let delivery = match alert.state {
        AlertState::Pending => v.state(State::Pending),
        AlertState::Delivered => badge(State::Succeeded, v.t("delivered", "已投递")),
        AlertState::Failed => v.state(State::Failed),
        AlertState::Dropped => badge(State::Missed, v.t("dropped", "已丢弃")),
    };
    html! {
        tr id={ "alert-" (alert.id) } {
            td { (v.time(alert.raised_at)) }
            td { (kind) }
            td.prose {
                (sentence(&alert.summary))
                @if let Some(run) = &alert.run { " " a href=(links::run(run)) { "#" (run) } }
            }
            td.prose {
                (delivery) " " (alert.channel)
                @if let Some(error) = &alert.delivery_error { small.clipped { (sentence(error)) } }
            }
        }
    }
}

async fn test(v: Visitor) -> Outcome {
    v.ops.test_channel(v.write(), v.key("channel")).await?;
    v.done(v.back(), Notice::Started)
}
