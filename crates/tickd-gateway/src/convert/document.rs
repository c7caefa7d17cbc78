//! From stored definitions back to documents in the long form, as an export holds them. Applying
//! one changes nothing. `paused`, `disabled` and `status` appear only where something is held back.

use tickd_api::document as api;
use tickd_core as core;
use tickd_core::{Key, Millis, Name, TaskIndex, TaskTree};

use super::work::{written_container, written_probe, written_program, written_request};
use super::{duration, env, instant};

pub(crate) fn namespace(name: &str, namespace: &core::Namespace) -> api::Namespace {
    let core::Quotas { jobs, unfinished_runs, attempts, runs_per_minute } = namespace.quotas;
    let quotas = api::Quotas { jobs, unfinished_runs, attempts, runs_per_minute };
    api::Namespace { name: name.to_owned(), description: namespace.description.clone(), quotas }
}

pub(crate) fn node(name: &str, node: &core::Node) -> api::Node {
    api::Node {
        name: name.to_owned(),
        description: node.definition.description.clone(),
        labels: node.definition.labels.clone(),
        namespaces: names(&node.definition.namespaces),
        service: node.definition.service.as_ref().map(service).unwrap_or_default(),
        disabled: node.disabled.then_some(true),
    }
}

pub(crate) fn app(key: &Key, app: &core::App) -> api::App {
    api::App {
        name: key.name.to_string(),
        namespace: key.namespace.to_string(),
        description: app.definition.description.clone(),
        nodes: Some(names(&app.definition.nodes)).filter(|nodes| !nodes.is_empty()),
        labels: app.definition.labels.clone(),
        context: context(&app.definition.context),
        disabled: app.disabled.then_some(true),
    }
}

pub(crate) fn calendar(key: &Key, calendar: &core::Calendar) -> api::Calendar {
    let definition = &calendar.definition;
    let weekdays = api::Weekday::ALL.into_iter().zip(definition.weekdays);
    api::Calendar {
        name: key.name.to_string(),
        namespace: key.namespace.to_string(),
        description: definition.description.clone(),
        weekdays: weekdays.filter_map(|(weekday, is_open)| is_open.then_some(weekday)).collect(),
        exclude: (*definition.exclude).clone(),
        include: (*definition.include).clone(),
        valid_until: definition.valid_until,
    }
}

pub(crate) fn job(job: &core::Job) -> api::Job {
    api::Job { paused: job.paused.then_some(true), ..defined(&job.key, &job.definition) }
}

pub(crate) fn defined(key: &Key, definition: &core::JobDef) -> api::Job {
    api::Job {
        name: key.name.to_string(),
        namespace: key.namespace.to_string(),
        app: definition.app.to_string(),
        description: definition.description.clone(),
        schedule: definition.schedule.as_deref().map(schedule),
        paused: None,
        concurrency: match definition.concurrency {
            core::Concurrency::Forbid => api::Concurrency::Forbid,
            core::Concurrency::Allow => api::Concurrency::Allow,
            core::Concurrency::Queue => api::Concurrency::Queue,
            core::Concurrency::Replace => api::Concurrency::Replace,
        },
        catch_up: match definition.catch_up {
            core::CatchUp::Latest => api::CatchUp::Latest,
            core::CatchUp::All => api::CatchUp::All,
            core::CatchUp::None => api::CatchUp::None,
        },
        starting_deadline: definition.starting_deadline.map(duration),
        data_offset: duration(definition.data_offset),
        run_timeout: definition.run_timeout.map(duration),
        mutex: definition.mutex.as_ref().map(Name::to_string),
        standby: definition.standby,
        history: api::History {
            runs: definition.history.runs.try_into().unwrap_or(u32::MAX),
            age: duration(definition.history.age),
        },
        alerts: definition.alerts.iter().map(super::alert::rule).collect(),
        settings: settings(&definition.settings),
        tasks: members(&definition.tasks, None),
    }
}

/// A task, or a group with all that it contains.
pub(crate) fn task(tree: &TaskTree, index: TaskIndex) -> api::Task {
    let task = &tree[index];
    let reference = |&input: &TaskIndex| match &tree[input] {
        sibling if sibling.parent == task.parent => last_name(&sibling.path).to_owned(),
        other => format!("/{}", other.path),
    };
    let (work, stdin) = match &task.work {
        core::Work::Group => (api::Work::Tasks(members(tree, Some(index))), None),
        core::Work::Wait { job } => (api::Work::Wait(api::Wait { job: job.to_string() }), None),
        core::Work::Handler { name } => (api::Work::Handler(name.to_string()), None),
        core::Work::Command { program, stdin } => {
            (api::Work::Command(written_program(program)), stdin.clone())
        }
        core::Work::Http(request) => (api::Work::Http(written_request(request).into()), None),
        core::Work::Container(container) => {
            (api::Work::Container(written_container((**container).clone()).into()), None)
        }
    };
    api::Task {
        name: last_name(&task.path).to_owned(),
        description: task.description.clone(),
        after: task
            .after
            .iter()
            .filter(|&&input| Some(input) != task.source())
            .map(reference)
            .collect(),
        when: match task.when {
            core::When::Success => api::When::Success,
            core::When::Failure => api::When::Failure,
            core::When::Always => api::When::Always,
        },
        status: Some(status(task)).filter(|&status| status != api::Status::Active),
        settings: overrides(&task.overrides),
        work,
        stdin,
        probe: task.probe.as_deref().map(written_probe),
        parallel: task
            .parallel
            .as_ref()
            .map(|it| super::parallel::written(it, reference))
            .unwrap_or_default(),
    }
}

pub(crate) fn status(task: &core::TaskDef) -> api::Status {
    match task.status {
        None | Some(core::TaskStatus::Active) => api::Status::Active,
        Some(core::TaskStatus::Stopped) => api::Status::Stopped,
        Some(core::TaskStatus::Uninstalled) => api::Status::Uninstalled,
    }
}

pub(crate) fn last_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

fn members(tree: &TaskTree, group: Option<TaskIndex>) -> Vec<api::Task> {
    tree.children(group).map(|member| task(tree, member)).collect()
}

fn service(service: &core::Service) -> api::Service {
    let protocol =
        if service.is_https { api::NodeProtocol::Https } else { api::NodeProtocol::Http };
    api::Service {
        protocol: Some(protocol),
        host: Some(service.host.clone()),
        port: Some(service.port.into()),
        context: context(&service.context),
    }
}

fn context(path: &str) -> Option<String> {
    (!path.is_empty()).then(|| path.to_owned())
}

fn names(names: &[Name]) -> Vec<String> {
    names.iter().map(Name::to_string).collect()
}

fn schedule(schedule: &core::ScheduleDef) -> api::Schedule {
    let (rule, dialect) = match &schedule.rule {
        core::Rule::Cron { expression, dialect } => {
            let dialect = match dialect {
                core::Dialect::Unix => api::Dialect::Unix,
                core::Dialect::Quartz => api::Dialect::Quartz,
            };
            (api::Rule::Cron(expression.clone()), Some(dialect))
        }
        core::Rule::Every(length) => (api::Rule::Every(duration(*length)), None),
        core::Rule::Delay(length) => (api::Rule::Delay(duration(*length)), None),
        core::Rule::At(at) => (api::Rule::At(instant(*at)), None),
    };
    api::Schedule {
        rule,
        dialect,
        timezone: schedule.timezone.clone(),
        jitter: (schedule.jitter != Millis(0)).then(|| duration(schedule.jitter)),
        start: schedule.start.map(instant),
        end: schedule.end.map(instant),
        calendar: schedule.calendar.as_ref().map(|used| api::CalendarUse {
            name: used.name.to_string(),
            by: match used.by {
                core::CalendarBy::Slot => api::CalendarBy::Slot,
                core::CalendarBy::DataDate => api::CalendarBy::DataDate,
            },
        }),
    }
}

fn settings(settings: &core::Settings) -> api::Settings {
    let settings = settings.clone();
    overrides(&core::Overrides {
        env: settings.env,
        params: settings.params,
        labels: settings.labels,
        shell: Some(settings.shell),
        workdir: settings.workdir,
        user: settings.user,
        package: settings.package,
        routing: Some(settings.routing),
        timeout: settings.timeout,
        kill_grace: Some(settings.kill_grace),
        keep_children: Some(settings.keep_children),
        retry: Some(settings.retry),
        idempotent: Some(settings.idempotent),
        lease: Some(settings.lease),
    })
}

fn overrides(own: &core::Overrides) -> api::Settings {
    api::Settings {
        params: own.params.clone(),
        env: env::written(&own.env),
        shell: own.shell.clone(),
        workdir: own.workdir.clone(),
        user: own.user.clone(),
        package: own.package.as_ref().map(ToString::to_string),
        labels: own.labels.clone(),
        routing: own.routing.map(|routing| match routing {
            core::Routing::LeastBusy => api::Routing::LeastBusy,
            core::Routing::RoundRobin => api::Routing::RoundRobin,
            core::Routing::Sticky => api::Routing::Sticky,
            core::Routing::SameNode => api::Routing::SameNode,
        }),
        timeout: own.timeout.map(duration),
        kill_grace: own.kill_grace.map(duration),
        keep_children: own.keep_children,
        retry: own
            .retry
            .map(|retry| api::Retry { attempts: retry.attempts, backoff: duration(retry.backoff) }),
        idempotent: own.idempotent,
        lease: own.lease.map(duration),
    }
}
