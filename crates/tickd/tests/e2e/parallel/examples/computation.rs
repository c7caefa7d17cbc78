//! The group-by and its top ten, against the same computed in one process.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use super::{EXAMPLES, Example, nodes_of, was_made_again};
use crate::program::stdout_of;
use crate::site::task;

/// By SQLite's own `GROUP BY`.
fn totals_of_orders(example: &Example) -> String {
    let script = format!("{EXAMPLES}/computation/one_process.py");
    stdout_of(Command::new("python3").arg(script).arg(example.site.path("data")))
}

fn totals_of_formula(rows: u64) -> String {
    let mut totals = BTreeMap::<String, u64>::new();
    for row in 0..rows {
        *totals.entry(format!("group-{}", row * row % 1009)).or_default() += row * 7919 % 10007;
    }
    let mut totals = Vec::from_iter(totals);
    totals.sort_by_key(|&(_, total)| Reverse(total));
    totals.iter().map(|(group, total)| format!("{group},{total}\n")).collect()
}

#[track_caller]
fn assert_delivered(Example { site, .. }: &Example, id: &str, totals: &str) {
    assert!(totals.lines().count() > 500);
    let top_ten = String::from_iter(totals.split_inclusive('\n').take(10));
    assert_eq!(site.tickd(&format!("run output {id} deliver")), top_ten);
    site.tickd(&format!("run output {id} deliver --to out-{id}"));
    assert_eq!(fs::read_to_string(site.path(&format!("out-{id}/totals.csv"))).unwrap(), totals);
}

#[test]
#[ignore = "needs Python"]
fn the_totals_are_exact_through_a_leader_kill_and_the_loss_of_a_node() {
    let example = Example::publish("computation", 3);
    example.write_sample();
    example.assert_refused(&["top=ten"], "plan/check", "top must be a number from 1 to 100");
    example.assert_refused(&["query=SELECT a, b FROM c"], "plan/locate --shard 0", "no such table");
    example.assert_refused(&["parts=7"], "plan/split", "no node that is online holds part 6");

    let (id, _) = example.start_and_hold(&["source=formula", "rows=20000"], "converge/total", 0);
    example.kill_leader();
    example.finish(&id);
    assert_delivered(&example, &id, &totals_of_formula(20_000));

    // The node takes with it a consumer, and partitions that this consumer has to fetch again.
    let (id, node) = example.start_and_hold(&[], "converge/total", 0);
    example.site.node(&node).kill();
    let run = example.finish(&id);
    assert_delivered(&example, &id, &totals_of_orders(&example));
    assert!(nodes_of(&run, "converge/total", 0, "lost").contains(&&*node), "{run:#}");
    assert!(was_made_again(&run, "produce", &node), "{run:#}");
    assert_eq!(
        task(&run, "deliver")["full_name"],
        "default/computation/deliver (computation@1.0 by admin)"
    );

    example.revive(&node);
    example.wait_for_only_results(2);
}
