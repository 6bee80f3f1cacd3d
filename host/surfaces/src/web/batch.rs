//! Deciding several selected requests at once.
//!
//! The page names each request together with the digest of what it shows, and the control crate
//! leaves out any that has ended or changed since.

use std::sync::Arc;

use countersign_consent::admit::Status;
use countersign_consent::grant::ScopeKind;
use countersign_consent::ids::{ApprovalId, KeyId};
use countersign_consent::text::visible;
use countersign_consent::{Digest, Refusal, Result, ensure};
use countersign_control::{Listed, Outcome, Selected};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::decide::{ToSign, WithPasskey, page_json};
use super::site::{OpenRequest, Site, User};
use super::views::escaped;

#[derive(Deserialize)]
pub(super) struct ToRead {
    id: ApprovalId,
}

#[derive(Serialize)]
pub(super) struct Read {
    presentation: Value,
    digest: Digest,
}

/// One request in full. Reading it issues no ticket, so the person may take their time.
pub(super) fn read(site: &Site, _: &User, ToRead { id }: ToRead) -> Result<Read> {
    let detail = site.control.approvals.detail(&id)?;
    let ended = detail.listed.status.undecidable();
    ensure!(detail.listed.status == Status::Pending, ended.reason, ended.detail);
    let (presentation, _) = detail.open.ok_or(ended)?;
    Ok(Read { digest: presentation.digest(), presentation: page_json(&presentation) })
}

/// What came of one request.
#[derive(Serialize)]
pub(super) struct Report {
    id: ApprovalId,
    result: Decided,
    /// Why it was left out, or why the grant of an approved request was not stored.
    detail: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
enum Decided {
    Done,
    LeftOut,
}

impl Report {
    fn done(id: ApprovalId, grant_failure: Option<Refusal>) -> Self {
        Self { id, result: Decided::Done, detail: grant_failure.map(|it| visible(&it.detail)) }
    }

    fn left_out((id, refusal): (ApprovalId, Refusal)) -> Self {
        Self { id, result: Decided::LeftOut, detail: Some(visible(&refusal.detail)) }
    }

    fn of((id, outcome): (ApprovalId, Outcome)) -> Self {
        match outcome {
            Outcome::Approved(admission) => Self::done(id, admission.grant_failure),
            Outcome::Released => Self::done(id, None),
            Outcome::Refused(refusal) => Self::left_out((id, refusal)),
        }
    }
}

#[derive(Deserialize)]
pub(super) struct ToPlan {
    selected: Vec<Selected>,
    scope: ScopeKind,
}

/// What signing the selection with one scope would do.
#[derive(Serialize)]
pub(super) struct Plan {
    scope: ScopeKind,
    requests: Vec<PlannedRequest>,
    left_out: Vec<Report>,
    releases: Vec<Listed>,
    passkeys: Vec<Passkey>,
}

#[derive(Serialize)]
struct PlannedRequest {
    id: ApprovalId,
    kind: ScopeKind,
    sentence: String,
    note: Option<String>,
    /// The passkeys whose rules let them sign it.
    passkeys: Vec<KeyId>,
}

#[derive(Serialize)]
struct Passkey {
    id: KeyId,
    name: String,
}

pub(super) fn plan(site: &Site, user: &User, ToPlan { selected, scope }: ToPlan) -> Result<Plan> {
    let batch = site.control.approvals.open_batch(&selected, Some(scope))?;
    let devices = user.devices(site)?;
    let mut requests = Vec::new();
    for request in batch.requests {
        let (id, kind, mut passkeys) = (request.id().clone(), request.choice.kind, Vec::new());
        for device in &devices {
            if site.control.devices.scopes_for(device, &request.shown)?.contains(&kind) {
                passkeys.push(device.id());
            }
        }
        let (sentence, note) = (request.choice.sentence, request.note);
        requests.push(PlannedRequest { id, kind, sentence, note, passkeys });
    }
    Ok(Plan {
        scope,
        requests,
        left_out: batch.left_out.into_iter().map(Report::left_out).collect(),
        releases: batch.releases.into_iter().map(escaped).collect(),
        passkeys: devices
            .iter()
            .map(|it| Passkey { id: it.id(), name: visible(&it.name) })
            .collect(),
    })
}

#[derive(Deserialize)]
pub(super) struct WithPassphrase {
    selected: Vec<Selected>,
    scope: ScopeKind,
    passphrase: String,
}

pub(super) fn passphrase(site: &Site, _: &User, with: WithPassphrase) -> Result<Vec<Report>> {
    let (signer, approvals) = (site.unlock(with.passphrase)?, &site.control.approvals);
    let batch = approvals.open_batch(&with.selected, Some(with.scope))?;
    let signed = approvals.approve_batch(&signer, &batch).into_iter().map(Report::of);
    Ok(signed.chain(batch.left_out.into_iter().map(Report::left_out)).collect())
}

#[derive(Deserialize)]
pub(super) struct NextTouch {
    selected: Selected,
    scope: ScopeKind,
    device: KeyId,
}

/// Whether the next request of a batch needs a touch of the passkey.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Touch {
    Needed {
        handle: String,
        #[serde(flatten)]
        to_sign: ToSign,
    },
    /// The request has been released, has ended or has changed.
    NotNeeded(Report),
}

/// Opens one request just before its touch, so that a long batch does not outlast its tickets.
pub(super) fn assertion(site: &Site, user: &User, next: NextTouch) -> Result<Touch> {
    let (approvals, id) = (&site.control.approvals, next.selected.id.clone());
    let mut batch = approvals.open_batch(&[next.selected], Some(next.scope))?;
    let Some(request) = batch.requests.pop() else {
        // A grant from an earlier touch may have released it, and its agent may have run it since.
        let status = approvals.redacted_detail(&id).map(|detail| detail.listed.status);
        let left_out = batch.left_out.pop();
        let left_out = left_out.filter(|_| !matches!(status, Ok(Status::Released | Status::Spent)));
        return Ok(Touch::NotNeeded(left_out.map_or(Report::done(id, None), Report::left_out)));
    };
    let open = OpenRequest { shown: request.shown, unsigned: Mutex::default() };
    let to_sign = open.ask_passkey(site, user, request.choice.kind, next.device)?;
    Ok(Touch::Needed { handle: site.open_requests.add(Arc::new(open))?, to_sign })
}

pub(super) fn passkey(site: &Site, _: &User, with: WithPasskey) -> Result<Report> {
    let (id, signed) = with.signed(site)?;
    let outcome = site.control.approvals.admit_in_batch(&id, &signed);
    Ok(Report::of((id, outcome)))
}

#[derive(Deserialize)]
pub(super) struct Denial {
    ids: Vec<ApprovalId>,
    reason: Option<String>,
}

pub(super) fn deny(site: &Site, _: &User, Denial { ids, reason }: Denial) -> Result<Vec<Report>> {
    let report = |(id, denied): (ApprovalId, Result<()>)| match denied {
        Ok(()) => Report::done(id, None),
        Err(refusal) => Report::left_out((id, refusal)),
    };
    Ok(site
        .control
        .approvals
        .deny_batch(&ids, reason.as_deref())?
        .into_iter()
        .map(report)
        .collect())
}
