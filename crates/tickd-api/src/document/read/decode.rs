//! Gives parsed values their types, and expands the short forms.
//!
//! A field that is wrong is reported and replaced by a stand-in, so that the rest is still read.

use super::calendar::calendar;
use super::fields::Fields;
use super::schedule::schedule;
use super::task::{settings, tasks_of_job, text_map};
use super::value::{Shape, Value, boolean, choice, count, duration, text, texts};
use super::{Target, alert};
use crate::document::report::{Report, Step};
use crate::document::service::tidy_context;
use crate::document::{
    App, Cause, DEFAULT_APP, DEFAULT_NAMESPACE, Document, History, Job, Kind, Namespace, Node,
    Quotas, Service,
};
use crate::scalar::excerpt;

const A_DOCUMENT: &str = "a document: a map with `name` and other fields";

/// What is known about a document before it is read.
pub(super) struct Context<'a> {
    namespace: &'a str,
    /// When a URL gives the name, it also fixes the namespace.
    name: Option<&'a str>,
    pub(super) ignored: &'a [&'a str],
}

impl<'a> Context<'a> {
    pub(super) fn anywhere(default_namespace: &'a str) -> Self {
        Self { namespace: default_namespace, name: None, ignored: &[] }
    }

    pub(super) fn at(target: &Target<'a>) -> Self {
        Self { namespace: target.namespace, name: Some(target.name), ignored: target.ignored }
    }

    pub(super) fn name(&self, fields: &mut Fields) -> String {
        match self.name {
            Some(name) => fixed("name", name, fields),
            None => fields.required_text("name").unwrap_or_default(),
        }
    }

    pub(super) fn namespace(&self, fields: &mut Fields) -> String {
        match self.name {
            Some(_) => fixed("namespace", self.namespace, fields),
            None => fields.get("namespace", text).unwrap_or_else(|| self.namespace.to_owned()),
        }
    }
}

fn fixed(key: &'static str, expected: &str, fields: &mut Fields) -> String {
    if let Some(found) = fields.get(key, text).filter(|found| found != expected) {
        let cause = Cause::Mismatch { found: excerpt(&found), expected: excerpt(expected) };
        fields.report.add_at(key, cause);
    }
    expected.to_owned()
}

pub(super) fn document(value: &Value, context: &Context, report: &mut Report) -> Option<Document> {
    let kind = match value.field("kind") {
        Some(kind) => report.within("kind", |report| choice(kind, report))?,
        None => Kind::Job,
    };
    match kind {
        Kind::Namespace => namespace(value, context, report).map(Document::Namespace),
        Kind::Node => node(value, context, report).map(Document::Node),
        Kind::App => app(value, context, report).map(Document::App),
        Kind::Calendar => calendar(value, context, report).map(Document::Calendar),
        Kind::Channel => alert::channel(value, context, report).map(Document::Channel),
        Kind::Job => job(value, context, report).map(Document::Job),
    }
}

pub(super) fn fields_of<'a>(
    kind: Kind,
    value: &'a Value,
    report: &'a mut Report,
) -> Option<Fields<'a>> {
    let mut fields = Fields::of(value, A_DOCUMENT, report)?;
    if let Some(found) = fields.get("kind", choice::<Kind>).filter(|found| *found != kind) {
        let cause = Cause::Mismatch { found: found.to_string(), expected: kind.to_string() };
        fields.report.add_at("kind", cause);
        return None;
    }
    Some(fields)
}

pub(super) fn namespace(
    value: &Value,
    context: &Context,
    report: &mut Report,
) -> Option<Namespace> {
    let mut fields = fields_of(Kind::Namespace, value, report)?;
    let namespace = Namespace {
        name: context.name(&mut fields),
        description: fields.get("description", text),
        quotas: fields.get("quotas", quotas).unwrap_or_default(),
    };
    fields.finish_ignoring(context.ignored);
    Some(namespace)
}

fn quotas(value: &Value, report: &mut Report) -> Option<Quotas> {
    let mut fields = Fields::of(value, "a map such as {jobs: 500, attempts: 100}", report)?;
    let quotas = Quotas {
        jobs: fields.get("jobs", count),
        unfinished_runs: fields.get("unfinished_runs", count),
        attempts: fields.get("attempts", count),
        runs_per_minute: fields.get("runs_per_minute", count),
    };
    fields.finish();
    Some(quotas)
}

pub(super) fn node(value: &Value, context: &Context, report: &mut Report) -> Option<Node> {
    let mut fields = fields_of(Kind::Node, value, report)?;
    let node = Node {
        name: context.name(&mut fields),
        description: fields.get("description", text),
        labels: text_map("labels", &mut fields),
        namespaces: fields.get("namespaces", texts).unwrap_or(vec![DEFAULT_NAMESPACE.to_owned()]),
        service: service(&mut fields),
        disabled: fields.get("disabled", boolean),
    };
    fields.finish_ignoring(context.ignored);
    Some(node)
}

fn service(fields: &mut Fields) -> Service {
    let service = Service {
        protocol: fields.get("protocol", choice),
        host: fields.get("host", text),
        port: fields.get("port", count),
        context: fields.get("context", text).and_then(tidy_context),
    };
    service.with_defaults()
}

pub(super) fn app(value: &Value, context: &Context, report: &mut Report) -> Option<App> {
    let mut fields = fields_of(Kind::App, value, report)?;
    let app = App {
        name: context.name(&mut fields),
        namespace: context.namespace(&mut fields),
        description: fields.get("description", text),
        nodes: fields.get("nodes", texts),
        context: fields.get("context", text).and_then(tidy_context),
        labels: text_map("labels", &mut fields),
        disabled: fields.get("disabled", boolean),
    };
    fields.finish_ignoring(context.ignored);
    Some(app)
}

pub(super) fn job(value: &Value, context: &Context, report: &mut Report) -> Option<Job> {
    let mut fields = fields_of(Kind::Job, value, report)?;
    let job = Job {
        name: context.name(&mut fields),
        namespace: context.namespace(&mut fields),
        app: fields.get("app", text).unwrap_or_else(|| DEFAULT_APP.to_owned()),
        description: fields.get("description", text),
        schedule: fields.get("schedule", schedule),
        paused: fields.get("paused", boolean),
        concurrency: fields.get("concurrency", choice).unwrap_or_default(),
        catch_up: fields.get("catch_up", choice).unwrap_or_default(),
        starting_deadline: fields.get("starting_deadline", duration),
        data_offset: fields.get("data_offset", duration).unwrap_or_default(),
        run_timeout: fields.get("run_timeout", duration),
        mutex: fields.get("mutex", text),
        standby: fields.get("standby", boolean).unwrap_or_default(),
        history: fields.get("history", history).unwrap_or_default(),
        alerts: fields.get("alerts", alert::rules).unwrap_or_default(),
        settings: settings(&mut fields).with_defaults(),
        tasks: tasks_of_job(&mut fields),
    };
    fields.finish_ignoring(context.ignored);
    Some(job)
}

/// Turns the path of a field in the long form into the path of what was written.
pub(super) fn point_at_short_form(path: &mut Vec<Step>, written: &Value) {
    if path.starts_with(&["tasks".into(), Step::Index(0)]) && written.field("tasks").is_none() {
        path.drain(..2);
    }
    let schedule = written.field("schedule").map(|schedule| &schedule.shape);
    if *path == ["schedule".into(), "cron".into()] && matches!(schedule, Some(Shape::Text(_))) {
        path.pop();
    }
}

fn history(value: &Value, report: &mut Report) -> Option<History> {
    let mut fields = Fields::of(value, "a map such as {runs: 1000, age: 30d}", report)?;
    let history = History {
        runs: fields.get("runs", count).unwrap_or(History::default().runs),
        age: fields.get("age", duration).unwrap_or(History::default().age),
    };
    fields.finish();
    Some(history)
}
