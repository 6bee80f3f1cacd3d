//! A server's tools, with the digests that intents and grants pin them by.

use countersign_consent::text::quoted;
use countersign_consent::{Digest, Json, Reason, Result};
use countersign_ledger::Toolset;

use crate::definition::normalized;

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
    /// It does not depend on any order that has no meaning.
    pub digest: Digest,
}

impl Catalog {
    pub fn new(version: String, definitions: Vec<Json>) -> Result<Self> {
        let (mut tools, mut toolset) = (Vec::new(), Toolset::new());
        for definition in definitions {
            let name = definition.get("name").and_then(Json::as_str).map(str::to_owned);
            let name = name.ok_or(Reason::UpstreamInvalid.because("a listed tool has no name"))?;
            let digest = Digest::of(normalized(&definition).canonical());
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

    pub fn definitions(&self) -> Vec<Json> {
        self.tools.iter().map(|tool| tool.definition.clone()).collect()
    }

    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.name == name)
    }
}

impl Tool {
    /// The digest that a grant from release 0.1.0 holds, which depends on the order of every list.
    pub(crate) fn digest_as_listed(&self) -> Digest {
        Digest::of(self.definition.canonical())
    }

    /// Whether its server says that it writes. The opposite claim is never believed.
    pub fn is_marked_as_writing(&self) -> bool {
        self.definition.pointer("/annotations/readOnlyHint") == Some(&Json::Bool(false))
    }

    pub(crate) fn requires(&self, argument: &str) -> bool {
        let required = self.definition.pointer("/inputSchema/required");
        matches!(required, Some(Json::Array(names)) if names.contains(&argument.into()))
    }

    pub fn has_argument(&self, name: &str) -> bool {
        self.definition
            .pointer("/inputSchema/properties")
            .is_some_and(|all| all.get(name).is_some())
    }
}
