//! Attempts, their leases and their tokens.

use tickd_core::*;

use crate::build::*;
use crate::world::{Start, World};

fn running(definition: JobDef) -> (World, Start) {
    let mut world = World::new();
    world.put("job", definition);
    world.run_now("job");
    let start = world.last_start();
    world.report(&start, Event::Started { at: start.at });
    (world, start)
}

fn idempotent() -> JobDef {
    job().with(|job| job.settings.idempotent = true)
}

#[test]
fn a_healthy_task_outlasts_many_leases_and_leaders() {
    let (mut world, start) = running(job());
    for _ in 0..20 {
        world.advance(seconds(15));
        world.outage(seconds(1));
    }

    assert_eq!((world.status(start.run), world.starts.len()), ("running".into(), 1));
}

#[test]
fn a_silent_nodes_task_is_lost_after_the_whole_lease_and_not_repeated() {
    let (mut world, start) = running(job().with(|job| job.settings.retry.attempts = 3));
    world.kill_node(&start.node);
    world.advance(Millis(9_900));
    assert!(world.state.lease(start.token).is_some());
    world.advance(seconds(60));

    assert_eq!((world.status(start.run), world.starts.len()), ("lost".into(), 1));
}

#[test]
fn a_new_leader_gives_the_lease_its_full_length_and_counts_one_loss() {
    let (mut world, first) = running(idempotent());
    world.kill_node(&first.node);
    world.advance(seconds(9));
    world.change_leader();
    world.advance(Millis(9_900));
    assert_eq!(world.starts.len(), 1);
    world.advance(seconds(1));
    world.change_leader();

    assert_eq!(world.starts.len(), 2);
    assert!(world.last_start().token > first.token && world.last_start().node != first.node);
    assert_eq!(world.run(first.run).tasks[0].attempts.len(), 2);
}

#[test]
fn no_grant_covers_a_lease_whose_expiry_is_proposed() {
    let (mut world, start) = running(job());
    let incarnation = world.state.lease(start.token).unwrap().incarnation;
    assert_eq!(world.planner.renewable(&start.node, incarnation), [start.token]);
    world.now.uptime = world.now.uptime + seconds(10);
    let _in_flight = world.planner.plan(world.now).unwrap();

    assert!(world.state.lease(start.token).is_some());
    assert_eq!(world.planner.renewable(&start.node, incarnation), []);
}

#[test]
fn a_late_result_is_kept_and_changes_nothing() {
    for definition in [job(), idempotent()] {
        let (mut world, start) = running(definition);
        world.kill_node(&start.node);
        world.advance(seconds(11));
        let before = world.tree(start.run);
        world.end(&start, Outcome::Succeeded);

        let attempt = world.run(start.run).tasks[0].attempts[0].clone();
        assert_eq!(attempt.outcome(), Some(Outcome::Lost));
        assert_eq!(attempt.late_result.unwrap().outcome, Outcome::Succeeded);
        assert_eq!(world.tree(start.run), before);
    }
}

#[test]
fn a_node_cannot_report_on_anothers_attempt() {
    let (mut world, start) = running(job());
    world.end(&Start { node: "stranger".into(), ..start.clone() }, Outcome::Succeeded);

    assert_eq!(world.status(start.run), "running");
}

#[test]
fn a_restart_ends_the_lease_at_once_and_an_idempotent_task_gets_three_more() {
    let (mut world, start) = running(idempotent());
    for _ in 0..6 {
        world.start_node(&world.last_start().node, &[], 1);
    }

    assert_eq!((world.status(start.run), world.starts.len()), ("lost".into(), 4));
}

#[test]
fn retries_wait_for_the_backoff_and_end_with_the_last_error() {
    let (mut world, start) = running(job().with(|job| job.settings.retry.attempts = 2));
    world.end(&start, Outcome::Failed);
    world.outage(Millis(9_900));
    assert_eq!(world.starts.len(), 1);
    world.advance(Millis(100));
    world.end_task("main", Outcome::Failed);

    assert_eq!((world.status(start.run), world.starts.len()), ("failed".into(), 2));
    assert_eq!(world.reason(start.run), "task `main`: exit code 1");
}

#[test]
fn a_refusal_is_no_attempt_and_the_task_goes_elsewhere() {
    let mut world = World::new();
    world.put("job", job());
    let run = world.run_now("job");
    let refused = world.last_start();
    world.report(&refused, Event::Refused);
    world.end_task("main", Outcome::Succeeded);

    assert_ne!(world.last_start().node, refused.node);
    assert_eq!(
        (world.status(run), world.run(run).tasks[0].attempts.len()),
        ("succeeded".into(), 1)
    );
}

#[test]
fn release_gives_up_only_on_a_node_that_is_down() {
    let (mut world, Start { run, node, .. }) = running(job());
    assert_eq!(world.ask(Command::Release { run }), Err(Rejection::NothingToRelease(run)));
    world.kill_node(&node);
    world.ask(Command::Release { run }).unwrap();

    assert_eq!(world.status(run), "lost");
}

#[test]
fn state_is_written_only_under_a_current_lease_of_the_same_job() {
    let (mut world, start) = running(job());
    world.put("other", job());
    let set = |job, value: &str| Command::SetValue {
        job: key(job),
        key: "cursor".into(),
        value: Some(value.into()),
        fence: Some(start.token),
    };
    assert_eq!(world.ask(set("job", "1")), Ok(Reply::Done));
    assert_eq!(world.ask(set("other", "1")), Err(Rejection::Fenced(start.token)));
    world.end(&start, Outcome::Succeeded);

    assert_eq!(world.ask(set("job", "2")), Err(Rejection::Fenced(start.token)));
    assert_eq!(&*world.state.job(&key("job")).unwrap().values["cursor"], "1");
}

#[test]
fn a_request_that_is_sent_again_takes_effect_once() {
    let mut world = World::quick();
    world.put("job", job());
    let mut request = world.request(start_run("job"));
    let first = world.submit(request.clone());
    world.change_leader();

    assert_eq!(world.submit(request.clone()), first);
    assert_eq!(world.starts.len(), 1);
    request.id.fingerprint = [0xff; 16];
    assert_eq!(world.submit(request), Err(Rejection::KeyReused));
}
