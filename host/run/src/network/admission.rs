//! Putting each connection to the gate, and closing it when what allowed it has gone.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

use countersign_confine::proxy::{Blocked, Client, Gatekeeper, Permit};
use countersign_consent::effect::Effect;
use countersign_consent::presentation::Preview;
use countersign_consent::site::Site;
use countersign_consent::time::Seconds;
use countersign_consent::{Delivery, Json, Reason, Refusal, Reply, Result};
use countersign_gate::{Caller, Coverage, Gate, HostAction, Interruption, Outcome};
use parking_lot::Mutex;

use super::blocked::{self, Cause};
use crate::page;

/// Each held connection takes a thread. Past this many, one is answered at once that it waits.
const MAX_HELD: usize = 64;

static HELD: AtomicUsize = AtomicUsize::new(0);

pub(super) struct Admission {
    gate: Arc<Gate>,
    signed_for_this_sandbox: Vec<Site>,
    open: Mutex<BTreeMap<Site, Vec<Admitted>>>,
    /// The loopback sites that a person has been asked about, and has not granted so far.
    asked_about: Mutex<BTreeSet<Site>>,
}

#[derive(Clone)]
struct Admitted {
    permit: Weak<Permit>,
    basis: Basis,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Basis {
    Waiver,
    Grant,
    /// A signature for this one connection, or for this sandbox. Only a refusal ends it.
    Signature,
}

impl Admission {
    pub(super) fn new(gate: Arc<Gate>, signed_for_this_sandbox: Vec<Site>) -> Self {
        Self {
            gate,
            signed_for_this_sandbox,
            open: Mutex::default(),
            asked_about: Mutex::default(),
        }
    }

    fn decide(&self, site: &Site, client: &Client) -> Result<Basis, Cause> {
        if let Err(refusal) = self.check_loopback(site, &self.signed_for_this_sandbox) {
            self.log(site, &refusal);
            return Err(Cause::Refused(refusal));
        }
        if self.signed_for_this_sandbox.contains(site) && self.coverage_once_open(site).is_ok() {
            return Ok(Basis::Signature);
        }
        let before = self.gate.coverage(&connect(site));
        if before == Ok(Coverage::Missing) {
            if let Some(denial) = blocked::recent_denial(site) {
                return Err(denial);
            }
            if site.is_loopback() {
                self.asked_about.lock().insert(site.clone());
            }
        }
        if let Some(denial) = blocked::recent_denial(site)
            && self.gate.is_over_limit(&connect(site)) == Ok(true)
        {
            return Err(denial);
        }
        let is_signed_each_time = self.put_to_gate(site, client)?;
        // A page may have taken the port while the person was being asked.
        page::check_not_page(self.gate.home(), site).map_err(Cause::Refused)?;
        let coverage = match before {
            Ok(Coverage::Missing) | Err(_) => self.coverage_once_open(site),
            covered => covered,
        };
        Ok(match coverage.map_err(Cause::Refused)? {
            _ if is_signed_each_time => Basis::Signature,
            Coverage::Waived => Basis::Waiver,
            Coverage::Granted => Basis::Grant,
            Coverage::Missing => Basis::Signature,
        })
    }

    /// Returns whether a rule had a person sign for this very connection. Its coverage does not always
    /// show that, since it changes with what the session has read.
    fn put_to_gate(&self, site: &Site, client: &Client) -> Result<bool, Cause> {
        // `Cancelled` would withdraw the request, and a late approval should cover the client's retry.
        let interruption = || client.has_left().then_some(Interruption::Leaving);
        let has_room = HELD.fetch_add(1, Ordering::SeqCst) < MAX_HELD;
        let hold = if has_room { None } else { Some(Seconds(0)) };
        let caller = Caller { hold, deadline: None, interruption: &interruption };
        let mut is_signed_each_time = false;
        let let_through = |effects: &[Effect]| {
            is_signed_each_time = !effects.iter().all(Effect::is_eligible);
            Delivery::Answered(Reply::Result("{}".to_owned()))
        };
        let outcome = self.gate.perform_as_judged(connect(site), &caller, let_through);
        HELD.fetch_sub(1, Ordering::SeqCst);
        match outcome {
            Outcome::Ran(_) => Ok(is_signed_each_time),
            Outcome::Pending { approval, .. } => Err(Cause::Waiting(approval)),
            Outcome::Denied { why, .. } => Err(Cause::denied_now(why)),
            Outcome::Refused(refusal) | Outcome::Unknown(refusal) => Err(Cause::Refused(refusal)),
        }
    }

    /// The sites that are in the session's history because of this very connection, or of the command
    /// that makes it. They do not count against it.
    fn own_sites(&self, site: &Site) -> Vec<Site> {
        self.signed_for_this_sandbox.iter().chain([site]).cloned().collect()
    }

    fn coverage_once_open(&self, site: &Site) -> Result<Coverage> {
        self.gate.coverage_apart_from(&connect(site), &self.own_sites(site))
    }

    /// The refusals that no grant or signature lifts.
    fn check_loopback(&self, site: &Site, own_sites: &[Site]) -> Result<()> {
        page::check_not_page(self.gate.home(), site)?;
        self.check_as_localhost(site, own_sites)
    }

    /// `app.localhost` and `127.0.0.2` are sites of their own, but they reach the servers that
    /// `localhost` does, so a `forbid` on that holds for them too.
    fn check_as_localhost(&self, site: &Site, own_sites: &[Site]) -> Result<()> {
        let localhost = Site::new("localhost", site.port().unwrap_or(80)).ok();
        let Some(localhost) = localhost.filter(|other| site.is_loopback() && other != site) else {
            return Ok(());
        };
        match self.gate.coverage_apart_from(&connect(&localhost), own_sites) {
            Err(refusal) if refusal.reason != Reason::PolicyNoPermit => Err(refusal),
            _ => Ok(()),
        }
    }

    /// The refusal stands whether or not it can be logged.
    fn log(&self, site: &Site, refusal: &Refusal) {
        let _ = self.gate.record_stopped(&connect(site), refusal.reason);
    }

    pub(super) fn close_what_is_no_longer_allowed(&self) {
        let mut open = self.open.lock();
        open.retain(|_, connections| {
            connections.retain(|admitted| admitted.permit.strong_count() > 0);
            !connections.is_empty()
        });
        // A connection that is admitted from here on is not judged by the older answers below.
        let to_check = open.clone();
        drop(open);

        for (site, connections) in to_check {
            let coverage = self
                .check_loopback(&site, &self.own_sites(&site))
                .and_then(|()| self.coverage_once_open(&site));
            for Admitted { permit, basis } in connections {
                let is_allowed = match &coverage {
                    Ok(Coverage::Waived | Coverage::Granted) => true,
                    Ok(Coverage::Missing) => basis == Basis::Signature,
                    // A locked ledger says nothing either way, and the next check follows soon.
                    Err(refusal) => refusal.reason == Reason::StoreBusy,
                };
                if !is_allowed && let Some(permit) = permit.upgrade() {
                    permit.revoke();
                }
            }
        }
    }

    /// The loopback sites that were granted after a request, perhaps when its client had given up.
    pub(super) fn take_newly_granted(&self) -> Vec<Site> {
        let mut sites = Vec::from_iter(self.asked_about.lock().clone());
        sites.retain(|site| self.coverage_once_open(site) == Ok(Coverage::Granted));
        self.asked_about.lock().retain(|site| !sites.contains(site));
        sites
    }
}

impl Gatekeeper for Admission {
    fn admit(&self, site: &Site, client: &Client) -> Result<Arc<Permit>, Blocked> {
        let basis = self.decide(site, client).map_err(|cause| {
            let advice = cause.advice(site, self.gate.home());
            blocked::note(site, cause);
            Blocked(advice)
        })?;
        blocked::note_admitted(site);
        // Under a mere waiver, a listener would take a port that the agent may want for itself.
        let permit = Permit::new(basis != Basis::Waiver);
        let admitted = Admitted { permit: Arc::downgrade(&permit), basis };
        self.open.lock().entry(site.clone()).or_default().push(admitted);
        Ok(permit)
    }

    fn is_signed_for(&self, site: &Site) -> bool {
        self.coverage_once_open(site).is_ok_and(|coverage| {
            coverage == Coverage::Granted || self.signed_for_this_sandbox.contains(site)
        })
    }

    fn note_refusal(&self, site: &Site, refusal: &Refusal) {
        self.log(site, refusal);
        blocked::note(site, Cause::Refused(refusal.clone()));
    }
}

/// A URL or a header could hold a secret, so the request has only the site.
fn connect(site: &Site) -> HostAction {
    HostAction {
        tool: "connect",
        arguments: Json::of(&BTreeMap::from([("site", site)])),
        effects: vec![Effect::connect(site.clone())],
        preview: Preview::default(),
    }
}
