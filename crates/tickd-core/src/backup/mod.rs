//! A backup as a header and a sequence of small parts, each of which fits a log entry.
//!
//! A restore stages the parts through the log, out of sight, and one last step switches over.

mod inspection;
mod staging;

use std::sync::Arc;

use imbl::OrdMap;
use serde::{Deserialize, Serialize};

pub use self::inspection::Inspection;
pub use self::staging::Staging;
use crate::access::{AuditRecord, Token};
use crate::alert::ChannelDef;
use crate::model::Shelf;
use crate::package::Package;
use crate::{
    App, Attempt, Calendar, FencingToken, Job, JobId, Key, Name, Namespace, NamespaceId, Node,
    Period, Revision, Run, RunId, Secret, State, TaskIndex, TaskRun, Timestamp,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    pub saved_at: Timestamp,
    pub(crate) cluster_version: u32,
    pub(crate) last_namespace: NamespaceId,
    pub(crate) last_job: JobId,
    pub(crate) last_run: RunId,
    pub(crate) last_token: FencingToken,
}

/// An owner comes without what it owns, which follows it. Only a run comes after its tasks.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Part {
    Node { name: Name, node: Arc<Node> },
    Namespace { name: Name, namespace: Arc<Namespace> },
    App { key: Key, app: Arc<App> },
    Calendar { key: Key, calendar: Arc<Calendar> },
    Secret { key: Key, secret: Secret },
    Job(Arc<Job>),
    Value { job: JobId, key: Name, value: Arc<str> },
    RetiredJob(RetiredJob),
    Task(Box<TaskRun>),
    // An unfinished run has no sequence.
    Run { run: Box<Run>, sequence: Option<u64> },
    Period { job: JobId, task: Option<Name>, period: Period },
    // Its alerts would be stale by the time of a restore.
    Channel { key: Key, revision: Revision, definition: Box<ChannelDef> },
    // The file has the archives of its versions after all the parts.
    Package { key: Key, package: Arc<Package> },
    // Those of a shard that its record, which comes just before them, does not hold.
    Attempts { run: RunId, task: TaskIndex, shard: u32, attempts: Arc<Vec<Attempt>> },
    Token(Arc<Token>),
    Audit(Box<AuditRecord>),
}

/// A deleted job whose records have not aged out yet.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct RetiredJob {
    id: JobId,
    namespace: NamespaceId,
    shelf: Shelf,
}

/// Random. It keeps the steps of two restores apart.
pub type RestoreId = [u8; 16];

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum RestoreStep {
    /// Takes the place of any restore that has not finished.
    Begin(Header),
    Stage(Vec<Part>),
    Finish,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Refusal {
    #[error("a restore needs a cluster without jobs, and this one has {0}")]
    HasJobs(usize),
    #[error("{0} runs of deleted jobs have not ended yet; restore when they have")]
    HasRuns(usize),
    #[error("a new job or another restore ended this one, and nothing of it was restored")]
    Interrupted,
    #[error(
        "the backup is of cluster version {0}, which this cluster has not been upgraded to; \
         run a newer tickd, and then `tickd cluster upgrade`"
    )]
    NewerCluster(u32),
    #[error("the parts of the backup contradict each other, so tickd did not write it this way")]
    Unsound,
    #[error("the backup holds run {0} twice, so tickd did not write it this way")]
    RepeatedRun(RunId),
}

impl Header {
    pub fn of(state: &State, saved_at: Timestamp) -> Header {
        let &State { cluster_version, last_namespace, last_job, last_run, last_token, .. } = state;
        Header { saved_at, cluster_version, last_namespace, last_job, last_run, last_token }
    }

    /// The parts of a newer cluster version may hold variants that would read as damage.
    pub fn check_version(&self, target: &State) -> Result<(), Refusal> {
        let is_known = self.cluster_version <= target.cluster_version;
        is_known.then_some(()).ok_or(Refusal::NewerCluster(self.cluster_version))
    }

    /// Whether a cluster in this state can take the backup.
    pub fn check_target(&self, target: &State) -> Result<(), Refusal> {
        match (target.jobs.len(), target.runs.len()) {
            (0, 0) => self.check_version(target),
            (0, runs) => Err(Refusal::HasRuns(runs)),
            (jobs, _) => Err(Refusal::HasJobs(jobs)),
        }
    }
}

/// All of a state that a restore needs. History's parts follow these.
pub fn parts_of_state(state: &State) -> impl Iterator<Item = Part> {
    let nodes = state.nodes.iter();
    let nodes = nodes.map(|(name, node)| Part::Node { name: name.clone(), node: node.clone() });
    let retired = state.retired_jobs.iter().map(|(&id, (namespace, shelf))| {
        Part::RetiredJob(RetiredJob { id, namespace: *namespace, shelf: shelf.clone() })
    });
    let channels = state.alerts.channels.iter().map(|(key, channel)| Part::Channel {
        key: key.clone(),
        revision: channel.revision,
        definition: channel.definition.clone().into(),
    });
    let packages = state.packages.by_key.iter();
    let packages =
        packages.map(|(key, it)| Part::Package { key: key.clone(), package: it.clone() });
    nodes
        .chain(state.namespaces.iter().flat_map(|(name, it)| parts_of_namespace(name, it)))
        .chain(channels)
        .chain(packages)
        .chain(state.tokens.values().cloned().map(Part::Token))
        .chain(state.jobs.values().flat_map(|job| parts_of_job(job)))
        .chain(retired)
        .chain(state.runs.values().flat_map(|run| parts_of_run(Run::clone(run), None)))
}

fn parts_of_namespace(name: &Name, namespace: &Namespace) -> Vec<Part> {
    let key = |inside: &Name| Key::new(name.clone(), inside.clone());
    let (apps, calendars, jobs, secrets) = Default::default();
    let bare = Arc::new(Namespace { apps, calendars, jobs, secrets, ..namespace.clone() });
    let mut parts = vec![Part::Namespace { name: name.clone(), namespace: bare }];
    for (name, app) in &namespace.apps {
        parts.push(Part::App { key: key(name), app: app.clone() });
    }
    for (name, calendar) in &namespace.calendars {
        parts.push(Part::Calendar { key: key(name), calendar: calendar.clone() });
    }
    for (name, secret) in &namespace.secrets {
        parts.push(Part::Secret { key: key(name), secret: Secret::clone(secret) });
    }
    parts
}

fn parts_of_job(job: &Job) -> Vec<Part> {
    let mut parts = vec![Part::Job(Arc::new(Job { values: OrdMap::new(), ..job.clone() }))];
    for (key, value) in &job.values {
        parts.push(Part::Value { job: job.id, key: key.clone(), value: value.clone() });
    }
    parts
}

/// `sequence` is that of a record.
pub fn parts_of_run(mut run: Run, sequence: Option<u64>) -> impl Iterator<Item = Part> {
    let tasks = std::mem::take(&mut run.tasks).into_iter().map(|task| Part::Task(task.into()));
    tasks.chain([Part::Run { run: run.into(), sequence }])
}

/// Each job that may have records, with the first sequence that is newer than this state.
pub fn shelves(state: &State) -> impl Iterator<Item = (JobId, u64)> {
    let retired = state.retired_jobs.iter().map(|(&id, (_, shelf))| (id, shelf.recorded));
    state.jobs.values().map(|job| (job.id, job.shelf.recorded)).chain(retired)
}

/// Each job and task that counts, with the start of the period that this state has not closed.
pub fn open_periods(state: &State) -> impl Iterator<Item = (JobId, Option<&Name>, Timestamp)> {
    state.jobs.values().flat_map(|job| {
        let all = job.counters.all();
        all.filter_map(move |(task, stats)| Some((job.id, task, stats.open_period?.start)))
    })
}
