//! `tickd backup`.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use tickd_api::rest::{ReadQuery, Restored};
use tickd_client::Client;
use tickd_replica::{BackupError, BackupReader};

use super::examples;
use super::progress::Progress;
use super::session::{Connection, Session, Writing};
use crate::failure::Failure;
use crate::process::read_old_cluster_key;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Save the cluster's definitions, state, secrets, packages and history while it runs
    #[command(after_help = examples(&["backup save tickd.backup"]))]
    Save {
        /// It is replaced only once the backup is whole
        file: PathBuf,
        #[command(flatten)]
        connection: Connection,
    },
    /// Restore a backup into a cluster that has no jobs, and leave the cluster paused
    ///
    /// If the backup holds secrets and the cluster key has changed, set TICKD_OLD_CLUSTER_KEY to
    /// the old one, or TICKD_OLD_CLUSTER_KEY_FILE to a file that holds it.
    #[command(after_help = examples(&["backup restore tickd.backup"]))]
    Restore {
        /// What `tickd backup save` wrote
        file: PathBuf,
        #[command(flatten)]
        writing: Writing,
    },
}

pub(super) async fn run(command: Command) -> Result<(), Failure> {
    match command {
        Command::Save { file, connection } => save(&connection.open()?, &file).await,
        Command::Restore { file, writing } => restore(&writing.open()?, &file).await,
    }
}

async fn save(session: &Session, file: &Path) -> Result<(), Failure> {
    // Renaming would put a plain file in the place of a device or a link.
    if file == Path::new("-") || fs::symlink_metadata(file).is_ok_and(|it| !it.is_file()) {
        return Err(Failure::usage(about(file, "a backup is saved only to a plain file")));
    }
    let folder = file.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let draft = tempfile::Builder::new().prefix(".tickd-backup-").tempfile_in(folder);
    let draft = draft.map_err(|error| {
        Failure::usage(about(folder, format_args!("cannot write in this folder: {}", error.kind())))
    })?;
    let downloaded = tokio::select! {
        downloaded = download(&session.client, &draft, file) => downloaded,
        Ok(()) = tokio::signal::ctrl_c() => Err(Failure::failed("interrupted; nothing was saved")),
    };
    let bytes = downloaded?;
    match BackupReader::open(draft.path()) {
        // A newer cluster's backup is as good, though this tickd cannot check it.
        Ok(_) | Err(BackupError::UnknownFormat(_)) => {}
        Err(error) => return Err(Failure::failed(about(file, error))),
    }
    put_in_place(draft, file, folder).map_err(|error| Failure::failed(about(file, error)))?;
    let saved = serde_json::json!({ "file": file.to_string_lossy(), "bytes": bytes });
    session.print(&saved, format_args!("saved {} ({})", file.display(), size(bytes)))
}

async fn download(client: &Client, draft: &NamedTempFile, file: &Path) -> Result<u64, Failure> {
    let progress = Progress::start("asking for a backup");
    let (mut backup, mut bytes) = (client.save_backup().await?, 0);
    while let Some(chunk) = backup.next_chunk().await? {
        draft.as_file().write_all(&chunk).map_err(|error| Failure::failed(about(file, error)))?;
        bytes += chunk.len() as u64;
        progress.say(format_args!("received {}", size(bytes)));
    }
    Ok(bytes)
}

fn put_in_place(draft: NamedTempFile, file: &Path, folder: &Path) -> io::Result<()> {
    draft.as_file().sync_all()?;
    draft.persist(file)?;
    File::open(folder)?.sync_all()
}

async fn restore(session: &Session, file: &Path) -> Result<(), Failure> {
    let old_key = read_old_cluster_key()?;
    let found = fs::metadata(file).map_err(|error| Failure::usage(about(file, error)))?;
    if !found.is_file() {
        return Err(Failure::usage(about(file, "a backup is restored only from a plain file")));
    }
    match BackupReader::open(file) {
        // Which formats it reads is for the cluster to say.
        Ok(_) | Err(BackupError::UnknownFormat(_)) => {}
        Err(BackupError::Disk(error)) => return Err(Failure::usage(error)),
        Err(error) => return Err(Failure::usage(about(file, error))),
    }
    // A wrong token would otherwise show only as an upload that broke off.
    session.client.cluster(&ReadQuery::default()).await?;
    let total = found.len();
    let line = Progress::start("sending the backup");
    let shown = line.clone();
    let progress = move |sent| match sent < total {
        true => shown.say(format_args!("sent {} of {}", size(sent), size(total))),
        false => shown.say(format_args!("sent {}; restoring", size(total))),
    };
    let restoring =
        session.client.restore_backup(file, old_key.as_deref(), &session.write, progress);
    let restored = restoring.await;
    line.end();
    let restored = restored?;
    session.print(&restored, describe(&restored))
}

fn describe(restored: &Restored) -> String {
    let Restored { saved_at, jobs, secrets, packages, finished_runs, lost_runs } = restored;
    format!(
        "restored the backup of {saved_at}\n\
         jobs           {jobs}\n\
         secrets        {secrets}\n\
         packages       {packages}\n\
         finished runs  {finished_runs}\n\
         lost runs      {lost_runs}\n\n\
         The cluster is paused. Make sure that the old one has stopped, then: tickd cluster resume"
    )
}

pub(super) fn size(bytes: u64) -> String {
    match bytes {
        ..0x10_0000 => format!("{} KiB", bytes.div_ceil(1024)),
        _ => format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20)),
    }
}

fn about(file: &Path, problem: impl Display) -> String {
    format!("{}: {problem}", file.display())
}
