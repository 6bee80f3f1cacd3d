//! What `install` found in place and `uninstall` would otherwise take for its own, such as `"args": []`.
//!
//! Only names are kept. Without them `uninstall` still works, and also removes what it leaves empty.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use countersign_consent::{Json, Reason, Result};
use countersign_ledger::StateDir;
use serde::{Deserialize, Serialize};

use crate::Machine;
use crate::document::Keys;

const FILE: &str = "clients.json";
const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Found {
    /// The file's folder was there, and empty.
    pub(crate) folder: bool,
    /// The file was there, and empty.
    pub(crate) file: bool,
    pub(crate) values: BTreeSet<Keys>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    /// By the real path of the client's file.
    found: BTreeMap<String, Found>,
}

fn read(machine: &Machine) -> Result<BTreeMap<String, Found>> {
    let (state, path) = (Path::new(&machine.state), Path::new(&machine.state).join(FILE));
    let bytes = if path.exists() { StateDir::open(state)?.read(FILE)? } else { None };
    let Some(bytes) = bytes else { return Ok(BTreeMap::new()) };
    let stored = serde_json::from_slice::<Stored>(&bytes).ok().filter(|s| s.version == VERSION);
    stored.map(|stored| stored.found).ok_or_else(|| {
        Reason::StateDamaged.because(format!(
            "{} is damaged, or from a newer Countersign. It is safe to delete.",
            path.display()
        ))
    })
}

impl Found {
    pub(crate) fn load(machine: &Machine, file: &str) -> Result<Self> {
        Ok(read(machine)?.remove(file).unwrap_or_default())
    }

    pub(crate) fn save(&self, machine: &Machine, file: &str) -> Result<()> {
        let mut found = read(machine)?;
        if found.remove(file).unwrap_or_default() == *self {
            return Ok(());
        }
        found.extend((*self != Self::default()).then(|| (file.to_owned(), self.clone())));
        let dir = StateDir::create(Path::new(&machine.state))?;
        if found.is_empty() {
            return dir.remove(FILE);
        }
        dir.write(FILE, Json::of(&Stored { version: VERSION, found }).text().as_bytes())
    }
}
