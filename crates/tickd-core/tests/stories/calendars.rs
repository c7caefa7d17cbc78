//! A calendar decides on which dates its jobs have slots. Each story starts on Monday 4 January.

use std::sync::Arc;

use jiff::civil::date;
use tickd_core::backup::{Header, RestoreStep, parts_of_state};
use tickd_core::*;

use crate::build::*;
use crate::world::World;

/// Monday to Friday, with these days of January.
fn workdays(exclude: &[i8], include: &[i8], valid_until: Option<i8>) -> Document {
    let dates = |days: &[i8]| Arc::new(days.iter().map(|&day| date(2027, 1, day)).collect());
    let definition = CalendarDef {
        description: None,
        weekdays: [true, true, true, true, true, false, false],
        exclude: dates(exclude),
        include: dates(include),
        valid_until: valid_until.map(|day| date(2027, 1, day)),
    };
    Document::Calendar { calendar: key("workdays"), definition }
}

fn on_workdays(mut job: JobDef, by: CalendarBy) -> JobDef {
    job.schedule.as_mut().unwrap().calendar = Some(CalendarUse { name: "workdays".into(), by });
    job
}

fn daily() -> JobDef {
    on_workdays(cron("0 12 * * *", Dialect::Unix, "UTC"), CalendarBy::Slot)
}

fn world_with(calendar: Document, job: JobDef) -> World {
    let mut world = World::quick();
    world.apply_all(vec![job_document("job", job), calendar]).unwrap();
    world
}

fn pass_days(world: &mut World, days: i64) {
    world.advance_by(Millis::hours(1), Millis::days(days));
}

/// The day of January of each record's slot, in UTC.
fn days(world: &World) -> Vec<i64> {
    let day = |run: &Arc<Run>| (run.times.scheduled - at("2026-12-31T00:00:00Z")).0 / 86_400_000;
    world.runs_of("job").iter().map(day).collect()
}

fn backfill(world: &mut World) -> Answer {
    let (from, to) = (at("2027-01-01T00:00:00Z"), world.now.wall);
    world.ask(Command::Backfill { job: key("job"), from, to })
}

#[test]
fn a_holiday_is_skipped_and_a_make_up_saturday_fires_under_any_leader() {
    let mut world = world_with(workdays(&[6, 9], &[9], None), daily());
    for _ in 0..8 {
        pass_days(&mut world, 1);
        world.change_leader();
    }
    assert_eq!(days(&world), [4, 5, 7, 8, 9, 11]);
    assert_eq!(world.records("job"), ["succeeded"; 6]);
}

#[test]
fn by_data_date_the_night_after_each_workday_fires() {
    let nightly =
        JobDef { data_offset: Millis::hours(-2), ..cron("0 1 * * *", Dialect::Unix, "UTC") };
    let mut world =
        world_with(workdays(&[6], &[], None), on_workdays(nightly, CalendarBy::DataDate));
    pass_days(&mut world, 9);
    assert_eq!(days(&world), [5, 6, 8, 9, 12]);
}

#[test]
fn an_outage_and_a_backfill_count_open_dates_only() {
    let mut world = world_with(workdays(&[1, 6], &[9], None), daily());
    world.outage(Millis::days(8));
    assert_eq!(world.records("job"), ["missed x5", "succeeded"]);

    backfill(&mut world).unwrap();
    assert_eq!(days(&world)[2..], [4, 5, 7, 8, 9, 11]);
}

#[test]
fn a_delay_that_ends_on_a_closed_date_waits_for_the_next_open_one() {
    let job = on_workdays(scheduled(Rule::Delay(Millis::hours(30))), CalendarBy::Slot);
    let mut world = world_with(workdays(&[5, 6], &[], None), job);
    pass_days(&mut world, 3);
    let slots = Vec::from_iter(world.runs_of("job").iter().map(|run| run.times.scheduled));
    assert_eq!(slots, [at("2027-01-07T00:00:00Z")]);
}

#[test]
fn an_edit_of_a_calendar_governs_only_the_future() {
    let mut world = world_with(workdays(&[5], &[], None), daily());
    // Monday's slot is due, and the planner has had no turn since.
    world.now.wall = at("2027-01-04T12:00:01Z");
    world.apply_all(vec![workdays(&[4, 5], &[], None)]).unwrap();
    assert_eq!(days(&world), [4]);

    pass_days(&mut world, 1);
    world.apply_all(vec![workdays(&[], &[], None)]).unwrap();
    world.change_leader();
    pass_days(&mut world, 1);
    assert_eq!(days(&world), [4, 6], "Tuesday was opened after its slot");
}

#[test]
fn past_its_end_slots_are_missed_until_it_is_extended() {
    let mut world = world_with(workdays(&[], &[], Some(5)), daily());
    world.outage(Millis::days(4));
    pass_days(&mut world, 1);
    assert_eq!(world.records("job"), ["missed", "succeeded", "missed x2", "missed"]);
    assert!(world.reason(world.runs_of("job")[3].id).contains("calendar had run out"));
    assert!(matches!(backfill(&mut world), Err(Rejection::PastCalendar { .. })));

    world.apply_all(vec![workdays(&[], &[], Some(31))]).unwrap();
    pass_days(&mut world, 3);
    assert_eq!(world.records("job")[4..], ["succeeded"]);
    backfill(&mut world).unwrap();
}

#[test]
fn the_warning_begins_thirty_days_ahead_for_a_calendar_that_is_relied_on() {
    let mut world = world_with(workdays(&[], &[], Some(31)), daily());
    let validity = |world: &World, now| {
        world.state.expiring_calendars(at(now)).next().map(|(_, it)| it.validity(at(now)))
    };
    assert_eq!(validity(&world, "2026-12-31T23:59:59Z"), None);
    assert_eq!(validity(&world, "2027-01-01T00:00:00Z"), Some(Validity::RunningOut));
    assert_eq!(validity(&world, "2027-01-31T23:59:59Z"), Some(Validity::RunningOut));
    assert_eq!(validity(&world, "2027-02-01T00:00:00Z"), Some(Validity::RunOut));

    world.ask(Command::SetJobPaused { job: key("job"), paused: true }).unwrap();
    assert_eq!(validity(&world, "2027-02-01T00:00:00Z"), None);
}

#[test]
fn a_job_is_never_without_its_calendar() {
    let orphan = World::new().apply_all(vec![job_document("job", daily())]).unwrap_err();
    assert!(orphan.to_string().contains("job `job` needs calendar `workdays`"), "{orphan}");

    let mut world = world_with(workdays(&[], &[], None), daily());
    let delete = Command::DeleteCalendar { calendar: key("workdays"), expected: None };
    let refusal = world.ask(delete.clone()).unwrap_err().to_string();
    assert!(refusal.starts_with("calendar `workdays` is used by job `job`"), "{refusal}");

    world.put("job", job());
    world.ask(delete).unwrap();
    assert!(world.state.calendar(&key("workdays")).is_err());
}

#[test]
fn a_backup_brings_its_calendars_along() {
    let (source, mut world) = (world_with(workdays(&[5], &[], None), daily()), World::quick());
    let header = Header::of(&source.state, source.now.wall);
    let parts = RestoreStep::Stage(parts_of_state(&source.state).collect());
    for step in [RestoreStep::Begin(header), parts, RestoreStep::Finish] {
        world.ask(Command::Restore { id: [1; 16], step }).unwrap();
    }
    world.ask(Command::SetClusterPaused { paused: false }).unwrap();
    pass_days(&mut world, 3);
    assert_eq!(days(&world), [4, 6]);
}
