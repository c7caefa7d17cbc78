//! Nodes in this process, built on the SDK as a service would be.

use std::future::{pending, ready};
use std::sync::Arc;

use tickd_harness::cluster::{Cluster, NODE_KEY};
use tickd_harness::program::wait_until;
use tickd_sdk::{Config, Node};
use tokio::runtime::{Builder, Runtime};

use crate::evidence::{Bystanders, Witness};

/// The handler that notes its start, and does nothing else.
pub(crate) const NOTE: &str = "note";
/// The same for [`Bystanders`].
pub(crate) const BYSTAND: &str = "bystand";
/// The handler that does nothing at all.
pub(crate) const NOTHING: &str = "nothing";

/// Its nodes stop when it is dropped.
pub(crate) struct Service {
    pub(crate) witness: Arc<Witness>,
    pub(crate) bystanders: Arc<Bystanders>,
    _runtime: Runtime,
}

impl Service {
    pub(crate) fn start(cluster: &Cluster, nodes: usize, capacity: u32) -> Service {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let (runtime, witness) = (runtime.expect("a runtime"), Arc::<Witness>::default());
        let bystanders = Arc::<Bystanders>::default();
        // A node has a connection to each replica, and a few files.
        tickd_net::raise_open_file_limit();
        for number in 1..=nodes {
            let name = format!("s{number}");
            let join = cluster.ids().map(|id| cluster.grpc_address(id).to_string());
            let mut config = Config::new(&name, cluster.path(&name), join, NODE_KEY);
            config.capacity = capacity;
            let (witness, bystanders) = (witness.clone(), bystanders.clone());
            let node = Node::new(config).handler(NOTE, move |context| {
                witness.note(&context);
                ready(Ok(()))
            });
            let node = node.handler(NOTHING, |_| ready(Ok(()))).handler(BYSTAND, move |context| {
                bystanders
                    .note(context.job(), context.scheduled_time().try_into().expect("an instant"));
                ready(Ok(()))
            });
            runtime.spawn(async move {
                if let Err(error) = node.run(pending()).await {
                    eprintln!("node {name} has stopped: {error}");
                }
            });
        }
        wait_until("the nodes to be online", || (online(cluster) >= nodes).then_some(()));
        Service { witness, bystanders, _runtime: runtime }
    }
}

pub(crate) fn online(cluster: &Cluster) -> usize {
    cluster.api().list("/v1/nodes").iter().filter(|node| node["state"] == "online").count()
}
