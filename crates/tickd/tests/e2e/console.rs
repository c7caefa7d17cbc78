//! What the console must do whatever the browser. `tests/browser` has the rest.

use serde_json::json;

use crate::cluster::{ADMIN_TOKEN, Api, Reply};
use crate::program::wait_until;
use crate::site::{Site, assert_says, rows, text};

const HOME: &str = "/console/namespaces/default";
const MARKUP: &str = "<img src=x onerror=alert(1)>\"'</textarea>";

/// A session on one replica.
struct Tab(Api);

impl Tab {
    fn on(api: &Api) -> Tab {
        Tab(api.with_header("cookie", &api.sign_in()))
    }

    #[track_caller]
    fn page(&self, path: &str) -> String {
        let reply = self.0.get(path);
        assert_eq!(reply.status, 200, "{path}: {}", reply.text());
        reply.text()
    }

    /// Posts `fields` with the hidden ones of `page`.
    fn send(&self, page: &str, path: &str, fields: &[(&str, &str)]) -> Reply {
        let hidden = ["key", "nonce", "revision"].map(|name| (name, value_of(page, name)));
        self.0.post_form(path, &[fields, &hidden].concat())
    }
}

fn value_of<'a>(page: &'a str, name: &str) -> &'a str {
    let rest = page.split_once(&format!("name=\"{name}\" value=\"")).map_or("", |(_, rest)| rest);
    rest.split('"').next().unwrap_or_default()
}

#[track_caller]
fn assert_signed_out(reply: Reply) {
    assert_eq!(reply.status, 303);
    assert!(reply.header("location").starts_with("/console/sign-in"));
}

#[test]
fn a_session_works_on_every_replica_until_it_is_signed_out_of() {
    let site = Site::start(3, 0);
    let stranger = site.via(1).get("/console/nodes?cursor=6e");
    assert_eq!(
        stranger.header("location"),
        "/console/sign-in?next=%2Fconsole%2Fnodes%3Fcursor%3D6e"
    );
    let gate = site.via(1).get("/console/sign-in").text();
    assert!(!gate.contains("eplica") && !gate.contains("default"), "{gate}");
    assert_eq!(site.via(1).post_form("/console/sign-in", &[("token", "wrong")]).status, 403);

    let admitted = site
        .via(1)
        .post_form("/console/sign-in", &[("token", ADMIN_TOKEN), ("next", "//elsewhere.test/")]);
    assert_eq!(admitted.header("location"), "/console");
    assert_says(admitted.header("set-cookie"), "HttpOnly; SameSite=Lax");
    let cookie = admitted.cookie();
    assert!(!cookie.contains(ADMIN_TOKEN));
    let tab = |id| Tab(site.via(id).with_header("cookie", &cookie));
    for id in site.ids() {
        assert_says(tab(id).page(HOME), &format!("Replica {id} ·"));
    }
    assert_signed_out(site.via(2).with_header("cookie", &cookie.replacen("=1", "=2", 1)).get(HOME));
    tab(2).0.with_token("none").get("/v1/nodes").problem(401, "unauthenticated");

    assert_signed_out(tab(2).send(&tab(2).page(HOME), "/console/sign-out", &[]));
    site.ids().for_each(|id| assert_signed_out(tab(id).0.get(HOME)));
}

#[test]
fn neither_a_tasks_token_nor_a_former_admin_token_opens_the_console() {
    let site = Site::start(1, 1);
    site.rest.apply("{name: leak, command: sh note $TICKD_TOKEN; sh await go}");
    site.rest.start_run("leak");
    let token = site.wait_for_lines("ran", 1).remove(0);
    assert_eq!(site.rest.post_form("/console/sign-in", &[("token", &token)]).status, 403);
    site.rest.with_token(&token).post("/v1/console/links", json!({})).problem(403, "forbidden");

    let tab = Tab::on(&site.rest);
    site.replica(1).stop();
    site.replica(1).set_variable("TICKD_ADMIN_TOKEN", "another-admin-token-of-a-test");
    site.replica(1).start();
    assert_signed_out(tab.0.answer(HOME));
}

#[test]
fn a_link_signs_in_once_in_the_whole_cluster() {
    let site = Site::start(3, 0);
    let url = site.tickd("console");
    let link = &url.trim()[url.find("/console").unwrap()..];
    let (name, code) = (site.rest.sign_in(), link.split_once('=').unwrap().1);
    let as_cookie = format!("{}={code}", name.split_once('=').unwrap().0);
    assert_signed_out(site.rest.with_header("cookie", &as_cookie).get(HOME));

    let replies = std::thread::scope(|scope| {
        let tries = site.ids().map(|id| site.via(id)).map(|api| scope.spawn(move || api.get(link)));
        Vec::from_iter(tries).into_iter().map(|it| it.join().unwrap()).collect::<Vec<_>>()
    });
    let (admitted, refused): (Vec<_>, Vec<_>) =
        replies.iter().partition(|reply| reply.status == 303);
    assert_eq!(admitted.len(), 1);
    refused.iter().for_each(|reply| assert_says(reply.text(), "has been used"));
    Tab(site.rest.with_header("cookie", &admitted[0].cookie())).page(HOME);
}

#[test]
fn a_form_counts_once_and_only_from_its_own_session() {
    let site = Site::start(1, 1);
    site.rest.apply("{name: pay, concurrency: allow, command: sh note}");
    let (tab, other) = (Tab::on(&site.rest), Tab::on(&site.rest));
    let (page, order, pay) = (tab.page(HOME), format!("{HOME}/order/run"), [("job", "pay")]);

    assert_eq!(tab.0.post_form(&order, &pay).status, 403);
    assert_eq!(other.send(&page, &order, &pay).status, 403);
    assert_eq!(
        Tab(tab.0.with_header("sec-fetch-site", "same-site")).send(&page, &order, &pay).status,
        403
    );
    assert_eq!(tab.0.get(&format!("{order}?job=pay")).status, 405);
    assert!(site.rest.runs("pay").is_empty());

    for page in [&page, &page, &tab.page(HOME)] {
        assert_eq!(tab.send(page, &order, &pay).status, 303);
    }
    assert_eq!(site.rest.runs("pay").len(), 2);
}

#[test]
fn every_page_that_a_link_leads_to_is_guarded_escaped_and_translated() {
    let site = Site::start(1, 1);
    let fail = format!("cat <<'END' | tee $TICKD_OUTPUT_FILE\n{MARKUP}\nEND\nexit 3");
    site.rest.put("secrets/key", json!({"value": "hunter2"})).ok();
    site.rest.apply(json!([
        {"kind": "Namespace", "name": "default", "description": MARKUP},
        {"kind": "Node", "name": "n1", "description": MARKUP},
        {"kind": "Calendar", "name": "days", "description": MARKUP},
        {"kind": "Channel", "name": "ops", "description": MARKUP, "webhook": {"secret": "key"}},
        {"kind": "App", "name": "结算", "description": MARKUP},
        {"name": "日报", "app": "结算", "description": MARKUP, "params": {"to": MARKUP}, "schedule": "0 0 29 2 *",
         "tasks": [{"name": "组", "tasks": [{"name": "一", "description": MARKUP, "command": fail}]}]},
    ]));
    site.run_until("日报", "failed");
    let english = Tab::on(&site.rest);
    let chinese = Tab(english.0.with_header("accept-language", "fr, en;q=0.5, zh-CN;q=0.8"));

    let mut paths = vec![
        HOME.to_owned(),
        format!("{HOME}/search?q=%3Cimg%20src"),
        "/console/runs/1/log/search?find=img".into(),
    ];
    let (mut visited, mut with_markup) = (0, 0);
    while let Some(path) = paths.get(visited).cloned() {
        visited += 1;
        let reply = english.0.get(&path);
        let (page, policy) = (reply.text(), reply.header("content-security-policy"));
        assert_eq!(
            (reply.status, reply.header("x-content-type-options")),
            (200, "nosniff"),
            "{path}"
        );
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
        if !reply.header("content-type").starts_with("text/html") {
            continue;
        }
        for forbidden in ["<img src=x", "hunter2", " style=", "<script>"] {
            assert!(!page.contains(forbidden), "{path} has {forbidden}");
        }
        with_markup += usize::from(page.contains("&lt;img src=x"));
        assert_says(chinese.page(&path), "<html lang=\"zh-Hans\">");
        assert_signed_out(site.rest.get(&path));
        for link in page.split(" href=\"").skip(1).filter_map(|rest| rest.split(['"', '#']).next())
        {
            let link = link.replace("&amp;", "&");
            // One slot leads to the next without end.
            if link.starts_with("/console/") && !link.contains("why?") && !paths.contains(&link) {
                paths.push(link);
            }
        }
    }
    assert!(visited > 60 && with_markup > 15, "{visited} pages, {with_markup} with markup");
    assert_says(chinese.page(&format!("{HOME}/jobs")), "2月 每月29日 00:00");
    for (path, status) in [
        ("/console/no/such", 404),
        ("/console/runs/x", 404),
        (&format!("{HOME}/runs?from=noon"), 400),
    ] {
        assert_eq!(english.0.get(path).status, status, "{path}");
    }
}

#[test]
fn without_a_quorum_a_page_shows_the_last_state_as_stale() {
    let site = Site::start(3, 0);
    site.rest.apply("{name: backup, command: x}");
    let (survivor, jobs) = (site.followers()[0], format!("{HOME}/jobs"));
    assert!(!Tab::on(&site.via(survivor)).page(&jobs).contains("Stale."));

    site.ids().filter(|&id| id != survivor).for_each(|id| site.replica(id).kill());
    let tab = Tab::on(&site.via(survivor));
    let page = tab.page(&jobs);
    assert!(page.contains("Stale.") && page.contains("backup"), "{page}");
    let refused = tab.send(&page, &format!("{HOME}/order/pause"), &[("job", "backup")]);
    assert_eq!(refused.status, 503);
    assert_says(refused.text(), "nothing was changed");

    site.start_replicas();
    wait_until("a fresh page", || (!tab.page(&jobs).contains("Stale.")).then_some(()));
}

#[test]
fn the_editor_saves_only_the_change_that_it_has_shown() {
    let site = Site::start(1, 0);
    site.rest.apply("{name: a, command: one}");
    let (tab, editor) = (Tab::on(&site.rest), format!("{HOME}/jobs/a/edit?as=yaml"));
    let send = |page: &str, yaml| {
        tab.send(page, &editor, &[("yaml", yaml), ("reviewed", value_of(page, "reviewed"))])
    };
    let command = || site.rest.read("jobs/a")["tasks"][0]["command"].clone();

    let wrong = send(&tab.page(&editor), "name: a\r\ncomand: two");
    assert_eq!(wrong.status, 422);
    assert_says(wrong.text(), "Line 2: ");
    assert_says(send(&wrong.text(), "{name: b, command: two}").text(), "cannot be changed here");

    let review = send(&wrong.text(), "{name: a, command: two}").text();
    let review = send(&review, "{name: a, command: three}").text();
    assert_says(&review, "+     command: three");
    site.rest.apply("{name: a, command: theirs}");
    let overtaken = send(&review, "{name: a, command: three}");
    assert_eq!((overtaken.status, command()), (409, json!("theirs")));

    assert_eq!(send(&overtaken.text(), "{name: a, command: three}").status, 303);
    assert_eq!(command(), "three");
    let new = format!("{HOME}/new-job?as=yaml");
    assert_says(
        tab.send(&tab.page(&new), &new, &[("yaml", "{name: a, command: x}")]).text(),
        "exists already",
    );
}

#[test]
fn rest_and_the_cli_have_what_the_console_shows() {
    let site = Site::start(3, 1);
    site.rest.apply(
        "[{name: Broken, command: exit 3}, {name: stuck, labels: {gpu: yes}, command: x},
          {name: leap, schedule: 0 9 29 2 *, command: x}, {name: off, paused: true, command: x}]",
    );
    let failed = site.run_until("Broken", "failed");
    site.rest.start_run("stuck");

    let overview = site.tickd_json("namespace overview");
    assert_eq!(rows(&json!([overview]), &["jobs", "paused_jobs", "failing_jobs"]), ["4 1 1"]);
    assert_eq!(rows(&overview["failures"], &["run", "job"]), [format!("{failed} Broken")]);
    assert_says(&overview["held"][0]["reason"], "no node can take it");
    assert_eq!(rows(&overview["upcoming"], &["job"]), ["leap"]);
    assert_eq!(overview["hours"][0]["totals"]["failed"], 1);
    assert_says(site.tickd("namespace overview"), "4, of which 1 paused and 1 failing");
    for (filter, found) in
        [("--failing", "Broken"), ("--paused", "off"), ("--search bRO", "Broken")]
    {
        assert_eq!(rows(&site.tickd_json(&format!("job list {filter}")), &["name"]), [found]);
    }
    let words = site.rest.read("jobs/leap")["schedule_in_words"].clone();
    assert_eq!(text(&words), "At 09:00, on day 29 of the month, in February (UTC)");

    site.rest.apply("{name: Broken, command: exit 0}");
    assert_says(site.tickd(&format!("run definition {failed}")), "exit 3");
    site.run_until("Broken", "succeeded");
    assert_eq!(site.rest.read("overview")["failing_jobs"], 0);

    let moved = site.tickd_json("cluster transfer");
    site.rest.wait_for("/v1/cluster", "two elections", |cluster| {
        let leaders = [0, 1].map(|index| &cluster["elections"][index]["leader"]);
        leaders == [&moved["leader"], &moved["former_leader"]]
    });
}

#[test]
fn a_jobs_state_is_added_set_back_and_deleted() {
    let site = Site::start(1, 0);
    site.rest.apply("{name: sync, command: ./sync}");
    let (tab, new) = (Tab::on(&site.rest), format!("{HOME}/jobs/sync/state"));
    assert_says(tab.page(&format!("{HOME}/jobs/sync/definition")), &new);
    assert_eq!(
        tab.send(&tab.page(&new), &new, &[("name", "cursor"), ("value", MARKUP)]).status,
        303
    );
    let form = format!("{new}?name=cursor");
    assert_says(tab.page(&format!("{HOME}/jobs/sync/definition")), &form);
    assert!(!tab.page(&form).contains(MARKUP));

    assert_eq!(tab.send(&tab.page(&form), &form, &[("value", "7\r\n8")]).status, 303);
    assert_eq!(site.tickd("state get cursor --job sync"), "7\n8\n");
    assert_eq!(tab.send(&tab.page(&form), &form, &[("delete", "yes")]).status, 303);
    site.rest.get("jobs/sync/state/cursor").problem(404, "not_found");
}
