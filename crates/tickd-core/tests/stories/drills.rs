//! A drill's lock, its canary, and when it is refused.

use tickd_core::drill::*;
use tickd_core::{Answer, Command, Millis};

use crate::build::seconds;
use crate::world::World;

const TRANSFER: Order =
    Order { scenario: Some(Scenario::LeaderTransfer), max_gap: None, node: None };

fn ask(world: &mut World, command: DrillCommand) -> Answer {
    world.ask(Command::Drill(command))
}

fn claim(turn: u64, runner: u64) -> DrillCommand {
    let (scenario, target, nodes) =
        (Scenario::LeaderTransfer, Target::Replica(1), vec!["n2".into()]);
    DrillCommand::Claim(Round { turn, scenario, runner, target, nodes, findings: None }.into())
}

pub(crate) fn claimed() -> World {
    let mut world = World::quick();
    ask(&mut world, DrillCommand::Begin(TRANSFER)).unwrap();
    ask(&mut world, claim(1, 2)).unwrap();
    world
}

fn renew(turn: u64) -> DrillCommand {
    DrillCommand::Advance { turn, step: RoundStep::Renew }
}

/// Replica 1 leads.
fn survey(replicas: &[Health]) -> Survey {
    let replicas = (1..).zip(replicas.iter().copied()).collect();
    Survey { leader: 1, replicas, connected: ["n1".into(), "n2".into()].into() }
}

#[test]
fn one_drill_and_one_runner_hold_the_lock() {
    let mut world = claimed();

    assert_eq!(ask(&mut world, DrillCommand::Begin(TRANSFER)), Err(Refusal::Busy(1).into()));
    for late in [claim(1, 3), claim(2, 3), renew(2), DrillCommand::Expire] {
        assert_eq!(ask(&mut world, late), Err(Refusal::OutOfTurn.into()));
    }
}

#[test]
fn a_silent_runner_loses_the_lock_and_its_canary_leaves_no_trace() {
    let mut world = claimed();
    world.advance(seconds(1));
    assert_eq!(world.starts.iter().filter(|start| &*start.node == "n2").count(), 10);
    ask(&mut world, renew(1)).unwrap();
    world.advance(Millis(LOCK_LENGTH.0 - 100));
    ask(&mut world, DrillCommand::Expire).unwrap_err();
    world.advance(Millis(100));
    ask(&mut world, DrillCommand::Expire).unwrap();
    let started = world.starts.len();
    world.advance(seconds(1));

    assert_eq!((world.starts.len(), world.history.len()), (started, 0));
    assert!(world.state.namespace(CANARY_NAMESPACE).is_err());
    assert!(!world.state.drills().kept()[&1].passed());
    ask(&mut world, DrillCommand::Begin(TRANSFER)).unwrap();
    assert_eq!(ask(&mut world, renew(1)), Err(Refusal::OutOfTurn.into()));
}

#[test]
fn a_pause_aborts_a_drill_and_refuses_the_next() {
    let mut world = claimed();
    world.ask(Command::SetClusterPaused { paused: true }).unwrap();
    ask(&mut world, renew(1)).unwrap();

    assert_eq!(world.state.drills().kept()[&1].aborted.as_deref(), Some("the cluster was paused"));
    assert_eq!(ask(&mut world, DrillCommand::Begin(TRANSFER)), Err(Refusal::Paused.into()));
    let plans = plan_all(&world.state, &survey(&[Health::Willing; 3]), &TRANSFER);
    assert_eq!(plans, Err(Refusal::Paused));
}

#[test]
fn a_replica_that_no_node_has_reached_yet_admits_a_drill_but_does_not_run_it() {
    let world = World::new();
    let restarted = Survey { connected: [].into(), ..survey(&[Health::Willing; 3]) };

    let plans = plan_all(&world.state, &restarted, &TRANSFER).unwrap();
    assert_eq!(plans[0].nodes, ["n1".into(), "n2".into()]);
    let round = plan(&world.state, &restarted, &TRANSFER, Scenario::LeaderTransfer);
    assert_eq!(round, Err(Refusal::NoNode));
}

#[test]
fn only_the_latest_reports_are_kept() {
    let mut world = World::new();
    for _ in 0..=REPORTS_MAX {
        ask(&mut world, DrillCommand::Begin(TRANSFER)).unwrap();
        ask(&mut world, DrillCommand::Decline { turn: 1, refusal: Refusal::NoNode }).unwrap();
    }

    let kept = world.state.drills().kept();
    assert_eq!((kept.len(), kept.keys().next()), (REPORTS_MAX, Some(&2)));
}

#[test]
fn a_target_is_present_and_willing_and_leaves_a_majority() {
    use Health::*;
    let world = World::new();
    let target = |replicas: &[Health], scenario| {
        plan(&world.state, &survey(replicas), &TRANSFER, scenario).map(|plan| plan.target)
    };

    let five = [Unwilling, Absent, Unwilling, Willing, Willing];
    assert_eq!(target(&five, Scenario::FollowerIsolate), Ok(Target::Replica(4)));
    assert_eq!(target(&five, Scenario::LeaderTransfer), Ok(Target::Replica(1)));
    assert_eq!(target(&five, Scenario::LeaderFreeze), Err(Refusal::NotAllowed(Target::Replica(1))));
    assert_eq!(target(&[Unfreezable; 3], Scenario::LeaderFreeze), Err(Refusal::Unfreezable(1)));
    for (replicas, healthy) in [(&[Willing][..], 1), (&[Willing, Willing, Absent], 2)] {
        let refusal = Refusal::NoSpare { healthy, total: replicas.len() };
        assert_eq!(target(replicas, Scenario::LeaderTransfer), Err(refusal));
    }
}
