//! Puts an attempt's commands and containers into the folder of its package.

use std::collections::BTreeMap;
use std::error::Error;
use std::os::unix::fs::chown;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use tickd_package::Listing;
use tickd_proto::lease::Work;
use tickd_proto::probe::Test;
use tickd_proto::{Command, Mount, Package, Probe};
use tickd_sdk::exchange::blocking;

use super::account::Account;
use super::attempt::Attempt;
use super::verdict::{self, Verdict};
use crate::packages::Unpacked;
use crate::watchdog::Obstacle;
use crate::work_dir::private_temp_dir;

/// Where the package is inside a container.
const CONTAINER_FOLDER: &str = "/tickd-package";

/// Keeps the attempt's package in place.
pub(super) struct Installed {
    _unpacked: Unpacked,
    /// Another user has no way into the data folder, and gets a copy of its own.
    copy: Option<TempDir>,
}

impl Attempt {
    /// Fails with the verdict on an attempt that never started.
    pub(super) async fn install(
        &self,
        package: &Package,
        work: &mut Option<Work>,
        probe: &mut Option<Probe>,
    ) -> Result<Installed, Verdict> {
        let failed = |error: String| {
            let Package { name, version, .. } = package;
            verdict::unstartable(format!("cannot load the package {name}@{version}: {error}"))
        };
        let hash = package.hash[..].try_into().map_err(|_| failed("it has no hash".into()))?;
        let unpacked = tokio::select! {
            unpacked = self.context.packages.get(hash) => unpacked.map_err(failed)?,
            cause = self.tenure.cut_short() => {
                return Err(verdict::not_started(Obstacle::CutShort(cause), None));
            }
        };
        let mut commands: Vec<&mut Command> = Vec::new();
        match work {
            Some(Work::Command(command)) => commands.push(command),
            Some(Work::Container(container)) => {
                let source = unpacked.folder.to_string_lossy().into();
                container.mounts.push(Mount {
                    source,
                    target: CONTAINER_FOLDER.into(),
                    read_only: true,
                });
                enter(
                    package,
                    CONTAINER_FOLDER.as_ref(),
                    &mut container.workdir,
                    &mut container.env,
                );
            }
            _ => {}
        }
        if let Some(Probe { test: Some(Test::Command(command)), .. }) = probe {
            commands.push(command);
        }
        let (mut folder, mut copy) = (unpacked.folder.clone(), None);
        if let Some(user) = commands.first().and_then(|command| command.user.clone()) {
            let copying = move || copy_for(&user, folder).map_err(|error| error.to_string());
            (folder, copy) = blocking(copying).await.map_err(failed)?;
        }
        for command in commands {
            enter(package, &folder, &mut command.workdir, &mut command.env);
        }
        Ok(Installed { _unpacked: unpacked, copy })
    }
}

impl Drop for Installed {
    fn drop(&mut self) {
        // Removing it blocks.
        if let Some(copy) = self.copy.take() {
            std::thread::spawn(|| drop(copy));
        }
    }
}

/// A relative `workdir` lies inside the package. One from `/` or `~` stays what it is.
fn enter(
    package: &Package,
    folder: &Path,
    workdir: &mut Option<String>,
    env: &mut BTreeMap<String, String>,
) {
    let start = match workdir.as_deref().map(Path::new) {
        Some(path) if path.starts_with("~") => path.into(),
        Some(path) => folder.join(path),
        None => folder.into(),
    };
    *workdir = Some(start.to_string_lossy().into());
    env.insert("TICKD_PACKAGE".into(), package.name.clone());
    env.insert("TICKD_PACKAGE_VERSION".into(), package.version.clone());
    env.insert("TICKD_PACKAGE_DIR".into(), folder.to_string_lossy().into());
}

/// The folder that the user starts in, and the temporary one that holds it if it is a copy.
fn copy_for(user: &str, shared: PathBuf) -> Result<(PathBuf, Option<TempDir>), Box<dyn Error>> {
    let Some(credentials) = Account::find(user)?.credentials else { return Ok((shared, None)) };
    let copy = private_temp_dir()?;
    let folder = copy.path().join("package");
    Listing::of_folder(&shared)?.unpack(&folder)?;
    // Only now, or the user could steer where the node writes.
    for path in [&folder, copy.path()] {
        chown(path, Some(credentials.uid), Some(credentials.gid))?;
    }
    Ok((folder, Some(copy)))
}
