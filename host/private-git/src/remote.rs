//! A remote's URL: where it leads, and how it is shown without its credentials.

use std::path::Path;

use countersign_consent::site::Site;
use countersign_consent::text::quoted;
use countersign_consent::{Reason, Refusal, Result, ensure};
use countersign_disk::paths;
use url::Url;

use crate::files::passes_through;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    /// The real path of a repository on this machine.
    Local(String),
    /// `repository` is its path on that site.
    Network { site: Site, repository: String },
}

impl Destination {
    /// `writable` holds the folders that the agent can write, in which a remote's hooks would be its own.
    pub(crate) fn of(url: &str, work_tree: &str, writable: &[String]) -> Result<Self> {
        let shown = quoted(&without_credentials(url));
        let unusable = |why: &str| -> Refusal {
            Reason::ElevateInvalid.because(format!("the remote {shown} {why}"))
        };
        let unknown =
            || unusable("is not a path or an HTTP, SSH or git URL. Push it outside the run.");
        let network = |host: &str, port, path: &str| {
            let site = Site::new(host, port).map_err(|_| unknown())?;
            Ok(Self::Network { site, repository: path.trim_matches('/').to_owned() })
        };
        let path = if url.contains("://") {
            let parsed = Url::parse(url).map_err(|_| unknown())?;
            let port = match parsed.scheme() {
                "http" | "https" => 443,
                "ssh" | "git+ssh" | "ssh+git" => 22,
                "git" => 9418,
                "file" => 0,
                _ => return Err(unknown()),
            };
            if parsed.scheme() != "file" {
                let host = parsed.host_str().unwrap_or_default();
                return network(host, parsed.port().unwrap_or(port), parsed.path());
            }
            parsed.to_file_path().map_err(|()| unknown())?
        } else if let Some((login, path)) = url.split_once(':').filter(|(l, _)| !l.contains('/')) {
            if path.starts_with(':') {
                return Err(unknown());
            }
            return network(login.rsplit('@').next().unwrap_or(login), 22, path);
        } else {
            let home = paths::home();
            let path = paths::absolute(url, Some(work_tree), home.as_deref());
            path.ok_or_else(unknown)?.into()
        };
        // Git also tries the name with `.git` added.
        let path = if path.exists() { path } else { path.with_added_extension("git") };
        let real = path.canonicalize();
        let overlaps = |real: &Path| {
            writable
                .iter()
                .any(|folder| real.starts_with(folder) || Path::new(folder).starts_with(real))
        };
        ensure!(
            !passes_through(&path, writable) && !real.as_deref().is_ok_and(overlaps),
            Reason::ElevateInvalid,
            format!(
                "the run can write to the remote {shown}, whose hooks a push would run outside the \
                 sandbox. Push it yourself after the run."
            )
        );
        let real = real.map_err(|error| unusable(&format!("cannot be opened: {error}")))?;
        Ok(Self::Local(real.to_str().ok_or_else(unknown)?.to_owned()))
    }
}

/// The URL without a password, token or query. An SSH user's name is no secret, and stays.
pub(crate) fn without_credentials(url: &str) -> String {
    // `HELPER::ADDRESS` may be a whole command line.
    if let Some((helper, _)) = url.split_once("::").filter(|(h, _)| !h.contains(['/', '['])) {
        return format!("{helper}::");
    }
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    // A password with a `/` that was not escaped makes the URL invalid, and runs on to the last `@`.
    let authority = rest.split('/').next().unwrap_or_default();
    let searched = if Url::parse(url).is_ok() { authority } else { rest };
    let (login, place) = match searched.rfind('@') {
        Some(at) => (&rest[..at], &rest[at + 1..]),
        None => ("", rest),
    };
    let place = place.split(['?', '#']).next().unwrap_or_default();
    let user = login.split(':').next().unwrap_or_default();
    if scheme.contains("ssh") && !user.is_empty() {
        format!("{scheme}://{user}@{place}")
    } else {
        format!("{scheme}://{place}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_loses_its_credentials_and_nothing_else() {
        for (url, shown) in [
            ("https://me:secret@git.example/a.git", "https://git.example/a.git"),
            ("https://secret@git.example/a.git", "https://git.example/a.git"),
            ("https://me:se/cr@t@git.example/a.git", "https://git.example/a.git"),
            ("https://git.example/a.git?token=secret", "https://git.example/a.git"),
            ("https://git.example/@team/a.git", "https://git.example/@team/a.git"),
            ("https://git.example:8443/@team/a.git", "https://git.example:8443/@team/a.git"),
            ("ssh://git:secret@[::1]:2222/a.git", "ssh://git@[::1]:2222/a.git"),
            ("git@git.example:team/a.git", "git@git.example:team/a.git"),
            ("ext::tunnel --token secret", "ext::"),
            ("../a.git", "../a.git"),
        ] {
            assert_eq!(without_credentials(url), shown);
        }
    }

    #[test]
    fn a_network_remote_has_a_site_and_a_helper_is_refused() {
        let site = |url| match Destination::of(url, "/w", &[]) {
            Ok(Destination::Network { site, repository }) => format!("{site} {repository}"),
            other => format!("{:?}", other.map_err(|refusal| refusal.reason)),
        };
        assert_eq!(site("https://me:secret@git.example/team/a.git"), "git.example team/a.git");
        assert_eq!(site("git@git.example:team/a.git"), "git.example:22 team/a.git");
        assert_eq!(site("ssh://git@git.example:2222/a"), "git.example:2222 a");
        assert_eq!(site("ext::sh -c true"), "Err(ElevateInvalid)");
        assert_eq!(site("s3://bucket/a"), "Err(ElevateInvalid)");
    }
}
