//! Stored grants. A row is only a place to keep the signed bytes, and is never believed.

use std::collections::BTreeSet;

use countersign_consent::effect::{Effect, Extent, Resource};
use countersign_consent::facts::Facts;
use countersign_consent::grant::{Ending, Grant, GrantKind, GrantState, Reach, Target};
use countersign_consent::ids::{GrantId, SessionId};
use countersign_consent::session::Session;
use countersign_consent::signed::Signed;
use countersign_consent::{Digest, Result};
use rusqlite::Params;

use crate::audit::{AuditEffect, Event, Kind};
use crate::sqlite::error::OrRefuse;
use crate::sqlite::tx::{Tx, text};
use crate::view::{
    EVERY_PLACE, EVERY_SESSION, GrantIndex, holders, places_above, places_of, verify_stored,
};

impl Tx<'_> {
    /// Stores the grant that this signature makes, and returns the one that now has those terms.
    /// Of two with the same terms, one is left: the later if they are timed, else the earlier.
    pub(crate) fn add_grant(&self, signed: &Signed) -> Result<Grant> {
        let grant = Grant::verify(signed, &*self.keyring()?)?;
        let (id, terms) = (grant.id().as_str(), grant.terms());
        let digest = Digest::of_value(terms).to_string();
        let twins = "SELECT id FROM grants WHERE terms = ? AND ended IS NULL";
        if terms.kind == GrantKind::Session {
            let states = self.grant_states(self.ids(twins, [&digest])?)?;
            if let Some(twin) = states.into_iter().find(|twin| twin.ended.is_none()) {
                return Ok(twin.grant);
            }
        }
        self.end_grants(twins, [&digest], Ending::Replaced)?;
        if terms.budget.is_some() {
            // A prompt should explain what became of this lease, and not of the one before it.
            let sql = "UPDATE grants SET ended = 'replaced' WHERE terms = ? AND ended = 'used-up'";
            self.run(sql, [&digest])?;
        }

        let session = terms.session.as_ref().map(|session| session.as_str());
        let row = (id, text(signed), &digest, session, grant.expires().map(|moment| moment.0));
        self.run("INSERT INTO grants VALUES (?, ?, ?, ?, ?, NULL)", row)?;
        for place in places_of(terms) {
            let row = (session.unwrap_or(EVERY_SESSION), place, id);
            self.run("INSERT OR IGNORE INTO grant_places VALUES (?, ?, ?)", row)?;
        }
        self.record(Event {
            session: terms.session.clone(),
            effects: terms.reach.iter().map(audit_effect).collect(),
            ..Event::new(Kind::Grant).subject(id).outcome(terms.kind).signed(signed)
        })?;
        Ok(grant)
    }

    /// Every grant that could cover one of these effects for this session, and perhaps others.
    pub(crate) fn grants_near(
        &self,
        session: &Session,
        effects: &[&Effect],
    ) -> Result<Vec<GrantState>> {
        let places = places_above(effects);
        let mut ids = BTreeSet::new();
        for holder in holders(session) {
            for place in &places {
                let sql = "SELECT grant_id FROM grant_places WHERE holder = ? AND place = ?";
                ids.extend(self.ids::<GrantId>(sql, (holder, place))?);
            }
        }
        self.grant_states(ids.into_iter().collect())
    }

    /// Loads the grants that neither their rows nor the audit log say have ended.
    pub(crate) fn grant_index(&self) -> Result<GrantIndex> {
        let mut index = GrantIndex::new(self.keyring()?);
        let sql = "SELECT id, signed FROM grants
                   WHERE ended IS NULL AND NOT EXISTS (SELECT 1 FROM audit WHERE ends = grants.id)";
        self.each(sql, [], |row| {
            let (id, signed): (String, String) = row.try_into().or_refuse()?;
            index.add_grant(id.into(), signed);
            Ok(true)
        })?;
        self.each("SELECT holder, place, grant_id FROM grant_places", [], |row| {
            let (holder, place, id): (String, String, String) = row.try_into().or_refuse()?;
            index.add_place(holder, place, id.into());
            Ok(true)
        })?;
        Ok(index)
    }

    /// A genuine grant that has not been ended, though it may have run out. The answer is cached until
    /// the next decision, so a revocation is noticed even if the revision count has been set back.
    pub(crate) fn unended_grant(&self, id: &GrantId) -> Result<Option<GrantState>> {
        let cached = self.cache.unended.borrow().get(id).cloned();
        if let Some(grant) = cached {
            let uses = if grant.terms().budget.is_some() { self.uses(id.as_str())? } else { 0 };
            return Ok(Some(GrantState { grant, uses, ended: None }));
        }
        let found =
            self.grant_states(vec![id.clone()])?.pop().filter(|state| state.ended.is_none());
        if let Some(state) = &found {
            self.cache.unended.borrow_mut().insert(id.clone(), state.grant.clone());
        }
        Ok(found)
    }

    /// Why a grant is over, whether or not that has been recorded yet.
    pub(crate) fn grant_ending(&self, id: &GrantId) -> Result<Option<Ending>> {
        let Some(state) = self.grant_states(vec![id.clone()])?.pop() else {
            return Ok(Some(Ending::GenerationEnded));
        };
        let lineage = self.lineage();
        let ending = state.ending(lineage.generation, self.now());
        Ok(ending.or(lineage.paused.then_some(Ending::GenerationEnded)))
    }

    /// Whether a run's grant is in force for this very session.
    pub(crate) fn has_run(&self, session: &SessionId) -> Result<bool> {
        let sql = "SELECT grant_id FROM grant_places WHERE holder = ? AND place = ?";
        let states = self.grant_states(self.ids(sql, (session.as_str(), EVERY_PLACE))?)?;
        let generation = self.lineage().generation;
        Ok(states.iter().any(|state| {
            let terms = state.grant.terms();
            terms.kind == GrantKind::Run
                && terms.session.as_ref() == Some(session)
                && state.ending(generation, self.now()).is_none()
        }))
    }

    /// The last grants to be made, ended ones too, oldest first: for saying why none matched.
    pub(crate) fn recent_grants(&self) -> Result<Vec<GrantState>> {
        let sql =
            "SELECT id FROM grants WHERE ended IS NOT 'replaced' ORDER BY rowid DESC LIMIT 32";
        let mut ids = self.ids(sql, [])?;
        ids.reverse();
        self.grant_states(ids)
    }

    /// Those in force, oldest first, with their uses counted.
    pub(crate) fn live_grants(&self) -> Result<Vec<GrantState>> {
        let ids = self.ids("SELECT id FROM grants WHERE ended IS NULL ORDER BY rowid", [])?;
        let (mut grants, generation) = (self.grant_states(ids)?, self.lineage().generation);
        grants.retain(|state| state.ending(generation, self.now()).is_none());
        for state in &mut grants {
            state.uses = self.uses(state.grant.id().as_str())?;
        }
        Ok(grants)
    }

    /// Returns whether there was such a grant to end.
    pub(crate) fn end_grant(&self, id: &GrantId, why: Ending) -> Result<bool> {
        let sql = "UPDATE grants SET ended = ? WHERE id = ? AND ended IS NULL RETURNING session";
        let row =
            self.one(sql, (why.word(), id.as_str()), |row| row.get::<_, Option<String>>(0))?;
        let Some(session) = row else { return Ok(false) };
        self.cache.unended.borrow_mut().remove(id);
        self.wake_waiters();
        self.run("DELETE FROM grant_places WHERE grant_id = ?", [id.as_str()])?;
        let event = Event::new(Kind::GrantEnded).subject(id).outcome(why);
        self.record(Event {
            ends: Some(id.to_string()),
            session: session.map(Into::into),
            ..event
        })?;
        Ok(true)
    }

    pub(crate) fn end_grants(&self, query: &str, params: impl Params, why: Ending) -> Result<()> {
        self.ids(query, params)?.iter().try_for_each(|id| self.end_grant(id, why).map(drop))
    }

    /// Leaves out any that is unreadable, wrongly signed, or stored under another id than its own.
    fn grant_states(&self, ids: Vec<GrantId>) -> Result<Vec<GrantState>> {
        let mut states = Vec::new();
        for id in ids {
            let sql = "SELECT signed, ended FROM grants WHERE id = ?";
            let row = self.one(sql, [id.as_str()], |row| row.try_into())?;
            let Some((signed, marked)): Option<(String, Option<String>)> = row else { continue };
            let Some(grant) = self.verified(&id, &signed)? else { continue };
            let logged = self.ending_of(id.as_str())?.map(|e| e.event.outcome.unwrap_or_default());
            let ended = logged.or(marked).map(|why| why.parse().unwrap_or(Ending::Revoked));
            let uses = if grant.terms().budget.is_some() { self.uses(id.as_str())? } else { 0 };
            states.push(GrantState { grant, uses, ended });
        }
        Ok(states)
    }

    fn verified(&self, id: &GrantId, stored: &str) -> Result<Option<Grant>> {
        let keys = self.keyring()?;
        let verify = || verify_stored(id, stored, &keys);
        let row = (id.clone(), Digest::of(stored));
        Ok(self.cache.grants.borrow_mut().entry(row).or_insert_with(verify).clone())
    }
}

fn audit_effect(reach: &Reach) -> AuditEffect {
    let (resource, extent) = match &reach.target {
        Target::Itself(resource) => (resource.clone(), Extent::Itself),
        Target::Subtree(resource) => (resource.clone(), Extent::Subtree),
        Target::Account(account) => (Resource::Item(account.clone()), Extent::Subtree),
    };
    AuditEffect {
        category: reach.category,
        resource: Some(resource),
        extent,
        facts: Facts::default(),
    }
}
