//! What a restore has received so far. A backup comes from a user, so each part is checked for what
//! the rest of the core takes for granted.

use std::mem::take;
use std::sync::Arc;

use imbl::{OrdMap, Vector};
use serde::{Deserialize, Serialize};

use super::{Header, Part, Refusal, RetiredJob};
use crate::access::{Token, TokenId, Trail};
use crate::alert::{AlertRule, CHANNELS_MAX, Channel};
use crate::history::Write;
use crate::model::Shelf;
use crate::package::Packages;
use crate::{
    Job, JobId, Key, Millis, Name, Namespace, NamespaceId, Node, Run, RunId, TaskRun, TaskTree,
    Work,
};

/// Tokens stay below this, and no other counter gets near it.
const COUNTER_MAX: u64 = 1 << 53;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Staging {
    pub(crate) header: Header,
    /// The backup's jobs get the ids after this one. History files records by their job's id, and
    /// can be replayed and copied to other replicas only because no such id has two meanings.
    jobs_after: JobId,
    pub(crate) nodes: OrdMap<Name, Arc<Node>>,
    pub(crate) namespaces: OrdMap<Name, Arc<Namespace>>,
    pub(crate) channels: OrdMap<Key, Arc<Channel>>,
    pub(crate) packages: Packages,
    pub(crate) tokens: OrdMap<TokenId, Arc<Token>>,
    pub(crate) trail: Trail,
    pub(crate) jobs: OrdMap<JobId, Arc<Job>>,
    pub(crate) retired_jobs: OrdMap<JobId, (NamespaceId, Shelf)>,
    pub(crate) runs: OrdMap<RunId, Arc<Run>>,
    /// Those of the next run.
    tasks: Vector<Arc<TaskRun>>,
    last_record: Option<RunId>,
}

impl Staging {
    /// `jobs_after` is the last job id that the cluster has used.
    pub fn new(header: Header, jobs_after: JobId) -> Result<Staging, Refusal> {
        let Header { last_namespace, last_job, last_run, last_token, .. } = header;
        let counters = [last_namespace.0, last_job.0, last_run.0, last_token.0];
        require(counters.iter().all(|&counter| counter < COUNTER_MAX))?;
        Ok(Staging {
            header,
            jobs_after,
            nodes: OrdMap::new(),
            namespaces: OrdMap::new(),
            channels: OrdMap::new(),
            packages: Packages::default(),
            tokens: OrdMap::new(),
            trail: Trail::default(),
            jobs: OrdMap::new(),
            retired_jobs: OrdMap::new(),
            runs: OrdMap::new(),
            tasks: Vector::new(),
            last_record: None,
        })
    }

    /// Keeps the part, or returns the write that puts it into history.
    pub fn add(&mut self, part: Part) -> Result<Option<Write>, Refusal> {
        match part {
            Part::Node { name, node } => _ = self.nodes.insert(name, node),
            Part::Namespace { name, namespace } => {
                require(namespace.id <= self.header.last_namespace && namespace.jobs.is_empty())?;
                require(self.namespaces.insert(name, namespace).is_none())?;
            }
            Part::App { key, app } => {
                self.namespace(&key.namespace)?.apps.insert(key.name, app);
            }
            Part::Calendar { key, calendar } => {
                self.namespace(&key.namespace)?.calendars.insert(key.name, calendar);
            }
            Part::Secret { key, secret } => {
                self.namespace(&key.namespace)?.secrets.insert(key.name, Arc::new(secret));
            }
            Part::Channel { key, revision, definition } => {
                self.namespace(&key.namespace)?;
                require(self.channels.len() < CHANNELS_MAX)?;
                self.channels.insert(key, Arc::new(Channel::new(revision, *definition)));
            }
            Part::Package { key, package } => {
                self.namespace(&key.namespace)?;
                require(package.version(&package.current).is_some())?;
                require(self.packages.by_key.insert(key, package).is_none())?;
            }
            Part::Token(token) => {
                if let Some(namespace) = token.grant.scope.namespace() {
                    let apps = &self.namespace(namespace)?.apps;
                    require(token.grant.scope.app().is_none_or(|app| apps.contains_key(app)))?;
                }
                self.tokens.insert(token.id, token);
            }
            Part::Audit(record) => {
                require(record.first_id.max(record.count) < COUNTER_MAX)?;
                require(!record.deeds.is_empty())?;
                self.trail.include(&record);
                return Ok(Some(Write::Audit(record)));
            }
            Part::Job(job) => self.add_job(Arc::unwrap_or_clone(job))?,
            Part::Value { job, key, value } => {
                let id = self.renumber(job)?;
                let job = self.jobs.get_mut(&id).ok_or(Refusal::Unsound)?;
                Arc::make_mut(job).values.insert(key, value);
            }
            Part::RetiredJob(RetiredJob { id, namespace, shelf }) => {
                let id = self.renumber(id)?;
                require(self.shelf(id).is_none() && shelf.is_sound())?;
                self.retired_jobs.insert(id, (namespace, shelf));
            }
            Part::Task(task) => self.tasks.push_back(task.into()),
            Part::Run { run, sequence } => return self.add_run(*run, sequence),
            Part::Attempts { run, task, shard, attempts } => {
                require(self.last_record == Some(run))?;
                return Ok(Some(Write::Attempts { run, task, shard, attempts }));
            }
            Part::Period { job, task, period } => {
                let job = self.renumber(job)?;
                require(self.shelf(job).is_some())?;
                return Ok(Some(Write::Period { job, task, period, keep_from: None }));
            }
        }
        Ok(None)
    }

    /// The jobs that may have something in history.
    pub(crate) fn job_ids(&self) -> impl Iterator<Item = JobId> {
        self.jobs.keys().chain(self.retired_jobs.keys()).copied()
    }

    fn add_job(&mut self, mut job: Job) -> Result<(), Refusal> {
        job.id = self.renumber(job.id)?;
        require(self.shelf(job.id).is_none() && is_sound(&job.definition.tasks))?;
        require(job.shelf.is_sound() && job.revision.0 < COUNTER_MAX)?;
        let is_sound_rule = |rule: &AlertRule| {
            rule.after.is_none_or(|after| after > Millis(0))
                && self.channels.contains_key(&job.key.sibling(&rule.channel))
        };
        require(job.definition.alerts.iter().all(is_sound_rule))?;
        require(self.packages.resolve(&job.key, &job.definition).is_ok())?;
        let namespace = self.namespace(&job.key.namespace)?;
        require(namespace.id == job.namespace_id)?;
        require(job.calendar().is_none_or(|used| namespace.calendars.contains_key(&used.name)))?;
        require(namespace.jobs.insert(job.key.name.clone(), job.id).is_none())?;
        self.jobs.insert(job.id, Arc::new(job));
        Ok(())
    }

    fn add_run(&mut self, mut run: Run, sequence: Option<u64>) -> Result<Option<Write>, Refusal> {
        run.job_id = self.renumber(run.job_id)?;
        run.tasks = take(&mut self.tasks).into_iter().map(Arc::unwrap_or_clone).collect();
        let (tree, is_finished) = (&run.definition.tasks, run.ending().is_some());
        require(run.tasks.len() == tree.len() || (is_finished && run.tasks.is_empty()))?;
        require(is_sound(tree) && run.id <= self.header.last_run)?;
        require(is_finished == sequence.is_some())?;
        require(run.tasks.iter().flat_map(|task| &task.shards).all(|it| it.is_sound()))?;
        let Some(sequence) = sequence else {
            self.runs.insert(run.id, Arc::new(run));
            return Ok(None);
        };
        require(self.shelf(run.job_id).is_some_and(|shelf| sequence < shelf.recorded))?;
        self.last_record = Some(run.id);
        Ok(Some(Write::Record { run: Arc::new(run), sequence }))
    }

    fn renumber(&self, job: JobId) -> Result<JobId, Refusal> {
        require((1..=self.header.last_job.0).contains(&job.0))?;
        Ok(JobId(self.jobs_after.0 + job.0))
    }

    fn namespace(&mut self, name: &Name) -> Result<&mut Namespace, Refusal> {
        self.namespaces.get_mut(name).map(Arc::make_mut).ok_or(Refusal::Unsound)
    }

    fn shelf(&self, job: JobId) -> Option<&Shelf> {
        let retired = || self.retired_jobs.get(&job).map(|(_, shelf)| shelf);
        self.jobs.get(&job).map(|job| &job.shelf).or_else(retired)
    }
}

impl Shelf {
    /// With a negative age, a trim would be due again as soon as it is done.
    fn is_sound(&self) -> bool {
        self.recorded < COUNTER_MAX && self.retention.age >= Millis(0)
    }
}

fn require(holds: bool) -> Result<(), Refusal> {
    holds.then_some(()).ok_or(Refusal::Unsound)
}

/// Whether the tasks are in pre-order, and every index in the tree means what it should.
fn is_sound(tree: &TaskTree) -> bool {
    // Goes in order, so the lineage of the task before has been checked.
    let in_place = tree.iter().enumerate().all(|(index, task)| {
        let is_open_group = |parent: usize| {
            index > 0
                && tree.lineage(index - 1).any(|above| above == parent)
                && tree[parent].work == Work::Group
        };
        task.parent.is_none_or(is_open_group)
            && task.source().is_none_or(|source| task.after.contains(&source))
            && task.after.iter().all(|&input| input < tree.len())
    });
    in_place && *tree == TaskTree::new(tree.to_vec())
}
