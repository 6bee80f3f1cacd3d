//! The URIs that resources have behind one endpoint.
//!
//! A resource keeps its own URI if no other server could be meant by it, and from then on that URI
//! leads to that server. Otherwise it is shown as `countersign://SERVER/URI`, a form that always works.

use std::collections::{BTreeMap, BTreeSet};

use countersign_consent::Json;
use url::form_urlencoded;

const QUALIFIED: &str = "countersign://";
/// Past these limits a URI is not remembered, and so is shown with its server's name.
const MAX_URIS: usize = 100_000;
const MAX_TEMPLATES: usize = 1000;
const MAX_URI_BYTES: usize = 1024;

#[derive(Default)]
pub(super) struct Uris {
    exact: BTreeMap<String, Claim>,
    /// Templates, by the text before their first variable.
    prefixes: BTreeMap<String, Claim>,
}

#[derive(Default)]
struct Claim {
    servers: BTreeSet<String>,
    /// The server for which this has been shown as it is.
    owner: Option<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Route {
    /// The server, and its own URI.
    To(String, String),
    /// The agent was never shown this URI. These servers have named it, or failing that its scheme.
    Candidates(BTreeSet<String>),
}

pub(super) fn qualified(server: &str, uri: &str) -> String {
    let server: String = form_urlencoded::byte_serialize(server.as_bytes()).collect();
    format!("{QUALIFIED}{server}/{uri}")
}

fn template_prefix(uri: &str) -> Option<&str> {
    uri.split_once('{').map(|(prefix, _)| prefix)
}

impl Uris {
    /// Notes that a server has this URI or template.
    pub(super) fn note(&mut self, server: &str, uri: &str) {
        self.claim(uri).map(|claim| claim.servers.insert(server.to_owned()));
    }

    /// Keeps a URI that the agent has used with the server that it led to. A template or a qualified URI
    /// claims nothing, because the agent could make one up to draw another server's URIs away.
    pub(super) fn asked_for(&mut self, server: &str, shown: &str) {
        if template_prefix(shown).is_none() && !shown.starts_with(QUALIFIED) {
            self.expose(server, shown);
        }
    }

    /// The URI or template to show the agent. If it is shown as it is, it belongs to this server from now on.
    pub(super) fn expose(&mut self, server: &str, uri: &str) -> String {
        self.note(server, uri);
        let is_reserved = uri.starts_with(QUALIFIED)
            || template_prefix(uri).is_some_and(|prefix| QUALIFIED.starts_with(prefix));
        let is_free = !is_reserved
            && self.overlapping(uri).flat_map(|claim| &claim.servers).all(|other| other == server);
        let Some(claim) = self.claim(uri) else { return qualified(server, uri) };
        if is_free {
            claim.owner = Some(server.to_owned());
        }
        if claim.owner.as_deref() == Some(server) { uri.to_owned() } else { qualified(server, uri) }
    }

    /// Rewrites the resource links and embedded resources in a result. Returns whether any changed.
    pub(super) fn expose_within(&mut self, server: &str, result: &mut Json) -> bool {
        let mut has_changed = false;
        for list in ["content", "messages", "contents"] {
            let Some(Json::Array(entries)) = result.get_mut(list) else { continue };
            for entry in entries {
                for place in ["/uri", "/resource/uri", "/content/uri", "/content/resource/uri"] {
                    if let Some(Json::String(uri)) = entry.pointer_mut(place) {
                        let shown = self.expose(server, uri);
                        has_changed |= shown != *uri;
                        *uri = shown;
                    }
                }
            }
        }
        has_changed
    }

    pub(super) fn route(&self, shown: &str) -> Route {
        if let Some((name, uri)) = shown.strip_prefix(QUALIFIED).and_then(|it| it.split_once('/')) {
            let server = form_urlencoded::parse(name.as_bytes()).map(|(name, _)| name).collect();
            return Route::To(server, uri.to_owned());
        }
        let own = template_prefix(shown).and_then(|prefix| self.prefixes.get(prefix));
        let claims: Vec<_> = own.map_or_else(|| self.overlapping(shown).collect(), |own| vec![own]);
        let owners: BTreeSet<_> = claims.iter().flat_map(|claim| &claim.owner).collect();
        if let [owner] = Vec::from_iter(owners)[..] {
            return Route::To(owner.clone(), shown.to_owned());
        }
        let any_with_scheme = format!("{}:{{", shown.split(':').next().unwrap_or_default());
        let claims =
            if claims.is_empty() { self.overlapping(&any_with_scheme).collect() } else { claims };
        Route::Candidates(claims.iter().flat_map(|claim| claim.servers.clone()).collect())
    }

    fn claim(&mut self, uri: &str) -> Option<&mut Claim> {
        let (claims, key, limit) = match template_prefix(uri) {
            Some(prefix) => (&mut self.prefixes, prefix, MAX_TEMPLATES),
            None => (&mut self.exact, uri, MAX_URIS),
        };
        let fits = claims.contains_key(key) || (claims.len() < limit && key.len() <= MAX_URI_BYTES);
        fits.then(|| claims.entry(key.to_owned()).or_default())
    }

    /// The claims that could stand for the same resource as this URI or template.
    fn overlapping<'a>(&'a self, uri: &'a str) -> impl Iterator<Item = &'a Claim> {
        let (start, is_template) = template_prefix(uri).map_or((uri, false), |start| (start, true));
        let covers = move |other: &str| other == start || (is_template && other.starts_with(start));
        let exact = self.exact.range(start.to_owned()..).take_while(move |(it, _)| covers(it));
        let prefixes =
            self.prefixes.iter().filter(move |(it, _)| covers(it) || start.starts_with(*it));
        exact.chain(prefixes).map(|(_, claim)| claim)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const URIS: [&str; 7] = [
        "x://a/1",
        "x://a/{id}",
        "x://{host}/1",
        "x://b/1",
        "{uri}",
        "countersign://é/x://a/1",
        "y:1",
    ];

    #[test]
    fn whatever_was_shown_leads_to_its_own_server_in_any_order() {
        let offers = URIS.iter().flat_map(|uri| [("a", *uri), ("é", *uri)]).collect::<Vec<_>>();
        let count = offers.len();
        for choice in 0..count.pow(3) {
            let chosen = [1, count, count * count].map(|unit| offers[choice / unit % count]);
            let mut uris = Uris::default();
            let shown = chosen.map(|(server, uri)| uris.expose(server, uri));
            for ((server, uri), shown) in chosen.iter().zip(&shown) {
                let fill = |uri: &str| uri.replace("{id}", "1").replace("{host}", "b");
                let to = |uri: String| Route::To(server.to_string(), uri);
                assert_eq!(uris.route(shown), to(uri.to_string()), "{chosen:?}");
                assert_eq!(uris.route(&fill(shown)), to(fill(uri)), "{chosen:?}");
            }
        }
    }

    #[test]
    fn a_uri_that_the_agent_makes_up_takes_nothing_from_another_server() {
        let mut uris = Uris::default();
        ["x://{any}", "countersign://b/x://{any}", "countersign://b/x://faq"]
            .into_iter()
            .for_each(|shown| uris.asked_for("b", shown));
        assert_eq!(uris.expose("a", "x://faq"), "x://faq");
    }

    #[test]
    fn a_uri_is_changed_only_if_another_server_could_be_meant() {
        let mut uris = Uris::default();
        ["a", "b"].iter().for_each(|server| uris.note(server, "x://both"));
        assert_eq!(uris.expose("a", "x://a/{id}"), "x://a/{id}");
        assert_eq!(uris.expose("b", "x://b/1"), "x://b/1");
        assert_eq!(uris.expose("a", "x://both"), "countersign://a/x://both");
        assert_eq!(uris.route("x://both"), Route::Candidates(["a".into(), "b".into()].into()));
    }
}
