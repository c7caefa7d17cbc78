//! What belongs to the cluster as a whole: its replicas, fences, nodes and documents.

use reqwest::Method;
use tickd_api::document::{Document, Node};
use tickd_api::rest::{
    Applied, AskNodeKey, Cluster, DeleteQuery, ExportQuery, Fence, NodeKey, NodeResource, Page,
    PageQuery, ReadQuery,
};

use crate::route::Route;
use crate::{Client, Error, WriteOptions};

impl Client {
    /// Answers without a quorum too, with no leader.
    pub async fn cluster(&self, query: &ReadQuery) -> Result<Cluster, Error> {
        self.get(Route::v1("cluster"), query).await
    }

    /// Fails with the problem `fenced` unless the token's lease is current.
    pub async fn fence(&self, token: u64) -> Result<Fence, Error> {
        self.read(Method::GET, Route::v1("fences").then(&token.to_string()), |request| request)
            .await
    }

    /// Applies all the documents, or none.
    pub async fn apply(
        &self,
        documents: &[Document],
        options: &WriteOptions,
    ) -> Result<Applied, Error> {
        self.write(Method::POST, Route::v1("apply"), documents, options).await
    }

    /// What [`Self::apply`] would change.
    pub async fn apply_dry_run(&self, documents: &[Document]) -> Result<Applied, Error> {
        let query = [("dry_run", true)];
        self.read(Method::POST, Route::v1("apply"), |request| request.query(&query).json(documents))
            .await
    }

    pub async fn export(&self, query: &ExportQuery) -> Result<Vec<Document>, Error> {
        self.get(Route::v1("export"), query).await
    }

    pub async fn nodes(&self, query: &PageQuery) -> Result<Page<NodeResource>, Error> {
        self.get(Route::v1("nodes"), query).await
    }

    pub async fn node(&self, name: &str, query: &ReadQuery) -> Result<NodeResource, Error> {
        self.get(Route::v1("nodes").then(name), query).await
    }

    /// The node's own key, which is made if it has none.
    pub async fn node_key(
        &self,
        name: &str,
        asked: &AskNodeKey,
        options: &WriteOptions,
    ) -> Result<NodeKey, Error> {
        self.write(Method::POST, Route::v1("nodes").then(name).then("key"), asked, options).await
    }

    pub async fn put_node(
        &self,
        node: &Node,
        options: &WriteOptions,
    ) -> Result<NodeResource, Error> {
        self.write(Method::PUT, Route::v1("nodes").then(&node.name), node, options).await
    }

    pub async fn set_node_disabled(
        &self,
        name: &str,
        disabled: bool,
        options: &WriteOptions,
    ) -> Result<NodeResource, Error> {
        let verb = if disabled { "disable" } else { "enable" };
        self.act(Route::v1("nodes").then(name).then(verb), options).await
    }

    /// Does not wait for the node to be empty.
    pub async fn drain_node(
        &self,
        name: &str,
        options: &WriteOptions,
    ) -> Result<NodeResource, Error> {
        self.act(Route::v1("nodes").then(name).then("drain"), options).await
    }

    pub async fn delete_node(
        &self,
        name: &str,
        query: &DeleteQuery,
        options: &WriteOptions,
    ) -> Result<(), Error> {
        self.delete(Route::v1("nodes").then(name), Some(query), options).await
    }
}
