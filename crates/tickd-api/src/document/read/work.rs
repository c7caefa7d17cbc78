//! Reads requests, containers and probes.

use std::str::FromStr;

use super::fields::Fields;
use super::task::{command, env_value};
use super::value::{Shape, Value, boolean, choice, duration, list, map, text, texts};
use crate::document::report::Report;
use crate::document::{Container, Http, Mount, Probe, ProbeTest, Statuses};
use crate::{AmountError, Duration};

const PROBE_TIMEOUT: Duration = Duration::from_secs(60);

pub(super) fn http(value: &Value, report: &mut Report) -> Option<Http> {
    let request = |url: &str, method: &str| Http {
        url: url.trim().to_owned(),
        method: method.trim().to_uppercase(),
        headers: Default::default(),
        body: None,
        accept: vec![Statuses::Class("2xx".into())],
    };
    if let Shape::Text(url) = &value.shape {
        return Some(request(url, "GET"));
    }
    let mut fields = Fields::of(value, "a URL, or a map with `url`", report)?;
    let url = fields.required_text("url");
    let method = fields.get("method", text);
    let headers = fields.get("headers", |value, report| map(value, report, env_value));
    let body = fields.get("body", text);
    let accept = fields.get("accept", texts);
    fields.finish();
    let usual_method = if body.is_some() { "POST" } else { "GET" };
    let plain = request(&url?, method.as_deref().unwrap_or(usual_method));
    let accept = accept.map_or(plain.accept, |words| words.into_iter().map(statuses).collect());
    Some(Http { headers: headers.unwrap_or_default(), body, accept, ..plain })
}

fn statuses(word: String) -> Statuses {
    let word = word.trim();
    word.parse().map_or_else(|_| Statuses::Class(word.to_lowercase()), Statuses::One)
}

pub(super) fn container(value: &Value, report: &mut Report) -> Option<Container> {
    let mut fields = Fields::of(value, "a map with `image`", report)?;
    let container = Container {
        image: fields.required_text("image").unwrap_or_default(),
        command: fields.get("command", words).unwrap_or_default(),
        args: fields.get("args", words).unwrap_or_default(),
        mounts: fields
            .get("mounts", |value, report| list(value, report, mount))
            .unwrap_or_default(),
        user: fields.get("user", text),
        workdir: fields.get("workdir", text),
        cpus: fields.get("cpus", amount),
        memory: fields.get("memory", amount),
        pull: fields.get("pull", choice).unwrap_or_default(),
    };
    fields.finish();
    Some(container)
}

/// One text is refused, since no shell would split it: an image need not have one.
fn words(value: &Value, report: &mut Report) -> Option<Vec<String>> {
    if let Shape::List(_) = value.shape {
        return texts(value, report);
    }
    report.add(value.mismatch("a list of words, such as [sh, -c, \"echo hello\"]"));
    None
}

fn mount(value: &Value, report: &mut Report) -> Mount {
    let expected = "a map such as {source: /srv/data, target: /data}";
    let Some(mut fields) = Fields::of(value, expected, report) else { return Mount::default() };
    let mount = Mount {
        source: fields.required_text("source").unwrap_or_default(),
        target: fields.required_text("target").unwrap_or_default(),
        read_only: fields.get("read_only", boolean).unwrap_or_default(),
    };
    fields.finish();
    mount
}

fn amount<T: FromStr<Err = AmountError>>(value: &Value, report: &mut Report) -> Option<T> {
    let text = report.accept(value.scalar("an amount"))?;
    report.accept(text.parse::<T>())
}

pub(super) fn probe(value: &Value, report: &mut Report) -> Option<Probe> {
    let mut fields = Fields::of(value, "a map with `command`, `http` or `log_match`", report)?;
    fields.exactly_one_of(&["command", "http", "log_match"]);
    let tests = [
        fields.get("command", command).map(ProbeTest::Command),
        fields.get("http", http).map(ProbeTest::Http),
        fields.get("log_match", text).map(ProbeTest::LogMatch),
    ];
    let timeout = fields.get("timeout", duration);
    fields.finish();
    let test = tests.into_iter().flatten().next()?;
    let takes_time = !matches!(test, ProbeTest::LogMatch(_));
    Some(Probe { test, timeout: timeout.or(takes_time.then_some(PROBE_TIMEOUT)) })
}
