//! Making a database beside the live one and then putting it in place: `init`, `backup`, `restore`.
//!
//! A backup is the database with one more table, which holds the state directory's other files. It
//! holds servers' credentials, so `control` encrypts it before it leaves the state directory.

use std::path::{Component, Path};

use countersign_consent::signed::{LineageStep, Signed};
use countersign_consent::{Reason, Result};
use countersign_disk::{io_refusal, text_file};

use super::connection::{connect, migrate};
use super::error::{OrRefuse, damaged};
use super::store::{Durability, Store};
use super::tx::{json, text};
use super::{DATABASE, admitting, mirror};
use crate::audit::{Event, Kind};
use crate::backup::{PlainBackup, ScratchFile};
use crate::clock::{Reading, wall_time};
use crate::directory::StateDir;
use crate::queries::SigningState;
use crate::view::Lineage;

/// The folders that a backup holds. It also holds the TOML files: the configuration and plugins' settings.
const FOLDERS: [&str; 5] =
    [StateDir::KEYS, StateDir::TRUSTED, StateDir::POLICIES, StateDir::PLUGINS, StateDir::TABLES];

/// SQLite's files for one database.
const SUFFIXES: [&str; 3] = ["", "-wal", "-shm"];

/// A database that no host uses yet. Dropped, it leaves nothing behind.
pub struct Staged {
    store: Store,
    files: Vec<(String, Vec<u8>)>,
    scratch: ScratchFile,
}

impl Staged {
    fn open(scratch: ScratchFile, files: Vec<(String, Vec<u8>)>) -> Result<Self> {
        let store = Store::on_file(StateDir::open(scratch.dir.path())?, scratch.name.clone())?;
        Ok(Self { store, files, scratch })
    }

    /// A new installation, which is complete once it has had [`Self::trust_first`].
    pub fn fresh(home: &Path, lineage: &Lineage) -> Result<Self> {
        let scratch = ScratchFile::new(home)?;
        let mut connection = connect(&scratch.path())?;
        migrate(&mut connection)?;
        let now = Reading::first();
        let row = (text(lineage), now.clock.0, now.uptime_ms);
        connection.execute("INSERT INTO installation VALUES (1, ?, ?, ?)", row).or_refuse()?;
        let staged = Self::open(scratch, Vec::new())?;
        let first = Event { key: Some(lineage.key), ..Event::new(Kind::Initialized) };
        staged.store.write(Durability::Buffered, |tx| tx.record(first))?;
        Ok(staged)
    }

    /// Takes an unencrypted backup, or a bare database, and checks all of it.
    pub fn from_backup(home: &Path, backup: &Path) -> Result<Self> {
        let stage = || {
            let scratch = ScratchFile::new(home)?;
            connect(backup)?
                .execute("VACUUM INTO ?", [scratch.path().to_string_lossy()])
                .or_refuse()?;
            let files = take_files(&scratch.path())?;
            let staged = Self::open(scratch, files)?;
            staged.store.read(|tx| tx.verify_audit().and(tx.snapshot()))?;
            Ok(staged)
        };
        backup.metadata().map_err(|error| io_refusal(backup.display(), &error))?;
        stage().map_err(|refusal: countersign_consent::Refusal| match refusal.reason {
            Reason::StateDamaged => {
                refusal.reason.because(format!("{} is not a sound backup", backup.display()))
            }
            _ => refusal,
        })
    }

    pub fn lineage(&self) -> Result<Lineage> {
        self.store.read(|tx| Ok(tx.lineage()))
    }

    pub fn signing_state(&self) -> Result<SigningState> {
        self.store.read(|tx| Ok(SigningState::of(&tx.lineage(), tx.now(), tx.audit_head())))
    }

    /// Puts the first snapshot of a new installation in force.
    pub fn trust_first(&self, text: &str, signed: &Signed) -> Result<()> {
        self.store
            .write(Durability::Mirrored, |tx| admitting::put_snapshot_in_force(tx, text, signed))
    }

    /// Ends all authority, devices, sessions and hosts in a backup, which cannot know which of them
    /// have ended since it was made. The generation rises above that of the state to be replaced.
    pub fn end_authority(&self) -> Result<()> {
        let replaced = Self::replaced_lineages(self.store.dir().path());
        self.store.write(Durability::Buffered, |tx| {
            tx.raise_generation(replaced.iter().map(|old| old.generation).max().unwrap_or(0))?;
            // Only `resume` lifts a pause.
            tx.set_paused(tx.lineage().paused || replaced.iter().any(|old| old.paused))?;
            tx.unpair_devices("restored")?;
            tx.close_sessions("restored")?;
            tx.host_ids()?.iter().try_for_each(|host| tx.end_host(host))?;
            // The private files belong to the live database until this one is installed and swept.
            tx.obsolete.take();
            Ok(())
        })
    }

    /// Admits the person's signature on the restore. Call this after [`Self::end_authority`].
    pub fn record_restore(&self, signed: &Signed) -> Result<()> {
        self.store.write(Durability::Mirrored, |tx| {
            admitting::accept_step(tx, signed, &LineageStep::Restore)?;
            tx.record(Event::new(Kind::Restored).signed(signed)).map(drop)
        })
    }

    /// The backup's copy of a file, or else the state directory's.
    pub fn file(&self, name: &str) -> Result<Option<Vec<u8>>> {
        match self.files.iter().find(|(known, _)| known == name) {
            Some((_, bytes)) => Ok(Some(bytes.clone())),
            None => self.store.dir().read(name),
        }
    }

    pub fn add_file(&mut self, name: String, bytes: Vec<u8>) {
        self.files.push((name, bytes));
    }

    /// The lineages that the present mirror and database still hold, as far as each can be read.
    pub fn replaced_lineages(home: &Path) -> Vec<Lineage> {
        let Ok(dir) = &StateDir::open(home) else { return Vec::new() };
        let from_database = || {
            let connection = connect(&dir.path().join(DATABASE)).ok()?;
            let read = |row: &rusqlite::Row| json(row, 0);
            connection.query_row("SELECT lineage FROM installation", [], read).ok()
        };
        mirror::read(dir).ok().into_iter().chain(from_database()).collect()
    }

    /// Makes this the live database. Returns the name that the one before it was kept under.
    /// Files that people edit are put back only where they are missing.
    pub fn install(self) -> Result<Option<String>> {
        let Self { store, files, scratch } = self;
        let lineage = store.read(|tx| Ok(tx.lineage()))?;
        store.outside_transaction(|db| db.pragma_update(None, "journal_mode", "WAL"))?;
        let file = store.file().to_owned();
        drop(store);

        let dir = &scratch.dir;
        for (name, bytes) in &files {
            let is_hosts = [StateDir::KEYS, StateDir::TRUSTED].iter().any(|f| name.starts_with(f));
            if is_hosts || !dir.has(name) {
                dir.write(name, bytes)?;
            }
        }
        // From here on the old database is behind the mirror, and refuses.
        mirror::update(dir, &lineage)?;
        let kept = format!("replaced-{}.db", wall_time().0);
        let had_one = dir.has(DATABASE);
        for suffix in SUFFIXES.iter().filter(|suffix| dir.has(&format!("{DATABASE}{suffix}"))) {
            dir.rename(&format!("{DATABASE}{suffix}"), &format!("{kept}{suffix}"))?;
        }
        dir.rename(&file, DATABASE)?;
        Ok(had_one.then_some(kept))
    }
}

fn take_files(database: &Path) -> Result<Vec<(String, Vec<u8>)>> {
    let connection = connect(database)?;
    let read = || {
        connection.execute("CREATE TABLE IF NOT EXISTS files (name TEXT, content BLOB)", [])?;
        let mut statement = connection.prepare("SELECT name, content FROM files")?;
        let files =
            statement.query_map([], |row| row.try_into())?.collect::<rusqlite::Result<_>>()?;
        connection.execute("DROP TABLE files", [])?;
        Ok(files)
    };
    let files: Vec<(String, Vec<u8>)> = read().or_refuse()?;
    if files.iter().all(|(name, _)| belongs_in_backup(name)) {
        Ok(files)
    } else {
        Err(damaged("a stray file"))
    }
}

fn belongs_in_backup(name: &str) -> bool {
    let stays_inside = Path::new(name).components().all(|c| matches!(c, Component::Normal(_)));
    let is_in_folder = name.split_once('/').is_some_and(|(folder, _)| FOLDERS.contains(&folder));
    stays_inside && (is_in_folder || name.ends_with(".toml"))
}

fn check_readable(folder: &Path) -> Result<()> {
    match folder.read_dir() {
        Err(error) if folder.exists() => Err(io_refusal(folder.display(), &error)),
        _ => Ok(()),
    }
}

impl Store {
    /// Copies the database and the files that go with it into one scratch file.
    pub(super) fn backup(&self) -> Result<PlainBackup> {
        self.write(Durability::Buffered, |tx| tx.sweep())?;
        let file = ScratchFile::new(self.dir().path())?;
        self.outside_transaction(|db| {
            db.execute("VACUUM INTO ?", [file.path().to_string_lossy()])
        })?;

        let backup = connect(&file.path())?;
        backup.execute_batch("BEGIN; CREATE TABLE files (name TEXT, content BLOB)").or_refuse()?;
        // The walk skips what it cannot read, and a backup must not silently lack a whole folder.
        FOLDERS.iter().try_for_each(|folder| check_readable(&self.dir().path().join(folder)))?;
        let names =
            text_file::files_under(self.dir().path(), &[StateDir::CACHE, StateDir::PROJECTS]);
        for name in names.into_iter().filter(|name| belongs_in_backup(name)) {
            // A person's own files may be links to elsewhere, so they are read by path.
            let path = self.dir().path().join(&name);
            let bytes = std::fs::read(&path).map_err(|e| io_refusal(path.display(), &e))?;
            backup.execute("INSERT INTO files VALUES (?, ?)", (name, bytes)).or_refuse()?;
        }
        backup.execute_batch("COMMIT").or_refuse()?;

        let sql = "SELECT lineage, (SELECT count(*) FROM audit) FROM installation";
        let read = |row: &rusqlite::Row| Ok((json(row, 0)?, row.get(1)?));
        let (lineage, entries) = backup.query_row(sql, [], read).or_refuse()?;
        Ok(PlainBackup { file, lineage, entries })
    }
}
