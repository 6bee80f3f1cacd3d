//! The copy of the lineage that is kept outside the database. A database that is behind its mirror has
//! been copied back or edited, and is refused.
//!
//! A decision writes the next mirror under another name before it commits, and renames it afterwards.
//! So a full disk fails the decision as a whole, and what is left to do after the commit needs no space.

use countersign_consent::{Reason, Result, ensure};
use serde::{Deserialize, Serialize};

use super::error::RESTORE;
use super::{DATABASE, MIRROR};
use crate::directory::StateDir;
use crate::view::Lineage;

const NEXT: &str = "lineage.next.json";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Mirror<T> {
    version: u32,
    lineage: T,
}

pub(super) fn read(dir: &StateDir) -> Result<Lineage> {
    let lost = || Reason::StateLost.because(format!("{MIRROR} is gone. {}", remedy(dir)));
    let bytes = dir.read(MIRROR)?.ok_or_else(lost)?;
    let mirror: Mirror<Lineage> = serde_json::from_slice(&bytes).map_err(|_| {
        Reason::StateDamaged.because(format!("{MIRROR} is unreadable. {}", remedy(dir)))
    })?;
    ensure!(
        mirror.version <= VERSION,
        Reason::HostOutdated,
        "a newer Countersign wrote this state. Upgrade and restart this one."
    );
    Ok(mirror.lineage)
}

/// Writes the next mirror, without putting it in place. Call this under the write lock.
pub(super) fn prepare(dir: &StateDir, lineage: &Lineage) -> Result<()> {
    dir.remove(NEXT)?;
    dir.write_new(NEXT, &bytes_of(lineage))
}

/// Makes the mirror hold this lineage. Call this under the write lock.
pub(super) fn update(dir: &StateDir, lineage: &Lineage) -> Result<()> {
    if dir.read(NEXT)? != Some(bytes_of(lineage)) {
        prepare(dir, lineage)?;
    }
    dir.rename(NEXT, MIRROR)
}

/// How a database stands to its mirror, if it can be trusted.
#[derive(PartialEq, Eq)]
pub(super) enum Comparison {
    InStep,
    /// As it is between a decision's commit and the mirror's update.
    DatabaseAhead,
}

/// `has_mirrored_entry` says whether the database's audit log holds the entry that the mirror names.
pub(super) fn compare(
    dir: &StateDir,
    lineage: &Lineage,
    mirror: &Lineage,
    has_mirrored_entry: bool,
) -> Result<Comparison> {
    let ahead = lineage.decided.seq > mirror.decided.seq
        && lineage.generation >= mirror.generation
        && lineage.installation == mirror.installation;
    let in_step = (ahead || lineage == mirror) && has_mirrored_entry;
    ensure!(
        in_step,
        Reason::StateRolledBack,
        format!(
            "the database lacks decisions that were made: it was copied back or edited. {}",
            remedy(dir)
        )
    );
    Ok(if ahead { Comparison::DatabaseAhead } else { Comparison::InStep })
}

fn bytes_of(lineage: &Lineage) -> Vec<u8> {
    countersign_consent::Json::of(&Mirror { version: VERSION, lineage }).text().into_bytes()
}

fn remedy(dir: &StateDir) -> String {
    format!(
        "{RESTORE} To carry on from the database as it is, ending all authority, give it {}.",
        dir.path().join(DATABASE).display()
    )
}
