//! When slots fall due by the thousand, starts come before results that hold nothing up.

use tickd_core::*;

use crate::build::*;
use crate::world::World;

const JOBS: usize = 5000;

/// The crowd of jobs is due, behind the job `first`, and nothing has been planned for them.
fn about_to_rush(first: JobDef, capacity: u32) -> World {
    let mut world = World::quick();
    world.start_node("n1", &[], capacity);
    world.start_node("n2", &[], capacity);
    world.put("first", first);
    let job = |number| job_document(&format!("job-{number}"), every(seconds(60)));
    world.apply_all((0..JOBS).map(job).collect()).unwrap();
    world.advance_by(seconds(1), seconds(59));
    world.history.clear();
    world.starts.clear();
    world.now.wall = world.now.wall + seconds(1);
    world
}

fn commit(world: &mut World, entries: usize) {
    (0..entries).for_each(|_| _ = world.commit_one().unwrap());
}

#[test]
fn every_run_starts_before_a_result_is_recorded_and_then_all_are() {
    let mut world = about_to_rush(job(), 10_000);
    while world.starts.len() < JOBS {
        assert!(world.history.is_empty());
        commit(&mut world, 1);
    }
    world.settle();
    assert_eq!((world.history.len(), world.state.runs().len()), (JOBS, 0));
}

#[test]
fn results_are_taken_when_nodes_are_full() {
    let mut world = about_to_rush(job(), 600);
    world.settle();
    assert_eq!((world.starts.len(), world.history.len()), (JOBS, JOBS));
}

#[test]
fn a_workflow_goes_on_during_a_rush() {
    let chain = JobDef { schedule: every(seconds(60)).schedule, ..workflow(&["a", "b < a"]) };
    let mut world = about_to_rush(chain, 10_000);
    commit(&mut world, 3);
    assert_eq!(world.records("first"), ["succeeded"]);
    assert!(world.starts.len() < JOBS);
}

#[test]
fn a_result_that_was_put_off_does_not_get_the_next_slot_skipped() {
    let mut world = about_to_rush(every(seconds(1)), 10_000);
    commit(&mut world, 2);
    assert_eq!(world.records("first"), ["pending"]);
    world.now.wall = world.now.wall + seconds(1);
    world.settle();
    assert_eq!(world.records("first"), ["succeeded"; 2]);
}

#[test]
fn no_result_is_put_off_for_over_five_seconds() {
    let mut world = about_to_rush(job(), 10_000);
    commit(&mut world, 1);
    world.now.uptime = world.now.uptime + Millis(4999);
    world.keep_in_touch();
    commit(&mut world, 1);
    assert!(world.history.is_empty());
    world.now.uptime = world.now.uptime + Millis(1);
    commit(&mut world, 1);
    assert!(!world.history.is_empty() && world.starts.len() < JOBS);
}

#[test]
fn a_result_that_was_put_off_outlives_the_restart_of_its_node() {
    let mut world = about_to_rush(job(), 10_000);
    commit(&mut world, 2);
    world.start_node("n1", &[], 10_000);
    let succeeded = Status::Final(FinalState::Succeeded);
    assert_eq!(world.history.values().filter(|(_, run)| run.status() == succeeded).count(), JOBS);
}

#[test]
fn a_result_that_was_put_off_does_not_get_a_manual_run_skipped() {
    let mut world = about_to_rush(every(seconds(60)), 10_000);
    commit(&mut world, 2);
    let request = world.request(start_run("first"));
    world.planner.request((), request);
    world.settle();
    assert_eq!(world.records("first"), ["succeeded"; 2]);
}

#[test]
fn a_lease_expires_during_a_rush_unless_its_result_was_put_off() {
    let short = every(seconds(60)).with(|job| job.settings.lease = seconds(3));
    for (has_ended, expected) in [(false, "lost"), (true, "succeeded")] {
        let mut world = about_to_rush(short.clone(), 10_000);
        world.quick = has_ended;
        commit(&mut world, 1);
        world.quick = true;
        commit(&mut world, 1);
        world.now.uptime = world.now.uptime + seconds(3);
        commit(&mut world, 1);
        assert_eq!(world.records("first"), [expected]);
    }
}
