//! What a run knows of the person's page: the agent may be told where it is, and may never reach it.

use std::path::Path;

use countersign_consent::site::Site;
use countersign_consent::{Reason, Result, ensure};
use countersign_disk::pages::Pages;

/// No grant, waiver or signature opens the page. With its address alone, an agent could still guess at
/// links and crowd out the person's sign-in.
pub(crate) fn check_not_page(state_directory: &Path, site: &Site) -> Result<()> {
    let pages = Pages::of(state_directory);
    let ports = site.port().map_or(vec![80, 443], |port| vec![port]);
    ensure!(
        !site.is_loopback() || !ports.into_iter().any(|port| pages.holds(port)),
        Reason::AddressRefused,
        format!("{site} is Countersign's own page, which nothing in a run may reach.")
    );
    Ok(())
}

/// A sentence for the agent to pass on, with a space before it. It is empty if no page is being served.
pub(crate) fn where_to_decide(state_directory: &Path) -> String {
    let sentence = |port| {
        format!(
            " The person can decide on their page at http://localhost:{port}, for which \
             `countersign web` prints a sign-in link."
        )
    };
    Pages::of(state_directory).shared_ports().first().map(sentence).unwrap_or_default()
}
