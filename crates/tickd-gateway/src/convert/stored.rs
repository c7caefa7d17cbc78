//! From documents to stored definitions. [`super::document`] is the way back.

use std::sync::Arc;

use tickd_api::document::{self as api, Mistakes, TreeTask};
use tickd_core as core;
use tickd_core::{Key, Name};

use super::work::{stored_container, stored_probe, stored_program, stored_request};
use super::{env, millis, timestamp};

pub(crate) fn document(document: &api::Document) -> Result<core::Document, Mistakes> {
    Ok(match document {
        api::Document::Namespace(namespace) => core::Document::Namespace {
            name: namespace.name.as_str().into(),
            description: namespace.description.clone(),
            quotas: {
                let api::Quotas { jobs, unfinished_runs, attempts, runs_per_minute } =
                    namespace.quotas;
                core::Quotas { jobs, unfinished_runs, attempts, runs_per_minute }
            },
        },
        api::Document::Node(node) => core::Document::Node {
            name: node.name.as_str().into(),
            definition: core::NodeDef {
                description: node.description.clone(),
                labels: node.labels.clone(),
                namespaces: names(&node.namespaces),
                service: service(&node.service),
            },
            disabled: node.disabled,
        },
        api::Document::App(app) => core::Document::App {
            app: Key::new(app.namespace.as_str(), app.name.as_str()),
            definition: core::AppDef {
                description: app.description.clone(),
                nodes: names(app.nodes.as_deref().unwrap_or_default()),
                labels: app.labels.clone(),
                context: app.context.clone().unwrap_or_default(),
            },
            disabled: app.disabled,
        },
        api::Document::Calendar(calendar) => core::Document::Calendar {
            calendar: Key::new(calendar.namespace.as_str(), calendar.name.as_str()),
            definition: core::CalendarDef {
                description: calendar.description.clone(),
                weekdays: api::Weekday::ALL.map(|weekday| calendar.weekdays.contains(&weekday)),
                exclude: Arc::new(calendar.exclude.clone()),
                include: Arc::new(calendar.include.clone()),
                valid_until: calendar.valid_until,
            },
        },
        api::Document::Channel(channel) => super::alert::stored_channel(channel),
        api::Document::Job(job) => core::Document::Job {
            job: Key::new(job.namespace.as_str(), job.name.as_str()),
            definition: definition(job)?,
            paused: job.paused,
            deleted_task: None,
        },
    })
}

/// Writes of the documents over whatever revision there is.
pub(crate) fn puts(documents: &[api::Document]) -> Result<Vec<core::Put>, Mistakes> {
    documents.iter().map(|it| Ok(core::Put { document: document(it)?, expected: None })).collect()
}

/// Validates the job as a whole, which is also what resolves the names in `after`.
pub(crate) fn definition(job: &api::Job) -> Result<Arc<core::JobDef>, Mistakes> {
    let tasks = job.validate()?.into_iter().map(task).collect();
    Ok(Arc::new(core::JobDef {
        app: job.app.as_str().into(),
        description: job.description.clone(),
        schedule: job.schedule.as_ref().map(|it| schedule(it).into()),
        concurrency: match job.concurrency {
            api::Concurrency::Forbid => core::Concurrency::Forbid,
            api::Concurrency::Allow => core::Concurrency::Allow,
            api::Concurrency::Queue => core::Concurrency::Queue,
            api::Concurrency::Replace => core::Concurrency::Replace,
        },
        catch_up: match job.catch_up {
            api::CatchUp::Latest => core::CatchUp::Latest,
            api::CatchUp::All => core::CatchUp::All,
            api::CatchUp::None => core::CatchUp::None,
        },
        starting_deadline: job.starting_deadline.map(millis),
        data_offset: millis(job.data_offset),
        run_timeout: job.run_timeout.map(millis),
        mutex: job.mutex.as_deref().map(Name::from),
        standby: job.standby,
        history: core::Retention { runs: job.history.runs.into(), age: millis(job.history.age) },
        alerts: job.alerts.iter().map(super::alert::stored_rule).collect(),
        settings: settings(&job.settings).into(),
        tasks: core::TaskTree::new(tasks),
    }))
}

fn service(service: &api::Service) -> Option<core::Service> {
    let api::Service { protocol, host, port, context } = service.clone().with_defaults();
    Some(core::Service {
        is_https: protocol == Some(api::NodeProtocol::Https),
        host: host?,
        port: port?.try_into().ok()?,
        context: context.unwrap_or_default(),
    })
}

fn names(names: &[String]) -> Vec<Name> {
    names.iter().map(|name| name.as_str().into()).collect()
}

fn schedule(schedule: &api::Schedule) -> core::ScheduleDef {
    let dialect = match schedule.dialect {
        Some(api::Dialect::Quartz) => core::Dialect::Quartz,
        Some(api::Dialect::Unix) | None => core::Dialect::Unix,
    };
    core::ScheduleDef {
        rule: match &schedule.rule {
            api::Rule::Cron(text) => core::Rule::Cron { expression: text.clone(), dialect },
            api::Rule::Every(length) => core::Rule::Every(millis(*length)),
            api::Rule::Delay(length) => core::Rule::Delay(millis(*length)),
            api::Rule::At(at) => core::Rule::At(timestamp(*at)),
        },
        timezone: schedule.timezone.clone(),
        jitter: schedule.jitter.map(millis).unwrap_or_default(),
        start: schedule.start.map(timestamp),
        end: schedule.end.map(timestamp),
        calendar: schedule.calendar.as_ref().map(|used| core::CalendarUse {
            name: used.name.as_str().into(),
            by: match used.by {
                api::CalendarBy::Slot => core::CalendarBy::Slot,
                api::CalendarBy::DataDate => core::CalendarBy::DataDate,
            },
        }),
    }
}

fn task(TreeTask { task, path, parent, after, source }: TreeTask) -> core::TaskDef {
    core::TaskDef {
        path: path.into(),
        parent,
        description: task.description.clone(),
        after,
        when: match task.when {
            api::When::Success => core::When::Success,
            api::When::Failure => core::When::Failure,
            api::When::Always => core::When::Always,
        },
        status: task.status.map(status),
        overrides: overrides(&task.settings).into(),
        work: match &task.work {
            api::Work::Tasks(_) => core::Work::Group,
            api::Work::Wait(wait) => core::Work::Wait { job: wait.job.as_str().into() },
            api::Work::Handler(name) => core::Work::Handler { name: name.as_str().into() },
            api::Work::Command(command) => {
                core::Work::Command { program: stored_program(command), stdin: task.stdin.clone() }
            }
            api::Work::Http(http) => core::Work::Http(stored_request(http).into()),
            api::Work::Container(container) => {
                core::Work::Container(stored_container((**container).clone()).into())
            }
        },
        probe: task.probe.as_deref().map(stored_probe),
        parallel: super::parallel::stored(&task.parallel, source),
    }
}

fn settings(settings: &api::Settings) -> core::Settings {
    const FILLED: &str = "`with_defaults` fills in every setting that has a default";
    let own = overrides(&settings.clone().with_defaults());
    core::Settings {
        env: own.env,
        params: own.params,
        labels: own.labels,
        shell: own.shell.expect(FILLED),
        workdir: own.workdir,
        user: own.user,
        package: own.package,
        routing: own.routing.expect(FILLED),
        timeout: own.timeout,
        kill_grace: own.kill_grace.expect(FILLED),
        keep_children: own.keep_children.expect(FILLED),
        retry: own.retry.expect(FILLED),
        idempotent: own.idempotent.expect(FILLED),
        lease: own.lease.expect(FILLED),
    }
}

fn overrides(settings: &api::Settings) -> core::Overrides {
    core::Overrides {
        env: env::stored(&settings.env),
        params: settings.params.clone(),
        labels: settings.labels.clone(),
        shell: settings.shell.clone(),
        workdir: settings.workdir.clone(),
        user: settings.user.clone(),
        package: settings.package.as_deref().map(Into::into),
        routing: settings.routing.map(|routing| match routing {
            api::Routing::LeastBusy => core::Routing::LeastBusy,
            api::Routing::RoundRobin => core::Routing::RoundRobin,
            api::Routing::Sticky => core::Routing::Sticky,
            api::Routing::SameNode => core::Routing::SameNode,
        }),
        timeout: settings.timeout.map(millis),
        kill_grace: settings.kill_grace.map(millis),
        keep_children: settings.keep_children,
        retry: settings
            .retry
            .map(|retry| core::Retry { attempts: retry.attempts, backoff: millis(retry.backoff) }),
        idempotent: settings.idempotent,
        lease: settings.lease.map(millis),
    }
}

pub(crate) fn status(status: api::Status) -> core::TaskStatus {
    match status {
        api::Status::Active => core::TaskStatus::Active,
        api::Status::Stopped => core::TaskStatus::Stopped,
        api::Status::Uninstalled => core::TaskStatus::Uninstalled,
    }
}
