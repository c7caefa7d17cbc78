//! The fields that take one word out of a few.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// An enum that is written as one of a list of words.
pub(super) trait Choice: Copy + 'static {
    const WORDS: &'static [(&'static str, Self)];
}

// The word is a `tt` for the same reason as in `rest::words!`.
macro_rules! choice {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:tt,)+ }) => {
        #[derive(
            Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema,
        )]
        $(#[$meta])*
        #[cfg_attr(not(feature = "exhaustive"), non_exhaustive)]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $word)] $variant,)+
        }

        impl Choice for $name {
            const WORDS: &'static [(&'static str, Self)] = &[$(($word, Self::$variant),)+];
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self {
                    $(Self::$variant => $word,)+
                })
            }
        }
    };
}

choice! {
    /// What a document describes. Each kind may refer to those before it.
    Kind {
        Namespace = "Namespace",
        Node = "Node",
        App = "App",
        Calendar = "Calendar",
        Channel = "Channel",
        Job = "Job",
    }
}

choice! {
    /// What happens to a new run while another of the same job is unfinished.
    #[derive(Default)]
    Concurrency {
        /// It is skipped.
        #[default]
        Forbid = "forbid",
        /// It runs beside the other.
        Allow = "allow",
        /// It waits its turn.
        Queue = "queue",
        /// The other is stopped, then it starts.
        Replace = "replace",
    }
}

choice! {
    /// Which slots still fire when they are found long overdue.
    #[derive(Default)]
    CatchUp {
        #[default]
        Latest = "latest",
        All = "all",
        None = "none",
    }
}

choice! {
    /// How a cron expression is read.
    Dialect {
        Unix = "unix",
        Quartz = "quartz",
    }
}

choice! {
    /// Which date of a slot must be open in the calendar, in the job's zone.
    #[derive(Default)]
    CalendarBy {
        #[default]
        Slot = "slot",
        DataDate = "data_date",
    }
}

choice! {
    Weekday {
        Mon = "mon",
        Tue = "tue",
        Wed = "wed",
        Thu = "thu",
        Fri = "fri",
        Sat = "sat",
        Sun = "sun",
    }
}

choice! {
    /// How a node is picked among those that may take a task.
    #[derive(Default)]
    Routing {
        #[default]
        LeastBusy = "least_busy",
        RoundRobin = "round_robin",
        /// The job stays on one node while that node lives.
        Sticky = "sticky",
        /// One node for the whole run.
        SameNode = "same_node",
    }
}

choice! {
    /// How the tasks in `after` must have ended for this one to run.
    #[derive(Default)]
    When {
        #[default]
        Success = "success",
        /// Any of them failed or was lost.
        Failure = "failure",
        Always = "always",
    }
}

choice! {
    /// Whether new runs include a task.
    Status {
        Active = "active",
        /// Left out, and what waits for it does not run.
        Stopped = "stopped",
        /// Left out, and what waits for it goes on.
        Uninstalled = "uninstalled",
    }
}

choice! {
    /// What an alert rule looks out for.
    AlertEvent {
        /// A run failed, or missed its starting deadline.
        Failed = "failed",
        Lost = "lost",
        Missed = "missed",
        /// A run had not started `after` its slot.
        Late = "late",
        /// A run had not ended `after` its start.
        Overrun = "overrun",
        /// No run has succeeded for as long as `after`.
        NoSuccess = "no_success",
    }
}

choice! {
    /// What a webhook is sent.
    #[derive(Default)]
    WebhookFormat {
        #[default]
        Json = "json",
        Slack = "slack",
        DingTalk = "dingtalk",
        Feishu = "feishu",
    }
}

choice! {
    /// How the connection to an SMTP server is encrypted.
    #[derive(Default)]
    MailTls {
        /// After the greeting. A server that cannot is sent nothing.
        #[default]
        StartTls = "starttls",
        /// From the first byte.
        Implicit = "implicit",
        None = "none",
    }
}

choice! {
    /// When a node fetches a container's image from its registry.
    #[derive(Default)]
    Pull {
        Always = "always",
        #[default]
        IfMissing = "if_missing",
        Never = "never",
    }
}

choice! {
    /// How replicas call an HTTP node.
    #[derive(Default)]
    NodeProtocol {
        #[default]
        Http = "http",
        Https = "https",
    }
}

choice! {
    /// The ready ways to deal keys out to shards.
    BalanceRule {
        /// Each shard gets about as many bytes as the others.
        Size = "size",
        /// A key goes to the same shard in every run.
        Hash = "hash",
    }
}

choice! {
    /// Where a node keeps partitions until they have been worked on.
    #[derive(Default)]
    Storage {
        #[default]
        Disk = "disk",
        /// As far as the node's budget goes, and else on disk.
        Memory = "memory",
    }
}

#[doc(hidden)]
impl From<Dialect> for tickd_schedule::Dialect {
    fn from(dialect: Dialect) -> Self {
        match dialect {
            Dialect::Unix => Self::Unix,
            Dialect::Quartz => Self::Quartz,
        }
    }
}

#[doc(hidden)]
impl From<tickd_schedule::Dialect> for Dialect {
    fn from(dialect: tickd_schedule::Dialect) -> Self {
        match dialect {
            tickd_schedule::Dialect::Unix => Self::Unix,
            tickd_schedule::Dialect::Quartz => Self::Quartz,
        }
    }
}
