//! A client's subscriptions, in both generations of MCP. Each resource passes the gate as
//! `resources/subscribe`, whichever generation its server speaks.

use std::sync::Arc;
use std::thread;

use countersign_consent::{Json, Reason, Reply, Result};
use serde_json::json;

use super::Hub;
use super::listeners::{Listener, Subscribed};
use super::member::Member;
use super::requests::not_routed;
use crate::answer;
use crate::client::PendingRequest;
use crate::message::{INTERNAL_ERROR, INVALID_PARAMS, META_SUBSCRIPTION, Request};
use crate::peer::ListKind;

const MAX_RESOURCES: usize = 1024;

impl Hub {
    pub(super) fn subscribe(&self, request: &Request) -> Reply {
        let shown = request.param("uri").and_then(Json::as_str).unwrap_or_default().to_owned();
        let (member, uri) = match self.route(request, "/params/uri", false) {
            Ok(routed) => routed,
            Err(refusal) => return not_routed(&refusal, request),
        };
        if self.listeners.in_session(|resources| resources.len()) >= Some(MAX_RESOURCES) {
            return too_many();
        }
        let reply = member.subscribe(&uri);
        if let Ok(Reply::Result(_)) = reply {
            let subscribed = Subscribed { server: member.name().to_owned(), uri, shown };
            self.listeners.in_session(|resources| {
                resources.retain(|other| *other != subscribed);
                resources.push(subscribed);
            });
        }
        reply.unwrap_or_else(|refusal| answer::error(INTERNAL_ERROR, &refusal))
    }

    pub(super) fn unsubscribe(&self, request: &Request) -> Reply {
        let shown = request.param("uri").and_then(Json::as_str);
        let is_it = |it: &mut Subscribed| Some(it.shown.as_str()) == shown;
        let ended = self.listeners.in_session(|all| all.extract_if(.., is_it).collect());
        self.release(ended.unwrap_or_default());
        answer::result(Json::EMPTY, request.is_stateless())
    }

    /// Serves a `subscriptions/listen`, and returns when the client cancels it or leaves. A resource
    /// that is refused is left out of the acknowledgement.
    pub(super) fn listen(&self, request: &Request, pending: &PendingRequest) -> Reply {
        let wanted = request.param("notifications").unwrap_or(&Json::Null);
        let mut listener = Listener { request: Some(request.id.clone()), ..Listener::default() };
        let mut honoured = json!({});
        for list in ListKind::ALL.map(ListKind::capability) {
            let field = format!("{list}ListChanged");
            if wanted.get(&field) == Some(&Json::Bool(true)) {
                listener.lists.insert(list);
                honoured[field] = true.into();
            }
        }
        if let Some(Json::Array(uris)) = wanted.get("resourceSubscriptions") {
            if uris.len() > MAX_RESOURCES {
                return too_many();
            }
            let members = self.members().unwrap_or_default();
            let follow = |uri: &Json| self.follow(&members, uri.as_str()?).ok().flatten();
            listener.resources = uris.iter().filter_map(follow).collect();
            honoured["resourceSubscriptions"] =
                listener.resources.iter().map(|it| it.shown.as_str()).collect();
        }
        let greeting = json!({"notifications": honoured});
        let greeting = listener.notification("subscriptions/acknowledged", greeting);
        self.listeners.add(listener, Some(greeting));
        while pending.interruption().is_none() {
            thread::park();
        }
        self.release(self.listeners.remove(&request.id));
        let meta = Json::Object(vec![(META_SUBSCRIPTION.to_owned(), request.id.clone())]);
        answer::result(Json::Object(vec![("_meta".to_owned(), meta)]), true)
    }

    /// None if the server declines.
    fn follow(&self, members: &[Arc<Member>], shown: &str) -> Result<Option<Subscribed>> {
        let (member, uri) = self.by_uri(members, shown)?;
        let is_accepted = matches!(member.subscribe(&uri)?, Reply::Result(_));
        let (server, shown) = (member.name().to_owned(), shown.to_owned());
        Ok(is_accepted.then_some(Subscribed { server, uri, shown }))
    }

    fn release(&self, ended: Vec<Subscribed>) {
        for Subscribed { server, uri, .. } in ended {
            let member = self.members.lock().as_ref().and_then(|all| all.get(&server).cloned());
            member.inspect(|member| member.release(&uri));
        }
    }
}

fn too_many() -> Reply {
    let detail = format!("a client may subscribe to {MAX_RESOURCES} resources at most");
    answer::error(INVALID_PARAMS, &Reason::TooManyCalls.because(detail))
}
