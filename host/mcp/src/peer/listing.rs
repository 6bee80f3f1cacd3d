//! Listing what a server offers, and caching its tools.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use countersign_consent::{Json, Result};
use countersign_gate::Catalog;
use serde_json::json;

use super::Process;
use super::pages::{ListError, ListKind, all_pages};
use crate::message::{self, META_SERVER};

impl Process {
    /// Fetches a list. Returns its entries and the first page's other fields. `meta` is the `_meta` of
    /// the client's request, which selects the MCP version to use.
    pub(crate) fn list(
        &self,
        kind: ListKind,
        meta: Option<&Json>,
    ) -> Result<(Vec<Json>, Json), ListError> {
        let identity = meta.map(message::client_identity).filter(|it| *it != Json::EMPTY);
        all_pages(kind, |mut params| {
            identity.iter().for_each(|identity| params.set("_meta", identity.clone()));
            self.add_own_meta(&mut params);
            let mut request = message::compose(kind.method(), json!({}));
            request.set("params", params);
            self.ask(request)
        })
    }

    /// As [`Process::list`] for the tools, whose cache it replaces.
    pub(crate) fn list_tools(
        &self,
        meta: Option<&Json>,
    ) -> Result<(Arc<Catalog>, Json), ListError> {
        let change_count = self.changes.load(Ordering::SeqCst);
        let (tools, first) = self.list(ListKind::Tools, meta)?;
        let stated =
            || first.get("_meta")?.get(META_SERVER)?.get("version")?.as_str().map(str::to_owned);
        let version = self.version.get().cloned().or_else(stated).unwrap_or_default();
        let catalog = Arc::new(Catalog::new(version, tools)?);
        *self.catalog.lock() = Some((change_count, catalog.clone()));
        Ok((catalog, first))
    }

    /// The tools as they are now. A server that does not know the method has none.
    pub(crate) fn fresh_catalog(&self, meta: Option<&Json>) -> Result<Arc<Catalog>> {
        match self.list_tools(meta) {
            Ok((catalog, _)) => Ok(catalog),
            Err(error) => {
                Catalog::new(String::new(), error.into_entries(ListKind::Tools)?).map(Arc::new)
            }
        }
    }

    /// The cached tool list. It is fetched again if it has changed or lacks the wanted tool.
    pub(crate) fn catalog(
        &self,
        wanted: Option<&str>,
        meta: Option<&Json>,
    ) -> Result<Arc<Catalog>> {
        self.connection().map_or(Ok(()), |it| it.check_sign_in())?;
        let known = self
            .catalog
            .lock()
            .clone()
            .filter(|(change_count, _)| *change_count == self.changes.load(Ordering::SeqCst));
        // After a 401, the server is asked whether it takes the token before a person is asked anything.
        match known.filter(|_| !self.connection().is_some_and(|it| it.was_token_rejected())) {
            Some((_, catalog)) if wanted.is_none_or(|tool| catalog.tool(tool).is_some()) => {
                Ok(catalog)
            }
            _ => self.fresh_catalog(meta),
        }
    }
}
