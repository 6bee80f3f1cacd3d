//! Requests that were put to a person, the calls that wait on them, and their private files.

use std::io::Write;

use countersign_consent::admit::Status;
use countersign_consent::decide::Need;
use countersign_consent::effect::Effect;
use countersign_consent::ids::{ApprovalId, HostId, RequestId, SessionId};
use countersign_consent::presentation::Held;
use countersign_consent::signed::Signed;
use countersign_consent::text::quoted;
use countersign_consent::time::{Moment, Seconds};
use countersign_consent::{Digest, Reason, Result, ensure};
use rusqlite::{Params, Row};

use crate::approvals::{Approval, Request};
use crate::audit::Kind;
use crate::random::fresh;
use crate::sqlite::error::damaged;
use crate::sqlite::tx::{Tx, id, json, text, word};

pub(crate) const FOLDER: &str = "approvals";

impl Approval {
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

    pub(crate) fn approval(&self, id: &ApprovalId) -> Result<Option<Approval>> {
        Ok(self.approvals("WHERE id = ?", [id.as_str()])?.pop())
    }

    /// As [`Self::approval`], for an id that a person has typed.
    pub(crate) fn find_approval(&self, id: &ApprovalId) -> Result<Approval> {
        self.approval(id)?.ok_or_else(|| {
            let id = quoted(id.as_str());
            Reason::ApprovalNotFound
                .because(format!("there is no request {id}. See `countersign pending`."))
        })
    }

    pub(crate) fn find_pending(&self, id: &ApprovalId) -> Result<Approval> {
        let approval = self.find_approval(id)?;
        match approval.status {
            Status::Pending => Ok(approval),
            decided => Err(decided.undecidable()),
        }
    }

    /// Those whose call may still run, oldest first.
    pub(crate) fn open_approvals(&self) -> Result<Vec<Approval>> {
        let mut open = self.approvals("WHERE deadline IS NOT NULL", [])?;
        open.sort_by_key(|approval| approval.request.asked);
        Ok(open)
    }

    pub(crate) fn approvals_starting_with(
        &self,
        prefix: &str,
    ) -> Result<Vec<(ApprovalId, Status)>> {
        let sql = "SELECT id, status FROM approvals WHERE substr(id, 1, length(?1)) = ?1
                   ORDER BY rowid";
        self.all(sql, [prefix], |row| Ok((id(row, 0)?, word(row, 1)?)))
    }

    /// Newest first. Two sessions have the same agent only if its token is the same as well as its name.
    pub(crate) fn decided_like(&self, like: &Approval, within: Seconds) -> Result<Vec<Approval>> {
        let rest = "WHERE changed >= ?1
            AND (status = 'denied' OR (status IN ('granted', 'spent') AND signed IS NOT NULL))
            AND request ->> 'server_identity' = ?2
            AND (SELECT actor, agent_token FROM sessions WHERE id = approvals.session)
                IS (SELECT actor, agent_token FROM sessions WHERE id = ?3)
            ORDER BY changed DESC, rowid DESC LIMIT 256";
        let since = self.now().0.saturating_sub(within.0.saturating_mul(1000));
        let server = like.request.server_identity.to_string();
        self.approvals(rest, (since, server, like.session.as_str()))
    }

    /// The newest approval for this call in this session.
    pub(crate) fn latest_approval(
        &self,
        session: &SessionId,
        call: &Digest,
    ) -> Result<Option<Approval>> {
        let rest = "WHERE session = ? AND call = ? ORDER BY rowid DESC LIMIT 1";
        Ok(self.approvals(rest, (session.as_str(), call.to_string()))?.pop())
    }

    /// Every approval that has been made for a request.
    pub(crate) fn revisions(
        &self,
        session: &SessionId,
        request: &RequestId,
    ) -> Result<Vec<Approval>> {
        self.approvals(
            "WHERE session = ? AND request ->> 'id' = ?",
            (session.as_str(), request.as_str()),
        )
    }

    pub(crate) fn count_pending(&self, session: &SessionId) -> Result<u64> {
        let sql = "SELECT count(*) FROM approvals WHERE session = ? AND status = 'pending'";
        self.number(sql, [session.as_str()])
    }

    pub(crate) fn add_approval(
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
    pub(crate) fn held(&self, approval: &Approval) -> Result<Option<Held>> {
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
    pub(crate) fn set_status(&self, id: &ApprovalId, status: Status) -> Result<()> {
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

    /// Records what the call does, now that its tool is classified.
    pub(crate) fn set_effects(&self, approval: &mut Approval, effects: &[Effect]) -> Result<()> {
        let need = |effect: &Effect| {
            let each_time = effect.each_time.as_ref().map(|_| String::new());
            Need { effect: Effect { each_time, ..effect.clone() }, waived: false }
        };
        approval.request.needs = effects.iter().map(need).collect();
        let row = (text(&approval.request), approval.id.as_str());
        self.run("UPDATE approvals SET request = ? WHERE id = ?", row).map(drop)
    }

    /// Stores what has changed about why a pending request asks. Its intent must be the same.
    pub(crate) fn restate(&self, approval: &Approval, held: &Held) -> Result<()> {
        let row = (text(&approval.request), approval.id.as_str());
        self.run("UPDATE approvals SET request = ? WHERE id = ?", row)?;
        self.wake_waiters();
        self.dir.write(&file(&approval.id), text(held).as_bytes())
    }

    pub(crate) fn set_signature(&self, id: &ApprovalId, signed: &Signed) -> Result<()> {
        self.run("UPDATE approvals SET signed = ? WHERE id = ?", (text(signed), id.as_str()))
            .map(drop)
    }

    pub(crate) fn set_denied(&self, id: &ApprovalId, reason: Option<&str>) -> Result<()> {
        self.set_status(id, Status::Denied)?;
        self.run("UPDATE approvals SET denial = ? WHERE id = ?", (reason, id.as_str())).map(drop)
    }

    pub(crate) fn set_denial_told(&self, id: &ApprovalId) -> Result<()> {
        self.run("UPDATE approvals SET denial_told = 1 WHERE id = ?", [id.as_str()]).map(drop)
    }

    /// Takes a request out of the queue that was neither spent nor denied, and logs why.
    pub(crate) fn end_approval(&self, approval: &Approval, status: Status) -> Result<()> {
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

    /// Returns the waiter's number. Later waiters have higher ones.
    pub(crate) fn add_waiter(&self, approval: &ApprovalId, host: &HostId) -> Result<u64> {
        let params = (approval.as_str(), host.as_str());
        self.run("DELETE FROM waiters WHERE approval = ? AND host = ? AND NOT active", params)?;
        let sql = "INSERT INTO waiters (approval, host, active) VALUES (?, ?, 1) RETURNING id";
        self.number(sql, params)
    }

    /// The call has been answered, but its request stands for as long as its host lives.
    pub(crate) fn park_waiter(&self, waiter: u64) -> Result<()> {
        if self.run("UPDATE waiters SET active = 0 WHERE id = ? AND active", [waiter])? > 0 {
            self.wake_waiters();
        }
        Ok(())
    }

    /// The held call that arrived last.
    pub(crate) fn newest_waiter(&self, approval: &ApprovalId) -> Result<Option<u64>> {
        let sql = "SELECT id FROM waiters WHERE approval = ? AND active ORDER BY id DESC LIMIT 1";
        self.one(sql, [approval.as_str()], |row| row.get(0))
    }
}
