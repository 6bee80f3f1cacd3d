//! [`Queries`], each read from one consistent state of the database.

use std::io::Write;

use countersign_consent::admit::Status;
use countersign_consent::classification::Classification;
use countersign_consent::grant::{GrantState, Terms};
use countersign_consent::ids::{ApprovalId, SessionId, SessionToken, SetId};
use countersign_consent::readset::Proposal;
use countersign_consent::session::Session;
use countersign_consent::signed::Signed;
use countersign_consent::time::Seconds;
use countersign_consent::{Digest, Result};

use super::handle::Sqlite;
use super::history::{self, Search};
use super::tx::Tx;
use super::{admitting, releasing};
use crate::approvals::Approval;
use crate::audit::{Entry, Filter, Found, Report};
use crate::backup::PlainBackup;
use crate::queries::{Pairing, Queries, StoredRequest, StoredSet, Summary};
use crate::readsets::{SetContent, SetRead, SetRow, SetState};
use crate::sessions::{SessionRow, Turn};

impl Queries for Sqlite {
    fn summary(&self) -> Result<Summary> {
        self.store.read(|tx| tx.summary())
    }

    fn open_requests(&self) -> Result<Vec<Approval>> {
        self.store.query(|tx| tx.open_approvals())
    }

    fn request(&self, id: &ApprovalId) -> Result<StoredRequest> {
        self.store.query_locked(|tx| {
            let approval = tx.find_approval(id)?;
            Ok(StoredRequest { held: tx.held(&approval)?, approval })
        })
    }

    fn requests_starting_with(&self, prefix: &str) -> Result<Vec<(ApprovalId, Status)>> {
        self.store.query(|tx| tx.approvals_starting_with(prefix))
    }

    fn would_release(&self, proposed: &[Terms]) -> Result<Vec<Approval>> {
        self.store.query(|tx| releasing::covered_requests(tx, proposed))
    }

    fn decided_like(&self, id: &ApprovalId, within: Seconds) -> Result<Vec<Approval>> {
        self.store.read(|tx| tx.decided_like(&tx.find_approval(id)?, within))
    }

    fn grants(&self) -> Result<Vec<GrantState>> {
        self.store.query(|tx| tx.live_grants())
    }

    fn classifications(&self) -> Result<Vec<Classification>> {
        self.store.read(|tx| tx.classifications())
    }

    fn sessions(&self) -> Result<Vec<SessionRow>> {
        self.store.query(|tx| tx.open_sessions())
    }

    fn session(&self, id: &SessionId) -> Result<Session> {
        self.store.query(|tx| tx.session(id))
    }

    fn session_of(&self, token: &SessionToken) -> Result<SessionId> {
        self.store.read(|tx| tx.session_of(token))
    }

    fn turns(&self) -> Result<Vec<Turn>> {
        self.store.query(|tx| tx.turns())
    }

    fn open_sets(&self) -> Result<Vec<SetState>> {
        self.store.query(|tx| tx.open_sets()?.into_iter().map(|set| state_of(tx, set)).collect())
    }

    fn set(&self, id: &SetId) -> Result<StoredSet> {
        self.store.query_locked(|tx| {
            let set = tx.find_set(id)?;
            let content = match set.status {
                status if status.is_draft() => tx.draft(&set).map(SetContent::Draft),
                status if status.is_open() => tx.proposal(&set).map(SetContent::Proposal),
                _ => Ok(SetContent::Deleted),
            };
            Ok(StoredSet { state: state_of(tx, set)?, content })
        })
    }

    fn check_confirmation(&self, signed: &Signed) -> Result<Proposal> {
        self.store.query_locked(|tx| tx.proposal(&admitting::check_confirmation(tx, signed)?.0))
    }

    fn set_reads(&self) -> Result<Vec<SetRead>> {
        self.store.query(|tx| tx.set_reads())
    }

    fn pairing(&self, key: &Digest) -> Result<Pairing> {
        self.store.read(|tx| tx.pairing(key))?.ok_or_else(Pairing::dead_link)
    }

    fn unknown_outcomes(&self) -> Result<Vec<Entry>> {
        self.store.query(|tx| tx.unknown_outcomes())
    }

    fn audit_entries(&self, filter: &Filter) -> Result<Vec<Entry>> {
        self.search()?.entries(filter)
    }

    fn search_audit(&self, filter: &Filter) -> Result<Vec<Found>> {
        self.search()?.with_signers(filter)
    }

    fn verify_audit(&self) -> Result<Report> {
        let report = self.store.read(|tx| tx.verify_audit())?;
        // A forged index could keep entries out of a search, however sound the log is.
        history::repair(self.store.dir())?;
        Ok(report)
    }

    fn export_audit(&self, out: &mut dyn Write) -> Result<u64> {
        self.store.query(|tx| tx.export_audit(out))
    }

    fn backup(&self) -> Result<PlainBackup> {
        self.store.backup()
    }

    fn check_writable(&self) -> Result<()> {
        self.store.check_writable()
    }
}

impl Sqlite {
    fn search(&self) -> Result<Search<'_>> {
        // This logs whatever has run out, and refuses a database that is damaged or rolled back.
        self.store.query(|_| Ok(()))?;
        Search::begin(self.store.dir(), self.store.indexer())
    }
}

fn state_of(tx: &Tx, row: SetRow) -> Result<SetState> {
    let turn_left = tx.turn(&row.session)?.map(|turn| tx.now().until(turn.deadline));
    Ok(SetState { uses: tx.uses(row.id.as_str())?, turn_left, row })
}
