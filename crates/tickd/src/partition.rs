//! `tickd partition`: splits lines into one file for each key.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::PathBuf;

use tickd_sdk::{PartitionError, Partitioner};

use crate::failure::Failure;

/// Split lines into partitions for a shuffle, by a field's hash or by range (needs no cluster)
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("rule").required(true).args(["hash", "range"]))]
#[command(after_help = "The keys are 00000, 00001 and so on. Lines are appended to their files.

Examples:
  ./export.sh | tickd partition --field 1 --hash 64 --to parts
  tickd partition --field 3 --delimiter , --range 100,1000 --numeric --to parts orders.csv")]
pub(crate) struct PartitionArgs {
    /// The files to read [default: standard input]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Go by this field, counted from 1 [default: the whole line]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    field: Option<u16>,
    /// The character between fields; quotes mean nothing [default: a tab]
    #[arg(short, long, value_name = "CHARACTER", requires = "field", value_parser = delimiter)]
    delimiter: Option<u8>,
    /// Make this many keys, by the field's hash
    #[arg(long, value_name = "KEYS")]
    hash: Option<u32>,
    /// Begin a new key at each of these values, which must rise
    #[arg(long, value_name = "BOUND,...", value_delimiter = ',', allow_hyphen_values = true)]
    range: Vec<String>,
    /// Compare fields and bounds as numbers, and not byte by byte
    #[arg(long, conflicts_with = "hash")]
    numeric: bool,
    /// The folder to write to; made if missing
    #[arg(long, env = "TICKD_PARTITIONS_OUT", value_name = "DIR")]
    to: PathBuf,
}

pub(crate) fn run(args: PartitionArgs) -> Result<(), Failure> {
    let number = |bound: &String| {
        bound
            .trim()
            .parse::<f64>()
            .map_err(|_| Failure::usage(format_args!("--range: {bound:?} is not a number")))
    };
    let mut partitioner = match args.hash {
        Some(keys) => Partitioner::by_hash(keys),
        None if args.numeric => Partitioner::by_numeric_range(
            args.range.iter().map(number).collect::<Result<Vec<_>, _>>()?,
        ),
        None => Partitioner::by_range(args.range),
    };
    if let Some(field) = args.field {
        partitioner = partitioner.field(field.into(), args.delimiter.unwrap_or(b'\t'));
    }
    let to = &args.to;
    fs::create_dir_all(to)
        .map_err(|error| Failure::failed(format_args!("cannot make {}: {error}", to.display())))?;
    if args.files.is_empty() {
        return partitioner
            .write(io::stdin().lock(), to)
            .map_err(|it| failure("standard input", it));
    }
    args.files.iter().try_for_each(|path| {
        let file = File::open(path).map_err(PartitionError::Read);
        let written = file.and_then(|file| partitioner.write(BufReader::new(file), to));
        written.map_err(|error| failure(&path.display().to_string(), error))
    })
}

fn failure(source: &str, error: PartitionError) -> Failure {
    match error {
        PartitionError::Write { .. } => Failure::failed(error),
        PartitionError::KeyCount | PartitionError::Bounds => Failure::usage(error),
        _ => Failure::usage(format_args!("{source}: {error}")),
    }
}

fn delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"\\t" => Ok(b'\t'),
        &[byte] => Ok(byte),
        _ => Err("give one ASCII character"),
    }
}
