//! Reads the parallel forms.

use super::fields::Fields;
use super::task::command;
use super::value::{Shape, Value, boolean, choice, count, duration, text};
use crate::Duration;
use crate::document::report::Report;
use crate::document::{Balance, BalanceRule, Cause, Parallel, Shuffle};

const KEEP: Duration = Duration::from_days(1);

pub(super) fn parallel(fields: &mut Fields) -> Parallel {
    Parallel {
        shards: fields.get("shards", count),
        broadcast: fields.get("broadcast", boolean).unwrap_or_default(),
        map: fields.get("map", text),
        shuffle: fields.get("shuffle", shuffle).map(Box::new),
        parallelism: fields.get("parallelism", count),
    }
}

fn shuffle(value: &Value, report: &mut Report) -> Option<Shuffle> {
    let mut fields = Fields::of(value, "a map such as {from: produce, shards: 8}", report)?;
    let (from, shards) = (fields.required_text("from"), fields.get("shards", count));
    if value.field("shards").is_none() {
        fields.report.add_at("shards", Cause::Missing);
    }
    let balance = fields.get("balance", balance).unwrap_or(Balance::Rule(BalanceRule::Size));
    let storage = fields.get("storage", choice).unwrap_or_default();
    let keep = fields.get("keep", duration).unwrap_or(KEEP);
    fields.finish();
    Some(Shuffle { from: from?, shards: shards?, balance, storage, keep })
}

fn balance(value: &Value, report: &mut Report) -> Option<Balance> {
    if let Shape::Text(_) = value.shape {
        return choice(value, report).map(Balance::Rule);
    }
    let mut fields = Fields::of(value, "size, hash or {command: COMMAND}", report)?;
    fields.exactly_one_of(&["command"]);
    let command = fields.get("command", command);
    fields.finish();
    Some(Balance::Command { command: command? })
}
