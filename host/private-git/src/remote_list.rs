//! The remotes in the person's own configuration, for a fetch that the agent asks for.

use crate::remote::Destination;
use crate::repository::Repository;

pub struct Remote {
    pub name: String,
    pub destination: Destination,
    pub is_http: bool,
}

impl Repository {
    /// As they were when the run started. One whose URL needs a helper is left out, and so is a local
    /// one in the `writable` folders.
    pub fn remotes(&self, writable: &[String]) -> Vec<Remote> {
        let Some(checkout) = self.checkouts.first() else { return Vec::new() };
        let remote = |(key, url): (&str, &str)| {
            Some(Remote {
                name: key.strip_prefix("remote.")?.strip_suffix(".url")?.to_owned(),
                destination: Destination::of(url, &checkout.work_tree, writable).ok()?,
                is_http: url.starts_with("http://") || url.starts_with("https://"),
            })
        };
        checkout.config.settings().filter_map(remote).collect()
    }
}
