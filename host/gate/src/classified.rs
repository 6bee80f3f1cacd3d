//! The tools that a server's plugins do not know, and what a person has said that they do.

use std::collections::HashMap;
use std::sync::Arc;

use countersign_components::{Configured, Plugin};
use countersign_consent::classification::{Classification, SQL};
use countersign_consent::presentation::Diff;
use countersign_consent::site::Site;
use countersign_consent::snapshot::{ServerConfig, Snapshot};
use countersign_consent::text::quoted;
use countersign_consent::{Digest, Result};
use countersign_disk::diff;
use countersign_ledger::{Ledger, Revision, UnknownTool, UnknownTools};
use countersign_suggest::{Context, text};
use parking_lot::Mutex;
use url::Url;

use crate::binding::Binding;
use crate::catalog::{Catalog, Tool};
use crate::classify::Classifier;
use crate::definition::normalized;

/// A tool's classification, with the plugins that read it.
pub(crate) struct Classified {
    pub(crate) classification: Classification,
    pub(crate) classifier: Arc<Classifier>,
}

impl Classified {
    pub(crate) fn new(
        classification: Classification,
        server: &Arc<Classifier>,
        load: &dyn Fn(&str) -> Result<Arc<Plugin>>,
    ) -> Result<Self> {
        if classification.is_left_unknown() {
            return Ok(Self { classification, classifier: server.clone() });
        }
        let (plugin, settings) =
            (load(classification.plugin_name())?, classification.table().text());
        let classifier = Arc::new(server.with_first_categorizer(Configured { plugin, settings })?);
        Ok(Self { classification, classifier })
    }
}

type ByTool = HashMap<String, Option<Arc<Classified>>>;

/// What has been looked up for one server under one revision.
#[derive(Default)]
pub(crate) struct Cache(Mutex<Option<(Revision, ByTool)>>);

impl Cache {
    /// The ledger may be ahead of `revision`. That is safe, because it records no call under an old one.
    pub(crate) fn get(
        &self,
        revision: Revision,
        tool: &str,
        look_up: impl FnOnce() -> Result<Option<Classified>>,
    ) -> Result<Option<Arc<Classified>>> {
        let mut slot = self.0.lock();
        slot.take_if(|(made_for, _)| *made_for != revision);
        let (_, tools) = slot.get_or_insert_with(|| (revision, ByTool::new()));
        if let Some(known) = tools.get(tool) {
            return Ok(known.clone());
        }
        let found = look_up()?.map(Arc::new);
        tools.insert(tool.to_owned(), found.clone());
        Ok(found)
    }
}

/// Leaves in the ledger what `classify` needs while the server is not running.
pub(crate) fn note_tools(ledger: &dyn Ledger, binding: &Binding, catalog: &Catalog) -> Result<()> {
    let classifier = &binding.classifier;
    let (known, unknown): (Vec<_>, Vec<_>) =
        catalog.tools.iter().partition(|tool| classifier.knows(&tool.name, tool.digest));
    let listed = |tool: &&Tool| UnknownTool {
        name: tool.name.clone(),
        definition: tool.digest,
        pinned: classifier.pin(&tool.name),
    };
    let tools = UnknownTools {
        program: binding.program,
        folder: binding.program_folder.clone(),
        is_remote: is_remote(&binding.config),
        tools: unknown.iter().map(listed).collect(),
        known: known.iter().map(|tool| tool.name.clone()).collect(),
    };
    // A pinned definition is kept too, to compare with the one that replaces it.
    let pinned = known.iter().filter(|tool| classifier.pin(&tool.name).is_some());
    let kept: Vec<_> = unknown.iter().chain(pinned).map(|it| (it.digest, &it.definition)).collect();
    ledger.note_tools(&binding.digest, &tools, &kept)
}

/// Whether the server is on another machine.
pub(crate) fn is_remote(config: &ServerConfig) -> bool {
    let url = config.remote.as_ref().and_then(|remote| Url::parse(&remote.url).ok());
    let site = |url: &Url| Site::new(url.host_str()?, url.port_or_known_default()?).ok();
    url.is_some_and(|url| !site(&url).is_some_and(|site| site.is_loopback()))
}

pub fn suggestion_context(is_remote: bool, snapshot: &Snapshot) -> Context {
    Context { is_remote, reads_sql: snapshot.plugins.contains_key(SQL) }
}

/// The tool whose definition has this digest, if the ledger still has it unchanged.
pub fn kept_tool(ledger: &dyn Ledger, digest: &Digest) -> Result<Option<Tool>> {
    let catalog = Catalog::new(String::new(), Vec::from_iter(ledger.definition(digest)?));
    Ok(catalog.ok().and_then(|catalog| catalog.tools.into_iter().find(|it| it.digest == *digest)))
}

/// What has changed in a tool's definition. Not yet escaped.
pub fn change(earlier: Option<&Tool>, now: &Tool) -> Diff {
    let outline = |tool: &Tool| text::outline(&normalized(&tool.definition));
    let lost = || "(the earlier definition was not seen here)\n".to_owned();
    let name = format!("the definition of {}", quoted(&now.name));
    diff::whole(&name, &earlier.map_or_else(lost, outline), &outline(now))
}

/// The sentence that ends a refusal or a prompt for a tool that is not known.
pub(crate) fn advice(server: &str) -> String {
    format!("A person can say what this tool does with `countersign classify {server}`.")
}
