//! The body of a failure's response, with the lists that some failures carry.

use axum::http::StatusCode;
use tickd_api::document::Mistakes;
use tickd_api::rest::{Owned, Problem, ProblemMistake};
use tickd_core::{Rejection, Resource};

use super::{Error, LISTED_MAX};

impl From<Error> for Problem {
    fn from(error: Error) -> Problem {
        let code = error.code();
        let phrase = StatusCode::from_u16(code.status()).ok().and_then(|it| it.canonical_reason());
        let mut problem = Problem {
            title: phrase.unwrap_or_default().to_owned(),
            status: code.status(),
            code,
            detail: error.to_string(),
            mistakes: Vec::new(),
            owned: Vec::new(),
            users: Vec::new(),
            tasks: Vec::new(),
        };
        match error {
            Error::Document(mistakes) => problem.mistakes = listed(&mistakes),
            Error::Rejected(Rejection::NotEmpty { owned: all, .. }) => {
                problem.owned = all.iter().map(owned).collect();
            }
            Error::Rejected(Rejection::InUse { users, .. }) => {
                problem.users = users.iter().map(owned).collect();
            }
            Error::TaskAwaited { waiting: tasks, .. } | Error::TaskRequired { tasks, .. } => {
                problem.tasks = tasks.into_iter().take(LISTED_MAX).collect();
            }
            _ => {}
        }
        problem
    }
}

fn listed(mistakes: &Mistakes) -> Vec<ProblemMistake> {
    let listed = mistakes.iter().map(|mistake| ProblemMistake {
        line: mistake.line,
        field: mistake.field.clone(),
        message: mistake.cause.to_string(),
    });
    listed.collect()
}

fn owned(resource: &Resource) -> Owned {
    let (kind, within, name) = match resource {
        Resource::Namespace(name) => ("namespace", None, name.to_string()),
        Resource::Node(name) => ("node", None, name.to_string()),
        Resource::App(key) => ("app", Some(key), key.name.to_string()),
        Resource::Calendar(key) => ("calendar", Some(key), key.name.to_string()),
        Resource::Job(key) => ("job", Some(key), key.name.to_string()),
        Resource::Secret(key) => ("secret", Some(key), key.name.to_string()),
        Resource::Channel(key) => ("channel", Some(key), key.name.to_string()),
        Resource::Package(key) => ("package", Some(key), key.name.to_string()),
        Resource::PackageVersion(key, version) => {
            ("package", Some(key), format!("{}@{version}", key.name))
        }
        Resource::Task(job, path) => ("task", Some(job), path.to_string()),
        Resource::Value(job, key) => ("state", Some(job), key.to_string()),
        Resource::Run(id) => ("run", None, id.to_string()),
        Resource::Token(id) => ("token", None, id.to_string()),
    };
    let job = within.filter(|_| matches!(resource, Resource::Task(..) | Resource::Value(..)));
    Owned {
        kind: kind.to_owned(),
        namespace: within.map(|key| key.namespace.to_string()),
        job: job.map(|key| key.name.to_string()),
        name,
    }
}
