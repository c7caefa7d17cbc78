//! Tasks and groups, and the settings that they share with jobs.

use std::collections::BTreeMap;

use super::decode::Context;
use super::fields::Fields;
use super::parallel::parallel;
use super::value::{Shape, Value, boolean, choice, count, duration, list, map, text, texts};
use super::work::{container, http, probe};
use crate::document::report::Report;
use crate::document::{
    Cause, Command, DEFAULT_NAMESPACE, EnvValue, MAIN_TASK, Retry, Settings, Task, Wait, Work,
};
use crate::limits::TASKS_MAX;

pub(super) fn tasks_of_job(fields: &mut Fields) -> Vec<Task> {
    let (stdin, status) = (fields.get("stdin", text), fields.get("status", choice));
    let probe = fields.get("probe", probe).map(Box::new);
    let parallel = parallel(fields);
    match work(fields) {
        Some(Work::Tasks(tasks)) => {
            parallel.fields().for_each(|key| fields.report.add_at(key, Cause::Conflict("tasks")));
            for (key, given) in [
                ("stdin", stdin.is_some()),
                ("status", status.is_some()),
                ("probe", probe.is_some()),
            ] {
                if given {
                    fields.report.add_at(key, Cause::Conflict("tasks"));
                }
            }
            tasks
        }
        Some(work) => vec![Task { stdin, status, probe, parallel, ..Task::new(MAIN_TASK, work) }],
        None => Vec::new(),
    }
}

pub(super) fn task(value: &Value, context: &Context, report: &mut Report) -> Option<Task> {
    let mut fields = Fields::of(value, "a task: a map with `name` and its work", report)?;
    let task = Task {
        name: context.name(&mut fields),
        description: fields.get("description", text),
        after: fields.get("after", texts).unwrap_or_default(),
        when: fields.get("when", choice).unwrap_or_default(),
        status: fields.get("status", choice),
        settings: settings(&mut fields),
        work: work(&mut fields).unwrap_or(Work::Tasks(Vec::new())),
        stdin: fields.get("stdin", text),
        probe: fields.get("probe", probe).map(Box::new),
        parallel: parallel(&mut fields),
    };
    fields.finish_ignoring(context.ignored);
    Some(task)
}

fn work(fields: &mut Fields) -> Option<Work> {
    fields.exactly_one_of(&["command", "http", "container", "handler", "wait", "tasks"]);
    let command = fields.get("command", command).map(Work::Command);
    let http = fields.get("http", http).map(Box::new).map(Work::Http);
    let container = fields.get("container", container).map(Box::new).map(Work::Container);
    let handler = fields.get("handler", text).map(Work::Handler);
    let wait = fields.get("wait", wait).map(Work::Wait);
    fields
        .get("tasks", members)
        .map(Work::Tasks)
        .or(command)
        .or(http)
        .or(container)
        .or(handler)
        .or(wait)
}

fn members(value: &Value, report: &mut Report) -> Option<Vec<Task>> {
    // A task in memory is far larger than the two bytes that can stand for one in a file.
    if matches!(&value.shape, Shape::List(items) if items.len() > TASKS_MAX) {
        report.add(Cause::Limit { limit: TASKS_MAX, what: "tasks and groups in a job" });
        return None;
    }
    let context = Context::anywhere(DEFAULT_NAMESPACE);
    let members = list(value, report, |member, report| {
        task(member, &context, report).unwrap_or_else(|| Task::new("", Work::Tasks(Vec::new())))
    });
    members.filter(|_| !report.is_full())
}

pub(super) fn command(value: &Value, report: &mut Report) -> Option<Command> {
    if let Shape::List(_) = value.shape {
        return texts(value, report).map(Command::Argv);
    }
    let line = report.accept(value.scalar("a text for the shell, or a list of arguments"))?;
    Some(Command::Shell(line.to_owned()))
}

fn wait(value: &Value, report: &mut Report) -> Option<Wait> {
    only_field("job", "{job: NAME}", value, report).map(|job| Wait { job })
}

pub(super) fn settings(fields: &mut Fields) -> Settings {
    if fields.peek("workdir").is_some_and(|workdir| matches!(workdir.shape, Shape::Tilde)) {
        fields.report.add_at("workdir", Cause::UnquotedTilde);
    }
    Settings {
        params: text_map("params", fields),
        env: fields.get("env", |env, report| map(env, report, env_value)).unwrap_or_default(),
        shell: fields.get("shell", text),
        workdir: fields.get("workdir", text),
        user: fields.get("user", text),
        package: fields.get("package", text),
        labels: text_map("labels", fields),
        routing: fields.get("routing", choice),
        timeout: fields.get("timeout", duration),
        kill_grace: fields.get("kill_grace", duration),
        keep_children: fields.get("keep_children", boolean),
        retry: fields.get("retry", retry),
        idempotent: fields.get("idempotent", boolean),
        lease: fields.get("lease", duration),
    }
}

pub(super) fn text_map(key: &'static str, fields: &mut Fields) -> BTreeMap<String, String> {
    fields.get(key, |value, report| map(value, report, text)).unwrap_or_default()
}

pub(super) fn env_value(value: &Value, report: &mut Report) -> Option<EnvValue> {
    match value.shape {
        Shape::Map(_) | Shape::List(_) => {
            only_field("secret", "a text or {secret: NAME}", value, report)
                .map(|secret| EnvValue::Secret { secret })
        }
        _ => text(value, report).map(EnvValue::Text),
    }
}

fn only_field(
    key: &'static str,
    expected: &'static str,
    value: &Value,
    report: &mut Report,
) -> Option<String> {
    let mut fields = Fields::of(value, expected, report)?;
    let text = fields.required_text(key);
    fields.finish();
    text
}

fn retry(value: &Value, report: &mut Report) -> Option<Retry> {
    let mut fields = Fields::of(value, "a map such as {attempts: 3, backoff: 10s}", report)?;
    let retry = Retry {
        attempts: fields.get("attempts", count).unwrap_or(Retry::default().attempts),
        backoff: fields.get("backoff", duration).unwrap_or(Retry::default().backoff),
    };
    fields.finish();
    Some(retry)
}
