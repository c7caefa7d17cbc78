//! A leader whose disk is nearly full.

use tickd_core::*;

use crate::build::*;
use crate::world::World;

#[test]
fn below_the_reserve_only_results_and_deletes_go_on_until_there_is_room() {
    let mut world = World::new();
    world.put("tick", JobDef { concurrency: Concurrency::Allow, ..every(seconds(1)) });
    world.put("spare", every(seconds(1)));
    world.put("steps", workflow(&["first", "second < first"]));
    let run = world.run_now("steps");
    let request = world.request(start_run("spare"));
    world.planner.request((), request);

    assert_eq!(world.planner.set_short_of_disk(true).len(), 1);
    world.advance(seconds(3));
    world.end_task("first", Outcome::Succeeded);
    let delete = Command::DeleteJob { job: key("spare"), cascade: false, expected: None };
    let request = world.request(delete);
    world.planner.request((), request);
    assert!(world.planner.set_short_of_disk(true).is_empty());
    assert_eq!(world.settle(), Some(Ok(Reply::Done)));
    assert_eq!(world.records("spare"), ["missed x3"]);
    assert_eq!((world.tree(run), world.starts.len()), ("first:succeeded second:pending".into(), 1));
    assert!(world.records("tick").is_empty() && world.planner.idle_for(world.now) > Millis(0));

    world.planner.set_short_of_disk(false);
    world.settle();
    assert_eq!((world.records("tick").len(), world.starts.len()), (3, 5));
}
