//! `tickd node`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use tickd_api::document::{DEFAULT_NAMESPACE, Node, NodeProtocol, Service, Target, read_node};
use tickd_api::rest::{AskNodeKey, NodeResource, NodeState, Page};

use super::examples;
use super::files::read_resource;
use super::print::{note, or_dash, pairs};
use super::progress::Progress;
use super::session::{Deleting, Listing, Reading, Replacing, Session, Writing};
use super::values::key_values;
use crate::failure::Failure;
use crate::process::{NodeArgs, run_node};

const DRAIN_LOOK_EVERY: Duration = Duration::from_millis(200);

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Start(NodeArgs),
    /// List the nodes, with their states
    #[command(after_help = examples(&["node list"]))]
    List(Listing),
    /// Show a node
    #[command(after_help = examples(&["node get n1"]))]
    Get {
        /// The node's name
        name: String,
        #[command(flatten)]
        reading: Reading,
    },
    /// Register a node, or replace its document whole
    #[command(after_help = examples(&[
        "node put n1 --label zone=eu --namespaces default,prod",
        "node put erp --protocol https --host erp.internal --port 8443 --context /erp",
    ]))]
    Put(PutArgs),
    /// Print a node's own key, and make one if it has none. HTTP nodes need it, and so do nodes
    /// that serve a namespace other than default
    #[command(after_help = examples(&["node key n1 > node-key", "node key n1 --renew"]))]
    Key {
        /// The node's name
        name: String,
        /// Make a new key. The one before it stays valid
        #[arg(long)]
        renew: bool,
        /// Leave only the newest key valid
        #[arg(long)]
        revoke_former: bool,
        #[command(flatten)]
        writing: Writing,
    },
    /// Give a disabled or drained node work again
    #[command(after_help = examples(&["node enable n1"]))]
    Enable {
        /// The node's name
        name: String,
        #[command(flatten)]
        writing: Writing,
    },
    /// Give a node no new work. What it runs goes on
    #[command(after_help = examples(&["node disable n1"]))]
    Disable {
        /// The node's name
        name: String,
        #[command(flatten)]
        writing: Writing,
    },
    /// Give a node no new work until it is restarted or enabled. What it runs goes on
    #[command(after_help = examples(&["node drain n1 --wait"]))]
    Drain {
        /// The node's name
        name: String,
        /// Return only once it holds no lease
        #[arg(long)]
        wait: bool,
        #[command(flatten)]
        writing: Writing,
    },
    /// Delete a node. --cascade takes along the apps bound only to it, with their jobs
    #[command(after_help = examples(&["node delete n1"]))]
    Delete {
        /// The node's name
        name: String,
        #[command(flatten)]
        deleting: Deleting,
    },
}

#[derive(clap::Args)]
pub(crate) struct PutArgs {
    /// The node's name
    name: String,
    /// A label to lay over those that the node announces. May be repeated
    #[arg(long = "label", value_name = "KEY=VALUE", value_delimiter = ',')]
    labels: Vec<String>,
    /// Whose work it takes, comma-separated [default: default]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    namespaces: Option<Vec<String>>,
    /// Makes it an HTTP node: the name or IP address of its service
    #[arg(long)]
    host: Option<String>,
    /// How replicas call the service [default: http]
    #[arg(long, requires = "host", value_parser = ["http", "https"])]
    protocol: Option<String>,
    /// The service's port [default: that of the protocol]
    #[arg(long, requires = "host")]
    port: Option<u32>,
    /// The path under which the service answers
    #[arg(long, requires = "host", value_name = "PATH")]
    context: Option<String>,
    /// What the node is
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// Take the node's document from this file instead, or - for standard input
    #[arg(short, long, conflicts_with_all = ["labels", "namespaces", "host", "description"])]
    file: Option<PathBuf>,
    #[command(flatten)]
    replacing: Replacing,
}

pub(super) async fn run(command: Command) -> Result<(), Failure> {
    match command {
        Command::Start(args) => run_node(args).await,
        Command::List(listing) => list(&listing.open()?).await,
        Command::Get { name, reading } => get(&name, &reading.open()?).await,
        Command::Key { name, renew, revoke_former, writing } => {
            key(&name, &AskNodeKey { renew, revoke_former }, &writing.open()?).await
        }
        Command::Put(args) => put(args).await,
        Command::Enable { name, writing } => set_disabled(&name, false, &writing.open()?).await,
        Command::Disable { name, writing } => set_disabled(&name, true, &writing.open()?).await,
        Command::Drain { name, wait, writing } => drain(&name, wait, &writing.open()?).await,
        Command::Delete { name, deleting } => delete(&name, &deleting.open()?).await,
    }
}

async fn list(session: &Session) -> Result<(), Failure> {
    let page = session.collect(async |query| session.client.nodes(&query).await).await?;
    print_nodes(&page, session)
}

pub(super) fn print_nodes(page: &Page<NodeResource>, session: &Session) -> Result<(), Failure> {
    let headings = ["NAME", "STATE", "SINCE", "RUNNING", "CAPACITY", "NAMESPACES", "LABELS"];
    session.print_page(page, headings, |node| {
        let labels = node.announced_labels.iter().chain(&node.document.labels);
        [
            node.document.name.clone(),
            node.state.to_string(),
            node.since.to_string(),
            node.running.to_string(),
            or_dash(node.capacity),
            node.document.namespaces.join(","),
            pairs(labels.collect::<BTreeMap<_, _>>()),
        ]
    })
}

async fn get(name: &str, session: &Session) -> Result<(), Failure> {
    let mut node = session.client.node(name, &session.read()).await?;
    session.omit_false(&mut node.document.disabled);
    session.print_resource(&node)
}

async fn key(name: &str, asked: &AskNodeKey, session: &Session) -> Result<(), Failure> {
    let key = session.client.node_key(name, asked, &session.write).await?;
    session.print(&key, format_args!("{}", key.key))
}

async fn put(args: PutArgs) -> Result<(), Failure> {
    let (session, name) = (args.replacing.open()?, &args.name);
    let target = Target { namespace: &session.namespace, name, ignored: NodeResource::FACTS };
    let node = match args.file {
        Some(file) => read_resource(&file, target, read_node)?,
        None => Node {
            name: name.clone(),
            description: args.description,
            labels: key_values("--label", &args.labels)?,
            namespaces: args.namespaces.unwrap_or_else(|| vec![DEFAULT_NAMESPACE.to_owned()]),
            service: Service {
                protocol: (args.protocol.as_deref() == Some("https"))
                    .then_some(NodeProtocol::Https),
                host: args.host,
                port: args.port,
                context: args.context,
            },
            disabled: None,
        },
    };
    let node = session.client.put_node(&node, &session.write).await?;
    if node.needs_own_key {
        note(format_args!("node {name} needs its own key, which `tickd node key {name}` prints"));
    }
    session.print(&node, format_args!("node {name} is at revision {}", node.revision))
}

async fn set_disabled(name: &str, disabled: bool, session: &Session) -> Result<(), Failure> {
    let node = session.client.set_node_disabled(name, disabled, &session.write).await?;
    session.print(&node, format_args!("node {name} is {}", node.state))
}

async fn drain(name: &str, wait: bool, session: &Session) -> Result<(), Failure> {
    let mut node = session.client.drain_node(name, &session.write).await?;
    if wait && node.running > 0 {
        note(format_args!("waiting for node {name}, with {} running", node.running));
    }
    let progress = Progress::start("draining");
    while wait && node.running > 0 {
        progress.say(format_args!("{} running", node.running));
        tokio::time::sleep(DRAIN_LOOK_EVERY).await;
        node = session.client.node(name, &session.read()).await?;
        if node.state == NodeState::Online {
            return Err(Failure::failed(format_args!(
                "node {name} takes work again, since it was restarted or enabled meanwhile"
            )));
        }
    }
    progress.end();
    session
        .print(&node, format_args!("node {name} is {}, with {} running", node.state, node.running))
}

async fn delete(name: &str, session: &Session) -> Result<(), Failure> {
    session.client.delete_node(name, &session.delete, &session.write).await?;
    session.print_deleted("node", name)
}
