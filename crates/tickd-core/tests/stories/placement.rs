//! Which node gets a task.

use tickd_core::*;

use crate::build::*;
use crate::world::World;

fn routed(routing: Routing, definition: JobDef) -> JobDef {
    JobDef { concurrency: Concurrency::Allow, ..definition }
        .with(|job| job.settings.routing = routing)
}

fn nodes_used(world: &World) -> Vec<&str> {
    world.starts.iter().map(|start| start.node.as_str()).collect()
}

fn needing_gpu(task: &mut TaskDef) {
    task.overrides.labels.insert("gpu".into(), "yes".into());
}

#[test]
fn least_busy_fills_nodes_evenly_and_never_past_their_capacity() {
    let mut world = World::new();
    world.start_node("n1", &[], 1);
    world.start_node("n2", &[], 3);
    world.put("job", routed(Routing::LeastBusy, job()));
    let runs = [(); 5].map(|()| world.run_now("job"));
    assert_eq!(nodes_used(&world), ["n1", "n2", "n2", "n2"]);
    assert!(world.reason(runs[4]).ends_with("waiting for a node to have room"));

    world.end(&world.starts[0].clone(), Outcome::Succeeded);

    assert_eq!((world.last_start().run, &*world.last_start().node), (runs[4], "n1"));
}

#[test]
fn round_robin_goes_on_where_the_last_leader_left_off() {
    let mut world = World::quick();
    world.start_node("n3", &[], 1);
    world.put("job", routed(Routing::RoundRobin, job()));
    for _ in 0..4 {
        world.run_now("job");
        world.change_leader();
    }

    assert_eq!(nodes_used(&world), ["n1", "n2", "n3", "n1"]);
}

#[test]
fn sticky_stays_on_a_node_while_it_lives() {
    let mut world = World::quick();
    world.put("job", routed(Routing::Sticky, workflow(&["a", "b"])));
    world.run_now("job");
    world.kill_node("n1");
    world.run_now("job");
    world.start_node("n1", &[], 100);
    world.run_now("job");

    assert_eq!(nodes_used(&world), ["n1", "n1", "n2", "n2", "n2", "n2"]);
}

#[test]
fn same_node_picks_one_that_suits_the_later_tasks_too() {
    let mut world = World::quick();
    world.start_node("n3", &[("gpu", "yes")], 100);
    let definition = workflow(&["fetch", "check", "train < fetch"]).with_task("train", needing_gpu);
    world.put("job", routed(Routing::SameNode, definition));
    world.run_now("job");

    assert_eq!(nodes_used(&world), ["n3"; 3]);
}

#[test]
fn a_task_that_no_node_can_take_says_so_and_holds_up_no_other() {
    let mut world = World::quick();
    world.put("train", job().with_task("main", needing_gpu));
    world.put("other", job());
    let (stuck, other) = (world.run_now("train"), world.run_now("other"));
    assert!(
        world.reason(stuck).contains("no node can take it")
            && world.reason(stuck).contains("gpu=yes")
    );
    assert_eq!(world.status(other), "succeeded");

    world.start_node("n3", &[("gpu", "yes")], 1);

    assert_eq!(world.status(stuck), "succeeded");
}

#[test]
fn a_node_takes_only_the_work_of_its_namespaces() {
    let mut world = World::quick();
    let (job_key, definition) = (Key::new("prod", "job"), job().into());
    let documents = vec![
        Document::Job { job: job_key.clone(), definition, paused: None, deleted_task: None },
        namespace_document("prod"),
    ];
    world.apply_all(documents).unwrap();
    world.new_run(Command::StartRun {
        job: job_key,
        params: Params::new(),
        data_time: None,
        tasks: None,
    });
    assert!(world.starts.is_empty());

    let definition = NodeDef { namespaces: vec!["prod".into()], ..NodeDef::default() };
    world
        .apply_all(vec![Document::Node { name: "n2".into(), definition, disabled: None }])
        .unwrap();

    assert_eq!(nodes_used(&world), ["n2"]);
}

#[test]
fn a_drained_node_gets_no_work_until_it_restarts() {
    let mut world = World::quick();
    world.put("job", routed(Routing::RoundRobin, workflow(&["a", "b"])));
    world.ask(Command::DrainNode { name: "n1".into() }).unwrap();
    world.change_leader();
    world.run_now("job");
    world.start_node("n1", &[], 100);
    world.run_now("job");

    assert_eq!(nodes_used(&world), ["n2", "n2", "n1", "n2"]);
}

#[test]
fn a_task_goes_only_to_a_node_that_understands_all_of_it_and_holds_up_nothing_else() {
    let mut world = World::quick();
    let probed_container = job().with_task("main", |task| {
        task.work = Work::Container(Box::default());
        task.probe =
            Some(Box::new(Probe { test: ProbeTest::LogMatch("ok".into()), timeout: None }));
    });
    world.put("boxed", probed_container);
    world.put("plain", job());
    let run = world.run_now("boxed");
    world.start_node_with("n3", &[], 1, &["container"]);
    world.run_now("plain");
    assert_eq!(nodes_used(&world), ["n1"]);
    assert!(world.reason(run).ends_with("started with --containers and has the feature `probe`"));

    world.start_node_with("n4", &[], 1, &["container", "probe"]);

    assert_eq!(nodes_used(&world), ["n1", "n4"]);
}

#[test]
fn same_node_begins_on_a_node_that_can_do_all_that_follows() {
    let mut world = World::quick();
    world.start_node_with("n3", &[], 100, &["container"]);
    world.start_node_with("n4", &[], 100, &["command", "container"]);
    let definition = routed(Routing::SameNode, workflow(&["a", "b"]));
    world.put("job", definition.with_task("b", |task| task.work = Work::Container(Box::default())));
    world.run_now("job");

    assert_eq!(nodes_used(&world), ["n4", "n4"]);
}
