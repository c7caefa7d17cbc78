//! The replicated state. Its collections share structure, so a clone takes constant time: that is
//! what a reader, a snapshot, a dry run and the leader's look ahead each work on.

use std::sync::Arc;

use imbl::{OrdMap, OrdSet};
use serde::{Deserialize, Serialize};

use super::{Lanes, Mutex, RecentRequests, Shelf};
use crate::access::{Token, TokenId, Trail};
use crate::alert::Alerts;
use crate::backup::{RestoreId, Staging};
use crate::drill::Drills;
use crate::package::Packages;
use crate::{
    Answer, App, Date, FencingToken, Incarnation, Job, JobId, Key, Lease, Name, Namespace,
    NamespaceId, Node, Rejection, RequestId, Reservation, Resource, Run, RunId, Secret, TaskIndex,
    Timestamp, Usage,
};

/// The newest cluster version that this build knows. A release that changes what apply does, or adds
/// to the log, raises it, and behaves the old way until [`State::cluster_version`] has followed.
pub const CLUSTER_VERSION: u32 = 1;

/// While the cluster is paused, its jobs' slots are missed. Runs that exist go on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pause {
    pub since: Timestamp,
    pub actor: Name,
}

/// The fields with which a stored [`State`] starts in every release.
#[derive(Debug, Deserialize)]
pub struct StateHead {
    _version: u64,
    _now: Timestamp,
    pub cluster_version: u32,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct State {
    /// Entries applied so far.
    pub(crate) version: u64,
    /// The latest stamp of any entry. It never goes back.
    pub(crate) now: Timestamp,
    pub(crate) cluster_version: u32,
    pub(crate) pause: Option<Pause>,
    pub(crate) last_namespace: NamespaceId,
    pub(crate) last_job: JobId,
    pub(crate) last_run: RunId,
    pub(crate) last_token: FencingToken,
    pub(crate) namespaces: OrdMap<Name, Arc<Namespace>>,
    pub(crate) usage: OrdMap<Name, Usage>,
    pub(crate) jobs: OrdMap<JobId, Arc<Job>>,
    /// Deleted jobs whose records have not aged out yet.
    pub(crate) retired_jobs: OrdMap<JobId, (NamespaceId, Shelf)>,
    pub(crate) runs: OrdMap<RunId, Arc<Run>>,
    pub(crate) lanes: Lanes,
    pub(crate) mutexes: OrdMap<Key, Mutex>,
    /// `wait` tasks, by the job and the data date that they wait for.
    pub(crate) waiters: OrdSet<(Key, Date, RunId, TaskIndex)>,
    pub(crate) nodes: OrdMap<Name, Arc<Node>>,
    /// Nodes that were deleted while they ran. That incarnation does not register itself again.
    pub(crate) dismissed_nodes: OrdMap<Name, Incarnation>,
    pub(crate) leases: OrdMap<FencingToken, Lease>,
    pub(crate) leases_by_node: OrdMap<Name, OrdSet<FencingToken>>,
    /// No backup holds these: the leader works them out from the jobs and the nodes.
    pub(crate) reservations: OrdMap<JobId, Arc<[Reservation]>>,
    pub(crate) requests: RecentRequests,
    pub(crate) spent_passes: OrdSet<crate::Pass>,
    pub(crate) restore: Option<(RestoreId, Arc<Staging>)>,
    pub(crate) drills: Drills,
    pub(crate) alerts: Alerts,
    pub(crate) packages: Packages,
    pub(crate) tokens: OrdMap<TokenId, Arc<Token>>,
    pub(crate) trail: Trail,
}

impl Default for State {
    fn default() -> State {
        let first = NamespaceId(1);
        State {
            version: 0,
            now: Timestamp::default(),
            cluster_version: 1,
            pause: None,
            last_namespace: first,
            last_job: JobId::default(),
            last_run: RunId::default(),
            last_token: FencingToken::default(),
            namespaces: OrdMap::unit(Name::DEFAULT.into(), Arc::new(Namespace::new(first, None))),
            usage: OrdMap::new(),
            jobs: OrdMap::new(),
            retired_jobs: OrdMap::new(),
            runs: OrdMap::new(),
            lanes: Lanes::default(),
            mutexes: OrdMap::new(),
            waiters: OrdSet::new(),
            nodes: OrdMap::new(),
            dismissed_nodes: OrdMap::new(),
            leases: OrdMap::new(),
            leases_by_node: OrdMap::new(),
            reservations: OrdMap::new(),
            requests: RecentRequests::default(),
            spent_passes: OrdSet::new(),
            restore: None,
            drills: Drills::default(),
            alerts: Alerts::default(),
            packages: Packages::default(),
            tokens: OrdMap::new(),
            trail: Trail::default(),
        }
    }
}

impl State {
    /// The time of the latest entry.
    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// The newest run so far, finished or not.
    pub fn last_run(&self) -> RunId {
        self.last_run
    }

    /// What a repeat of a recent request would be answered.
    pub fn recall(&self, request: &RequestId) -> Option<Answer> {
        self.requests.recall(request)
    }

    pub fn is_spent(&self, pass: &crate::Pass) -> bool {
        self.spent_passes.contains(pass)
    }

    pub fn cluster_version(&self) -> u32 {
        self.cluster_version
    }

    pub fn pause(&self) -> Option<&Pause> {
        self.pause.as_ref()
    }

    /// While a restore is unfinished, all that history holds is its own, and not to be shown.
    pub fn is_restoring(&self) -> bool {
        self.restore.is_some()
    }

    pub fn drills(&self) -> &Drills {
        &self.drills
    }

    pub fn alerts(&self) -> &Alerts {
        &self.alerts
    }

    pub fn namespaces(&self) -> &OrdMap<Name, Arc<Namespace>> {
        &self.namespaces
    }

    pub fn namespace(&self, name: &str) -> Result<&Namespace, Rejection> {
        let found = self.namespaces.get(name).map(Arc::as_ref);
        found.ok_or_else(|| Rejection::NotFound(Resource::Namespace(name.into())))
    }

    pub fn app(&self, key: &Key) -> Result<&App, Rejection> {
        let found = self.namespace(&key.namespace)?.apps.get(&key.name).map(Arc::as_ref);
        found.ok_or_else(|| Rejection::NotFound(Resource::App(key.clone())))
    }

    pub fn secret(&self, key: &Key) -> Option<&Secret> {
        self.namespaces.get(&key.namespace)?.secrets.get(&key.name).map(Arc::as_ref)
    }

    pub fn job(&self, key: &Key) -> Result<&Job, Rejection> {
        let id = self.namespace(&key.namespace)?.jobs.get(&key.name);
        let found = id.and_then(|&id| self.job_by_id(id));
        found.ok_or_else(|| Rejection::NotFound(Resource::Job(key.clone())))
    }

    pub fn job_by_id(&self, id: JobId) -> Option<&Job> {
        self.jobs.get(&id).map(Arc::as_ref)
    }

    /// In order of name.
    pub fn jobs_in<'a>(&'a self, namespace: &'a Namespace) -> impl Iterator<Item = &'a Job> {
        namespace.jobs.values().filter_map(|&id| self.job_by_id(id))
    }

    /// In order of name.
    pub fn jobs_of_app<'a>(&'a self, app: &'a Key) -> impl Iterator<Item = &'a Job> {
        let jobs = self.namespace(&app.namespace).into_iter().flat_map(|it| self.jobs_in(it));
        jobs.filter(|job| job.definition.app == app.name)
    }

    /// Whether the job has slots: it is not paused, nor is its app disabled.
    pub fn is_firing(&self, job: &Job) -> bool {
        let app = || self.namespaces.get(&job.key.namespace)?.apps.get(&job.definition.app);
        !job.paused && app().is_some_and(|app| !app.disabled)
    }

    /// The unfinished runs.
    pub fn runs(&self) -> &OrdMap<RunId, Arc<Run>> {
        &self.runs
    }

    /// The unfinished runs that go by a job's name, oldest first.
    pub fn runs_of(&self, job: &Key) -> impl DoubleEndedIterator<Item = &Arc<Run>> + use<'_> {
        let lane = match self.job(job) {
            Ok(present) => self.lanes.get(job, present.id),
            Err(_) => self.lanes.orphan(job),
        };
        lane.into_iter().flat_map(|lane| &lane.runs).filter_map(|id| self.runs.get(id))
    }

    /// The job that has this name now: the one with this id, unless that was deleted.
    pub(crate) fn present_job(&self, name: &Key, id: JobId) -> Option<&Job> {
        self.job_by_id(id).or_else(|| self.job(name).ok())
    }

    /// The `wait` tasks that a success of the job for this data date ends.
    pub(crate) fn waiters_for<'a>(
        &'a self,
        job: &'a Key,
        date: Date,
    ) -> impl Iterator<Item = (RunId, TaskIndex)> {
        let from = self.waiters.range((job.clone(), date, RunId(0), 0)..);
        from.take_while(move |it| (&it.0, it.1) == (job, date)).map(|it| (it.2, it.3))
    }

    pub fn nodes(&self) -> &OrdMap<Name, Arc<Node>> {
        &self.nodes
    }

    pub fn node(&self, name: &str) -> Result<&Node, Rejection> {
        let found = self.nodes.get(name).map(Arc::as_ref);
        found.ok_or_else(|| Rejection::NotFound(Resource::Node(name.into())))
    }

    /// The lease, while its token is current.
    pub fn lease(&self, token: FencingToken) -> Option<&Lease> {
        self.leases.get(&token)
    }

    /// The room that nodes keep for a `standby` job.
    pub fn reservations_of(&self, job: JobId) -> &[Reservation] {
        self.reservations.get(&job).map_or(&[], |kept| kept)
    }

    /// How many leases the node holds.
    pub fn load(&self, node: &str) -> usize {
        self.leases_by_node.get(node).map_or(0, OrdSet::len)
    }

    pub(crate) fn leases_of(
        &self,
        node: &str,
    ) -> impl Iterator<Item = (FencingToken, &Lease)> + use<'_> {
        let tokens = self.leases_by_node.get(node).into_iter().flatten();
        tokens.filter_map(|&token| Some((token, self.leases.get(&token)?)))
    }

    pub(crate) fn job_mut(&mut self, id: JobId) -> Option<&mut Job> {
        self.jobs.get_mut(&id).map(Arc::make_mut)
    }

    pub(crate) fn namespace_mut(&mut self, name: &str) -> Result<&mut Namespace, Rejection> {
        let found = self.namespaces.get_mut(name).map(Arc::make_mut);
        found.ok_or_else(|| Rejection::NotFound(Resource::Namespace(name.into())))
    }

    pub(crate) fn shelf(&self, job: JobId) -> Option<&Shelf> {
        let retired = || self.retired_jobs.get(&job).map(|(_, shelf)| shelf);
        self.job_by_id(job).map(|job| &job.shelf).or_else(retired)
    }
}
