//! Making a database beside the live one and then putting it in place: `init`, `backup`, `restore`.
//!
//! A backup is the database with one more table, which holds the state directory's other files.

use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use countersign_consent::{Reason, Result};
use countersign_disk::io_refusal;

use crate::clock::Reading;
use crate::database::{DATABASE, connect, migrate};
use crate::error::{OrRefuse, damaged};
use crate::lineage::{read_mirror, write_mirror};
use crate::tx::text;
use crate::{Durability, Lineage, StateDir, Store, Tx, wall_time};

/// The folders that a backup holds, along with the configuration.
const FOLDERS: [&str; 4] =
    [StateDir::KEYS, StateDir::TRUSTED, StateDir::POLICIES, StateDir::PLUGINS];

/// SQLite's files for one database.
const SUFFIXES: [&str; 3] = ["", "-wal", "-shm"];

/// A database that no host uses yet. Dropped, it leaves nothing behind.
pub struct Staged {
    store: Store,
    files: Vec<(String, Vec<u8>)>,
    draft: Draft,
}

struct Draft {
    dir: StateDir,
    name: String,
}

impl Draft {
    fn new(home: &Path) -> Result<Self> {
        let dir = StateDir::create(home)?;
        let name = format!("staged-{}.db", hex::encode(crate::random::<4>()));
        dir.create_file(&name)?;
        Ok(Self { dir, name })
    }

    fn path(&self) -> std::path::PathBuf {
        self.dir.path().join(&self.name)
    }

    fn open(self, files: Vec<(String, Vec<u8>)>) -> Result<Staged> {
        let store = Store::on_file(StateDir::open(self.dir.path())?, self.name.clone())?;
        Ok(Staged { store, files, draft: self })
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = self.dir.remove(&self.name);
    }
}

impl Staged {
    pub fn fresh(home: &Path, lineage: &Lineage) -> Result<Self> {
        let draft = Draft::new(home)?;
        let mut connection = connect(&draft.path())?;
        migrate(&mut connection)?;
        let now = Reading::first();
        let row = (text(lineage), now.clock.0, now.uptime_ms);
        connection.execute("INSERT INTO installation VALUES (1, ?, ?, ?)", row).or_refuse()?;
        draft.open(Vec::new())
    }

    /// Takes a backup, or a bare database, and checks all of it.
    pub fn from_backup(home: &Path, backup: &Path) -> Result<Self> {
        let stage = || {
            let draft = Draft::new(home)?;
            connect(backup)?
                .execute("VACUUM INTO ?", [draft.path().to_string_lossy()])
                .or_refuse()?;
            let files = take_files(&draft.path())?;
            let staged = draft.open(files)?;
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

    pub fn store(&self) -> &Store {
        &self.store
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

    /// What the state that is about to be replaced still says of itself, by its mirror and database.
    pub fn replaced_lineages(&self) -> Vec<Lineage> {
        let dir = self.store.dir();
        let from_database = || {
            let connection = connect(&dir.path().join(DATABASE)).ok()?;
            let read = |row: &rusqlite::Row| crate::tx::json(row, 0);
            connection.query_row("SELECT lineage FROM installation", [], read).ok()
        };
        read_mirror(dir).ok().into_iter().chain(from_database()).collect()
    }

    /// Makes this the live database. Returns the name that the one before it was kept under.
    /// Files that people edit are put back only where they are missing.
    pub fn install(self) -> Result<Option<String>> {
        let Self { store, files, draft } = self;
        let lineage = store.read(|tx| Ok(tx.lineage()))?;
        store.outside_transaction(|db| db.pragma_update(None, "journal_mode", "WAL"))?;
        let file = store.file().to_owned();
        drop(store);

        let dir = &draft.dir;
        for (name, bytes) in &files {
            let is_hosts = [StateDir::KEYS, StateDir::TRUSTED].iter().any(|f| name.starts_with(f));
            if is_hosts || !dir.has(name) {
                dir.write(name, bytes)?;
            }
        }
        // From here on the old database is behind the mirror, and refuses.
        write_mirror(dir, lineage)?;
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
    let belongs = |name: &str| {
        let in_folder =
            |(folder, file): (&str, &str)| FOLDERS.contains(&folder) && !file.contains('/');
        name == StateDir::CONFIG || name.split_once('/').is_some_and(in_folder)
    };
    if files.iter().all(|(name, _)| belongs(name)) {
        Ok(files)
    } else {
        Err(damaged("a stray file"))
    }
}

impl Store {
    /// Writes a backup to a file that does not exist yet.
    pub fn backup(&self, to: &Path) -> Result<()> {
        self.write(Durability::Buffered, |tx| tx.sweep())?;
        let created = OpenOptions::new().write(true).create_new(true).mode(0o600).open(to);
        created.map_err(|error| io_refusal(to.display(), &error))?;
        self.fill_backup(to).inspect_err(|_| drop(std::fs::remove_file(to)))
    }

    fn fill_backup(&self, to: &Path) -> Result<()> {
        self.outside_transaction(|db| db.execute("VACUUM INTO ?", [to.to_string_lossy()]))?;
        let mut names = vec![StateDir::CONFIG.to_owned()];
        for folder in FOLDERS {
            names.extend(self.dir().list(folder)?.iter().map(|name| format!("{folder}/{name}")));
        }
        let backup = connect(to)?;
        backup.execute_batch("BEGIN; CREATE TABLE files (name TEXT, content BLOB)").or_refuse()?;
        for name in names {
            // A person's own files may be links to elsewhere, so they are read by path.
            let path = self.dir().path().join(&name);
            if path.is_file() {
                let bytes = std::fs::read(&path).map_err(|e| io_refusal(path.display(), &e))?;
                backup.execute("INSERT INTO files VALUES (?, ?)", (name, bytes)).or_refuse()?;
            }
        }
        backup.execute_batch("COMMIT").or_refuse()
    }
}

impl Tx<'_> {
    /// In a restored database: ends what the backup cannot know to have ended since.
    pub fn end_what_was_running(&self) -> Result<()> {
        self.unpair_devices("restored")?;
        self.close_sessions("restored")?;
        self.host_ids()?.iter().try_for_each(|host| self.end_host(host))?;
        // The files belong to the live database until this one is installed and swept.
        self.obsolete.take();
        Ok(())
    }
}
