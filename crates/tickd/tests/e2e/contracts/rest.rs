//! The OpenAPI document.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tickd_harness::contract::{self, Facts};

use super::{each, entries};
use crate::cluster::Cluster;
use crate::site::text;

const CONTRACT: &str = "rest.txt";

fn facts(api: &Value) -> Facts {
    let (mut facts, mut sent) = (Facts::new(), BTreeSet::new());
    let schemas = &api["components"]["schemas"];
    for (path, operations) in entries(&api["paths"]) {
        for (method, operation) in entries(operations) {
            let route = format!("{} {path}", method.to_uppercase());
            facts.extend(of_operation(operation).iter().map(|fact| format!("{route} {fact}")));
            gather_named(&operation["requestBody"], schemas, &mut sent);
        }
    }
    for (name, schema) in entries(schemas) {
        of_schema(name, schema, sent.contains(name), &mut facts);
    }
    facts
}

fn of_operation(operation: &Value) -> Vec<String> {
    let mut facts = vec![format!("is named {}", text(&operation["operationId"]))];
    let mut required = Vec::new();
    for parameter in each(&operation["parameters"]).filter(|it| it["in"] != "path") {
        let (place, name) = (text(&parameter["in"]), text(&parameter["name"]));
        facts.push(format!("takes the {place} {name}: {}", shape(&parameter["schema"])));
        required.extend((parameter["required"] == true).then_some(name));
    }
    required.extend((operation["requestBody"]["required"] == true).then_some("body"));
    facts.push(format!("needs only [{}]", required.join(" ")));
    for (media, body) in entries(&operation["requestBody"]["content"]) {
        facts.push(format!("takes {media}: {}", shape(&body["schema"])));
    }
    for (status, reply) in entries(&operation["responses"]).filter(|(it, _)| *it != "default") {
        let bodies = entries(&reply["content"]);
        let bodies = bodies.map(|(media, body)| format!(" {media}: {}", shape(&body["schema"])));
        facts.push(format!("answers {status}{}", String::from_iter(bodies)));
    }
    facts
}

/// What programs send may not come to need more, and what they are sent may not come to hold less.
fn of_schema(place: &str, schema: &Value, is_sent: bool, facts: &mut Facts) {
    facts.extend(each(&schema["enum"]).map(|word| format!("{place} may be {word}")));
    let required = Vec::from_iter(each(&schema["required"]).map(text));
    if is_sent && schema.get("properties").is_some() {
        facts.insert(format!("{place} needs only [{}]", required.join(" ")));
    }
    for (name, field) in entries(&schema["properties"]) {
        let mark = if required.contains(&name.as_str()) { "" } else { "?" };
        facts.insert(format!("{place}.{name}{mark}: {}", shape(field)));
        of_schema(&format!("{place}.{name}"), field, is_sent, facts);
    }
    for part in each(&schema["allOf"]).chain(each(&schema["oneOf"])) {
        if part.get("properties").or(part.get("allOf")).or(part.get("enum")).is_none() {
            facts.insert(format!("{place} holds {}", shape(part)));
        }
        of_schema(place, part, is_sent, facts);
    }
    if let Some(item) = schema.get("items") {
        of_schema(&format!("{place}[]"), item, is_sent, facts);
    }
}

fn shape(schema: &Value) -> String {
    let any_of = |shapes: Vec<String>| shapes.join(" | ");
    if let Some(name) = name_of(schema) {
        return name.to_owned();
    }
    if let Some(choices) = schema["oneOf"].as_array() {
        return any_of(choices.iter().map(shape).collect());
    }
    let word = |word: &Value| match (text(word), schema["format"].as_str()) {
        ("array", _) => format!("[{}]", shape(&schema["items"])),
        ("object", _) if schema["additionalProperties"].is_object() => {
            format!("{{{}}}", shape(&schema["additionalProperties"]))
        }
        (word, Some(format)) if word != "null" => format.to_owned(),
        (word, _) => word.to_owned(),
    };
    match &schema["type"] {
        Value::Null => "any".to_owned(),
        Value::Array(words) => any_of(words.iter().map(word).collect()),
        one => word(one),
    }
}

fn name_of(schema: &Value) -> Option<&str> {
    schema["$ref"].as_str()?.rsplit('/').next()
}

/// The names of all the schemas that `value` leads to.
fn gather_named(value: &Value, schemas: &Value, names: &mut BTreeSet<String>) {
    if let Some(name) = name_of(value).filter(|name| names.insert((*name).to_owned())) {
        gather_named(&schemas[name], schemas, names);
    }
    for inner in each(value).chain(entries(value).map(|(_, inner)| inner)) {
        gather_named(inner, schemas, names);
    }
}

#[test]
fn the_released_routes_and_fields_are_all_there_and_a_change_is_noticed() {
    let api = Cluster::start(1, 0).api().get("/openapi.json").json();
    contract::hold(CONTRACT, &facts(&api));
    let schemas = entries(&api["components"]["schemas"]).filter(|(name, _)| *name != "Kind");
    for word in schemas.flat_map(|(_, schema)| each(&schema["enum"])).map(text) {
        assert_eq!(word, word.to_lowercase(), "this is a variant's name, and not its word");
    }

    let lost_by = |pointer: &str, value: Value| {
        let mut changed = api.clone();
        *changed.pointer_mut(pointer).unwrap() = value;
        contract::lost(CONTRACT, &facts(&changed))
    };
    let nullable = lost_by("/components/schemas/Run/properties/id/type", json!(["string", "null"]));
    assert_eq!(nullable, ["Run.id: string"]);
    let stricter =
        lost_by("/components/schemas/Backfill/required", json!(["from", "to", "reason"]));
    assert_eq!(stricter, ["Backfill needs only [from to]"]);
    let renamed = lost_by("/components/schemas/Trigger/enum/1", json!("by_hand"));
    assert_eq!(renamed, ["Trigger may be \"manual\""]);
    let removed = lost_by("/paths/~1v1~1whoami", json!({}));
    assert!(removed.contains(&"GET /v1/whoami needs only []".to_owned()), "{removed:?}");
}
