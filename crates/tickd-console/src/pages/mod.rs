//! The pages, a file for each noun.

mod alerts;
mod apps;
mod audit;
mod calendars;
mod cluster;
mod delete;
mod drills;
mod history;
mod job;
mod jobs;
mod keys;
mod namespaces;
mod nodes;
mod overview;
mod packages;
pub(crate) mod problem;
mod run;
mod search;
mod secrets;
mod sign_in;
mod tokens;

use axum::Router;

use crate::Console;
use crate::attend::page;

pub(crate) fn routes() -> Router<Console> {
    Router::new()
        .merge(alerts::routes())
        .merge(apps::routes())
        .merge(audit::routes())
        .merge(calendars::routes())
        .merge(cluster::routes())
        .merge(delete::routes())
        .merge(drills::routes())
        .merge(history::routes())
        .merge(job::routes())
        .merge(jobs::routes())
        .merge(keys::routes())
        .merge(namespaces::routes())
        .merge(nodes::routes())
        .merge(overview::routes())
        .merge(packages::routes())
        .merge(run::routes())
        .merge(search::routes())
        .merge(secrets::routes())
        .merge(sign_in::routes())
        .merge(tokens::routes())
        .route("/{*unknown}", page(problem::unknown))
}
