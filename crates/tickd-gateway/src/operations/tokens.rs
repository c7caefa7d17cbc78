//! Tokens. A secret is made and hashed here, and only its maker ever sees it.

use tickd_api::check_name;
use tickd_api::rest::{CreateToken, CreatedToken, Identity, Page, Token, TokensQuery};
use tickd_core::access::{AccessCommand, Deed, Grant, NewToken, Role, Scope, TokenId};
use tickd_core::{Caller, Command, Millis, Name, Reply, Resource};

use super::gate::{Intent, Sight};
use super::paging::{self, Candidate};
use super::{Operations, Write, now};
use crate::error::Error;
use crate::{convert, token_secret};

impl Operations {
    pub fn identity(&self) -> Result<Identity, Error> {
        let Grant { role, scope } = self.require_own(Role::Viewer)?;
        Ok(Identity {
            actor: self.rights.actor.to_string(),
            token: match self.rights.caller {
                Caller::Token(id) => Some(id.to_string()),
                _ => None,
            },
            role: convert::access::role(*role),
            namespace: scope.namespace().map(Name::to_string),
            app: scope.app().map(Name::to_string),
            expires_at: self.rights.expires_at.map(convert::instant),
        })
    }

    /// Those that the caller could revoke. The cursor is `NAME.ID`.
    pub async fn tokens(&self, query: TokensQuery) -> Result<Page<Token>, Error> {
        let (own, now) = (self.rights.scope().clone(), now());
        self.read(Sight::Own(Role::Admin), query.consistency, move |view| {
            let wanted = query.namespace.map_or(Scope::Cluster, |it| Scope::Namespace(it.into()));
            let after = query.cursor.as_deref().map(parse_cursor).transpose()?;
            let mut tokens = Vec::from_iter(view.state.tokens().values().filter(|token| {
                own.contains(&token.grant.scope)
                    && wanted.contains(&token.grant.scope)
                    && after.as_ref().is_none_or(|(name, id)| (name, *id) < (&token.name, token.id))
            }));
            tokens.sort_by(|a, b| a.name.cmp(&b.name));
            let candidates = tokens.into_iter().map(|token| {
                let cursor = format!("{}.{}", paging::name_cursor(&token.name), token.id);
                Ok(Candidate { cursor, item: Some(convert::access::token(token, now)) })
            });
            paging::page(query.limit, candidates)
        })
        .await
    }

    pub async fn create_token(
        &self,
        write: Write,
        asked: CreateToken,
    ) -> Result<CreatedToken, Error> {
        let (id, secret) = token_secret::generate();
        let intent = Deed::new("token.create", Role::Admin, self.rights.scope().clone(), id);
        let new = new_token(asked, id, token_secret::hash(&secret));
        let new = self.prepare(Intent::Given(intent), std::future::ready(new)).await?;
        let command = Command::Access(AccessCommand::CreateToken(new.into()));
        let Reply::Token(made) = self.write(&write, command).await? else {
            return Err(Error::UnexpectedReply);
        };
        self.read_back(move |view| {
            let token = view.state.tokens().get(&made);
            let token = token.ok_or_else(|| Error::not_found(Resource::Token(made)))?;
            // A repeat is answered with the first request's token, whose secret nobody has kept.
            let secret = (made == id).then_some(secret);
            Ok(CreatedToken { token: convert::access::token(token, now()), secret })
        })
        .await
    }

    pub async fn revoke_token(&self, write: Write, id: &str) -> Result<(), Error> {
        write.refuse_precondition()?;
        let id = id.parse().map_err(|_| Error::NotATokenId)?;
        self.write(&write, Command::Access(AccessCommand::RevokeToken(id))).await.map(drop)
    }
}

fn new_token(asked: CreateToken, id: TokenId, hash: [u8; 32]) -> Result<NewToken, Error> {
    let CreateToken { name, role, namespace, app, expires_in, expires_at } = asked;
    namespace.iter().chain(&app).chain([&name]).try_for_each(|name| check_name(name))?;
    let scope = match (namespace.map(Name::from), app.map(Name::from)) {
        (Some(namespace), app) => Scope::within(&namespace, app.as_ref()),
        (None, None) => Scope::Cluster,
        (None, Some(_)) => return Err(Error::OnlyWith("app", "`namespace`")),
    };
    let now = now();
    let expires_at = match (expires_in.map(convert::millis), expires_at) {
        (Some(_), Some(_)) => return Err(Error::Exclusive("expires_in", "expires_at")),
        (Some(life), None) if life <= Millis(0) => return Err(Error::NotPositive("expires_in")),
        (Some(life), None) => Some(now + life),
        (None, Some(end)) if convert::timestamp(end) <= now => {
            return Err(Error::InThePast("expires_at"));
        }
        (None, end) => end.map(convert::timestamp),
    };
    let grant = Grant { role: convert::access::stored_role(role), scope };
    Ok(NewToken { id, name: name.into(), grant, hash, expires_at })
}

fn parse_cursor(cursor: &str) -> Result<(Name, TokenId), Error> {
    let (name, id) = cursor.split_once('.').ok_or(Error::Cursor)?;
    Ok((paging::name_in(name)?, id.parse().map_err(|_| Error::Cursor)?))
}
