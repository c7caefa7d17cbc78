//! Requests, containers and probes.

use serde_json::{Value, json};
use tickd_api::document::{Task, write_documents};

use crate::{job, read, refusal};

fn long_form(fields: &str) -> Value {
    let text = format!("name: a\n{fields}");
    let documents = read(&text);
    assert_eq!(read(&write_documents(&documents).expect("YAML")), documents);
    let task = &job(&text).tasks[0];
    let json = serde_json::to_value(task).expect("JSON");
    assert_eq!(&serde_json::from_value::<Task>(json.clone()).expect("a task"), task);
    json
}

#[test]
fn defaults_are_filled_in_and_the_long_form_reads_back() {
    assert_eq!(
        long_form("http: https://example.com/a")["http"],
        json!({"url": "https://example.com/a", "method": "GET", "accept": ["2xx"]})
    );
    assert_eq!(
        long_form("http: {url: 'http://a', body: '{}', accept: [204, 3XX]}")["http"],
        json!({"url": "http://a", "method": "POST", "body": "{}", "accept": [204, "3xx"]})
    );
    assert_eq!(
        long_form("container: {image: a, cpus: .25, mounts: [{source: v, target: /v}]}")["container"],
        json!({"image": "a", "cpus": 0.25, "pull": "if_missing",
               "mounts": [{"source": "v", "target": "/v", "read_only": false}]})
    );
    assert_eq!(
        long_form("command: x\nprobe: {command: [test, -s, f]}")["probe"],
        json!({"command": ["test", "-s", "f"], "timeout": "1m"})
    );
    assert_eq!(
        long_form("command: x\nprobe: {log_match: ok}")["probe"],
        json!({"log_match": "ok"})
    );
}

#[test]
fn memory_is_read_as_docker_kubernetes_and_people_write_it() {
    for (written, meant) in [
        ("512MiB", "512MiB"),
        ("512Mi", "512MiB"),
        ("1.5 gib", "1536MiB"),
        ("2GB", "2GB"),
        ("1073741824", "1GiB"),
        ("7000001", "7000001B"),
    ] {
        let task = long_form(&format!("container: {{image: a, memory: {written}}}"));
        assert_eq!(task["container"]["memory"], meant);
    }
}

#[test]
fn a_wrong_field_gets_one_message_that_names_the_cause() {
    let in_http = [
        ("method: POTS", "http.method: unknown value `POTS`; the nearest known one is `POST`"),
        ("header: {}", "the nearest known one is `headers`"),
        ("headers: {'a b': c}", "expected a header's name"),
        ("headers: {A: \"b\\r\\nC: d\"}", "expected one line of text"),
        ("headers: {Tickd-Job: x}", "tickd's own"),
        ("headers: {Content-Length: 1}", "tickd's own"),
        ("headers: {a: 1, A: 2}", "is given twice"),
        ("body: {a: 1}", "http.body: expected a text, found a map"),
        ("accept: []", "http.accept: cannot be empty"),
        ("accept: [200, 600]", "found `600`"),
        ("accept: 200-299", "a class such as 2xx"),
        ("accept: 255xx", "a class such as 2xx"),
    ];
    let in_container = [
        ("command: echo hi", "container.command: expected a list of words"),
        ("command: ['']", "container.command: cannot be empty"),
        ("memory: 512m", "`512m` is not a size"),
        ("memory: 512", "must be from 6MiB to 64TiB"),
        ("memory: 99999999999999999999999TB", "must be from 6MiB to 64TiB"),
        ("cpus: 500m", "not a number of processors"),
        ("cpus: NaN", "not a number of processors"),
        ("cpus: 0", "must be from 0.01 to 1024"),
        ("pull: sometimes", "of always, if_missing, never"),
        ("workdir: app", "expected an absolute path"),
        ("mounts: ['/a:/b']", "mounts[0]: expected a map such as"),
        ("mounts: [{source: ./a, target: /a}]", "an absolute path or a volume's name"),
        ("mounts: [{source: a}]", "mounts[0].target: is required"),
        ("mounts: [{source: a, target: /tickd/x}]", "tickd's own"),
        ("mounts: [{source: a, target: /a}, {source: b, target: /a/}]", "is given twice"),
    ];
    let whole = [
        ("http: example.com/a", "expected a URL such as"),
        ("http: {url: 'file:///a'}", "http.url: expected a URL such as"),
        ("http: 'https://me:hunter2@a/'", "cannot hold a user or a password"),
        ("http: {method: GET}", "http.url: is required"),
        ("http: 'http://a'\nstdin: x", "stdin: can only be used with `command`"),
        ("http: 'http://a'\ncontainer: {image: a}", "cannot be used together with `http`"),
        ("container: {image: a}\nuser: nobody", "user: is for commands; a container has its own"),
        ("tasks: [{name: a, handler: a, workdir: /a}]", "workdir: can only be used with `command`"),
        ("container: {}", "container.image: is required"),
        ("container: {image: 'a b'}", "expected an image such as"),
        ("command: x\nprobe: {}", "needs one of `command`, `http`, `log_match`"),
        ("command: x\nprobe: {log_match: '('}", "probe.log_match: not a valid regular expression"),
        ("command: x\nprobe: {log_match: a, timeout: 1s}", "together with `log_match`"),
        ("wait: {job: b}\nprobe: {command: x}", "probe: can only be used with"),
        ("tasks: []\nprobe: {command: x}", "probe: cannot be used together with `tasks`"),
    ];
    let cases = (in_http.map(|(it, said)| (format!("http: {{url: 'http://a', {it}}}"), said)))
        .into_iter()
        .chain(in_container.map(|(it, said)| (format!("container: {{image: a, {it}}}"), said)))
        .chain(whole.map(|(it, said)| (it.to_owned(), said)));
    for (fields, expected) in cases {
        let message = refusal(format!("name: a\n{fields}"));
        assert!(message.contains(expected) && !message.contains('\n'), "{fields}: {message}");
    }
}
