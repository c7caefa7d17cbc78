//! `tickd token`.

use tickd_api::rest::{CreateToken, Page, PageQuery, Token, TokenRole, TokensQuery};
use tickd_api::{Duration, Instant};

use super::examples;
use super::print::{harmless, note, or_dash};
use super::session::{Connection, Listing, Session, Writing};
use crate::failure::Failure;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Make a token, and print its secret, which is never shown again
    #[command(after_help = examples(&[
        "token create ci --role editor -n prod --expires-in 90d",
        "token create billing-oncall --role operator -n prod --app billing",
        "token create grafana --role viewer --cluster",
    ]))]
    Create(CreateArgs),
    /// List the tokens that you manage, or with -n those of one namespace
    #[command(after_help = examples(&["token list", "token list -n prod"]))]
    List(Listing),
    /// Revoke a token at once, with its console sessions
    #[command(after_help = examples(&["token revoke ci -n prod", "token revoke 5f1d0c9a7be24310"]))]
    Revoke {
        /// Its id, or its name if no other token has that
        token: String,
        #[command(flatten)]
        writing: Writing,
    },
    /// Show who TICKD_TOKEN is, and what it holds
    #[command(after_help = examples(&["token whoami"]))]
    Whoami(Connection),
}

#[derive(clap::Args)]
pub(crate) struct CreateArgs {
    /// What it does is recorded under this name
    name: String,
    /// viewer, operator, editor or admin
    #[arg(long)]
    role: TokenRole,
    /// Only for this app of the namespace
    #[arg(long, value_name = "NAME", conflicts_with = "cluster")]
    app: Option<String>,
    /// For the whole cluster, in place of one namespace
    #[arg(long)]
    cluster: bool,
    /// Such as 12h or 90d [default: when your own token does]
    #[arg(long, value_name = "DURATION")]
    expires_in: Option<Duration>,
    /// Or a time with its offset, such as 2027-06-30T00:00:00Z
    #[arg(long, value_name = "TIME", conflicts_with = "expires_in")]
    expires_at: Option<Instant>,
    #[command(flatten)]
    writing: Writing,
}

pub(super) async fn run(command: Command) -> Result<(), Failure> {
    match command {
        Command::Create(args) => create(args).await,
        Command::List(listing) => list(&listing.open()?).await,
        Command::Revoke { token, writing } => revoke(&token, &writing.open()?).await,
        Command::Whoami(connection) => {
            let session = connection.open()?;
            session.print_resource(&session.client.identity().await?)
        }
    }
}

async fn create(args: CreateArgs) -> Result<(), Failure> {
    let CreateArgs { name, role, app, cluster, expires_in, expires_at, writing } = args;
    let session = writing.open()?;
    if let Some(namespace) = session.named_namespace.as_ref().filter(|_| cluster) {
        return Err(Failure::usage(format_args!(
            "--cluster is for every namespace, but -n or TICKD_NAMESPACE names `{}`; leave one out",
            harmless(namespace)
        )));
    }
    let namespace = (!cluster).then(|| session.namespace.clone());
    let asked = CreateToken { name, role, namespace, app, expires_in, expires_at };
    let created = session.client.create_token(&asked, &session.write).await?;
    let Token { id, namespace, app, .. } = &created.token;
    let Some(secret) = &created.secret else {
        return Err(Failure::failed(format_args!(
            "token {id} was made by an earlier try, whose answer alone had its secret; \
             run `tickd token revoke {id}`, and make another"
        )));
    };
    session.print(&created, secret)?;
    let scope = namespace.as_ref().map_or("the whole cluster".into(), |_| scope(namespace, app));
    note(format_args!("Token {id} is {role} in {scope}. Its secret is never shown again."));
    Ok(())
}

async fn fetch(session: &Session) -> Result<Page<Token>, Failure> {
    let fetch = async |PageQuery { limit, cursor, consistency }| {
        let namespace = session.named_namespace.clone();
        session.client.tokens(&TokensQuery { namespace, limit, cursor, consistency }).await
    };
    Ok(session.collect(fetch).await?)
}

async fn list(session: &Session) -> Result<(), Failure> {
    let headings = ["ID", "NAME", "ROLE", "SCOPE", "CREATED", "BY", "EXPIRES"];
    session.print_page(&fetch(session).await?, headings, |token| {
        [
            token.id.clone(),
            token.name.clone(),
            token.role.to_string(),
            scope(&token.namespace, &token.app),
            token.created_at.to_string(),
            token.created_by.clone(),
            or_dash(token.expires_at) + if token.expired { " (expired)" } else { "" },
        ]
    })
}

async fn revoke(wanted: &str, session: &Session) -> Result<(), Failure> {
    let all = fetch(session).await?.items;
    let named = Vec::from_iter(all.iter().filter(|it| it.name == wanted).map(|it| it.id.as_str()));
    let id = match named[..] {
        _ if all.iter().any(|token| token.id == wanted) => wanted,
        [only] => only,
        // A repeat, by its idempotency key, names a token that is no longer listed.
        [] if wanted.len() == 16 && wanted.bytes().all(|it| it.is_ascii_hexdigit()) => wanted,
        // What was typed may be a secret, so it is neither sent nor repeated.
        [] => return Err(Failure::failed("no token has that name or id; see `tickd token list`")),
        _ => {
            return Err(Failure::usage(format_args!(
                "several tokens have that name; choose one by its id: {}",
                named.join(", ")
            )));
        }
    };
    session.client.revoke_token(id, &session.write).await?;
    session.print(&serde_json::json!({ "revoked": id }), format_args!("token {id} revoked"))
}

/// `*` for the whole cluster.
pub(super) fn scope(namespace: &Option<String>, app: &Option<String>) -> String {
    match (namespace, app) {
        (Some(namespace), Some(app)) => format!("{namespace}/{app}"),
        (Some(namespace), None) => namespace.clone(),
        (None, _) => "*".to_owned(),
    }
}
