//! Reads alert rules and channels.

use super::decode::{Context, fields_of};
use super::fields::Fields;
use super::task::env_value;
use super::value::{Shape, Value, choice, count, duration, list, text, texts};
use crate::document::report::{Report, Step};
use crate::document::{
    AlertEvent, AlertRule, Cause, Channel, Destination, Email, EnvValue, Kind, MailTls, Webhook,
};

pub(super) fn rules(value: &Value, report: &mut Report) -> Option<Vec<AlertRule>> {
    let stand_in = || AlertRule {
        event: AlertEvent::Failed,
        channel: String::new(),
        after: None,
        count: 1,
        within: None,
    };
    list(value, report, |value, report| rule(value, report).unwrap_or_else(stand_in))
}

fn rule(value: &Value, report: &mut Report) -> Option<AlertRule> {
    let mut fields = Fields::of(value, "a rule such as {event: failed, channel: ops}", report)?;
    let event = required("event", choice::<AlertEvent>, &mut fields);
    let channel = fields.required_text("channel").unwrap_or_default();
    let after = fields.get("after", duration);
    let rule = AlertRule {
        // A stand-in that `after` does not contradict.
        event: event.unwrap_or(after.map_or(AlertEvent::Failed, |_| AlertEvent::Overrun)),
        channel,
        after,
        count: fields.get("count", count).unwrap_or(1),
        within: fields.get("within", duration),
    };
    fields.finish();
    Some(rule)
}

pub(super) fn channel(value: &Value, context: &Context, report: &mut Report) -> Option<Channel> {
    let mut fields = fields_of(Kind::Channel, value, report)?;
    let (name, namespace) = (context.name(&mut fields), context.namespace(&mut fields));
    let description = fields.get("description", text);
    fields.exactly_one_of(&["webhook", "email"]);
    let webhook = if is_short(value) {
        webhook_at("webhook", &mut fields)
    } else {
        fields.get("webhook", webhook)
    };
    let email = fields.get("email", email).map(Destination::Email);
    fields.finish_ignoring(context.ignored);
    let destination = webhook.map(Destination::Webhook).or(email)?;
    Some(Channel { name, namespace, description, destination })
}

/// In the short form `webhook` is the URL or its secret, and the other fields stand beside it.
fn is_short(channel: &Value) -> bool {
    channel.field("webhook").is_some_and(|webhook| {
        matches!(webhook.shape, Shape::Text(_))
            || (webhook.field("secret").is_some() && webhook.field("url").is_none())
    })
}

/// Turns the path of a field in the long form into the path of what was written.
pub(super) fn point_at_short_form(path: &mut Vec<Step>, written: &Value) {
    if path.len() == 2 && path[0] == "webhook".into() && is_short(written) {
        path.remove(usize::from(path[1] == "url".into()));
    }
}

fn webhook(value: &Value, report: &mut Report) -> Option<Webhook> {
    let mut fields =
        Fields::of(value, "a URL, or a map such as {url: URL, format: slack}", report)?;
    let webhook = webhook_at("url", &mut fields);
    fields.finish();
    webhook
}

fn webhook_at(url: &'static str, fields: &mut Fields) -> Option<Webhook> {
    let url: Option<EnvValue> = required(url, env_value, fields);
    let format = fields.get("format", choice).unwrap_or_default();
    let signing_key = fields.get("signing_key", env_value);
    Some(Webhook { url: url?, format, signing_key })
}

fn email(value: &Value, report: &mut Report) -> Option<Email> {
    let mut fields = Fields::of(value, "a map with `host`, `from` and `to`", report)?;
    let tls: MailTls = fields.get("tls", choice).unwrap_or_default();
    let email = Email {
        host: fields.required_text("host").unwrap_or_default(),
        port: fields.get("port", port).unwrap_or(tls.usual_port()),
        tls,
        username: fields.get("username", text),
        password: fields.get("password", env_value),
        from: fields.required_text("from").unwrap_or_default(),
        to: required("to", texts, &mut fields).unwrap_or_default(),
    };
    fields.finish();
    Some(email)
}

fn port(value: &Value, report: &mut Report) -> Option<u16> {
    let port = u16::try_from(count(value, report)?).ok().filter(|&port| port > 0);
    report.accept(port.ok_or(Cause::CountOutOfRange(u16::MAX.into())))
}

fn required<T>(
    key: &'static str,
    decode: impl FnOnce(&Value, &mut Report) -> Option<T>,
    fields: &mut Fields,
) -> Option<T> {
    if fields.peek(key).is_none_or(Value::is_null) {
        fields.report.add_at(key, Cause::Missing);
    }
    fields.get(key, decode)
}
