//! What a deletion takes along.

use tickd_core::*;

use crate::build::*;
use crate::world::World;

fn bound_app(name: &str, nodes: &[&str]) -> Document {
    let definition =
        AppDef { nodes: nodes.iter().map(|&node| node.into()).collect(), ..AppDef::default() };
    Document::App { app: key(name), definition, disabled: None }
}

#[test]
fn a_node_takes_along_the_apps_bound_to_it_alone() {
    let mut world = World::new();
    let job = job_document("bill", JobDef { app: "only".into(), ..job() });
    world
        .apply_all(vec![job, bound_app("only", &["n1"]), bound_app("both", &["n1", "n2"])])
        .unwrap();
    let delete = |cascade| Command::DeleteNode { name: "n1".into(), cascade, expected: None };

    let Err(Rejection::NotEmpty { owned, .. }) = world.ask(delete(false)) else { panic!() };
    assert_eq!(owned, [Resource::App(key("only")), Resource::Job(key("bill"))]);
    world.ask(delete(true)).unwrap();

    assert!(world.state.app(&key("only")).is_err() && world.state.job(&key("bill")).is_err());
    assert_eq!(world.state.app(&key("both")).unwrap().definition.nodes, ["n2".into()]);
}

#[test]
fn a_deleted_node_stays_away_until_it_restarts() {
    let mut world = World::new();
    world.ask(Command::DeleteNode { name: "n1".into(), cascade: false, expected: None }).unwrap();
    world.outage(seconds(1));
    world.advance(seconds(5));
    assert!(world.state.node("n1").is_err());

    world.start_node("n1", &[], 1);

    assert!(world.state.node("n1").unwrap().online);
}

#[test]
fn a_namespace_leaves_nothing_to_its_next_namesake() {
    let mut world = World::quick();
    let job_key = Key::new("team", "tick");
    let definition = NodeDef { namespaces: vec!["team".into()], ..NodeDef::default() };
    let documents = vec![
        namespace_document("team"),
        Document::Node { name: "n1".into(), definition, disabled: None },
        Document::Job {
            job: job_key,
            definition: every(seconds(1)).into(),
            paused: None,
            deleted_task: None,
        },
    ];
    world.apply_all(documents).unwrap();
    world.advance(seconds(2));
    assert_eq!(world.history.len(), 2);

    world
        .ask(Command::DeleteNamespace { name: "team".into(), cascade: true, expected: None })
        .unwrap();

    assert!(world.history.is_empty());
    assert_eq!(world.state.node("n1").unwrap().definition.namespaces, []);
}

#[test]
fn a_deleted_tasks_logs_go_even_if_its_path_comes_back() {
    let mut world = World::quick();
    let both = workflow(&["kept", "dropped"]);
    world.put("job", both.clone());
    let old = world.run_now("job");
    let (definition, deleted_task) = (workflow(&["kept"]).into(), Some("dropped".into()));
    world
        .apply_all(vec![Document::Job { job: key("job"), definition, paused: None, deleted_task }])
        .unwrap();
    world.put("job", both);
    let new = world.run_now("job");

    let is_kept = |run, task| query::log_is_kept(&world.state, &world.run(run), task);
    assert_eq!([is_kept(old, 0), is_kept(old, 1), is_kept(new, 1)], [true, false, true]);
}
