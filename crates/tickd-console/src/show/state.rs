//! States, each with a colour, a sign and a word, so that none is told by its colour alone.

use maud::{Markup, html};
use tickd_api::document::Status;
use tickd_api::rest::{Counts, DrillState, JobState, NodeState, Role, State, TokenRole, Trigger};

use super::count;
use crate::links::Link;
use crate::visit::Visit;

/// Those that a run can be in.
pub(crate) const STATES: [State; 8] = [
    State::Running,
    State::Pending,
    State::Succeeded,
    State::Failed,
    State::Lost,
    State::Missed,
    State::Cancelled,
    State::Skipped,
];

pub(crate) fn sign(state: State) -> &'static str {
    match state {
        State::Pending => "○",
        State::Running => "►",
        State::Succeeded => "✓",
        State::Failed => "✕",
        State::Cancelled => "■",
        State::Lost => "?",
        State::Skipped => "»",
        State::Missed => "!",
        State::UpstreamFailed => "↑",
    }
}

/// The class that sets its colours.
pub(crate) fn tone(state: State) -> String {
    format!("is-{state}")
}

pub(crate) fn count_of(counts: &Counts, state: State) -> u64 {
    match state {
        State::Pending => counts.pending,
        State::Running => counts.running,
        State::Succeeded => counts.succeeded,
        State::Failed => counts.failed,
        State::Cancelled => counts.cancelled,
        State::Lost => counts.lost,
        State::Skipped => counts.skipped,
        State::Missed => counts.missed,
        State::UpstreamFailed => counts.upstream_failed,
    }
}

/// Anything that has a state borrows the look of the run's state that is most like it.
pub(crate) fn badge(like: State, word: &str) -> Markup {
    html! { span.badge.(tone(like)) { i aria-hidden="true" { (sign(like)) } (word) } }
}

/// Each leads to `list`, filtered by its state.
pub(crate) fn totals(v: &Visit, counts: &Counts, list: &Link) -> Markup {
    html! {
        div.totals {
            @for state in STATES {
                @let number = count_of(counts, state);
                a.card.(tone(state)).none[number == 0] href=(list.with("state", state)) {
                    span { i aria-hidden="true" { (sign(state)) } (v.word(state)) }
                    strong { (count(number)) }
                }
            }
        }
    }
}

impl Visit {
    pub(crate) fn word(&self, state: State) -> &'static str {
        match state {
            State::Pending => self.t("pending", "等待中"),
            State::Running => self.t("running", "运行中"),
            State::Succeeded => self.t("succeeded", "成功"),
            State::Failed => self.t("failed", "失败"),
            State::Cancelled => self.t("cancelled", "已取消"),
            State::Lost => self.t("lost", "丢失"),
            State::Skipped => self.t("skipped", "已跳过"),
            State::Missed => self.t("missed", "错过"),
            State::UpstreamFailed => self.t("upstream failed", "上游失败"),
        }
    }

    pub(crate) fn state(&self, state: State) -> Markup {
        badge(state, self.word(state))
    }

    /// A small square that leads to `link`.
    pub(crate) fn cell(&self, state: State, what: &str, link: &Link) -> Markup {
        let label = format!("{what}: {}", self.word(state));
        html! {
            a.cell.(tone(state)) href=(link) title=(label) aria-label=(label) { (sign(state)) }
        }
    }

    pub(crate) fn paused(&self) -> Markup {
        badge(State::Cancelled, self.t("paused", "已暂停"))
    }

    pub(crate) fn job_state(&self, state: JobState) -> Markup {
        match state {
            JobState::Active => badge(State::Succeeded, self.t("active", "已启用")),
            JobState::Paused => self.paused(),
            JobState::Disabled => badge(State::Cancelled, self.t("app disabled", "应用已停用")),
        }
    }

    /// Nothing for a task that is active.
    pub(crate) fn status(&self, status: Option<Status>) -> Markup {
        match status {
            None | Some(Status::Active) => html! {},
            Some(Status::Stopped) => badge(State::Cancelled, self.t("stopped", "已停止")),
            Some(Status::Uninstalled) => badge(State::Skipped, self.t("uninstalled", "已卸载")),
        }
    }

    pub(crate) fn node_state(&self, state: NodeState) -> Markup {
        match state {
            NodeState::Online => badge(State::Succeeded, self.t("online", "在线")),
            NodeState::Offline => badge(State::Failed, self.t("offline", "离线")),
            NodeState::Draining => badge(State::Missed, self.t("draining", "排空中")),
            NodeState::Disabled => badge(State::Cancelled, self.t("disabled", "已停用")),
        }
    }

    pub(crate) fn role(&self, role: Role) -> Markup {
        match role {
            Role::Leader => badge(State::Running, self.t("leader", "领导者")),
            Role::Follower => badge(State::Succeeded, self.t("follower", "跟随者")),
            Role::Candidate => badge(State::Missed, self.t("candidate", "候选者")),
            Role::Learner => badge(State::Pending, self.t("learner", "学习者")),
            Role::Unreachable => badge(State::Failed, self.t("unreachable", "不可达")),
        }
    }

    pub(crate) fn token_role(&self, role: TokenRole) -> &'static str {
        match role {
            TokenRole::Viewer => self.t("viewer", "查看者"),
            TokenRole::Operator => self.t("operator", "操作员"),
            TokenRole::Editor => self.t("editor", "编辑者"),
            TokenRole::Admin => self.t("admin", "管理员"),
        }
    }

    pub(crate) fn drill_state(&self, state: DrillState) -> Markup {
        match state {
            DrillState::Running => self.state(State::Running),
            DrillState::Passed => badge(State::Succeeded, self.t("passed", "通过")),
            DrillState::Failed => self.state(State::Failed),
            DrillState::Aborted => badge(State::Cancelled, self.t("aborted", "已中止")),
        }
    }

    pub(crate) fn trigger(&self, trigger: Trigger) -> &'static str {
        match trigger {
            Trigger::Schedule => self.t("schedule", "定时"),
            Trigger::Manual => self.t("manual", "手动"),
            Trigger::Rerun => self.t("rerun", "重跑"),
            Trigger::Backfill => self.t("backfill", "补跑"),
        }
    }
}
