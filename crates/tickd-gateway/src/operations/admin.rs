//! Orders about the cluster as a whole.

use tickd_api::excerpt;
use tickd_api::rest::{
    AddReplica, Cluster, ReplicaHash, Transfer, Transferred, Upgraded, Verification,
};
use tickd_core::Command;
use tickd_core::access::{AuditOutcome, Deed, Role, Scope};

use super::gate::Intent;
use super::{Operations, Write};
use crate::error::Error;

impl Operations {
    pub async fn set_cluster_paused(&self, write: Write, paused: bool) -> Result<Cluster, Error> {
        self.write(&write, Command::SetClusterPaused { paused }).await?;
        self.read_back(|_| Ok(())).await?;
        Ok(self.cluster())
    }

    pub async fn transfer(&self, Transfer { to }: Transfer) -> Result<Transferred, Error> {
        let deed = Deed::on_cluster("cluster.transfer", "");
        let deed = deed.noting(to.map(|id| format!("to replica {id}")));
        let tickd_replica::Transferred { former_leader, leader, term } =
            self.carry_out(deed, async { Ok(self.replica.transfer(to).await?) }).await?;
        Ok(Transferred { former_leader, leader, term })
    }

    pub(crate) async fn add_replica(&self, replica: AddReplica) -> Result<Cluster, Error> {
        let (id, address) = (replica.id, replica.address.trim().to_owned());
        let deed = Deed::on_cluster("replica.add", id).noting(format!("at {}", excerpt(&address)));
        self.carry_out(deed, async { Ok(self.replica.add(id, address).await?) }).await?;
        Ok(self.cluster())
    }

    pub(crate) async fn remove_replica(&self, write: Write, id: u64) -> Result<(), Error> {
        write.refuse_precondition()?;
        let deed = Deed::on_cluster("replica.remove", id);
        let removing = async { Ok(self.replica.remove(id).await?) };
        if id != self.replica.id() {
            return self.carry_out(deed, removing).await;
        }
        let announced = async {
            let why = "the replica was asked to remove itself, and records only a failure";
            self.note(deed.clone(), AuditOutcome::Unknown(why.to_owned())).await;
            removing.await
        };
        self.prepare(Intent::Given(deed.clone()), announced).await
    }

    pub(crate) async fn upgrade(&self, write: Write) -> Result<Upgraded, Error> {
        let asking = async { Ok(self.replica.version_known_to_all().await?) };
        let version = self.prepare(Intent::on_cluster("cluster.upgrade"), asking).await?;
        let former_version = self.replica.cluster().version;
        self.write(&write, Command::Upgrade { version }).await?;
        Ok(Upgraded { former_version, version })
    }

    pub(crate) async fn verify(&self) -> Result<Verification, Error> {
        self.rights.require(Role::Admin, &Scope::Cluster, "it")?;
        let found = self.replica.verify().await?;
        let differing = found.odd_ones();
        Ok(Verification {
            index: found.index,
            agreed: differing.is_empty() && found.hashes.values().all(Option::is_some),
            differing,
            replicas: found.hashes.into_iter().map(|(id, hash)| ReplicaHash { id, hash }).collect(),
        })
    }
}
