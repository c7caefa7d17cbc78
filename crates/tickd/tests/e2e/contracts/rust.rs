//! The public API of `tickd-sdk` and `tickd-client`, with the types that they pass on from internal
//! crates. It is taken from a build of those two alone, as a user's program gets them.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use regex_lite::Regex;
use tickd_harness::contract::{self, Facts};
use tickd_harness::manual::root;

use crate::program::stdout_of;

const CONTRACT: &str = "rust.txt";
const PUBLIC: [&str; 2] = ["tickd_client", "tickd_sdk"];
const PASSED_ON: [&str; 2] = ["tickd_api", "tickd_net"];
/// Traits that no program should rely on: those of our OpenAPI library, and the compiler's own.
const UNPROMISED: [&str; 6] =
    ["utoipa", "Freeze", "Unpin", "UnwindSafe", "StructuralPartialEq", "TrivialClone"];

/// One line for each public item.
fn items(crates: [&str; 2], folder: &Path) -> Vec<String> {
    let of_crate = |name| {
        let api = public_api::Builder::from_rustdoc_json(folder.join(format!("doc/{name}.json")));
        let api = api.omit_blanket_impls(true).build().unwrap();
        // A trait's methods follow from the line that says that it is implemented.
        let of_traits = api.items().filter(|it| it.to_string().contains(" for ")).map(|it| it.id());
        let of_traits = BTreeSet::from_iter(of_traits);
        let own =
            api.items().filter(|it| !it.parent_id().is_some_and(|id| of_traits.contains(&id)));
        Vec::from_iter(own.map(ToString::to_string))
    };
    let lines = crates.into_iter().flat_map(of_crate);
    lines.filter(|line| !UNPROMISED.iter().any(|word| line.contains(word))).collect()
}

fn describe(folder: &Path) {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["doc", "--locked", "--no-deps", "--lib"]).current_dir(root());
    for name in PUBLIC.iter().chain(&PASSED_ON) {
        cargo.args(["-p", &name.replace('_', "-")]);
    }
    // rustdoc's JSON is not stable yet.
    cargo.env("RUSTC_BOOTSTRAP", "1").env("CARGO_TARGET_DIR", folder);
    stdout_of(cargo.env("RUSTDOCFLAGS", "-Z unstable-options --output-format json"));
}

/// The names that a program can reach, and the lines about them.
fn promised(folder: &Path) -> (BTreeSet<String>, Vec<String>) {
    let subject = Regex::new(r"(?:.* for &?)?tickd_\w+::((?:[a-z_]+::)*)(\w+)").unwrap();
    let subject =
        |line: &str| subject.captures(line).map(|it| (it[1].to_owned(), it[2].to_owned()));
    let mut lines = items(PUBLIC, folder);
    let mut names = BTreeSet::from_iter(lines.iter().filter_map(|it| Some(subject(it)?.1)));
    let passed_on = lines.iter().filter(|line| line.starts_with("pub use"));
    let passed_on = BTreeSet::from_iter(passed_on.filter_map(|it| Some(subject(it)?.1)));
    for line in items(PASSED_ON, folder) {
        if let Some((module, name)) = subject(&line)
            && (module.starts_with("rest::") || passed_on.contains(&name))
        {
            names.insert(name);
            lines.push(line);
        }
    }
    (names, lines)
}

/// Leaves out the modules in which types are defined, since those may move.
fn facts(lines: &[String]) -> Facts {
    let standard = Regex::new(r"\b(?:core|alloc|std)::(?:[a-z_]+::)*").unwrap();
    let foreign =
        Regex::new(r"([(<&\[ ](?:tickd_\w+|jiff|serde\w*|bytes)::)(?:[a-z_]+::)+").unwrap();
    let fact = |line: &String| match line.starts_with("pub use") {
        true => line.clone(),
        false => foreign.replace_all(&standard.replace_all(line, ""), "$1").into_owned(),
    };
    lines.iter().map(fact).collect()
}

/// Types that a program would meet but cannot name, or that belong to a library before its 1.0.
fn leaks(facts: &Facts, names: &BTreeSet<String>) -> BTreeSet<String> {
    let mention = Regex::new(r"\b([a-z_0-9]+)::(?:[a-z_]+::)*([A-Z]\w*)").unwrap();
    let mentions = facts.iter().flat_map(|fact| mention.captures_iter(fact));
    let is_leak = |it: &regex_lite::Captures| match &it[1] {
        "jiff" | "bytes" | "serde" | "serde_core" | "serde_json" => false,
        owner => ![PUBLIC, PASSED_ON].concat().contains(&owner) || !names.contains(&it[2]),
    };
    mentions.filter(is_leak).map(|it| it[0].to_owned()).collect()
}

/// Types that a program could match or build whole, and that could so never gain anything.
fn closed(facts: &Facts) -> Vec<&String> {
    let is_closed = |fact: &&String| match fact.strip_prefix("pub struct ") {
        Some(name) => facts.iter().any(|other| other.starts_with(&format!("pub {name}::"))),
        None => fact.starts_with("pub enum "),
    };
    facts.iter().filter(is_closed).collect()
}

#[test]
#[ignore = "builds the SDK again, with the Rust release whose rustdoc JSON `public-api` reads"]
fn the_released_items_are_all_there_and_can_grow() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("public-api");
    describe(&folder);
    let (names, mut lines) = promised(&folder);
    let found = facts(&lines);
    assert_eq!(leaks(&found, &names), BTreeSet::new());
    assert_eq!(closed(&found), [""; 0]);
    contract::hold(CONTRACT, &found);

    for line in lines.iter_mut().filter(|line| line.contains("Context::fencing_token")) {
        *line = line.replace("u64", "tickd_core::Token");
    }
    lines.push("pub enum tickd_sdk::Verdict".to_owned());
    let planted = facts(&lines);
    let lost = contract::lost(CONTRACT, &planted);
    assert_eq!(lost, ["pub fn tickd_sdk::Context::fencing_token(&self) -> u64"]);
    assert_eq!(Vec::from_iter(leaks(&planted, &names)), ["tickd_core::Token"]);
    assert_eq!(closed(&planted), ["pub enum tickd_sdk::Verdict"]);
}
