//! Which packages a node may fetch, and which it is told to keep.

use tickd_core::package::*;
use tickd_core::*;

use crate::build::*;
use crate::packages::{numbers, using};
use crate::world::World;

impl World {
    fn supplies(&self, node: &str) -> Supplies {
        SupplyPlan::of(&self.state).for_node(&self.state, node)
    }

    /// The versions, of the first three.
    fn may_fetch(&self, node: &str) -> Vec<u8> {
        let who = self.state.node(node).unwrap().announcement.as_ref().unwrap().incarnation;
        let allows = |who, number| may_fetch(&self.state, node, who, PackageHash([number; 32]));
        assert!(!(1..=3).any(|number| allows(Incarnation(u64::MAX), number)));
        (1..=3).filter(|&number| allows(who, number)).collect()
    }
}

#[test]
fn a_node_may_fetch_only_the_packages_of_its_own_work() {
    let mut world = World::with_versions(&[1, 2, 3]);
    world.start_node("n3", &[("site", "far")], 1);
    let far = |job: &mut JobDef| _ = job.settings.labels.insert("site".into(), "far".into());
    world.put("close", using("etl@2", JobDef { standby: true, ..job() }).with(far));
    world.put("a", using("etl@1", job()));
    world.run_now("a");

    assert_eq!(&*world.last_start().node, "n1");
    assert_eq!(["n1", "n2", "n3"].map(|node| world.may_fetch(node)), [vec![1], vec![], vec![2]]);
    assert_eq!(["n1", "n3"].map(|node| numbers(world.supplies(node).packages)), [vec![], vec![2]]);
    world.end_task("main", Outcome::Succeeded);
    assert!(world.may_fetch("n1").is_empty());
}

#[test]
fn nodes_keep_what_later_runs_will_use_and_are_told_only_when_that_may_have_changed() {
    let mut world = World::with_versions(&[1, 2]);
    world.quick = true;
    let flow = using("etl", JobDef { tasks: workflow(&["a", "b"]).tasks, ..every(seconds(1)) })
        .with_task("b", |task| task.overrides.package = Some("etl@1".into()));
    world.put("flow", flow.clone());
    let mut plan = SupplyPlan::of(&world.state);
    // Whether nodes are told, and what they keep then.
    let mut follow = |world: &World| {
        let is_told = plan.follow(&world.state);
        assert_eq!(plan.for_node(&world.state, "n1"), world.supplies("n1"));
        (is_told, numbers(world.supplies("n1").kept))
    };
    world.advance(seconds(3));
    assert_eq!(follow(&world), (false, vec![1, 2]));

    world.publish(3);
    assert_eq!(follow(&world), (true, vec![1, 3]));
    for (status, kept) in [(TaskStatus::Stopped, vec![1, 3]), (TaskStatus::Uninstalled, vec![3])] {
        world.put("flow", flow.clone().with_task("b", |task| task.status = Some(status)));
        assert_eq!(follow(&world), (true, kept));
    }
    world.put("other", using("etl@2", job()));
    assert_eq!(follow(&world), (true, vec![2, 3]));
    world.ask(Command::DeleteJob { job: key("other"), cascade: true, expected: None }).unwrap();
    assert_eq!(follow(&world), (true, vec![3]));

    world.put("flow", JobDef { standby: true, ..flow });
    follow(&world);
    world.kill_node("n1");
    assert!(follow(&world).0, "the room that is kept has moved");
}
