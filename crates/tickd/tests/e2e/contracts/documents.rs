//! The fields of documents and manifests, in their long and short forms.

use serde_json::{Value, json};
use tickd_api::document::{manifest_schema, schema};
use tickd_harness::contract::{self, Facts};

use super::{each, entries};

const CONTRACT: &str = "documents.txt";

fn facts(documents: &Value) -> Facts {
    let mut facts = Facts::new();
    for (name, schema) in entries(&documents["definitions"]) {
        gather(name, schema, &mut facts);
    }
    gather("package.yaml", &manifest_schema(), &mut facts);
    facts
}

fn gather(place: &str, schema: &Value, facts: &mut Facts) {
    facts.extend(each(&schema["enum"]).map(|word| format!("{place} may be {word}")));
    if let Some(shape) = schema["type"].get(0).unwrap_or(&schema["type"]).as_str() {
        facts.insert(format!("{place}: {shape}"));
    }
    if let Some(required) = schema.get("required") {
        facts.insert(format!("{place} needs only {required}"));
    }
    each(&schema["anyOf"]).for_each(|form| gather(place, form, facts));
    for (name, field) in entries(&schema["properties"]) {
        gather(&format!("{place}.{name}"), field, facts);
    }
    for inner in [&schema["items"], &schema["additionalProperties"]] {
        if inner.is_object() {
            gather(&format!("{place}[]"), inner, facts);
        }
    }
}

#[test]
fn the_released_fields_are_all_there_and_a_change_is_noticed() {
    let mut schema = schema();
    contract::hold(CONTRACT, &facts(&schema));

    schema["definitions"]["Job"]["properties"]["mutex"] = json!({"type": "boolean"});
    assert_eq!(contract::lost(CONTRACT, &facts(&schema)), ["Job.mutex: string"]);
}
