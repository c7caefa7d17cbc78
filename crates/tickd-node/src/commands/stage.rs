//! The files and folders through which a command or a container takes part in a parallel job. All of
//! this blocks.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, chown};
use std::path::{Path, PathBuf};

use tickd_proto::{Lease, Product};
use tickd_sdk::exchange::{Exchange, Gathered, Keys, Leavings};

use crate::work_dir::{AttemptFiles, private_temp_dir};

/// Who must be able to use the files.
#[derive(Clone, Copy)]
pub(super) enum User {
    Own,
    Guest {
        uid: u32,
        gid: u32,
    },
    /// Whichever user the image names.
    Container,
}

#[derive(Default)]
pub(super) struct Stage {
    /// Each with the variable that names it.
    pub paths: Vec<(&'static str, PathBuf)>,
    partitions: Option<PathBuf>,
    list: Option<PathBuf>,
    keys: Option<Keys>,
}

impl Stage {
    pub(super) fn furnish(
        lease: &Lease,
        gathered: Gathered,
        files: &mut AttemptFiles,
        user: User,
    ) -> io::Result<Stage> {
        let mut paths = Vec::new();
        let mut add = |variable: &'static str, extension: &str| {
            paths.push((variable, files.add(extension)));
            paths[paths.len() - 1].1.clone()
        };
        let (mut partitions, mut list) = (None, None);
        if let Some(keys) = &gathered.keys {
            user.place(&add("TICKD_KEYS_FILE", "keys"), |path| fs::write(path, keys.listing()))?;
            user.place(&add("TICKD_NODES_FILE", "nodes"), |path| fs::write(path, keys.nodes()))?;
            list = Some(add("TICKD_ASSIGNMENT_FILE", "assignment"));
        } else {
            let out = partitions.insert(add("TICKD_PARTITIONS_OUT", "out"));
            // A job without a parallel task does not pay for a folder that it will hardly use.
            if let Some(stage) = &lease.stage {
                user.place(out, |path| fs::create_dir(path))?;
                list = stage.offer.as_ref().map(|_| add("TICKD_ITEMS_FILE", "items"));
            }
        }
        if let Some(fetched) = &gathered.partitions {
            user.place(&add("TICKD_PARTITIONS_IN", "in"), |path| match user {
                User::Guest { .. } => copy_tree(fetched.path(), path),
                User::Own | User::Container => fs::rename(fetched.path(), path),
            })?;
        }
        if let Some((list, User::Container)) = list.as_ref().zip(Some(user)) {
            // Made here, so that the node can read it whatever the container's umask.
            user.place(list, |path| fs::write(path, ""))?;
        }
        Ok(Stage { paths, partitions, list, keys: gathered.keys })
    }

    /// Fails with the attempt's error.
    pub(super) fn seal(
        &self,
        exchange: &Exchange,
        lease: &Lease,
        owner: Option<u32>,
    ) -> Result<Option<Box<Product>>, String> {
        let leavings =
            Leavings { partitions: self.partitions.as_deref(), list: self.list.as_deref(), owner };
        match &self.keys {
            Some(keys) => exchange.balance_as_assigned(lease, keys, &leavings).map(Some),
            None => exchange.seal(lease, &leavings),
        }
    }
}

impl User {
    fn place(self, path: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
        match self {
            User::Own => make(path),
            User::Container => make(path).and_then(|()| {
                walk(path, &|path, is_folder| {
                    fs::set_permissions(
                        path,
                        Permissions::from_mode(if is_folder { 0o777 } else { 0o666 }),
                    )
                })
            }),
            // The guest could put links in the way of whatever is made in its own folder.
            User::Guest { uid, gid } => {
                let workshop = private_temp_dir()?;
                let draft = workshop.path().join("draft");
                make(&draft)?;
                walk(&draft, &|path, _| chown(path, Some(uid), Some(gid)))?;
                fs::rename(draft, path)
            }
        }
    }
}

/// Only for trees that the node has just made.
fn walk(path: &Path, visit: &dyn Fn(&Path, bool) -> io::Result<()>) -> io::Result<()> {
    let is_folder = path.is_dir();
    if is_folder {
        fs::read_dir(path)?.try_for_each(|entry| walk(&entry?.path(), visit))?;
    }
    visit(path, is_folder)
}

fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    if !from.is_dir() {
        return fs::copy(from, to).map(drop);
    }
    fs::create_dir(to)?;
    fs::read_dir(from)?.try_for_each(|entry| {
        let entry = entry?;
        copy_tree(&entry.path(), &to.join(entry.file_name()))
    })
}
