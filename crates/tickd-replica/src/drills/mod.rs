//! Running drills.
//!
//! Every replica watches the state for a round that has no runner, and claims it unless it would
//! be the target itself. So it does not matter which replica took the request. The leader also
//! aborts a drill whose lock has lapsed.

mod evidence;
mod freeze;
mod isolation;
mod round;
mod target;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tickd_core::drill::{self, Drill, DrillCommand, Refusal, Round, Scenario, Survey, Target};
use tickd_core::{Caller, Command, Millis, Reply, Request, State, Timestamp};
use tokio::time::{Instant, sleep};

pub(crate) use self::isolation::Isolation;
pub(crate) use self::target::answer;
use crate::peers::wall_clock_ms;
use crate::random;
use crate::shared::Shared;
use crate::{ReadError, Replica, WriteError, status, write};

const WATCH_INTERVAL: Duration = Duration::from_millis(200);
/// How long the cluster may be unfit for a drill's next round. Well within the lock's length.
const UNFIT_MAX: Duration = Duration::from_secs(5);
/// How long a survey waits out an election.
const LEADER_WAIT_MAX: Duration = Duration::from_secs(3);
const LOOK_INTERVAL: Duration = Duration::from_millis(20);
const ACTOR: &str = "drill";

impl Replica {
    /// Asks every replica whether it is up to date and allows drills.
    pub async fn survey(&self) -> Result<Survey, ReadError> {
        survey(&self.shared).await.ok_or(ReadError::NoQuorum)
    }
}

async fn survey(shared: &Shared) -> Option<Survey> {
    let ask = async |id| (id, target::health_of(shared, id).await);
    let voters = status::of(shared).replicas.into_iter().filter(|it| it.is_voter).map(|it| it.id);
    let replicas = join_all(voters.map(ask)).await.into_iter().collect();
    let leader = within(LEADER_WAIT_MAX, || leader(shared)).await?;
    Some(Survey { leader, replicas, connected: shared.nodes.connected() })
}

pub(crate) async fn watch(shared: Arc<Shared>) {
    // The drill and turn that could not be planned, and since when.
    let mut unfit: Option<((u64, u64), Instant)> = None;
    let mut applied = shared.store.applied().clone();
    while applied.wait_for(|it| it.state.drills().active().is_some()).await.is_ok() {
        sleep(WATCH_INTERVAL).await;
        let state = state(&shared);
        let Some(drill) = state.drills().active() else { continue };
        let turn = state.drills().next_turn();
        // These commands are refused when they come late or second, and tried again when lost.
        if drill.deadline <= now() && leader(&shared) == Some(shared.config.id) {
            _ = send(&shared, Command::Drill(DrillCommand::Expire)).await;
        } else if let Some(scenario) = drill.unclaimed()
            && let Err(refusal) = take_turn(&shared, drill, turn, scenario).await
        {
            unfit.take_if(|(earlier, _)| *earlier != (drill.id, turn));
            if unfit.get_or_insert(((drill.id, turn), Instant::now())).1.elapsed() > UNFIT_MAX {
                _ = send(&shared, Command::Drill(DrillCommand::Decline { turn, refusal })).await;
            }
        }
    }
}

/// Runs the round, unless this replica is its target or another is quicker.
async fn take_turn(
    shared: &Shared,
    drill: &Drill,
    turn: u64,
    scenario: Scenario,
) -> Result<(), Refusal> {
    let Some(survey) = survey(shared).await else { return Ok(()) };
    let drill::Plan { target, nodes, .. } =
        drill::plan(&state(shared), &survey, &drill.order, scenario)?;
    let round = Round { turn, scenario, runner: shared.config.id, target, nodes, findings: None };
    if round.target != Target::Replica(round.runner)
        && send(shared, Command::Drill(DrillCommand::Claim(round.clone().into()))).await.is_ok()
    {
        round::run(shared, &round).await;
    }
    Ok(())
}

async fn send(shared: &Shared, command: Command) -> Result<Reply, WriteError> {
    let id = random::request_id();
    write::write(shared, Request { id, caller: Caller::Replica, actor: ACTOR.into(), command })
        .await
}

/// What `look` finds within `limit`.
async fn within<T>(limit: Duration, look: impl Fn() -> Option<T>) -> Option<T> {
    let deadline = Instant::now() + limit;
    loop {
        let found = look();
        if found.is_some() || Instant::now() >= deadline {
            return found;
        }
        sleep(LOOK_INTERVAL).await;
    }
}

fn state(shared: &Shared) -> State {
    shared.store.applied().borrow().state.clone()
}

fn leader(shared: &Shared) -> Option<u64> {
    Some(shared.joined.get()?.consensus.leader()?.id)
}

fn now() -> Timestamp {
    Timestamp(wall_clock_ms())
}

fn duration(length: Millis) -> Duration {
    Duration::from_millis(length.0.unsigned_abs())
}
