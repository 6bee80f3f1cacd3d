//! Removing old checkpoints, and giving back the space that only they used.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use countersign_consent::time::{Moment, Seconds};
use countersign_consent::{Reason, Result};

use crate::git::{Git, failed, printed, run_with_input};
use crate::listing::BlobId;
use crate::store::{Cause, Checkpoint, Store, files_in, paths_in, store_failure};

const MAX_CHECKPOINTS: usize = 20;
const MAX_AGE: Seconds = Seconds(14 * 24 * 3600);
/// Past this many packs, the small ones are merged.
const MAX_PACKS: usize = 40;
const SMALL_PACK_BYTES: u64 = 16 << 20;

/// Expires checkpoints in every project. It can take a while, so call it once a run has started.
///
/// `project` is the one being run, from which no program is taken.
pub fn expire_old(state_dir: &Path, project: &str) -> Result<()> {
    let git = Git::find(project)?;
    let state_dir = std::path::absolute(state_dir).map_err(store_failure)?;
    let mut result = Ok(());
    for private_folder in paths_in(&state_dir.join("projects"))? {
        result = result.and(expire(&Store::new(&private_folder, git.clone())));
    }
    result
}

pub(crate) fn expire(store: &Store) -> Result<()> {
    let checkpoints = store.checkpoints()?;
    if expired(&checkpoints).is_empty() && unused_listings(store, &checkpoints)?.is_empty() {
        return Ok(());
    }
    let _lock = store.lock()?;
    for checkpoint in expired(&store.checkpoints()?) {
        store.remove(checkpoint)?;
    }
    let kept = store.checkpoints()?;
    let unused = unused_listings(store, &kept)?;
    if !unused.is_empty() {
        drop_unused_blobs(store, &used_blobs(store, &kept)?)?;
    }
    // These go last, so that an interrupted clean-up is taken up again.
    unused.into_iter().try_for_each(fs::remove_file).map_err(store_failure)
}

/// The newest checkpoint never expires, and nor does the newest from before a run.
fn expired(newest_first: &[Checkpoint]) -> Vec<&Checkpoint> {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let now = Moment(now.as_millis() as u64);
    let last_run = newest_first.iter().position(|it| matches!(it.cause, Cause::Run { .. }));
    let mut expired = Vec::new();
    for (place, checkpoint) in newest_first.iter().enumerate().skip(1) {
        let is_surplus = place - expired.len() >= MAX_CHECKPOINTS;
        if (is_surplus || checkpoint.made.until(now) > MAX_AGE) && Some(place) != last_run {
            expired.push(checkpoint);
        }
    }
    expired
}

fn unused_listings(store: &Store, checkpoints: &[Checkpoint]) -> Result<Vec<PathBuf>> {
    let mut files = store.listing_files()?;
    files.retain(|file| checkpoints.iter().all(|it| store.listing_file(&it.listing) != *file));
    Ok(files)
}

fn used_blobs(store: &Store, checkpoints: &[Checkpoint]) -> Result<HashSet<BlobId>> {
    let (mut used, mut seen) = (HashSet::new(), BTreeSet::new());
    for checkpoint in checkpoints.iter().filter(|checkpoint| seen.insert(&checkpoint.listing)) {
        match store.listing(checkpoint) {
            Ok(listing) => used.extend(listing.files().filter_map(|file| file.blob)),
            // Nothing can be restored from it, so it needs no blobs.
            Err(refusal) if refusal.reason == Reason::StateDamaged => {}
            Err(refusal) => return Err(refusal),
        }
    }
    Ok(used)
}

/// Removes the packs that nothing uses, and rewrites those of which over a tenth is unused.
fn drop_unused_blobs(store: &Store, used: &HashSet<BlobId>) -> Result<()> {
    let indexes = files_in(&store.pack_folder(), "idx")?;
    let mut leftovers = paths_in(&store.pack_folder())?;
    leftovers.retain(|file| !indexes.contains(&file.with_extension("idx")));
    leftovers.into_iter().try_for_each(fs::remove_file).map_err(store_failure)?;

    let (mut to_rewrite, mut blobs) = (Vec::new(), String::new());
    for index in &indexes {
        let pack = Pack::read(store, index, used)?;
        let is_one_of_many = indexes.len() > MAX_PACKS && pack.bytes < SMALL_PACK_BYTES;
        if pack.used.is_empty() {
            remove_pack(index)?;
        } else if pack.unused_bytes > pack.bytes / 10 || is_one_of_many {
            blobs.extend(pack.used.iter().map(|id| id.hex() + "\n"));
            to_rewrite.push(index);
        }
    }
    if to_rewrite.is_empty() {
        return Ok(());
    }
    let mut command = store.git(&["pack-objects", "--quiet", "--window=0"]);
    command.arg(store.pack_folder().join("pack"));
    let name = run_with_input(command, blobs.as_bytes()).inspect_err(|_| remove_partial(store))?;
    // A pack is named after its contents, so the new one may have replaced an old one.
    let new_index = store.pack_folder().join(format!("pack-{}.idx", name.trim()));
    to_rewrite.into_iter().filter(|index| **index != new_index).try_for_each(|it| remove_pack(it))
}

fn remove_pack(index: &Path) -> Result<()> {
    let removed = fs::remove_file(index);
    removed.and_then(|()| fs::remove_file(index.with_extension("pack"))).map_err(store_failure)
}

/// Removes what git was writing when it failed.
fn remove_partial(store: &Store) {
    for file in paths_in(&store.pack_folder()).unwrap_or_default() {
        if file.extension().is_none() {
            let _ = fs::remove_file(file);
        }
    }
}

struct Pack {
    bytes: u64,
    unused_bytes: u64,
    used: Vec<BlobId>,
}

impl Pack {
    fn read(store: &Store, index: &Path, used: &HashSet<BlobId>) -> Result<Self> {
        let bytes = fs::metadata(index.with_extension("pack")).map_err(store_failure)?.len();
        let input = File::open(index).map_err(store_failure)?;
        let lines = printed(store.git(&["show-index"]).stdin(input).output())?;
        let blobs = lines.lines().map(|line| {
            let mut fields = line.split(' ');
            Some((fields.next()?.parse::<u64>().ok()?, BlobId::parse(fields.next()?)?))
        });
        let mut blobs: Vec<_> =
            blobs.collect::<Option<_>>().ok_or_else(|| failed("an index cannot be read"))?;
        blobs.sort_by_key(|(offset, _)| *offset);

        let mut pack = Self { bytes, unused_bytes: 0, used: Vec::new() };
        for (place, (offset, id)) in blobs.iter().enumerate() {
            if used.contains(id) {
                pack.used.push(*id);
            } else {
                let end = blobs.get(place + 1).map_or(bytes, |(next, _)| *next);
                pack.unused_bytes += end.saturating_sub(*offset);
            }
        }
        Ok(pack)
    }
}
