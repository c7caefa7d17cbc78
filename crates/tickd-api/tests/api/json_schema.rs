//! The schema that editors are given, held against the reader.

use serde_json::{Value, json};
use tickd_api::document::{manifest_schema, read_documents, read_manifest, schema};

/// For each field that `schema` offers at any depth, a value that holds just that field.
fn with_each_field(schema: &Value) -> Vec<Value> {
    let choices = schema["anyOf"].as_array().into_iter().flatten();
    let mut values = Vec::from_iter(choices.flat_map(with_each_field));
    if let Some(item) = schema.get("items") {
        values.extend(with_each_field(item).into_iter().map(|value| json!([value])));
    }
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let inner = with_each_field(field).into_iter().chain([json!("x")]);
        values.extend(inner.filter(|_| name != "kind").map(|value| json!({name: value})));
    }
    values
}

fn is_unknown(document: &Value) -> bool {
    let read = read_documents("a.json", document.to_string().as_bytes(), "default");
    read.is_err_and(|mistakes| mistakes.to_string().contains("unknown field"))
}

#[test]
fn the_reader_knows_every_field_that_the_schema_offers() {
    let definitions = &schema()["definitions"];
    let mut documents = Vec::new();
    for kind in ["Namespace", "Node", "App", "Calendar", "Channel", "Job"] {
        for mut document in with_each_field(&definitions[kind]) {
            document["kind"] = json!(kind);
            if kind == "Channel" && document.get("webhook").is_none() {
                document["webhook"] = json!("http://127.0.0.1/");
            }
            documents.push(document);
        }
    }
    let tasks = with_each_field(&definitions["Task"]);
    documents.extend(tasks.into_iter().map(|task| json!({"tasks": [task]})));

    assert!(documents.contains(&json!({"tasks": [{"shuffle": {"balance": {"command": "x"}}}]})));
    assert!(documents.contains(&json!({"kind": "Job", "probe": {"http": {"accept": "x"}}})));
    assert!(is_unknown(&json!({"tasks": [{"retry": {"tries": "x"}}]})));
    assert_eq!(Vec::from_iter(documents.iter().filter(|it| is_unknown(it))), Vec::<&Value>::new());
}

#[test]
fn the_reader_knows_every_field_of_the_manifest() {
    let manifests = with_each_field(&manifest_schema());
    assert_eq!(manifests.len(), 5);
    for manifest in manifests {
        let read = read_manifest("package.yaml", manifest.to_string().as_bytes(), "default");
        assert!(!read.unwrap_err().to_string().contains("unknown field"), "{manifest}");
    }
}
