//! A task that runs in a container, and the rules for one.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::Path;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::bounds::{filled_text, text};
use super::report::Report;
use super::{Cause, Pull};
use crate::limits::{COMMAND_BYTES_MAX, CPUS, ENTRIES_MAX, MEMORY, TEXT_BYTES_MAX};
use crate::scalar::{excerpt, quoted};
use crate::{Cpus, Size};

/// Where the node mounts the task's input and output files.
const FILES_FOLDER: &str = "/tickd";

/// Runs on a node's Docker. Its environment is the task's `env`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Container {
    pub image: String,
    /// Replaces the image's entry point, and drops the image's arguments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub command: Vec<String>,
    /// Replaces the image's arguments.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub args: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mounts: Vec<Mount>,
    /// `USER` or `USER:GROUP`, by name or number.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workdir: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cpus: Option<Cpus>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memory: Option<Size>,
    #[serde(default)]
    pub pull: Pull,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
pub struct Mount {
    /// An absolute path on the node, or the name of a Docker volume.
    pub source: String,
    pub target: String,
    #[serde(default)]
    pub read_only: bool,
}

impl Container {
    pub(super) fn check(&self, report: &mut Report) {
        report.accept_at("image", image(&self.image));
        if let Some(program) = self.command.first() {
            report.accept_at("command", filled_text(program, COMMAND_BYTES_MAX));
        }
        for (field, words) in [("command", &self.command), ("args", &self.args)] {
            report.accept_at(field, text(&words.join(" "), COMMAND_BYTES_MAX));
        }
        report.within("mounts", |report| mounts(&self.mounts, report));
        if let Some(user) = &self.user {
            report.accept_at("user", filled_text(user, TEXT_BYTES_MAX));
        }
        if let Some(workdir) = &self.workdir {
            report.accept_at("workdir", absolute(workdir));
        }
        report.accept_at("cpus", within(self.cpus, CPUS));
        report.accept_at("memory", within(self.memory, MEMORY));
    }
}

fn image(name: &str) -> Result<(), Cause> {
    filled_text(name, TEXT_BYTES_MAX)?;
    if is_docker_name(name, "._-/:@") && !name.contains("//") && !name.ends_with([':', '/', '@']) {
        return Ok(());
    }
    Err(Cause::Shape { expected: "an image such as postgres:17", found: quoted(name) })
}

fn mounts(mounts: &[Mount], report: &mut Report) {
    if mounts.len() > ENTRIES_MAX {
        return report.add(Cause::Limit { limit: ENTRIES_MAX, what: "mounts" });
    }
    for (index, mount) in mounts.iter().enumerate() {
        report.within(index, |report| {
            report.accept_at("source", source(&mount.source));
            report.accept_at("target", target(&mount.target, &mounts[..index]));
        });
    }
}

fn source(source: &str) -> Result<(), Cause> {
    filled_text(source, TEXT_BYTES_MAX)?;
    if source.starts_with('/') || is_docker_name(source, "._-") {
        return Ok(());
    }
    Err(Cause::Shape { expected: "an absolute path or a volume's name", found: quoted(source) })
}

fn target(target: &str, earlier: &[Mount]) -> Result<(), Cause> {
    absolute(target)?;
    let path = Path::new(target);
    if path.starts_with(FILES_FOLDER) {
        return Err(Cause::Reserved(FILES_FOLDER.to_owned()));
    }
    match earlier.iter().any(|mount| Path::new(&mount.target) == path) {
        true => Err(Cause::Repeated(excerpt(target))),
        false => Ok(()),
    }
}

fn absolute(path: &str) -> Result<(), Cause> {
    filled_text(path, TEXT_BYTES_MAX)?;
    if path.starts_with('/') {
        return Ok(());
    }
    Err(Cause::Shape { expected: "an absolute path", found: quoted(path) })
}

fn is_docker_name(name: &str, punctuation: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.chars().all(|it| it.is_ascii_alphanumeric() || punctuation.contains(it))
}

fn within<T: PartialOrd + Display>(
    value: Option<T>,
    range: RangeInclusive<T>,
) -> Result<(), Cause> {
    if value.is_none_or(|value| range.contains(&value)) {
        return Ok(());
    }
    Err(Cause::OutOfRange(range.start().to_string(), range.end().to_string()))
}
