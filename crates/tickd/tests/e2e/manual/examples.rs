//! The documents that the manual shows.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;
use tickd_api::document::{read_documents, read_manifest};
use tickd_harness::manual::{pages, root};

use crate::program::{stdout_of, tickd};

/// Prints each text on standard input that the schema in the first argument refuses.
const JUDGE: &str = "
import json, sys, jsonschema, yaml
schema = json.load(open(sys.argv[1]))
jsonschema.Draft7Validator.check_schema(schema)
# Editors read YAML 1.2, which has no dates.
yaml.SafeLoader.add_constructor('tag:yaml.org,2002:timestamp', yaml.SafeLoader.construct_scalar)
for text in json.load(sys.stdin):
    if not all(map(jsonschema.Draft7Validator(schema).is_valid, yaml.safe_load_all(text))):
        print(text)
";

/// Documents and manifests. A block that names nothing shows only some fields of one.
fn examples() -> (Vec<String>, Vec<String>) {
    let pages = pages();
    let blocks = pages.iter().flat_map(|page| page.blocks_in("yaml")).map(str::to_owned);
    let files = crate::site::files_under(&root().join("docs/examples")).into_iter();
    let files = files.filter(|file| file.extension().is_some_and(|it| it == "yaml"));
    let texts = blocks.chain(files.map(|file| fs::read_to_string(file).unwrap()));
    let has = |text: &str, field: &str| text.lines().any(|line| line.starts_with(field));
    texts.filter(|text| has(text, "name:")).partition(|text| !has(text, "version:"))
}

#[test]
fn every_document_in_the_manual_is_valid() {
    let (documents, manifests) = examples();
    assert!(documents.len() > 15 && manifests.len() > 1);
    for text in documents {
        assert_eq!(read_documents("", text.as_bytes(), "default").err(), None, "{text}");
    }
    for text in manifests {
        assert_eq!(read_manifest("", text.as_bytes(), "default").err(), None, "{text}");
    }
}

fn refused_by_schema(of: &str, texts: &[impl AsRef<str>]) -> String {
    let folder = TempDir::new().unwrap();
    let (schema, input) = (folder.path().join("schema"), folder.path().join("input"));
    fs::write(&schema, stdout_of(&mut tickd(&["schema", of]))).unwrap();
    let texts = Value::from_iter(texts.iter().map(AsRef::as_ref));
    fs::write(&input, texts.to_string()).unwrap();
    let mut judge = Command::new("/usr/bin/python3");
    stdout_of(judge.args(["-c", JUDGE]).arg(schema).stdin(fs::File::open(input).unwrap()))
}

#[test]
#[ignore = "needs Python with jsonschema and PyYAML"]
fn the_schema_takes_the_examples_in_both_forms_and_refuses_mistakes() {
    let (documents, manifests) = examples();
    let long_form = |text: &String| json!(read_documents("", text.as_bytes(), "a").unwrap());
    let long_forms = Vec::from_iter(documents.iter().map(|text| long_form(text).to_string()));
    assert_eq!(refused_by_schema("documents", &[documents, long_forms].concat()), "");
    assert_eq!(refused_by_schema("package", &manifests), "");

    let mistakes = [
        "{name: a, comand: x}",
        "{name: a, command: x, concurrency: never}",
        "{name: a, command: x, schedule: {evry: 5m}}",
        "{name: a, tasks: [{name: b, tasks: [{command: x}]}]}",
        "[{kind: App, name: a, command: x}]",
        "{kind: Cron, name: a}",
    ];
    assert_eq!(refused_by_schema("documents", &mistakes), mistakes.join("\n") + "\n");
}
