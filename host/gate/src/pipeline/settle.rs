//! The one transaction in which a call is cleared, or becomes a question.
//!
//! It rechecks the generation, the snapshot, the session and every cover, spends them, and records
//! the attempt. Nothing else can make a [`Cleared`].

use countersign_consent::admit::{Status, verify_approval};
use countersign_consent::decide::{Cover, Gap, Verdict};
use countersign_consent::effect::{Effect, only_reads};
use countersign_consent::grant::GrantState;
use countersign_consent::ids::{ApprovalId, HostId, RequestId};
use countersign_consent::intent::{self, Intent, Plan};
use countersign_consent::offer::{OfferContext, offers};
use countersign_consent::presentation::Held;
use countersign_consent::session::Session;
use countersign_consent::{Json, Reason, Result, ensure};
use countersign_ledger::approvals::{Approval, Request, Waiter};
use countersign_ledger::audit::Event;
use countersign_ledger::{Durability, Tx, fresh};

use super::derive::Derived;
use super::prompt::{self, Detail};
use super::standing::Target;
use super::{Call, call_event, resume};
use crate::host::{Host, InForce};

const MAX_PENDING: u64 = 64;

/// A call that may run, once. It cannot be cloned, and executing it consumes it.
#[derive(Debug)]
pub struct Cleared {
    tool: String,
    arguments: Json,
    effects: Vec<Effect>,
    plan: Option<Plan>,
    attempt: Option<u64>,
}

impl Cleared {
    pub fn tool(&self) -> &str {
        &self.tool
    }

    pub fn arguments(&self) -> &Json {
        &self.arguments
    }

    pub fn into_arguments(self) -> Json {
        self.arguments
    }

    pub(crate) fn effects(&self) -> &[Effect] {
        &self.effects
    }

    pub(crate) fn plan(&self) -> Option<&Plan> {
        self.plan.as_ref()
    }

    /// The audit entry of a write that the host owes a receipt for.
    pub(crate) fn attempt(&self) -> Option<u64> {
        self.attempt
    }
}

pub(super) enum Settled {
    Cleared(Cleared),
    Denied {
        approval: ApprovalId,
        why: Option<String>,
    },
    Asked(Asked),
    /// A person trusted another snapshot while the call was being derived.
    SnapshotMoved,
}

pub(super) struct Asked {
    pub(super) approval: ApprovalId,
    pub(super) waiter: Waiter,
    pub(super) why: String,
}

impl Host {
    /// Most calls are settled by a grant or a waiver. Only for the rest are files hashed and a preview
    /// made, outside any transaction, and the whole then settled again.
    pub(super) fn settle(&self, derived: &Derived, call: &Call) -> Result<Settled> {
        let mut detail = None;
        let mut durability =
            if only_reads(&derived.effects) { Durability::Buffered } else { Durability::Synced };
        loop {
            let settled = self.store.write(durability, |tx| {
                let (host, session) = self.attend(tx)?;
                let settlement = Settlement { tx, host, session, derived, call };
                let settled = settlement.settle(detail.as_ref())?;
                if !matches!(settled, None | Some(Settled::SnapshotMoved)) {
                    resume::supersede(tx, &settlement.session.id, call, &derived.key)?;
                }
                Ok(settled)
            })?;
            match settled {
                Some(settled) => return Ok(settled),
                // Mirrored, so that a database copied back cannot offer a spent approval again.
                None => {
                    (detail, durability) = (Some(Detail::of(derived, call)?), Durability::Mirrored)
                }
            }
        }
    }
}

struct Settlement<'a> {
    tx: &'a Tx<'a>,
    host: HostId,
    session: Session,
    derived: &'a Derived,
    call: &'a Call,
}

impl Settlement<'_> {
    /// None if it takes the detail, and that was not given.
    fn settle(&self, detail: Option<&Detail>) -> Result<Option<Settled>> {
        let Self { tx, session, derived, .. } = self;
        let in_force = InForce::of(tx)?;
        in_force.check_not_paused()?;
        if in_force.digest != derived.in_force.digest {
            return Ok(Some(Settled::SnapshotMoved));
        }
        tx.touch_session(session)?;
        if detail.is_some() {
            tx.sweep()?;
        }
        let in_doubt = !only_reads(&derived.effects) && tx.outcome_is_unknown(&derived.key)?;
        resume::check_not_spent(tx, self.call)?;

        let mut latest = tx.latest_approval(&session.id, &derived.key)?;
        if let Some(denied) = latest.take_if(|approval| self.owes_denial(approval)) {
            tx.set_denial_told(&denied.id)?;
            tx.record(self.event().subject(&denied.id).outcome("denied"))?;
            return Ok(Some(Settled::Denied { approval: denied.id, why: denied.denial }));
        }
        if let Some(granted) = latest.as_mut().filter(|approval| approval.status == Status::Granted)
        {
            let Some(detail) = detail else { return Ok(None) };
            match self.honour(granted, detail) {
                Ok(()) => {
                    return self.clear(vec![Cover::Approval(granted.id.clone())], Some(granted));
                }
                Err(refusal) if refusal.reason == Reason::ApprovalExpired => {
                    self.end(granted, Status::Expired)?
                }
                Err(_) => self.end(granted, Status::Stale)?,
            }
        }
        if !in_doubt && let Verdict::Covered(covers) = self.verdict(Vec::new())? {
            return self
                .clear(covers, latest.as_ref().filter(|approval| approval.status.is_open()));
        }
        detail.map(|detail| self.ask(detail, latest, in_doubt).map(Settled::Asked)).transpose()
    }

    /// A client may have given up without saying so, so a denial is also kept for its next try.
    fn owes_denial(&self, approval: &Approval) -> bool {
        let kept_until = approval.changed.plus(self.derived.in_force.snapshot.settings.pending_ttl);
        approval.status == Status::Denied && !approval.denial_told && self.tx.now() < kept_until
    }

    fn honour(&self, approval: &Approval, detail: &Detail) -> Result<()> {
        let signed =
            approval.signed.as_ref().ok_or(Reason::SignatureInvalid.because("none is stored"))?;
        ensure!(
            self.tx.uses(approval.id.as_str())? == 0,
            Reason::ApprovalSpent,
            "it has been used"
        );
        let intent = self.intent(approval.request.id.clone(), approval.request.revision, detail);
        self.tx.with_world(|world| verify_approval(signed, &approval.id, &intent, world))
    }

    fn end(&self, approval: &mut Approval, status: Status) -> Result<()> {
        self.tx.end_approval(approval, status)?;
        (approval.status, approval.changed) = (status, self.tx.now());
        Ok(())
    }

    fn verdict(&self, more: Vec<GrantState>) -> Result<Verdict> {
        let Derived { binding, tool_definition, needs, catalog, .. } = self.derived;
        let target = Target {
            server: &binding.identity.name,
            server_identity: binding.digest,
            tool: &self.call.tool,
            tool_definition: *tool_definition,
            current_tools: Some(catalog.digest),
        };
        target.verdict(self.tx, &self.session, needs, more)
    }

    fn clear(&self, covers: Vec<Cover>, answered: Option<&Approval>) -> Result<Option<Settled>> {
        let Self { tx, derived, call, .. } = self;
        let subject = answered.map(|approval| approval.id.to_string());
        let outcome = if call.is_released { "released" } else { "allowed" };
        let event = Event { covers: covers.clone(), subject, ..self.event().outcome(outcome) };
        let entry = tx.record(event)?;
        tx.spend(&covers, entry)?;
        if let Some(approval) = answered {
            tx.set_status(&approval.id, Status::Spent)?;
        }
        let attempt = (!only_reads(&derived.effects) && !call.is_released).then_some(entry);
        if let Some(entry) = attempt {
            tx.add_attempt(entry, &derived.key, &self.host)?;
        }
        let (tool, arguments) = (call.tool.clone(), call.arguments.clone());
        let (effects, plan) = (derived.effects.clone(), derived.plan.clone());
        Ok(Some(Settled::Cleared(Cleared { tool, arguments, effects, plan, attempt })))
    }

    /// Joins the pending request for this call if it still describes it, or else makes a new one.
    fn ask(&self, detail: &Detail, mut latest: Option<Approval>, in_doubt: bool) -> Result<Asked> {
        let tx = self.tx;
        let mut joined = None;
        if let Some(open) = latest.as_mut().filter(|approval| approval.status.is_open()) {
            let intent = self.intent(open.request.id.clone(), open.request.revision, detail);
            let pending = tx.held(open).ok().flatten().filter(|_| open.status == Status::Pending);
            match pending.filter(|held| {
                held.intent.request_hash() == intent.request_hash()
                    && open.request.repeats_unknown == in_doubt
            }) {
                Some(held) => joined = Some((open.id.clone(), held.reasons)),
                None if open.status == Status::Released => self.end(open, Status::Expired)?,
                None => self.end(open, Status::Stale)?,
            }
        }
        let (approval, reasons) = match joined {
            Some(joined) => joined,
            None => self.open_request(detail, latest.as_ref(), in_doubt)?,
        };
        let waiter = tx.add_waiter(&approval, &self.host)?;
        Ok(Asked { approval, waiter, why: reasons.join(" ") })
    }

    fn open_request(
        &self,
        detail: &Detail,
        earlier: Option<&Approval>,
        in_doubt: bool,
    ) -> Result<(ApprovalId, Vec<String>)> {
        let Self { tx, session, derived, call, .. } = self;
        let limit =
            format!("{MAX_PENDING} requests of this session are waiting for a person already");
        ensure!(tx.count_pending(&session.id)? < MAX_PENDING, Reason::TooManyPending, limit);

        let gaps: Vec<Gap> = match self.verdict(tx.recent_grants()?)? {
            Verdict::Ask(gaps) => gaps,
            Verdict::Covered(_) => Vec::new(),
        };
        let (request_id, revision) = call.revision.clone().unwrap_or_else(|| (fresh(), 1));
        let intent = self.intent(request_id, revision, detail);
        let prospect = OfferContext {
            effects: &derived.effects,
            session,
            settings: &derived.in_force.snapshot.settings,
            server: &derived.pin(),
            project: prompt::with_neighbours(tx, detail.project.clone(), &intent.server)?,
        };
        let request = Request {
            id: intent.request_id.clone(),
            revision,
            asked: tx.now(),
            actor: intent.actor.clone(),
            server: intent.server.clone(),
            server_identity: intent.server_identity,
            tool: intent.tool.clone(),
            tool_definition: intent.tool_definition,
            placement: intent.placement.clone(),
            needs: derived.needs.clone(),
            repeats_unknown: in_doubt,
        };
        let held = Held {
            version: Held::VERSION,
            reasons: prompt::reasons(&gaps, earlier, revision, in_doubt, tx.now()),
            offers: offers(&prospect),
            preview: detail.preview.clone(),
            suggested: call.suggested,
            intent,
        };
        let approval = tx.add_approval(&derived.key, request, &held)?;
        tx.record(self.event().subject(&approval).outcome("asked"))?;
        Ok((approval, held.reasons))
    }

    fn intent(&self, request_id: RequestId, revision: u32, detail: &Detail) -> Intent {
        let (Self { derived, call, session, .. }, lineage) = (self, self.tx.lineage());
        Intent {
            schema: intent::SCHEMA.to_owned(),
            effects: derived.effects.clone(),
            server: derived.binding.identity.name.clone(),
            server_identity: derived.binding.digest,
            server_version: derived.catalog.version.clone(),
            tool: call.tool.clone(),
            tool_definition: derived.tool_definition,
            actor: session.actor.clone(),
            session: session.id.clone(),
            placement: derived.binding.placement(),
            snapshot: lineage.snapshot,
            installation: lineage.installation,
            generation: lineage.generation,
            request_id,
            revision,
            arguments: call.arguments.clone(),
            plan: derived.plan.clone(),
            contents: detail.contents.clone(),
        }
    }

    fn event(&self) -> Event {
        let Derived { binding, effects, .. } = self.derived;
        call_event(&binding.identity.name, self.call, effects, Some(&self.session))
    }
}
