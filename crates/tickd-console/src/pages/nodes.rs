//! Nodes: their state, load and labels.

use axum::Router;
use maud::{Markup, html};
use tickd_api::rest::{NodeResource, NodeState};
use tickd_core::access::Role;
use tickd_gateway::Error;

use crate::attend::{Outcome, action, page};
use crate::layout::{Notice, Page, Section};
use crate::show::controls::edit_and_delete;
use crate::show::{empty, pager, pairs, table};
use crate::visit::{Visit, Visitor};
use crate::{Console, links};

pub(super) fn routes() -> Router<Console> {
    Router::new().route("/nodes", page(list)).route("/nodes/{node}/order/{order}", action(order))
}

async fn list(v: Visitor) -> Outcome {
    let nodes = v.ops.nodes(v.page_query()).await?;
    let headings = [
        v.t("Node", "节点"),
        v.t("State", "状态"),
        v.t("Load", "负载"),
        v.t("Labels", "标签"),
        v.t("Namespaces", "命名空间"),
        "",
    ];
    let advice = html! {
        (v.t("A node joins by itself when you start it: ", "节点启动后会自动加入："))
        code { "tickd node start --name NAME --data-dir DIR --join HOST:PORT" }
    };
    let content = html! {
        div.card {
            @if nodes.items.is_empty() { (empty(v.t("No nodes yet", "还没有节点"), advice)) }
            @else { (table(&headings, html! { @for node in &nodes.items { (row(&v, node)) } })) }
        }
        (pager(&v, &nodes.next))
    };
    let actions = html! {
        @if v.may_in_cluster(Role::Admin) {
            a.button.primary href=(links::top("new-node")) { (v.t("Register a node", "注册节点")) }
        }
    };
    Ok(Page { actions, ..Page::live(Section::Nodes, v.t("Nodes", "节点")) }.render(&v, content))
}

fn row(v: &Visit, node: &NodeResource) -> Markup {
    let (document, link) = (&node.document, links::node(&node.document.name));
    let mut labels = node.announced_labels.clone();
    labels.extend(document.labels.clone());
    let may_change = v.may_in_cluster(Role::Admin);
    let order = |order, label| {
        v.button(&link.then("order").then(order), label).look("small").offered(may_change)
    };
    html! {
        tr id={ "node-" (document.name) } {
            td.prose {
                a href=(v.within("attempts").with("node", &document.name)) {
                    strong { (document.name) }
                }
                @if let Some(host) = &document.service.host {
                    small { (host) @if let Some(port) = document.service.port { ":" (port) } }
                }
                @if let Some(text) = &document.description { small.clipped { (text) } }
            }
            td.nowrap {
                (v.node_state(node.state)) small { (v.ago(node.since)) }
                @if node.needs_own_key && node.state == NodeState::Offline {
                    small { (v.t("needs its own key", "需要专属密钥")) }
                }
            }
            td.nowrap {
                (node.running)
                @if let Some(capacity) = node.capacity {
                    span.muted { " / " (capacity) }
                    progress value=(node.running) max=(capacity) aria-label=(v.t("Load", "负载")) {}
                }
            }
            td { (pairs(&labels)) }
            td {
                @for name in &document.namespaces {
                    a.chip href=(links::namespace(name)) { (name) } " "
                }
            }
            td {
                div.actions {
                    @if node.state == NodeState::Online { (order("drain", v.t("Drain", "排空"))) }
                    @if matches!(node.state, NodeState::Disabled | NodeState::Draining) {
                        (order("enable", v.t("Enable", "启用")))
                    }
                    @else { (order("disable", v.t("Disable", "停用"))) }
                    @if may_change {
                        a.button.small href=(link.then("key")) { (v.t("Key", "专属密钥")) }
                    }
                    (edit_and_delete(v, &link, may_change))
                }
            }
        }
    }
}

async fn order(v: Visitor) -> Outcome {
    let name = v.at("node").into();
    match v.at("order") {
        "drain" => v.ops.drain_node(v.write(), name).await?,
        order @ ("disable" | "enable") => {
            v.ops.set_node_disabled(v.write(), name, order == "disable").await?
        }
        _ => return Err(Error::UnknownRoute(v.path.clone())),
    };
    v.done(v.back(), Notice::Done)
}
