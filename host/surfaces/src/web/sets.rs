//! Listing, reviewing, approving and revoking read sets.

use std::sync::Arc;

use countersign_consent::ids::SetId;
use countersign_consent::readset::review::Review;
use countersign_consent::text::visible;
use countersign_consent::{Reason, Refusal, Result};
use countersign_control::readsets::SetListing;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::site::{Site, User};

pub(super) fn list(site: &Site, _: &User, _: IgnoredAny) -> Result<Vec<SetListing>> {
    let escaped = |set: SetListing| SetListing {
        actor: visible(&set.actor),
        reads: set.reads.iter().map(|read| visible(read)).collect(),
        ..set
    };
    Ok(site.control.read_sets.list()?.into_iter().map(escaped).collect())
}

#[derive(Deserialize)]
pub(super) struct ById {
    id: SetId,
    /// Whether to prepare it again first, from its sources as they are now.
    #[serde(default)]
    prepare_again: bool,
}

#[derive(Serialize)]
pub(super) struct Reviewed {
    review: Review,
    /// The handle to approve the set with. If it is absent, `refusal` says why this page cannot
    /// sign.
    handle: Option<String>,
    refusal: Option<Refusal>,
}

pub(super) fn review(site: &Site, _: &User, ById { id, prepare_again }: ById) -> Result<Reviewed> {
    let id = if prepare_again { site.control.read_sets.prepare(&id, &[])? } else { id };
    let shown = site.control.read_sets.present(&id)?;
    let review = shown.review.clone();
    if site.is_local() {
        return Ok(Reviewed {
            review,
            handle: Some(site.reviews.add(Arc::new(shown))?),
            refusal: None,
        });
    }
    let refusal = Reason::DeviceNotAuthorized.because(format!(
        "no device's rule covers a read set. On your computer, run `countersign readset approve {}`.",
        review.set_id
    ));
    Ok(Reviewed { review, handle: None, refusal: Some(refusal) })
}

#[derive(Deserialize)]
pub(super) struct WithPassphrase {
    handle: String,
    passphrase: String,
}

pub(super) fn approve(site: &Site, _: &User, with: WithPassphrase) -> Result<()> {
    let expired =
        Reason::PresentationExpired.because("this was shown too long ago; review it again");
    let shown = site.reviews.get(&with.handle).ok_or(expired)?;
    let signer = site.unlock(with.passphrase)?;
    site.control.read_sets.approve(&signer, &shown)
}

pub(super) fn revoke(site: &Site, _: &User, ById { id, .. }: ById) -> Result<()> {
    site.control.read_sets.revoke(&id)
}
