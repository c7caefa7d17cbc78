//! What holds for stored values with any damage. A property test and a fuzz target both check it.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::sync::LazyLock;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tickd_core::backup::{Header, Part, RestoreStep, parts_of_run, parts_of_state};
use tickd_core::*;

use crate::build::{cron, every, job_document, seconds, start_run, workflow};
use crate::world::World;
use crate::{decode, encode};

/// An entry, a state, a record and a backup, as they are stored.
static SAMPLES: LazyLock<[Vec<u8>; 4]> = LazyLock::new(|| {
    let mut world = World::quick();
    world.put("tick", every(seconds(1)));
    world.advance(seconds(1));
    world.quick = false;
    world.put("flow", workflow(&["first", "group < first", "group/inner"]));
    world.run_now("flow");

    let records = world.history.values();
    let records = records.flat_map(|(at, run)| parts_of_run(Run::clone(run), Some(*at)));
    let parts: Vec<Part> = parts_of_state(&world.state).chain(records).collect();
    let backup = encode(&(Header::of(&world.state, world.now.wall), parts));

    let document = job_document("nightly", cron("30 0 * * *", Dialect::Unix, "Asia/Shanghai"));
    for command in [Command::Apply(vec![Put { document, expected: None }]), start_run("nightly")] {
        let request = world.request(command);
        world.planner.request((), request);
    }
    let entry = world.planner.plan(world.now).expect("an entry for the requests").entry;
    [encode(&entry), encode(&world.state), encode(&world.runs_of("tick")[0]), backup]
});

/// The first byte chooses a sample, and each four after it do one damage. What is left is refused,
/// or is a value that can be stored again. A backup comes from a user, so it is restored too.
pub(crate) fn check_damage(recipe: &[u8]) {
    let Some((sample, damages)) = recipe.split_first() else { return };
    let sample = usize::from(*sample) % SAMPLES.len();
    let mut bytes = SAMPLES[sample].clone();
    damages.as_chunks().0.iter().for_each(|&damage| inflict(damage, &mut bytes));
    let is_read = match sample {
        0 => read::<Entry>(&bytes).is_some(),
        1 => read::<State>(&bytes).is_some(),
        2 => read::<Run>(&bytes).is_some(),
        _ => read(&bytes).map(restore).is_some(),
    };
    assert!(is_read || bytes != SAMPLES[sample]);
}

fn inflict([high, low, kind, byte]: [u8; 4], bytes: &mut Vec<u8>) {
    let Some(at) = usize::from(u16::from_be_bytes([high, low])).checked_rem(bytes.len()) else {
        return;
    };
    match kind % 4 {
        0 => bytes[at] = byte,
        1 => bytes.insert(at, byte),
        2 => _ = bytes.remove(at),
        // A number of eight bytes in the place of a small one.
        _ => _ = bytes.splice(at..=at, [0xfd].into_iter().chain([byte; 8])),
    }
}

fn read<T: Serialize + DeserializeOwned + PartialEq + Debug>(bytes: &[u8]) -> Option<T> {
    let value = decode::<T>(bytes).ok()?;
    assert_eq!(decode::<T>(&encode(&value)).ok().as_ref(), Some(&value));
    Some(value)
}

/// The cluster takes the whole backup or none of its jobs, and goes on.
fn restore((header, parts): (Header, Vec<Part>)) {
    // Of forged runs that share an id history keeps the last, but that of the stories panics.
    let mut ids = BTreeSet::new();
    if parts.iter().any(|part| matches!(part, Part::Run { run, .. } if !ids.insert(run.id))) {
        return;
    }
    let mut world = World::starting_at("2027-01-04T00:00:02Z");
    let steps = [RestoreStep::Begin(header), RestoreStep::Stage(parts), RestoreStep::Finish];
    let mut answers =
        steps.into_iter().map(|step| world.ask(Command::Restore { id: [1; 16], step }));
    if answers.any(|answer| answer.is_err()) {
        return assert!(world.state.namespaces().values().all(|it| it.jobs.is_empty()));
    }
    assert_eq!(world.ask(Command::SetClusterPaused { paused: false }), Ok(Reply::Done));
    world.advance_by(seconds(1), seconds(2));
}
