//! What stands above every page's content: the navigation, and warnings about the cluster.

use maud::{Markup, html};
use tickd_core::access::Role;

use super::{Section, brand};
use crate::links;
use crate::visit::Visit;

pub(super) fn navigation(v: &Visit, current: Section, namespace: &str) -> Markup {
    let home = links::namespace(namespace);
    let sections = [
        (Section::Overview, v.t("Overview", "概览"), home.clone()),
        (Section::Jobs, v.t("Jobs", "作业"), home.then("jobs")),
        (Section::Runs, v.t("Runs", "运行"), home.then("runs")),
        (Section::Alerts, v.t("Alerts", "告警"), home.then("alerts")),
        (Section::Apps, v.t("Apps", "应用"), home.then("apps")),
        (Section::Calendars, v.t("Calendars", "日历"), home.then("calendars")),
        (Section::Packages, v.t("Packages", "程序包"), home.then("packages")),
        (Section::Secrets, v.t("Secrets", "密钥"), home.then("secrets")),
        (Section::Nodes, v.t("Nodes", "节点"), links::top("nodes")),
        (Section::Namespaces, v.t("Namespaces", "命名空间"), links::top("namespaces")),
        (Section::Cluster, v.t("Cluster", "集群"), links::top("cluster")),
        (Section::Tokens, v.t("Tokens", "令牌"), links::top("tokens")),
        (Section::Audit, v.t("Audit", "审计"), links::top("audit")),
    ];
    let sections = sections.into_iter().filter(|(section, ..)| match section {
        Section::Nodes => v.may_in_cluster(Role::Viewer),
        Section::Tokens | Section::Audit => v.may(Role::Admin),
        _ => true,
    });
    let search = v.t("Search, or a run's number", "搜索名称或运行编号");
    html! {
        header.top {
            div.bar {
                a.brand href=(home) { (brand()) }
                details.menu.switcher {
                    summary aria-label=(v.t("Switch namespace", "切换命名空间")) { (namespace) }
                    div {
                        @for name in &v.namespaces { a href=(links::namespace(name)) { (name) } }
                        a.muted href=(links::top("namespaces")) {
                            (v.t("All namespaces…", "全部命名空间…"))
                        }
                    }
                }
                form.search role="search" action=(home.then("search")) {
                    input #search type="search" name="q" placeholder=(search) aria-label=(search);
                }
                (v.button(&links::top("sign-out"), v.t("Sign out", "退出")).look("quiet")
                    .offered(true))
            }
            nav.tabs aria-label=(v.t("Sections", "栏目")) {
                @for (section, name, link) in sections {
                    a href=(link) aria-current=[(section == current).then_some("page")] { (name) }
                }
            }
        }
    }
}

/// Shown by the script while this replica does not answer.
pub(super) fn offline(v: &Visit) -> Markup {
    let others = v.cluster.replicas.iter().filter(|replica| replica.id != v.ops.replica_id());
    let others = others.filter_map(|it| Some((it.id, it.http_url.as_ref()?.trim_end_matches('/'))));
    html! {
        p #offline.banner.is-failed role="alert" hidden {
            (v.t(
                "This replica does not answer. The page goes on by itself once it does.",
                "此副本没有响应，恢复后页面会自动继续更新。",
            ))
            @for (id, url) in others {
                " " a href={ (url) (v.here_without(&[])) } {
                    (say!(v, "Open on replica {id}", "在副本 {id} 上打开"))
                }
            }
        }
    }
}

pub(super) fn banners(v: &Visit) -> Markup {
    html! {
        @if v.is_stale {
            p #stale.banner.is-missed role="alert" {
                strong { (v.t("Stale. ", "数据可能已过期。")) }
                (v.t(
                    "This replica cannot reach a quorum. You see its last state, and nothing \
                     can be changed.",
                    "此副本无法联系到多数副本。当前显示的是它最后的状态，暂时无法修改。",
                ))
            }
        }
        @if let Some(pause) = &v.cluster.pause {
            p #paused.banner.is-missed {
                strong {
                    (v.t(
                        "The cluster is paused, so slots are missed. ",
                        "集群已暂停，到期的时间点会记为错过。",
                    ))
                }
                a href=(links::top("cluster")) { (pause.actor) ", " (v.ago(pause.since)) }
            }
        }
    }
}
