//! A server's tools, with the digests that intents and grants pin them by.

use countersign_consent::text::quoted;
use countersign_consent::{Digest, Json, Reason, Result};
use countersign_ledger::Toolset;

#[derive(Debug)]
pub struct Catalog {
    /// What the server says its version is.
    pub version: String,
    pub tools: Vec<Tool>,
    pub(crate) toolset: Toolset,
    pub(crate) digest: Digest,
}

#[derive(Debug)]
pub struct Tool {
    pub name: String,
    pub definition: Json,
    pub(crate) digest: Digest,
}

impl Catalog {
    pub fn new(version: String, definitions: Vec<Json>) -> Result<Self> {
        let (mut tools, mut toolset) = (Vec::new(), Toolset::new());
        for definition in definitions {
            let name = definition.get("name").and_then(Json::as_str).map(str::to_owned);
            let name = name.ok_or(Reason::UpstreamInvalid.because("a listed tool has no name"))?;
            let digest = Digest::of(definition.canonical());
            match toolset.insert(name.clone(), digest) {
                None => tools.push(Tool { name, definition, digest }),
                Some(earlier) if earlier == digest => {}
                Some(_) => {
                    let detail = format!("two different tools are listed as {}", quoted(&name));
                    return Err(Reason::UpstreamInvalid.because(detail));
                }
            }
        }
        Ok(Self { version, tools, digest: Digest::of_value(&toolset), toolset })
    }

    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.name == name)
    }
}

impl Tool {
    /// Whether its server says that it writes. The opposite claim is never believed.
    pub fn is_marked_as_writing(&self) -> bool {
        self.definition.pointer("/annotations/readOnlyHint") == Some(&Json::Bool(false))
    }

    pub fn has_argument(&self, name: &str) -> bool {
        self.definition
            .pointer("/inputSchema/properties")
            .is_some_and(|all| all.get(name).is_some())
    }
}
