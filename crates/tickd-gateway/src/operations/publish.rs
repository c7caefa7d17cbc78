//! Publishing a package. All that can be wrong with it is found before its bytes go to any other
//! replica, and again by the command itself.

use std::fmt::Display;
use std::io::Write as _;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use tickd_api::check_name;
use tickd_api::document::{Document, Job, Manifest, read_manifest, read_manifest_heading};
use tickd_api::limits::FILE_BYTES_MAX;
use tickd_api::rest::{Code, PublishQuery, Published, ReportRejection};
use tickd_core::access::{Role, Verb};
use tickd_core::package::{Contents, PackageCommand, PackageHash, Publication};
use tickd_core::{Command, Key, Name, Put, Reply, Resource, query};
use tickd_package::{ARCHIVE_BYTES_MAX, Listing, MANIFEST, PackageError};
use tickd_replica::{ArchiveDraft, ArchiveError, StagedArchive};
use tokio::time::timeout;

use super::gate::{Intent, Sight};
use super::{LINEARIZABLE, Operations, Precondition, Write, blocking, documents, now};
use crate::convert;
use crate::error::Error;

/// The longest wait for more of an archive.
const SILENCE_MAX: Duration = Duration::from_secs(60);

/// An archive as it was sent, or why it could not be taken.
pub struct Received(Result<StagedArchive, Error>);

impl Received {
    /// Tells one upload from another.
    pub(crate) fn digest(&self) -> &[u8] {
        self.0.as_ref().map_or(&[], |archive| &archive.hash.0)
    }
}

/// The jobs of a manifest.
#[derive(Default)]
pub(super) struct Carried {
    documents: Vec<Document>,
    pub(super) puts: Vec<Put>,
}

impl Operations {
    /// Reads to the end even after a failure, since a client that is still sending would miss the
    /// answer. Only the limit cuts it short. The name in `package` is empty if it is not known yet.
    pub async fn receive_package(
        &self,
        package: Key,
        announced_bytes: u64,
        chunks: impl Stream<Item = Result<Bytes, impl Display>>,
    ) -> Result<Received, Error> {
        if announced_bytes > ARCHIVE_BYTES_MAX {
            return Ok(Received(Err(PackageError::TooLarge.into())));
        }
        let intent = Intent::On(Resource::Package(package), Verb::Edit("publish"));
        let mut draft = match self.permit(intent).await {
            Ok(()) => self.replica.draft_archive().await.map_err(Error::from),
            Err(refusal) => Err(refusal),
        };
        let (mut chunks, mut bytes) = (pin!(chunks), 0);
        let unreadable = |cause| Error::Unreadable { part: "body", cause };
        loop {
            let chunk = match timeout(SILENCE_MAX, chunks.next()).await {
                Ok(Some(chunk)) => chunk.map_err(|error| unreadable(error.to_string()))?,
                Ok(None) => return Ok(Received(draft.map(ArchiveDraft::finish))),
                Err(_) => return Err(Error::SlowBody(SILENCE_MAX.as_secs())),
            };
            bytes += chunk.len() as u64;
            if bytes > ARCHIVE_BYTES_MAX {
                return Ok(Received(Err(PackageError::TooLarge.into())));
            }
            if let Ok(open) = draft {
                draft = self.append(open, chunk).await;
            }
        }
    }

    async fn append(&self, mut draft: ArchiveDraft, chunk: Bytes) -> Result<ArchiveDraft, Error> {
        self.replica.check_room()?;
        blocking(move || {
            draft.write_all(&chunk).map_err(ArchiveError::Disk)?;
            Ok(draft)
        })
        .await
    }

    /// `name`, if it is given, must be that in the manifest. A rejection is recorded.
    pub async fn publish_package(
        &self,
        write: Write,
        namespace: Name,
        name: Option<Name>,
        query: PublishQuery,
        received: Received,
    ) -> Result<Published, Error> {
        name.as_deref().map(check_name).transpose()?;
        let package = name.as_ref().map(Name::to_string);
        let mut report = ReportRejection { package, ..ReportRejection::default() };
        let published = self.publish(&write, &namespace, &query, received, &mut report).await;
        if let Err(error) = &published
            && !query.dry_run
            && is_rejection(error)
        {
            report.error = error.to_string();
            // A repeat of the publish is not recorded again.
            let noting = self.repeatable(Write::new(Precondition::None), &write.id.key, &[]);
            if let Err(error) = self.note_rejected_publish(noting, namespace, report).await {
                tracing::warn!("a publish was rejected, and that could not be recorded: {error}");
            }
        }
        published
    }

    /// Fills in `report` as it learns what is being published.
    async fn publish(
        &self,
        write: &Write,
        namespace: &Name,
        query: &PublishQuery,
        Received(sent): Received,
        report: &mut ReportRejection,
    ) -> Result<Published, Error> {
        let sent = sent?;
        let path = sent.path().to_owned();
        let (listing, heading) = blocking(move || {
            let listing = Listing::of_archive(&path)?;
            let heading = read_manifest_heading(&listing.manifest(FILE_BYTES_MAX)?);
            Ok((listing, heading))
        })
        .await?;
        (report.version, report.alert) = (heading.version, heading.alert);
        if let Some(found) = heading.name {
            let expected = report.package.get_or_insert_with(|| found.clone());
            if *expected != found {
                return Err(Error::OtherPackage { found, expected: expected.clone() });
            }
        }
        let (draft, within) = (self.replica.draft_archive().await?, namespace.clone());
        let (key, version, archive, carried) =
            blocking(move || repack(&listing, within, draft)).await?;
        drop(sent);

        let state = self.view(Sight::Own(Role::Editor), LINEARIZABLE).await?.state;
        let expected = match write.precondition {
            Precondition::None => None,
            Precondition::Revision(revision) => Some(revision),
            Precondition::Exists => {
                let absent = |_| Error::Absent(Resource::Package(key.clone()));
                Some(state.packages().get(&key).map_err(absent)?.revision)
            }
        };
        let (number, hash, jobs) = (version.version.clone(), version.hash, carried.puts.clone());
        let command = PackageCommand::Publish { package: key.clone(), version, jobs, expected };
        let mut request = self.request(write, Command::Package(command));
        if !query.dry_run {
            request = self.admit(request).await?;
        }
        let rehearsed = request.clone();
        let mut reply = blocking(move || Ok(query::dry_run(&state, rehearsed, now()).1?)).await?;
        if !query.dry_run {
            reply = self.replica.write_with(&[Arc::new(archive)], request).await?;
        }
        Ok(Published { dry_run: query.dry_run, ..carried.published(&key, &number, hash, reply)? })
    }
}

/// Writes the archive by which the package is known, whichever `tar` made the one that was sent.
fn repack(
    listing: &Listing,
    namespace: Name,
    mut draft: ArchiveDraft,
) -> Result<(Key, Box<Publication>, StagedArchive, Carried), Error> {
    let Manifest { name, version, description, alert, jobs } = manifest_of(listing, &namespace)?;
    listing.pack(&mut draft)?;
    let archive = draft.finish();
    let (files, bytes) = (listing.files(), listing.bytes());
    let publication = Publication {
        version: version.into(),
        hash: archive.hash,
        contents: Contents { description, files, bytes, jobs: jobs.len() },
        alert: alert.map(Name::from),
    };
    Ok((Key::new(namespace, name), Box::new(publication), archive, Carried::of(jobs)?))
}

pub(super) fn manifest_of(listing: &Listing, namespace: &str) -> Result<Manifest, Error> {
    Ok(read_manifest(MANIFEST, &listing.manifest(FILE_BYTES_MAX)?, namespace)?)
}

/// As opposed to a cluster that could not answer, or a request that was sent wrongly.
fn is_rejection(error: &Error) -> bool {
    let code = error.code();
    matches!(code.status(), 409 | 412 | 413 | 422) && code != Code::IdempotencyKeyReused
}

impl Carried {
    pub(super) fn of(jobs: Vec<Job>) -> Result<Carried, Error> {
        let documents = Vec::from_iter(jobs.into_iter().map(Document::Job));
        let puts = convert::stored::puts(&documents)?;
        Ok(Carried { documents, puts })
    }

    pub(super) fn published(
        &self,
        key: &Key,
        version: &Name,
        hash: PackageHash,
        reply: Reply,
    ) -> Result<Published, Error> {
        let mut changes = documents::changes(reply)?.into_iter();
        let own = changes.next().ok_or(Error::UnexpectedReply)?;
        Ok(Published {
            dry_run: false,
            name: key.name.to_string(),
            namespace: key.namespace.to_string(),
            version: version.to_string(),
            hash: hash.to_string(),
            change: documents::change_kind(own.kind),
            revision: own.revision.0,
            jobs: self.documents.iter().zip(changes).map(documents::change).collect(),
        })
    }
}
