//! Alert rules and channels both ways, and alerts as users see them.

use tickd_api::{document as api, rest};
use tickd_core::alert::{self as core, DeliveryState, Notice};
use tickd_core::{Key, Name};

use super::env::{stored_value, written_value};
use super::{duration, instant, millis};

pub(super) fn stored_rule(rule: &api::AlertRule) -> core::AlertRule {
    core::AlertRule {
        event: match rule.event {
            api::AlertEvent::Failed => core::AlertEvent::Failed,
            api::AlertEvent::Lost => core::AlertEvent::Lost,
            api::AlertEvent::Missed => core::AlertEvent::Missed,
            api::AlertEvent::Late => core::AlertEvent::Late,
            api::AlertEvent::Overrun => core::AlertEvent::Overrun,
            api::AlertEvent::NoSuccess => core::AlertEvent::NoSuccess,
        },
        channel: rule.channel.as_str().into(),
        after: rule.after.map(millis),
        count: rule.count,
        within: rule.within.map(millis),
    }
}

pub(super) fn rule(rule: &core::AlertRule) -> api::AlertRule {
    api::AlertRule {
        event: event(rule.event),
        channel: rule.channel.to_string(),
        after: rule.after.map(duration),
        count: rule.count,
        within: rule.within.map(duration),
    }
}

fn event(event: core::AlertEvent) -> api::AlertEvent {
    match event {
        core::AlertEvent::Failed => api::AlertEvent::Failed,
        core::AlertEvent::Lost => api::AlertEvent::Lost,
        core::AlertEvent::Missed => api::AlertEvent::Missed,
        core::AlertEvent::Late => api::AlertEvent::Late,
        core::AlertEvent::Overrun => api::AlertEvent::Overrun,
        core::AlertEvent::NoSuccess => api::AlertEvent::NoSuccess,
    }
}

pub(super) fn stored_channel(channel: &api::Channel) -> tickd_core::Document {
    let destination = match &channel.destination {
        api::Destination::Webhook(webhook) => core::Destination::Webhook(core::Webhook {
            url: stored_value(&webhook.url),
            format: match webhook.format {
                api::WebhookFormat::Json => core::Format::Json,
                api::WebhookFormat::Slack => core::Format::Slack,
                api::WebhookFormat::DingTalk => core::Format::DingTalk,
                api::WebhookFormat::Feishu => core::Format::Feishu,
            },
            signing_key: webhook.signing_key.as_ref().map(stored_value),
        }),
        api::Destination::Email(email) => core::Destination::Email(core::Email {
            host: email.host.clone(),
            port: email.port,
            tls: match email.tls {
                api::MailTls::StartTls => core::MailTls::StartTls,
                api::MailTls::Implicit => core::MailTls::Implicit,
                api::MailTls::None => core::MailTls::None,
            },
            login: email.username.clone().zip(email.password.as_ref().map(stored_value)),
            from: email.from.clone(),
            to: email.to.clone(),
        }),
    };
    tickd_core::Document::Channel {
        channel: Key::new(channel.namespace.as_str(), channel.name.as_str()),
        definition: core::ChannelDef { description: channel.description.clone(), destination }
            .into(),
    }
}

pub(crate) fn channel(key: &Key, channel: &core::Channel) -> api::Channel {
    let destination = match &channel.definition.destination {
        core::Destination::Webhook(webhook) => api::Destination::Webhook(api::Webhook {
            url: written_value(&webhook.url),
            format: match webhook.format {
                core::Format::Json => api::WebhookFormat::Json,
                core::Format::Slack => api::WebhookFormat::Slack,
                core::Format::DingTalk => api::WebhookFormat::DingTalk,
                core::Format::Feishu => api::WebhookFormat::Feishu,
            },
            signing_key: webhook.signing_key.as_ref().map(written_value),
        }),
        core::Destination::Email(email) => api::Destination::Email(api::Email {
            host: email.host.clone(),
            port: email.port,
            tls: match email.tls {
                core::MailTls::StartTls => api::MailTls::StartTls,
                core::MailTls::Implicit => api::MailTls::Implicit,
                core::MailTls::None => api::MailTls::None,
            },
            username: email.login.as_ref().map(|(username, _)| username.clone()),
            password: email.login.as_ref().map(|(_, password)| written_value(password)),
            from: email.from.clone(),
            to: email.to.clone(),
        }),
    };
    api::Channel {
        name: key.name.to_string(),
        namespace: key.namespace.to_string(),
        description: channel.definition.description.clone(),
        destination,
    }
}

pub(crate) fn state(state: DeliveryState) -> rest::AlertState {
    match state {
        DeliveryState::Pending => rest::AlertState::Pending,
        DeliveryState::Delivered => rest::AlertState::Delivered,
        DeliveryState::Failed => rest::AlertState::Failed,
        DeliveryState::Dropped => rest::AlertState::Dropped,
    }
}

pub(crate) fn alert(channel: &Key, alert: &core::Alert) -> rest::Alert {
    let trouble = alert.notice.trouble();
    let occurrence = alert.notice.occurrence();
    rest::Alert {
        id: alert.id.to_string(),
        namespace: channel.namespace.to_string(),
        channel: channel.name.to_string(),
        kind: match alert.notice {
            Notice::Firing(_) => rest::AlertKind::Firing,
            Notice::Resolved(_) => rest::AlertKind::Resolved,
            Notice::Test { .. } => rest::AlertKind::Test,
            Notice::RejectedPublish(_) => rest::AlertKind::RejectedPublish,
        },
        summary: alert.notice.summary(),
        raised_at: instant(alert.raised_at),
        state: state(alert.state),
        tries: alert.tries,
        last_tried_at: alert.last_tried_at.map(instant),
        delivery_error: alert.last_error.clone(),
        job: trouble.map(|it| it.job.name.to_string()),
        event: trouble.map(|it| event(it.event)),
        count: trouble.map(|it| it.count),
        since: trouble.map(|it| instant(it.since)),
        run: occurrence.run.map(|run| run.to_string()),
        scheduled_time: occurrence.scheduled.map(instant),
        task: occurrence.task.as_ref().map(Name::to_string),
        node: occurrence.node.as_ref().map(Name::to_string),
        error: occurrence.error,
    }
}
