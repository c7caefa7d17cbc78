//! Whether a drill is safe now, whom it would hit, and what that could cost.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{CANARY_NAMESPACE, Order, Scenario, Target};
use crate::query::COMMAND_FEATURE;
use crate::{FencingToken, Lease, Millis, Name, Node, State};

/// The feature that a node announces if it was started with `--allow-drills`.
pub const DRILLS_FEATURE: &str = "drills";

/// The canary is spread over at most this many nodes, since each must hand over its evidence.
const CANARY_NODES_MAX: usize = 8;
/// How much longer than a fault a lease may go unrenewed: a heartbeat, the node's safety margin,
/// and connecting again.
const RENEWAL_SLACK: Millis = Millis::seconds(2);

/// What one replica found by asking the others just now.
#[derive(Debug, Clone)]
pub struct Survey {
    pub leader: u64,
    /// Those that vote, the asking one included.
    pub replicas: BTreeMap<u64, Health>,
    /// The nodes that are connected to the asking replica.
    pub connected: BTreeSet<Name>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Health {
    /// It does not answer, or lags behind the log.
    Absent,
    /// It is up to date, but was started without `--allow-drills`.
    Unwilling,
    /// It allows drills, but is process 1, which the kernel does not let stop itself.
    Unfreezable,
    Willing,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Refusal {
    #[error("drill {0} is still on; watch it with `tickd drill get {0}`")]
    Busy(u64),
    #[error("the cluster is paused, so the canary would not fire; resume it first")]
    Paused,
    #[error(
        "the cluster has no replica to spare: {healthy} of {total} are up to date, \
         and a drill needs one more than a majority"
    )]
    NoSpare { healthy: usize, total: usize },
    #[error("no node can take the canary; it needs one that is online, enabled and not full")]
    NoNode,
    #[error("node `{0}` cannot take the canary; it must be online, enabled and not full")]
    UnfitNode(Name),
    #[error("{0} was not started with --allow-drills")]
    NotAllowed(Target),
    #[error("replica {0} is process 1, which cannot be frozen; start its container with an init")]
    Unfreezable(u64),
    #[error("replica {0}, the leader, does not answer; try again")]
    LeaderAbsent(u64),
    #[error("that round of the drill is over, or another replica runs it")]
    OutOfTurn,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Plan {
    pub scenario: Scenario,
    pub target: Target,
    /// Where the canary may execute.
    pub nodes: Vec<Name>,
    /// Users' leases that may not outlast the fault.
    pub at_risk: Vec<FencingToken>,
}

/// A round for each scenario, as the cluster is now. Any online node counts: another replica may
/// run the rounds, and nodes take a moment to connect to one that has just started.
pub fn plan_all(state: &State, survey: &Survey, order: &Order) -> Result<Vec<Plan>, Refusal> {
    if let Some(drill) = state.drills().active() {
        return Err(Refusal::Busy(drill.id));
    }
    let round = |&scenario| plan_among(state.nodes.keys(), state, survey, order, scenario);
    let plans = order.scenarios().iter().map(round).collect::<Result<Vec<_>, _>>()?;
    if order.scenario.is_none() {
        // Any of them may lead by the time of a later round.
        let mut present = survey.replicas.iter().filter(|(_, health)| **health != Health::Absent);
        present.try_for_each(|(&id, health)| health.admits(id, Scenario::LeaderFreeze))?;
    }
    Ok(plans)
}

/// A round for the asking replica to run, which must reach the nodes to gather their evidence.
pub fn plan(
    state: &State,
    survey: &Survey,
    order: &Order,
    scenario: Scenario,
) -> Result<Plan, Refusal> {
    plan_among(survey.connected.iter(), state, survey, order, scenario)
}

fn plan_among<'a>(
    nodes: impl Iterator<Item = &'a Name>,
    state: &State,
    survey: &Survey,
    order: &Order,
    scenario: Scenario,
) -> Result<Plan, Refusal> {
    if state.pause().is_some() {
        return Err(Refusal::Paused);
    }
    let total = survey.replicas.len();
    let healthy = survey.replicas.values().filter(|health| **health != Health::Absent).count();
    if healthy <= total / 2 + 1 {
        return Err(Refusal::NoSpare { healthy, total });
    }
    let mut nodes: Vec<Name> = nodes.filter(|name| takes_canary(state, name)).cloned().collect();
    if nodes.is_empty() {
        return Err(Refusal::NoNode);
    }
    let target = match scenario {
        Scenario::NodeIsolate => Target::Node(choose_node(state, &nodes, order.node.as_ref())?),
        _ => Target::Replica(choose_replica(survey, scenario)?),
    };
    nodes.sort_by_key(|name| (target != Target::Node(name.clone()), state.load(name)));
    nodes.truncate(CANARY_NODES_MAX);
    Ok(Plan { scenario, at_risk: at_risk(state, scenario, &target), target, nodes })
}

impl Health {
    /// Whether replica `id` may be the scenario's target.
    pub fn admits(self, id: u64, scenario: Scenario) -> Result<(), Refusal> {
        match (self, scenario) {
            (Health::Absent, _) => Err(Refusal::LeaderAbsent(id)),
            (_, Scenario::LeaderTransfer) => Ok(()),
            (Health::Unwilling, _) => Err(Refusal::NotAllowed(Target::Replica(id))),
            (Health::Unfreezable, Scenario::LeaderFreeze) => Err(Refusal::Unfreezable(id)),
            (Health::Unfreezable | Health::Willing, _) => Ok(()),
        }
    }
}

fn choose_replica(survey: &Survey, scenario: Scenario) -> Result<u64, Refusal> {
    let candidates = survey.replicas.iter().filter(|&(&id, &health)| {
        (id == survey.leader) == scenario.targets_leader() && health != Health::Absent
    });
    let best = candidates.min_by_key(|&(_, &health)| health == Health::Unwilling);
    let (&id, health) = best.ok_or(Refusal::LeaderAbsent(survey.leader))?;
    health.admits(id, scenario).map(|()| id)
}

/// Left to choose, takes the node that has the least to lose.
fn choose_node(state: &State, nodes: &[Name], wanted: Option<&Name>) -> Result<Name, Refusal> {
    let allows = |name: &Name| state.node(name).is_ok_and(|node| has(node, DRILLS_FEATURE));
    let cost = |name: &&Name| {
        let lost = state.leases_of(name).filter(|it| is_short(state, it.1, Scenario::NodeIsolate));
        (!allows(name), lost.count(), state.load(name))
    };
    let name = wanted.or_else(|| nodes.iter().min_by_key(cost)).ok_or(Refusal::NoNode)?.clone();
    if !nodes.contains(&name) {
        return Err(Refusal::UnfitNode(name));
    }
    if allows(&name) { Ok(name) } else { Err(Refusal::NotAllowed(Target::Node(name))) }
}

fn takes_canary(state: &State, name: &Name) -> bool {
    state.node(name).is_ok_and(|node| {
        node.takes_new_work() && has(node, COMMAND_FEATURE) && state.load(name) < node.capacity()
    })
}

fn has(node: &Node, feature: &str) -> bool {
    node.announcement.as_ref().is_some_and(|said| said.features.iter().any(|it| it == feature))
}

/// A lost leader costs a lease only if no other is elected, which is the worst case to plan for.
fn at_risk(state: &State, scenario: Scenario, target: &Target) -> Vec<FencingToken> {
    let is_hit = |lease: &Lease| match target {
        Target::Node(node) => lease.node == *node,
        Target::Replica(_) => matches!(scenario, Scenario::LeaderFreeze | Scenario::LeaderIsolate),
    };
    let hit = state.leases.iter().filter(|(_, it)| is_hit(it) && is_short(state, it, scenario));
    hit.map(|(&token, _)| token).collect()
}

fn is_short(state: &State, lease: &Lease, scenario: Scenario) -> bool {
    let run = state.runs().get(&lease.run);
    lease.length <= scenario.fault_length() + RENEWAL_SLACK
        && run.is_some_and(|run| run.job.namespace.as_str() != CANARY_NAMESPACE)
}
