//! What a release has stored opens whole. Each `tests/released/format-N.tar.gz` is a specimen that
//! one release wrote, and never changes.
//!
//! | in a specimen | |
//! | --- | --- |
//! | `replica-1/`, `replica-3/` | the folders of replicas whose log holds every entry |
//! | `replica-2/` | that of a replica with a snapshot and the entries after it |
//! | `node/` | a node's folder, with logs, partitions, a package and an unreported result |
//! | `backup` | a backup of that cluster |
//! | `answers.json` | what REST answered before the cluster was killed, by path |

mod answers;
mod newer;
mod open;
mod write;

use std::fs::{self, File};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use tempfile::TempDir;
use tickd_harness::contract::{is_recording, released};
use tickd_replica::FORMAT;

use crate::cluster::Cluster;

fn unpack(format: u8) -> TempDir {
    let (file, specimen) = (released(&format!("format-{format}.tar.gz")), TempDir::new().unwrap());
    tar::Archive::new(GzDecoder::new(File::open(file).unwrap())).unpack(&specimen).unwrap();
    specimen
}

/// Its processes, not started. One replica alone can elect nobody, and so shows its
/// folder as it is, however much has aged out since.
fn lay_out(specimen: &TempDir) -> Cluster {
    let (cluster, folder) = (Cluster::lay_out(3), |name: &str| specimen.path().join(name));
    for id in cluster.ids() {
        cluster.replica(id).set_flag("--data-dir", folder(&format!("replica-{id}")).display());
    }
    cluster.lay_out_node("n1", &[]).set_flag("--data-dir", folder("node").display());
    cluster
}

#[test]
fn the_folders_of_every_release_open_whole() {
    (1..=FORMAT).for_each(|format| open::folders(&unpack(format)));
}

#[test]
fn the_backup_of_every_release_restores_whole() {
    (1..=FORMAT).for_each(|format| open::backup(&unpack(format)));
}

#[test]
#[ignore = "needs libfaketime"]
fn a_specimen_of_this_build_opens_whole() {
    let (specimen, mut archive) = (write::specimen(), tar::Builder::new(Vec::new()));
    archive.mode(tar::HeaderMode::Deterministic);
    archive.append_dir_all(".", &specimen).unwrap();
    open::backup(&specimen);
    open::folders(&specimen);

    let file = released(&format!("format-{FORMAT}.tar.gz"));
    if is_recording() && !file.exists() {
        let mut packed = GzEncoder::new(Vec::new(), Compression::best());
        std::io::copy(&mut &archive.into_inner().unwrap()[..], &mut packed).unwrap();
        fs::write(file, packed.finish().unwrap()).unwrap();
    }
}
