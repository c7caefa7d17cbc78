//! The rules for alert rules and channels. No mistake quotes a URL, a key or a password.

use std::net::IpAddr;

use email_address::EmailAddress;
use tickd_limits::HOST_BYTES_MAX;
use url::{Host, Url};

use super::bounds::{count, duration, filled_text, heading};
use super::report::Report;
use super::{
    AlertEvent, AlertRule, Cause, Channel, Destination, Email, EnvValue, Job, MailTls, Webhook,
    WebhookFormat,
};
use crate::check_name;
use crate::limits::{
    ALERT_COUNT_MAX, ALERT_RULES_MAX, INTERVAL_MIN, RECIPIENTS_MAX, TEXT_BYTES_MAX,
};
use crate::scalar::excerpt;

/// What is wrong with an alert rule or a channel.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum AlertMistake {
    #[error("`{0}` needs `after`, as in {{event: {0}, after: 30m}}")]
    NoLimit(AlertEvent),
    #[error(
        "is only for `late`, `overrun` and `no_success`; to wait for several events, use `count`"
    )]
    NeedlessLimit,
    #[error("needs a `count` of 2 or more")]
    WithinForOne,
    #[error("must be above the schedule's `jitter`, or runs would be late by chance")]
    WithinJitter,
    #[error("only a job with a `schedule` can have the event `{0}`")]
    NoSchedule(AlertEvent),
    #[error("repeats an earlier rule")]
    Repeated,
    #[error("is not a URL that starts with http:// or https://")]
    NotAUrl,
    #[error("Slack's webhooks take no signature")]
    SlackSignature,
    #[error("is not a host's name or address; the port goes in `port`")]
    NotAHost,
    #[error("`{0}` is not a plain address such as ops@example.com")]
    NotAnAddress(String),
    #[error("would cross the network in the clear; set `tls` to `starttls` or `implicit`")]
    PasswordInTheClear,
}

pub(super) fn rules(job: &Job, report: &mut Report) {
    if job.alerts.len() > ALERT_RULES_MAX {
        return report.add(Cause::Limit { limit: ALERT_RULES_MAX, what: "rules" });
    }
    for (index, own) in job.alerts.iter().enumerate() {
        report.within(index, |report| {
            rule(own, job, report);
            if job.alerts[..index].contains(own) {
                report.add(AlertMistake::Repeated);
            }
        });
    }
}

fn rule(rule: &AlertRule, job: &Job, report: &mut Report) {
    report.accept_at("channel", check_name(&rule.channel));
    match (rule.event.has_limit(), rule.after) {
        (true, None) => report.add_at("after", AlertMistake::NoLimit(rule.event)),
        (false, Some(_)) => report.add_at("after", AlertMistake::NeedlessLimit),
        (_, after) => duration("after", after, INTERVAL_MIN, report),
    }
    count("count", rule.count, ALERT_COUNT_MAX, report);
    match rule.within {
        Some(_) if rule.count == 1 => report.add_at("within", AlertMistake::WithinForOne),
        within => duration("within", within, INTERVAL_MIN, report),
    }
    match (&job.schedule, rule.event) {
        (None, AlertEvent::Late | AlertEvent::Missed) => {
            report.add_at("event", AlertMistake::NoSchedule(rule.event));
        }
        (Some(schedule), AlertEvent::Late)
            if rule.after.is_some() && rule.after <= schedule.jitter =>
        {
            report.add_at("after", AlertMistake::WithinJitter);
        }
        _ => {}
    }
}

pub(super) fn channel(channel: &Channel, report: &mut Report) {
    heading(&channel.name, &channel.description, report);
    report.accept_at("namespace", check_name(&channel.namespace));
    match &channel.destination {
        Destination::Webhook(value) => report.within("webhook", |report| webhook(value, report)),
        Destination::Email(value) => report.within("email", |report| email(value, report)),
    }
}

fn webhook(webhook: &Webhook, report: &mut Report) {
    report.accept_at("url", text_or_secret(&webhook.url).and_then(|()| url(&webhook.url)));
    if let Some(key) = &webhook.signing_key {
        report.accept_at("signing_key", text_or_secret(key));
        if webhook.format == WebhookFormat::Slack {
            report.add_at("signing_key", AlertMistake::SlackSignature);
        }
    }
}

fn url(url: &EnvValue) -> Result<(), Cause> {
    let EnvValue::Text(text) = url else { return Ok(()) };
    let is_web = Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
    if is_web { Ok(()) } else { Err(AlertMistake::NotAUrl.into()) }
}

fn email(email: &Email, report: &mut Report) {
    let ip = email.host.parse::<IpAddr>().ok();
    let is_name = email.host.is_ascii() && matches!(Host::parse(&email.host), Ok(Host::Domain(_)));
    if (ip.is_none() && !is_name) || email.host.len() > HOST_BYTES_MAX {
        report.add_at("host", AlertMistake::NotAHost);
    }
    match (&email.username, &email.password) {
        (Some(username), Some(password)) => {
            report.accept_at("username", filled_text(username, TEXT_BYTES_MAX));
            report.accept_at("password", text_or_secret(password));
            let is_local = ip.is_some_and(|ip| ip.is_loopback())
                || email.host.eq_ignore_ascii_case("localhost");
            if email.tls == MailTls::None && !is_local {
                report.add_at("password", AlertMistake::PasswordInTheClear);
            }
        }
        (Some(_), None) => report.add_at("username", Cause::OnlyWith("password")),
        (None, Some(_)) => report.add_at("password", Cause::OnlyWith("username")),
        (None, None) => {}
    }
    report.accept_at("from", address(&email.from));
    report.within("to", |report| match email.to.len() {
        0 => report.add(Cause::Empty),
        1..=RECIPIENTS_MAX => {
            for (index, to) in email.to.iter().enumerate() {
                report.accept_at(index, address(to));
            }
        }
        _ => report.add(Cause::Limit { limit: RECIPIENTS_MAX, what: "addresses" }),
    });
}

fn address(address: &str) -> Result<(), AlertMistake> {
    let is_plain = !address.contains(|it: char| it.is_whitespace() || it.is_control() || it == '"');
    let is_valid = address.split_once('@').is_some_and(|(user, domain)| {
        EmailAddress::is_valid_local_part(user) && EmailAddress::is_valid_domain(domain)
    });
    if is_plain && is_valid { Ok(()) } else { Err(AlertMistake::NotAnAddress(excerpt(address))) }
}

fn text_or_secret(value: &EnvValue) -> Result<(), Cause> {
    match value {
        EnvValue::Text(text) => filled_text(text, TEXT_BYTES_MAX),
        EnvValue::Secret { secret } => Ok(check_name(secret)?),
    }
}
