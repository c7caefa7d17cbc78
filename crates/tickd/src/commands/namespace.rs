//! `tickd namespace`.

use tickd_api::document::{Namespace, Quotas};
use tickd_api::rest::Code;
use tickd_client::Error;

use super::examples;
use super::print::or_dash;
use super::session::{Deleting, Listing, Reading, Replacing, Session};
use crate::failure::Failure;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List the namespaces
    #[command(after_help = examples(&["namespace list"]))]
    List(Listing),
    /// Show a namespace
    #[command(after_help = examples(&["namespace get prod"]))]
    Get {
        /// The namespace's name
        name: String,
        #[command(flatten)]
        reading: Reading,
    },
    /// Show what needs attention, and what fires next
    #[command(after_help = examples(&["namespace overview prod"]))]
    Overview {
        /// The namespace's name, in place of -n
        name: Option<String>,
        #[command(flatten)]
        reading: Reading,
    },
    /// List the nodes that take a namespace's work
    #[command(after_help = examples(&["namespace nodes prod"]))]
    Nodes {
        /// The namespace's name, in place of -n
        name: Option<String>,
        #[command(flatten)]
        listing: Listing,
    },
    /// Create a namespace, or change its description. Nodes take its work once `node put` lets them
    #[command(after_help = examples(&["namespace create prod"]))]
    Create {
        /// The namespace's name
        name: String,
        /// What it is for
        #[arg(long, value_name = "TEXT")]
        description: Option<String>,
        #[command(flatten)]
        replacing: Replacing,
    },
    /// Set some of a namespace's quotas, and keep the others. `list` shows them
    #[command(after_help = examples(&["namespace quota prod --attempts 100 --jobs none"]))]
    Quota {
        /// The namespace's name
        name: String,
        #[command(flatten)]
        bounds: Bounds,
        #[command(flatten)]
        replacing: Replacing,
    },
    /// Delete a namespace. One that holds anything needs --cascade
    #[command(after_help = examples(&["namespace delete staging --cascade"]))]
    Delete {
        /// The namespace's name
        name: String,
        #[command(flatten)]
        deleting: Deleting,
    },
}

#[derive(clap::Args)]
#[group(required = true)]
pub(crate) struct Bounds {
    /// How many jobs it may hold
    #[arg(long, value_name = "N|none", value_parser = bound)]
    jobs: Option<Bound>,
    /// How many of its runs may be pending or running
    #[arg(long, value_name = "N|none", value_parser = bound)]
    unfinished_runs: Option<Bound>,
    /// How many of its attempts may execute at once
    #[arg(long, value_name = "N|none", value_parser = bound)]
    attempts: Option<Bound>,
    /// How many runs it may create in each minute
    #[arg(long, value_name = "N|none", value_parser = bound)]
    runs_per_minute: Option<Bound>,
}

type Bound = Option<u32>;

fn bound(text: &str) -> Result<Bound, &'static str> {
    if text.eq_ignore_ascii_case("none") {
        return Ok(None);
    }
    text.parse().map(Some).map_err(|_| "expected a whole number, or `none`")
}

pub(super) async fn run(command: Command) -> Result<(), Failure> {
    match command {
        Command::List(listing) => list(&listing.open()?).await,
        Command::Get { name, reading } => get(&name, &reading.open()?).await,
        Command::Overview { name, reading } => {
            super::console::overview(&within(name, reading.open()?)).await
        }
        Command::Nodes { name, listing } => nodes(&within(name, listing.open()?)).await,
        Command::Create { name, description, replacing } => {
            create(name, description, &replacing.open()?).await
        }
        Command::Quota { name, bounds, replacing } => {
            set_quotas(&name, bounds, &replacing.open()?).await
        }
        Command::Delete { name, deleting } => delete(&name, &deleting.open()?).await,
    }
}

fn within(name: Option<String>, session: Session) -> Session {
    Session { namespace: name.unwrap_or(session.namespace), ..session }
}

async fn list(session: &Session) -> Result<(), Failure> {
    let page = session.collect(async |query| session.client.namespaces(&query).await).await?;
    let heading = ["NAME", "APPS", "JOBS", "UNFINISHED", "ATTEMPTS", "RUNS/MIN", "DESCRIPTION"];
    let of =
        |used: usize, quota: Bound| quota.map_or(used.to_string(), |it| format!("{used}/{it}"));
    session.print_page(&page, heading, |namespace| {
        let (usage, quotas) = (namespace.usage, namespace.document.quotas);
        [
            namespace.document.name.clone(),
            namespace.app_count.to_string(),
            of(namespace.job_count, quotas.jobs),
            or_dash(usage.map(|it| of(it.unfinished_runs, quotas.unfinished_runs))),
            or_dash(usage.map(|it| of(it.attempts, quotas.attempts))),
            or_dash(usage.map(|it| of(it.runs_per_minute, quotas.runs_per_minute))),
            or_dash(namespace.document.description.as_ref()),
        ]
    })
}

async fn nodes(session: &Session) -> Result<(), Failure> {
    let fetch = async |query| session.client.nodes_of(&session.namespace, &query).await;
    super::node::print_nodes(&session.collect(fetch).await?, session)
}

async fn get(name: &str, session: &Session) -> Result<(), Failure> {
    session.print_resource(&session.client.namespace(name, &session.read()).await?)
}

/// A put replaces, so what the command does not name is sent back as it was.
async fn create(
    name: String,
    description: Option<String>,
    session: &Session,
) -> Result<(), Failure> {
    match session.client.namespace(&name, &session.read()).await {
        Ok(found) if description.is_none() => {
            session.print(&found, format_args!("namespace {name} exists"))
        }
        Ok(found) => {
            put(Namespace { description, ..found.document }, found.revision, session).await
        }
        Err(Error::Problem(problem)) if problem.code == Code::NotFound => {
            put(Namespace { name, description, quotas: Quotas::default() }, 0, session).await
        }
        Err(error) => Err(error.into()),
    }
}

async fn set_quotas(name: &str, bounds: Bounds, session: &Session) -> Result<(), Failure> {
    let found = session.client.namespace(name, &session.read()).await?;
    let old = found.document.quotas;
    let quotas = Quotas {
        jobs: bounds.jobs.unwrap_or(old.jobs),
        unfinished_runs: bounds.unfinished_runs.unwrap_or(old.unfinished_runs),
        attempts: bounds.attempts.unwrap_or(old.attempts),
        runs_per_minute: bounds.runs_per_minute.unwrap_or(old.runs_per_minute),
    };
    put(Namespace { quotas, ..found.document }, found.revision, session).await
}

/// `read_at` is the revision that the document was made from.
async fn put(namespace: Namespace, read_at: u64, session: &Session) -> Result<(), Failure> {
    let mut write = session.write.clone();
    write.if_revision.get_or_insert(read_at);
    let put = session.client.put_namespace(&namespace, &write).await?;
    session
        .print(&put, format_args!("namespace {} is at revision {}", namespace.name, put.revision))
}

async fn delete(name: &str, session: &Session) -> Result<(), Failure> {
    session.client.delete_namespace(name, &session.delete, &session.write).await?;
    session.print_deleted("namespace", name)
}
