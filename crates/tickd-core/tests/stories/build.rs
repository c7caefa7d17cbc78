//! Short ways to write definitions, documents and commands.

use tickd_core::*;

pub(crate) const fn seconds(count: i64) -> Millis {
    Millis::seconds(count)
}

pub(crate) fn at(instant: &str) -> Timestamp {
    instant.parse::<jiff::Timestamp>().unwrap().into()
}

pub(crate) fn key(name: &str) -> Key {
    Key::new("default", name)
}

/// One task, `main`, and no schedule.
pub(crate) fn job() -> JobDef {
    workflow(&["main"])
}

pub(crate) fn scheduled(rule: Rule) -> JobDef {
    let schedule = ScheduleDef {
        rule,
        timezone: "UTC".into(),
        jitter: Millis(0),
        start: None,
        end: None,
        calendar: None,
    };
    JobDef { schedule: Some(schedule.into()), ..job() }
}

pub(crate) fn every(period: Millis) -> JobDef {
    scheduled(Rule::Every(period))
}

pub(crate) fn cron(expression: &str, dialect: Dialect, timezone: &str) -> JobDef {
    let mut job = scheduled(Rule::Cron { expression: expression.into(), dialect });
    job.schedule.as_mut().unwrap().timezone = timezone.into();
    job
}

/// Lines such as `load/eu < extract, check`, in pre-order. A path that others extend is a group.
pub(crate) fn workflow(lines: &[&str]) -> JobDef {
    let parts = lines.iter().map(|line| line.split_once(" < ").unwrap_or((line, "")));
    let (paths, inputs): (Vec<&str>, Vec<&str>) = parts.unzip();
    let index = |path: &str| paths.iter().position(|other| *other == path).unwrap();
    let tasks = paths.iter().zip(inputs).map(|(path, inputs)| TaskDef {
        path: (*path).into(),
        parent: path.rsplit_once('/').map(|(parent, _)| index(parent)),
        description: None,
        after: inputs.split_terminator(", ").map(index).collect(),
        when: When::Success,
        status: None,
        overrides: Overrides::default().into(),
        work: match paths.iter().any(|other| other.starts_with(&format!("{path}/"))) {
            true => Work::Group,
            false => Work::Command { program: Program::Shell("true".into()), stdin: None },
        },
        probe: None,
        parallel: None,
    });
    JobDef {
        app: "default".into(),
        description: None,
        schedule: None,
        concurrency: Concurrency::Forbid,
        catch_up: CatchUp::Latest,
        starting_deadline: None,
        data_offset: Millis(0),
        run_timeout: None,
        mutex: None,
        alerts: Vec::new(),
        standby: false,
        history: Retention { runs: 10_000, age: Millis::days(400) },
        settings: Settings {
            env: Default::default(),
            params: Params::new(),
            labels: Labels::new(),
            shell: "/bin/sh".into(),
            workdir: None,
            user: None,
            package: None,
            routing: Routing::LeastBusy,
            timeout: None,
            kill_grace: seconds(10),
            keep_children: false,
            retry: Retry { attempts: 1, backoff: seconds(10) },
            idempotent: false,
            lease: seconds(10),
        }
        .into(),
        tasks: TaskTree::new(tasks.collect()),
    }
}

pub(crate) fn job_document(name: &str, definition: JobDef) -> Document {
    Document::Job {
        job: key(name),
        definition: definition.into(),
        paused: None,
        deleted_task: None,
    }
}

pub(crate) fn start_run(job: &str) -> Command {
    Command::StartRun { job: key(job), params: Params::new(), data_time: None, tasks: None }
}

pub(crate) fn namespace_document(name: &str) -> Document {
    Document::Namespace { name: name.into(), description: None, quotas: Quotas::default() }
}

pub(crate) trait Tweak: Sized {
    fn with(self, change: impl FnOnce(&mut JobDef)) -> JobDef;

    fn with_task(self, path: &str, change: impl FnOnce(&mut TaskDef)) -> JobDef {
        self.with(|job| {
            let mut tasks = job.tasks.to_vec();
            change(&mut tasks[job.tasks.find(path).unwrap()]);
            job.tasks = TaskTree::new(tasks);
        })
    }
}

impl Tweak for JobDef {
    fn with(mut self, change: impl FnOnce(&mut JobDef)) -> JobDef {
        change(&mut self);
        self
    }
}
