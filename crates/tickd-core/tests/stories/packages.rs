//! Versions of packages, and the runs that use them.

use std::collections::BTreeSet;

use tickd_core::alert::Format;
use tickd_core::backup::{Part, Refusal, RestoreStep};
use tickd_core::package::*;
use tickd_core::*;

use crate::alerts::channel_document;
use crate::build::*;
use crate::restores::{ID, save, step};
use crate::world::World;

/// Version `N` has the hash `N`.
fn publication(number: u8) -> Publication {
    let (version, hash) = (number.to_string().into(), PackageHash([number; 32]));
    Publication { version, hash, contents: Contents::default(), alert: None }
}

fn publishing(version: Publication, jobs: &[(&str, JobDef)]) -> Command {
    let put = |(name, it): &(&str, JobDef)| Put {
        document: job_document(name, it.clone()),
        expected: None,
    };
    let (version, jobs) = (version.into(), jobs.iter().map(put).collect());
    Command::Package(PackageCommand::Publish { package: key("etl"), version, jobs, expected: None })
}

pub(crate) fn using(package: &str, definition: JobDef) -> JobDef {
    definition.with(|job| job.settings.package = Some(package.into()))
}

pub(crate) fn numbers(hashes: BTreeSet<PackageHash>) -> Vec<u8> {
    hashes.iter().map(|hash| hash.0[0]).collect()
}

#[track_caller]
fn assert_refused(answer: Answer, message: &str) {
    let refusal = answer.unwrap_err().to_string();
    assert!(refusal.contains(message), "{refusal}");
}

impl World {
    pub(crate) fn with_versions(numbers: &[u8]) -> World {
        let mut world = World::new();
        numbers.iter().for_each(|&number| _ = world.publish(number));
        world
    }

    pub(crate) fn publish(&mut self, number: u8) -> ChangeKind {
        match self.ask(publishing(publication(number), &[])).unwrap() {
            Reply::Applied(changes) => changes[0].kind,
            other => panic!("{other:?}"),
        }
    }

    fn roll_back(&mut self, version: &str) -> Answer {
        let (package, version, jobs) = (key("etl"), version.into(), Vec::new());
        self.ask(Command::Package(PackageCommand::RollBack {
            package,
            version,
            jobs,
            expected: None,
        }))
    }

    fn delete_version(&mut self, version: Option<&str>) -> Answer {
        let (package, version) = (key("etl"), version.map(Name::from));
        self.ask(Command::Package(PackageCommand::Delete { package, version, expected: None }))
    }

    /// Of each task, or `-`.
    fn versions_of(&self, run: RunId) -> String {
        let run = self.run(run);
        let versions = (0..run.tasks.len()).map(|task| run.package_of(task));
        Vec::from_iter(versions.map(|it| it.map_or("-", |it| it.1.version.as_str()))).join(" ")
    }
}

#[test]
fn a_run_keeps_its_versions_and_the_next_takes_the_current_one() {
    let mut world = World::with_versions(&[1, 2]);
    let flow = using("etl", workflow(&["a", "g < a", "g/b", "c < g", "wait < c"]))
        .with_task("g", |task| task.overrides.package = Some("etl@1".into()))
        .with_task("wait", |task| task.work = Work::Wait { job: "other".into() });
    world.put("flow", JobDef { concurrency: Concurrency::Allow, ..flow });
    let first = world.run_now("flow");

    assert_eq!(world.publish(3), ChangeKind::Created);
    world.change_leader();
    let second = world.run_now("flow");
    world.roll_back("1").unwrap();
    let third = world.run_now("flow");

    let versions = [first, second, third].map(|run| world.versions_of(run));
    assert_eq!(versions, ["2 - 1 2 -", "3 - 1 3 -", "1 - 1 1 -"]);
    assert_eq!(world.run(first).package_of(0).unwrap().1.publisher.as_str(), "admin");
    assert_refused(world.roll_back("4"), "version `4` of package `etl` does not exist");
}

#[test]
fn a_version_never_changes_and_its_own_bytes_make_it_current_again() {
    let mut world = World::with_versions(&[1, 2]);
    let before = world.state.packages().clone();
    let other_bytes = Publication { hash: PackageHash([9; 32]), ..publication(1) };

    assert_refused(world.ask(publishing(other_bytes, &[("a", job())])), "with other files");
    assert!(*world.state.packages() == before && world.state.job(&key("a")).is_err());
    assert_eq!([world.publish(2), world.publish(1)], [ChangeKind::Unchanged, ChangeKind::Updated]);
    let package = world.state.packages().get(&key("etl")).unwrap();
    assert_eq!((&*package.current, package.versions.len(), package.previous()), ("1", 2, None));
}

#[test]
fn the_jobs_of_a_version_come_with_it_or_nothing_does() {
    let mut world = World::new();
    let (good, astray) = (using("etl", job()), JobDef { app: "absent".into(), ..job() });
    assert_refused(world.apply_all(vec![job_document("a", good.clone())]), "needs package `etl`");
    assert_refused(
        world.ask(publishing(publication(1), &[("a", good.clone()), ("b", astray)])),
        "needs app `absent`",
    );
    assert!(world.state.packages().hashes().is_empty() && world.state.job(&key("a")).is_err());

    world.ask(publishing(publication(1), &[("a", good)])).unwrap();
    let run = world.run_now("a");
    assert_eq!(world.versions_of(run), "1");
}

#[test]
fn a_publish_that_edits_a_job_as_its_slot_falls_due_loses_no_slot() {
    let mut world = World::quick();
    for number in 1..=3 {
        let description = Some(format!("as of {number}"));
        let tick = using("etl", JobDef { description, ..every(seconds(1)) });
        world.ask(publishing(publication(number), &[("tick", tick)])).unwrap();
        // The leader has not looked at its timers when the next request arrives.
        world.now.wall = world.now.wall + seconds(1);
    }
    world.settle();

    assert_eq!(world.records("tick"), ["succeeded"; 3]);
    let versions = world.runs_of("tick").into_iter().map(|run| world.versions_of(run.id));
    assert_eq!(Vec::from_iter(versions), ["1", "2", "3"]);
}

#[test]
fn what_a_job_or_an_unfinished_run_uses_cannot_be_deleted() {
    let mut world = World::with_versions(&[1, 2, 3]);
    world.put("pinned", using("etl@1", job()));
    world.put("following", using("etl", job()));
    let run = world.run_now("following");
    world.publish(4);

    assert_refused(world.delete_version(Some("1")), "is used by job `pinned`;");
    assert_refused(world.delete_version(Some("3")), &format!("is used by run {run};"));
    assert_refused(world.delete_version(Some("4")), "is used by job `following`;");
    assert_refused(world.delete_version(None), "job `following`, job `pinned`, run");
    world.delete_version(Some("2")).unwrap();
    world.end_task("main", Outcome::Succeeded);
    world.delete_version(Some("3")).unwrap();
    assert_eq!(numbers(world.state.packages().hashes()), [1, 4]);
    assert_eq!(world.versions_of(run), "3");

    ["pinned", "following"].iter().for_each(|name| _ = world.put(name, job()));
    assert_refused(world.delete_version(Some("4")), "is the current one");
    world.delete_version(Some("1")).unwrap();
    world.delete_version(Some("4")).unwrap();
    assert_refused(world.delete_version(None), "package `etl` does not exist");
}

#[test]
fn a_rerun_takes_the_current_version_unless_it_asks_for_the_original() {
    let mut world = World::with_versions(&[1]);
    world.quick = true;
    world.put("a", using("etl", job()));
    let old = world.run_now("a");
    let old = world.run(old);
    let rerun = |original_definition| {
        let (old, selection) = (old.clone(), Selection::All);
        Command::Rerun(Rerun {
            old,
            selection,
            downstream: false,
            original_definition,
            force: false,
        })
    };
    world.publish(2);

    let runs = [false, true].map(|original| world.new_run(rerun(original)));
    assert_eq!(runs.map(|run| world.versions_of(run)), ["2", "1"]);
    world.delete_version(Some("1")).unwrap();
    assert_refused(world.ask(rerun(true)), "version `1` of package `etl` does not exist");
    world
        .ask(publishing(Publication { hash: PackageHash([9; 32]), ..publication(1) }, &[]))
        .unwrap();
    assert_refused(world.ask(rerun(true)), "published again with other files");
}

#[test]
fn a_rejected_publish_is_recorded_and_its_alert_is_tried_until_it_is_delivered() {
    let mut world = World::new();
    let alerting = || publishing(Publication { alert: Some("ops".into()), ..publication(1) }, &[]);
    assert_refused(world.ask(alerting()), "needs channel `ops`");
    world.apply_all(vec![channel_document("ops", Format::Json)]).unwrap();
    world.ask(alerting()).unwrap();
    for number in 0..101 {
        let note = PackageCommand::NoteRejection {
            namespace: "default".into(),
            package: (number == 100).then(|| "etl".into()),
            version: Some("2".into()),
            alert: Some("misspelt".into()),
            error: format!("mistake {number}"),
        };
        world.ask(Command::Package(note)).unwrap();
    }

    let errors = Vec::from_iter(world.state.packages().rejected_in("default").map(|it| &*it.error));
    assert_eq!((errors.len(), errors[0], errors[99]), (100, "mistake 100", "mistake 1"));
    let delivery = world.planner.deliveries(world.now.wall).remove(0);
    let outcome = Err(alert::Undelivered { error: "down".into(), retry_after: None });
    let (channel, alert) = (delivery.channel, delivery.alert.id);
    world.planner.delivered(alert::DeliveryReport { channel, alert, outcome });
    world.settle();
    assert_eq!(world.told(), ["A publish of package etl@2 by admin was rejected"]);
    let delete = Command::DeleteChannel { channel: key("ops"), expected: None };
    assert_refused(world.ask(delete), "is used by package `etl`");
}

#[test]
fn a_namespace_owns_its_packages() {
    let mut world = World::new();
    world.apply_all(vec![namespace_document("own")]).unwrap();
    let (package, version, jobs) = (Key::new("own", "etl"), publication(1).into(), Vec::new());
    let publish = PackageCommand::Publish { package, version, jobs, expected: None };
    world.ask(Command::Package(publish)).unwrap();
    assert_refused(world.apply_all(vec![job_document("a", using("etl", job()))]), "needs package");

    let delete = |cascade| Command::DeleteNamespace { name: "own".into(), cascade, expected: None };
    assert_refused(world.ask(delete(false)), "owns package `etl`");
    world.ask(delete(true)).unwrap();
    assert!(world.state.packages().hashes().is_empty());
}

#[test]
fn a_backup_has_the_packages_of_its_jobs_and_they_replace_those_of_the_same_name() {
    let (mut source, mut world) = (World::with_versions(&[1, 2]), World::with_versions(&[3]));
    source.put("a", using("etl@1", job()));
    let (header, parts) = save(&source);
    let without = parts.iter().filter(|it| !matches!(it, Part::Package { .. })).cloned().collect();
    step(&mut world, ID, RestoreStep::Begin(header)).unwrap();
    let unsound = Err(Rejection::Restore(Refusal::Unsound));
    assert_eq!(step(&mut world, ID, RestoreStep::Stage(without)), unsound);

    let edition = world.state.packages().edition();
    step(&mut world, ID, RestoreStep::Stage(parts)).unwrap();
    step(&mut world, ID, RestoreStep::Finish).unwrap();
    assert_eq!(numbers(world.state.packages().hashes()), [1, 2]);
    assert_ne!(world.state.packages().edition(), edition);
}
