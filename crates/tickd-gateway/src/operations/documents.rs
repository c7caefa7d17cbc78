//! Documents of any kind: applying many, and saving one.

use bytes::Bytes;
use tickd_api::check_name;
use tickd_api::document::{DEFAULT_NAMESPACE, Document, Mistakes, read_documents};
use tickd_api::rest::{self, Applied, ApplyQuery};
use tickd_core::access::{Deed, Role, Verb};
use tickd_core::{Change, ChangeKind, Command, Key, Put, Reply, Request, Resource, State, query};

use super::gate::{Intent, Sight};
use super::{LINEARIZABLE, Operations, Precondition, Write, blocking, calendars, now};
use crate::convert;
use crate::error::Error;

/// What mistakes call the file that they are in.
pub(super) const BODY: &str = "body";

/// A resource as a PUT left it.
pub struct Saved<T> {
    pub resource: T,
    pub(crate) created: bool,
}

impl Operations {
    pub async fn apply(
        &self,
        write: Write,
        query: ApplyQuery,
        text: Bytes,
    ) -> Result<Applied, Error> {
        let namespace = query.namespace.unwrap_or_else(|| DEFAULT_NAMESPACE.to_owned());
        let parsing = blocking(move || parse(&text, &namespace));
        if query.dry_run {
            self.require_own(Role::Editor)?;
            let (documents, command) = parsing.await?;
            let request = self.request(&Write::new(Precondition::None), command);
            let preview = move |view: &_| preview(view, &documents, request);
            return self.read(Sight::Own(Role::Editor), LINEARIZABLE, preview).await;
        }
        let intent = Deed::new("documents.apply", Role::Editor, self.rights.scope().clone(), "");
        let (documents, command) = self.prepare(Intent::Given(intent), parsing).await?;
        let changes = changes(self.write(&write, command).await?)?;
        let mut changes: Vec<_> = documents.iter().zip(changes).map(change).collect();
        if documents.iter().any(|document| calendars::concerned_by(document).is_some()) {
            let warned = move |view: &tickd_replica::View| {
                for (change, document) in changes.iter_mut().zip(&documents) {
                    change.warning = calendars::warning_for(&view.state, document);
                }
                Ok(changes)
            };
            changes = self.read_back(warned).await?;
        }
        Ok(Applied { dry_run: false, changes })
    }

    /// Applies the one document that `read` gives, and says whether that created `resource`.
    pub(super) async fn save(
        &self,
        write: &Write,
        resource: Resource,
        read: impl FnOnce() -> Result<Document, Mistakes> + Send + 'static,
    ) -> Result<bool, Error> {
        let parsing = blocking(move || Ok(convert::stored::document(&read()?)?));
        let document = self.prepare(Intent::On(resource.clone(), Verb::PUT), parsing).await?;
        let command = move |expected| Command::Apply(vec![Put { document, expected }]);
        created(self.write_if_matched(write, resource, Verb::PUT, command).await?)
    }
}

/// Whether the one change in `reply` created something.
pub(super) fn created(reply: Reply) -> Result<bool, Error> {
    Ok(changes(reply)?.iter().any(|change| change.kind == ChangeKind::Created))
}

pub(super) fn changes(reply: Reply) -> Result<Vec<Change>, Error> {
    match reply {
        Reply::Applied(changes) => Ok(changes),
        _ => Err(Error::UnexpectedReply),
    }
}

fn parse(text: &[u8], namespace: &str) -> Result<(Vec<Document>, Command), Error> {
    check_name(namespace)?;
    let documents = read_documents(BODY, text, namespace)?;
    let puts = convert::stored::puts(&documents)?;
    Ok((documents, Command::Apply(puts)))
}

fn preview(
    view: &tickd_replica::View,
    documents: &[Document],
    request: Request,
) -> Result<Applied, Error> {
    let (after, answer) = query::dry_run(&view.state, request, now());
    let compared = |(document, outcome)| rest::Change {
        before: exported(&view.state, document),
        after: exported(&after, document),
        warning: calendars::warning_for(&after, document),
        ..change((document, outcome))
    };
    let changes = documents.iter().zip(changes(answer?)?).map(compared).collect();
    Ok(Applied { dry_run: true, changes })
}

pub(super) fn change((document, change): (&Document, Change)) -> rest::Change {
    rest::Change {
        kind: document.kind(),
        namespace: document.namespace().map(str::to_owned),
        name: document.name().to_owned(),
        change: change_kind(change.kind),
        revision: change.revision.0,
        warning: None,
        before: None,
        after: None,
    }
}

pub(super) fn change_kind(kind: ChangeKind) -> rest::ChangeKind {
    match kind {
        ChangeKind::Created => rest::ChangeKind::Created,
        ChangeKind::Updated => rest::ChangeKind::Updated,
        ChangeKind::Unchanged => rest::ChangeKind::Unchanged,
    }
}

/// What `state` holds under the name of `document`.
fn exported(state: &State, document: &Document) -> Option<Document> {
    use convert::document::{app, calendar, job, namespace, node};
    let name = document.name();
    let key = Key::new(document.namespace().unwrap_or_default(), name);
    Some(match document {
        Document::Namespace(_) => Document::Namespace(namespace(name, state.namespace(name).ok()?)),
        Document::Node(_) => Document::Node(node(name, state.node(name).ok()?)),
        Document::App(_) => Document::App(app(&key, state.app(&key).ok()?)),
        Document::Calendar(_) => Document::Calendar(calendar(&key, state.calendar(&key).ok()?)),
        Document::Channel(_) => {
            Document::Channel(convert::alert::channel(&key, state.alerts().channel(&key).ok()?))
        }
        Document::Job(_) => Document::Job(job(state.job(&key).ok()?)),
    })
}
