//! The servers that hosts have run, so that a grant can pin one while it is not running.

use std::collections::BTreeMap;

use countersign_consent::effect::Resource;
use countersign_consent::grant::Pin;
use countersign_consent::intent::ServerIdentity;
use countersign_consent::{Digest, Json};
use serde::{Deserialize, Serialize};

/// The digest of each tool's definition, by the tool's name.
pub type Toolset = BTreeMap<String, Digest>;

/// Tools' definitions, each with its digest.
pub type Definitions<'a> = [(Digest, &'a Json)];

#[derive(Clone, Debug)]
pub struct SeenServer {
    pub identity: ServerIdentity,
    pub tools: Digest,
}

/// What a person could classify of a server.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UnknownTools {
    /// Which program or URL it is, whatever its version.
    pub program: Digest,
    /// Where it was started, if that is part of `program`.
    #[serde(default)]
    pub folder: Option<String>,
    /// Whether it is on another machine.
    pub is_remote: bool,
    pub tools: Vec<UnknownTool>,
    /// The names of its other tools.
    pub known: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UnknownTool {
    pub name: String,
    pub definition: Digest,
    /// Set if the server's table knows the tool, and is pinned to this other definition.
    pub pinned: Option<Digest>,
}

/// A server that a live host stands in front of.
#[derive(Clone, Debug)]
pub struct RunningServer {
    pub identity: ServerIdentity,
    pub tools: Toolset,
    /// Whether its host was started by the same process as the one that asks.
    pub is_sibling: bool,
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
