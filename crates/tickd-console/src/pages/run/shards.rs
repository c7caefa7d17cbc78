//! A parallel task within its run: its progress, a page of its shards, and the chosen one's log.

use maud::{Markup, html};
use tickd_api::rest::{Page, Run, Shard, ShardCounts, ShardsQuery, State, TaskRun};
use tickd_gateway::Error;

use super::log::{self, Part};
use super::task::attempt_table;
use crate::links;
use crate::pages::history::result;
use crate::show::{count, or_dash, pager_by, table};
use crate::visit::{OWN_STATE, ROWS_PER_PAGE, Visit};

pub(super) async fn section(
    v: &Visit,
    run: &Run,
    task: &TaskRun,
    counts: &ShardCounts,
) -> Result<Markup, Error> {
    let all =
        ShardsQuery { task: Some(task.path.clone()), consistency: OWN_STATE, ..Default::default() };
    let (state, cursor) = (v.query.parsed("state")?, v.query.owned("past"));
    let query = ShardsQuery { state, cursor, limit: Some(ROWS_PER_PAGE), ..all.clone() };
    let page = v.ops.shards(&run.id, query).await?;
    // Unless one is asked for, the first that failed.
    let first: Option<u32> = v.query.parsed("shard")?;
    let state = first.is_none().then_some(State::Failed);
    let chosen = match (first, counts.failed) {
        (None, 0) => None,
        _ => v
            .ops
            .shards(&run.id, ShardsQuery { first, state, limit: Some(1), ..all })
            .await?
            .items
            .pop(),
    };
    let has_failed = task.balance.last().is_some_and(|attempt| attempt.state == State::Failed);
    let (name, part, attempts) = match &chosen {
        _ if v.query.has("balance") || (has_failed && first.is_none()) => {
            (v.t("Balance", "均衡"), Part::Balance, &task.balance[..])
        }
        Some(shard) => (shard.full_name.as_str(), Part::Shard(shard.index), &shard.attempts[..]),
        None => ("", Part::Whole, &[][..]),
    };
    let asked = attempts.iter().find(|it| it.number.to_string() == v.query.text("attempt"));
    Ok(html! {
        (progress(v, run, task, counts))
        @if let Some(shown) = asked.or(attempts.last()) {
            p #shard.padded { strong { (name) } }
            (attempt_table(v, run, &task.path, part, attempts, shown.number))
            (log::pane(v, run, &task.path, part, shown))
        }
        (list(v, &task.path, &page))
    })
}

fn progress(v: &Visit, run: &Run, task: &TaskRun, counts: &ShardCounts) -> Markup {
    let link = links::run(&run.id).with("task", &task.path);
    let (done, all) = (count(counts.succeeded.into()), count(counts.count.into()));
    let states = [
        (State::Succeeded, counts.succeeded),
        (State::Running, counts.running),
        (State::Pending, counts.pending),
        (State::Failed, counts.failed),
        (State::Lost, counts.lost),
        (State::Cancelled, counts.cancelled),
    ];
    html! {
        div #progress.toolbar {
            div {
                a data-soft href=(link) {
                    (say!(v, "{done} of {all} shards succeeded", "{all} 个分片中已有 {done} 个成功"))
                }
                progress value=(counts.succeeded) max=(counts.count.max(1))
                    aria-label=(v.t("Progress", "进度")) {}
            }
            div.actions {
                @for (state, number) in states.into_iter().filter(|it| it.1 > 0) {
                    a data-soft href=(link.with("state", state)) {
                        (v.state(state)) " " (count(number.into()))
                    }
                }
                @if !task.balance.is_empty() {
                    a.button.small data-soft href=(link.with("balance", true)) {
                        (v.t("Balance", "均衡"))
                    }
                }
            }
        }
    }
}

fn list(v: &Visit, task: &str, page: &Page<Shard>) -> Markup {
    let headings = [
        v.t("Shard", "分片"),
        v.t("State", "状态"),
        v.t("Node", "节点"),
        v.t("Attempts", "尝试次数"),
        v.t("Took", "耗时"),
        v.t("Result", "结果"),
    ];
    let here = v.here_without(&["task", "shard", "balance", "attempt"]).with("task", task);
    let rows = html! {
        @for shard in &page.items {
            @let last = shard.attempts.last();
            tr id={ "shard-" (shard.index) } {
                td.nowrap {
                    a data-soft href={ (here.with("shard", shard.index)) "#shard" }
                        title=(shard.full_name) { (shard.index) }
                    @if let Some(item) = &shard.item { div.clipped { small { (item) } } }
                }
                td { (v.state(shard.state)) }
                td.nowrap { (or_dash(last.map(|it| &it.node).or(shard.pinned_to.as_ref()))) }
                td { (shard.attempts.len()) }
                td.nowrap { (or_dash(last.map(|it| v.took(it.started_at, it.finished_at)))) }
                td.prose { div.clipped { (or_dash(last.map(|it| result(v, it)))) } }
            }
        }
    };
    html! { div #shards { (table(&headings, rows)) (pager_by(v, "past", &page.next)) } }
}
