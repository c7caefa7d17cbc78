//! Orders about the cluster as a whole.

use reqwest::Method;
use tickd_api::rest::{
    AddReplica, Cluster, Resealed, Transfer, Transferred, Upgraded, Verification,
};

use crate::route::Route;
use crate::{Client, Error, WriteOptions};

impl Client {
    pub async fn set_cluster_paused(
        &self,
        paused: bool,
        options: &WriteOptions,
    ) -> Result<Cluster, Error> {
        self.act(Route::v1("cluster").then(if paused { "pause" } else { "resume" }), options).await
    }

    /// Makes `to` the leader, or else the fittest follower. Returns once it serves.
    pub async fn transfer(
        &self,
        to: Option<u64>,
        options: &WriteOptions,
    ) -> Result<Transferred, Error> {
        let route = Route::v1("cluster").then("transfer");
        let mut transfer = Transfer::default();
        transfer.to = to;
        self.write(Method::POST, route, &transfer, options).await
    }

    /// Returns once it is a learner. [`Self::cluster`] shows when it has become a voter.
    pub async fn add_replica(
        &self,
        replica: &AddReplica,
        options: &WriteOptions,
    ) -> Result<Cluster, Error> {
        self.write(Method::POST, Route::v1("cluster").then("replicas"), replica, options).await
    }

    pub async fn remove_replica(&self, id: u64, options: &WriteOptions) -> Result<(), Error> {
        self.delete(Route::v1("cluster").then("replicas").then(&id.to_string()), None, options)
            .await
    }

    /// Fails unless every replica knows the newest cluster version that any of them knows.
    pub async fn upgrade(&self, options: &WriteOptions) -> Result<Upgraded, Error> {
        self.act(Route::v1("cluster").then("upgrade"), options).await
    }

    /// Seals stored secrets and nodes' keys again, under the first of the replicas' cluster keys.
    pub async fn reseal(&self, options: &WriteOptions) -> Result<Resealed, Error> {
        self.act(Route::v1("cluster").then("reseal"), options).await
    }

    /// A difference between the replicas is a result, not an error.
    pub async fn verify(&self) -> Result<Verification, Error> {
        self.read(Method::POST, Route::v1("cluster").then("verify"), |request| request).await
    }
}
