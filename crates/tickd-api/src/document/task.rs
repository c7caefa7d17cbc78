//! Tasks, and the groups that hold them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Container, Http, Parallel, Probe, Settings, Status, When};

/// A task, or a group if it has `tasks`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Task {
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// What to wait for: a sibling's name, or a path from the job's root such as `/load/eu`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<String>,
    #[serde(default, skip_serializing_if = "is_on_success")]
    pub when: When,
    /// When absent, applying keeps what an operator set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    #[serde(flatten)]
    pub settings: Settings,
    #[serde(flatten)]
    pub work: Work,
    /// The standard input of a `command`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stdin: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub probe: Option<Box<Probe>>,
    #[serde(flatten)]
    pub parallel: Parallel,
}

/// What a task does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub enum Work {
    Command(Command),
    Http(Box<Http>),
    Container(Box<Container>),
    /// The name of a function in a service that is a node.
    Handler(String),
    Wait(Wait),
    #[schema(no_recursion)]
    Tasks(Vec<Task>),
}

/// A string goes to the shell; a list is executed directly.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub enum Command {
    Shell(String),
    Argv(Vec<String>),
}

/// Holds no node, and succeeds once another job has succeeded for the same data date.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Wait {
    pub job: String,
}

impl Task {
    /// A task that waits for nothing and inherits everything.
    pub fn new(name: impl Into<String>, work: Work) -> Self {
        Self {
            name: name.into(),
            description: None,
            after: Vec::new(),
            when: When::Success,
            status: None,
            settings: Settings::default(),
            work,
            stdin: None,
            probe: None,
            parallel: Parallel::default(),
        }
    }

    /// What a group holds directly. A task holds nothing.
    pub fn members(&self) -> &[Task] {
        match &self.work {
            Work::Tasks(members) => members,
            _ => &[],
        }
    }
}

fn is_on_success(when: &When) -> bool {
    *when == When::Success
}
