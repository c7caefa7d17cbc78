//! The command line, held against its examples, the manual and what has been released of it.

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, Command};
use regex_lite::Regex;
use tickd_harness::contract::{self, Facts};
use tickd_harness::manual;

use super::command as root;

const CONTRACT: &str = "cli.txt";

/// Each command, with the words that call it.
fn commands(words: String, command: &Command) -> Vec<(String, &Command)> {
    let inner = command.get_subcommands().filter(|it| !it.is_hide_set() && it.get_name() != "help");
    let inner = inner.flat_map(|inner| commands(format!("{words} {inner}"), inner));
    [(words.clone(), command)].into_iter().chain(inner).collect()
}

/// The words of each call of `tickd` in a piece of shell.
fn calls(script: &str) -> Vec<Vec<String>> {
    let ends_call =
        |word: &String| word.trim_start_matches('2').starts_with(['|', '&', '<', '>', ';', ')']);
    let substitution = Regex::new(r"=\$\((.*?)\)").unwrap();
    let script = substitution.replace_all(&script.replace("\\\n", " "), "= $1 ;").into_owned();
    // The runbook's variables.
    let script = Regex::new(r"\$(1|id)\b").unwrap().replace_all(&script, "1");
    let script = script.replace("--peers $PEERS", "--peers 1=a:1");
    let lines = script.lines().filter_map(shlex::split);
    let parts = lines.flat_map(|line| Vec::from_iter(line.split(ends_call).map(<[_]>::to_vec)));
    let call = |mut words: Vec<String>| {
        words.drain(..words.iter().take_while(|word| word.contains('=')).count());
        (words.first()? == "tickd").then_some(words)
    };
    parts.filter_map(call).collect()
}

fn complaints(script: &str) -> Vec<String> {
    let complaint = |words: Vec<String>| {
        let error = root().try_get_matches_from(&words).err()?;
        let is_answer = matches!(error.kind(), ErrorKind::DisplayHelp | ErrorKind::DisplayVersion);
        // The file gives the rest.
        let is_excused = error.kind() == ErrorKind::MissingRequiredArgument
            && words.iter().any(|word| word == "--config");
        (!is_answer && !is_excused).then(|| format!("{}: {error}", words.join(" ")))
    };
    calls(script).into_iter().filter_map(complaint).collect()
}

#[test]
fn every_help_has_an_example_that_parses() {
    let root = root();
    root.clone().debug_assert();
    for (words, command) in commands("tickd".into(), &root) {
        let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let examples = &help[help.find("Example").unwrap_or(help.len())..];
        assert!(!calls(examples).is_empty(), "`{words}` has no example");
        assert_eq!(complaints(examples), [""; 0]);
    }
}

#[test]
fn every_command_in_the_manual_parses() {
    let pages = manual::pages();
    let script = String::from_iter(pages.iter().flat_map(|page| page.blocks_in("sh")));
    assert!(calls(&script).len() > 100);
    assert_eq!(complaints(&script).join("\n"), "");
    assert_eq!(complaints("A=1 tickd job list \\\n --pasued | head  # a typo").len(), 1);
}

fn facts(mut root: Command) -> Facts {
    root.build();
    let mut facts = Facts::new();
    for (words, command) in commands("tickd".into(), &root) {
        let required = command.get_arguments().filter(|it| it.is_required_set()).map(name);
        facts.insert(format!("{words} needs only [{}]", Vec::from_iter(required).join(" ")));
        for argument in
            command.get_arguments().filter(|it| it.get_id() != "help" && !it.is_hide_set())
        {
            let said = traits(argument).into_iter();
            facts.extend(said.map(|said| format!("{words} {} {said}", name(argument))));
        }
    }
    facts
}

fn name(argument: &Arg) -> String {
    match argument.get_index() {
        Some(index) => format!("${index}"),
        None => format!("--{}", argument.get_long().expect("every flag has a long name")),
    }
}

fn traits(argument: &Arg) -> Vec<String> {
    let mut traits = Vec::from_iter(argument.get_short().map(|it| format!("is also -{it}")));
    traits.extend(argument.get_env().map(|it| format!("reads {}", it.display())));
    if !argument.get_action().takes_values() {
        traits.push("is a switch".to_owned());
        return traits;
    }
    traits.push("takes a value".to_owned());
    traits.extend(matches!(argument.get_action(), ArgAction::Append).then(|| "repeats".to_owned()));
    traits.extend(argument.get_value_delimiter().map(|it| format!("is split at `{it}`")));
    traits.extend(argument.get_default_values().iter().map(|it| format!("is {it:?} by default")));
    let words = argument.get_possible_values();
    traits.extend(words.iter().map(|word| format!("takes {:?}", word.get_name())));
    traits
}

#[test]
fn the_released_commands_and_flags_are_all_there() {
    contract::hold(CONTRACT, &facts(root()));
}

#[test]
fn a_changed_flag_is_noticed() {
    let lost_by = |change: fn(Arg) -> Arg| {
        let changed = root().mut_subcommand("next", |next| next.mut_arg("after", change));
        contract::lost(CONTRACT, &facts(changed))
    };
    assert_eq!(lost_by(|flag| flag.long("since")), ["tickd next --after takes a value"]);
    assert_eq!(lost_by(|flag| flag.required(true)), ["tickd next needs only [$1]"]);
    assert_eq!(lost_by(|flag| flag.short('a')), [""; 0]);
}

#[test]
fn a_command_about_the_whole_cluster_takes_no_namespace() {
    let refused = complaints("tickd cluster pause -n prod\ntickd job list -n prod");
    assert!(matches!(&refused[..], [only] if only.contains("the whole cluster")), "{refused:?}");
}
