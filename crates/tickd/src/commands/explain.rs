//! Gives a failed request its exit code, and says what to do about it.

use tickd_api::rest::{Code, Problem, ProblemMistake};
use tickd_client::{Error, Silence};

use super::print::harmless_lines;
use crate::failure::Failure;

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        let mut message = harmless_lines(&describe(&error));
        if let Some(advice) = advice(&error) {
            message = format!("{message}\n{advice}");
        }
        match error {
            Error::Problem(problem) if is_bad_input(&problem) => Failure::usage(message),
            Error::Name(_) | Error::IdempotencyKey | Error::OldKey => Failure::usage(message),
            Error::Unreachable(_) | Error::OutcomeUnknown { .. } | Error::Interrupted { .. } => {
                Failure::unreachable(message)
            }
            _ => Failure::failed(message),
        }
    }
}

/// The server's line numbers are those of a request that the user never saw.
fn describe(error: &Error) -> String {
    let line = |mistake: &ProblemMistake| match mistake.field.as_str() {
        "" => mistake.message.clone(),
        field => format!("{field}: {}", mistake.message),
    };
    match error {
        Error::Problem(problem) if !problem.mistakes.is_empty() => {
            problem.mistakes.iter().map(line).collect::<Vec<_>>().join("\n")
        }
        _ => error.to_string(),
    }
}

/// Whether the request would be wrong whatever had happened in the cluster.
fn is_bad_input(problem: &Problem) -> bool {
    matches!(problem.status, 400 | 401 | 403 | 413 | 422)
}

fn advice(error: &Error) -> Option<String> {
    let advice = match error {
        Error::OutcomeUnknown { idempotency_key, .. } => {
            return Some(format!(
                "To settle it, repeat the command with --idempotency-key {idempotency_key}"
            ));
        }
        Error::Unreachable(tries)
            if tries.0.iter().any(|(_, silence)| matches!(silence, Silence::NoQuorum(_))) =>
        {
            "Start the replicas that `tickd cluster status` cannot reach. \
             Until then, --stale still reads."
        }
        Error::Unreachable(_) => {
            "Check that the replicas (or `tickd dev`) are running, \
             and that TICKD_SERVER lists their --http URLs."
        }
        Error::Problem(problem) => match problem.code {
            Code::Unauthenticated => {
                "Set TICKD_TOKEN to a token from `tickd token create`, \
                 or to the TICKD_ADMIN_TOKEN that this cluster's replicas were given."
            }
            Code::Forbidden => "`tickd token whoami` shows what TICKD_TOKEN holds.",
            Code::NotEmpty => "Add --cascade to delete them too.",
            Code::OldKeyRequired => {
                "Set TICKD_OLD_CLUSTER_KEY to the cluster key of the cluster that was saved, \
                 or TICKD_OLD_CLUSTER_KEY_FILE to a file that holds it."
            }
            Code::NeedsForce => "Add --force to run it again all the same.",
            Code::TaskRequired => "Add one of those paths; in `run logs`, after --task.",
            _ => return None,
        },
        _ => return None,
    };
    Some(advice.to_owned())
}
