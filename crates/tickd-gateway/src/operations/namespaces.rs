//! Namespaces.

use bytes::Bytes;
use tickd_api::document::{Document, Target, read_namespace};
use tickd_api::rest::{DeleteQuery, NamespaceResource, Page, PageQuery, ReadQuery, Usage};
use tickd_core::access::{Role, Verb};
use tickd_core::drill::CANARY_NAMESPACE;
use tickd_core::{Command, Name, Namespace, Resource};
use tickd_replica::View;

use super::documents::BODY;
use super::gate::{Share, Sight};
use super::survey::Surveys;
use super::{Operations, Saved, Write, now, paging};
use crate::convert;
use crate::error::Error;

impl Operations {
    pub async fn namespaces(&self, query: PageQuery) -> Result<Page<NamespaceResource>, Error> {
        let rest = paging::names_after(query.cursor.as_deref())?;
        let (rights, surveys) = (self.rights.clone(), self.surveys.clone());
        self.read(Sight::Own(Role::Viewer), query.consistency, move |view| {
            let (own, share) = (rights.scope().namespace(), Share::of(&rights));
            let namespaces = view
                .state
                .namespaces()
                .range(rest)
                .filter(|(name, _)| name.as_str() != CANARY_NAMESPACE)
                .filter(|(name, _)| own.is_none_or(|own| own == *name));
            paging::page_by_name(query.limit, namespaces, |name, it| {
                Some(resource(view, &surveys, share, name, it))
            })
        })
        .await
    }

    pub async fn namespace(
        &self,
        name: Name,
        query: ReadQuery,
    ) -> Result<NamespaceResource, Error> {
        let surveys = self.surveys.clone();
        self.read_within(name.clone(), query.consistency, move |view, share| {
            get(view, &surveys, share, &name)
        })
        .await
    }

    pub async fn put_namespace(
        &self,
        write: Write,
        name: Name,
        text: Bytes,
    ) -> Result<Saved<NamespaceResource>, Error> {
        let own = name.clone();
        let read = move || {
            let target = Target { namespace: &own, name: &own, ignored: NamespaceResource::FACTS };
            read_namespace(BODY, &text, &target).map(Document::Namespace)
        };
        let created = self.save(&write, Resource::Namespace(name.clone()), read).await?;
        let (rights, surveys) = (self.rights.clone(), self.surveys.clone());
        let resource =
            self.read_back(move |view| get(view, &surveys, Share::of(&rights), &name)).await?;
        Ok(Saved { resource, created })
    }

    pub async fn delete_namespace(
        &self,
        write: Write,
        name: Name,
        DeleteQuery { cascade }: DeleteQuery,
    ) -> Result<(), Error> {
        let resource = Resource::Namespace(name.clone());
        let command = move |expected| Command::DeleteNamespace { name, cascade, expected };
        self.write_if_matched(&write, resource, Verb::DELETE, command).await.map(drop)
    }
}

fn get(
    view: &View,
    surveys: &Surveys,
    share: Share,
    name: &Name,
) -> Result<NamespaceResource, Error> {
    Ok(resource(view, surveys, share, name, view.state.namespace(name)?))
}

fn resource(
    view: &View,
    surveys: &Surveys,
    share: Share,
    name: &Name,
    namespace: &Namespace,
) -> NamespaceResource {
    let usage = view.state.usage(name);
    NamespaceResource {
        document: convert::document::namespace(name, namespace),
        revision: namespace.revision.0,
        app_count: namespace.apps.keys().filter(|app| share.has_app(app)).count(),
        job_count: match share.app() {
            None => namespace.jobs.len(),
            Some(app) => surveys.census(&view.state, name, |census| census.jobs_of(app)),
        },
        usage: share.is_whole().then(|| Usage {
            unfinished_runs: usage.unfinished_runs,
            attempts: usage.attempts,
            runs_per_minute: usage.runs_in_minute(now()),
        }),
    }
}
