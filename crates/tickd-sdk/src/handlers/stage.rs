//! A handler's part in a parallel job: its shard, its items and its partitions.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use tickd_proto::{Lease, Product};

use super::Context;
use crate::exchange::{Exchange, Gathered, Leavings, Scratch};

const PARTITIONS: &str = "partitions";
const ITEMS: &str = "items";

/// Which part of a parallel task an attempt is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shard {
    /// From 0.
    pub index: u32,
    pub count: u32,
}

/// All that the producers wrote under one key.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Partition {
    pub key: String,
    /// One from each producer that has the key, in the order of their shards.
    pub files: Vec<PathBuf>,
}

pub(super) struct Stage {
    exchange: Arc<Exchange>,
    item: Option<String>,
    /// `None` once the attempt is over, so that a context which outlives it keeps no files.
    folders: Mutex<Option<Folders>>,
}

struct Folders {
    fetched: Option<Scratch>,
    /// Made when it is first needed.
    written: Option<Scratch>,
}

impl Stage {
    pub(super) fn new(
        exchange: Arc<Exchange>,
        Gathered { item, partitions, .. }: Gathered,
    ) -> Stage {
        Stage {
            exchange,
            item,
            folders: Mutex::new(Some(Folders { fetched: partitions, written: None })),
        }
    }

    pub(super) fn has_files(&self) -> bool {
        self.folders().as_ref().is_some_and(|it| it.fetched.is_some() || it.written.is_some())
    }

    /// Removes the attempt's files, having sealed them if it has succeeded. Blocks if it has any.
    pub(super) fn close(
        &self,
        lease: &Lease,
        has_succeeded: bool,
    ) -> Result<Option<Box<Product>>, String> {
        let folders = self.folders().take();
        let Some(written) = folders.and_then(|it| it.written).filter(|_| has_succeeded) else {
            return Ok(None);
        };
        let [partitions, items] = [PARTITIONS, ITEMS].map(|name| written.path().join(name));
        self.exchange.seal(
            lease,
            &Leavings { partitions: Some(&partitions), list: Some(&items), owner: None },
        )
    }

    fn written(&self, token: u64, name: &str) -> io::Result<PathBuf> {
        let mut folders = self.folders();
        let folders = folders.as_mut().ok_or_else(|| io::Error::other("the attempt is over"))?;
        let written = match &mut folders.written {
            Some(written) => written,
            none => none.insert(self.exchange.store.scratch(token, "out")?),
        };
        Ok(written.path().join(name))
    }

    fn folders(&self) -> MutexGuard<'_, Option<Folders>> {
        self.folders.lock().expect("no holder panics")
    }
}

/// What touches files here blocks, as [`std::fs`] does.
impl Context {
    /// `None` unless the task is parallel.
    pub fn shard(&self) -> Option<Shard> {
        let shard = self.lease().stage.as_ref()?.shard?;
        Some(Shard { index: shard.index, count: shard.count })
    }

    /// What this shard of a `map` is for.
    pub fn item(&self) -> Option<&str> {
        self.stage().item.as_deref()
    }

    /// The outputs of the shards of the parallel upstream task at `path`, in their order. It is
    /// empty if none left one.
    pub fn results(&self, path: &str) -> Vec<Option<String>> {
        let list = self.lease().listed_inputs.get(path);
        list.and_then(|list| serde_json::from_str(list).ok()).unwrap_or_default()
    }

    /// Lists items for the tasks that say `map:` with this one's name. Each call adds to the list.
    ///
    /// # Errors
    /// If an item is blank or has a line break, or the disk refuses it.
    pub fn map(&self, items: impl IntoIterator<Item = impl AsRef<str>>) -> io::Result<()> {
        let path = self.stage().written(self.fencing_token(), ITEMS)?;
        let mut file = BufWriter::new(File::options().append(true).create(true).open(path)?);
        for item in items {
            let item = item.as_ref();
            if item.trim().is_empty() || item.contains(['\n', '\r']) {
                let problem = format!(
                    "an item is one line of text, and `{}` is not",
                    tickd_api::excerpt(item)
                );
                return Err(io::Error::new(ErrorKind::InvalidInput, problem));
            }
            writeln!(file, "{item}")?;
        }
        file.flush()
    }

    /// The folder for one file for each partition key. If no task shuffles them, they are the files
    /// of this task's result, which `tickd run output --to` fetches.
    pub fn partitions_out(&self) -> io::Result<PathBuf> {
        let folder = self.stage().written(self.fencing_token(), PARTITIONS)?;
        fs::create_dir_all(&folder).map(|()| folder)
    }

    /// What a `shuffle` has given to this shard, in order of key. The files go when the attempt ends.
    pub fn partitions_in(&self) -> io::Result<Vec<Partition>> {
        let fetched = self
            .stage()
            .folders()
            .as_ref()
            .and_then(|it| Some(it.fetched.as_ref()?.path().to_owned()));
        let partition = |folder: PathBuf| {
            let mut files = entries(&folder)?;
            // Their names are numbers.
            files.sort_by_key(|file| file.as_os_str().len());
            Ok(Partition {
                key: folder.file_name().unwrap_or_default().to_string_lossy().into(),
                files,
            })
        };
        fetched
            .map_or(Ok(Vec::new()), |folder| entries(&folder)?.into_iter().map(partition).collect())
    }
}

fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}
