//! The hub's lists. A server that cannot be listed is left out and named, so that the others can still
//! be used.

use std::collections::HashSet;
use std::sync::Arc;

use countersign_consent::text::{listed, quoted};
use countersign_consent::{Json, Reason, Refusal, Reply, Result};
use countersign_gate::Catalog;
use serde_json::json;

use super::lists::Entries;
use super::member::Member;
use super::{Hub, gather, names, shapes, uncached};
use crate::message::{INTERNAL_ERROR, Request};
use crate::peer::{ListKind, wants_sign_in};
use crate::{answer, readsets, tools};

/// The host's own tool, which is listed only while a server's tools are missing.
pub(super) const SERVERS: &str = "countersign_servers";

impl Hub {
    pub(super) fn list(&self, kind: ListKind, request: &Request) -> Reply {
        if let Err(reply) = tools::check_no_cursor(request) {
            return reply;
        }
        let members = self.members().unwrap_or_default();
        self.listeners.reset_announcement(kind);
        gather::for_listing(&members, &[kind]);
        // Many clients ignore what is announced while they wait for their first list.
        self.listeners.reset_announcement(kind);
        // Every server's URIs have to be known before any is shown as the only one of its kind.
        self.note_uris(&members, kind);
        let (mut entries, mut missing) = (Vec::new(), Vec::new());
        for member in &members {
            match member.lists.for_client(kind).and_then(|it| self.shown(member, kind, &it)) {
                Ok(shown) => entries.extend(shown),
                Err(refusal) if refusal.reason == Reason::Paused => {
                    return answer::error(INTERNAL_ERROR, &refusal);
                }
                Err(refusal) if kind == ListKind::Tools && wants_sign_in(&refusal) => {
                    let name = names::exposed(member.name(), tools::SIGN_IN_NEEDED);
                    entries.push(tools::sign_in_definition(&name, &refusal));
                }
                Err(refusal) => {
                    let (list, server) = (kind.capability(), member.name());
                    tracing::warn!("the {list} of {} are left out: {refusal}", quoted(server));
                    missing.push((server, refusal));
                }
            }
        }
        if kind == ListKind::Tools {
            entries.extend(readsets::definitions(&self.edge.gate));
            entries.extend((!missing.is_empty()).then(|| servers_definition(&missing)));
            entries.push(tools::resume_definition());
        }
        let mut result = if request.is_stateless() { uncached(json!({})) } else { json!({}) };
        if !missing.is_empty() {
            let entry = |(server, Refusal { reason, detail }): &(&str, Refusal)| json!({"server": server, "reason": reason.word(), "detail": detail});
            result["_meta"]["countersign/missing"] = missing.iter().map(entry).collect();
        }
        let mut result = Json::of(&result);
        result.set(kind.field(), Json::Array(entries));
        Reply::Result(result.text())
    }

    pub(super) fn note_uris(&self, members: &[Arc<Member>], kind: ListKind) {
        for member in members.iter().filter(|_| kind.capability() == "resources") {
            let (entries, mut uris) = (member.lists.latest(kind), self.uris.lock());
            let named = entries.iter().flat_map(|it| it.iter()).filter_map(|it| kind.key_of(it));
            named.for_each(|uri| uris.note(member.name(), uri));
        }
    }

    /// A server's entries as the agent sees them.
    fn shown(&self, member: &Member, kind: ListKind, entries: &Entries) -> Result<Vec<Json>> {
        let mut entries = entries.to_vec();
        if kind == ListKind::Tools {
            let catalog = Catalog::new(String::new(), entries)?;
            let definitions = tools::definitions(&self.edge.gate, &member.server, &catalog);
            entries = definitions.into_iter().map(|(_, definition)| definition).collect();
        }
        let mut seen = HashSet::new();
        let show = |mut entry: Json| {
            let key = kind.key_of(&entry).filter(|key| seen.insert(key.to_string()))?;
            let shown = match kind {
                ListKind::Tools | ListKind::Prompts => names::exposed(member.name(), key),
                _ => self.uris.lock().expose(member.name(), key),
            };
            entry.set(kind.key(), Json::String(shown));
            shapes::conform(kind, &mut entry);
            Some(entry)
        };
        Ok(entries.into_iter().filter_map(show).collect())
    }

    /// Tries every server again, and says how each is.
    pub(super) fn servers_report(&self, members: &[Arc<Member>]) -> Reply {
        let lacks_tools = |member: &&Arc<Member>| member.lists.latest(ListKind::Tools).is_none();
        let missing: Vec<_> = members.iter().filter(lacks_tools).collect();
        gather::for_listing(members, &[ListKind::Tools]);
        if !missing.iter().all(lacks_tools) {
            self.listeners.list_changed(ListKind::Tools);
        }
        let line = |member: &Arc<Member>| match member.lists.for_client(ListKind::Tools) {
            Ok(_) => format!("{}: working. If you lack its tools, list them again.", member.name()),
            Err(refusal) => format!("{}: {refusal}", member.name()),
        };
        let text = members.iter().map(line).collect::<Vec<_>>().join("\n");
        Reply::Result(json!({"content": [{"type": "text", "text": text}]}).to_string())
    }
}

fn servers_definition(missing: &[(&str, Refusal)]) -> Json {
    let names = listed(missing.iter().map(|(server, why)| format!("{server} ({})", why.reason)));
    Json::of(&json!({
        "name": SERVERS,
        "description": format!(
            "The tools of these servers are missing from this list: {names}. This tool tries them \
             again, and says what is wrong, so that you can tell the person."
        ),
        "inputSchema": {"type": "object", "properties": {}},
        "annotations": {"readOnlyHint": true},
    }))
}
