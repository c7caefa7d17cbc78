//! Lists a task's files, and fetches them to this machine. Each appears under its name only once it is whole.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use tickd_api::rest::{
    FileQuery, FilesQuery, Output, Page, PageQuery, ResultFile, ShardsQuery, State,
};

use super::output::text_of;
use crate::commands::print::{harmless, note, or_dash};
use crate::commands::session::Session;
use crate::failure::Failure;

/// Where the text goes, if that is all that the task left.
const TEXT_FILE: &str = "result";

async fn files(
    id: &str,
    task: &Option<String>,
    session: &Session,
) -> Result<Page<ResultFile>, Failure> {
    let fetch = async |PageQuery { limit, cursor, consistency }| {
        session
            .client
            .files(id, &FilesQuery { task: task.clone(), limit, cursor, consistency })
            .await
    };
    Ok(session.collect(fetch).await?)
}

pub(super) async fn list(id: &str, task: Option<String>, session: &Session) -> Result<(), Failure> {
    session.print_page(
        &files(id, &task, session).await?,
        ["NAME", "SHARD", "BYTES", "NODE"],
        |file| [file.name.clone(), or_dash(file.shard), file.bytes.to_string(), file.node.clone()],
    )
}

pub(super) async fn fetch(
    id: &str,
    task: Option<String>,
    only: Option<String>,
    output: &Output,
    folder: &Path,
    session: &Session,
) -> Result<(), Failure> {
    let mut paths = Vec::new();
    // By the task's form, and not by which shards have left files, so that scripts can rely on it.
    let second = ShardsQuery {
        task: task.clone(),
        first: Some(1),
        limit: Some(1),
        consistency: session.consistency,
        ..Default::default()
    };
    let mut files = files(id, &task, session).await?.items;
    if let Some(name) = only {
        files.retain(|file| file.name == name);
        if files.is_empty() {
            return Err(Failure::failed(format_args!("there is no file `{}`", harmless(&name))));
        }
    }
    let has_shards = files.iter().any(|file| file.shard.is_some())
        && !session.client.shards(id, &second).await?.items.is_empty();
    for file in files {
        let folder = file
            .shard
            .filter(|_| has_shards)
            .map_or(folder.to_owned(), |it| folder.join(it.to_string()));
        paths.push(download(id, task.clone(), file, &folder, session).await?);
    }
    if paths.is_empty() {
        let (text, path) = (text_of(output)?, folder.join(TEXT_FILE));
        fs::create_dir_all(folder)
            .and_then(|()| fs::write(&path, text))
            .map_err(unwritten(&path))?;
        paths.push(path);
    }
    let paths = Vec::from_iter(paths.iter().map(|path| path.display().to_string()));
    session.print(&serde_json::json!({ "files": paths }), paths.join("\n"))?;
    if output.state == State::Succeeded {
        return Ok(());
    }
    note("These are only what there is so far.");
    Err(Failure::failed(format_args!("{} is {}", harmless(&output.full_name), output.state)))
}

async fn download(
    id: &str,
    task: Option<String>,
    file: ResultFile,
    folder: &Path,
    session: &Session,
) -> Result<PathBuf, Failure> {
    let ResultFile { shard, name, bytes, crc32, node } = file;
    // The name is a node's word, and must not lead out of the folder.
    if Path::new(&name).file_name() != Some(name.as_ref()) {
        return Err(Failure::failed(format_args!(
            "`{}` is not the name of a file",
            harmless(&name)
        )));
    }

    let path = folder.join(&name);
    let mut draft = draft_in(folder).map_err(unwritten(&path))?;
    let query = FileQuery { task, shard, name, consistency: session.consistency };
    let (mut chunks, mut checksum, mut length) =
        (session.client.file(id, &query).await?, crc32fast::Hasher::new(), 0);
    while let Some(chunk) = chunks.next_chunk().await? {
        checksum.update(&chunk);
        length += chunk.len() as u64;
        draft.write_all(&chunk).map_err(unwritten(&path))?;
    }
    if (length, checksum.finalize()) != (bytes, crc32) {
        let (name, node) = (harmless(&query.name), harmless(&node));
        return Err(Failure::failed(format_args!(
            "`{name}` has been damaged on node `{node}`; rerun the task"
        )));
    }
    draft.persist(&path).map_err(|it| unwritten(&path)(it.error))?;
    Ok(path)
}

fn draft_in(folder: &Path) -> io::Result<NamedTempFile> {
    fs::create_dir_all(folder)?;
    tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)
}

fn unwritten(path: &Path) -> impl Fn(io::Error) -> Failure {
    move |error| {
        Failure::failed(format_args!("cannot write {}: {error}", harmless(&path.to_string_lossy())))
    }
}
