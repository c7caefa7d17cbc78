//! What REST says of all that a specimen holds.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::cluster::Api;
use crate::site::{items, text};

const FILE: &str = "answers.json";
/// What depends on the day or on who is connected, and the tries of an alert that never arrives.
const PASSING: [&str; 7] =
    ["next_time", "warning", "last_seen", "usage", "retry_at", "tries", "last_tried_at"];

pub(super) struct Answers(pub(super) BTreeMap<String, Value>);

impl Answers {
    pub(super) fn ask(api: &Api) -> Answers {
        let mut answers = BTreeMap::new();
        let mut ask = |path: String| {
            let mut answer = api.read(&path);
            assert!(answer["next"].is_null(), "{path} has more than a page");
            forget_passing(&mut answer);
            answers.entry(path).or_insert(answer).clone()
        };
        for path in ["export", "tokens", "drills", "audit?limit=1000"] {
            ask(format!("/v1/{path}"));
        }
        for namespace in items(&ask("/v1/namespaces".into())) {
            let within = format!("/v1/namespaces/{}", text(&namespace["name"]));
            for path in ["apps", "secrets", "packages", "rejected-publishes", "alerts", "stats"] {
                ask(format!("{within}/{path}"));
            }
            for run in items(&ask(format!("{within}/runs?limit=1000"))) {
                if run["job"] == "wide" {
                    ask(format!("/v1/runs/{}/attempts?limit=1000", text(&run["id"])));
                }
            }
            for job in items(&ask(format!("{within}/jobs"))).iter().map(|job| text(&job["name"])) {
                ask(format!("{within}/jobs/{job}/state"));
                ask(format!("{within}/stats?job={job}&period=hour&from=2020-01-01T00:00:00Z"));
            }
        }
        Answers(answers)
    }

    pub(super) fn save(&self, specimen: &TempDir) {
        fs::write(specimen.path().join(FILE), format!("{:#}", json!(self.0))).unwrap();
    }

    pub(super) fn load(specimen: &TempDir) -> Answers {
        Answers(serde_json::from_slice(&fs::read(specimen.path().join(FILE)).unwrap()).unwrap())
    }

    /// The newest run of a job in the default namespace.
    pub(super) fn run_of(&self, job: &str) -> &Value {
        let runs = items(&self.0["/v1/namespaces/default/runs?limit=1000"]);
        runs.iter().find(|run| run["job"] == job).unwrap()
    }

    /// Where a replica answers otherwise, among the paths that `is_wanted`.
    pub(super) fn differences(&self, api: &Api, is_wanted: fn(&str) -> bool) -> Vec<String> {
        let mut differences = Vec::new();
        for (path, then) in self.0.iter().filter(|(path, _)| is_wanted(path)) {
            let joint = if path.contains('?') { '&' } else { '?' };
            let now = api.read(&format!("{path}{joint}consistency=stale"));
            compare(path, then, &now, &mut differences);
        }
        differences
    }
}

fn forget_passing(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(forget_passing),
        Value::Object(fields) => {
            let is_waiting = fields.get("state").is_some_and(|state| state == "pending");
            let is_passing = |name: &str| PASSING.contains(&name) || is_waiting && name == "reason";
            fields.retain(|name, _| !is_passing(name));
            fields.values_mut().for_each(forget_passing);
        }
        _ => {}
    }
}

/// A later release may answer with more fields.
pub(super) fn compare(place: &str, then: &Value, now: &Value, differences: &mut Vec<String>) {
    match (then, now) {
        (Value::Object(fields), Value::Object(_)) => {
            for (name, field) in fields {
                compare(&format!("{place}.{name}"), field, &now[name], differences);
            }
        }
        (Value::Array(then), Value::Array(now)) if then.len() == now.len() => {
            for (index, (then, now)) in then.iter().zip(now).enumerate() {
                compare(&format!("{place}[{index}]"), then, now, differences);
            }
        }
        _ if then == now => {}
        _ => differences.push(format!(
            "{place} was {:.200}, and is {:.200}",
            then.to_string(),
            now.to_string()
        )),
    }
}
