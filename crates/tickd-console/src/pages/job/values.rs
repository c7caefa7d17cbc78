//! The state that a job keeps between runs, such as a cursor that someone must set back.

use maud::{Markup, html};
use tickd_api::rest::PutValue;
use tickd_core::access::Role;
use tickd_gateway::Error;

use super::{link, subpage};
use crate::attend::Outcome;
use crate::layout::Notice;
use crate::pages::problem;
use crate::show::controls::labelled;
use crate::show::{card_with, empty, table};
use crate::visit::{MANY, READ, Visitor};

fn title(v: &Visitor) -> &'static str {
    v.t("State kept between runs", "跨运行保存的状态")
}

pub(super) async fn card(v: &Visitor) -> Result<Markup, Error> {
    let values = v.ops.values(v.key("job"), MANY).await?.items;
    let (form, may_edit) = (link(v).then("state"), v.may(Role::Editor));
    let rows = html! {
        @for entry in &values {
            tr {
                td.nowrap {
                    @if may_edit { a href=(form.with("name", &entry.key)) { (entry.key) } }
                    @else { (entry.key) }
                }
                td { code.clipped { (entry.value) } }
            }
        }
    };
    let add =
        html! { @if may_edit { a.button.small href=(form) { (v.t("Add a key", "添加键")) } } };
    Ok(html! {
        @if !values.is_empty() {
            (card_with(title(v), add, table(&[v.t("Key", "键"), v.t("Value", "值")], rows)))
        } @else if may_edit {
            @let advice = v.t("Tasks set keys with tickd state set.", "任务通过 tickd state set 设置键。");
            (card_with(title(v), add, empty(v.t("No keys yet", "还没有键"), advice)))
        }
    })
}

pub(super) async fn edit(v: Visitor) -> Outcome {
    v.open_form(Role::Editor)?;
    let (job, back, existing) = (v.key("job"), link(&v).then("definition"), v.query.get("name"));
    let name = existing.unwrap_or(v.form.text("name").trim());
    // A browser sends each line end as CRLF.
    let mut value = v.form.text("value").replace("\r\n", "\n");
    let mut refusal = None;
    if v.is_post && v.form.has("delete") {
        v.ops.delete_value(v.write(), job, name.into()).await?;
        return v.done(back, Notice::Deleted);
    } else if v.is_post {
        match v.ops.put_value(v.write(), job, name.into(), PutValue { value: value.clone() }).await
        {
            Ok(_) => return v.done(back, Notice::Saved),
            Err(error) => refusal = Some(error),
        }
    } else if existing.is_some() {
        value = v.ops.value(job, name.into(), READ).await?.value;
    }
    let hint = v.t("A run that is under way may write it again.", "正在进行的运行可能会再次写入。");
    let form = html! {
        form.card.padded.stack.narrow method="post" action=(v.here()) autocomplete="off" {
            (v.credentials())
            @if existing.is_none() {
                (labelled(v.t("Key", "键"), "", html! { input name="name" value=(name) required; }))
            }
            // A browser drops the first line end of a text area.
            (labelled(v.t("Value", "值"), hint, html! {
                textarea name="value" rows="4" spellcheck="false" { "\n" (value) }
            }))
            div.actions {
                button.primary { (v.t("Save", "保存")) }
                @if existing.is_some() { button.danger name="delete" value="yes" { (v.t("Delete", "删除")) } }
                a.button.quiet href=(back) { (v.t("Cancel", "取消")) }
            }
        }
    };
    problem::form(&v, subpage(&v, existing.unwrap_or(title(&v))), refusal, form)
}
