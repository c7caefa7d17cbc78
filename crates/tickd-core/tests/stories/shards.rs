//! `shards`, `broadcast`, `map` and `parallelism`.

use tickd_core::*;

use crate::build::{Tweak, job, seconds, workflow};
use crate::staged::split;
use crate::world::World;

fn started(definition: JobDef) -> (World, RunId) {
    let mut world = World::new();
    world.put("job", definition);
    let run = world.run_now("job");
    (world, run)
}

fn map() -> JobDef {
    split(workflow(&["list", "each < list", "sum < each"]), "each", Form::Map { from: 0 })
}

fn items(lines: u32) -> Product {
    Product { lines, ..Product::default() }
}

#[test]
fn each_shard_has_its_own_retries_and_the_results_come_in_order() {
    let definition = split(job(), "main", Form::Shards(3))
        .with_task("main", |task| task.parallel.as_mut().unwrap().parallelism = Some(2))
        .with(|job| job.settings.retry.attempts = 2);
    let (mut world, run) = started(definition);
    assert_eq!(world.places("main"), "0@n1 1@n2");
    world.end(&world.leased("main")[0], Outcome::Failed);
    assert_eq!(world.places("main"), "1@n2 2@n1");
    world.change_leader();
    world.end_all("main", Outcome::Succeeded);
    assert!(world.reason(run).contains("the next attempt is due"));

    world.advance(seconds(10));
    world.end_all("main", Outcome::Succeeded);
    assert_eq!(world.status(run), "succeeded");
    assert_eq!(
        world.run(run).tasks[0].output.as_deref(),
        Some(r#"["from main","from main","from main"]"#)
    );
    assert_eq!(world.run(run).full_name(0, Some(2)), "default/job/main[2]");
}

#[test]
fn a_rerun_takes_only_the_shards_that_did_not_succeed() {
    let (mut world, run) = started(split(job(), "main", Form::Shards(3)));
    let starts = world.leased("main");
    for (start, outcome) in starts.iter().zip([Outcome::Succeeded, Outcome::Failed, Outcome::Lost])
    {
        world.end(start, outcome);
    }
    assert_eq!(
        world.reason(run),
        "task `main`: 2 of 3 shards did not succeed; shard 1: exit code 1"
    );
    world.end(&starts[2], Outcome::Succeeded);
    assert!(world.run(run).attempt(starts[2].token).unwrap().2.late_result.is_some());

    assert!(matches!(world.rerun_failed(run, false), Err(Rejection::NeedsForce { .. })));
    let rerun = world.rerun_failed(run, true).unwrap();
    assert_eq!(Vec::from_iter(world.leased("main").iter().map(|it| it.shard.unwrap())), [1, 2]);
    world.end_all("main", Outcome::Succeeded);
    assert_eq!(world.run(rerun).tasks[0].output.as_deref().unwrap().matches("from").count(), 3);

    world.put("job", split(job(), "main", Form::Shards(4)));
    world.rerun_failed(run, true).unwrap();
    assert_eq!(world.leased("main").len(), 4, "other shards mean other work");
}

#[test]
fn a_cancel_waits_for_the_shards_that_execute_and_starts_no_more() {
    let (mut world, run) = started(split(job(), "main", Form::Shards(1000)));
    world.intervene(run, None, Intervention::Cancel);
    assert_eq!((world.stops.len(), world.run(run).ending()), (200, None));
    world.end_all("main", Outcome::Stopped);
    assert_eq!((world.status(run), world.starts.len()), ("cancelled".into(), 200));
}

#[test]
fn a_broadcast_goes_once_to_each_eligible_node_and_gives_up_on_one_that_is_gone() {
    let definition = split(job(), "main", Form::Broadcast).with(|job| {
        job.settings.labels.insert("data".into(), "yes".into());
        job.settings.retry = Retry { attempts: 2, backoff: seconds(1) };
    });
    let (mut world, run) = started(definition);
    assert!(world.reason(run).contains("no node can take it"));
    world.intervene(run, None, Intervention::Pause);
    world.start_node("n3", &[("data", "yes")], 1);
    world.start_node("n4", &[("data", "yes")], 1);
    world.intervene(run, None, Intervention::Resume);
    assert_eq!(world.places("main"), "0@n3 1@n4");

    world.end(&world.leased("main")[1], Outcome::Failed);
    world.end_all("main", Outcome::Succeeded);
    world.kill_node("n4");
    world.advance(seconds(9));
    assert!(world.reason(run).contains("`n4` would, but is offline"));
    world.advance(seconds(2));
    assert_eq!(world.reason(run), "task `main`: 1 of 2 shards did not succeed; node `n4` is gone");
}

#[test]
fn an_empty_map_succeeds_and_too_many_items_fail() {
    let (mut world, run) = started(map());
    world.end_task("list", Outcome::Succeeded);
    assert_eq!(world.tree(run), "list:succeeded each:succeeded sum:pending");
    assert_eq!(world.run(run).tasks[1].output.as_deref(), Some("[]"));

    let (mut world, run) = started(split(map(), "list", Form::Shards(2)));
    world.make_all("list", &items(ITEMS_MAX / 2 + 1));
    assert!(world.reason(run).contains("listed 1000002 items, and a map takes at most 1000000"));
}

#[test]
fn a_large_map_keeps_only_its_leases_in_the_state_and_lets_other_jobs_by() {
    let (mut world, run) = started(map());
    world.put("other", job());
    world.make_all("list", &items(1500));
    let other = world.run_now("other");
    world.end(&world.leased("each")[0], Outcome::Succeeded);
    assert_eq!(world.last_start().run, other);

    while world.run(run).tasks[1].ending.is_none() {
        assert!(world.run(run).shards(1).unwrap().attempts.len() <= 200);
        world.end_all("each", Outcome::Succeeded);
    }
    assert_eq!((world.archived.len(), world.run(run).shards(1).unwrap().attempts.len()), (1500, 0));
}

#[test]
fn a_map_never_works_on_part_of_a_list() {
    let (mut world, run) = started(map().with_task("each", |task| task.when = When::Always));
    world.end_task("list", Outcome::Failed);
    assert_eq!(world.tree(run), "list:failed each:upstream_failed sum:upstream_failed");
}

#[test]
fn a_list_that_went_with_its_node_is_made_again_and_must_be_the_same() {
    for (digest, reason) in [(0, ""), (1, "gave other items or keys")] {
        let (mut world, run) = started(map().with(|job| job.settings.idempotent = true));
        world.make_all("list", &items(2));
        world.miss(&world.leased("each")[0], 0, true);
        world.end_all("each", Outcome::Succeeded);
        world.make_all("list", &Product { digest, ..items(2) });
        world.end_all("each", Outcome::Succeeded);
        world.end_all("sum", Outcome::Succeeded);
        assert_eq!(world.status(run), if digest == 0 { "succeeded" } else { "failed" });
        assert!(world.reason(run).contains(reason));
    }
}
