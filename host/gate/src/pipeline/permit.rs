//! Permitting a call. Policy comes first, so nobody is asked about a call that it would refuse.

use std::sync::Arc;

use countersign_consent::decide::Need;
use countersign_consent::effect::{Category, Effect};
use countersign_consent::limit::{self, Charge};
use countersign_consent::{Reason, Refusal, Result};
use countersign_disk::git::Listing;
use countersign_ledger::audit::CallDetails;
use countersign_policy::{RestrictedFiles, Ruling};

use super::describe::Described;
use super::details::details_of;
use super::narrow::{Judged, LeftOut, MadeBySession, judge_and_narrow};
use super::session_history::HistoryRulings;
use super::target::Live;
use crate::classified;

/// A call that policy allows, if each of its effects is covered.
pub struct Permitted<S = Live> {
    described: Described<S>,
    needs: Vec<Need>,
    /// The effects of `needs`, which carry policy's each-time marks.
    effects: Vec<Effect>,
    charges: Vec<Charge>,
    read_charges: Vec<Charge>,
    left_out: LeftOut,
    restricted: RestrictedFiles,
    listings: Vec<Listing>,
    history: HistoryRulings,
    details: CallDetails,
}

/// `made_by_session` tells the files that the session could delete without losing anything.
pub fn permit<S>(described: Described<S>, made_by_session: MadeBySession) -> Result<Permitted<S>> {
    permit_observed(described, made_by_session, None)
}

/// Is shown policy's ruling on each effect of a call, whether or not the call is refused.
pub type Observer = Arc<dyn Fn(&[Ruling]) + Send + Sync>;

pub(crate) fn permit_observed<S>(
    described: Described<S>,
    made_by_session: MadeBySession,
    observer: Option<&Observer>,
) -> Result<Permitted<S>> {
    let _span = tracing::debug_span!("permit").entered();
    if let Some(confinement) = &described.target().confinement {
        let mut on_paths = described.effects().filter(|effect| effect.path().is_some());
        on_paths.try_for_each(|effect| confinement.check(effect))?;
    }
    let advice = described.unknown_tool().map(|_| classified::advice(&described.target().server));
    let advised = |refusal: Refusal| match (refusal.reason, &advice) {
        (Reason::PolicyNoPermit | Reason::PolicyForbids, Some(advice)) => {
            refusal.reason.because(format!("{}. {advice}", refusal.detail.trim_end_matches('.')))
        }
        _ => refusal,
    };
    let Judged { described, rulings, left_out, restricted, listings } =
        judge_and_narrow(described, made_by_session)?;
    let history = HistoryRulings::of(&rulings, &described.target().judged_on);
    let details = details_of(&described, &rulings);
    let charges = limit::total(rulings.iter().flat_map(|ruling| &ruling.limits));
    let reads = rulings.iter().filter(|ruling| ruling.need.effect.category == Category::Read);
    let read_charges = limit::total(reads.flat_map(|ruling| &ruling.limits));
    observer.inspect(|observer| observer(&rulings));
    let needs = rulings.into_iter().map(|ruling| ruling.refusal.map_or(Ok(ruling.need), Err));
    let needs = needs.collect::<Result<Vec<_>>>().map_err(advised)?;
    let effects = needs.iter().map(|need| need.effect.clone()).collect();
    Ok(Permitted {
        described,
        needs,
        effects,
        charges,
        read_charges,
        left_out,
        restricted,
        listings,
        history,
        details,
    })
}

impl<S> Permitted<S> {
    pub(crate) fn described(&self) -> &Described<S> {
        &self.described
    }

    pub(crate) fn needs(&self) -> &[Need] {
        &self.needs
    }

    pub(crate) fn effects(&self) -> &[Effect] {
        &self.effects
    }

    /// What the call would add to each limit that it matches.
    pub(crate) fn charges(&self) -> &[Charge] {
        &self.charges
    }

    /// The part of that which is due to its reads.
    pub(super) fn read_charges(&self) -> &[Charge] {
        &self.read_charges
    }

    /// Has each effect that changes something signed for, whatever has been granted or waived.
    pub(super) fn insist_on_signature(&mut self, why: &str) {
        let effects = self.needs.iter_mut().map(|need| &mut need.effect).chain(&mut self.effects);
        for effect in effects.filter(|effect| effect.category != Category::Read) {
            effect.each_time.get_or_insert_with(|| why.to_owned());
        }
    }

    pub(super) fn history(&self) -> &HistoryRulings {
        &self.history
    }

    pub(super) fn details(&self) -> &CallDetails {
        &self.details
    }

    pub(super) fn left_out(&self) -> &LeftOut {
        &self.left_out
    }

    pub(super) fn listings(&self) -> &[Listing] {
        &self.listings
    }

    pub(super) fn restricted(&self) -> &RestrictedFiles {
        &self.restricted
    }
}
