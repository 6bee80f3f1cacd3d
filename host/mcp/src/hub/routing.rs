//! Finding the one server that a name or a URI stands for. A request is then judged for that server,
//! under the server's own name for the thing, and is sent nowhere else.

use std::sync::Arc;

use countersign_consent::text::{listed, quoted};
use countersign_consent::{Reason, Refusal, Result};

use super::member::Member;
use super::uris::{Route, qualified};
use super::{Hub, gather, names};
use crate::peer::ListKind;

/// A server, and its own name or URI for what was asked for.
pub(super) type Routed = (Arc<Member>, String);

/// Finds a tool or a prompt.
pub(super) fn by_name(members: &[Arc<Member>], kind: ListKind, exposed: &str) -> Result<Routed> {
    let could_have_it = |it: &&Arc<Member>| exposed.starts_with(&names::prefix(it.name()));
    let candidates: Vec<_> = members.iter().filter(could_have_it).cloned().collect();
    let find_on = |member: &Arc<Member>| {
        let entries = member.lists.latest(kind)?;
        let mut own_names = entries.iter().filter_map(|entry| kind.key_of(entry));
        let name = own_names.find(|name| names::exposed(member.name(), name) == exposed)?;
        Some((member.clone(), name.to_owned()))
    };
    let found = candidates.iter().find_map(find_on).or_else(|| {
        gather::for_call(&candidates, kind);
        candidates.iter().find_map(find_on)
    });
    found.ok_or_else(|| {
        let failure = candidates.iter().find_map(|member| member.lists.for_client(kind).err());
        failure.unwrap_or_else(|| unlisted(kind, exposed))
    })
}

pub(super) fn unlisted(kind: ListKind, name: &str) -> Refusal {
    let (reason, what) = match kind {
        ListKind::Tools => (Reason::ToolUnlisted, "tool"),
        ListKind::Prompts => (Reason::CallInvalid, "prompt"),
        ListKind::Resources | ListKind::Templates => (Reason::CallInvalid, "resource"),
    };
    reason.because(format!(
        "no trusted server has the {what} {}; list the {what}s again",
        quoted(name)
    ))
}

impl Hub {
    /// Finds a resource or a template. It never guesses between two servers.
    pub(super) fn by_uri(&self, members: &[Arc<Member>], shown: &str) -> Result<Routed> {
        let mut route = self.uris.lock().route(shown);
        if let Route::Candidates(_) = route {
            let kinds = [ListKind::Resources, ListKind::Templates];
            gather::for_listing(members, &kinds);
            kinds.into_iter().for_each(|kind| self.note_uris(members, kind));
            route = self.uris.lock().route(shown);
        }
        let servers = members.iter().filter(|member| member.peer.is_some());
        let (candidates, uri): (Vec<_>, _) = match route {
            Route::To(server, uri) => (servers.filter(|it| it.name() == server).collect(), uri),
            Route::Candidates(names) => {
                let is_named = |it: &Member| names.is_empty() || names.contains(it.name());
                (
                    servers.filter(|it| it.has_resources() && is_named(it)).collect(),
                    shown.to_owned(),
                )
            }
        };
        match candidates[..] {
            [] => Err(unlisted(ListKind::Resources, shown)),
            [member] => {
                self.uris.lock().asked_for(member.name(), shown);
                Ok((member.clone(), uri))
            }
            _ => {
                let choices = candidates.iter().map(|it| quoted(&qualified(it.name(), shown)));
                Err(Reason::CallInvalid.because(format!(
                    "more than one server could have this resource. Choose among {}.",
                    listed(choices)
                )))
            }
        }
    }
}
