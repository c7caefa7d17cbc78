//! An edit governs only the future.

use tickd_core::*;

use crate::build::*;
use crate::world::World;

fn slots_with_revisions(world: &World) -> Vec<(i64, u64)> {
    let origin = at("2027-01-04T00:00:00Z");
    world
        .runs_of("tick")
        .iter()
        .map(|run| ((run.times.scheduled - origin).0, run.revision.0))
        .collect()
}

#[test]
fn an_edit_first_fires_the_slots_that_were_due_by_the_old_definition() {
    let mut world = World::quick();
    let job = |period| JobDef { concurrency: Concurrency::Allow, ..every(period) };
    world.put("tick", job(seconds(1)));
    // The planner has had no turn for a while when the edit reaches it.
    world.now.wall = world.now.wall + Millis(2_100);
    world.put("tick", job(Millis(400)));
    world.advance(Millis(900));

    assert_eq!(slots_with_revisions(&world), [(1000, 1), (2000, 1), (2400, 2), (2800, 2)]);
}

#[test]
fn a_paused_job_and_a_disabled_apps_job_have_no_slots() {
    let switches: [fn(bool) -> Command; 2] = [
        |paused| Command::SetJobPaused { job: key("tick"), paused },
        |disabled| Command::SetAppDisabled { app: key("default"), disabled },
    ];
    for switch in switches {
        let mut world = World::quick();
        world.put("tick", every(seconds(1)));
        world.now.wall = world.now.wall + seconds(1);
        world.ask(switch(true)).unwrap();
        world.advance(Millis(60_500));
        world.ask(switch(false)).unwrap();
        world.advance(seconds(1));

        assert_eq!(slots_with_revisions(&world), [(1000, 1), (62_000, 1)]);
    }
}

#[test]
fn a_run_held_by_jitter_survives_edits() {
    let mut world = World::quick();
    for edit in 0..205 {
        let mut job = every(seconds(1)).with(|job| job.description = Some(edit.to_string()));
        job.schedule.as_mut().unwrap().jitter = Millis(900);
        world.put("tick", job);
        world.advance(Millis(100));
    }

    assert_eq!(world.records("tick").len(), 20);
    assert_eq!(world.records("tick")[..19], ["succeeded"; 19]);
}

#[test]
fn applying_the_same_again_changes_nothing_and_keeps_what_an_operator_set() {
    let mut world = World::new();
    world.put("job", job().with_task("main", |task| task.status = Some(TaskStatus::Stopped)));
    world.ask(Command::SetJobPaused { job: key("job"), paused: true }).unwrap();
    let before = world.state.job(&key("job")).unwrap().clone();
    world.advance(seconds(1));

    assert_eq!(world.put("job", job()).kind, ChangeKind::Unchanged);
    assert_eq!(world.state.job(&key("job")), Ok(&before));
    let resumed = job().with_task("main", |task| task.status = Some(TaskStatus::Active));
    assert_eq!(world.put("job", resumed.clone()).kind, ChangeKind::Updated);
    assert_eq!(world.put("job", resumed).kind, ChangeKind::Unchanged);
}

#[test]
fn a_run_keeps_the_definition_it_started_with() {
    let mut world = World::new();
    world.put("job", workflow(&["first", "second < first"]));
    let run = world.run_now("job");
    world.put("job", workflow(&["other"]));
    world.end_task("first", Outcome::Succeeded);

    assert_eq!(world.started_tasks(run), ["first", "second"]);
}

#[test]
fn an_apply_is_all_or_nothing() {
    let mut world = World::new();
    let homeless = job_document("b", JobDef { app: "absent".into(), ..job() });
    let answer = world.apply_all(vec![job_document("a", every(seconds(1))), homeless]);
    world.advance(seconds(2));

    assert!(matches!(answer, Err(Rejection::MissingParent { .. })));
    assert!(world.state.job(&key("a")).is_err() && world.starts.is_empty());
}

#[test]
fn an_edit_from_an_old_revision_is_refused() {
    let mut world = World::new();
    world.put("job", job());
    world.put("job", every(seconds(1)));
    let put = Put { document: job_document("job", job()), expected: Some(Revision(1)) };

    assert!(matches!(world.ask(Command::Apply(vec![put])), Err(Rejection::StaleRevision { .. })));
}

#[test]
fn jobs_that_would_wait_for_each_other_are_refused_with_the_path() {
    let mut world = World::new();
    let waiting_for =
        |other: &str| job().with_task("main", |task| task.work = Work::Wait { job: other.into() });
    world.put("a", waiting_for("b"));
    world.put("b", waiting_for("c"));
    world.put("outside", waiting_for("a"));
    let refusal = world.apply_all(vec![job_document("c", waiting_for("a"))]).unwrap_err();

    assert!(refusal.to_string().ends_with("c -> a -> b -> c"), "{refusal}");
}
