//! Requests that were put to a person, the calls that wait on them, and their private files.

use std::io::Write;

use countersign_consent::admit::Status;
use countersign_consent::decide::Need;
use countersign_consent::ids::{ApprovalId, HostId, RequestId, SessionId};
use countersign_consent::presentation::Held;
use countersign_consent::request::Earlier;
use countersign_consent::signed::Signed;
use countersign_consent::time::Moment;
use countersign_consent::{Digest, Reason, Result, ensure};
use rusqlite::{Params, Row};
use serde::{Deserialize, Serialize};

use crate::audit::{Event, Kind};
use crate::error::damaged;
use crate::tx::{id, json, text, word};
use crate::{Tx, fresh};

pub(crate) const FOLDER: &str = "approvals";

#[derive(Clone, Debug)]
pub struct Approval {
    pub id: ApprovalId,
    pub session: SessionId,
    /// The digest that identical calls share.
    pub call: Digest,
    pub status: Status,
    pub request: Request,
    /// When it got this status.
    pub changed: Moment,
    pub signed: Option<Signed>,
    /// The person's reason, if they denied it and gave one.
    pub denial: Option<String>,
    /// Whether a later identical call has been given the denial.
    pub denial_told: bool,
}

/// What may be known of a request without opening its private file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub id: RequestId,
    pub revision: u32,
    pub asked: Moment,
    pub actor: String,
    pub server: String,
    pub server_identity: Digest,
    pub tool: String,
    pub tool_definition: Digest,
    pub placement: String,
    pub needs: Vec<Need>,
    /// Whether an identical write was sent and its outcome is unknown. No grant releases this one.
    pub repeats_unknown: bool,
}

/// One call's place in the queue for an approval.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Waiter(pub(crate) u64);

impl Approval {
    /// An audit event about this request.
    pub fn event(&self, kind: Kind) -> Event {
        Event {
            actor: Some(self.request.actor.clone()),
            session: Some(self.session.clone()),
            server: Some(self.request.server.clone()),
            tool: Some(self.request.tool.clone()),
            effects: self.request.needs.iter().map(|need| (&need.effect).into()).collect(),
            ..Event::new(kind).subject(&self.id)
        }
    }

    pub(crate) fn as_earlier(&self) -> Earlier {
        Earlier { status: self.status, changed: self.changed, denial_told: self.denial_told }
    }

    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: id(row, 0)?,
            session: id(row, 1)?,
            call: word(row, 2)?,
            status: word(row, 3)?,
            request: json(row, 4)?,
            changed: Moment(row.get(5)?),
            signed: json(row, 6).ok(),
            denial: row.get(7)?,
            denial_told: row.get(8)?,
        })
    }
}

fn file(id: &ApprovalId) -> String {
    format!("{FOLDER}/{id}.json")
}

impl Tx<'_> {
    pub(crate) fn approvals(&self, rest: &str, params: impl Params) -> Result<Vec<Approval>> {
        let columns = "id, session, call, status, request, changed, signed, denial, denial_told";
        self.all(&format!("SELECT {columns} FROM approvals {rest}"), params, Approval::from_row)
    }

    pub fn approval(&self, id: &ApprovalId) -> Result<Option<Approval>> {
        Ok(self.approvals("WHERE id = ?", [id.as_str()])?.pop())
    }

    /// Those whose call may still run, oldest first.
    pub fn open_approvals(&self) -> Result<Vec<Approval>> {
        let mut open = self.approvals("WHERE deadline IS NOT NULL", [])?;
        open.sort_by_key(|approval| approval.request.asked);
        Ok(open)
    }

    /// The newest approval for this call in this session.
    pub fn latest_approval(&self, session: &SessionId, call: &Digest) -> Result<Option<Approval>> {
        let rest = "WHERE session = ? AND call = ? ORDER BY rowid DESC LIMIT 1";
        Ok(self.approvals(rest, (session.as_str(), call.to_string()))?.pop())
    }

    /// Every approval that has been made for a request.
    pub fn revisions(&self, session: &SessionId, request: &RequestId) -> Result<Vec<Approval>> {
        self.approvals(
            "WHERE session = ? AND request ->> 'id' = ?",
            (session.as_str(), request.as_str()),
        )
    }

    pub fn count_pending(&self, session: &SessionId) -> Result<u64> {
        let sql = "SELECT count(*) FROM approvals WHERE session = ? AND status = 'pending'";
        self.number(sql, [session.as_str()])
    }

    pub fn add_approval(
        &self,
        call: &Digest,
        mut request: Request,
        held: &Held,
    ) -> Result<ApprovalId> {
        // A plugin's reason could quote the arguments, so only the mark is kept.
        let reasons = request.needs.iter_mut().filter_map(|need| need.effect.each_time.as_mut());
        reasons.for_each(String::clear);

        let approval: ApprovalId = fresh();
        let deadline = self.now().plus(self.snapshot()?.settings.pending_ttl);
        self.run(
            "INSERT INTO approvals (id, session, call, status, request, changed, deadline)
             VALUES (?, ?, ?, 'pending', ?, ?, ?)",
            (
                approval.as_str(),
                held.intent.session.as_str(),
                call.to_string(),
                text(&request),
                self.now().0,
                deadline.0,
            ),
        )?;
        let name = file(&approval);
        let written = self.dir.create_file(&name)?.write_all(text(held).as_bytes());
        written.map_err(|error| self.dir.failure(&name, &error))?;
        Ok(approval)
    }

    /// The arguments and preview of an approval that is still open.
    pub fn held(&self, approval: &Approval) -> Result<Option<Held>> {
        if !approval.status.is_open() {
            return Ok(None);
        }
        let bytes = self.dir.read(&file(&approval.id))?.unwrap_or_default();
        let held: Held = serde_json::from_slice(&bytes).map_err(|_| {
            let advice =
                "this request's file is lost or damaged. Deny it; the agent can ask again.";
            Reason::StateDamaged.because(advice)
        })?;
        let known = held.version <= Held::VERSION;
        ensure!(known, Reason::HostOutdated, "a newer Countersign made this request");
        Ok(Some(held))
    }

    /// Moves an open approval on. One that ends loses its private file and its waiters.
    pub fn set_status(&self, id: &ApprovalId, status: Status) -> Result<()> {
        let unspent_for = self.snapshot()?.settings.approval_ttl;
        let deadline = status.is_open().then(|| self.now().plus(unspent_for).0);
        let sql = "UPDATE approvals SET status = ?, changed = ?, deadline = ? WHERE id = ?";
        if self.run(sql, (status.word(), self.now().0, deadline, id.as_str()))? != 1 {
            return Err(damaged("an approval is missing"));
        }
        self.wake_waiters();
        if !status.is_open() {
            self.run("DELETE FROM waiters WHERE approval = ?", [id.as_str()])?;
            self.obsolete.borrow_mut().push(file(id));
        }
        Ok(())
    }

    pub fn set_signature(&self, id: &ApprovalId, signed: &Signed) -> Result<()> {
        self.run("UPDATE approvals SET signed = ? WHERE id = ?", (text(signed), id.as_str()))
            .map(drop)
    }

    pub fn set_denied(&self, id: &ApprovalId, reason: Option<&str>) -> Result<()> {
        self.set_status(id, Status::Denied)?;
        self.run("UPDATE approvals SET denial = ? WHERE id = ?", (reason, id.as_str())).map(drop)
    }

    pub fn set_denial_told(&self, id: &ApprovalId) -> Result<()> {
        self.run("UPDATE approvals SET denial_told = 1 WHERE id = ?", [id.as_str()]).map(drop)
    }

    /// Ends an approval that was neither spent nor denied, and records why.
    pub fn end_approval(&self, approval: &Approval, status: Status) -> Result<()> {
        self.set_status(&approval.id, status)?;
        self.record(approval.event(Kind::ApprovalEnded).outcome(status)).map(drop)
    }

    /// Ends each open approval that meets a condition.
    pub(crate) fn end_approvals(
        &self,
        condition: &str,
        params: impl Params,
        status: Status,
    ) -> Result<()> {
        let open =
            self.approvals(&format!("WHERE deadline IS NOT NULL AND {condition}"), params)?;
        open.iter().try_for_each(|approval| self.end_approval(approval, status))
    }

    pub(crate) fn end_open_approvals(&self, status: Status) -> Result<()> {
        self.end_approvals("TRUE", [], status)
    }

    pub fn add_waiter(&self, approval: &ApprovalId, host: &HostId) -> Result<Waiter> {
        let params = (approval.as_str(), host.as_str());
        self.run("DELETE FROM waiters WHERE approval = ? AND host = ? AND NOT active", params)?;
        let sql = "INSERT INTO waiters (approval, host, active) VALUES (?, ?, 1) RETURNING id";
        self.number(sql, params).map(Waiter)
    }

    /// The call has been answered, but its request stands for as long as its host lives.
    pub fn park_waiter(&self, waiter: Waiter) -> Result<()> {
        if self.run("UPDATE waiters SET active = 0 WHERE id = ? AND active", [waiter.0])? > 0 {
            self.wake_waiters();
        }
        Ok(())
    }

    /// The held call that arrived last.
    pub fn newest_waiter(&self, approval: &ApprovalId) -> Result<Option<Waiter>> {
        let sql = "SELECT id FROM waiters WHERE approval = ? AND active ORDER BY id DESC LIMIT 1";
        self.one(sql, [approval.as_str()], |row| row.get(0).map(Waiter))
    }
}
