//! `tickd apply`, `diff`, `export` and `validate`: definitions as files.

use std::path::PathBuf;
use std::time::Duration;

use similar::TextDiff;
use tickd_api::document::{Document, to_yaml, write_documents};
use tickd_api::rest::{Change, ChangeKind, ExportQuery};

use super::examples;
use super::files::read_files;
use super::print::{Table, or_dash, print_bytes, print_json, warn};
use super::progress::during;
use super::session::{Connection, Reading, Writing, namespace_or_default};
use crate::failure::Failure;
use crate::format::{Format, print_line};

/// After this the diff of one document is still right, but may not be the shortest.
const DIFF_TIME_MAX: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
struct Files {
    /// A YAML or JSON file, a folder of them, or - for standard input. May be repeated
    #[arg(short = 'f', long = "file", value_name = "FILE|DIR|-", num_args = 1..)]
    paths: Vec<PathBuf>,
    /// The same as -f
    #[arg(value_name = "FILE", required_unless_present = "paths")]
    bare_paths: Vec<PathBuf>,
}

impl Files {
    fn read(self, default_namespace: &str) -> Result<Vec<Document>, Failure> {
        read_files(&[self.bare_paths, self.paths].concat(), default_namespace)
    }
}

/// Create or update all that the files define, or nothing if any of it is wrong
#[derive(clap::Args)]
#[command(after_help = examples(&["apply -f jobs.yaml", "apply -f jobs/ -n prod --dry-run"]))]
pub(crate) struct ApplyArgs {
    #[command(flatten)]
    files: Files,
    /// Only say what would change
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    writing: Writing,
}

/// Show how applying the files would change the cluster; exit 1 if it would
#[derive(clap::Args)]
#[command(after_help = examples(&["diff -f jobs/"]))]
pub(crate) struct DiffArgs {
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    connection: Connection,
}

/// Print every definition, or with -n those of one namespace, as documents to apply
#[derive(clap::Args)]
#[command(after_help = examples(&["export > cluster.yaml", "export -n prod -o json"]))]
pub(crate) struct ExportArgs {
    #[command(flatten)]
    reading: Reading,
}

/// Check files for mistakes (needs no cluster)
#[derive(clap::Args)]
#[command(after_help = examples(&["validate -f jobs/", "validate -f jobs.yaml -o json"]))]
pub(crate) struct ValidateArgs {
    #[command(flatten)]
    files: Files,
    /// The namespace of the apps and jobs that name none [default: default]
    #[arg(short, long, env = "TICKD_NAMESPACE", value_name = "NAME")]
    namespace: Option<String>,
    /// As JSON, the documents are printed whole, with their defaults filled in
    #[arg(short, long, value_name = "table|json", value_enum, default_value_t)]
    #[arg(ignore_case = true, hide_possible_values = true)]
    output: Format,
}

pub(super) async fn apply(args: ApplyArgs) -> Result<(), Failure> {
    let session = args.writing.open()?;
    let documents = args.files.read(&session.namespace)?;
    let applied = if args.dry_run {
        during("comparing", session.client.apply_dry_run(&documents)).await?
    } else {
        during("applying", session.client.apply(&documents, &session.write)).await?
    };
    warn(applied.changes.iter().map(|change| &change.warning));
    let suffix = if applied.dry_run { " (dry run)" } else { "" };
    let line = |change| format!("{} {}{suffix}", title(change), change.change);
    session.print(&applied, applied.changes.iter().map(line).collect::<Vec<_>>().join("\n"))
}

pub(super) async fn diff(args: DiffArgs) -> Result<(), Failure> {
    let session = args.connection.open()?;
    let documents = args.files.read(&session.namespace)?;
    let mut applied = during("comparing", session.client.apply_dry_run(&documents)).await?;
    warn(applied.changes.iter().map(|change| &change.warning));
    applied.changes.retain(|change| change.change != ChangeKind::Unchanged);
    let printed = match session.format {
        Format::Json => print_json(&applied),
        Format::Table => applied.changes.iter().try_for_each(|it| print_bytes(unified_diff(it)?)),
    };
    // The verdict holds even if the reader has closed the pipe.
    match applied.changes.len() {
        0 => printed,
        count => Err(Failure::failed(format_args!(
            "applying would change {count} of {} documents",
            documents.len()
        ))),
    }
}

fn unified_diff(change: &Change) -> Result<String, Failure> {
    let text = |document: &Option<Document>| {
        document.as_ref().map_or(Ok(String::new()), to_yaml).map_err(Failure::failed)
    };
    let (before, after, title) = (text(&change.before)?, text(&change.after)?, title(change));
    Ok(TextDiff::configure()
        .timeout(DIFF_TIME_MAX)
        .diff_lines(&before, &after)
        .unified_diff()
        .header(&format!("{title} (cluster)"), &format!("{title} (files)"))
        .to_string())
}

pub(super) async fn export(args: ExportArgs) -> Result<(), Failure> {
    let namespace = args.reading.connection.namespace.clone().filter(|name| !name.is_empty());
    let session = args.reading.open()?;
    let query = ExportQuery { namespace, consistency: session.consistency };
    let documents = during("exporting", session.client.export(&query)).await?;
    match session.format {
        Format::Json => print_json(&documents),
        Format::Table => print_bytes(write_documents(&documents).map_err(Failure::failed)?),
    }
}

pub(super) fn validate(args: ValidateArgs) -> Result<(), Failure> {
    let documents = args.files.read(&namespace_or_default(args.namespace))?;
    let row = |it: &Document| [it.kind().to_string(), or_dash(it.namespace()), it.name().into()];
    match args.output {
        Format::Json => print_json(&documents),
        Format::Table => {
            print_line(Table::new(["KIND", "NAMESPACE", "NAME"], documents.iter().map(row)))
        }
    }
}

fn title(change: &Change) -> String {
    let noun = change.kind.to_string().to_lowercase();
    match &change.namespace {
        Some(namespace) => format!("{noun} {namespace}/{}", change.name),
        None => format!("{noun} {}", change.name),
    }
}
