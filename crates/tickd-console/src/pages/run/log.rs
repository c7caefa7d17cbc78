//! A task's own output. No page holds a whole log: the script shows its end, and a search or a
//! download streams through it.

use axum::body::Body;
use axum::http::header;
use axum::response::IntoResponse;
use futures_util::TryStreamExt;
use maud::{Markup, html};
use tickd_api::rest::{Attempt, LogsQuery, Problem, Run};
use tickd_gateway::Error;

use super::finder::{Finder, MATCHES_SHOWN_MAX};
use super::subpage;
use crate::attend::Outcome;
use crate::links::{self, Link};
use crate::show::{card_with, count, empty};
use crate::visit::{OWN_STATE, READ, Visit, Visitor};

const BYTES: (header::HeaderName, &str) = (header::CONTENT_TYPE, "application/octet-stream");

/// Whose attempts within a task.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Whole,
    Shard(u32),
    Balance,
}

impl Part {
    fn asked(v: &Visit) -> Result<Part, Error> {
        let other = if v.query.has("balance") { Part::Balance } else { Part::Whole };
        Ok(v.query.parsed("shard")?.map_or(other, Part::Shard))
    }

    fn field(self) -> Option<(&'static str, String)> {
        match self {
            Part::Whole => None,
            Part::Shard(index) => Some(("shard", index.to_string())),
            Part::Balance => Some(("balance", true.to_string())),
        }
    }

    pub(super) fn of(self, link: Link, task: &str) -> Link {
        self.field()
            .into_iter()
            .fold(link.with("task", task), |link, (name, it)| link.with(name, it))
    }
}

pub(super) fn pane(v: &Visit, run: &Run, task: &str, part: Part, attempt: &Attempt) -> Markup {
    let log = links::run(&run.id).then("log");
    let of_attempt = |link: Link| part.of(link, task).with("attempt", attempt.number);
    html! {
        div #log {
            div.toolbar {
                (search_form(v, &log.then("search"), task, part, &attempt.number.to_string()))
                a.button.small download href=(of_attempt(log.clone())) { (v.t("Download", "下载")) }
            }
            div id={ "log-" (attempt.fencing_token) }
                data-keep data-log=(of_attempt(log.then("part"))) {
                p.note.cut hidden {
                    (v.t(
                        "This is the end of the log. A search or a download covers all of it.",
                        "这里只显示日志的末尾，搜索和下载涵盖全部内容。",
                    ))
                }
                pre.log tabindex="0" aria-label=(v.t("Log", "日志"))
                    data-empty=(v.t("No output.", "没有输出。")) {}
                p.note.trouble role="status" hidden {}
            }
        }
    }
}

fn search_form(v: &Visit, target: &Link, task: &str, part: Part, attempt: &str) -> Markup {
    let label = v.t("Search the log", "搜索日志");
    html! {
        form.actions action=(target) {
            input type="hidden" name="task" value=(task);
            @if let Some((name, value)) = part.field() {
                input type="hidden" name=(name) value=(value);
            }
            input type="hidden" name="attempt" value=(attempt);
            input type="search" name="find" required value=(v.query.text("find"))
                placeholder=(label) aria-label=(label);
            button.small { (v.t("Search", "搜索")) }
        }
    }
}

fn query(v: &Visit) -> Result<LogsQuery, Error> {
    let (task, attempt) = (v.query.owned("task"), v.query.parsed("attempt")?);
    let (shard, balance) = (v.query.parsed("shard")?, v.query.has("balance"));
    Ok(LogsQuery { task, shard, balance, attempt, consistency: OWN_STATE, ..LogsQuery::default() })
}

/// For the script. A log that cannot be read is no failure of this request, which says why.
pub(super) async fn part(v: Visitor) -> Outcome {
    Ok(match v.ops.log_part(v.at("run"), query(&v)?, v.query.parsed("offset")?).await {
        Ok(part) => {
            let facts = [
                ("tickd-offset", part.next_offset.to_string()),
                ("tickd-goes-on", part.goes_on.to_string()),
                ("tickd-lacks-start", part.lacks_start.to_string()),
            ];
            ([BYTES], facts, part.data).into_response()
        }
        Err(error) => Problem::from(error).detail.into_response(),
    })
}

pub(super) async fn download(v: Visitor) -> Outcome {
    let log = v.ops.log(v.at("run"), query(&v)?).await?;
    let name = format!("run-{}-{}", v.at("run"), v.query.text("task"));
    let name = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
    let attachment =
        [(header::CONTENT_DISPOSITION, format!("attachment; filename=\"{name}.log\""))];
    Ok(([BYTES], attachment, Body::from_stream(log)).into_response())
}

pub(super) async fn search(v: Visitor) -> Outcome {
    let (run, task) = (v.ops.run(v.at("run"), READ).await?, v.query.text("task"));
    let mut finder = Finder::new(v.query.get("find").ok_or(Error::Empty("find"))?);
    let mut log = v.ops.log(&run.id, query(&v)?).await?;
    while let Some(chunk) = log.try_next().await? {
        finder.take(&chunk);
    }
    finder.end_piece();
    let total = count(finder.total);
    let lines = html! {
        @if finder.total == 0 {
            (empty(
                v.t("No line matches", "没有匹配的行"),
                v.t("Try fewer words.", "试试更短的关键词。"),
            ))
        }
        @else {
            div.log.matches tabindex="0" {
                @for (number, [before, found, after]) in &finder.matches {
                    div { span.muted { (number) } span { (before) mark { (found) } (after) } }
                }
            }
        }
        @if finder.total > MATCHES_SHOWN_MAX as u64 {
            p.note {
                (say!(
                    v,
                    "These are the first {MATCHES_SHOWN_MAX}.",
                    "仅显示前 {MATCHES_SHOWN_MAX} 行。",
                ))
            }
        }
    };
    let form = search_form(&v, &v.here(), task, Part::asked(&v)?, v.query.text("attempt"));
    let page = subpage(&v, &run, &say!(v, "Log of {task}", "{task} 的日志"));
    Ok(page.render(
        &v,
        card_with(&say!(v, "Matching lines: {total}", "匹配的行：{total}"), form, lines),
    ))
}
