//! The frame around every page. The script refreshes what is inside `main`.

mod surround;

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};
use tickd_schedule::Language;

use self::surround::{banners, navigation, offline};
use crate::assets;
use crate::links::Link;
use crate::visit::Visit;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Section {
    Overview,
    Jobs,
    Runs,
    Alerts,
    Apps,
    Calendars,
    Packages,
    Secrets,
    Nodes,
    Namespaces,
    Cluster,
    Tokens,
    Audit,
    Other,
}

/// What a page says for a moment after a change.
#[derive(Clone, Copy)]
pub(crate) enum Notice {
    Done,
    Saved,
    Deleted,
    Started,
}

impl Notice {
    pub(crate) fn word(self) -> &'static str {
        match self {
            Notice::Done => "done",
            Notice::Saved => "saved",
            Notice::Deleted => "deleted",
            Notice::Started => "started",
        }
    }

    fn of(v: &Visit) -> Option<&'static str> {
        let texts = [
            (Notice::Done, v.t("Done", "已完成")),
            (Notice::Saved, v.t("Saved", "已保存")),
            (Notice::Deleted, v.t("Deleted", "已删除")),
            (Notice::Started, v.t("Started", "已启动")),
        ];
        texts.into_iter().find(|(it, _)| it.word() == v.query.text("done")).map(|(_, text)| text)
    }
}

pub(crate) struct Page {
    pub(crate) section: Section,
    pub(crate) title: String,
    /// The pages above this one.
    pub(crate) trail: Vec<(String, Link)>,
    /// Beside the title.
    pub(crate) badge: Markup,
    pub(crate) actions: Markup,
    /// Whether the browser keeps it up to date. A form is left alone.
    pub(crate) is_live: bool,
    pub(crate) status: StatusCode,
    /// For a page whose path does not name its namespace.
    pub(crate) namespace: Option<String>,
}

impl Page {
    pub(crate) fn live(section: Section, title: impl Into<String>) -> Page {
        Page { is_live: true, ..Page::still(section, title) }
    }

    pub(crate) fn still(section: Section, title: impl Into<String>) -> Page {
        Page {
            section,
            title: title.into(),
            trail: Vec::new(),
            badge: html! {},
            actions: html! {},
            is_live: false,
            status: StatusCode::OK,
            namespace: None,
        }
    }

    pub(crate) fn under(mut self, name: &str, link: Link) -> Page {
        self.trail.push((name.to_owned(), link));
        self
    }

    pub(crate) fn render(self, v: &Visit, content: Markup) -> Response {
        let namespace = self.namespace.clone().unwrap_or_else(|| v.namespace());
        let zone = v.zone.iana_name().unwrap_or("UTC");
        let replica = v.ops.replica_id();
        let body = html! {
            a.skip href="#main" { (v.t("Skip to the content", "跳到正文")) }
            (navigation(v, self.section, &namespace))
            (offline(v))
            main #main data-live[self.is_live && !v.is_post] data-zone=(zone)
                data-namespace=[self.status.is_success().then_some(&namespace)] {
                div #banners { (banners(v)) }
                header.heading {
                    div {
                        @if !self.trail.is_empty() {
                            nav.trail aria-label=(v.t("Path", "路径")) {
                                @for (name, link) in &self.trail { a href=(link) { (name) } }
                            }
                        }
                        div.title { h1 { (self.title) } (self.badge) }
                    }
                    div.actions { (self.actions) }
                }
                div #content.stack { (content) }
                footer.muted {
                    (say!(
                        v,
                        "Replica {replica} · Times are in {zone}",
                        "副本 {replica} · 时区 {zone}",
                    ))
                    @if let Ok(own) = v.ops.identity() {
                        span #identity {
                            " · " (v.t("Signed in as ", "当前身份：")) (own.actor)
                            " (" (v.token_role(own.role)) ")"
                        }
                    }
                }
            }
            @if let Some(text) = Notice::of(v) { p.toast role="status" { "✓ " (text) } }
        };
        (self.status, document(v.language, &self.title, body)).into_response()
    }
}

pub(crate) fn document(language: Language, title: &str, body: Markup) -> Html<String> {
    let page = html! {
        (DOCTYPE)
        html lang=(language.pick("en", "zh-Hans")) {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · tickd" }
                link rel="icon" href=(assets::link("icon.svg"));
                @for sheet in ["frame.css", "parts.css", "pictures.css"] {
                    link rel="stylesheet" href=(assets::link(sheet));
                }
                script type="module" src=(assets::link("main.js")) {}
            }
            body { (body) }
        }
    };
    Html(page.into_string())
}

pub(crate) fn brand() -> Markup {
    html! { img src=(assets::link("icon.svg")) alt="" width="24" height="24"; "tickd" }
}
