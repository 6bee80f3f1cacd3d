//! Choosing among the entries of the audit log.
//!
//! [`Filter::matches`] defines what a search finds. An index only spares it the entries that cannot match.

use std::borrow::Cow;

use countersign_consent::effect::{Category, Extent, Resource};
use countersign_consent::ids::SessionId;
use countersign_consent::time::Moment;
use countersign_disk::paths::fold_case;

use super::entry::{AuditEffect, Entry, Event};

/// Which entries to list. Every condition that is set must hold.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    /// Words, which are separated by white space. Each must occur somewhere in the entry's names, ids,
    /// resources or facts, in any case. No other character has a special meaning.
    pub text: String,
    pub actor: Option<String>,
    pub session: Option<SessionId>,
    pub server: Option<String>,
    /// An effect on this, beneath it, or on a subtree that holds it.
    pub resource: Option<Resource>,
    /// An effect on a path that has these whole segments anywhere in it, such as `old.rs` or `src/ui`.
    pub file_name: Option<String>,
    /// An outcome, or the name of a refusal. A call that was `released` also counts as `allowed`.
    pub outcome: Option<String>,
    pub since: Option<Moment>,
    pub until: Option<Moment>,
    /// Leaves out the entries after this one.
    pub last_entry: Option<u64>,
    /// Only the newest so many.
    pub limit: Option<usize>,
}

impl Filter {
    pub fn matches(&self, Entry { seq, time, event, .. }: &Entry) -> bool {
        let touches = |wanted: &Resource| {
            event.effects.iter().any(|AuditEffect { resource, extent, .. }| {
                resource.as_ref().is_some_and(|touched| {
                    touched.is_within(wanted)
                        || (*extent == Extent::Subtree && wanted.is_within(touched))
                })
            })
        };
        let names = |name: &str| {
            let mut paths = event.effects.iter().filter_map(|it| it.resource.as_ref()?.as_path());
            paths.any(|path| format!("{path}/").contains(&format!("/{name}/")))
        };
        let mentions = |word: &str| {
            let resources = event.effects.iter().filter_map(|effect| effect.resource.as_ref());
            let texts = labels(event).chain(resources.map(|it| it.to_string().into()));
            texts.map(|text| fold_case(&text)).any(|text| text.contains(word))
        };
        (self.actor.is_none() || self.actor == event.actor)
            && (self.session.is_none() || self.session == event.session)
            && (self.server.is_none() || self.server == event.server)
            && self.outcome.as_deref().is_none_or(|wanted| outcomes(event).any(|it| it == wanted))
            && self.since.is_none_or(|since| since <= *time)
            && self.until.is_none_or(|until| *time <= until)
            && self.last_entry.is_none_or(|last| *seq <= last)
            && self.resource.as_ref().is_none_or(touches)
            && self.file_name.as_deref().is_none_or(names)
            && self.words().all(|word| mentions(&word))
    }

    /// The words to search for, in folded case.
    pub(crate) fn words(&self) -> impl Iterator<Item = String> {
        self.text.split_whitespace().map(fold_case)
    }
}

/// The words by which [`Filter::outcome`] finds an event.
pub(crate) fn outcomes(event: &Event) -> impl Iterator<Item = &str> {
    let allowed = event.is_allowed_call().then_some("allowed");
    [event.outcome.as_deref(), event.reason.as_deref(), allowed].into_iter().flatten()
}

/// All that [`Filter::text`] looks in, apart from the resources.
pub(crate) fn labels(event: &Event) -> impl Iterator<Item = Cow<'_, str>> {
    let session = event.session.as_ref().map(SessionId::as_str);
    let names = [&event.actor, &event.server, &event.tool, &event.subject].map(Option::as_deref);
    let categories = event.effects.iter().map(|effect| effect.category);
    let facts = event.effects.iter().flat_map(|effect| effect.facts.iter());
    (names.into_iter().chain([session]).flatten())
        .chain([event.kind.word()])
        .chain(outcomes(event))
        .chain(event.covers.iter().filter_map(|cover| cover.id()))
        .chain(categories.flat_map(|category| [Some(category.word()), verb(category)]).flatten())
        .map(Cow::from)
        .chain(facts.map(|(name, value)| format!("{name}={value}").into()))
}

/// The word that a sentence has for a category, where that is not its name.
fn verb(category: Category) -> Option<&'static str> {
    match category {
        Category::Update => Some("change"),
        Category::Execute => Some("run"),
        _ => None,
    }
}
