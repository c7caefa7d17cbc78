//! The `tickd` binary: replicas, nodes, a development cluster and the command-line client.

mod cli;
mod commands;
mod dev;
mod failure;
mod format;
mod next;
mod partition;
mod process;
mod reference;
mod tls;

use std::process::ExitCode;
use std::{env, panic};

use crate::cli::Cli;
use crate::failure::Failure;

/// A replica frees most of its memory on another thread than the one that allocated it, which the
/// system's allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    abort_on_panic();
    // A hidden command, which must start before there is any other thread.
    if env::args_os().skip(1).eq(process::WATCHDOG_ARGUMENTS) {
        return tickd_node::watchdog_main();
    }
    cli::parse().and_then(run_to_end).map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}

fn run_to_end(cli: Cli) -> Result<(), Failure> {
    let runtime = tokio::runtime::Runtime::new()
        .map_err(|error| Failure::failed(format_args!("cannot start threads: {error}")))?;
    let outcome = runtime.block_on(cli::run(cli));
    // Dropping it would wait for blocking work, such as a read of standard input.
    runtime.shutdown_background();
    outcome
}

/// A panic is a broken invariant. A replica or node that carried on with one task dead would look
/// healthy while it does nothing. The workspace's profile cannot see to this alone, since it is not
/// part of the published crate.
fn abort_on_panic() {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panicked| {
        report(panicked);
        std::process::abort();
    }));
}
