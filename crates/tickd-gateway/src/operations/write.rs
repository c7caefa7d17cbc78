//! Sending a command so that it takes effect once, and only on the revision that its sender saw.

use std::ops::ControlFlow;

use ring::digest::{Context, Digest, SHA256};
use tickd_core::access::Verb;
use tickd_core::{Command, Reply, Request, RequestId, Resource, Revision, State};
use tickd_replica::View;

use super::Operations;
use super::gate::Intent;
use crate::error::Error;

/// The terms of a change.
#[derive(Clone, Copy)]
pub struct Write {
    pub(super) id: RequestId,
    pub(super) precondition: Precondition,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Precondition {
    None,
    Exists,
    /// Revision 0 is that of something which does not exist.
    Revision(Revision),
}

impl Write {
    /// A write that repeats no earlier one.
    pub fn new(precondition: Precondition) -> Write {
        let mut key = [0; 16];
        getrandom::fill(&mut key).expect("the operating system supplies random bytes");
        Write { id: RequestId { key, fingerprint: key }, precondition }
    }

    /// For a change to something that has no revision to compare.
    pub(super) fn refuse_precondition(&self) -> Result<(), Error> {
        match self.precondition {
            Precondition::None => Ok(()),
            Precondition::Exists | Precondition::Revision(_) => Err(Error::NoRevision),
        }
    }
}

impl Operations {
    /// Makes `write` a repeat of any recent one that the same caller sent with `key`. `asked` is
    /// all that sets one request apart from another.
    pub fn repeatable(&self, write: Write, key: &[u8], asked: &[&[u8]]) -> Write {
        // Not by the actor, since two tokens may have one name.
        let caller = serde_json::to_vec(&self.rights.caller).expect("a caller is plain data");
        let key = digest_parts(&[&caller, key]);
        Write { id: self.replica.request_id(key.as_ref(), digest_parts(asked).as_ref()), ..write }
    }

    pub(super) fn request(&self, write: &Write, command: Command) -> Request {
        let (caller, actor) = (self.rights.caller, self.rights.actor.clone());
        Request { id: write.id, caller, actor, command }
    }

    pub(super) async fn write(&self, write: &Write, command: Command) -> Result<Reply, Error> {
        let request = self.admit(self.request(write, command)).await?;
        Ok(self.replica.write(request).await?)
    }

    /// Sends a command that is made from what the cluster holds now. A repeat gets its first answer
    /// without `decide`, since the first may have removed the very thing that `decide` looks for.
    pub(super) async fn decide_and_write(
        &self,
        write: &Write,
        intent: Intent,
        decide: impl FnOnce(&View) -> Result<Command, Error> + Send + 'static,
    ) -> Result<Reply, Error> {
        let id = write.id;
        let next = self.prepare_from_state(intent, move |view| match view.state.recall(&id) {
            Some(answer) => Ok(ControlFlow::Break(answer)),
            None => decide(view).map(ControlFlow::Continue),
        });
        match next.await? {
            ControlFlow::Break(answer) => Ok(answer?),
            ControlFlow::Continue(command) => self.write(write, command).await,
        }
    }

    /// Sends a command that carries the revision at which the precondition wants `resource`.
    pub(super) async fn write_if_matched(
        &self,
        write: &Write,
        resource: Resource,
        verb: Verb,
        command: impl FnOnce(Option<Revision>) -> Command + Send + 'static,
    ) -> Result<Reply, Error> {
        match write.precondition {
            Precondition::None => self.write(write, command(None)).await,
            Precondition::Revision(expected) => self.write(write, command(Some(expected))).await,
            Precondition::Exists => {
                let intent = Intent::On(resource.clone(), verb);
                let decide = move |view: &View| match revision_of(&view.state, &resource) {
                    Some(current) => Ok(command(Some(current))),
                    None => Err(Error::Absent(resource)),
                };
                self.decide_and_write(write, intent, decide).await
            }
        }
    }
}

fn digest_parts(parts: &[&[u8]]) -> Digest {
    let mut digest = Context::new(&SHA256);
    for part in parts {
        digest.update(&(part.len() as u64).to_be_bytes());
        digest.update(part);
    }
    digest.finish()
}

fn revision_of(state: &State, resource: &Resource) -> Option<Revision> {
    match resource {
        Resource::Namespace(name) => Some(state.namespace(name).ok()?.revision),
        Resource::Node(name) => Some(state.node(name).ok()?.revision),
        Resource::App(app) => Some(state.app(app).ok()?.revision),
        Resource::Calendar(calendar) => Some(state.calendar(calendar).ok()?.revision),
        Resource::Job(job) => Some(state.job(job).ok()?.revision),
        Resource::Channel(channel) => Some(state.alerts().channel(channel).ok()?.revision),
        Resource::Secret(secret) => {
            Some(state.namespace(&secret.namespace).ok()?.secrets.get(&secret.name)?.revision)
        }
        Resource::Package(package) | Resource::PackageVersion(package, _) => {
            Some(state.packages().get(package).ok()?.revision)
        }
        Resource::Task(..) | Resource::Value(..) | Resource::Run(_) | Resource::Token(_) => None,
    }
}
