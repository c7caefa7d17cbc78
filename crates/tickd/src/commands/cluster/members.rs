//! `tickd cluster add` and `remove`.

use std::time::{Duration, Instant};

use serde_json::json;
use tickd_api::rest::{AddReplica, ReadQuery, Role};

use crate::commands::print::note;
use crate::commands::progress::Progress;
use crate::commands::session::Session;
use crate::failure::Failure;

const LOOK_EVERY: Duration = Duration::from_millis(200);
/// Catching up may take any time, as long as the learner is there.
const SILENCE_MAX: Duration = Duration::from_secs(60);

pub(super) async fn add(replica: AddReplica, session: &Session) -> Result<(), Failure> {
    let id = replica.id;
    let mut cluster = session.client.add_replica(&replica, &session.write).await?;
    note(format_args!("waiting for replica {id} to catch up; it goes on if you stop waiting"));
    let (mut seen_at, progress) = (Instant::now(), Progress::start("connecting"));
    loop {
        match cluster.replicas.iter().find(|replica| replica.id == id) {
            Some(replica) if replica.voter => break,
            Some(replica) if replica.role != Role::Unreachable && cluster.leader.is_some() => {
                seen_at = Instant::now();
                replica.lag.inspect(|lag| progress.say(format_args!("{lag} entries behind")));
            }
            _ if seen_at.elapsed() > SILENCE_MAX => {
                return Err(Failure::failed(format_args!(
                    "replica {id} is not catching up; see its log and `tickd cluster status`, or \
                     take it out with `tickd cluster remove {id}`"
                )));
            }
            _ => {}
        }
        tokio::time::sleep(LOOK_EVERY).await;
        cluster = session.client.cluster(&ReadQuery::default()).await?;
    }
    progress.end();
    let voters = cluster.replicas.iter().filter(|replica| replica.voter).count();
    session
        .print(&cluster, format_args!("replica {id} has caught up, and is one of {voters} voters"))
}

pub(super) async fn remove(id: u64, session: &Session) -> Result<(), Failure> {
    session.client.remove_replica(id, &session.write).await?;
    session.print(&json!({ "removed": id }), format_args!("replica {id} has been removed"))
}
