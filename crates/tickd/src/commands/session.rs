//! The flags that commands share, and the connection that they lead to. A command takes the
//! narrowest group that fits it, so that it accepts no flag that it would ignore.

use std::env;
use std::num::NonZeroUsize;
use std::path::Path;

use tickd_api::document::DEFAULT_NAMESPACE;
use tickd_api::rest::{Consistency, DeleteQuery, Page, PageQuery, ReadQuery};
use tickd_client::{Client, Error, WriteOptions, collect_pages};

use crate::dev::Access;
use crate::failure::Failure;
use crate::format::Format;

/// Lists the shared flags after a command's own.
pub(super) const SHARED: &str = "Common options";
const AUTHORITY_BYTES_MAX: u64 = 1 << 20;

#[derive(clap::Args)]
pub(crate) struct Connection {
    /// The URLs of the replicas, comma-separated. The token is read from TICKD_TOKEN
    #[arg(long, env = "TICKD_SERVER", value_name = "URLS", help_heading = SHARED)]
    server: Option<String>,
    /// For https: trust this ca.crt, in place of the public authorities
    #[arg(long, env = "TICKD_TLS_CA", value_name = "FILE", help_heading = SHARED)]
    tls_ca: Option<String>,
    /// The namespace, for things that are in one [default: default]
    #[arg(short, long, env = "TICKD_NAMESPACE", value_name = "NAME", help_heading = SHARED)]
    pub(super) namespace: Option<String>,
    /// How to print the result
    #[arg(short, long, value_name = "table|json", value_enum, default_value_t)]
    #[arg(ignore_case = true, hide_possible_values = true)]
    #[arg(help_heading = SHARED)]
    output: Format,
}

#[derive(clap::Args)]
pub(crate) struct Reading {
    #[command(flatten)]
    pub(super) connection: Connection,
    /// Accept an answer that may be out of date; this works without a quorum
    #[arg(long, help_heading = SHARED)]
    stale: bool,
}

#[derive(clap::Args)]
pub(crate) struct Listing {
    #[command(flatten)]
    reading: Reading,
    /// Show at most this many
    #[arg(long, value_name = "N", help_heading = SHARED)]
    limit: Option<NonZeroUsize>,
    /// Go on where an earlier list stopped
    #[arg(long, allow_hyphen_values = true, help_heading = SHARED)]
    cursor: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct Writing {
    #[command(flatten)]
    connection: Connection,
    /// Commands with the same key take effect once [default: a new key]
    #[arg(long, value_name = "KEY", help_heading = SHARED)]
    idempotency_key: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct Replacing {
    #[command(flatten)]
    writing: Writing,
    /// Go ahead only if it is still at this revision
    #[arg(long, value_name = "N")]
    if_revision: Option<u64>,
}

#[derive(clap::Args)]
pub(crate) struct Deleting {
    #[command(flatten)]
    replacing: Replacing,
    /// Also delete all that it owns
    #[arg(long)]
    cascade: bool,
}

pub(super) struct Session {
    pub(super) client: Client,
    pub(super) namespace: String,
    /// For what may span namespaces: the one that was named, if any was.
    pub(super) named_namespace: Option<String>,
    pub(super) format: Format,
    pub(super) consistency: Option<Consistency>,
    pub(super) limit: Option<usize>,
    pub(super) cursor: Option<String>,
    pub(super) write: WriteOptions,
    pub(super) delete: DeleteQuery,
}

/// For a noun whose verbs concern the whole cluster: `cluster pause -n prod` must not pause them all.
pub(super) fn without_namespace(noun: clap::Command) -> clap::Command {
    let refuse = |_: &str| Err::<String, _>("this is about the whole cluster, and no namespace");
    noun.mut_subcommands(|verb| {
        verb.mut_args(|flag| match flag.get_id() == "namespace" {
            true => flag.env(None).hide(true).value_parser(refuse),
            false => flag,
        })
    })
}

impl Connection {
    pub(super) fn open(self) -> Result<Session, Failure> {
        Ok(Session {
            client: connect(self.server.as_deref().unwrap_or_default(), self.tls_ca.as_deref())?,
            named_namespace: self.namespace.clone().filter(|name| !name.is_empty()),
            namespace: namespace_or_default(self.namespace),
            format: self.output,
            consistency: None,
            limit: None,
            cursor: None,
            write: WriteOptions::default(),
            delete: DeleteQuery::default(),
        })
    }
}

impl Reading {
    pub(super) fn open(self) -> Result<Session, Failure> {
        let consistency = self.stale.then_some(Consistency::Stale);
        Ok(Session { consistency, ..self.connection.open()? })
    }
}

impl Listing {
    pub(super) fn open(self) -> Result<Session, Failure> {
        let limit = self.limit.map(NonZeroUsize::get);
        Ok(Session { limit, cursor: self.cursor, ..self.reading.open()? })
    }
}

impl Writing {
    pub(super) fn open(self) -> Result<Session, Failure> {
        let mut session = self.connection.open()?;
        session.write.idempotency_key = self.idempotency_key;
        Ok(session)
    }
}

impl Replacing {
    pub(super) fn open(self) -> Result<Session, Failure> {
        let mut session = self.writing.open()?;
        session.write.if_revision = self.if_revision;
        Ok(session)
    }
}

impl Deleting {
    pub(super) fn open(self) -> Result<Session, Failure> {
        Ok(Session { delete: DeleteQuery { cascade: self.cascade }, ..self.replacing.open()? })
    }
}

impl Session {
    pub(super) fn read(&self) -> ReadQuery {
        ReadQuery { consistency: self.consistency }
    }

    /// As much of a list as was asked for. `fetch` gets one page of it.
    pub(super) async fn collect<T>(
        &self,
        fetch: impl AsyncFn(PageQuery) -> Result<Page<T>, Error>,
    ) -> Result<Page<T>, Error> {
        let consistency = self.consistency;
        let fetch = |limit, cursor| fetch(PageQuery { limit, cursor, consistency });
        collect_pages(self.limit, self.cursor.clone(), fetch).await
    }
}

/// A variable that is set but empty counts as absent.
pub(super) fn namespace_or_default(given: Option<String>) -> String {
    given.filter(|name| !name.is_empty()).unwrap_or_else(|| DEFAULT_NAMESPACE.to_owned())
}

pub(super) fn connect(servers: &str, authority: Option<&str>) -> Result<Client, Failure> {
    let servers: Vec<&str> =
        servers.split(',').map(str::trim).filter(|server| !server.is_empty()).collect();
    let token = env::var("TICKD_TOKEN").unwrap_or_default();
    // While the admin token is being replaced, its file has two lines.
    let token = token.trim_start_matches('\u{feff}').trim().lines().next().unwrap_or("").trim();
    if servers.is_empty() {
        let access = Access::find()?.ok_or_else(|| {
            Failure::usage(
                "no cluster is known; set TICKD_SERVER and TICKD_TOKEN, \
                 go to the folder where `tickd dev` runs, or start it here",
            )
        })?;
        let token = if token.is_empty() { &access.token } else { token };
        return Client::new(&access.servers, token).map_err(Failure::usage);
    }
    if token.is_empty() {
        return Err(Failure::usage(
            "TICKD_TOKEN is not set; set it to your token, or to the replicas' TICKD_ADMIN_TOKEN",
        ));
    }
    let Some(file) = authority.filter(|file| !file.is_empty()) else {
        return Client::new(&servers, token).map_err(Failure::usage);
    };
    let authority = tickd_net::read_text(Path::new(file), AUTHORITY_BYTES_MAX)
        .map_err(|error| Failure::usage(format_args!("cannot read --tls-ca {file}: {error}")))?;
    Client::with_authority(&servers, token, &authority).map_err(Failure::usage)
}
