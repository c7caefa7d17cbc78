//! The commands that work with documents or talk to a cluster: a file for each noun.

mod alert;
mod app;
mod audit;
mod backup;
mod calendar;
mod channel;
mod cluster;
mod console;
mod documents;
mod drill;
mod explain;
mod fence;
mod files;
mod import;
mod job;
mod namespace;
mod node;
mod package;
mod print;
mod progress;
mod run;
mod secret;
mod session;
mod state;
mod stats;
mod task;
mod token;
mod values;

pub(crate) use self::files::read_files;
use self::session::without_namespace;
use crate::failure::Failure;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Apply(documents::ApplyArgs),
    Diff(documents::DiffArgs),
    Export(documents::ExportArgs),
    Validate(documents::ValidateArgs),
    /// Turn the jobs of cron or Kubernetes into documents (needs no cluster)
    #[command(subcommand, after_help = examples(&["import crontab /etc/crontab --system", "import cronjob cronjobs.yaml"]))]
    Import(import::Command),
    /// Print a link that signs a browser in to the web console
    #[command(after_help = examples(&["console"]))]
    Console(session::Connection),
    /// List, run, pause and delete jobs
    #[command(subcommand, after_help = examples(&["job list", "job run backup --wait"]))]
    Job(job::Command),
    /// Look at and change one task or group of a job
    #[command(subcommand, after_help = examples(&["task list settlement"]))]
    Task(task::Command),
    /// See what has run, and step into what is running
    #[command(subcommand, after_help = examples(&["run list --state failed", "run logs 812 -f"]))]
    Run(run::Command),
    /// Manage apps, which bind jobs to nodes
    #[command(subcommand, after_help = examples(&["app put billing --node n1 --node n2"]))]
    App(app::Command),
    /// Manage calendars of workdays and holidays
    #[command(subcommand, after_help = examples(&["calendar list", "calendar get workdays"]))]
    Calendar(calendar::Command),
    /// Manage the machines that execute tasks
    #[command(subcommand, after_help = examples(&["node list", "node disable n1"]))]
    Node(node::Command),
    /// Manage namespaces, which isolate apps, jobs and secrets
    #[command(subcommand, after_help = examples(&["namespace create prod"]))]
    Namespace(namespace::Command),
    /// Publish the code that tasks run, and roll it back
    #[command(subcommand, after_help = examples(&["package publish ./etl", "package list"]))]
    Package(package::Command),
    /// Store secrets for tasks to receive as variables
    #[command(subcommand, after_help = examples(&["secret set billing-db -f password.txt"]))]
    Secret(secret::Command),
    /// Make and revoke the tokens that people and programs use
    #[command(subcommand, after_help = examples(&["token create ci --role editor -n prod", "token list"]))]
    Token(token::Command),
    Audit(audit::AuditArgs),
    /// Manage the webhooks and mail addresses that alerts go to
    #[command(subcommand, after_help = examples(&["channel list", "channel test ops"]))]
    Channel(channel::Command),
    /// See which alerts were raised, and whether they were delivered
    #[command(subcommand, after_help = examples(&["alert list --job backup"]))]
    Alert(alert::Command),
    /// Read and write what a job keeps between runs
    #[command(subcommand, after_help = examples(&["state set offset 1200", "state get offset"]))]
    State(state::Command),
    /// Find out whether an attempt still holds its lease
    #[command(subcommand, after_help = examples(&["fence check && ./publish.sh"]))]
    Fence(fence::Command),
    /// Cause a fault on purpose, and check that the guarantees hold
    #[command(subcommand, after_help = examples(&["drill all --dry-run", "drill leader-freeze"]))]
    Drill(drill::Command),
    /// Look at the replicas, and operate them
    #[command(subcommand, after_help = examples(&["cluster status"]))]
    Cluster(cluster::Command),
    /// Save all that a cluster holds to a file, or restore it from one
    #[command(subcommand, after_help = examples(&["backup save tickd.backup"]))]
    Backup(backup::Command),
}

pub(crate) async fn run(command: Command) -> Result<(), Failure> {
    match command {
        Command::Apply(args) => documents::apply(args).await,
        Command::Diff(args) => documents::diff(args).await,
        Command::Export(args) => documents::export(args).await,
        Command::Validate(args) => documents::validate(args),
        Command::Import(command) => import::run(command),
        Command::Console(connection) => console::link(&connection.open()?).await,
        Command::Job(command) => job::run(command).await,
        Command::Task(command) => task::run(command).await,
        Command::Run(command) => run::run(command).await,
        Command::App(command) => app::run(command).await,
        Command::Calendar(command) => calendar::run(command).await,
        Command::Node(command) => node::run(command).await,
        Command::Namespace(command) => namespace::run(command).await,
        Command::Package(command) => package::run(command).await,
        Command::Secret(command) => secret::run(command).await,
        Command::Token(command) => token::run(command).await,
        Command::Audit(args) => audit::run(args).await,
        Command::Channel(command) => channel::run(command).await,
        Command::Alert(command) => alert::run(command).await,
        Command::State(command) => state::run(command).await,
        Command::Backup(command) => backup::run(command).await,
        Command::Fence(command) => fence::run(command).await,
        Command::Drill(command) => drill::run(command).await,
        Command::Cluster(command) => cluster::run(command).await,
    }
}

/// Takes `-n` away from the commands that would ignore it.
pub(crate) fn narrowed(root: clap::Command) -> clap::Command {
    root.mut_subcommands(|noun| match noun.get_name() {
        "backup" | "cluster" | "drill" | "node" => without_namespace(noun),
        _ => noun,
    })
}

/// The end of a `--help`. Each line is what follows `tickd`.
pub(crate) fn examples(lines: &[&str]) -> String {
    let heading = if lines.len() == 1 { "Example:" } else { "Examples:" };
    lines.iter().fold(heading.to_owned(), |text, line| format!("{text}\n  tickd {line}"))
}
