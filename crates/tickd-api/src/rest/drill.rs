//! Drills: asking for one, and its report.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::words;
use crate::{Duration, Instant};

words! {
    Scenario {
        LeaderTransfer = "leader-transfer",
        LeaderFreeze = "leader-freeze",
        LeaderIsolate = "leader-isolate",
        FollowerIsolate = "follower-isolate",
        NodeIsolate = "node-isolate",
        /// Each of the others in turn, until one fails.
        All = "all",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct StartDrill {
    pub scenario: Scenario,
    /// The drill fails if no slot is started for longer than this.
    pub max_gap: Option<Duration>,
    /// The node that `node-isolate` cuts off. By default, the one with the least to lose.
    pub node: Option<String>,
    /// Only say what would happen.
    #[serde(default)]
    pub dry_run: bool,
}

/// What a drill would do if it began now.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct DrillPlan {
    pub scenario: Scenario,
    pub rounds: Vec<PlannedRound>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct PlannedRound {
    pub scenario: Scenario,
    /// Such as `replica 2` or `node n1`.
    pub target: String,
    /// The fault, as a sentence.
    pub fault: String,
    /// Where the canary would execute.
    pub nodes: Vec<String>,
    /// How many running attempts have a lease that may not outlast the fault.
    pub at_risk_count: usize,
    /// The first hundred of them.
    pub at_risk: Vec<AttemptAtRisk>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct AttemptAtRisk {
    pub namespace: String,
    pub job: String,
    pub run: String,
    pub task: String,
    pub node: String,
    pub lease: Duration,
    /// Whether it would be leased again.
    pub idempotent: bool,
}

words! {
    DrillState {
        Running = "running",
        Passed = "passed",
        /// A guarantee or `max_gap` was broken.
        Failed = "failed",
        /// It ended without a verdict; `reason` says why.
        Aborted = "aborted",
    }
}

/// A drill's report, so far. Its figures are those of all rounds that have been judged.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Drill {
    pub id: String,
    pub cluster_id: Option<String>,
    pub scenario: Scenario,
    pub state: DrillState,
    pub passed: bool,
    pub reason: Option<String>,
    pub actor: String,
    pub started_at: Instant,
    pub finished_at: Option<Instant>,
    pub max_gap: Option<Duration>,
    #[serde(flatten)]
    pub figures: DrillFigures,
    pub rounds: Vec<DrillRound>,
    /// It only grows.
    pub timeline: Vec<Moment>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct DrillFigures {
    /// Slots that the canary had.
    pub slots: u64,
    /// Starts of a slot or a token that had been started before.
    pub duplicates: u64,
    /// Slots that no node started.
    pub missed: u64,
    /// Starts before their slot.
    pub early: u64,
    /// Attempts that still executed when their successor started.
    pub overlaps: u64,
    /// Slots on which history and the nodes disagree.
    pub mismatches: u64,
    /// The longest time in which no slot was started.
    pub longest_gap_ms: i64,
    /// The longest that any slot waited for its start.
    pub worst_delay_ms: i64,
}

/// One scenario of a drill.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct DrillRound {
    pub scenario: Scenario,
    /// The replica that ran it.
    pub runner: u64,
    /// Such as `replica 2` or `node n1`.
    pub target: String,
    /// The fault, as a sentence.
    pub fault: String,
    /// Where the canary could execute.
    pub nodes: Vec<String>,
    /// Null until it has been judged.
    pub verdict: Option<DrillVerdict>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct DrillVerdict {
    pub passed: bool,
    #[serde(flatten)]
    pub figures: DrillFigures,
    /// How exactly the clocks of nodes and replicas could be compared.
    pub clock_tolerance_ms: i64,
    /// In `node-isolate`.
    pub succession: Option<Succession>,
    /// The first 20, as sentences.
    pub violations: Vec<String>,
}

/// The attempt on a node that was cut off, and the one that took its place.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Succession {
    pub lost: WitnessedAttempt,
    pub successor: WitnessedAttempt,
    /// How long the one had been dead when the other started. Null if it never ended.
    pub margin_ms: Option<i64>,
}

/// A process as its node tells of it, on the clock of the round's runner.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct WitnessedAttempt {
    pub node: String,
    pub fencing_token: u64,
    pub started_at: Instant,
    pub ended_at: Option<Instant>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Moment {
    pub at: Instant,
    pub text: String,
}

impl StartDrill {
    pub fn new(scenario: Scenario) -> Self {
        Self { scenario, max_gap: None, node: None, dry_run: false }
    }
}
