//! Deleting anything. The first try is without `cascade`, and its refusal lists what would go.

use axum::Router;
use maud::{Markup, html};
use tickd_api::rest::{Code, DeleteQuery, Owned, Problem};
use tickd_core::access::Role;
use tickd_gateway::Error;

use super::problem;
use crate::attend::{Outcome, form};
use crate::layout::{Notice, Page, Section};
use crate::show::sentence;
use crate::visit::{Visit, Visitor};
use crate::{Console, links};

#[derive(Clone, Copy)]
enum Doomed {
    Namespace,
    Node,
    App,
    Job,
    Task,
    Calendar,
    Channel,
    Secret,
    Package,
    PackageVersion,
}

pub(super) fn routes() -> Router<Console> {
    let within = |path| format!("/namespaces/{{namespace}}{path}/delete");
    Router::new()
        .route("/nodes/{node}/delete", form(|v| ask(v, Doomed::Node)))
        .route(&within(""), form(|v| ask(v, Doomed::Namespace)))
        .route(&within("/apps/{app}"), form(|v| ask(v, Doomed::App)))
        .route(&within("/jobs/{job}"), form(|v| ask(v, Doomed::Job)))
        .route(&within("/jobs/{job}/task"), form(|v| ask(v, Doomed::Task)))
        .route(&within("/calendars/{calendar}"), form(|v| ask(v, Doomed::Calendar)))
        .route(&within("/channels/{channel}"), form(|v| ask(v, Doomed::Channel)))
        .route(&within("/secrets/{secret}"), form(|v| ask(v, Doomed::Secret)))
        .route(&within("/packages/{package}"), form(|v| ask(v, Doomed::Package)))
        .route(
            &within("/packages/{package}/versions/{version}"),
            form(|v| ask(v, Doomed::PackageVersion)),
        )
}

async fn delete(v: &Visit, doomed: Doomed) -> Result<(), Error> {
    let (write, query) = (v.write(), DeleteQuery { cascade: v.form.has("cascade") });
    match doomed {
        Doomed::Namespace => v.ops.delete_namespace(write, v.at("namespace").into(), query).await,
        Doomed::Node => v.ops.delete_node(write, v.at("node").into(), query).await,
        Doomed::App => v.ops.delete_app(write, v.key("app"), query).await,
        Doomed::Job => v.ops.delete_job(write, v.key("job"), query).await,
        Doomed::Task => {
            v.ops.delete_task(write, v.key("job"), v.query.text("path").into(), query).await
        }
        Doomed::Calendar => v.ops.delete_calendar(write, v.key("calendar")).await,
        Doomed::Channel => v.ops.delete_channel(write, v.key("channel")).await,
        Doomed::Secret => v.ops.delete_secret(write, v.key("secret")).await,
        Doomed::Package => v.ops.delete_package(write, v.key("package"), None).await,
        Doomed::PackageVersion => {
            v.ops.delete_package(write, v.key("package"), Some(v.at("version").into())).await
        }
    }
}

async fn ask(v: Visitor, doomed: Doomed) -> Outcome {
    v.open_form(match doomed {
        Doomed::Namespace | Doomed::Node | Doomed::Channel | Doomed::Secret => Role::Admin,
        _ => Role::Editor,
    })?;
    let (section, name, list, warning) = match doomed {
        Doomed::Namespace => (
            Section::Namespaces,
            v.at("namespace"),
            links::top("namespaces"),
            v.t("Its records go too.", "其运行记录也会被删除。"),
        ),
        Doomed::Node => (
            Section::Nodes,
            v.at("node"),
            links::top("nodes"),
            v.t(
                "It gets no more work until it restarts or is registered again.",
                "在重启或重新注册之前，它不会再收到任务。",
            ),
        ),
        Doomed::App => (
            Section::Apps,
            v.at("app"),
            v.within("apps"),
            v.t("If it has jobs, you see them first.", "如果应用下有作业，会先列出这些作业。"),
        ),
        Doomed::Job => (
            Section::Jobs,
            v.at("job"),
            v.within("jobs"),
            v.t(
                "Its unfinished runs are cancelled, and its state and logs are removed.",
                "未结束的运行会被取消，其状态和日志会被删除。",
            ),
        ),
        Doomed::Task => (
            Section::Jobs,
            v.query.text("path"),
            v.within("jobs").then(v.at("job")),
            v.t("Its parameters and logs are removed.", "其参数和日志会被删除。"),
        ),
        Doomed::Calendar => (
            Section::Calendars,
            v.at("calendar"),
            v.within("calendars"),
            v.t("No job may be using it.", "只有未被作业使用的日历才能删除。"),
        ),
        Doomed::Channel => (
            Section::Alerts,
            v.at("channel"),
            v.within("alerts"),
            v.t("No job may be using it.", "只有未被作业使用的渠道才能删除。"),
        ),
        Doomed::Secret => (
            Section::Secrets,
            v.at("secret"),
            v.within("secrets"),
            v.t("Tasks that use it will fail.", "使用它的任务将会失败。"),
        ),
        Doomed::Package => (
            Section::Packages,
            v.at("package"),
            v.within("packages"),
            v.t(
                "All its versions go. No job or unfinished run may be using it.",
                "其所有版本都会被删除。只有未被作业或未结束的运行使用的程序包才能删除。",
            ),
        ),
        Doomed::PackageVersion => (
            Section::Packages,
            v.at("version"),
            v.within("packages").then(v.at("package")),
            v.t(
                "No job or unfinished run may be using this version.",
                "只有未被作业或未结束的运行使用的版本才能删除。",
            ),
        ),
    };
    let refusal = match v.is_post {
        true => match delete(&v, doomed).await {
            Ok(()) => return v.done(list, Notice::Deleted),
            Err(error) if error.code() == Code::NotEmpty => Some(Problem::from(error)),
            Err(error) => return Ok(problem::page(&v, error)),
        },
        false => None,
    };
    let button = match refusal {
        Some(_) => v
            .button(&v.here_without(&[]), v.t("Delete all of this", "全部删除"))
            .with("cascade", "on"),
        None => v.button(&v.here_without(&[]), v.t("Delete", "删除")),
    };
    let content = html! {
        div.card.padded.stack.narrow {
            @if let Some(Problem { detail, owned, .. }) = &refusal {
                p.banner.is-missed role="alert" {
                    strong { (v.t("These would go with it. ", "以下内容会一并删除。")) }
                    (sentence(detail.split("; ").next().unwrap_or_default()))
                }
                ul #owned.rows.choices { @for thing in owned { (owned_row(&v, thing)) } }
            } @else { p { (warning) } }
            p { (v.t("This cannot be undone.", "此操作无法撤销。")) }
            div.actions {
                (button.look("primary danger")) a.button.quiet href=(list) {
                    (v.t("Cancel", "取消"))
                }
            }
        }
    };
    Ok(Page::still(section, say!(v, "Delete {name}?", "删除 {name}？")).render(&v, content))
}

fn owned_row(v: &Visit, Owned { kind, namespace, name, .. }: &Owned) -> Markup {
    let kind = match kind.as_str() {
        "app" => v.t("app", "应用"),
        "job" => v.t("job", "作业"),
        "task" => v.t("task", "任务"),
        "calendar" => v.t("calendar", "日历"),
        "channel" => v.t("channel", "渠道"),
        "secret" => v.t("secret", "密钥"),
        "package" => v.t("package", "程序包"),
        other => other,
    };
    html! {
        li {
            span.chip { (kind) }
            div { (name) } @if let Some(namespace) = namespace { span.muted { (namespace) } }
        }
    }
}
