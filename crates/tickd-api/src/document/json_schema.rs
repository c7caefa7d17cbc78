//! The JSON Schema of what people write, for their editors.
//!
//! It is made from the schemas of the long form, so a new field needs nothing here. Only the short
//! forms are added. It knows names and shapes; the rules between fields are `validate`'s.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::choice::Choice;
use super::{App, Calendar, Channel, Job, Kind, Namespace, Node};

const DRAFT: &str = "http://json-schema.org/draft-07/schema#";
/// What a task has and a job in the short form has not.
const TASK_ONLY: [&str; 2] = ["after", "when"];

/// For one document, or a list of them.
pub fn schema() -> Value {
    let long_form = LongForm::new();
    let mut definitions = long_form.definitions();
    let case = |&(word, kind): &(&str, Kind)| {
        let mut condition = json!({"properties": {"kind": {"const": word}}});
        if kind != Kind::Job {
            condition["required"] = json!(["kind"]);
        }
        json!({"if": condition, "then": link(word)})
    };
    let cases = Vec::from_iter(Kind::WORDS.iter().map(case));
    let document = json!({"type": "object", "properties": {"kind": kind()}, "allOf": cases});
    definitions.insert("Document".to_owned(), document);
    json!({
        "$schema": DRAFT,
        "title": "tickd documents",
        "if": {"type": "array"},
        "then": {"items": link("Document")},
        "else": link("Document"),
        "definitions": definitions,
    })
}

/// For `package.yaml`.
pub fn manifest_schema() -> Value {
    let text = |description| json!({"type": scalar(), "description": description});
    json!({
        "$schema": DRAFT,
        "title": "tickd package",
        "type": "object",
        "required": ["name", "version"],
        "additionalProperties": false,
        "properties": {
            "name": text("What tasks give as their `package`."),
            "version": text("The files of a version never change."),
            "description": text("For people."),
            "alert": text("The channel that is told when a publish is rejected."),
            "jobs": {"type": "array", "items": link("Job"), "description": "Applied with the version."},
        },
        "definitions": LongForm::new().definitions(),
    })
}

/// The schemas that OpenAPI is given, by name.
struct LongForm(BTreeMap<String, Value>);

impl LongForm {
    fn new() -> LongForm {
        fn with_parts<T: ToSchema>() -> impl Iterator<Item = (String, Value)> {
            let mut all = vec![(T::name().into_owned(), T::schema())];
            T::schemas(&mut all);
            all.into_iter().map(|(name, schema)| (name, json!(schema)))
        }
        let all = (with_parts::<Namespace>().chain(with_parts::<Node>()))
            .chain(with_parts::<App>())
            .chain(with_parts::<Calendar>())
            .chain(with_parts::<Channel>())
            .chain(with_parts::<Job>());
        LongForm(all.collect())
    }

    /// Each kind of document, and the one shape that holds itself.
    fn definitions(&self) -> Map<String, Value> {
        let document = |&(word, _): &(&str, Kind)| {
            let mut schema = self.named(word);
            schema["properties"]["kind"] = kind();
            (word.to_owned(), schema)
        };
        Kind::WORDS.iter().map(document).chain([("Task".to_owned(), self.named("Task"))]).collect()
    }

    /// A type as it may be written: in its long form or any short one.
    fn named(&self, name: &str) -> Value {
        let mut schema = self.written(&self.0[name]);
        let text = json!({"type": "string"});
        match name {
            "Schedule" | "CalendarUse" | "Http" | "Weekday" => return either(schema, text),
            "Webhook" => return either(schema, self.named("EnvValue")),
            "Channel" => self.lend("Webhook", &["url"], &mut schema),
            "Job" => {
                self.lend("Task", &TASK_ONLY, &mut schema);
                schema["required"] = json!(["name"]);
            }
            _ => {}
        }
        schema
    }

    /// Lets the fields of `part` stand directly in `whole`.
    fn lend(&self, part: &str, except: &[&str], whole: &mut Value) {
        for (name, field) in self.fields(&self.0[part]).0 {
            if !except.contains(&&*name) && whole["properties"].get(&name).is_none() {
                whole["properties"][name] = field;
            }
        }
    }

    fn written(&self, long: &Value) -> Value {
        let mut schema = self.shape(long);
        if let Some(description) = long.get("description") {
            schema["description"] = description.clone();
        }
        schema
    }

    fn shape(&self, long: &Value) -> Value {
        if let Some(name) = target(long) {
            return if name == "Task" { link(name) } else { self.named(name) };
        }
        if let Some(choices) = long["oneOf"].as_array() {
            let given = choices.iter().filter(|choice| choice["type"] != "null");
            return given.map(|choice| self.written(choice)).reduce(either).unwrap_or_default();
        }
        if long.get("allOf").or(long.get("properties")).is_some() {
            let (fields, required) = self.fields(long);
            return json!({
                "type": "object",
                "properties": fields,
                "required": required,
                "additionalProperties": false,
            });
        }
        // An optional field has the types `[T, "null"]`.
        match long["type"].get(0).unwrap_or(&long["type"]).as_str() {
            _ if long.get("enum").is_some() => json!({"enum": long["enum"]}),
            Some("string") => json!({"type": scalar()}),
            Some("object") => json!({
                "type": "object",
                "additionalProperties": self.written(&long["additionalProperties"]),
            }),
            Some("array") => {
                let item = self.written(&long["items"]);
                let is_word = item.get("properties").or(item.get("$ref")).is_none();
                let list = json!({"type": "array", "items": item});
                if is_word { either(list, item) } else { list }
            }
            other => json!({"type": other}),
        }
    }

    /// The fields of an object and of all that is flattened into it, and which are required.
    fn fields(&self, long: &Value) -> (Map<String, Value>, Vec<Value>) {
        if let Some(name) = target(long) {
            return self.fields(&self.0[name]);
        }
        let own = long["properties"].as_object().into_iter().flatten();
        let mut fields = Map::from_iter(own.map(|(name, it)| (name.clone(), self.written(it))));
        let mut required = long["required"].as_array().cloned().unwrap_or_default();
        for part in long["allOf"].as_array().into_iter().flatten() {
            let (more, also_required) = self.fields(part);
            fields.extend(more);
            required.extend(also_required);
        }
        for alternative in long["oneOf"].as_array().into_iter().flatten() {
            fields.extend(self.fields(alternative).0);
        }
        (fields, required)
    }
}

fn kind() -> Value {
    let words = Vec::from_iter(Kind::WORDS.iter().map(|(word, _)| word));
    json!({"enum": words, "description": "What the document describes. `Job` when absent."})
}

/// Where a text belongs, `8080` and `true` are read as they are spelt.
fn scalar() -> Value {
    json!(["string", "number", "boolean"])
}

fn either(first: Value, second: Value) -> Value {
    let description = first.get("description").cloned();
    let mut schema = json!({"anyOf": [first, second]});
    if let Some(description) = description {
        schema["description"] = description;
    }
    schema
}

fn link(name: &str) -> Value {
    json!({"$ref": format!("#/definitions/{name}")})
}

fn target(long: &Value) -> Option<&str> {
    long["$ref"].as_str()?.rsplit('/').next()
}
