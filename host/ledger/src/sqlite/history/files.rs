//! The files that hold the indexes.

use std::io::Write;

use countersign_consent::Result;

use super::block::Block;
use super::index::{Builder, Index};
use super::log::Log;
use crate::directory::StateDir;

fn name(block: Block) -> String {
    format!("{}/{}", StateDir::HISTORY_INDEX, block.0)
}

pub(super) fn exists(dir: &StateDir, block: Block) -> bool {
    dir.has(&name(block))
}

/// Gives `read` the block's stored index, if there is one that is whole and was made from this log.
pub(super) fn with_stored<T>(
    dir: &StateDir,
    log: &Log,
    block: Block,
    read: impl FnOnce(&Index) -> T,
) -> Result<Option<T>> {
    let (Ok(Some(bytes)), Some(hash)) = (dir.read(&name(block)), log.hash(block.last())?) else {
        return Ok(None);
    };
    Ok(Index::parse(&bytes).filter(|index| index.last_hash == hash).as_ref().map(read))
}

/// Makes a block's index from the log. There is none if the log lacks the block's last entry.
pub(super) fn build(log: &Log, block: Block) -> Result<Option<Vec<u8>>> {
    let Some(hash) = log.hash(block.last())? else { return Ok(None) };
    let mut builder = Builder::default();
    for (offset, seq) in (0..).zip(block.entries()) {
        log.entry(seq)?.iter().for_each(|entry| builder.add(offset, entry));
    }
    Ok(builder.finish(&hash))
}

/// The file is neither synced nor put in place in one step. Its checksum exposes one that is unfinished,
/// and processes that make it at the same time write the same bytes.
pub(super) fn store(dir: &StateDir, block: Block, bytes: &[u8]) -> Result<()> {
    let name = name(block);
    dir.remove(&name)?;
    dir.create_file(&name)?.write_all(bytes).map_err(|error| dir.failure(&name, &error))
}

/// Makes every index again, and replaces each stored one that differs.
pub(in crate::sqlite) fn repair(dir: &StateDir) -> Result<()> {
    let log = Log::open(dir)?;
    for block in Block::all_full(log.length()?) {
        // A search makes its own index in place of one that it cannot read.
        let Ok(Some(stored)) = dir.read(&name(block)) else { continue };
        if let Some(sound) = build(&log, block)?.filter(|sound| *sound != stored) {
            // Only a wrong index that stays in place is an error. A full disk is not.
            dir.remove(&name(block))?;
            let _ = store(dir, block, &sound);
        }
    }
    Ok(())
}
