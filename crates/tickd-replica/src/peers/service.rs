//! Answering other replicas.

use std::error::Error;
use std::sync::{Arc, Once};

use futures_util::stream::BoxStream;
use openraft::raft::AppendEntriesRequest;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tickd_proto::peers_server::{self, PeersServer};
use tickd_proto::{
    CatchUpReply, CatchUpRequest, Encoded, HashStatesRequest, HoldPackageReply, HoldPackageRequest,
    MESSAGE_BYTES_MAX, ProbeReply, ProbeRequest, ReadIndexReply, ReadIndexRequest,
    ReadPackageRequest, SnapshotChunk, StateHash,
};
use tickd_store::{RaftTypes, decode};
use tokio::task::spawn_blocking;
use tonic::service::interceptor::InterceptedService;
use tonic::{Request, Response, Status, Streaming};

use super::credentials::Guard;
use super::network::encoded;
use super::snapshot;
use crate::consensus::Raft;
use crate::leader::SubmitError;
use crate::packages::{Chunks, from_wire};
use crate::shared::{Joined, Shared};
use crate::{admin, status, write};

type Answered<T> = Result<Response<T>, Status>;

pub(crate) fn service(shared: Arc<Shared>) -> InterceptedService<PeersServer<Service>, Guard> {
    let guard = Guard::new(shared.peers.clone(), shared.store.clone());
    let server = PeersServer::new(Service(shared)).max_decoding_message_size(MESSAGE_BYTES_MAX);
    InterceptedService::new(server, guard)
}

pub(crate) struct Service(Arc<Shared>);

impl Service {
    /// All but probes need both ends to be in the same cluster.
    fn joined<T>(&self, request: &Request<T>) -> Result<&Joined, Status> {
        let is_fellow = self.0.peers.own().is_fellow(request.metadata());
        let joined = self.0.joined.get().filter(|_| is_fellow);
        joined.ok_or_else(|| Status::failed_precondition("one of the two is in no cluster yet"))
    }

    fn raft<T>(&self, request: &Request<T>) -> Result<&Raft, Status> {
        Ok(self.joined(request)?.consensus.raft())
    }
}

#[tonic::async_trait]
impl peers_server::Peers for Service {
    async fn probe(&self, _: Request<ProbeRequest>) -> Answered<ProbeReply> {
        Ok(Response::new(status::own_reply(&self.0)))
    }

    async fn drill(&self, request: Request<Encoded>) -> Answered<Encoded> {
        self.joined(&request)?;
        let health = crate::drills::answer(&self.0, parse(&request.get_ref().value)?).await;
        Ok(Response::new(encoded(&health)))
    }

    async fn append(&self, request: Request<Encoded>) -> Answered<Encoded> {
        let consensus = &self.joined(&request)?.consensus;
        let append: AppendEntriesRequest<RaftTypes> = parse(&request.into_inner().value)?;
        consensus.hear(&append.vote);
        answer(consensus.raft().append_entries(append).await)
    }

    async fn pre_vote(&self, request: Request<Encoded>) -> Answered<Encoded> {
        answer(self.raft(&request)?.pre_vote(parse(&request.get_ref().value)?).await)
    }

    async fn vote(&self, request: Request<Encoded>) -> Answered<Encoded> {
        answer(self.raft(&request)?.vote(parse(&request.get_ref().value)?).await)
    }

    async fn transfer_leader(&self, request: Request<Encoded>) -> Answered<Encoded> {
        answer(self.raft(&request)?.handle_transfer_leader(parse(&request.get_ref().value)?).await)
    }

    async fn install_snapshot(
        &self,
        request: Request<Streaming<SnapshotChunk>>,
    ) -> Answered<Encoded> {
        let raft = self.raft(&request)?;
        let (vote, snapshot) = snapshot::receive(&self.0, request.into_inner()).await?;
        tracing::info!("received a snapshot from replica {}", vote.leader_id().voted_for);
        answer(raft.install_full_snapshot(vote, snapshot).await)
    }

    async fn read_index(&self, request: Request<ReadIndexRequest>) -> Answered<ReadIndexReply> {
        let confirmed = self.joined(&request)?.consensus.confirm().await;
        let (_, index) = confirmed.ok_or_else(not_leader)?;
        Ok(Response::new(ReadIndexReply { index }))
    }

    async fn administer(&self, request: Request<Encoded>) -> Answered<Encoded> {
        let (joined, order) = (self.joined(&request)?, parse(&request.get_ref().value)?);
        Ok(Response::new(Encoded { value: admin::carry_out(&self.0, joined, order).await }))
    }

    async fn catch_up(&self, request: Request<CatchUpRequest>) -> Answered<CatchUpReply> {
        self.joined(&request)?;
        let reached = self.0.store.read(request.get_ref().index).await;
        reached.map_err(|error| Status::unavailable(error.to_string()))?;
        self.0.depot.await_all(&request.get_ref().packages).await?;
        Ok(Response::new(CatchUpReply {}))
    }

    async fn hold_package(
        &self,
        request: Request<HoldPackageRequest>,
    ) -> Answered<HoldPackageReply> {
        let consensus = &self.joined(&request)?.consensus;
        let HoldPackageRequest { hash, holder } = request.into_inner();
        self.0
            .depot
            .hold(consensus, from_wire(&hash)?, holder)
            .await
            .map_err(Status::unavailable)?;
        Ok(Response::new(HoldPackageReply {}))
    }

    type ReadPackageStream = Chunks;

    async fn read_package(&self, request: Request<ReadPackageRequest>) -> Answered<Chunks> {
        self.joined(&request)?;
        self.0.depot.send(from_wire(&request.get_ref().hash)?).await.map(Response::new)
    }

    type HashStatesStream = BoxStream<'static, Result<StateHash, Status>>;

    async fn hash_states(
        &self,
        request: Request<HashStatesRequest>,
    ) -> Answered<Self::HashStatesStream> {
        self.joined(&request)?;
        Ok(Response::new(admin::state_hashes(&self.0.store)))
    }

    async fn forward(&self, request: Request<Encoded>) -> Answered<Encoded> {
        let joined = self.joined(&request)?;
        let parsing = spawn_blocking(move || parse(&request.get_ref().value));
        let request = parsing.await.map_err(|_| not_leader())??;
        match write::submit(joined, request).await {
            Ok(answered) => Ok(Response::new(encoded(&answered))),
            Err(SubmitError::NotLeader) => Err(not_leader()),
            Err(SubmitError::OutcomeUnknown) => Err(Status::unknown("the outcome is unknown")),
        }
    }
}

pub(super) fn parse<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Status> {
    decode(bytes).map_err(|error| {
        // Its sender takes this replica for unreachable, and tries again many times a second.
        static SAID: Once = Once::new();
        SAID.call_once(|| tracing::error!("cannot read what another replica sent: {error}"));
        Status::invalid_argument(error.to_string())
    })
}

/// These calls fail only when Raft has stopped.
fn answer(response: Result<impl Serialize, impl Error>) -> Answered<Encoded> {
    let response = response.map_err(|error| Status::unavailable(error.to_string()))?;
    Ok(Response::new(encoded(&response)))
}

fn not_leader() -> Status {
    Status::failed_precondition("this replica does not lead a quorum")
}
