//! What a node is trusted with, and the keys that it and the secrets are under.

use tickd_core::keys::{KeyCommand, OwnKey, Resealing, SealedAt};
use tickd_core::*;

use crate::build::*;
use crate::world::{Start, World};

fn own_key(byte: u8) -> OwnKey {
    OwnKey { digest: [byte; 32], sealed: vec![byte] }
}

/// Gives `node` the namespace `prod`, and starts a run there.
fn run_in_prod(world: &mut World, node: &str) -> RunId {
    let (key, definition) = (Key::new("prod", "pay"), job().into());
    let trusted = NodeDef { namespaces: vec!["prod".into()], ..NodeDef::default() };
    let documents = vec![
        namespace_document("prod"),
        Document::Node { name: node.into(), definition: trusted, disabled: None },
        Document::Job { job: key.clone(), definition, paused: None, deleted_task: None },
    ];
    world.apply_all(documents).unwrap();
    world.new_run(Command::StartRun {
        job: key,
        params: Params::new(),
        data_time: None,
        tasks: None,
    })
}

#[test]
fn the_shared_key_gets_no_work_beyond_default_and_never_gets_a_trusted_name_back() {
    let mut world = World::new();
    world.has_own_keys = false;
    world.start_node("n3", &[], 100);
    assert!(!world.state.needs_own_key("n3") && !world.state.needs_own_key("unknown"));

    let run = run_in_prod(&mut world, "n3");
    assert!(world.state.needs_own_key("n3") && world.starts.is_empty());
    assert!(world.reason(run).contains("with a key of its own"));

    world.has_own_keys = true;
    world.start_node("n3", &[], 100);
    assert_eq!(world.last_start().node.as_str(), "n3");

    let definition = NodeDef::default();
    world
        .apply_all(vec![Document::Node { name: "n3".into(), definition, disabled: None }])
        .unwrap();
    assert!(world.state.needs_own_key("n3"));
    world.ask(Command::DeleteNode { name: "n3".into(), cascade: false, expected: None }).unwrap();
    assert!(world.state.needs_own_key("n3"), "it still holds a lease of prod");
    world.end(&world.last_start(), Outcome::Succeeded);
    assert!(!world.state.needs_own_key("n3"));
}

#[test]
fn a_report_on_another_nodes_attempt_leaves_no_trace() {
    let mut world = World::new();
    let run = run_in_prod(&mut world, "n2");
    let (start, before) = (world.last_start(), world.run(run));
    let forged = Start { node: "n1".into(), ..start.clone() };

    world.report(&forged, Event::Started { at: world.now.wall });
    world.report(&forged, Event::Refused);
    world.end(&forged, Outcome::Succeeded);
    // It also vouches that every earlier incarnation is gone, those of n2 among them.
    world.start_node("n1", &[], 100);

    assert_eq!(world.run(run), before);
    assert!(world.state.lease(start.token).is_some());
}

#[test]
fn a_task_goes_only_where_its_user_and_its_probe_are_allowed() {
    let mut world = World::quick();
    world.start_node_with("n1", &[], 100, &["command", "user:web"]);
    world.start_node_with("n2", &[], 100, &["command", "user:etl"]);
    world.put("etl", job().with(|job| job.settings.user = Some("etl".into())));
    world.put("root", job().with(|job| job.settings.user = Some("root".into())));
    world.run_now("etl");
    assert_eq!(world.last_start().node.as_str(), "n2");
    let waiting = world.run_now("root");
    assert!(world.reason(waiting).ends_with("and allows the user `root`"));
    world.start_node("n3", &[], 100);
    assert_eq!(world.last_start().node.as_str(), "n3");

    let test = ProbeTest::Command(Program::Shell("true".into()));
    let probed = workflow(&["boxed"]).with_task("boxed", |task| {
        task.work = Work::Container(Default::default());
        task.probe = Some(Box::new(Probe { test, timeout: None }));
    });
    world.put("probed", probed);
    world.start_node_with("n4", &[], 100, &["container", "probe"]);
    world.run_now("probed");
    world.start_node_with("n5", &[], 100, &["container", "probe", "command"]);
    assert_eq!(world.last_start().node.as_str(), "n5");
}

#[test]
fn a_renewed_key_leaves_one_former_key_until_that_is_revoked() {
    let mut world = World::new();
    let mut ask = |byte, renew, revoke_former| {
        let command =
            KeyCommand::Node { name: "n1".into(), fresh: own_key(byte), renew, revoke_former };
        world.ask(Command::Keys(command)).unwrap();
        assert!(!world.state.is_key_of("n2", &[byte; 32]));
        Vec::from_iter((1..=6).filter(|&byte| world.state.is_key_of("n1", &[byte; 32])))
    };
    assert_eq!(ask(1, false, false), [1]);
    assert_eq!(ask(2, false, false), [1]);
    assert_eq!(ask(3, true, false), [1, 3]);
    assert_eq!(ask(4, true, false), [3, 4]);
    assert_eq!(ask(5, false, true), [4]);
    assert_eq!(ask(6, true, true), [6]);
}

#[test]
fn resealing_never_undoes_a_later_change() {
    let mut world = World::new();
    for (name, byte) in [("kept", 1), ("changed", 2), ("changed", 3)] {
        let put =
            Command::PutSecret { secret: key(name), app: None, sealed: vec![byte], expected: None };
        world.ask(put).unwrap();
    }
    let (fresh, name) = (own_key(4), Name::from("n1"));
    let command =
        KeyCommand::Node { name: name.clone(), fresh, renew: false, revoke_former: false };
    world.ask(Command::Keys(command)).unwrap();

    let secret = |name| SealedAt::Secret(key(name));
    let all = [
        (secret("kept"), 1),
        (secret("changed"), 2),
        (secret("gone"), 0),
        (SealedAt::Node(name), 4),
    ];
    let all = all.map(|(place, byte)| Resealing { place, from: vec![byte], to: vec![byte + 10] });
    world.ask(Command::Keys(KeyCommand::Reseal(all.into()))).unwrap();

    assert_eq!(Vec::from_iter(world.state.sealed().map(|(_, sealed)| sealed[0])), [3, 11, 14]);
    assert_eq!(world.state.namespace("default").unwrap().secrets["kept"].revision, Revision(1));
}
