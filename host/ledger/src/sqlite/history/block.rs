//! A run of consecutive entries that share one index.

use std::ops::{BitAndAssign, RangeInclusive};

const ENTRIES: u64 = 1024;

/// Block 0 holds entries 1 to 1,024.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Block(pub(super) u64);

impl Block {
    /// The blocks that are full in a log of this length, oldest first.
    pub(super) fn all_full(entries: u64) -> impl DoubleEndedIterator<Item = Self> {
        (0..entries / ENTRIES).map(Self)
    }

    /// The block that the next entry goes into, in a log of this length.
    pub(super) fn after(entries: u64) -> Self {
        Self(entries / ENTRIES)
    }

    pub(super) fn first(self) -> u64 {
        self.0 * ENTRIES + 1
    }

    pub(super) fn last(self) -> u64 {
        (self.0 + 1) * ENTRIES
    }

    pub(super) fn entries(self) -> RangeInclusive<u64> {
        self.first()..=self.last()
    }
}

/// Some of a block's entries, by their offsets in it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Offsets([u64; ENTRIES as usize / 64]);

impl Offsets {
    pub(super) const ALL: Self = Self([u64::MAX; _]);

    /// An offset that lies outside the block is ignored.
    pub(super) fn insert(&mut self, offset: u16) {
        if let Some(word) = self.0.get_mut(usize::from(offset / 64)) {
            *word |= 1 << (offset % 64);
        }
    }

    pub(super) fn newest_first(self, block: Block) -> impl Iterator<Item = u64> {
        let words = self.0.into_iter().enumerate().rev().filter(|(_, word)| *word != 0);
        words.flat_map(move |(index, word)| {
            let bits = (0..64).rev().filter(move |bit| word >> bit & 1 == 1);
            bits.map(move |bit| block.first() + index as u64 * 64 + bit)
        })
    }
}

impl BitAndAssign for Offsets {
    fn bitand_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(word, other)| *word &= other);
    }
}
