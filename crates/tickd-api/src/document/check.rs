//! The rules that a well-formed document must also keep.

use std::collections::BTreeMap;

use tickd_schedule::{Cron, Zone};

use super::bounds::{
    POSITIVE, command, count, duration, entries, filled_text, heading, names, text,
};
use super::report::Report;
use super::{
    App, Balance, Calendar, Cause, Document, EnvValue, Job, MAIN_TASK, Mistakes, Namespace, Node,
    ProbeTest, Routing, Rule, Schedule, Settings, Task, TreeTask, When, Work, check_alert, tree,
};
use crate::limits::{
    ATTEMPTS_MAX, COMMAND_BYTES_MAX, DEPTH_MAX, DURATION_MAX, HISTORY_RUNS_MAX, INTERVAL_MIN,
    LEASE_MIN, QUOTA_MAX, STANDBY_TASKS_MAX, TEXT_BYTES_MAX, VALUE_BYTES_MAX,
};
use crate::scalar::check_variable_name;
use crate::{Duration, check_label, check_name, check_param_name};

impl Job {
    /// Checks the whole job, and returns its tasks and groups in pre-order with `after` resolved.
    #[doc(hidden)]
    pub fn validate(&self) -> Result<Vec<TreeTask<'_>>, Mistakes> {
        let mut report = Report::default();
        let tree = job(self, &mut report);
        report.conclude(tree)
    }
}

/// Checks parameters that come with a request to run, by the rules for those in a document.
pub fn check_params(values: &BTreeMap<String, String>) -> Result<(), Mistakes> {
    let mut report = Report::default();
    params(values, &mut report);
    report.conclude(())
}

pub(super) fn document(document: &Document, report: &mut Report) {
    match document {
        Document::Namespace(document) => namespace(document, report),
        Document::Node(document) => node(document, report),
        Document::App(document) => app(document, report),
        Document::Calendar(document) => calendar(document, report),
        Document::Channel(document) => check_alert::channel(document, report),
        Document::Job(document) => drop(job(document, report)),
    }
}

pub(super) fn namespace(namespace: &Namespace, report: &mut Report) {
    heading(&namespace.name, &namespace.description, report);
    for (field, quota) in namespace.quotas.by_field() {
        if let Some(quota) = quota {
            report.within("quotas", |report| count(field, quota, QUOTA_MAX, report));
        }
    }
}

pub(super) fn node(node: &Node, report: &mut Report) {
    heading(&node.name, &node.description, report);
    labels(&node.labels, report);
    names("namespaces", &node.namespaces, report);
    node.service.check(report);
}

pub(super) fn app(app: &App, report: &mut Report) {
    heading(&app.name, &app.description, report);
    report.accept_at("namespace", check_name(&app.namespace));
    labels(&app.labels, report);
    super::service::check_context(&app.context, report);
    if let Some(nodes) = &app.nodes {
        names("nodes", nodes, report);
        if nodes.is_empty() {
            report.add_at("nodes", Cause::NoNodes);
        }
        if !app.labels.is_empty() {
            report.add_at("labels", Cause::Conflict("nodes"));
        }
    }
}

pub(super) fn calendar(calendar: &Calendar, report: &mut Report) {
    heading(&calendar.name, &calendar.description, report);
    report.accept_at("namespace", check_name(&calendar.namespace));
    if calendar.weekdays.is_empty() && calendar.include.is_empty() {
        report.add_at("weekdays", Cause::NeverOpen);
    }
}

pub(super) fn job<'a>(job: &'a Job, report: &mut Report) -> Vec<TreeTask<'a>> {
    heading(&job.name, &job.description, report);
    report.accept_at("namespace", check_name(&job.namespace));
    report.accept_at("app", check_name(&job.app));
    if let Some(mutex) = &job.mutex {
        report.accept_at("mutex", check_name(mutex));
    }
    if let Some(value) = &job.schedule {
        report.within("schedule", |report| schedule(value, job, report));
    }
    let earliest = Duration::from_millis(-DURATION_MAX.as_millis());
    duration("data_offset", job.data_offset, earliest, report);
    duration("starting_deadline", job.starting_deadline, POSITIVE, report);
    duration("run_timeout", job.run_timeout, POSITIVE, report);
    report.within("history", |report| {
        count("runs", job.history.runs, HISTORY_RUNS_MAX, report);
        duration("age", job.history.age, POSITIVE, report);
    });
    report.within("alerts", |report| check_alert::rules(job, report));
    settings(&job.settings, report);
    if let [only] = &job.tasks[..]
        && only.name == MAIN_TASK
    {
        command_settings(&job.settings, only, report);
    }
    members(&job.tasks, Some(&job.name), 1, report);
    let tree = tree::resolve(&job.tasks, report);
    if job.standby {
        report.accept_at("standby", standby(job, &tree));
    }
    tree
}

fn standby(job: &Job, tree: &[TreeTask]) -> Result<(), Cause> {
    if tree.len() > STANDBY_TASKS_MAX {
        let what = "tasks and groups in a standby job";
        return Err(Cause::Limit { limit: STANDBY_TASKS_MAX, what });
    }
    // These would choose other nodes than the two that keep room.
    let mut all = tree.iter().map(|it| &it.task.settings).chain([&job.settings]);
    all.try_for_each(|settings| match settings.routing {
        Some(Routing::RoundRobin) => Err(Cause::Conflict("routing: round_robin")),
        Some(Routing::Sticky) => Err(Cause::Conflict("routing: sticky")),
        _ => Ok(()),
    })
}

fn schedule(schedule: &Schedule, job: &Job, report: &mut Report) {
    match &schedule.rule {
        Rule::Cron(expression) => {
            report.accept_at("cron", cron(expression, schedule, job));
        }
        Rule::Every(every) => duration("every", *every, INTERVAL_MIN, report),
        Rule::Delay(delay) => duration("delay", *delay, INTERVAL_MIN, report),
        Rule::At(_) => {}
    }
    if schedule.dialect.is_some() && !matches!(schedule.rule, Rule::Cron(_)) {
        report.add_at("dialect", Cause::OnlyWith("cron"));
    }
    report.accept_at("timezone", Zone::parse(&schedule.timezone));
    if let Some(calendar) = &schedule.calendar {
        report.accept_at("calendar", check_name(&calendar.name));
    }
    duration("jitter", schedule.jitter, Duration::ZERO, report);
    if let (Some(jitter), Some(deadline)) = (schedule.jitter, job.starting_deadline)
        && jitter >= deadline
    {
        report.add_at("jitter", Cause::JitterPastDeadline(deadline));
    }
    if schedule.start.zip(schedule.end).is_some_and(|(start, end)| end < start) {
        report.add_at("end", Cause::EndBeforeStart);
    }
}

fn cron(expression: &str, schedule: &Schedule, job: &Job) -> Result<(), Cause> {
    text(expression, TEXT_BYTES_MAX)?;
    let cron = Cron::parse(expression, schedule.dialect.map(Into::into))?;
    if cron.names_a_date() || job.paused == Some(true) { Ok(()) } else { Err(Cause::NoDate) }
}

fn members(tasks: &[Task], job_name: Option<&str>, depth: usize, report: &mut Report) {
    if depth > DEPTH_MAX && !tasks.is_empty() {
        return report.add_at("tasks", Cause::Limit { limit: DEPTH_MAX, what: "levels of tasks" });
    }
    report.within("tasks", |report| {
        for (index, member) in tasks.iter().enumerate() {
            report.within(index, |report| task(member, job_name, depth, report));
        }
    });
}

/// Checks all that can be told without the rest of the job.
pub(super) fn task(task: &Task, job_name: Option<&str>, depth: usize, report: &mut Report) {
    heading(&task.name, &task.description, report);
    settings(&task.settings, report);
    command_settings(&task.settings, task, report);
    task.parallel.check(&task.work, report);
    if task.when != When::Success && task.after.is_empty() && task.parallel.source().is_none() {
        report.add_at("when", Cause::OnlyWith("after"));
    }
    match (&task.stdin, &task.work) {
        (Some(stdin), Work::Command(_)) => {
            report.accept_at("stdin", text(stdin, COMMAND_BYTES_MAX));
        }
        (Some(_), _) => report.add_at("stdin", Cause::OnlyWith("command")),
        (None, _) => {}
    }
    match (&task.probe, &task.work) {
        (Some(probe), Work::Command(_) | Work::Http(_) | Work::Container(_)) => {
            report.within("probe", |report| probe.check(report));
        }
        (Some(_), _) => report.add_at("probe", Cause::NothingToProbe),
        (None, _) => {}
    }
    match &task.work {
        Work::Command(value) => {
            report.accept_at("command", command(value));
        }
        Work::Http(http) => report.within("http", |report| http.check(report)),
        Work::Container(container) => report.within("container", |report| container.check(report)),
        Work::Handler(name) => _ = report.accept_at("handler", check_name(name)),
        Work::Wait(wait) => report.within("wait", |report| {
            if report.accept_at("job", check_name(&wait.job)).is_some()
                && job_name == Some(&wait.job)
            {
                report.add_at("job", Cause::WaitsForItself);
            }
        }),
        Work::Tasks(tasks) => members(tasks, job_name, depth + 1, report),
    }
}

/// A container would otherwise run as its image's user, often root, whatever `user` said.
fn command_settings(settings: &Settings, task: &Task, report: &mut Report) {
    let has_command = matches!(task.work, Work::Command(_) | Work::Tasks(_))
        || task.probe.as_ref().is_some_and(|it| matches!(it.test, ProbeTest::Command(_)))
        || task
            .parallel
            .shuffle
            .as_ref()
            .is_some_and(|it| matches!(it.balance, Balance::Command { .. }));
    for (field, value) in [("user", &settings.user), ("workdir", &settings.workdir)] {
        match task.work {
            _ if has_command || value.is_none() => {}
            Work::Container(_) => report.add_at(field, Cause::BelongsInContainer),
            _ => report.add_at(field, Cause::OnlyWith("command")),
        }
    }
}

fn settings(settings: &Settings, report: &mut Report) {
    params(&settings.params, report);
    labels(&settings.labels, report);
    entries("env", &settings.env, report, |name, value| {
        check_variable_name(name)?;
        match value {
            EnvValue::Text(value) => text(value, VALUE_BYTES_MAX),
            EnvValue::Secret { secret } => Ok(check_name(secret)?),
        }
    });
    for (field, value) in
        [("shell", &settings.shell), ("workdir", &settings.workdir), ("user", &settings.user)]
    {
        if let Some(value) = value {
            report.accept_at(field, filled_text(value, TEXT_BYTES_MAX));
        }
    }
    if let Some(package) = &settings.package {
        report.accept_at("package", super::manifest::check_use(package));
    }
    duration("timeout", settings.timeout, POSITIVE, report);
    duration("kill_grace", settings.kill_grace, Duration::ZERO, report);
    duration("lease", settings.lease, LEASE_MIN, report);
    if let Some(retry) = settings.retry {
        report.within("retry", |report| {
            count("attempts", retry.attempts, ATTEMPTS_MAX, report);
            duration("backoff", retry.backoff, Duration::ZERO, report);
        });
    }
}

fn params(params: &BTreeMap<String, String>, report: &mut Report) {
    entries("params", params, report, |name, value| {
        check_param_name(name)?;
        text(value, VALUE_BYTES_MAX)
    });
}

fn labels(labels: &BTreeMap<String, String>, report: &mut Report) {
    entries("labels", labels, report, |key, value| Ok(check_label(key, value)?));
}
