//! One search of the audit log.

use std::collections::HashMap;

use countersign_consent::Result;

use super::block::{Block, Offsets};
use super::conditions::Conditions;
use super::files;
use super::index::Index;
use super::indexer::Indexer;
use super::log::Log;
use crate::audit::signers::{Lookup, signed_subject, with_signers};
use crate::audit::{Entry, Filter, Found};
use crate::directory::StateDir;

pub(in crate::sqlite) struct Search<'a> {
    dir: &'a StateDir,
    indexer: &'a Indexer,
    log: Log,
    /// The length of the log when the search began.
    length: u64,
    /// Whether an index has been found missing.
    is_behind: bool,
    /// For each block whose index has been read, what was signed in it, and in which entry.
    signed_in: HashMap<Block, Vec<(String, u64)>>,
    /// A cache for [`Lookup::signature_on`], since one grant covers many calls. For each id, it holds the
    /// last `before` that was asked about, and the answer.
    signatures: HashMap<String, (u64, Option<Entry>)>,
}

impl<'a> Search<'a> {
    pub(in crate::sqlite) fn begin(dir: &'a StateDir, indexer: &'a Indexer) -> Result<Self> {
        let log = Log::open(dir)?;
        Ok(Self {
            dir,
            indexer,
            length: log.length()?,
            log,
            is_behind: false,
            signed_in: HashMap::new(),
            signatures: HashMap::new(),
        })
    }

    /// Oldest first.
    pub(in crate::sqlite) fn entries(mut self, filter: &Filter) -> Result<Vec<Entry>> {
        Ok(self.newest_first(filter)?.into_iter().rev().collect())
    }

    /// Oldest first.
    pub(in crate::sqlite) fn with_signers(mut self, filter: &Filter) -> Result<Vec<Found>> {
        let entries = self.newest_first(filter)?.into_iter();
        let found: Result<Vec<_>> = entries.map(|entry| with_signers(entry, &mut self)).collect();
        Ok(found?.into_iter().rev().collect())
    }

    fn newest_first(&mut self, filter: &Filter) -> Result<Vec<Entry>> {
        let last = filter.last_entry.unwrap_or(u64::MAX).min(self.length);
        let (mut conditions, mut entries) = (Conditions::of(filter), Vec::new());
        for block in blocks_back_from(last) {
            let mut candidates = Offsets::ALL;
            if self.is_full(block) && !conditions.is_empty() {
                let indexed = self.with_index(block, |index| conditions.candidates(index))?;
                candidates = indexed.unwrap_or(candidates);
            }
            for seq in candidates.newest_first(block).filter(|seq| *seq <= last) {
                if filter.limit.is_some_and(|limit| entries.len() >= limit) {
                    return Ok(entries);
                }
                entries.extend(self.log.entry(seq)?.filter(|entry| filter.matches(entry)));
            }
            if filter.limit == Some(entries.len()) {
                break;
            }
        }
        Ok(entries)
    }

    fn is_full(&self, block: Block) -> bool {
        block.last() <= self.length
    }

    /// Gives `read` the index of a full block, which is made first if need be.
    fn with_index<T>(
        &mut self,
        block: Block,
        mut read: impl FnMut(&Index) -> T,
    ) -> Result<Option<T>> {
        let signed_in = &mut self.signed_in;
        let mut read = |index: &Index| {
            let signed = index.signatures().flat_map(|(id, offsets)| {
                offsets.map(move |offset| (id.to_owned(), block.first() + u64::from(offset)))
            });
            signed_in.insert(block, signed.collect());
            read(index)
        };
        if let Some(value) = files::with_stored(self.dir, &self.log, block, &mut read)? {
            return Ok(Some(value));
        }
        if !std::mem::replace(&mut self.is_behind, true) {
            self.indexer.catch_up();
        }
        let Some(bytes) = files::build(&self.log, block)? else { return Ok(None) };
        // Where the index cannot be stored, a search is slower but still right.
        let _ = files::store(self.dir, block, &bytes);
        Ok(Index::parse(&bytes).as_ref().map(read))
    }

    fn find_signature(&mut self, id: &str, last: u64) -> Result<Option<Entry>> {
        for block in blocks_back_from(last) {
            if self.is_full(block) && !self.signed_in.contains_key(&block) {
                self.with_index(block, |_| ())?;
            }
            let entry = match self.signed_in.get(&block) {
                Some(signed) => {
                    let newest = signed.iter().rfind(|(it, seq)| it == id && *seq <= last);
                    newest.map(|(_, seq)| self.log.entry(*seq)).transpose()?.flatten()
                }
                None => self.log.signature_on(id, block.first()..=last.min(block.last()))?,
            };
            if let Some(entry) = entry.filter(|entry| signed_subject(&entry.event) == Some(id)) {
                return Ok(Some(entry));
            }
        }
        // Every cover was signed, so an index is wrong. It must not make a call look unsigned.
        self.log.signature_on(id, 1..=last)
    }
}

impl Lookup for Search<'_> {
    fn entry(&mut self, seq: u64) -> Result<Option<Entry>> {
        self.log.entry(seq)
    }

    fn signature_on(&mut self, id: &str, before: u64) -> Result<Option<Entry>> {
        if let Some((asked_before, entry)) = self.signatures.get(id)
            && before <= *asked_before
            && entry.as_ref().is_none_or(|entry| entry.seq < before)
        {
            return Ok(entry.clone());
        }
        let entry = self.find_signature(id, before.saturating_sub(1).min(self.length))?;
        self.signatures.insert(id.to_owned(), (before, entry.clone()));
        Ok(entry)
    }
}

/// The block that holds this entry, and then each one before it.
fn blocks_back_from(seq: u64) -> impl Iterator<Item = Block> {
    (0..=Block::after(seq).0).rev().map(Block).filter(move |block| block.first() <= seq)
}
