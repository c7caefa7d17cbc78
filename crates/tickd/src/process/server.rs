//! `tickd server`: one replica and its gateway.

use std::collections::BTreeMap;
use std::time::Duration;

use clap::builder::BoolishValueParser;
use tickd_net::Role;
use tickd_replica::{Fatal, Replica};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};

use super::address::{parse_peer, parse_url};
use super::{Address, CommonArgs, secrets, stop_requests};
use crate::failure::Failure;

/// Two for each connection that anyone may make, and as many again for the rest.
const OPEN_FILES_MIN: u64 = 8192;

/// Run one replica of a cluster
#[derive(Debug, clap::Args)]
#[command(after_help = "Secrets come from the variables TICKD_CLUSTER_KEY, TICKD_NODE_KEY and \
TICKD_ADMIN_TOKEN,\nor from the files that TICKD_CLUSTER_KEY_FILE and so on name.

Example:
  tickd server --id 1 --data-dir data/1 --listen 127.0.0.1:7421 --http 127.0.0.1:7420 \\
    --peers 1=127.0.0.1:7421,2=127.0.0.1:7431,3=127.0.0.1:7441")]
pub(crate) struct ServerArgs {
    /// This replica's id among --peers
    #[arg(long, env = "TICKD_ID")]
    id: u64,
    /// Where to serve other replicas and nodes
    #[arg(long, env = "TICKD_LISTEN", value_name = "HOST:PORT")]
    listen: Address,
    /// Where to serve REST and the console
    #[arg(long, env = "TICKD_HTTP", value_name = "HOST:PORT")]
    http: Address,
    /// Every replica's id and the address of its --listen, this one included
    #[arg(long, env = "TICKD_PEERS", value_name = "ID=HOST:PORT,...", required = true)]
    #[arg(value_delimiter = ',', value_parser = parse_peer)]
    peers: Vec<(u64, Address)>,
    /// The URL at which tasks reach --http [default: made from --http]
    #[arg(long, env = "TICKD_ADVERTISE_HTTP", value_name = "URL", value_parser = parse_url)]
    advertise_http: Option<String>,
    /// The unit of Raft's waits, the same on every replica; raise it between distant data centres
    #[arg(long, env = "TICKD_ELECTION_TIMEOUT_MS", value_name = "MS", default_value_t = 200)]
    #[arg(value_parser = clap::value_parser!(u64).range(100..=1000))]
    election_timeout_ms: u64,
    /// How many log entries pass between snapshots
    #[arg(long, env = "TICKD_SNAPSHOT_ENTRIES", value_name = "N", default_value_t = 10_000)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    snapshot_entries: u32,
    /// With less free disk, new work stops [default: 5% of the file system, at most 512]
    #[arg(long, env = "TICKD_DISK_RESERVE_MIB", value_name = "MIB")]
    disk_reserve_mib: Option<u32>,
    /// Let channels and HTTP nodes be at link-local addresses, where clouds serve credentials
    #[arg(long, env = "TICKD_ALLOW_LINK_LOCAL", value_parser = BoolishValueParser::new())]
    allow_link_local: bool,
    #[command(flatten)]
    common: CommonArgs,
}

#[derive(Debug, thiserror::Error)]
enum PeersError {
    #[error("--peers lists replica {0} twice; give each replica one entry")]
    RepeatedId(u64),
    #[error("--peers gives {2} to both replica {0} and replica {1}; each needs its own address")]
    SharedAddress(u64, u64, Address),
    #[error("--peers has no entry for --id {0}; list every replica, this one included")]
    OwnIdMissing(u64),
}

pub(crate) async fn run_server(args: ServerArgs) -> Result<(), Failure> {
    let peers = check_peers(args.id, &args.peers).map_err(Failure::usage)?;
    args.common.check_exposure("--listen", &args.listen)?;
    args.common.check_exposure("--http", &args.http)?;
    peers.values().try_for_each(|address| args.common.check_exposure("--peers", address))?;
    let [cluster_key, node_key, admin_token] = secrets::read_all()?;
    let tls = args.common.tls(Role::Replica)?;

    args.common.start_logging();
    raise_open_file_limit();
    if peers.len().is_multiple_of(2) {
        tracing::warn!("an even number of replicas survives no more faults than one replica fewer");
    }
    let stop_requests = stop_requests()?;
    let cannot_listen = |error| args.http.cannot_listen("--http", &error);
    let listener = TcpListener::bind(args.http.to_string()).await.map_err(cannot_listen)?;
    let port = listener.local_addr().map_err(cannot_listen)?.port();
    let reachable = if args.http.is_every_interface() { peers[&args.id] } else { &args.http };
    let scheme = if tls.is_some() { "https" } else { "http" };
    let http_url = args.advertise_http.unwrap_or(format!("{scheme}://{}:{port}", reachable.host));

    let config = tickd_replica::Config {
        id: args.id,
        allow_drills: args.common.allow_drills,
        data_dir: args.common.data_dir,
        listen: args.listen.to_string(),
        peers: peers.into_iter().map(|(id, address)| (id, address.to_string())).collect(),
        tls: tls.clone(),
        insecure: args.common.insecure,
        allow_link_local: args.allow_link_local,
        http_url: http_url.clone(),
        cluster_key,
        node_key,
        election_timeout: Duration::from_millis(args.election_timeout_ms),
        snapshot_entries: args.snapshot_entries.into(),
        disk_reserve_bytes: args.disk_reserve_mib.map(|mib| u64::from(mib) << 20),
    };
    let replica = Replica::start(config).await.map_err(Failure::failed)?;
    tracing::info!("replica {} listens on {} and serves {http_url}", args.id, args.listen);
    serve(
        listener,
        replica,
        tickd_gateway::Config {
            admin_token,
            tls,
            requests_per_second: tickd_api::limits::REQUESTS_PER_SECOND,
            pages: tickd_console::pages,
        },
        stop_requests,
    )
    .await
}

/// The usual soft limit is less than the listeners' own, and connections would use up what the disk
/// needs.
fn raise_open_file_limit() {
    if tickd_net::raise_open_file_limit() < OPEN_FILES_MIN {
        tracing::warn!(
            "a replica can need {OPEN_FILES_MIN} open files; raise the limit (ulimit -Hn)"
        );
    }
}

fn check_peers(
    own_id: u64,
    listed: &[(u64, Address)],
) -> Result<BTreeMap<u64, &Address>, PeersError> {
    let mut peers = BTreeMap::new();
    for (id, address) in listed {
        if peers.contains_key(id) {
            return Err(PeersError::RepeatedId(*id));
        }
        if let Some((other, _)) = peers.iter().find(|(_, taken)| **taken == address) {
            return Err(PeersError::SharedAddress(*other, *id, address.clone()));
        }
        peers.insert(*id, address);
    }
    if peers.contains_key(&own_id) { Ok(peers) } else { Err(PeersError::OwnIdMissing(own_id)) }
}

async fn serve(
    listener: TcpListener,
    replica: Replica,
    config: tickd_gateway::Config,
    mut stop_requests: mpsc::Receiver<()>,
) -> Result<(), Failure> {
    let (keep_serving, shutdown) = oneshot::channel::<()>();
    let shutdown = async { shutdown.await.unwrap_or_default() };
    let gateway = tickd_gateway::serve(listener, replica.clone(), config, shutdown);
    tokio::pin!(gateway);
    let stopped = async {
        stop_requests.recv().await;
        tracing::info!("stopping");
        replica.stop().await;
    };
    // The gateway is polled until the replica has handed over, so clients are served meanwhile.
    tokio::select! {
        () = stopped => {}
        fatal = replica.failed() => {
            // sled syncs when it is dropped, and panics if the disk still fails.
            if matches!(fatal, Fatal::Raft(_) | Fatal::Storage(_)) {
                std::mem::forget(replica.clone());
            }
            return Err(Failure::failed(fatal));
        }
        () = &mut gateway => return Ok(()),
    }
    drop(keep_serving);
    gateway.await;
    Ok(())
}
