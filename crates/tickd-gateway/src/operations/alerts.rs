//! Channels, and the record of their alerts.

use std::cmp::Reverse;
use std::ops::RangeBounds;

use bytes::Bytes;
use tickd_api::document::{Document, Target, read_channel};
use tickd_api::rest::{Alert, AlertsQuery, ChannelResource, Page, PageQuery, ReadQuery};
use tickd_core::access::Verb;
use tickd_core::alert::{self, Channel};
use tickd_core::{AlertId, Command, Key, Name, Reply, Resource, State};

use super::documents::BODY;
use super::gate::{Share, Sight};
use super::paging::{self, Candidate};
use super::{Operations, Saved, Write};
use crate::convert;
use crate::error::Error;

impl Operations {
    pub async fn channels(
        &self,
        namespace: Name,
        query: PageQuery,
    ) -> Result<Page<ChannelResource>, Error> {
        let rest = paging::names_after(query.cursor.as_deref())?;
        self.read(
            Sight::Of(Resource::Namespace(namespace.clone())),
            query.consistency,
            move |view| {
                view.state.namespace(&namespace)?;
                let all = view.state.alerts().channels_in(&namespace);
                let channels =
                    all.filter(|(key, _)| rest.contains(&key.name)).map(|(key, channel)| {
                        let item = Some(resource(key, channel));
                        Ok(Candidate { cursor: paging::name_cursor(&key.name), item })
                    });
                paging::page(query.limit, channels)
            },
        )
        .await
    }

    pub async fn channel(&self, key: Key, query: ReadQuery) -> Result<ChannelResource, Error> {
        self.read(Sight::Of(Resource::Channel(key.clone())), query.consistency, move |view| {
            get_channel(&view.state, &key)
        })
        .await
    }

    pub async fn put_channel(
        &self,
        write: Write,
        key: Key,
        text: Bytes,
    ) -> Result<Saved<ChannelResource>, Error> {
        let Key { namespace, name } = key.clone();
        let read = move || {
            let ignored = ChannelResource::FACTS;
            let target = Target { namespace: &namespace, name: &name, ignored };
            read_channel(BODY, &text, &target).map(Document::Channel)
        };
        let created = self.save(&write, Resource::Channel(key.clone()), read).await?;
        let resource = self.read_back(move |view| get_channel(&view.state, &key)).await?;
        Ok(Saved { resource, created })
    }

    pub async fn delete_channel(&self, write: Write, channel: Key) -> Result<(), Error> {
        let resource = Resource::Channel(channel.clone());
        let command = move |expected| Command::DeleteChannel { channel, expected };
        self.write_if_matched(&write, resource, Verb::DELETE, command).await.map(drop)
    }

    /// The test takes the way of any alert, so the answer comes before its delivery.
    pub async fn test_channel(&self, write: Write, channel: Key) -> Result<Alert, Error> {
        let namespace = channel.namespace.clone();
        let Reply::Alert(id) = self.write(&write, Command::TestChannel { channel }).await? else {
            return Err(Error::UnexpectedReply);
        };
        let rights = self.rights.clone();
        self.read_back(move |view| {
            get_alert(&view.state, Share::of(&rights), &namespace, &id.to_string())
        })
        .await
    }

    pub async fn alerts(&self, namespace: Name, query: AlertsQuery) -> Result<Page<Alert>, Error> {
        let before = AlertId(paging::number(query.cursor.as_deref())?.unwrap_or(u64::MAX));
        self.read_within(namespace.clone(), query.consistency, move |view, share| {
            view.state.namespace(&namespace)?;
            let is = |wanted: &Option<String>, name: Option<&Name>| {
                wanted.is_none() || wanted.as_deref() == name.map(Name::as_str)
            };
            let channels = view.state.alerts().channels_in(&namespace);
            let mut alerts = Vec::new();
            for (key, channel) in channels.filter(|(key, _)| is(&query.channel, Some(&key.name))) {
                let all = channel.pending.range(..before).chain(channel.records.range(..before));
                alerts.extend(all.map(|(_, alert)| (key, alert)).filter(|(_, alert)| {
                    is_in(share, &view.state, alert)
                        && is(&query.job, alert.notice.trouble().map(|it| &it.job.name))
                        && query.state.is_none_or(|it| it == convert::alert::state(alert.state))
                }));
            }
            alerts.sort_by_key(|(_, alert)| Reverse(alert.id));
            let candidates = alerts.into_iter().map(|(key, alert)| {
                let item = Some(convert::alert::alert(key, alert));
                Ok(Candidate { cursor: alert.id.to_string(), item })
            });
            paging::page(query.limit, candidates)
        })
        .await
    }

    pub(crate) async fn alert(
        &self,
        namespace: Name,
        id: String,
        query: ReadQuery,
    ) -> Result<Alert, Error> {
        self.read_within(namespace.clone(), query.consistency, move |view, share| {
            get_alert(&view.state, share, &namespace, &id)
        })
        .await
    }
}

/// One that is about no job, or about a deleted one, is the namespace's.
fn is_in(share: Share, state: &State, alert: &alert::Alert) -> bool {
    let job = alert.notice.trouble().and_then(|trouble| state.job(&trouble.job).ok());
    share.has_what_is_of(job.map(|job| &job.definition.app))
}

fn get_alert(state: &State, share: Share, namespace: &str, id: &str) -> Result<Alert, Error> {
    state.namespace(namespace)?;
    let found = state.alerts().channels_in(namespace).find_map(|(key, channel)| {
        let alert = channel.alert(AlertId(id.parse().ok()?))?;
        is_in(share, state, alert).then(|| convert::alert::alert(key, alert))
    });
    found.ok_or_else(|| Error::UnknownAlert(id.into()))
}

fn get_channel(state: &State, key: &Key) -> Result<ChannelResource, Error> {
    state.namespace(&key.namespace)?;
    Ok(resource(key, state.alerts().channel(key)?))
}

fn resource(key: &Key, channel: &Channel) -> ChannelResource {
    ChannelResource {
        document: convert::alert::channel(key, channel),
        revision: channel.revision.0,
        pending: channel.pending.len(),
        error: channel.last_error.clone(),
        retry_at: channel.retry_at().map(convert::instant),
    }
}
