//! Reading the places that a person names, as in `countersign grant`.

use countersign_consent::command;
use countersign_consent::effect::Resource;
use countersign_consent::grant::Target;
use countersign_consent::site::Site;
use countersign_disk::paths;

/// Parses `item:ACCOUNT/…`, `site:HOST`, `command:PROGRAM`, or else a path as [`real_path`] does.
pub fn resource(text: &str) -> Result<Resource, String> {
    match text.split_once(':') {
        Some(("item", _)) => {
            text.trim_end_matches('/').to_owned().try_into().map_err(str::to_owned)
        }
        Some(("site", site)) => site.parse().map(Resource::Site),
        Some(("command", name)) => command::parse_name(name).map(Resource::Command),
        _ => real_path(text).map(Resource::Path),
    }
}

/// Parses what a grant is on: a resource with everything beneath it, except that a site stands only for
/// itself unless it is written `site:*.DOMAIN`.
pub fn target(text: &str) -> Result<Target, String> {
    if let Some(domain) = text.strip_prefix("site:*.") {
        let domain: Site = domain.parse()?;
        if domain.port().is_some() {
            return Err("`site:*.DOMAIN` covers every port, so leave the port out".to_owned());
        }
        return Ok(Target::Subtree(Resource::Site(domain)));
    }
    Ok(match resource(text)? {
        site @ Resource::Site(_) => Target::Itself(site),
        other => Target::Subtree(other),
    })
}

/// Parses a path, making it absolute and resolving its links.
pub fn real_path(text: &str) -> Result<String, String> {
    paths::from_command_line(text).map_err(|refusal| refusal.detail)
}
