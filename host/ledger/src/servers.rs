//! The servers that hosts have run, so that a grant can pin one while it is not running.

use std::collections::BTreeMap;

use countersign_consent::effect::Resource;
use countersign_consent::grant::Pin;
use countersign_consent::intent::ServerIdentity;
use countersign_consent::{Digest, Json, Result};

use crate::Tx;
use crate::tx::{json, text, word};

/// The digest of each tool's definition, by the tool's name.
pub type Toolset = BTreeMap<String, Digest>;

#[derive(Clone, Debug)]
pub struct SeenServer {
    pub identity: ServerIdentity,
    pub tools: Digest,
}

impl SeenServer {
    /// Whether one of its roots is in this place, or holds it.
    pub fn works_in(&self, place: &Resource) -> bool {
        let mut roots = self.identity.roots.iter().cloned().map(Resource::Path);
        roots.any(|root| root.is_within(place) || place.is_within(&root))
    }

    pub fn pin(&self) -> Pin {
        let identity = self.identity.digest();
        Pin { name: self.identity.name.clone(), identity, tools: self.tools }
    }
}

impl Tx<'_> {
    pub fn note_server(&self, identity: &ServerIdentity, tools: &Toolset) -> Result<()> {
        let tools = Json::of(tools).canonical();
        let digest = Digest::of(&tools).to_string();
        self.run("INSERT OR REPLACE INTO toolsets VALUES (?, ?)", (&digest, &tools))?;
        let row = (identity.digest().to_string(), text(identity), &digest, self.now().0);
        self.run("INSERT OR REPLACE INTO servers VALUES (?, ?, ?, ?)", row).map(drop)
    }

    /// The most recently run first.
    pub fn seen_servers(&self) -> Result<Vec<SeenServer>> {
        let sql = "SELECT description, tools FROM servers ORDER BY seen DESC";
        self.all(sql, [], |row| Ok(SeenServer { identity: json(row, 0)?, tools: word(row, 1)? }))
    }

    /// Whether the toolset with this digest holds this definition of a tool.
    pub fn toolset_has(&self, toolset: &Digest, tool: &str, definition: &Digest) -> bool {
        let tools = self.toolset(toolset).ok().flatten();
        tools.is_some_and(|tools| tools.get(tool) == Some(definition))
    }

    /// The toolset with this digest, unless it is lost or has been edited.
    pub(crate) fn toolset(&self, digest: &Digest) -> Result<Option<Toolset>> {
        let sql = "SELECT tools FROM toolsets WHERE digest = ?";
        let stored: Option<String> = self.ids(sql, [digest.to_string()])?.pop();
        let genuine = stored.filter(|stored| Digest::of(stored) == *digest);
        Ok(genuine.and_then(|stored| serde_json::from_str(&stored).ok()))
    }
}
