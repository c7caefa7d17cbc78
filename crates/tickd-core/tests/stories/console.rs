//! What the core keeps for the console.

use tickd_core::*;

use crate::build::*;
use crate::world::World;

#[test]
fn a_pass_is_spent_once_under_any_leader_and_never_after_it_expires() {
    let mut world = World::new();
    let pass = |nonce, life| Pass { expires_at: world.state.now() + life, nonce: [nonce; 16] };
    let (first, unused, later) = (pass(1, seconds(10)), pass(2, seconds(10)), pass(3, seconds(60)));

    assert_eq!(world.ask(Command::Spend(first)), Ok(Reply::Done));
    world.change_leader();
    assert_eq!(world.ask(Command::Spend(first)), Err(Rejection::PassSpent));

    world.advance(seconds(20));
    assert_eq!(world.ask(Command::Spend(later)), Ok(Reply::Done));
    assert!(!world.state.is_spent(&first), "an expired pass takes no room");
    for expired in [first, unused] {
        assert_eq!(world.ask(Command::Spend(expired)), Err(Rejection::PassSpent));
    }
}

#[test]
fn revision_zero_creates_and_never_replaces() {
    let mut world = World::new();
    let put = Put { document: job_document("a", job()), expected: Some(Revision(0)) };

    world.ask(Command::Apply(vec![put.clone()])).unwrap();
    assert!(matches!(world.ask(Command::Apply(vec![put])), Err(Rejection::StaleRevision { .. })));
}

#[test]
fn a_namespace_keeps_the_hours_of_one_day() {
    let mut world = World::new();
    world.put("a", job());
    let mut kept = Vec::new();
    for gap in [0, 23, 2] {
        world.outage(Millis::hours(gap));
        world.advance(seconds(5));
        world.run_now("a");
        world.end_task("main", Outcome::Succeeded);
        let hours = world.state.namespace(Name::DEFAULT).unwrap().hours.values();
        kept.push(Vec::from_iter(hours.map(|tally| tally.count(FinalState::Succeeded))));
    }
    assert_eq!(kept, [vec![1], vec![1, 1], vec![1, 1]]);
}
