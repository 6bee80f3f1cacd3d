//! What an index records about an entry.
//!
//! A term is a tag, a value and [`END`]. UTF-8 never has the bytes of the tags or of `END`, so no value
//! and no search text can imitate them, and a match cannot run from one term into the next.
//!
//! Raise `index::VERSION` after any change to the terms that an entry gets.

use countersign_consent::effect::{Extent, Resource};
use countersign_disk::paths::fold_case;

use crate::audit::filter::{labels, outcomes};
use crate::audit::signers::signed_subject;
use crate::audit::{AuditEffect, Event};

pub(super) const END: u8 = 0xFF;

/// An entry whose terms take more than this is marked instead, which bounds the size of an index.
const MAX_BYTES_PER_ENTRY: usize = 32 << 10;

/// Terms are sorted by tag. The first three are those in which text is searched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(super) enum Tag {
    /// The resource of an effect on just that resource.
    Itself = 0xF5,
    /// The resource of an effect on a subtree.
    Subtree,
    /// Any other text, in folded case.
    Text,
    /// A domain or a command above an effect's resource. Paths and items are found by their prefixes.
    Above,
    Actor,
    Session,
    Server,
    Outcome,
    /// What the entry holds a signature on.
    Signed,
    /// The entry is too large to index, so every search must read it. This term has no value.
    Oversized,
}

impl Tag {
    /// What the terms have in common whose values begin with this text.
    pub(super) fn prefix(self, text: &str) -> Vec<u8> {
        [&[self as u8], text.as_bytes()].concat()
    }

    pub(super) fn term(self, value: &str) -> Vec<u8> {
        [&[self as u8], value.as_bytes(), &[END]].concat()
    }
}

pub(super) fn terms_of(event: &Event) -> Vec<Vec<u8>> {
    let session = event.session.as_ref();
    let mut terms: Vec<_> = labels(event).map(|label| Tag::Text.term(&fold_case(&label))).collect();
    terms.extend(event.actor.iter().map(|actor| Tag::Actor.term(actor)));
    terms.extend(session.map(|session| Tag::Session.term(session.as_str())));
    terms.extend(event.server.iter().map(|server| Tag::Server.term(server)));
    terms.extend(outcomes(event).map(|outcome| Tag::Outcome.term(outcome)));
    for AuditEffect { resource, extent, .. } in &event.effects {
        let Some(resource) = resource else { continue };
        let tag = if *extent == Extent::Subtree { Tag::Subtree } else { Tag::Itself };
        let text = resource.to_string();
        terms.push(tag.term(&text));
        // A search folds ASCII as it goes, so most resources need to be stored only once.
        terms.extend((!text.is_ascii()).then(|| Tag::Text.term(&fold_case(&text))));
        if matches!(resource, Resource::Site(_) | Resource::Command(_)) {
            terms.extend(resource.ancestry().skip(1).map(|it| Tag::Above.term(&it.to_string())));
        }
    }
    if terms.iter().map(Vec::len).sum::<usize>() > MAX_BYTES_PER_ENTRY {
        terms = vec![Tag::Oversized.term("")];
    }
    terms.extend(signed_subject(event).map(|subject| Tag::Signed.term(subject)));
    terms
}
