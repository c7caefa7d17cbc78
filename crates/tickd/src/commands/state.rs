//! `tickd state`. Inside a task, the environment names the cluster, the namespace and the job.

use std::path::PathBuf;

use tickd_api::rest::{Code, PageQuery, PutValue, StateEntry};
use tickd_client::Error;

use super::examples;
use super::files::read_value;
use super::print::print_json;
use super::session::{Listing, Reading, Session, Writing};
use crate::failure::Failure;
use crate::format::{Format, print_line};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List a job's keys and values
    #[command(after_help = examples(&["state list --job sync"]))]
    List {
        #[command(flatten)]
        job: JobArg,
        #[command(flatten)]
        listing: Listing,
    },
    /// Print a key's value; exit 1 if it has none
    #[command(after_help = examples(&["state get offset --default 0", "state get offset --job sync"]))]
    Get {
        /// The key
        key: String,
        /// Print this if the key has no value. A lost lease is still a failure
        #[arg(long, value_name = "VALUE", allow_negative_numbers = true)]
        default: Option<String>,
        #[command(flatten)]
        job: JobArg,
        #[command(flatten)]
        reading: Reading,
    },
    /// Set a key; exit 1 if this attempt no longer holds its lease
    #[command(after_help = examples(&["state set offset 1200", "state set seen -f seen.json"]))]
    Set {
        /// The key
        key: String,
        /// Put -- before a value that starts with a dash, unless it is a number
        #[arg(required_unless_present = "file", allow_negative_numbers = true)]
        value: Option<String>,
        /// Take the value from this file instead, or - for standard input
        #[arg(short, long, conflicts_with = "value")]
        file: Option<PathBuf>,
        #[command(flatten)]
        job: JobArg,
        #[command(flatten)]
        writing: Writing,
    },
    /// Delete a key
    #[command(after_help = examples(&["state delete offset --job sync"]))]
    Delete {
        /// The key
        key: String,
        #[command(flatten)]
        job: JobArg,
        #[command(flatten)]
        writing: Writing,
    },
}

#[derive(clap::Args)]
pub(crate) struct JobArg {
    /// Whose state it is; a task need not say
    #[arg(long = "job", env = "TICKD_JOB", value_name = "NAME")]
    name: Option<String>,
}

impl JobArg {
    fn name(&self) -> Result<&str, Failure> {
        self.name
            .as_deref()
            .ok_or_else(|| Failure::usage("outside a task, name the job with --job"))
    }
}

pub(super) async fn run(command: Command) -> Result<(), Failure> {
    match command {
        Command::List { job, listing } => list(job.name()?, &listing.open()?).await,
        Command::Get { key, default, job, reading } => {
            get(job.name()?, key, default, &reading.open()?).await
        }
        Command::Set { key, value, file, job, writing } => {
            let value = file.map_or(Ok(value.unwrap_or_default()), |file| read_value(&file))?;
            set(job.name()?, &key, PutValue { value }, &writing.open()?).await
        }
        Command::Delete { key, job, writing } => delete(job.name()?, &key, &writing.open()?).await,
    }
}

async fn list(job: &str, session: &Session) -> Result<(), Failure> {
    let fetch = async |query| session.client.state_entries(&session.namespace, job, &query).await;
    let page = session.collect(fetch).await?;
    session.print_page(&page, ["KEY", "VALUE"], |entry| [entry.key.clone(), entry.value.clone()])
}

async fn get(
    job: &str,
    key: String,
    default: Option<String>,
    session: &Session,
) -> Result<(), Failure> {
    let Session { client, namespace, consistency, .. } = session;
    let entry = match (client.state_entry(namespace, job, &key, &session.read()).await, default) {
        (Err(Error::Problem(problem)), Some(value)) if problem.code == Code::NotFound => {
            // The job itself may be what is missing.
            let any = PageQuery { limit: Some(1), cursor: None, consistency: *consistency };
            client.state_entries(namespace, job, &any).await?;
            StateEntry { key, value }
        }
        (found, _) => found?,
    };
    match session.format {
        Format::Json => print_json(&entry),
        Format::Table => print_line(entry.value),
    }
}

/// Says nothing to people, since it would mostly say it in a task's log.
async fn set(job: &str, key: &str, value: PutValue, session: &Session) -> Result<(), Failure> {
    let Session { client, namespace, write, .. } = session;
    let entry = client.put_state_entry(namespace, job, key, &value, write).await?;
    match session.format {
        Format::Json => print_json(&entry),
        Format::Table => Ok(()),
    }
}

async fn delete(job: &str, key: &str, session: &Session) -> Result<(), Failure> {
    session.client.delete_state_entry(&session.namespace, job, key, &session.write).await?;
    session.print_deleted("key", key)
}
