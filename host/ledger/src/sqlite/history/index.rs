//! The index of one block: its terms in sorted order, and for each the entries that have it.
//!
//! The bytes may be damaged or forged, so nothing here panics or loops on any of them.

use std::collections::BTreeMap;
use std::ops::Range;

use countersign_consent::time::Moment;
use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};

use super::block::Offsets;
use super::terms::{END, Tag, terms_of};
use crate::audit::Entry;

const VERSION: u32 = 2;

/// The numbers in its tables have a fixed width and are little-endian, so a search reads them from the
/// file's bytes without decoding the tables first.
#[derive(Serialize, Deserialize)]
pub(super) struct Index<'a> {
    version: u32,
    /// The hash of the block's last entry, which covers all the entries before it.
    pub(super) last_hash: &'a str,
    /// The clock can step back, so these need not be the times of the first and last entries.
    pub(super) earliest: Moment,
    pub(super) latest: Moment,
    /// The terms, one after another.
    terms: &'a [u8],
    /// For each term, four bytes that say where it ends in `terms`.
    term_ends: &'a [u8],
    /// For each term, two bytes for the offset of each of its entries.
    offsets: &'a [u8],
    /// For each term, four bytes that say where its list ends in `offsets`.
    offset_ends: &'a [u8],
}

#[derive(Default)]
pub(super) struct Builder {
    terms: BTreeMap<Vec<u8>, Vec<u16>>,
    times: Vec<Moment>,
}

impl Builder {
    pub(super) fn add(&mut self, offset: u16, entry: &Entry) {
        self.times.push(entry.time);
        for term in terms_of(&entry.event) {
            let offsets = self.terms.entry(term).or_default();
            offsets.extend((offsets.last() != Some(&offset)).then_some(offset));
        }
    }

    /// Returns the index followed by its checksum. The same entries always give the same bytes.
    pub(super) fn finish(self, last_hash: &str) -> Option<Vec<u8>> {
        let [mut terms, mut term_ends, mut offsets, mut offset_ends] = [const { Vec::new() }; 4];
        for (term, list) in self.terms {
            terms.extend(term);
            term_ends.extend(u32::try_from(terms.len()).ok()?.to_le_bytes());
            offsets.extend(list.into_iter().flat_map(u16::to_le_bytes));
            offset_ends.extend(u32::try_from(offsets.len()).ok()?.to_le_bytes());
        }
        let index = Index {
            version: VERSION,
            last_hash,
            earliest: *self.times.iter().min()?,
            latest: *self.times.iter().max()?,
            terms: &terms,
            term_ends: &term_ends,
            offsets: &offsets,
            offset_ends: &offset_ends,
        };
        let mut bytes = postcard::to_allocvec(&index).ok()?;
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        Some(bytes)
    }
}

impl<'a> Index<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (bytes, checksum) = bytes.split_last_chunk()?;
        let is_whole = crc32fast::hash(bytes) == u32::from_le_bytes(*checksum);
        postcard::from_bytes(bytes).ok().filter(|index: &Self| is_whole && index.version == VERSION)
    }

    /// Adds the entries with a term that begins with these bytes.
    pub(super) fn add_with_prefix(&self, prefix: &[u8], found: &mut Offsets) {
        self.with_prefix(prefix)
            .flat_map(|term| self.offsets(term))
            .for_each(|it| found.insert(it));
    }

    /// Adds the entries with a path that has these bytes in it.
    pub(super) fn add_with_path_part(&self, part: &Finder, found: &mut Offsets) {
        for tag in [Tag::Itself, Tag::Subtree] {
            self.add_containing(part, self.terms, self.with_prefix(&tag.prefix("/")), found);
        }
    }

    /// The terms in which text is searched, in lower case.
    pub(super) fn folded_text(&self) -> Vec<u8> {
        let end = start(self.term_ends, self.text_terms().end);
        self.terms.get(..end).unwrap_or_default().to_ascii_lowercase()
    }

    /// Adds the entries that mention a word. `text` is from [`Self::folded_text`].
    pub(super) fn add_with_word(&self, word: &Finder, text: &[u8], found: &mut Offsets) {
        self.add_containing(word, text, self.text_terms(), found);
    }

    /// Each thing that was signed, with the offsets of the entries that hold those signatures.
    pub(super) fn signatures(&self) -> impl Iterator<Item = (&str, impl Iterator<Item = u16>)> {
        self.with_prefix(&Tag::Signed.prefix("")).filter_map(|term| {
            let subject = self.term(term).get(1..)?.strip_suffix(&[END])?;
            Some((str::from_utf8(subject).ok()?, self.offsets(term)))
        })
    }

    fn add_containing(&self, part: &Finder, text: &[u8], terms: Range<usize>, found: &mut Offsets) {
        let (mut next, end) = (terms.start, start(self.term_ends, terms.end));
        // One search goes through all the terms that are left, which is far quicker than one for each.
        while next < terms.end {
            let from = start(self.term_ends, next);
            let Some(at) = text.get(from..end).and_then(|rest| part.find(rest)) else { return };
            let holds_it = |term: &usize| start(self.term_ends, term + 1) > from + at;
            let Some(term) = (next..terms.end).find(holds_it) else { return };
            self.offsets(term).for_each(|offset| found.insert(offset));
            next = term + 1;
        }
    }

    fn text_terms(&self) -> Range<usize> {
        0..self.with_prefix(&Tag::Text.prefix("")).end
    }

    fn with_prefix(&self, prefix: &[u8]) -> Range<usize> {
        let first = self.count_while(|term| term < prefix);
        first..self.count_while(|term| term < prefix || term.starts_with(prefix))
    }

    /// A binary search for the first term that fails the test.
    fn count_while(&self, test: impl Fn(&[u8]) -> bool) -> usize {
        let (mut low, mut high) = (0, self.term_ends.len() / 4);
        while low < high {
            let middle = low.midpoint(high);
            if test(self.term(middle)) { low = middle + 1 } else { high = middle }
        }
        low
    }

    fn term(&self, term: usize) -> &'a [u8] {
        item(self.terms, self.term_ends, term)
    }

    fn offsets(&self, term: usize) -> impl Iterator<Item = u16> + use<'a> {
        let (pairs, _) = item(self.offsets, self.offset_ends, term).as_chunks();
        pairs.iter().map(|pair| u16::from_le_bytes(*pair))
    }
}

fn item<'a>(items: &'a [u8], ends: &[u8], number: usize) -> &'a [u8] {
    items.get(start(ends, number)..start(ends, number + 1)).unwrap_or_default()
}

/// Where an item starts, which is where the one before it ends.
fn start(ends: &[u8], number: usize) -> usize {
    let end = number.checked_sub(1).and_then(|before| ends.as_chunks().0.get(before));
    end.map_or(0, |end| u32::from_le_bytes(*end) as usize)
}
