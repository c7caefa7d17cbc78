//! `tickd dev`: a whole cluster of real processes on this machine, for trying things out.

mod feed;
mod folder;
mod layout;
mod screen;
mod supervisor;
mod throttle;

use std::env;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use tickd_api::document::{DEFAULT_NAMESPACE, Document};
use tickd_api::rest::{AskNodeKey, ChangeKind, NodeState, ReadQuery};
use tickd_client::{Client, WriteOptions};
use tokio::time::{sleep, timeout};

use self::feed::Feed;
pub(crate) use self::folder::Access;
use self::folder::{DEFAULT_FOLDER, Folder};
use self::layout::Layout;
use self::screen::print;
use self::supervisor::Supervisor;
use crate::commands::read_files;
use crate::failure::Failure;
use crate::process::{Address, stop_requests};

const NODES_MAX: i64 = 32;
const START_TIMEOUT: Duration = Duration::from_secs(60);
const START_POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Run a cluster on this machine, apply files to it, and show what happens
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  tickd dev job.yaml
  tickd dev jobs/ --replicas 1 --nodes 1")]
pub(crate) struct DevArgs {
    /// Documents to apply: files, or folders of them
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The same, as `tickd apply` takes them
    #[arg(short, long, value_name = "FILE")]
    file: Vec<PathBuf>,
    /// How many replicas to start
    #[arg(long, value_name = "N", default_value = "3")]
    #[arg(value_parser = PossibleValuesParser::new(["1", "3", "5"]).try_map(|n| n.parse::<u8>()))]
    replicas: u8,
    /// How many nodes to start
    #[arg(long, value_name = "N", default_value_t = 2)]
    #[arg(value_parser = clap::value_parser!(u8).range(0..=NODES_MAX))]
    nodes: u8,
    /// Let the nodes take container tasks, on this machine's Docker and network
    #[arg(long)]
    containers: bool,
    /// Where data, secrets and logs are kept between starts
    #[arg(long, value_name = "DIR", default_value = DEFAULT_FOLDER)]
    data_dir: PathBuf,
    /// Where replica 1 serves REST; port 0 picks a free one
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:7420")]
    http: Address,
}

pub(crate) async fn run(args: DevArgs) -> Result<(), Failure> {
    if !args.http.is_loopback() {
        return Err(Failure::usage(
            "--http must be loopback; to serve a network, use `tickd server`",
        ));
    }
    let documents = read_files(&[&args.files[..], &args.file].concat(), DEFAULT_NAMESPACE)?;
    let mut stop_requests = stop_requests()?;
    let folder = Folder::open(&args.data_dir)?;
    let layout = Layout::reserve(&args.http, args.replicas, args.nodes).await?;
    let identity = folder.identity(args.replicas)?;
    let mut supervisor = Supervisor {
        replicas: layout.replica_members(&folder, &identity)?,
        nodes: layout.node_members(&folder, &identity, args.containers)?,
    };
    let access = Access { servers: layout.urls(), token: identity.admin_token.clone() };
    let client = Client::new(&access.servers, &access.token).map_err(Failure::failed)?;
    folder.publish(&access)?;

    let session = async {
        let feed = Feed::starting_now(client.clone());
        print(&format!("Starting a cluster. Its data and logs are in {}", folder.path().display()))
            .await?;
        supervisor.start()?;
        let applied = tokio::select! {
            applied = prepare(&client, &folder, &identity.node_key, &layout.nodes, &documents) => applied?,
            failure = supervisor.first_end() => return Err(failure),
        };
        let (roster, hints) = (supervisor.roster().join("\n"), hints(&args.data_dir, &documents));
        let link = client.console_link().await?.url;
        let console = format!(
            "The console, by a link that works once (`tickd console` makes another):\n  {link}"
        );
        print(&format!("\n{roster}\n\n{applied}\n\n{console}\n\n{hints}\n")).await?;
        tokio::try_join!(supervisor.keep_running(), feed.show()).map(drop)
    };
    let outcome = tokio::select! {
        outcome = session => outcome,
        _ = stop_requests.recv() => {
            let _ = writeln!(io::stderr(), "\nStopping. The data stays in {}", folder.path().display());
            Ok(())
        }
    };
    // A second request cuts this short, and dropping the supervisor kills what is left.
    tokio::select! {
        () = supervisor.stop() => outcome,
        _ = stop_requests.recv() => Ok(()),
    }
}

/// Waits for the cluster, applies the documents, and says what that changed.
async fn prepare(
    client: &Client,
    folder: &Folder,
    shared_key: &str,
    nodes: &[String],
    documents: &[Document],
) -> Result<String, Failure> {
    timeout(START_TIMEOUT, wait_until_ready(client, nodes)).await.map_err(|_| {
        let limit = START_TIMEOUT.as_secs();
        Failure::unreachable(format_args!("the cluster is not up after {limit}s; see its logs"))
    })?;
    // So that any of them can be given other namespaces.
    for name in nodes {
        let own = client.node_key(name, &AskNodeKey::default(), &WriteOptions::default()).await?;
        folder.set_node_keys(name, &own.key, shared_key)?;
    }
    if documents.is_empty() {
        return Ok("No documents to apply.".to_owned());
    }
    let changes = client.apply(documents, &WriteOptions::default()).await?.changes;
    let counts = [ChangeKind::Created, ChangeKind::Updated, ChangeKind::Unchanged].map(|kind| {
        format!("{} {kind}", changes.iter().filter(|change| change.change == kind).count())
    });
    Ok(format!("Applied the documents: {}.", counts.join(", ")))
}

async fn wait_until_ready(client: &Client, nodes: &[String]) {
    let query = ReadQuery::default();
    while client.namespace(DEFAULT_NAMESPACE, &query).await.is_err() {
        sleep(START_POLL_INTERVAL).await;
    }
    for name in nodes {
        while !client.node(name, &query).await.is_ok_and(|node| node.state != NodeState::Offline) {
            sleep(START_POLL_INTERVAL).await;
        }
    }
}

fn hints(data_dir: &Path, documents: &[Document]) -> String {
    // With TICKD_SERVER set, the suggested commands would go to some other cluster.
    let place = if data_dir == Path::new(DEFAULT_FOLDER) && env::var_os("TICKD_SERVER").is_none() {
        "in this folder".to_owned()
    } else {
        format!("with TICKD_SERVER and TICKD_TOKEN from {}", data_dir.join("dev.json").display())
    };
    let first_job = documents.iter().find_map(|document| match document {
        Document::Job(job) if job.namespace == DEFAULT_NAMESPACE => Some(&job.name),
        _ => None,
    });
    let action =
        first_job.map_or("apply -f FILE".to_owned(), |job| format!("job run {job} --wait"));
    format!(
        "Try, in another terminal {place}:
  tickd job list
  tickd {action}
  tickd run list
  kill -9 PID     (the leader's, to watch a failover)

Ctrl-C stops everything. Times are in UTC."
    )
}
