//! Drafts and proposals of read sets. As with a request, the arguments are in one private file, which
//! goes when the set ends. The row only finds it.

use countersign_consent::ids::{Nonce, SessionId, SetId};
use countersign_consent::readset::confirm::{Readable, Stored, Ticket, verify_access};
use countersign_consent::readset::{Draft, Origin, Proposal, Read, Status, VERSION};
use countersign_consent::signed::Signed;
use countersign_consent::text::quoted;
use countersign_consent::time::Moment;
use countersign_consent::{Digest, Json, Reason, Result, ensure};
use rusqlite::{Params, Row};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::KEPT_MS;
use crate::audit::Event;
use crate::random::fresh;
use crate::readsets::{Outline, SetRow};
use crate::sqlite::tx::{Tx, id, json, text, word};

const FOLDER: &str = "readsets";

impl SetRow {
    fn from_row(row: &Row) -> rusqlite::Result<Self> {
        Ok(Self {
            id: id(row, 0)?,
            session: id(row, 1)?,
            status: word(row, 2)?,
            revision: row.get(3)?,
            outline: json(row, 4)?,
            changed: Moment(row.get(5)?),
            signed: json(row, 6).ok(),
        })
    }
}

fn file(id: &SetId) -> String {
    format!("{FOLDER}/{id}.json")
}

fn read_name(read: &Read) -> String {
    format!("{}/{}", read.source, read.tool)
}

impl Tx<'_> {
    fn sets(&self, rest: &str, params: impl Params) -> Result<Vec<SetRow>> {
        let columns = "id, session, status, revision, outline, changed, signed";
        self.all(&format!("SELECT {columns} FROM read_sets {rest}"), params, SetRow::from_row)
    }

    pub(crate) fn set(&self, id: &SetId) -> Result<Option<SetRow>> {
        Ok(self.sets("WHERE id = ?", [id.as_str()])?.pop())
    }

    /// As [`Self::set`], for an id that a person has typed.
    pub(crate) fn find_set(&self, id: &SetId) -> Result<SetRow> {
        self.set(id)?.ok_or_else(|| {
            let id = quoted(id.as_str());
            Reason::SetNotFound
                .because(format!("there is no read set {id}. See `countersign readset list`."))
        })
    }

    /// Oldest first.
    pub(crate) fn open_sets(&self) -> Result<Vec<SetRow>> {
        self.sets("WHERE open ORDER BY rowid", [])
    }

    /// The session's open sets that pass a test, oldest first.
    pub(crate) fn sets_of(
        &self,
        session: &SessionId,
        wanted: impl Fn(&SetRow) -> bool,
    ) -> Result<Vec<SetRow>> {
        let mut sets =
            self.sets("WHERE open AND session = ? ORDER BY rowid", [session.as_str()])?;
        sets.retain(wanted);
        Ok(sets)
    }

    pub(crate) fn approved_set(&self, session: &SessionId) -> Result<Option<SetRow>> {
        Ok(self.sets_of(session, |set| set.status == Status::Approved)?.pop())
    }

    /// Stores a draft in place of the last from that origin. The same reads again are the same draft.
    pub(crate) fn add_draft(
        &self,
        session: &SessionId,
        origin: Origin,
        draft: &Draft,
    ) -> Result<SetRow> {
        let actor = self.session(session)?.actor;
        let is_earlier = |set: &SetRow| set.status.is_draft() && set.outline.origin == origin;
        for earlier in self.sets_of(session, is_earlier)? {
            let is_same = |kept: Draft| Digest::of_value(&kept) == Digest::of_value(draft);
            if earlier.status == Status::Draft && self.draft(&earlier).is_ok_and(is_same) {
                return Ok(earlier);
            }
            self.end_set(&earlier, Status::Replaced)?;
        }
        let reads = draft.reads.iter().map(read_name).collect();
        let outline = Outline { actor, origin, reads, proposal: None };
        self.add_set(fresh(), session, outline, draft)
    }

    /// Stores a proposal in place of any that still waits in its session.
    pub(crate) fn add_proposal(&self, proposal: &Proposal) -> Result<SetRow> {
        let Proposal { id, session, actor, origin, entries, .. } = proposal;
        proposal.check()?;
        self.session(session)?;
        for earlier in self.sets_of(session, |set| set.status == Status::Proposed)? {
            self.end_set(&earlier, Status::Replaced)?;
        }
        let reads = entries.iter().map(|entry| read_name(&entry.terms.read)).collect();
        let (actor, digest) = (actor.clone(), Some(proposal.digest()));
        let outline = Outline { actor, origin: *origin, reads, proposal: digest };
        self.add_set(id.clone(), session, outline, proposal)
    }

    fn add_set(
        &self,
        id: SetId,
        session: &SessionId,
        outline: Outline,
        content: &impl Serialize,
    ) -> Result<SetRow> {
        let (status, outcome) = match (outline.proposal, outline.origin) {
            (Some(_), _) => (Status::Proposed, "prepared"),
            (None, Origin::Agent) => (Status::Draft, "suggested"),
            (None, Origin::Person) => (Status::Draft, "selected"),
        };
        let last = "SELECT coalesce(max(revision), 0) FROM read_sets
                    WHERE session = ? AND (outline ->> 'proposal' IS NULL) = ?";
        let revision = self.number(last, (session.as_str(), status.is_draft()))? + 1;
        let now = self.now();
        let row = (id.as_str(), session.as_str(), status.word(), revision, text(&outline), now.0);
        self.run("INSERT INTO read_sets VALUES (?, ?, ?, 1, ?, ?, ?, NULL)", row)?;
        self.dir.write(&file(&id), text(content).as_bytes())?;
        let session = session.clone();
        let set = SetRow { id, session, status, revision, outline, changed: now, signed: None };
        self.record(set.event().outcome(outcome)).map(|_| set)
    }

    pub(crate) fn draft(&self, set: &SetRow) -> Result<Draft> {
        self.set_file(set, |_| true)
    }

    pub(crate) fn proposal(&self, set: &SetRow) -> Result<Proposal> {
        self.set_file(set, |kept: &Proposal| {
            set.outline.proposal == Some(kept.digest()) && kept.id == set.id
        })
    }

    fn set_file<T: DeserializeOwned>(&self, set: &SetRow, sound: impl Fn(&T) -> bool) -> Result<T> {
        let bytes = self.dir.read(&file(&set.id))?.unwrap_or_default();
        let whole: Option<Json> = serde_json::from_slice(&bytes).ok();
        let version = whole.and_then(|whole| whole.get("version")?.text().parse::<u32>().ok());
        let known = version.is_none_or(|version| version <= VERSION);
        ensure!(known, Reason::HostOutdated, "a newer Countersign made this read set");
        serde_json::from_slice(&bytes).ok().filter(sound).ok_or_else(|| {
            Reason::StateDamaged.because(format!(
                "this read set's file is lost or changed. End it with `countersign readset revoke {}`.",
                set.id
            ))
        })
    }

    pub(crate) fn set_prepared(&self, draft: &SetId) -> Result<()> {
        let sql = "UPDATE read_sets SET status = 'prepared' WHERE id = ? AND status = 'draft'";
        self.run(sql, [draft.as_str()]).map(drop)
    }

    /// Puts a set in force, in place of any other in its session.
    pub(crate) fn approve_set(&self, set: &SetRow, signed: &Signed) -> Result<()> {
        for earlier in self.sets_of(&set.session, |set| set.status == Status::Approved)? {
            self.end_set(&earlier, Status::Replaced)?;
        }
        let sql = "UPDATE read_sets SET status = 'approved', changed = ?, signed = ? WHERE id = ?";
        self.run(sql, (self.now().0, text(signed), set.id.as_str()))?;
        self.drop_set_tickets(&set.id)?;
        self.record(set.event().outcome(Status::Approved).signed(signed)).map(drop)
    }

    pub(crate) fn end_set(&self, set: &SetRow, why: Status) -> Result<()> {
        let sql = "UPDATE read_sets SET status = ?, open = 0, changed = ? WHERE id = ?";
        self.run(sql, (why.word(), self.now().0, set.id.as_str()))?;
        self.drop_set_tickets(&set.id)?;
        self.obsolete.borrow_mut().push(file(&set.id));
        self.record(Event { ends: Some(set.id.to_string()), ..set.event().outcome(why) }).map(drop)
    }

    /// Ends each open set that meets a condition.
    pub(crate) fn end_sets(&self, condition: &str, params: impl Params, why: Status) -> Result<()> {
        let open = self.sets(&format!("WHERE open AND {condition}"), params)?;
        open.iter().try_for_each(|set| self.end_set(set, why))
    }

    /// What a session may read now.
    pub(crate) fn readable(&self, session: &SessionId) -> Result<Readable> {
        let turn = self.turn(session)?.map(|turn| turn.id);
        let stored = |set: SetRow| -> Result<Stored> {
            let ended = self.ending_of(set.id.as_str())?.is_some();
            Ok(Stored { proposal: self.proposal(&set)?, signed: set.signed, ended })
        };
        let stored = self.approved_set(session)?.map(stored).transpose()?;
        self.with_installation(|state| verify_access(stored, session, turn, state))
    }

    /// Returns the nonce that a signature on this review must carry.
    pub(crate) fn add_set_ticket(&self, ticket: &Ticket) -> Result<Nonce> {
        let nonce: Nonce = fresh();
        let row = (nonce.as_str(), ticket.shown.set_id.as_str(), text(ticket));
        self.run("INSERT INTO set_tickets VALUES (?, ?, ?)", row).map(|_| nonce.clone())
    }

    pub(crate) fn set_ticket(&self, nonce: &Nonce) -> Result<Option<Ticket>> {
        let sql = "SELECT ticket FROM set_tickets WHERE nonce = ?";
        self.one(sql, [nonce.as_str()], |row| json(row, 0))
    }

    /// After this, the set can be approved only from a new review.
    pub(crate) fn drop_set_tickets(&self, set: &SetId) -> Result<()> {
        self.run("DELETE FROM set_tickets WHERE set_id = ?", [set.as_str()]).map(drop)
    }

    pub(crate) fn sweep_sets(&self) -> Result<()> {
        self.end_orphaned_set_reads()?;
        // Those of an open session stay, so that no revision is counted twice.
        let old = "DELETE FROM read_sets WHERE NOT open AND changed < ?
                   AND session NOT IN (SELECT id FROM sessions WHERE ended IS NULL)";
        self.run(old, [self.now().0.saturating_sub(KEPT_MS)])?;
        self.remove_strays(FOLDER, "SELECT id FROM read_sets WHERE open")
    }
}
