//! One request by someone who is signed in.

use std::collections::HashMap;
use std::sync::Arc;

use axum::body::Bytes;
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Redirect};
use jiff::tz::TimeZone;
use percent_encoding::percent_decode_str;
use tickd_api::Instant;
use tickd_api::document::DEFAULT_NAMESPACE;
use tickd_api::rest::{Cluster, Consistency, PAGE_ITEMS_MAX, PageQuery, ReadQuery};
use tickd_core::Key;
use tickd_gateway::{Authenticator, Operations, Precondition, Session, Write};
use tickd_schedule::Language;

use crate::attend::Outcome;
use crate::fields::Fields;
use crate::headers;
use crate::layout::Notice;
use crate::links::{self, Link};

/// The replica has caught up once for the whole page, or else the page says that it is stale.
pub(crate) const OWN_STATE: Option<Consistency> = Some(Consistency::Stale);
pub(crate) const READ: ReadQuery = ReadQuery { consistency: OWN_STATE };
/// For the choices of a form.
pub(crate) const MANY: PageQuery =
    PageQuery { limit: Some(PAGE_ITEMS_MAX), cursor: None, consistency: OWN_STATE };
pub(crate) const ROWS_PER_PAGE: usize = 50;

pub(crate) type Visitor = Arc<Visit>;

pub(crate) struct Visit {
    pub(crate) ops: Operations,
    pub(crate) access: Authenticator,
    pub(crate) session: Session,
    pub(crate) language: Language,
    pub(crate) zone: TimeZone,
    pub(crate) now: Instant,
    pub(crate) cluster: Cluster,
    /// Those that the switcher offers.
    pub(crate) namespaces: Vec<String>,
    pub(crate) is_stale: bool,
    pub(crate) is_post: bool,
    pub(crate) path: String,
    /// The parameters in the path.
    pub(crate) names: HashMap<String, String>,
    pub(crate) query: Fields,
    pub(crate) form: Fields,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
    /// Goes into this page's forms, so that sending one twice takes effect once.
    pub(crate) nonce: u64,
}

impl Visit {
    pub(crate) fn t(&self, english: &'static str, chinese: &'static str) -> &'static str {
        self.language.pick(english, chinese)
    }

    /// A parameter in the path.
    pub(crate) fn at(&self, name: &str) -> &str {
        self.names.get(name).map_or("", String::as_str)
    }

    /// That of the path, or else the token's own, or the one that this browser looked at last.
    pub(crate) fn namespace(&self) -> String {
        let remembered = headers::cookie(&self.headers, "tickd_namespace");
        let remembered = remembered.map(|name| percent_decode_str(name).decode_utf8_lossy().into());
        let remembered = remembered.filter(|name: &String| {
            // It may have been deleted since, unless it is beyond those that were listed.
            self.namespaces.contains(name) || self.namespaces.len() == ROWS_PER_PAGE
        });
        let own = self.ops.rights().scope().namespace().map(|name| name.to_string());
        let name = self.names.get("namespace").cloned().or(own).or(remembered);
        name.unwrap_or_else(|| DEFAULT_NAMESPACE.to_owned())
    }

    /// A page of the namespace.
    pub(crate) fn within(&self, page: &str) -> Link {
        links::namespace(&self.namespace()).then(page)
    }

    /// What the path's parameter `name` names in its namespace.
    pub(crate) fn key(&self, name: &str) -> Key {
        Key::new(self.at("namespace"), self.at(name))
    }

    /// This page, without its query.
    pub(crate) fn here(&self) -> Link {
        Link::given(&self.path).unwrap_or_else(links::home)
    }

    /// This page, with all of its query but the fields in `dropped`.
    pub(crate) fn here_without(&self, dropped: &[&str]) -> Link {
        let kept =
            self.query.pairs().filter(|(name, _)| *name != "done" && !dropped.contains(name));
        kept.fold(self.here(), |link, (name, value)| link.with(name, value))
    }

    pub(crate) fn page_query(&self) -> PageQuery {
        let cursor = self.query.owned("cursor");
        PageQuery { limit: Some(ROWS_PER_PAGE), cursor, consistency: OWN_STATE }
    }

    pub(crate) fn write(&self) -> Write {
        self.write_part("", Precondition::None)
    }

    /// One of several writes that a form makes, or one with a precondition.
    pub(crate) fn write_part(&self, part: &str, precondition: Precondition) -> Write {
        let write = Write::new(precondition);
        // The body holds the page's nonce.
        let key = [
            self.here_without(&[]).to_string().as_bytes(),
            b" ",
            part.as_bytes(),
            b" ",
            &self.body,
        ]
        .concat();
        self.ops.repeatable(write, &key, &[])
    }

    /// Leads on to `link` after a change.
    pub(crate) fn done(&self, link: Link, notice: Notice) -> Outcome {
        Ok(Redirect::to(&link.with("done", notice.word()).to_string()).into_response())
    }

    /// The page that the form was on.
    pub(crate) fn back(&self) -> Link {
        Link::given(self.form.text("back")).unwrap_or_else(links::home)
    }
}
