//! A filter, as questions that an index can answer.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use countersign_consent::effect::Resource;
use countersign_consent::time::Moment;
use memchr::memmem::Finder;

use super::block::Offsets;
use super::index::Index;
use super::terms::{END, Tag};
use crate::audit::Filter;

pub(super) struct Conditions {
    all: Vec<Condition>,
    since: Option<Moment>,
    until: Option<Moment>,
}

enum Condition {
    /// Some term begins with one of these.
    Prefix(Vec<Vec<u8>>),
    /// Some path has one of these in it.
    PathPart(Vec<Finder<'static>>),
    Word(Box<Finder<'static>>),
}

impl Conditions {
    pub(super) fn of(filter: &Filter) -> Self {
        let exact = [
            (Tag::Session, filter.session.as_ref().map(|session| session.as_str())),
            (Tag::Actor, filter.actor.as_deref()),
            (Tag::Server, filter.server.as_deref()),
            (Tag::Outcome, filter.outcome.as_deref()),
        ];
        let is =
            |(tag, value): (Tag, Option<&str>)| Some(Condition::Prefix(vec![tag.term(value?)]));
        let mut all: Vec<_> = exact.into_iter().filter_map(is).collect();
        all.extend(filter.resource.as_ref().map(touches));
        all.extend(filter.file_name.as_deref().map(names));
        let words: BTreeSet<_> = filter.words().collect();
        all.extend(words.iter().map(|word| Condition::Word(Finder::new(word).into_owned().into())));
        Self { all, since: filter.since, until: filter.until }
    }

    /// Whether every entry meets them, so that an index would be of no use.
    pub(super) fn is_empty(&self) -> bool {
        self.all.is_empty() && self.since.is_none() && self.until.is_none()
    }

    /// The entries of a block that may match. None that does match is left out.
    pub(super) fn candidates(&mut self, index: &Index) -> Offsets {
        if self.since.is_some_and(|since| index.latest < since)
            || self.until.is_some_and(|until| until < index.earliest)
        {
            return Offsets::default();
        }
        let mut oversized = Offsets::default();
        index.add_with_prefix(&Tag::Oversized.term(""), &mut oversized);
        let text = LazyCell::new(|| index.folded_text());
        let mut candidates = Offsets::ALL;
        let last_needed = self.all.iter().position(|condition| {
            let mut found = oversized;
            match condition {
                Condition::Prefix(prefixes) => {
                    prefixes.iter().for_each(|prefix| index.add_with_prefix(prefix, &mut found));
                }
                Condition::PathPart(parts) => {
                    parts.iter().for_each(|part| index.add_with_path_part(part, &mut found));
                }
                Condition::Word(word) => index.add_with_word(word, &text, &mut found),
            }
            candidates &= found;
            candidates == oversized
        });
        // The condition that ruled this block out will probably rule out the next, so it goes first.
        if let Some(last) = last_needed {
            self.all[..=last].rotate_right(1);
        }
        candidates
    }
}

fn touches(wanted: &Resource) -> Condition {
    let text = wanted.to_string();
    let mut prefixes = vec![Tag::Itself.term(&text), Tag::Above.term(&text)];
    prefixes.extend(wanted.ancestry().map(|above| Tag::Subtree.term(&above.to_string())));
    if matches!(wanted, Resource::Path(_) | Resource::Item(_)) {
        let folder = format!("{}/", text.trim_end_matches('/'));
        prefixes.extend([Tag::Itself, Tag::Subtree].map(|tag| tag.prefix(&folder)));
    }
    Condition::Prefix(prefixes)
}

fn names(name: &str) -> Condition {
    let followed_by = |byte| Finder::new(&[b"/", name.as_bytes(), &[byte]].concat()).into_owned();
    Condition::PathPart([b'/', END].map(followed_by).into())
}
