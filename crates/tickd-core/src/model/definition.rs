//! A job as its author defined it: a schedule, policies and a tree of tasks.

use serde::{Deserialize, Serialize};

use crate::alert::AlertRule;
use crate::{
    CalendarUse, Container, Feature, HttpRequest, Labels, Millis, Name, Overrides, Parallel, Probe,
    Routing, Settings, Shared, TaskIndex, TaskTree, Timestamp,
};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct JobDef {
    pub app: Name,
    pub description: Option<String>,
    pub schedule: Option<Shared<ScheduleDef>>,
    pub concurrency: Concurrency,
    pub catch_up: CatchUp,
    pub starting_deadline: Option<Millis>,
    pub data_offset: Millis,
    pub run_timeout: Option<Millis>,
    pub mutex: Option<Name>,
    pub standby: bool,
    pub history: Retention,
    pub alerts: Vec<AlertRule>,
    pub settings: Shared<Settings>,
    pub tasks: TaskTree,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ScheduleDef {
    pub rule: Rule,
    pub timezone: String,
    pub jitter: Millis,
    pub start: Option<Timestamp>,
    pub end: Option<Timestamp>,
    pub calendar: Option<CalendarUse>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Rule {
    Cron { expression: String, dialect: Dialect },
    Every(Millis),
    Delay(Millis),
    At(Timestamp),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Dialect {
    Unix,
    Quartz,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Concurrency {
    Forbid,
    Allow,
    Queue,
    Replace,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum CatchUp {
    Latest,
    All,
    None,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Retention {
    pub runs: u64,
    pub age: Millis,
}

/// A group or a task.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TaskDef {
    /// From the job's root, without a leading slash: `load/eu`.
    pub path: Name,
    pub parent: Option<TaskIndex>,
    pub description: Option<String>,
    pub after: Vec<TaskIndex>,
    pub when: When,
    /// In a command, `None` keeps the status that the path has now. Once stored, it means active.
    pub status: Option<TaskStatus>,
    pub overrides: Shared<Overrides>,
    pub work: Work,
    pub probe: Option<Box<Probe>>,
    pub parallel: Option<Box<Parallel>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Work {
    Group,
    Command { program: Program, stdin: Option<String> },
    Wait { job: Name },
    Http(Box<HttpRequest>),
    Container(Box<Container>),
    Handler { name: Name },
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Program {
    Shell(String),
    Direct(Vec<String>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum When {
    Success,
    Failure,
    Always,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum TaskStatus {
    Active,
    Stopped,
    Uninstalled,
}

impl JobDef {
    /// Whether each slot follows the end of the run before.
    pub(crate) fn has_delay(&self) -> bool {
        self.schedule.as_ref().is_some_and(|it| matches!(it.rule, Rule::Delay(_)))
    }

    /// A task's settings after inheritance.
    pub fn settings_of(&self, task: TaskIndex) -> Settings {
        let lineage: Vec<TaskIndex> = self.tasks.lineage(task).collect();
        lineage.iter().rev().fold(Settings::clone(&self.settings), |settings, &level| {
            settings.overridden_by(&self.tasks[level].overrides)
        })
    }

    pub(crate) fn routing_of(&self, task: TaskIndex) -> Routing {
        self.own_setting(task, |own| own.routing).unwrap_or(self.settings.routing)
    }

    pub(crate) fn lease_of(&self, task: TaskIndex) -> Millis {
        self.own_setting(task, |own| own.lease).unwrap_or(self.settings.lease)
    }

    /// What the task, or else the nearest group above it, sets for itself.
    fn own_setting<T>(&self, task: TaskIndex, pick: impl Fn(&Overrides) -> Option<T>) -> Option<T> {
        self.tasks.lineage(task).find_map(|level| pick(&self.tasks[level].overrides))
    }

    /// The first node of a run must also suit the tasks that will follow there.
    pub(crate) fn labels_of_same_node_tasks(&self) -> Labels {
        let labelled =
            (0..self.tasks.len()).filter(|&it| !self.tasks[it].overrides.labels.is_empty());
        let settings = labelled.map(|task| self.settings_of(task));
        settings.filter(|it| it.routing == Routing::SameNode).flat_map(|it| it.labels).collect()
    }

    pub(crate) fn features_of_same_node_tasks(&self) -> impl Iterator<Item = Feature> {
        let stays = |&task: &TaskIndex| self.routing_of(task) == Routing::SameNode;
        (0..self.tasks.len()).filter(stays).flat_map(|task| self.features(task))
    }

    /// The jobs that this one has a `wait` task for.
    pub fn awaited_jobs(&self) -> impl Iterator<Item = &Name> {
        self.tasks.iter().filter_map(|task| match &task.work {
            Work::Wait { job } => Some(job),
            _ => None,
        })
    }
}
