//! The bodies and queries of the REST interface. Requests refuse what they do not know; replies
//! skip it, so that an older client can read a newer server.
//!
//! `...` is `/v1/namespaces/NS`. Every error is a [`Problem`]. A DELETE answers 204, and a PUT or
//! POST that creates something answers 201. The body of a POST may be left out, and means `{}`.
//!
//! | route | query | body | reply |
//! | --- | --- | --- | --- |
//! | `GET /v1/cluster` | [`ReadQuery`] | | [`Cluster`] |
//! | `POST /v1/cluster/pause`, `/resume` | | | [`Cluster`] |
//! | `POST /v1/cluster/transfer` | | [`Transfer`] | [`Transferred`] |
//! | `POST /v1/cluster/reseal` | | | [`Resealed`] |
//! | `POST /v1/nodes/NAME/key` | | [`AskNodeKey`] | [`NodeKey`] |
//! | `POST /v1/cluster/upgrade` | | | [`Upgraded`] |
//! | `POST /v1/cluster/verify` | | | [`Verification`] |
//! | `GET /v1/backup` | | | bytes |
//! | `POST /v1/backup` | | a backup | [`Restored`] |
//! | `POST /v1/cluster/replicas` | | [`AddReplica`] | [`Cluster`], with 202 |
//! | `DELETE /v1/cluster/replicas/ID` | | | |
//! | `GET /v1/fences/TOKEN` | | | [`Fence`] |
//! | `POST /v1/apply` | [`ApplyQuery`] | documents, in YAML or JSON | [`Applied`] |
//! | `GET /v1/export` | [`ExportQuery`] | | a list of documents |
//! | `GET /v1/nodes` | [`PageQuery`] | | [`Page`] of [`NodeResource`] |
//! | `GET /v1/namespaces` | [`PageQuery`] | | [`Page`] of [`NamespaceResource`] |
//! | `GET .../apps` | [`PageQuery`] | | [`Page`] of [`AppResource`] |
//! | `GET .../jobs` | [`JobsQuery`] | | [`Page`] of [`JobResource`] |
//! | `GET .../jobs/NAME/tasks` | [`PageQuery`] | | [`Page`] of [`TaskResource`], groups included |
//! | `GET` one of those five | [`ReadQuery`] | | the resource |
//! | `PUT` one of those five | | its document, or the resource | the resource |
//! | `DELETE` one of those five | [`DeleteQuery`] | | |
//! | `POST /v1/nodes/NAME/disable`, `/enable`, `/drain` | | | [`NodeResource`] |
//! | `POST .../apps/NAME/disable`, `/enable` | | | [`AppResource`] |
//! | `POST .../jobs/NAME/pause`, `/resume` | | | [`JobResource`] |
//! | `PATCH .../jobs/NAME/tasks/PATH` | | [`TaskPatch`] | [`TaskResource`] |
//! | `POST .../jobs/NAME/backfill` | | [`Backfill`] | [`Backfilled`] |
//! | `GET .../jobs/NAME/why` | [`WhyQuery`] | | [`Why`] |
//! | `GET .../jobs/NAME/state` | [`PageQuery`] | | [`Page`] of [`StateEntry`] |
//! | `GET .../jobs/NAME/state/KEY` | [`ReadQuery`] | | [`StateEntry`] |
//! | `PUT .../jobs/NAME/state/KEY` | | [`PutValue`] | [`StateEntry`] |
//! | `DELETE .../jobs/NAME/state/KEY` | | | |
//! | `GET .../calendars` | [`PageQuery`] | | [`Page`] of [`CalendarResource`] |
//! | `GET .../calendars/NAME` | [`ReadQuery`] | | [`CalendarResource`] |
//! | `PUT .../calendars/NAME` | | its document, or the resource | [`CalendarResource`] |
//! | `DELETE .../calendars/NAME` | | | |
//! | `GET .../secrets` | [`PageQuery`] | | [`Page`] of [`SecretResource`] |
//! | `GET .../secrets/NAME` | [`ReadQuery`] | | [`SecretResource`] |
//! | `PUT .../secrets/NAME` | | [`PutSecret`] | [`SecretResource`] |
//! | `DELETE .../secrets/NAME` | | | |
//! | `GET .../packages` | [`PageQuery`] | | [`Page`] of [`PackageResource`] |
//! | `GET .../packages/NAME` | [`ReadQuery`] | | [`PackageResource`] |
//! | `PUT .../packages/NAME` | [`PublishQuery`] | a tar archive | [`Published`] |
//! | `POST .../packages/NAME/rollback` | | [`Rollback`] | [`Published`] |
//! | `DELETE .../packages/NAME[/versions/VERSION]` | | | |
//! | `GET .../rejected-publishes` | [`PageQuery`] | | [`Page`] of [`RejectedPublish`] |
//! | `POST .../rejected-publishes` | | [`ReportRejection`] | nothing, with 204 |
//! | `GET .../channels` | [`PageQuery`] | | [`Page`] of [`ChannelResource`] |
//! | `GET`, `PUT`, `DELETE .../channels/NAME` | | its document | [`ChannelResource`] |
//! | `POST .../channels/NAME/test` | | | [`Alert`] |
//! | `GET .../alerts` | [`AlertsQuery`] | | [`Page`] of [`Alert`] |
//! | `GET .../alerts/ID` | [`ReadQuery`] | | [`Alert`] |
//! | `POST .../jobs/NAME/runs` | | [`StartRun`] | [`Run`] |
//! | `GET .../jobs/NAME/runs`, `.../runs` | [`RunsQuery`] | | [`Page`] of [`Run`] |
//! | `GET /v1/runs/ID` | [`ReadQuery`] | | [`Run`] |
//! | `POST /v1/runs/ID/cancel`, `/pause`, `/resume`, `/skip` | | [`Intervene`] | [`Run`] |
//! | `POST /v1/runs/ID/release` | | | [`Run`] |
//! | `POST /v1/runs/ID/rerun` | | [`Rerun`] | [`Run`] |
//! | `GET /v1/runs/ID/logs` | [`LogsQuery`] | | bytes |
//! | `GET /v1/runs/ID/attempts` | [`RunAttemptsQuery`] | | [`Page`] of [`AttemptRecord`] |
//! | `GET /v1/runs/ID/shards` | [`ShardsQuery`] | | [`Page`] of [`Shard`] |
//! | `GET /v1/runs/ID/output` | [`OutputQuery`] | | [`Output`] |
//! | `GET /v1/runs/ID/files` | [`FilesQuery`] | | [`Page`] of [`ResultFile`] |
//! | `GET /v1/runs/ID/file` | [`FileQuery`] | | bytes |
//! | `GET .../attempts` | [`AttemptsQuery`] | | [`Page`] of [`AttemptRecord`] |
//! | `GET .../stats` | [`StatsQuery`] | | [`Stats`] |
//! | `GET .../overview` | [`ReadQuery`] | | [`Overview`] |
//! | `GET /v1/runs/ID/definition` | [`ReadQuery`] | | the job's document |
//! | `GET .../nodes` | [`PageQuery`] | | [`Page`] of [`NodeResource`] |
//! | `GET /v1/tokens` | [`TokensQuery`] | | [`Page`] of [`Token`] |
//! | `POST /v1/tokens` | | [`CreateToken`] | [`CreatedToken`] |
//! | `DELETE /v1/tokens/ID` | | | |
//! | `GET /v1/whoami` | | | [`Identity`] |
//! | `GET /v1/audit` | [`AuditQuery`] | | [`Page`] of [`AuditEntry`] |
//! | `POST /v1/console/links` | | | [`ConsoleLink`] |
//! | `POST /v1/drills` | | [`StartDrill`] | [`Drill`], or for a dry run [`DrillPlan`] |
//! | `GET /v1/drills` | [`PageQuery`] | | [`Page`] of [`Drill`] |
//! | `GET /v1/drills/ID` | [`ReadQuery`] | | [`Drill`] |

mod access;
mod admin;
mod alert;
mod apply;
mod backup;
mod cluster;
mod console;
mod drill;
mod package;
mod problem;
mod query;
mod request;
mod resource;
mod run;
mod shard;
mod stats;

pub use access::{
    AuditEntry, AuditOutcome, AuditQuery, CreateToken, CreatedToken, Identity, Token, TokenRole,
    TokensQuery,
};
pub use admin::{AddReplica, ReplicaHash, Resealed, Transfer, Transferred, Upgraded, Verification};
pub use alert::{Alert, AlertKind, AlertState, AlertsQuery, ChannelResource};
pub use apply::{Applied, Change, ChangeKind};
pub use backup::{OLD_CLUSTER_KEY_HEADER, Restored};
pub use cluster::{Cluster, ClusterPause, Election, Fence, Replica, Role};
pub use console::{Concern, ConsoleLink, Overview, Upcoming};
pub use drill::{
    AttemptAtRisk, Drill, DrillFigures, DrillPlan, DrillRound, DrillState, DrillVerdict, Moment,
    PlannedRound, Scenario, StartDrill, Succession, WitnessedAttempt,
};
pub use package::{
    PackageResource, PackageVersion, PublishQuery, Published, RejectedPublish, ReportRejection,
    Rollback, TaskPackage,
};
pub use problem::{Code, Owned, Problem, ProblemMistake};
pub use query::{
    ApplyQuery, AttemptsQuery, Consistency, DeleteQuery, ExportQuery, JobsQuery, LogsQuery,
    PAGE_ITEMS_DEFAULT, PAGE_ITEMS_MAX, Page, PageQuery, ReadQuery, RunAttemptsQuery, RunsQuery,
    StatsQuery, WhyQuery,
};
pub use request::{
    Backfill, Definition, Intervene, PutSecret, PutValue, Rerun, StartRun, TaskPatch,
};
pub use resource::{
    AppResource, AskNodeKey, CalendarResource, CalendarState, GroupAbove, JobResource, JobState,
    NamespaceResource, NodeKey, NodeResource, NodeState, Reservation, SecretResource, StateEntry,
    TaskResource, Usage,
};
pub use run::{
    Attempt, AttemptRecord, Backfilled, GroupRun, LateResult, Run, Slot, State, TaskRun, Trigger,
    Verdict, Why,
};
pub use shard::{
    FileQuery, FilesQuery, Output, OutputQuery, ResultFile, Shard, ShardCounts, ShardsQuery,
};
pub use stats::{Counts, Figures, LastRun, Period, PeriodLength, Spread, Stats, StatsPart};

/// The reply header that holds the id of the replica that answered.
pub const REPLICA_HEADER: &str = "tickd-replica";
/// The request header that makes a write safe to send again.
pub const IDEMPOTENCY_KEY_HEADER: &str = "idempotency-key";

/// Declares an enum that JSON, queries, `Display` and `FromStr` all spell as one word.
// A `literal` would reach utoipa wrapped, and it would silently use the variant's name instead.
macro_rules! words {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:tt,)+ }) => {
        #[derive(
            Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize, utoipa::ToSchema,
        )]
        $(#[$meta])*
        #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $word)] $variant,)+
            /// A word of a newer server, which must not cost a program the whole reply.
            #[cfg(not(feature = "exhaustive"))]
            #[doc(hidden)]
            #[serde(other)]
            Newer,
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(match self {
                    $(Self::$variant => $word,)+
                    #[cfg(not(feature = "exhaustive"))]
                    Self::Newer => "unrecognized",
                })
            }
        }

        impl std::str::FromStr for $name {
            type Err = serde::de::value::Error;

            fn from_str(word: &str) -> Result<Self, Self::Err> {
                match &*word.to_lowercase() {
                    $($word => Ok(Self::$variant),)+
                    other => Err(serde::de::Error::unknown_variant(other, &[$($word),+])),
                }
            }
        }
    };
}
use words;
