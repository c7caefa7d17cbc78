//! The top of the command line: which commands there are, and where each is carried out.

#[cfg(test)]
mod tests;
mod tips;

use std::env;

use clap::{CommandFactory, FromArgMatches, Parser};

use crate::failure::Failure;
use crate::{commands, dev, next, partition, process, reference, tls};

/// A replicated scheduler for jobs that must neither be missed nor run twice.
#[derive(Parser)]
#[command(name = "tickd", version, long_version = versions())]
#[command(after_help = "Examples:
  tickd dev jobs.yaml        # start a cluster on this machine, and run these jobs
  tickd next '*/5 * * * *'   # see when a schedule fires

Exit codes: 0 done, 1 the work or the check failed, 2 bad usage or input,
3 cluster unreachable or outcome unknown.")]
pub(crate) enum Cli {
    Dev(dev::DevArgs),
    Server(process::ServerArgs),
    #[command(flatten)]
    Client(Box<commands::Command>),
    Next(next::NextArgs),
    Partition(partition::PartitionArgs),
    /// Make certificates for replicas and nodes (needs no cluster)
    #[command(subcommand)]
    Tls(tls::Command),
    Schema(reference::SchemaArgs),
    Completions(reference::CompletionsArgs),
    Man(reference::ManArgs),
}

/// What an operator compares before an upgrade.
fn versions() -> String {
    use tickd_replica::{CLUSTER_VERSION, FORMAT};
    format!(
        "{}\nreplica and backup format {FORMAT}, node format {}, cluster version {CLUSTER_VERSION}",
        env!("CARGO_PKG_VERSION"),
        tickd_sdk::FORMAT,
    )
}

fn command() -> clap::Command {
    commands::narrowed(Cli::command())
}

pub(crate) fn parse() -> Result<Cli, Failure> {
    let matches = process::with_config_file(command())?.try_get_matches().unwrap_or_else(|error| {
        tips::improve(error, &env::args_os().nth(1).unwrap_or_default().to_string_lossy()).exit()
    });
    Cli::from_arg_matches(&matches).map_err(Failure::usage)
}

pub(crate) async fn run(cli: Cli) -> Result<(), Failure> {
    match cli {
        Cli::Dev(args) => dev::run(args).await,
        Cli::Server(args) => process::run_server(args).await,
        Cli::Client(command) => commands::run(*command).await,
        Cli::Next(args) => next::run(args),
        Cli::Partition(args) => partition::run(args),
        Cli::Tls(command) => tls::run(command),
        Cli::Schema(args) => reference::schema(args),
        Cli::Completions(args) => reference::completions(args, command()),
        Cli::Man(args) => reference::man(args, command()),
    }
}
