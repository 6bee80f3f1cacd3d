//! What a session has read, which rules see as `context.session`.

use std::collections::BTreeSet;

use serde::{Deserialize, Deserializer, Serialize, de};

use crate::effect::{Category, DEFAULT_ACCOUNT, Resource};
use crate::facts::{Facts, UNKNOWN};
use crate::run;
use crate::site::Site;
use crate::text::{check_name, count, listed};

/// A client's own web search names no host, so this stands for it among the sites.
const WEB_SEARCH: &str = "web-search";

/// The fact by which an `unknown` effect says that it contacts a site which it cannot name.
const SITE: &str = "site";

/// A summary names this many sites and this many servers, and only counts the rest.
const NAMED: usize = 3;

/// What a session has read. It only ever grows.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SessionHistory {
    pub servers: BTreeSet<String>,
    /// Hosts, without their ports. [`UNKNOWN`] stands for any that could not be worked out.
    pub sites: BTreeSet<String>,
    pub secret: bool,
}

crate::words! {
    /// What a call reads, where its effects alone do not say.
    ReadKind {
        /// A secret file.
        Secret = "secret",
        /// Only a client's own housekeeping, or a list that clients fetch by themselves.
        Routine = "routine",
        /// A run's own model service. Such a connection is judged as if nothing had been read.
        ModelService = "model-service",
    }
}

/// The item that a client's plugin names for a search of the web.
pub fn web_search() -> Resource {
    Resource::item(DEFAULT_ACCOUNT, &[WEB_SEARCH.to_owned()])
}

/// A site as a history holds it. `text` may have a port, and any case.
pub fn host_of(text: &str) -> Result<String, String> {
    if text == UNKNOWN {
        return Ok(UNKNOWN.to_owned());
    }
    text.parse::<Site>().map(|site| site.host().to_string())
}

impl SessionHistory {
    /// Adds a call that was allowed, and returns whether that changed anything.
    ///
    /// The output of a program or of an unknown tool reaches the agent just as a read's does, so those
    /// count as reading from their server.
    pub fn add<'a>(
        &mut self,
        server: &str,
        effects: impl IntoIterator<Item = (Category, Option<&'a Resource>, &'a Facts)>,
        kind: Option<ReadKind>,
    ) -> bool {
        let size = self.size();
        self.secret |= kind == Some(ReadKind::Secret);
        for (category, resource, facts) in effects {
            let reads_from_server = match (kind, category, resource) {
                (_, Category::Read, Some(item @ Resource::Item(_))) if *item == web_search() => {
                    self.sites.insert(WEB_SEARCH.to_owned());
                    true
                }
                (Some(ReadKind::Routine | ReadKind::ModelService), ..) => false,
                (_, Category::Connect, Some(Resource::Site(site))) => {
                    self.sites.insert(site.host().to_string());
                    // A run's proxy only carries the connection.
                    server != run::SERVER
                }
                (_, Category::Unknown, _) if facts.get(SITE) == Some(UNKNOWN) => {
                    self.sites.insert(UNKNOWN.to_owned());
                    true
                }
                (_, Category::Create | Category::Update | Category::Delete, _) => false,
                (_, Category::Share, _) => false,
                _ => true,
            };
            if reads_from_server && !self.servers.contains(server) {
                self.servers.insert(server.to_owned());
            }
        }
        self.size() != size
    }

    /// Adds all that another session has read.
    pub fn merge(&mut self, other: &Self) {
        self.servers.extend(other.servers.iter().cloned());
        self.sites.extend(other.sites.iter().cloned());
        self.secret |= other.secret;
    }

    pub fn includes(&self, other: &Self) -> bool {
        self.servers.is_superset(&other.servers)
            && self.sites.is_superset(&other.sites)
            && (self.secret || !other.secret)
    }

    pub fn is_empty(&self) -> bool {
        self.size() == 0
    }

    fn size(&self) -> usize {
        self.servers.len() + self.sites.len() + usize::from(self.secret)
    }

    /// The words that follow "has read": `docs.rs, a secret and from mail`. They are not yet escaped.
    pub fn summary(&self) -> String {
        let some_of = |names: &BTreeSet<String>, noun: &str| {
            let others = (names.len() > NAMED).then(|| count(names.len() - NAMED, noun));
            names.iter().take(NAMED).cloned().chain(others).collect::<Vec<_>>()
        };
        let mut named_sites = self.sites.clone();
        let has_unknown_site = named_sites.remove(UNKNOWN);
        let mut parts = some_of(&named_sites, "more site");
        parts.extend(has_unknown_site.then(|| "a site that is not known".to_owned()));
        parts.extend(self.secret.then(|| "a secret".to_owned()));
        if !self.servers.is_empty() {
            parts.push(format!("from {}", listed(some_of(&self.servers, "more server"))));
        }
        if parts.is_empty() { "nothing".to_owned() } else { listed(parts) }
    }
}

/// Reads a history that a person has written, as in a test case. A name that no real history could hold
/// is an error, since no rule would ever find it.
pub fn as_written<'de, D: Deserializer<'de>>(from: D) -> Result<SessionHistory, D::Error> {
    let written = SessionHistory::deserialize(from)?;
    let mut servers = written.servers.iter();
    servers.try_for_each(|name| check_name("a server", name)).map_err(de::Error::custom)?;
    let sites = written.sites.iter().map(|site| host_of(site).map_err(de::Error::custom));
    Ok(SessionHistory { sites: sites.collect::<Result<_, _>>()?, ..written })
}
