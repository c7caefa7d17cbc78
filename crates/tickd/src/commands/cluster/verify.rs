//! `tickd cluster verify`.

use tickd_api::rest::{ReplicaHash, Verification};

use crate::commands::print::{Table, or_dash};
use crate::commands::progress::during;
use crate::commands::session::Session;
use crate::failure::Failure;

pub(super) async fn compare(session: &Session) -> Result<(), Failure> {
    let found = during("hashing each replica's state", session.client.verify()).await?;
    let row = |replica: &ReplicaHash| [replica.id.to_string(), or_dash(replica.hash.as_ref())];
    let table = Table::new(["REPLICA", "HASH"], found.replicas.iter().map(row));
    let verdict = if found.agreed { "all agree" } else { "not all agree" };
    let text = format_args!("{table}\n\n{verdict} at log index {}", found.index);
    let printed = session.print(&found, text);
    if found.agreed { printed } else { Err(Failure::failed(complaints(&found))) }
}

fn complaints(found: &Verification) -> String {
    let complaint = |ReplicaHash { id, hash }: &ReplicaHash| match hash {
        None => Some(format!("replica {id} gave no hash: it is down, or far behind")),
        Some(_) if found.differing.contains(id) => {
            Some(format!("the state of replica {id} differs from the others'"))
        }
        Some(_) => None,
    };
    found.replicas.iter().filter_map(complaint).collect::<Vec<_>>().join("; ")
}
