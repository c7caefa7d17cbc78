//! Buttons that change something, and the inputs of forms.

use maud::{Markup, Render, html};
use tickd_core::access::Role;

use crate::links::Link;
use crate::visit::Visit;

/// A form of one button, which leads back to the page that it is on.
pub(crate) struct Button<'a> {
    visit: &'a Visit,
    target: Link,
    label: &'a str,
    look: &'static str,
    fields: Vec<(&'static str, String)>,
    question: Option<&'a str>,
    is_offered: bool,
}

impl<'a> Button<'a> {
    /// `primary`, `danger`, `quiet` or `small`.
    pub(crate) fn look(self, look: &'static str) -> Self {
        Button { look, ..self }
    }

    pub(crate) fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.fields.push((name, value.to_string()));
        self
    }

    /// In place of the rule that it is for operators and above.
    pub(crate) fn offered(self, is_offered: bool) -> Self {
        Button { is_offered, ..self }
    }

    pub(crate) fn asking(self, question: &'a str) -> Self {
        Button { question: Some(question), ..self }
    }
}

impl Render for Button<'_> {
    fn render(&self) -> Markup {
        if !self.is_offered {
            return html! {};
        }
        html! {
            form.inline method="post" action=(self.target) data-confirm=[self.question] {
                (self.visit.credentials())
                @for (name, value) in &self.fields {
                    input type="hidden" name=(name) value=(value);
                }
                button class=(self.look) { (self.label) }
            }
        }
    }
}

impl Visit {
    pub(crate) fn button<'a>(&'a self, target: &Link, label: &'a str) -> Button<'a> {
        let (target, is_offered) = (target.clone(), self.may(Role::Operator));
        Button {
            visit: self,
            target,
            label,
            look: "",
            fields: Vec::new(),
            question: None,
            is_offered,
        }
    }

    /// What every form that is posted must hold.
    pub(crate) fn credentials(&self) -> Markup {
        html! {
            input type="hidden" name="key" value=(self.session.form_key);
            input type="hidden" name="nonce" value=(self.nonce);
            input type="hidden" name="back" value=(self.here_without(&[]));
        }
    }

    /// A text by which a list is filtered.
    pub(crate) fn filter(&self, name: &str, kind: &str, label: &str) -> Markup {
        labelled(label, "", html! { input type=(kind) name=(name) value=(self.query.text(name)); })
    }

    /// A choice by which a list is filtered.
    pub(crate) fn filter_among(
        &self,
        name: &str,
        label: &str,
        choices: Vec<(String, &str)>,
    ) -> Markup {
        let choices = [(String::new(), self.t("all", "全部"))].into_iter().chain(choices);
        labelled(label, "", select(name, self.query.text(name), choices))
    }

    pub(crate) fn filters(&self, inputs: Markup) -> Markup {
        let is_filtered = self.query.pairs().any(|(name, it)| name != "done" && !it.is_empty());
        html! {
            form.filters action=(self.here()) {
                (inputs)
                div.actions {
                    button { (self.t("Filter", "筛选")) }
                    @if is_filtered {
                        a.button.quiet href=(self.here()) { (self.t("Clear", "清除")) }
                    }
                }
            }
        }
    }
}

pub(crate) fn labelled(label: &str, hint: &str, input: Markup) -> Markup {
    html! { label.field { span { (label) } (input) @if !hint.is_empty() { small { (hint) } } } }
}

/// `choices` are values with their labels.
pub(crate) fn select<'a>(
    name: &str,
    chosen: &str,
    choices: impl IntoIterator<Item = (String, &'a str)>,
) -> Markup {
    html! {
        select name=(name) {
            @for (value, label) in choices {
                option value=(value) selected[value == chosen] { (label) }
            }
        }
    }
}

pub(crate) fn text_area(name: &str, text: &str, rows_min: usize) -> Markup {
    let rows = (text.lines().count() + 1).clamp(rows_min, rows_min.max(24));
    // A browser drops the first line end of a text area.
    html! { textarea name=(name) rows=(rows) spellcheck="false" { "\n" (text) } }
}

pub(crate) fn tick_box(name: &str, value: &str, is_ticked: bool, label: impl Render) -> Markup {
    html! {
        label.tick {
            input type="checkbox" name=(name) value=(value) checked[is_ticked]; span { (label) }
        }
    }
}

/// The two links at the end of a list's row.
pub(crate) fn edit_and_delete(v: &Visit, thing: &Link, is_offered: bool) -> Markup {
    html! {
        @if is_offered {
            a.button.small href=(thing.then("edit")) { (v.t("Edit", "编辑")) }
            a.button.small.danger href=(thing.then("delete")) { (v.t("Delete", "删除")) }
        }
    }
}

pub(crate) fn menu(label: &str, entries: Markup) -> Markup {
    html! {
        @if !entries.0.is_empty() { details.menu { summary.button { (label) } div { (entries) } } }
    }
}
