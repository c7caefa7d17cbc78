//! When an alert is raised, grouped and resolved.

use tickd_core::alert::AlertEvent::{Failed, Late, Lost, Missed, NoSuccess, Overrun};
use tickd_core::alert::*;
use tickd_core::*;

use crate::build::*;
use crate::world::World;

pub(crate) fn channel_document(name: &str, format: Format) -> Document {
    let url = EnvValue::Secret("hook".into());
    let destination = Destination::Webhook(Webhook { url, format, signing_key: None });
    let definition = ChannelDef { description: None, destination }.into();
    Document::Channel { channel: key(name), definition }
}

pub(crate) fn on(event: AlertEvent) -> AlertRule {
    AlertRule { event, channel: "ops".into(), after: None, count: 1, within: None }
}

fn after(event: AlertEvent, limit: i64) -> AlertRule {
    AlertRule { after: Some(seconds(limit)), ..on(event) }
}

/// With the job `a`, and the channel `ops`.
pub(crate) fn watching(definition: JobDef, rule: AlertRule) -> World {
    let mut world = World::new();
    let job = job_document("a", JobDef { alerts: vec![rule], ..definition });
    world.apply_all(vec![job, channel_document("ops", Format::Json)]).unwrap();
    world
}

impl World {
    pub(crate) fn ops(&self) -> &Channel {
        self.state.alerts().channel(&key("ops")).unwrap()
    }

    /// The summaries of the pending alerts, without the job's name.
    pub(crate) fn told(&self) -> Vec<String> {
        let summaries = self.ops().pending.values().map(|alert| alert.notice.summary());
        summaries.map(|summary| summary.replace("Job default/a ", "")).collect()
    }

    fn last_told(&self) -> Occurrence {
        self.ops().pending.get_max().unwrap().1.notice.trouble().unwrap().occurrence.clone()
    }

    pub(crate) fn run_to(&mut self, job: &str, outcome: Outcome) -> RunId {
        let run = self.run_now(job);
        self.end_task("main", outcome);
        run
    }

    fn pass(&mut self, length: i64) {
        self.advance_by(seconds(1), seconds(length));
    }
}

#[test]
fn a_failure_names_its_run_task_node_and_error_and_a_success_resolves_it() {
    let mut world = watching(workflow(&["first", "second < first"]), on(Failed));
    let run = world.run_now("a");
    world.end_task("first", Outcome::Succeeded);
    world.end_task("second", Outcome::Failed);

    let Occurrence { run: named, task, node, error, .. } = world.last_told();
    assert_eq!(
        (named, task, node),
        (Some(run), Some("second".into()), Some(world.last_start().node))
    );
    assert_eq!(error.as_deref(), Some("task `second`: exit code 1"));

    let tasks = Some(vec!["first".into()]);
    world.new_run(Command::StartRun {
        job: key("a"),
        params: Params::new(),
        data_time: None,
        tasks,
    });
    world.end_task("first", Outcome::Succeeded);
    assert_eq!(world.told(), ["failed"], "a part of the job is no recovery");

    world.run_now("a");
    world.end_task("first", Outcome::Succeeded);
    world.end_task("second", Outcome::Succeeded);
    assert_eq!(world.told(), ["failed", "has recovered (failed)"]);
}

#[test]
fn an_attempt_that_is_retried_and_a_cancelled_run_are_no_failures() {
    let retry = Retry { attempts: 2, backoff: Millis(0) };
    let mut world = watching(job().with(|job| job.settings.retry = retry), on(Failed));
    world.run_to("a", Outcome::Failed);
    world.end_task("main", Outcome::Succeeded);
    let run = world.run_now("a");
    world.intervene(run, None, Intervention::Cancel);
    world.end_task("main", Outcome::Stopped);

    assert_eq!(world.records("a"), ["succeeded", "cancelled"]);
    assert!(world.told().is_empty());
}

#[test]
fn a_job_that_fails_every_second_is_told_of_once_an_hour_through_failovers() {
    let mut world = watching(every(seconds(1)), on(Failed));
    for second in 0..=3700 {
        if second % 1000 == 500 {
            world.outage(seconds(1))
        } else {
            world.pass(1)
        }
        world.end_task("main", if second < 3700 { Outcome::Failed } else { Outcome::Succeeded });
    }

    assert_eq!(world.told(), ["failed", "failed (3600 times)", "has recovered (failed)"]);
    let resolved = &world.ops().pending.get_max().unwrap().1.notice;
    assert_eq!(resolved.trouble().unwrap().count, 3700);
}

#[test]
fn a_job_that_flaps_is_held_back_but_no_incident_goes_untold() {
    let mut world = watching(job(), on(Failed));
    for _ in 0..50 {
        world.run_to("a", Outcome::Failed);
        world.run_to("a", Outcome::Succeeded);
        world.pass(1);
    }
    assert_eq!(world.told(), ["failed", "has recovered (failed)"].repeat(3));

    world.change_leader();
    world.pass(549);
    assert_eq!(world.told().len(), 6);
    world.pass(1);
    assert_eq!(world.told()[6..], ["failed (47 times)", "has recovered (failed)"]);
}

#[test]
fn count_alone_wants_failures_in_a_row_and_with_within_in_a_period() {
    use Outcome::{Failed as Bad, Succeeded as Good};
    let mut world = watching(job(), AlertRule { count: 3, ..on(Failed) });
    [Bad, Bad, Good, Bad, Bad].into_iter().for_each(|it| _ = world.run_to("a", it));
    assert!(world.told().is_empty());
    world.run_to("a", Bad);
    assert_eq!(world.told(), ["failed (3 times)"]);

    let mut world =
        watching(job(), AlertRule { count: 3, within: Some(seconds(60)), ..on(Failed) });
    world.run_to("a", Bad);
    world.pass(61);
    [Bad, Good, Bad].into_iter().for_each(|it| _ = world.run_to("a", it));
    assert!(world.told().is_empty());
    world.run_to("a", Bad);
    assert_eq!(world.told(), ["failed (3 times)"]);
}

#[test]
fn the_success_of_an_older_run_does_not_resolve_a_newer_failure() {
    let mut world = watching(JobDef { concurrency: Concurrency::Allow, ..job() }, on(Failed));
    world.run_now("a");
    let older = world.last_start();
    world.run_to("a", Outcome::Failed);
    world.end(&older, Outcome::Succeeded);
    assert_eq!(world.told(), ["failed"]);
}

#[test]
fn a_lost_run_names_the_node_that_fell_silent() {
    let mut world = watching(job(), on(Lost));
    world.run_now("a");
    let node = world.last_start().node;
    world.kill_node(&node);
    world.pass(11);
    assert_eq!((world.told(), world.last_told().node), (vec!["lost a run".into()], Some(node)));
}

#[test]
fn each_slot_of_an_outage_counts_as_missed_and_the_next_run_resolves_it() {
    let definition = JobDef { catch_up: CatchUp::None, ..every(seconds(60)) };
    let mut world = watching(definition, AlertRule { count: 5, ..on(Missed) });
    world.quick = true;
    world.outage(seconds(630));
    world.pass(30);
    assert_eq!(world.told(), ["missed a slot (10 times)", "has recovered (missed)"]);
}

#[test]
fn a_missed_starting_deadline_is_a_failure() {
    let definition = JobDef { starting_deadline: Some(seconds(5)), ..every(seconds(60)) };
    let mut world = watching(definition, on(Failed));
    ["n1", "n2"].into_iter().for_each(|node| world.kill_node(node));
    world.pass(65);
    assert_eq!((world.records("a"), world.told()), (vec!["missed".into()], vec!["failed".into()]));
}

#[test]
fn a_run_is_late_once_and_says_what_it_waits_for() {
    let mut world = watching(every(seconds(60)), after(Late, 10));
    world.quick = true;
    ["n1", "n2"].into_iter().for_each(|node| world.kill_node(node));
    world.pass(69);
    assert!(world.told().is_empty());
    world.pass(1);
    assert_eq!(world.told(), ["is over 10s late"]);
    assert!(world.last_told().error.unwrap().contains("`n1` would, but is offline"));

    world.change_leader();
    world.pass(5);
    world.start_node("n1", &[], 100);
    assert_eq!((world.records("a").len(), world.told().len()), (1, 1));
    world.pass(45);
    assert_eq!(world.told(), ["is over 10s late", "has recovered (late)"]);
}

#[test]
fn an_overrun_is_told_while_the_run_goes_on_even_by_a_rule_added_since() {
    let mut world = watching(job(), on(Failed));
    world.run_now("a");
    let start = world.last_start();
    world.report(&start, Event::Started { at: start.at });
    world.pass(20);
    world.put("a", JobDef { alerts: vec![after(Overrun, 30)], ..job() });
    world.pass(9);
    assert!(world.told().is_empty());
    world.pass(60);
    assert_eq!(world.told(), ["has run for over 30s"]);
    assert_eq!(world.last_told().node, Some(start.node.clone()));

    world.end(&start, Outcome::Succeeded);
    assert_eq!(world.told(), ["has run for over 30s", "has recovered (overrun)"]);
}

#[test]
fn a_task_that_ends_in_time_while_there_is_no_leader_raises_nothing() {
    for rule in [after(Overrun, 30), after(NoSuccess, 30), after(Late, 30), on(Lost)] {
        let mut world = watching(scheduled(Rule::At(at("2027-01-04T00:00:01Z"))), rule.clone());
        world.pass(1);
        let start = world.last_start();
        if rule.event != Late {
            world.report(&start, Event::Started { at: start.at });
        }
        let result = world.finished(&start, Outcome::Succeeded);
        world.kill_node(&start.node);
        world.outage(seconds(100));
        world.pass(5);
        world.report(&start, result);
        world.pass(27);
        assert_eq!(
            (world.records("a"), world.told()),
            (vec!["succeeded".into()], vec![]),
            "{rule:?}"
        );
    }
}

#[test]
fn no_success_counts_from_the_last_one_and_not_while_the_job_is_paused() {
    let mut world = watching(job(), after(NoSuccess, 100));
    world.pass(90);
    world.run_to("a", Outcome::Succeeded);
    world.pass(90);
    world.ask(Command::SetJobPaused { job: key("a"), paused: true }).unwrap();
    world.pass(500);
    world.ask(Command::SetJobPaused { job: key("a"), paused: false }).unwrap();
    let failed = world.run_to("a", Outcome::Failed);
    world.pass(50);
    world
        .put("a", JobDef { mutex: Some("m".into()), alerts: vec![after(NoSuccess, 100)], ..job() });
    world.pass(49);
    assert!(world.told().is_empty());

    world.pass(1);
    assert_eq!(world.last_told().run, Some(failed));
    world.run_to("a", Outcome::Succeeded);
    assert_eq!(world.told(), ["has not succeeded for 1m 40s", "has recovered (no_success)"]);
}

#[test]
fn a_job_needs_its_channel_and_a_channel_outlives_the_jobs_that_name_it() {
    let mut world = watching(job(), after(NoSuccess, 5));
    let stray = JobDef { alerts: vec![AlertRule { channel: "no".into(), ..on(Lost) }], ..job() };
    let refusal = world.apply_all(vec![job_document("b", stray)]).unwrap_err();
    assert!(refusal.to_string().starts_with("job `b` needs channel `no`"), "{refusal}");

    let delete = Command::DeleteChannel { channel: key("ops"), expected: None };
    assert!(matches!(world.ask(delete.clone()), Err(Rejection::InUse { total: 1, .. })));
    world.ask(Command::DeleteJob { job: key("a"), cascade: false, expected: None }).unwrap();
    world.pass(10);
    assert!(world.told().is_empty());
    assert_eq!(world.ask(delete), Ok(Reply::Done));
    assert_eq!(world.state.alerts(), &Alerts::default());
}
