//! Tokens. A secret is on the one page that answers its making, and on no other.

use axum::Router;
use maud::{Markup, html};
use tickd_api::rest::{CreateToken, CreatedToken, State, Token, TokenRole, TokensQuery};
use tickd_core::access::Role;
use tickd_gateway::Error;

use super::problem;
use crate::attend::{Outcome, action, form, page};
use crate::layout::{Notice, Page, Section};
use crate::show::controls::{labelled, select};
use crate::show::state::badge;
use crate::show::{empty, or_dash, pager, table};
use crate::visit::{MANY, OWN_STATE, ROWS_PER_PAGE, Visit, Visitor};
use crate::{Console, links};

const ROLES: [TokenRole; 4] =
    [TokenRole::Viewer, TokenRole::Operator, TokenRole::Editor, TokenRole::Admin];

pub(super) fn routes() -> Router<Console> {
    Router::new()
        .route("/tokens", page(list))
        .route("/new-token", form(create))
        .route("/tokens/{token}/revoke", action(revoke))
}

pub(super) fn scope(v: &Visit, namespace: &Option<String>, app: &Option<String>) -> Markup {
    html! {
        @match namespace {
            Some(namespace) => { (namespace) @if let Some(app) = app { " / " (app) } }
            None => { span.muted { (v.t("the whole cluster", "整个集群")) } }
        }
    }
}

async fn list(v: Visitor) -> Outcome {
    let (limit, cursor) = (Some(ROWS_PER_PAGE), v.query.owned("cursor"));
    let query = TokensQuery { namespace: None, limit, cursor, consistency: OWN_STATE };
    let tokens = v.ops.tokens(query).await?;
    let headings = [
        v.t("Token", "令牌"),
        v.t("Role", "角色"),
        v.t("Holds in", "范围"),
        v.t("Made", "创建"),
        v.t("Expires", "过期时间"),
        "",
    ];
    let advice = v.t(
        "Give each person and program a token of its own, with no more rights than it needs.",
        "为每个人和程序分别创建令牌，并只授予所需的权限。",
    );
    let content = html! {
        div.card {
            @if tokens.items.is_empty() { (empty(v.t("No tokens yet", "还没有令牌"), advice)) }
            @else { (table(&headings, html! { @for token in &tokens.items { (row(&v, token)) } })) }
        }
        (pager(&v, &tokens.next))
    };
    let actions = html! { a.button.primary href=(links::top("new-token")) { (v.t("New token", "新建令牌")) } };
    Ok(Page { actions, ..Page::live(Section::Tokens, v.t("Tokens", "令牌")) }.render(&v, content))
}

fn row(v: &Visit, token: &Token) -> Markup {
    let revoke = links::top("tokens").then(&token.id).then("revoke");
    let question = v.t(
        "It stops working at once, and its sessions end. Revoke it?",
        "令牌会立即失效，其会话也会结束。要吊销吗？",
    );
    html! {
        tr id={ "token-" (token.id) } {
            td.prose {
                a href=(links::top("audit").with("actor", &token.id)) { strong { (token.name) } }
                small { code { (token.id) } }
            }
            td { (v.token_role(token.role)) }
            td { (scope(v, &token.namespace, &token.app)) }
            td { (v.time(token.created_at)) small { (token.created_by) } }
            td {
                @if token.expired { (badge(State::Missed, v.t("expired", "已过期"))) " " }
                (or_dash(token.expires_at.map(|at| v.time(at))))
            }
            td {
                div.actions {
                    (v.button(&revoke, v.t("Revoke", "吊销")).look("small danger").asking(question))
                }
            }
        }
    }
}

async fn revoke(v: Visitor) -> Outcome {
    v.ops.revoke_token(v.write(), v.at("token")).await?;
    v.done(v.back(), Notice::Done)
}

async fn make(v: &Visit) -> Result<CreatedToken, Error> {
    let asked = CreateToken {
        name: v.form.owned("name").unwrap_or_default(),
        role: v.form.parsed("role")?.ok_or(Error::Empty("role"))?,
        namespace: v.form.owned("namespace"),
        app: v.form.owned("app"),
        expires_in: v.form.parsed("expires_in")?,
        expires_at: None,
    };
    v.ops.create_token(v.write(), asked).await
}

async fn create(v: Visitor) -> Outcome {
    v.open_form(Role::Admin)?;
    let page = Page::still(Section::Tokens, v.t("New token", "新建令牌"));
    let page = page.under(v.t("Tokens", "令牌"), links::top("tokens"));
    let mut refusal = None;
    if v.is_post {
        match make(&v).await {
            Ok(created) => return Ok(page.render(&v, reveal(&v, &created))),
            Err(error) => refusal = Some(error),
        }
    }
    let names = v.ops.namespaces(MANY).await?.items;
    let names = names.iter().map(|it| (it.document.name.clone(), it.document.name.as_str()));
    let whole = (String::new(), v.t("the whole cluster", "整个集群"));
    let namespaces = names.chain(v.may_in_cluster(Role::Admin).then_some(whole));
    let (namespace, app) = match v.is_post {
        true => (v.form.text("namespace").to_owned(), v.form.text("app")),
        false => (v.namespace(), v.ops.rights().scope().app().map_or("", |app| app.as_str())),
    };
    let roles = ROLES.map(|role| (role.to_string(), v.token_role(role)));
    let form = html! {
        form.card.padded.stack.narrow method="post" action=(v.here()) autocomplete="off" {
            (v.credentials())
            (labelled(
                v.t("Name", "名称"),
                v.t("What it does is recorded under this name.", "其操作会以此名称记录。"),
                html! { input name="name" value=(v.form.text("name")) required; },
            ))
            (labelled(
                v.t("Role", "角色"),
                v.t(
                    "A viewer reads. An operator also runs, pauses and cancels. An editor also \
                     changes jobs. An admin also manages tokens, secrets and channels.",
                    "查看者只读；操作员还可运行、暂停和取消；编辑者还可修改作业；管理员还可管理令牌、密钥和渠道。",
                ),
                select("role", v.form.text("role"), roles),
            ))
            (labelled(v.t("Namespace", "命名空间"), "", select("namespace", &namespace, namespaces)))
            (labelled(
                v.t("App", "应用"),
                v.t("Leave it empty for the whole namespace.", "留空表示整个命名空间。"),
                html! { input name="app" value=(app); },
            ))
            (labelled(
                v.t("Expires in", "有效期"),
                v.t(
                    "Such as 12h or 90d. Left empty, it lasts as long as your own token.",
                    "如 12h 或 90d。留空则与你的令牌同时过期。",
                ),
                html! { input name="expires_in" value=(v.form.text("expires_in")); },
            ))
            div.actions {
                button.primary { (v.t("Create", "创建")) }
                a.button.quiet href=(links::top("tokens")) { (v.t("Cancel", "取消")) }
            }
        }
    };
    problem::form(&v, page, refusal, form)
}

fn reveal(v: &Visit, CreatedToken { token, secret }: &CreatedToken) -> Markup {
    html! {
        div.card.padded.stack {
            p {
                strong { (token.name) } " · " (v.token_role(token.role)) " · "
                (scope(v, &token.namespace, &token.app))
            }
            @if let Some(secret) = secret {
                p { (v.t("Copy it now. It is never shown again.", "请立即复制，之后不会再次显示。")) }
                pre #secret.code tabindex="0" { (secret) }
            } @else {
                p.banner.is-missed {
                    (v.t(
                        "It was shown when it was made. If you lack it, revoke it and make another.",
                        "令牌只在创建时显示一次。如果没有保存，请吊销后重新创建。",
                    ))
                }
            }
            p { a.button href=(links::top("tokens")) { (v.t("Done", "完成")) } }
        }
    }
}
