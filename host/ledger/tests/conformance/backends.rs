//! The implementations under test. This is the only file that knows how any of them stores anything.

use std::sync::Arc;

use countersign_consent::signed::Signed;
use countersign_ledger::{ControlLedger, Ledger, Lineage, SigningState, Staged};

/// Add an implementation here.
pub const ALL: &[(&str, Create)] = &[("sqlite", Sqlite::create)];

type Create = fn(&FirstState) -> Box<dyn Backend>;

/// What `init` starts an installation with.
pub struct FirstState<'a> {
    pub lineage: Lineage,
    pub snapshot: &'a str,
    pub sign_snapshot: &'a dyn Fn(&SigningState) -> Signed,
}

/// One installation, on which any number of handles can be opened.
pub trait Backend: Sync {
    /// Dropping a handle without leaving must look like the death of its host.
    fn open(&self) -> Arc<dyn Ledger>;

    fn open_control(&self) -> Arc<dyn ControlLedger>;

    /// Moves the ledger's clock on.
    fn advance_clock(&self, seconds: u64);
}

struct Sqlite(tempfile::TempDir);

impl Sqlite {
    fn create(first: &FirstState) -> Box<dyn Backend> {
        let home = tempfile::tempdir().unwrap();
        let staged = Staged::fresh(home.path(), &first.lineage).unwrap();
        let signed = (first.sign_snapshot)(&staged.signing_state().unwrap());
        staged.trust_first(first.snapshot, &signed).unwrap();
        staged.install().unwrap();
        Box::new(Self(home))
    }
}

impl Backend for Sqlite {
    fn open(&self) -> Arc<dyn Ledger> {
        countersign_ledger::open(self.0.path()).unwrap()
    }

    fn open_control(&self) -> Arc<dyn ControlLedger> {
        countersign_ledger::open_control(self.0.path()).unwrap()
    }

    fn advance_clock(&self, seconds: u64) {
        let database = rusqlite::Connection::open(self.0.path().join("countersign.db")).unwrap();
        let sql = "UPDATE installation SET clock_ms = clock_ms + ? * 1000";
        database.execute(sql, [seconds]).unwrap();
    }
}
