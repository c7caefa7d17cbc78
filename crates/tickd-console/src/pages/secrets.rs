//! Secrets. No page shows a value, not even the one that was just typed.

use axum::Router;
use maud::html;
use tickd_api::rest::PutSecret;
use tickd_core::access::Role;
use tickd_core::{Key, Revision};
use tickd_gateway::Precondition;

use super::problem;
use crate::Console;
use crate::attend::{Outcome, form, page};
use crate::layout::{Notice, Page, Section};
use crate::show::controls::{edit_and_delete, labelled};
use crate::show::{empty, pager, table};
use crate::visit::{READ, Visitor};

pub(super) fn routes() -> Router<Console> {
    Router::new()
        .route("/namespaces/{namespace}/secrets", page(list))
        .route("/namespaces/{namespace}/new-secret", form(edit))
        .route("/namespaces/{namespace}/secrets/{secret}/edit", form(edit))
}

async fn list(v: Visitor) -> Outcome {
    let secrets = v.ops.secrets(v.at("namespace").into(), v.page_query()).await?;
    let rows = html! {
        @for secret in &secrets.items {
            tr id={ "secret-" (secret.name) } {
                td.nowrap {
                    strong { (secret.name) } @if let Some(app) = &secret.app { small { (app) } }
                }
                td.figure { (secret.revision) }
                td { (v.time(secret.updated_at)) }
                td {
                    div.actions {
                        @let link = v.within("secrets").then(&secret.name);
                        (edit_and_delete(&v, &link, v.may(Role::Admin)))
                    }
                }
            }
        }
    };
    let advice = v.t(
        "Store a password or a key here, and give it to a task as a variable.",
        "在这里保存密码或密钥，再通过环境变量交给任务。",
    );
    let content = html! {
        div.card {
            @if secrets.items.is_empty() { (empty(v.t("No secrets yet", "还没有密钥"), advice)) }
            @else {
                (table(
                    &[
                        v.t("Secret", "密钥"),
                        v.t("Revision", "版本"),
                        v.t("Changed", "更新时间"),
                        "",
                    ],
                    rows,
                ))
            }
        }
        (pager(&v, &secrets.next))
    };
    let actions = html! {
        @if v.may(Role::Admin) {
            a.button.primary href=(v.within("new-secret")) { (v.t("New secret", "新建密钥")) }
        }
    };
    Ok(Page { actions, ..Page::live(Section::Secrets, v.t("Secrets", "密钥")) }.render(&v, content))
}

async fn edit(v: Visitor) -> Outcome {
    v.open_form(Role::Admin)?;
    let existing = v.names.get("secret");
    let name = existing.map_or(v.form.text("name").trim(), String::as_str);
    let key = Key::new(v.at("namespace"), name);
    let mut refusal = None;
    if v.is_post {
        let seen = Precondition::Revision(Revision(v.form.parsed("revision")?.unwrap_or(0)));
        let value = PutSecret { value: v.form.text("value").to_owned(), app: v.form.owned("app") };
        match v.ops.put_secret(v.write_part("", seen), key.clone(), value).await {
            Ok(_) => return v.done(v.within("secrets"), Notice::Saved),
            Err(error) => refusal = Some(error),
        }
    }
    let (revision, app) = match existing {
        Some(_) => v.ops.secret(key, READ).await.map(|secret| (secret.revision, secret.app))?,
        None => (0, v.form.owned("app")),
    };
    let hint =
        v.t("It is sealed at once, and never shown again.", "保存后立即加密，不会再次显示。");
    let form = html! {
        form.card.padded.stack.narrow method="post" action=(v.here()) autocomplete="off" {
            (v.credentials())
            input type="hidden" name="revision" value=(revision);
            @if existing.is_none() {
                (labelled(
                    v.t("Name", "名称"),
                    "",
                    html! { input name="name" value=(name) required; },
                ))
            }
            (labelled(
                v.t("Value", "值"),
                hint,
                html! { textarea name="value" rows="3" spellcheck="false" required {} },
            ))
            @if v.may_in_namespace(Role::Admin) {
                (labelled(
                    v.t("App", "应用"),
                    v.t(
                        "Optional. The editors of this app may then use it in their jobs.",
                        "可选。该应用的编辑者可在其作业中使用此密钥。",
                    ),
                    html! { input name="app" value=[&app]; },
                ))
            }
            div.actions {
                button.primary { (v.t("Save", "保存")) }
                a.button.quiet href=(v.within("secrets")) { (v.t("Cancel", "取消")) }
            }
        }
    };
    let title = existing.map_or(v.t("New secret", "新建密钥"), String::as_str);
    problem::form(
        &v,
        Page::still(Section::Secrets, title).under(v.t("Secrets", "密钥"), v.within("secrets")),
        refusal,
        form,
    )
}
