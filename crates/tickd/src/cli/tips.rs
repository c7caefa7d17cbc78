//! Commands that people guess from other tools. By spelling alone, `backup create` would be taken
//! for `backup restore`.

use clap::error::{ContextKind, ContextValue, Error, ErrorKind};

/// The noun that was typed, if any; the guesses for the next word; and the command that was meant.
const GUESSES: [(&str, &[&str], &str); 12] = [
    ("", &["status"], "tickd cluster status"),
    ("", &["logs", "log"], "tickd run logs ID"),
    ("", &["list", "ls", "ps"], "tickd job list"),
    ("", &["version"], "tickd --version"),
    ("", &["start", "up"], "tickd dev"),
    ("backup", &["create", "make", "take"], "tickd backup save FILE"),
    ("job", &["show", "describe"], "tickd job get NAME"),
    ("job", &["logs", "log"], "tickd run logs ID"),
    ("job", &["rm", "remove"], "tickd job delete NAME"),
    ("job", &["create", "add"], "tickd apply -f FILE"),
    ("run", &["kill", "stop", "abort"], "tickd run cancel ID"),
    ("run", &["show", "describe"], "tickd run get ID"),
];

/// Puts a better suggestion into the error about a command that does not exist.
pub(super) fn improve(mut error: Error, first_argument: &str) -> Error {
    let (ErrorKind::InvalidSubcommand, Some(ContextValue::String(typed))) =
        (error.kind(), error.get(ContextKind::InvalidSubcommand).cloned())
    else {
        return error;
    };
    let noun = if first_argument == typed { "" } else { first_argument };
    let guess = GUESSES.iter().find(|(after, words, _)| *after == noun && words.contains(&&*typed));
    let tip = match guess {
        Some((.., meant)) => {
            error.remove(ContextKind::SuggestedSubcommand);
            format!("try `{meant}`")
        }
        None if noun == "run" => "to start a job, use `tickd job run NAME`".to_owned(),
        None => return error,
    };
    error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    error
}
