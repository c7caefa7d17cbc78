//! `tickd drill`. The cluster runs a drill; this only asks for one, and watches.

mod markdown;
mod view;

use std::time::{Duration, Instant};

use tickd_api::rest::{Drill, DrillState, ReadQuery, Scenario, StartDrill};
use tickd_client::{Client, Error, WriteOptions};
use tokio::time::sleep;

use super::examples;
use super::print::{harmless, harmless_lines, note, print_json};
use super::progress::Progress;
use super::session::{Listing, SHARED, connect};
use crate::failure::Failure;
use crate::format::print_line;

const POLL_INTERVAL: Duration = Duration::from_millis(200);
/// How long the cluster may be out of reach before the watching ends.
const OUTAGE_MAX: Duration = Duration::from_secs(60);

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Have the leader hand over
    #[command(after_help = examples(&["drill leader-transfer --max-gap 250ms"]))]
    LeaderTransfer(StartArgs),
    /// Stop the leader's process for 3 s
    #[command(after_help = examples(&["drill leader-freeze --max-gap 1s"]))]
    LeaderFreeze(StartArgs),
    /// Cut the leader off from replicas and nodes for 3 s
    #[command(after_help = examples(&["drill leader-isolate -o json"]))]
    LeaderIsolate(StartArgs),
    /// Cut a follower off from replicas and nodes for 3 s
    #[command(after_help = examples(&["drill follower-isolate"]))]
    FollowerIsolate(StartArgs),
    /// Cut a node off for 5 s, while an attempt executes there
    #[command(after_help = examples(&["drill node-isolate --node n2 --dry-run"]))]
    NodeIsolate(WithNode),
    /// Each scenario in turn, until one fails
    #[command(after_help = examples(&["drill all -o markdown > report.md"]))]
    All(WithNode),
    /// List the latest drills
    #[command(after_help = examples(&["drill list"]))]
    List(Listing),
    /// Show a drill's report, watching it to its end if it is still on
    #[command(after_help = examples(&["drill get 3 -o markdown"]))]
    Get {
        id: String,
        #[command(flatten)]
        watching: Watching,
    },
}

#[derive(clap::Args)]
pub(crate) struct WithNode {
    /// The node to cut off [default: the one with the least to lose]
    #[arg(long, value_name = "NAME")]
    node: Option<String>,
    #[command(flatten)]
    start: StartArgs,
}

#[derive(clap::Args)]
pub(crate) struct StartArgs {
    /// Fail if no slot is started for longer than this; the canary has one every 100ms
    #[arg(long, value_name = "DURATION")]
    max_gap: Option<tickd_api::Duration>,
    /// Only say what would happen, and which running work could be lost
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    watching: Watching,
    /// Commands with the same key take effect once [default: a new key]
    #[arg(long, value_name = "KEY", help_heading = SHARED)]
    idempotency_key: Option<String>,
}

#[derive(clap::Args)]
pub(crate) struct Watching {
    /// The URLs of the replicas, comma-separated. The token is read from TICKD_TOKEN
    #[arg(long, env = "TICKD_SERVER", value_name = "URLS", help_heading = SHARED)]
    server: Option<String>,
    /// For https: trust this ca.crt, in place of the public authorities
    #[arg(long, env = "TICKD_TLS_CA", value_name = "FILE", help_heading = SHARED)]
    tls_ca: Option<String>,
    /// How to print the result
    #[arg(short, long, value_name = "table|json|markdown", value_enum, default_value_t)]
    #[arg(ignore_case = true, hide_possible_values = true, help_heading = SHARED)]
    output: Style,
}

impl Watching {
    fn connect(&self) -> Result<Client, Failure> {
        connect(self.server.as_deref().unwrap_or_default(), self.tls_ca.as_deref())
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
enum Style {
    #[default]
    Table,
    Json,
    Markdown,
}

pub(super) async fn run(command: Command) -> Result<(), Failure> {
    match command {
        Command::LeaderTransfer(args) => start(Scenario::LeaderTransfer, None, args).await,
        Command::LeaderFreeze(args) => start(Scenario::LeaderFreeze, None, args).await,
        Command::LeaderIsolate(args) => start(Scenario::LeaderIsolate, None, args).await,
        Command::FollowerIsolate(args) => start(Scenario::FollowerIsolate, None, args).await,
        Command::NodeIsolate(args) => start(Scenario::NodeIsolate, args.node, args.start).await,
        Command::All(args) => start(Scenario::All, args.node, args.start).await,
        Command::List(listing) => {
            let session = listing.open()?;
            let page = session.collect(async |query| session.client.drills(&query).await).await?;
            session.print_page(&page, view::LIST_HEADINGS, view::list_row)
        }
        Command::Get { id, watching } => {
            let client = watching.connect()?;
            let drill = client.drill(&id, &ReadQuery::default()).await?;
            watch(&client, drill, watching.output).await
        }
    }
}

async fn start(scenario: Scenario, node: Option<String>, args: StartArgs) -> Result<(), Failure> {
    let StartArgs { max_gap, dry_run, watching, idempotency_key } = args;
    let client = watching.connect()?;
    let asked = StartDrill { scenario, max_gap, node, dry_run };
    if dry_run {
        let plan = client.plan_drill(&asked).await?;
        return match watching.output {
            Style::Table => print_line(harmless_lines(&view::plan(&plan))),
            Style::Json => print_json(&plan),
            Style::Markdown => print_line(markdown::plan(&plan)),
        };
    }
    let mut options = WriteOptions::default();
    options.idempotency_key = idempotency_key;
    watch(&client, client.start_drill(&asked, &options).await?, watching.output).await
}

async fn watch(client: &Client, mut drill: Drill, style: Style) -> Result<(), Failure> {
    let id = drill.id.clone();
    if drill.state == DrillState::Running {
        note(format_args!("Drill {id} goes on even if you stop watching: tickd drill get {id}"));
    }
    let (mut shown, mut heard_at) = (0, Instant::now());
    // As a table, the timeline itself shows how far the drill is.
    let progress = (style != Style::Table).then(|| Progress::start("starting"));
    loop {
        if let (Some(progress), Some(moment)) = (&progress, drill.timeline.last()) {
            progress.say(view::moment(&drill, moment));
        }
        for moment in drill.timeline.iter().skip(shown).filter(|_| style == Style::Table) {
            // A reader that has left must not turn a failed drill into exit code 0.
            _ = print_line(harmless(&view::moment(&drill, moment)));
        }
        shown = drill.timeline.len();
        if drill.state != DrillState::Running {
            drop(progress);
            return conclude(&drill, style);
        }
        sleep(POLL_INTERVAL).await;
        match client.drill(&id, &ReadQuery::default()).await {
            Ok(latest) => (drill, heard_at) = (latest, Instant::now()),
            Err(Error::Unreachable(_)) if heard_at.elapsed() < OUTAGE_MAX => {}
            Err(error) => return Err(error.into()),
        }
    }
}

fn conclude(drill: &Drill, style: Style) -> Result<(), Failure> {
    let printed = match style {
        Style::Table => print_line(harmless_lines(&view::summary(drill))),
        Style::Json => print_json(drill),
        Style::Markdown => print_line(markdown::report(drill)),
    };
    if drill.passed { printed } else { Err(Failure::failed(harmless(&view::verdict(drill)))) }
}
