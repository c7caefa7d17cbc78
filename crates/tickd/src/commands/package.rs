//! `tickd package`.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use tickd_api::document::{read_manifest, read_manifest_heading};
use tickd_api::limits::FILE_BYTES_MAX;
use tickd_api::rest::{
    ChangeKind, PackageResource, PackageVersion, PageQuery, PublishQuery, Published,
    ReportRejection, Rollback,
};
use tickd_package::{Listing as Files, MANIFEST};

use super::backup::size;
use super::examples;
use super::print::{Table, harmless_lines, note, or_dash};
use super::progress::Progress;
use super::session::{Listing, Reading, Replacing, Session, Writing};
use crate::failure::Failure;

/// Enough of a hash to tell versions apart by eye.
const SHORT_HASH: usize = 12;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Publish a folder as a version, make it current, and apply the jobs that it carries
    #[command(after_help = examples(&["package publish ./etl", "package publish ./etl --dry-run"]))]
    Publish {
        /// A folder whose package.yaml gives `name` and `version`
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// Check the manifest, the files and the jobs, and change nothing
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        replacing: Replacing,
    },
    /// List a namespace's packages, each with its current version
    #[command(after_help = examples(&["package list -n prod"]))]
    List(Listing),
    /// Show all the versions of a package
    #[command(after_help = examples(&["package get etl"]))]
    Get {
        /// The package's name
        name: String,
        #[command(flatten)]
        reading: Reading,
    },
    /// Make an earlier version current again, and apply the jobs that it carries
    #[command(after_help = examples(&["package rollback etl", "package rollback etl@1.4.0"]))]
    Rollback {
        /// Without a version, to the one that was published before the current one
        #[arg(value_name = "NAME[@VERSION]")]
        package: String,
        #[command(flatten)]
        writing: Writing,
    },
    /// Delete a version or a whole package, which no job or unfinished run may use
    #[command(after_help = examples(&["package delete etl@1.3.0", "package delete etl"]))]
    Delete {
        /// Without a version, all of them
        #[arg(value_name = "NAME[@VERSION]")]
        package: String,
        #[command(flatten)]
        replacing: Replacing,
    },
    /// List the latest publishes that were rejected, and why
    #[command(after_help = examples(&["package rejected"]))]
    Rejected(Listing),
}

pub(super) async fn run(command: Command) -> Result<(), Failure> {
    match command {
        Command::Publish { folder, dry_run, replacing } => {
            publish(&folder, PublishQuery { dry_run }, &replacing.open()?).await
        }
        Command::List(listing) => list(&listing.open()?).await,
        Command::Get { name, reading } => get(&name, &reading.open()?).await,
        Command::Rollback { package, writing } => roll_back(&package, &writing.open()?).await,
        Command::Delete { package, replacing } => delete(&package, &replacing.open()?).await,
        Command::Rejected(listing) => rejected(&listing.open()?).await,
    }
}

async fn publish(folder: &Path, query: PublishQuery, session: &Session) -> Result<(), Failure> {
    let Session { client, namespace, .. } = session;
    fs::read_dir(folder)
        .map_err(|error| Failure::usage(format_args!("{}: {error}", folder.display())))?;
    let (name, files) = match check(folder, namespace) {
        Ok(checked) => checked,
        Err(error) => {
            let failure = Failure::usage(harmless_lines(&error));
            if !query.dry_run
                && let Err(why) =
                    client.report_rejected_publish(namespace, &report(folder, error)).await
            {
                note(format_args!("warning: the cluster has no record of this rejection: {why}"));
            }
            return Err(failure);
        }
    };
    let progress = Progress::start("packing the files");
    let archive = NamedTempFile::new().map_err(Failure::failed)?;
    files.pack(archive.as_file()).map_err(Failure::failed)?;
    // A wrong token would otherwise show only as an upload that broke off.
    client.packages(namespace, &PageQuery { limit: Some(1), ..PageQuery::default() }).await?;
    progress.say("sending them to a majority of the replicas");
    let published =
        client.publish_package(namespace, &name, archive.path(), &query, &session.write).await?;
    progress.end();
    session.print(&published, describe(&published))
}

/// Finds what needs no cluster to be found, before anything is sent.
fn check(folder: &Path, namespace: &str) -> Result<(String, Files), String> {
    let in_folder = |error| format!("{}: {error}", folder.display());
    let files = Files::of_folder(folder).map_err(in_folder)?;
    let text = files.manifest(FILE_BYTES_MAX).map_err(in_folder)?;
    let manifest = read_manifest(&folder.join(MANIFEST).to_string_lossy(), &text, namespace);
    Ok((manifest.map_err(|mistakes| mistakes.to_string())?.name, files))
}

fn report(folder: &Path, error: String) -> ReportRejection {
    let (path, mut text) = (folder.join(MANIFEST), Vec::new());
    if path.is_file() {
        // Without it, the record says only what went wrong.
        _ = File::open(path).and_then(|it| it.take(FILE_BYTES_MAX as u64).read_to_end(&mut text));
    }
    let heading = read_manifest_heading(&text);
    ReportRejection { package: heading.name, version: heading.version, alert: heading.alert, error }
}

fn describe(published: &Published) -> String {
    let Published { name, namespace, version, hash, .. } = published;
    let suffix = if published.dry_run { " (dry run)" } else { "" };
    let what = match published.change {
        ChangeKind::Created => "published",
        ChangeKind::Updated => "is current again",
        ChangeKind::Unchanged => "unchanged",
    };
    let jobs = published.jobs.iter();
    let jobs = jobs.map(|job| format!("\njob {namespace}/{} {}{suffix}", job.name, job.change));
    let jobs = String::from_iter(jobs);
    format!("package {namespace}/{name}@{version} {what}{suffix}, with the hash {hash}{jobs}")
}

async fn list(session: &Session) -> Result<(), Failure> {
    let fetch = async |query| session.client.packages(&session.namespace, &query).await;
    let headings = ["NAME", "CURRENT", "HASH", "PUBLISHER", "PUBLISHED", "VERSIONS"];
    session.print_page(&session.collect(fetch).await?, headings, |package: &PackageResource| {
        let current = package.current_version();
        [
            package.name.clone(),
            package.current.clone(),
            or_dash(current.map(short_hash)),
            or_dash(current.map(|it| &it.publisher)),
            or_dash(current.map(|it| it.published_at)),
            package.versions.len().to_string(),
        ]
    })
}

async fn get(name: &str, session: &Session) -> Result<(), Failure> {
    let package = session.client.package(&session.namespace, name, &session.read()).await?;
    let headings =
        ["VERSION", "CURRENT", "HASH", "PUBLISHER", "PUBLISHED", "FILES", "SIZE", "DESCRIPTION"];
    let row = |it: &PackageVersion| {
        [
            it.version.clone(),
            or_dash((it.version == package.current).then_some("yes")),
            short_hash(it),
            it.publisher.clone(),
            it.published_at.to_string(),
            it.files.to_string(),
            size(it.bytes),
            or_dash(it.description.as_ref()),
        ]
    };
    session.print(&package, Table::new(headings, package.versions.iter().map(row)))
}

async fn roll_back(package: &str, session: &Session) -> Result<(), Failure> {
    let Session { client, namespace, write, .. } = session;
    let (name, version) = split(package);
    let rollback = Rollback { version: version.map(str::to_owned) };
    let published = client.roll_back_package(namespace, name, &rollback, write).await?;
    session.print(&published, describe(&published))
}

async fn delete(package: &str, session: &Session) -> Result<(), Failure> {
    let (name, version) = split(package);
    session.client.delete_package(&session.namespace, name, version, &session.write).await?;
    session.print_deleted("package", package)
}

async fn rejected(session: &Session) -> Result<(), Failure> {
    let fetch = async |query| session.client.rejected_publishes(&session.namespace, &query).await;
    let headings = ["TIME", "PACKAGE", "VERSION", "PUBLISHER", "ERROR"];
    session.print_page(&session.collect(fetch).await?, headings, |it| {
        let (package, version) = (or_dash(it.package.as_ref()), or_dash(it.version.as_ref()));
        [it.at.to_string(), package, version, it.publisher.clone(), it.error.clone()]
    })
}

fn split(package: &str) -> (&str, Option<&str>) {
    package.split_once('@').map_or((package, None), |(name, version)| (name, Some(version)))
}

fn short_hash(version: &PackageVersion) -> String {
    version.hash.chars().take(SHORT_HASH).collect()
}
