//! Restoring one cluster's backup into another.

use tickd_core::backup::*;
use tickd_core::*;

use crate::build::*;
use crate::world::World;

pub(crate) const ID: RestoreId = [1; 16];

pub(crate) fn save(world: &World) -> (Header, Vec<Part>) {
    let records = world.history.values();
    let records =
        records.flat_map(|(sequence, run)| parts_of_run(Run::clone(run), Some(*sequence)));
    let parts = parts_of_state(&world.state).chain(records);
    (Header::of(&world.state, world.now.wall), parts.collect())
}

pub(crate) fn step(world: &mut World, id: RestoreId, step: RestoreStep) -> Answer {
    world.ask(Command::Restore { id, step })
}

fn refused(refusal: Refusal) -> Answer {
    Err(Rejection::Restore(refusal))
}

/// `tick` has succeeded three times, and `slow` is running.
fn source() -> World {
    let mut world = World::quick();
    world.put("tick", JobDef { catch_up: CatchUp::All, ..every(seconds(1)) });
    world.advance(seconds(3));
    world.quick = false;
    world.put("slow", workflow(&["first", "second < first"]));
    world.run_now("slow");
    let value = Some("7".into());
    world.ask(Command::SetValue { job: key("slow"), key: "n".into(), value, fence: None }).unwrap();
    world
}

/// A minute later. A job that it has deleted used the same ids as the source's first.
fn target() -> World {
    let mut world = World::starting_at("2027-01-04T00:01:03Z");
    world.quick = true;
    world.put("gone", job());
    world.run_now("gone");
    world.ask(Command::DeleteJob { job: key("gone"), cascade: false, expected: None }).unwrap();
    world
}

fn stage_all(world: &mut World, (header, parts): (Header, Vec<Part>)) {
    step(world, ID, RestoreStep::Begin(header)).unwrap();
    for part in parts {
        step(world, ID, RestoreStep::Stage(vec![part])).unwrap();
        world.change_leader();
        assert!(world.state.is_restoring() && world.state.job(&key("tick")).is_err());
    }
}

#[test]
fn a_restore_outlasts_its_leaders_and_replays_no_slot() {
    let (source, mut world) = (source(), target());
    world.apply_all(vec![namespace_document("own")]).unwrap();
    stage_all(&mut world, save(&source));
    step(&mut world, ID, RestoreStep::Finish).unwrap();
    world.ask(Command::SetClusterPaused { paused: false }).unwrap();
    world.advance(seconds(1));

    let done = "succeeded";
    assert_eq!(world.records("tick"), [done, done, done, "missed x60", done]);
    assert_eq!(world.tree(source.last_start().run), "first:lost second:lost");
    assert_eq!(&*world.state.job(&key("slow")).unwrap().values["n"], "7");
    assert!(world.state.namespace("own").is_ok());
    assert!(world.state.job(&key("tick")).unwrap().id > JobId(1));
    let microseconds = source.now.wall.0.unsigned_abs() * 1000;
    assert!(world.last_start().token.0 > microseconds && world.last_start().run.0 > microseconds);
}

#[test]
fn a_new_job_ends_a_restore_and_leaves_nothing_of_it() {
    let (backup, mut world) = (save(&source()), target());
    stage_all(&mut world, backup.clone());
    world.put("new", job());

    assert!(world.history.is_empty() && !world.state.is_restoring());
    assert_eq!(step(&mut world, ID, RestoreStep::Finish), refused(Refusal::Interrupted));
    assert_eq!(step(&mut world, ID, RestoreStep::Begin(backup.0)), refused(Refusal::HasJobs(1)));
}

#[test]
fn a_second_restore_takes_the_place_of_the_first() {
    let (backup, mut world) = (save(&source()), target());
    stage_all(&mut world, backup.clone());
    step(&mut world, [2; 16], RestoreStep::Begin(backup.0)).unwrap();

    assert!(world.history.is_empty());
    assert_eq!(step(&mut world, ID, RestoreStep::Stage(backup.1)), refused(Refusal::Interrupted));
    assert_eq!(step(&mut world, ID, RestoreStep::Finish), refused(Refusal::Interrupted));
}

#[test]
fn parts_that_contradict_each_other_are_refused() {
    let (header, parts) = save(&source());
    let is_task = |part: &Part| matches!(part, Part::Task(_));
    let is_namespace = |part: &Part| matches!(part, Part::Namespace { .. });
    let without =
        |goes: &dyn Fn(&Part) -> bool| parts.iter().filter(|it| !goes(it)).cloned().collect();
    let mut own_parent = parts.clone();
    for part in &mut own_parent {
        if let Part::Job(saved) = part {
            let definition = job().with_task("main", |task| task.parent = Some(0));
            std::sync::Arc::make_mut(saved).definition = definition.into();
        }
    }

    for parts in [without(&is_task), without(&is_namespace), own_parent] {
        let mut world = target();
        step(&mut world, ID, RestoreStep::Begin(header)).unwrap();
        assert_eq!(step(&mut world, ID, RestoreStep::Stage(parts)), refused(Refusal::Unsound));
    }
}

#[test]
fn a_backup_that_holds_a_run_twice_is_refused() {
    let source = source();
    let (header, parts) = save(&source);
    let inspect = |more: Vec<Part>| {
        let mut inspection = Inspection::new(header)?;
        parts.iter().cloned().chain(more).try_for_each(|part| inspection.add(part))
    };
    let (sequence, record) = source.history.values().next().unwrap();
    let unfinished = source.run(source.last_start().run);
    let mut impostor = Run::clone(record);
    impostor.id = unfinished.id;

    assert_eq!(inspect(Vec::new()), Ok(()));
    for (run, sequence) in [
        (Run::clone(record), Some(*sequence)),
        (Run::clone(&unfinished), None),
        (impostor, Some(*sequence)),
    ] {
        let refusal = Refusal::RepeatedRun(run.id);
        assert_eq!(inspect(parts_of_run(run, sequence).collect()), Err(refusal));
    }
}

#[test]
fn a_backup_from_the_middle_of_a_drill_brings_no_canary_along() {
    let (mut source, mut world) = (crate::drills::claimed(), target());
    source.advance(seconds(1));
    stage_all(&mut world, save(&source));
    step(&mut world, ID, RestoreStep::Finish).unwrap();
    world.ask(Command::SetClusterPaused { paused: false }).unwrap();
    let started = world.starts.len();
    world.advance(seconds(1));

    assert_eq!((world.starts.len(), world.history.len()), (started, 0));
    assert!(world.state.namespace(drill::CANARY_NAMESPACE).is_err());
}
