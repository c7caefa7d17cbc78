use tickd_api::document::Reader;

use crate::{assert_refused, job, refusal};

#[test]
fn every_mistake_is_reported_with_file_line_and_field() {
    let text = "\
name: nightly
concurrency: forbidd
lease: 1s
tasks:
  - name: extract
    comand: ./extract
  - name: load
    command: ./load
    retry:
      backoff: 10
    after: [extrct]
---
name: second
command: ''
";
    let expected = "\
jobs.yaml:2: concurrency: unknown value `forbidd`; the nearest known one is `forbid` (of forbid, allow, queue, replace)
jobs.yaml:3: lease: must be 3s or more
jobs.yaml:6: tasks[0].comand: unknown field `comand`; the nearest known one is `command`
jobs.yaml:10: tasks[1].retry.backoff: the duration `10` lacks a unit; add ms, s, m, h or d
jobs.yaml:11: tasks[1].after[0]: no task or group `extrct` to wait for; the nearest is `extract`
jobs.yaml:14: command: cannot be empty";
    assert_eq!(refusal(text), expected);
}

#[test]
fn a_wrong_field_gets_one_message_that_names_the_cause() {
    let cases = [
        ("schedule: */5 * * * *", "put a cron expression in quotes"),
        ("schedule: * * * * *", "put a cron expression in quotes"),
        ("schedule: @daily", "start with '@'"),
        ("schedule: 0 0 30 2 *", "schedule: names no date"),
        ("schedule: 61 * * * *", "61"),
        ("schedule: {every: 99ms}", "schedule.every: must be 100ms or more"),
        ("schedule: {every: 1s, cron: '* * * * *'}", "cannot be used together with `cron`"),
        ("schedule: {timezone: UTC}", "needs one of `cron`, `every`, `delay`, `at`"),
        ("schedule: {every: 1s, dialect: unix}", "can only be used with `cron`"),
        ("schedule: {every: 1s, timezone: CST}", "CST"),
        ("schedule: {at: 03/04/2027}", "the day and the month could be either way round"),
        ("schedule: {at: 2027-02-30}", "not a valid time"),
        ("schedule: {at: 2027-03-28 02:30, timezone: Europe/Berlin}", "clocks skip or repeat"),
        ("schedule: {every: 1s, start: 2027-02-02, end: 2027-02-01}", "is before `start`"),
        ("schedule: {every: 1h, jitter: 1m}\nstarting_deadline: 60s", "below `starting_deadline`"),
        ("timezone: UTC", "it belongs inside `schedule`"),
        ("command: y", "duplicate key `command`; it is already set on line 2"),
        ("env: {A: 1, A: 2}", "env.A: duplicate key"),
        ("env: {A: }", "env.A: has no value"),
        ("env: {TICKD_JOB: x}", "tickd's own"),
        ("env: {A=B: x}", "cannot name a variable"),
        ("env: {A: \"a\\0b\"}", "NUL"),
        ("env: [A=1]", "expected a map such as {NAME: value}, found a list"),
        ("params: {Region: eu}", "cannot name a parameter"),
        ("app: my app", "contains ' '"),
        ("mutex: -x", "must start with a letter or a digit"),
        ("timeout: -1s", "must be 1ms or more"),
        ("retry: 3", "expected a map such as {attempts: 3"),
        ("retry: {attempts: 0}", "must be from 1 to 100"),
        ("idempotent: maybe", "expected true or false, found `maybe`"),
        ("workdir: ~", "in quotes for the home folder"),
        ("stdin: ! grep x", "as a tag"),
        ("description: note: this", "put the value in quotes"),
        ("tasks: []", "cannot be used together with `command`"),
        ("shard: 3", "unknown field `shard`"),
        ("steps: []", "the nearest known one is `tasks`"),
        ("jobs: []", "put `---` between them"),
        ("probe: {command: cut -d, -f1}", "a comma ends a value"),
        ("probe: {command: ls ${HOME}}", "brackets or braces needs quotes"),
        ("stdin: [ -f x ] && y", "brackets or braces needs quotes"),
        ("kind: Holiday", "unknown value `Holiday`"),
    ];
    for (field, expected) in cases {
        let message = refusal(format!("name: a\ncommand: x\n{field}\n"));
        assert!(message.starts_with("jobs.yaml:3: "), "{field}: {message}");
        assert!(message.contains(expected), "{field}: {message}");
        assert_eq!(message.lines().count(), 1, "{field}: {message}");
    }
}

#[test]
fn a_document_needs_a_name_and_work_that_fits_its_other_fields() {
    assert_eq!(refusal("command: x"), "jobs.yaml:1: name: is required");
    assert_refused(
        "name: a",
        "needs one of `command`, `http`, `container`, `handler`, `wait`, `tasks`",
    );
    assert_refused(
        "{name: a, standby: true, tasks: [{name: b, routing: sticky, command: c}]}",
        "standby: cannot be used together with `routing: sticky`",
    );
    assert_refused("just some words", "expected a document");
    assert_refused("{name: a, wait: {job: b}, stdin: x}", "stdin: can only be used with `command`");
    assert_refused("{name: a, wait: {job: a}}", "cannot wait for itself");
    assert_refused("{name: a, tasks: [{name: b, command: x, when: always}]}", "with `after`");
    assert_refused("{kind: App, name: a, nodes: []}", "name at least one node");
    assert_refused("{kind: App, name: a, nodes: [n1], labels: {a: b}}", "together with `nodes`");
}

#[test]
fn a_cron_without_a_date_is_accepted_while_paused() {
    assert!(job("{name: a, command: x, schedule: 0 0 30 2 *, paused: true}").schedule.is_some());
}

#[test]
fn another_encoding_is_named_as_the_cause() {
    assert_refused(b"name: a\ncommand: caf\xe9", "jobs.yaml:2: the text is not in UTF-8");
    let wide: Vec<u8> = "\u{feff}name: a".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_refused(wide, "UTF-16");
    assert_refused("name: a\ncommand: x\n\u{feff}name: b", "BOM");
}

#[test]
fn what_pasting_leaves_behind_is_named_as_the_cause() {
    assert_refused("name:\u{a0}a\ncommand: x", "jobs.yaml:1: this line holds a no-break space");
    assert_refused("```yaml\nname: a\n```", "jobs.yaml:1: this line is a Markdown code fence");
}

#[test]
fn a_document_defined_twice_names_both_places() {
    let mut reader = Reader::new("default");
    reader.add("a.yaml", b"\nname: a\ncommand: x");
    reader.add("b.yaml", b"{kind: App, name: a}\n---\n{name: a, command: y}");
    assert_eq!(
        reader.finish().unwrap_err().to_string(),
        "b.yaml:3: duplicate document: Job `a` is already defined at a.yaml:2"
    );
}

#[test]
fn a_message_never_repeats_control_characters() {
    let message = refusal("{name: \"a\\e[2J\", command: x, \"\\e[0m\": 1}");
    assert!(message.contains("\\u{1b}") && !message.contains('\u{1b}'), "{message:?}");
}

#[test]
fn an_http_nodes_address_can_mean_only_what_it_says() {
    let node = |fields| format!("{{kind: Node, name: erp, {fields}}}");
    assert_refused(node("port: 80"), "host: is required");
    assert_refused(node("host: 'http://erp'"), "host: expected a host's name or IP address");
    assert_refused(node("host: 'a@erp'"), "host: expected a host's name or IP address");
    assert_refused(node("host: erp, port: 65536"), "port: must be from 1 to 65535");
    assert_refused(node("host: erp, protocol: ftp"), "unknown value `ftp`");
    assert_refused(node("host: erp, context: '/a?b'"), "context: expected a path");
    assert_refused("{kind: App, name: a, context: ../admin}", "context: expected a path");
}
