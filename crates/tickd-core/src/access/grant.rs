//! A role, and where it holds.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Key, Name, Run, State, query};

/// Each may do all that those before it may. A stored enum grows only at its end, so a new role
/// needs an order of its own in place of the derived one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Role {
    Viewer,
    Operator,
    Editor,
    Admin,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scope {
    Cluster,
    Namespace(Name),
    App(Key),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grant {
    pub role: Role,
    pub scope: Scope,
}

impl Scope {
    /// An app, or without one its whole namespace.
    pub fn within(namespace: &Name, app: Option<&Name>) -> Scope {
        match app {
            Some(app) => Scope::App(Key::new(namespace.clone(), app.clone())),
            None => Scope::Namespace(namespace.clone()),
        }
    }

    /// A job takes its runs along to another app. Whoever takes a namespace's name gets none.
    pub fn of_run(state: &State, run: &Run) -> Scope {
        match state.namespace(&run.job.namespace) {
            Ok(namespace) if namespace.id == run.namespace_id => {
                Scope::App(query::app_of(state, run))
            }
            _ => Scope::Cluster,
        }
    }

    pub fn namespace(&self) -> Option<&Name> {
        match self {
            Scope::Cluster => None,
            Scope::Namespace(name) => Some(name),
            Scope::App(app) => Some(&app.namespace),
        }
    }

    pub fn app(&self) -> Option<&Name> {
        match self {
            Scope::App(app) => Some(&app.name),
            Scope::Cluster | Scope::Namespace(_) => None,
        }
    }

    pub fn contains(&self, other: &Scope) -> bool {
        match self {
            Scope::Cluster => true,
            Scope::Namespace(name) => other.namespace() == Some(name),
            Scope::App(_) => self == other,
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Role::Viewer => "viewer",
            Role::Operator => "operator",
            Role::Editor => "editor",
            Role::Admin => "admin",
        })
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Scope::Cluster => f.write_str("the whole cluster"),
            Scope::Namespace(name) => write!(f, "namespace `{name}`"),
            Scope::App(app) => write!(f, "app `{}` of namespace `{}`", app.name, app.namespace),
        }
    }
}
