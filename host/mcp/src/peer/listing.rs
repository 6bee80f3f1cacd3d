//! Listing a server's tools, through every page.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use countersign_consent::text::quoted;
use countersign_consent::{Json, Reason, Refusal, Reply, Result};
use countersign_gate::Catalog;
use serde_json::json;

use super::Process;
use crate::framing::MAX_MESSAGE_BYTES;
use crate::message::{
    self, META_CAPABILITIES, META_CLIENT, META_SERVER, META_VERSION, METHOD_NOT_FOUND,
};

const MAX_PAGES: usize = 1000;

/// Why a server's tools could not be listed.
pub(crate) enum ListError {
    /// The server's own JSON-RPC error.
    Declined(String),
    Refused(Refusal),
}

impl From<Refusal> for ListError {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

fn invalid(what: &str) -> Refusal {
    Reason::UpstreamInvalid
        .because(format!("the server's tool list {what}. Report this to the server's author."))
}

impl Process {
    /// Fetches the tool list, ignoring the cache. Returns the tools and the first page's other
    /// fields. `meta` is the `_meta` of the client's request, which selects the MCP version to use.
    pub(crate) fn list_tools(
        &self,
        meta: Option<&Json>,
    ) -> Result<(Arc<Catalog>, Json), ListError> {
        let change_count = self.changes.load(Ordering::SeqCst);
        let (mut tools, mut first, mut cursors, mut bytes) = (Vec::new(), None, HashSet::new(), 0);
        let mut cursor = None;
        loop {
            let text = match self.ask(self.page_request(meta, cursor))? {
                Reply::Result(text) => text,
                Reply::Error(error) => return Err(ListError::Declined(error)),
            };
            bytes += text.len();
            let mut page =
                Json::parse(&text).map_err(|error| invalid(&format!("is unreadable: {error}")))?;
            let Some(Json::Array(listed)) = page.remove("tools") else {
                return Err(invalid("has no `tools`").into());
            };
            tools.extend(listed);
            cursor = page
                .remove("nextCursor")
                .filter(|cursor| cursor.as_str().is_some_and(|c| !c.is_empty()));
            first.get_or_insert(page);
            match &cursor {
                None => break,
                Some(cursor) if !cursors.insert(cursor.text()) => {
                    return Err(invalid("repeats a cursor").into());
                }
                Some(_) if cursors.len() >= MAX_PAGES || bytes > MAX_MESSAGE_BYTES => {
                    return Err(invalid("is past the limit of 1,000 pages and 32 MiB").into());
                }
                Some(_) => {}
            }
        }
        let first = first.unwrap_or(Json::EMPTY);
        let stated =
            || first.get("_meta")?.get(META_SERVER)?.get("version")?.as_str().map(str::to_owned);
        let version = self.version.get().cloned().or_else(stated).unwrap_or_default();
        let catalog = Arc::new(Catalog::new(version, tools)?);
        *self.catalog.lock() = Some((change_count, catalog.clone()));
        Ok((catalog, first))
    }

    fn page_request(&self, meta: Option<&Json>, cursor: Option<Json>) -> Json {
        let mut params =
            Json::Object(cursor.map(|cursor| ("cursor".to_owned(), cursor)).into_iter().collect());
        let identifies_client = |(key, _): &&(String, Json)| {
            [META_VERSION, META_CAPABILITIES, META_CLIENT].contains(&key.as_str())
        };
        let meta: Vec<_> = meta
            .iter()
            .flat_map(|meta| meta.members())
            .filter(identifies_client)
            .cloned()
            .collect();
        if !meta.is_empty() {
            params.set("_meta", Json::Object(meta));
        }
        self.add_own_meta(&mut params);
        let mut request = message::compose("tools/list", json!({}));
        request.set("params", params);
        request
    }

    /// The cached tool list. It is fetched again if it has changed or lacks the wanted tool.
    pub(crate) fn catalog(
        &self,
        wanted: Option<&str>,
        meta: Option<&Json>,
    ) -> Result<Arc<Catalog>> {
        let known = self
            .catalog
            .lock()
            .clone()
            .filter(|(change_count, _)| *change_count == self.changes.load(Ordering::SeqCst));
        match known {
            Some((_, catalog)) if wanted.is_none_or(|tool| catalog.tool(tool).is_some()) => {
                Ok(catalog)
            }
            _ => self.list_tools(meta).map(|(catalog, _)| catalog).or_else(ListError::into_catalog),
        }
    }
}

impl ListError {
    /// A server that does not know the method has no tools.
    pub(crate) fn into_catalog(self) -> Result<Arc<Catalog>> {
        let error = match self {
            Self::Refused(refusal) => return Err(refusal),
            Self::Declined(error) => Json::parse(&error).unwrap_or(Json::Null),
        };
        if error.get("code") == Some(&Json::Number(METHOD_NOT_FOUND.to_string())) {
            return Catalog::new(String::new(), Vec::new()).map(Arc::new);
        }
        let message = quoted(error.get("message").and_then(Json::as_str).unwrap_or_default());
        Err(Reason::UpstreamInvalid
            .because(format!("the server would not list its tools: {message}")))
    }
}
