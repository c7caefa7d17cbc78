//! `tickd app`.

use std::path::PathBuf;

use tickd_api::document::{App, Target, read_app};
use tickd_api::rest::AppResource;

use super::examples;
use super::files::read_resource;
use super::print::{or_dash, pairs};
use super::session::{Deleting, Listing, Reading, Replacing, Session, Writing};
use super::values::key_values;
use crate::failure::Failure;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List a namespace's apps
    #[command(after_help = examples(&["app list -n prod"]))]
    List(Listing),
    /// Show an app
    #[command(after_help = examples(&["app get billing"]))]
    Get {
        /// The app's name
        name: String,
        #[command(flatten)]
        reading: Reading,
    },
    /// Create an app, or replace it whole. With neither nodes nor labels, any node will do
    #[command(after_help = examples(&[
        "app put billing --node n1 --node n2",
        "app put reports --label zone=eu",
    ]))]
    Put(PutArgs),
    /// Let a disabled app's jobs fire again
    #[command(after_help = examples(&["app enable billing"]))]
    Enable {
        /// The app's name
        name: String,
        #[command(flatten)]
        writing: Writing,
    },
    /// Make all of an app's jobs act as paused
    #[command(after_help = examples(&["app disable billing"]))]
    Disable {
        /// The app's name
        name: String,
        #[command(flatten)]
        writing: Writing,
    },
    /// Delete an app. One that has jobs needs --cascade
    #[command(after_help = examples(&["app delete billing --cascade"]))]
    Delete {
        /// The app's name
        name: String,
        #[command(flatten)]
        deleting: Deleting,
    },
}

#[derive(clap::Args)]
pub(crate) struct PutArgs {
    /// The app's name
    name: String,
    /// A node that may run its jobs. May be repeated
    #[arg(long = "node", value_name = "NAME", value_delimiter = ',', conflicts_with = "labels")]
    nodes: Vec<String>,
    /// A label that its nodes must have. May be repeated
    #[arg(long = "label", value_name = "KEY=VALUE", value_delimiter = ',')]
    labels: Vec<String>,
    /// The path of its service on HTTP nodes, beneath that of the node
    #[arg(long, value_name = "PATH")]
    context: Option<String>,
    /// What the app is
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// Take the app's document from this file instead, or - for standard input
    #[arg(short, long, conflicts_with_all = ["nodes", "labels", "context", "description"])]
    file: Option<PathBuf>,
    #[command(flatten)]
    replacing: Replacing,
}

pub(super) async fn run(command: Command) -> Result<(), Failure> {
    match command {
        Command::List(listing) => list(&listing.open()?).await,
        Command::Get { name, reading } => get(&name, &reading.open()?).await,
        Command::Put(args) => put(args).await,
        Command::Enable { name, writing } => set_disabled(&name, false, &writing.open()?).await,
        Command::Disable { name, writing } => set_disabled(&name, true, &writing.open()?).await,
        Command::Delete { name, deleting } => delete(&name, &deleting.open()?).await,
    }
}

async fn list(session: &Session) -> Result<(), Failure> {
    let fetch = async |query| session.client.apps(&session.namespace, &query).await;
    let headings = ["NAME", "STATE", "JOBS", "NODES", "LABELS", "DESCRIPTION"];
    session.print_page(&session.collect(fetch).await?, headings, |app| {
        [
            app.document.name.clone(),
            state(app).to_owned(),
            app.job_count.to_string(),
            or_dash(app.document.nodes.as_ref().map(|nodes| nodes.join(","))),
            pairs(&app.document.labels),
            or_dash(app.document.description.as_ref()),
        ]
    })
}

fn state(app: &AppResource) -> &'static str {
    if app.document.disabled == Some(true) { "disabled" } else { "enabled" }
}

async fn get(name: &str, session: &Session) -> Result<(), Failure> {
    let mut app = session.client.app(&session.namespace, name, &session.read()).await?;
    session.omit_false(&mut app.document.disabled);
    session.print_resource(&app)
}

async fn put(args: PutArgs) -> Result<(), Failure> {
    let (session, name) = (args.replacing.open()?, &args.name);
    let target = Target { namespace: &session.namespace, name, ignored: AppResource::FACTS };
    let app = match args.file {
        Some(file) => read_resource(&file, target, read_app)?,
        None => App {
            name: name.clone(),
            namespace: session.namespace.clone(),
            description: args.description,
            nodes: (!args.nodes.is_empty()).then_some(args.nodes),
            labels: key_values("--label", &args.labels)?,
            context: args.context,
            disabled: None,
        },
    };
    let app = session.client.put_app(&app, &session.write).await?;
    session.print(&app, format_args!("app {name} is at revision {}", app.revision))
}

async fn set_disabled(name: &str, disabled: bool, session: &Session) -> Result<(), Failure> {
    let Session { client, namespace, write, .. } = session;
    let app = client.set_app_disabled(namespace, name, disabled, write).await?;
    session.print(&app, format_args!("app {name} is {}", state(&app)))
}

async fn delete(name: &str, session: &Session) -> Result<(), Failure> {
    session.client.delete_app(&session.namespace, name, &session.delete, &session.write).await?;
    session.print_deleted("app", name)
}
