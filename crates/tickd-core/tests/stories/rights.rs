//! What apply lets each token do, and what it records of that.

use tickd_core::access::*;
use tickd_core::backup::{Part, RestoreStep};
use tickd_core::package::{Contents, PackageCommand, PackageHash, Publication};
use tickd_core::*;

use crate::build::*;
use crate::restores::{ID, save, step};
use crate::world::World;

fn app(name: &str) -> Scope {
    Scope::App(key(name))
}

fn of(app: &str) -> JobDef {
    JobDef { app: app.into(), ..job() }
}

fn puts(jobs: &[(&str, JobDef)]) -> Vec<Put> {
    let put = |(name, it): &(&str, JobDef)| Put {
        document: job_document(name, it.clone()),
        expected: None,
    };
    jobs.iter().map(put).collect()
}

fn applying(name: &str, definition: JobDef) -> Command {
    Command::Apply(puts(&[(name, definition)]))
}

fn secret(name: &str, app: Option<&str>) -> Command {
    let app = app.map(Name::from);
    Command::PutSecret { secret: key(name), app, sealed: vec![1], expected: None }
}

fn publishing(package: &str, jobs: &[(&str, JobDef)]) -> Command {
    let (version, hash) = ("1".into(), PackageHash([1; 32]));
    let version = Publication { version, hash, contents: Contents::default(), alert: None }.into();
    let (package, jobs) = (key(package), puts(jobs));
    Command::Package(PackageCommand::Publish { package, version, jobs, expected: None })
}

fn making(id: u64, role: Role, scope: Scope, expires_at: Option<Timestamp>) -> Command {
    let (id, grant) = (TokenId(id), Grant { role, scope });
    let token = NewToken { id, name: "ci".into(), grant, hash: [0; 32], expires_at };
    Command::Access(AccessCommand::CreateToken(token.into()))
}

impl World {
    /// With the apps `shop` and `bank`, whose administrators have the tokens 1 and 2.
    fn shared() -> World {
        let mut world = World::new();
        for (id, name) in [(1, "shop"), (2, "bank")] {
            let document =
                Document::App { app: key(name), definition: AppDef::default(), disabled: None };
            world.apply_all(vec![document]).unwrap();
            world.ask(making(id, Role::Admin, app(name), None)).unwrap();
        }
        world
    }

    fn ask_as(&mut self, token: u64, command: Command) -> Answer {
        let request = self.request(command);
        self.submit(Request {
            caller: Caller::Token(TokenId(token)),
            actor: "ci".into(),
            ..request
        })
    }

    #[track_caller]
    fn assert_forbidden(&mut self, token: u64, command: Command, words: &str) {
        let Err(Rejection::Forbidden(why)) = self.ask_as(token, command) else { panic!("allowed") };
        assert!(why.to_string().contains(words), "{why}");
        assert_eq!(self.trail.last().unwrap().outcome, AuditOutcome::Forbidden(why.to_string()));
    }
}

#[test]
fn an_apps_job_names_only_its_own_secrets_and_those_that_it_was_lent() {
    let mut world = World::shared();
    world.ask_as(1, secret("own", None)).unwrap();
    world.ask_as(2, secret("theirs", None)).unwrap();
    world.ask(secret("common", None)).unwrap();
    let value = |name: &str| [("X".to_owned(), EnvValue::Secret(name.into()))];
    let call = |name| HttpRequest {
        method: "GET".into(),
        url: String::new(),
        headers: value(name).into(),
        body: None,
        accept: Vec::new(),
    };
    let ways = |name| {
        let probe = Probe { test: ProbeTest::Http(call(name)), timeout: None };
        [
            of("shop").with(|job| job.settings.env.extend(value(name))),
            of("shop").with_task("main", |task| task.overrides.env.extend(value(name))),
            of("shop").with_task("main", |task| task.work = Work::Http(call(name).into())),
            of("shop").with_task("main", |task| task.probe = Some(probe.into())),
        ]
    };
    for name in ["theirs", "common", "to-come"] {
        ways(name).into_iter().for_each(|it| world.assert_forbidden(1, applying("a", it), name));
    }
    ways("own").into_iter().for_each(|it| _ = world.ask_as(1, applying("a", it)).unwrap());

    let [lent, edited, copy, _] = ways("common");
    world.put("a", lent);
    world.ask_as(1, applying("a", edited)).unwrap();
    world.assert_forbidden(1, applying("b", copy), "secret `common`");
    world.assert_forbidden(1, secret("common", Some("shop")), "secret `common`");
    world.assert_forbidden(1, secret("own", Some("bank")), "app `bank`");
    world.ask(secret("own", None)).unwrap();
    assert_eq!(world.state.secret(&key("own")).unwrap().app, Some("shop".into()));
}

#[test]
fn an_app_neither_takes_nor_waits_for_nor_runs_the_code_of_another() {
    let mut world = World::shared();
    world.ask_as(2, publishing("vault", &[("close", of("bank"))])).unwrap();
    world.ask(publishing("tools", &[])).unwrap();
    let waiting =
        |job: &str| of("shop").with_task("main", |it| it.work = Work::Wait { job: job.into() });
    let using = |package: &str| of("shop").with(|job| job.settings.package = Some(package.into()));

    world.assert_forbidden(1, applying("close", of("shop")), "job `close`");
    world.assert_forbidden(2, applying("close", of("shop")), "job `close`");
    world.assert_forbidden(1, applying("a", waiting("close")), "job `close`");
    world.assert_forbidden(1, applying("a", waiting("to-come")), "job `to-come`");
    world.assert_forbidden(1, applying("a", using("vault")), "package `vault`");
    world.assert_forbidden(1, publishing("tools", &[]), "package `tools@1`");
    world.assert_forbidden(
        1,
        publishing("etl", &[("a", of("shop")), ("b", of("bank"))]),
        "job `b`",
    );
    assert!(
        world.state.job(&key("a")).is_err() && world.state.packages().get(&key("etl")).is_err()
    );

    let jobs = [("a", waiting("b")), ("b", using("etl")), ("c", using("tools"))];
    world.ask_as(1, publishing("etl", &jobs)).unwrap();
    let run = world.run_now("close");
    let cancel = || Command::Intervene { run, task: None, action: Intervention::Cancel };
    world.assert_forbidden(1, cancel(), "run `1`");
    world.ask_as(2, cancel()).unwrap();
}

#[test]
fn nobody_grants_more_than_they_hold_or_for_longer() {
    let mut world = World::shared();
    let (namespace, end) = (Scope::Namespace("default".into()), world.state.now() + seconds(10));
    world.ask(making(3, Role::Admin, namespace.clone(), Some(end))).unwrap();
    world.ask_as(3, making(4, Role::Editor, namespace.clone(), None)).unwrap();

    world.assert_forbidden(1, making(9, Role::Viewer, app("bank"), None), "outside");
    world.assert_forbidden(1, making(9, Role::Viewer, namespace, None), "outside");
    world.assert_forbidden(3, making(9, Role::Viewer, Scope::Cluster, None), "whole cluster");
    world.assert_forbidden(4, making(9, Role::Viewer, app("shop"), None), "role `admin`");
    world.assert_forbidden(
        3,
        making(9, Role::Viewer, app("shop"), Some(end + Millis(1))),
        "longer",
    );
    world.assert_forbidden(1, Command::Access(AccessCommand::RevokeToken(TokenId(3))), "outside");

    world.ask_as(4, applying("a", job())).unwrap();
    world.advance(seconds(10));
    assert_eq!(world.ask_as(4, start_run("a")), Err(Rejection::TokenEnded));
}

#[test]
fn a_request_that_was_held_up_past_a_revocation_has_no_effect() {
    let mut world = World::shared();
    world.put("a", of("shop"));
    world.ask(Command::Access(AccessCommand::RevokeToken(TokenId(1)))).unwrap();
    world.change_leader();

    assert_eq!(world.ask_as(1, start_run("a")), Err(Rejection::TokenEnded));
    assert!(world.runs_of("a").is_empty());
}

#[test]
fn whoever_takes_a_deleted_name_inherits_no_token_and_no_secret() {
    let mut world = World::shared();
    world.ask_as(1, secret("own", None)).unwrap();
    world.apply_all(vec![namespace_document("prod")]).unwrap();
    world.ask(making(3, Role::Admin, Scope::Namespace("prod".into()), None)).unwrap();

    world.ask(Command::DeleteApp { app: key("shop"), cascade: false, expected: None }).unwrap();
    world
        .ask(Command::DeleteNamespace { name: "prod".into(), cascade: false, expected: None })
        .unwrap();

    assert_eq!(Vec::from_iter(world.state.tokens().keys()), [&TokenId(2)]);
    assert_eq!(world.state.secret(&key("own")).unwrap().app, None);
}

#[test]
fn expired_tokens_make_room_at_the_limit() {
    let mut world = World::new();
    let end = world.state.now() + seconds(1);
    for id in 0..TOKENS_MAX as u64 {
        let request =
            world.request(making(id, Role::Viewer, Scope::Cluster, (id == 7).then_some(end)));
        world.planner.request((), request);
    }
    let another = || making(5000, Role::Viewer, Scope::Cluster, None);
    assert_eq!(world.ask(another()), Err(Rejection::OverLimit(Limit::Tokens(TOKENS_MAX))));
    world.ask(making(5001, Role::Viewer, app("default"), None)).unwrap();

    world.advance(seconds(1));
    assert_eq!(world.ask(another()), Ok(Reply::Token(TokenId(5000))));
}

#[test]
fn the_trail_has_each_change_once_and_ages_out() {
    let mut world = World::new();
    let names = Vec::from_iter((0..200).map(|number| format!("job-{number}")));
    let jobs = Vec::from_iter(names.iter().map(|name| (name.as_str(), job())));
    let request = world.request(Command::Apply(puts(&jobs)));
    world.submit(request.clone()).unwrap();
    world.change_leader();
    world.submit(request).unwrap();
    world.ask(Command::Apply(puts(&jobs))).unwrap();

    let deeds = world.trail.iter().flat_map(|record| &record.deeds);
    assert_eq!(Vec::from_iter(deeds.map(|deed| deed.target.clone())), names);
    let follows =
        |pair: &[AuditRecord]| pair[0].first_id + pair[0].deeds.len() as u64 == pair[1].first_id;
    assert!(world.trail.len() > 1 && world.trail.windows(2).all(follows));

    world.outage(AUDIT_AGE_MAX + seconds(1));
    world.ask(start_run(&"x".repeat(100_000))).unwrap_err();
    let [record] = &world.trail[..] else { panic!("{} records", world.trail.len()) };
    assert!(
        matches!(record.outcome, AuditOutcome::Refused(_)) && format!("{record:?}").len() < 2000
    );
}

#[test]
fn a_restore_brings_the_backups_tokens_and_trail_and_keeps_the_clusters_own() {
    let source = World::shared();
    let (header, mut parts) = save(&source);
    parts.extend(source.trail.iter().map(|record| Part::Audit(record.clone().into())));
    let mut world = World::starting_at("2027-01-03T00:00:00Z");
    world.ask(making(3, Role::Admin, Scope::Cluster, None)).unwrap();

    for next in [RestoreStep::Begin(header), RestoreStep::Stage(parts), RestoreStep::Finish] {
        step(&mut world, ID, next).unwrap();
    }

    assert_eq!(Vec::from_iter(world.state.tokens().keys().map(|id| id.0)), [1, 2, 3]);
    assert_eq!(world.trail[1..5], source.trail);
    let [.., before, last] = &world.trail[..] else { panic!("no trail") };
    assert_eq!((world.trail.len(), last.deeds[0].action.as_str()), (6, "backup.restore"));
    assert!(last.first_id > before.first_id, "though this cluster's clock is behind");
}
