//! `tickd schema`, `completions` and `man`: what editors, shells and `man` need to know of tickd.

use std::path::{Path, PathBuf};
use std::{fs, io};

use clap_complete::Shell;
use tickd_api::document::{manifest_schema, schema as document_schema};

use crate::commands::examples;
use crate::failure::Failure;
use crate::format::print_line;

/// Print the JSON Schema with which editors complete and check documents
#[derive(clap::Args)]
#[command(after_help = examples(&["schema > tickd.schema.json", "schema package"]))]
pub(crate) struct SchemaArgs {
    /// What it is to describe
    #[arg(value_enum, default_value = "documents", ignore_case = true)]
    of: Described,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Described {
    /// What `tickd apply` takes
    Documents,
    /// A package.yaml
    Package,
}

/// Print a script with which a shell completes commands and flags
#[derive(clap::Args)]
#[command(after_help = examples(&[
    "completions bash > ~/.local/share/bash-completion/completions/tickd",
    "completions zsh > ~/.zfunc/_tickd",
    "completions fish > ~/.config/fish/completions/tickd.fish",
]))]
pub(crate) struct CompletionsArgs {
    /// Whose script to print
    #[arg(ignore_case = true)]
    shell: Shell,
}

/// Write a man page for each command
#[derive(clap::Args)]
#[command(after_help = examples(&["man ~/.local/share/man/man1"]))]
pub(crate) struct ManArgs {
    /// Where to write them; made if missing
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub(crate) fn schema(args: SchemaArgs) -> Result<(), Failure> {
    let schema = match args.of {
        Described::Documents => document_schema(),
        Described::Package => manifest_schema(),
    };
    print_line(format_args!("{schema:#}"))
}

pub(crate) fn completions(args: CompletionsArgs, mut root: clap::Command) -> Result<(), Failure> {
    // Straight into a closed pipe, the generator would panic.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut root, "tickd", &mut script);
    print_line(String::from_utf8_lossy(&script).trim_end())
}

pub(crate) fn man(ManArgs { folder }: ManArgs, root: clap::Command) -> Result<(), Failure> {
    let (place, mut root) = (folder.display(), root.disable_help_subcommand(true));
    root.build();
    fs::create_dir_all(&folder)
        .and_then(|()| write_pages(&root, &folder))
        .map_err(|error| Failure::failed(format_args!("cannot write to {place}: {error}")))?;
    print_line(format_args!("wrote the pages to {place}; start with `man tickd`"))
}

fn write_pages(command: &clap::Command, folder: &Path) -> io::Result<()> {
    let page = clap_mangen::Man::new(command.clone());
    page.source(concat!("tickd ", env!("CARGO_PKG_VERSION"))).generate_to(folder)?;
    command.get_subcommands().try_for_each(|inner| write_pages(inner, folder))
}
