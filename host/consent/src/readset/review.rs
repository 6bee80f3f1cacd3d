//! A proposal, laid out for any surface to show. Every string in it is already escaped.

use serde::Serialize;

use super::{Entry, Origin, Proposal, Terms};
use crate::Digest;
use crate::ids::SetId;
use crate::presentation::EffectLine;
use crate::text::{count, quoted, visible, visible_json};

const NO_SNAPSHOT: &str = "Each source was asked in turn, so this is no atomic snapshot. What a read \
    returns can change; if its account or source does, the value is withheld.";

/// One of the host's labels, and the text beside it.
pub type Row = (&'static str, String);

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Review {
    pub set_id: SetId,
    pub proposal: Digest,
    pub headline: String,
    pub entries: Vec<Section>,
    /// Where it came from, what it replaces, and what signing it allows.
    pub terms: Vec<Row>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Section {
    pub title: String,
    pub rows: Vec<Row>,
}

impl Review {
    /// `replaces` is the session's approved set, if it has another.
    pub fn of(proposal: &Proposal, replaces: Option<&SetId>) -> Self {
        let Proposal { id, session, actor, origin, entries, .. } = proposal;
        let origin = match origin {
            Origin::Agent => "The agent suggested these reads. The choice is yours.",
            Origin::Person => "These reads were selected at the terminal.",
        };
        let mut terms = vec![("origin", origin.to_owned()), ("note", NO_SNAPSHOT.to_owned())];
        terms.extend(replaces.map(|old| ("replaces", format!("{old}, which ends at once"))));
        let allows = format!(
            "exactly these reads, in session {session}, during turns that you start, until you \
             revoke the set or the session ends"
        );
        terms.push(("allows", allows));
        Self {
            set_id: id.clone(),
            proposal: proposal.digest(),
            headline: visible(&format!("A set of {} for {actor}", count(entries.len(), "read"))),
            entries: entries.iter().zip(1..).map(Section::of).collect(),
            terms: terms.into_iter().map(|(label, text)| (label, visible(&text))).collect(),
        }
    }

    pub fn digest(&self) -> Digest {
        Digest::of_value(self)
    }
}

impl Section {
    fn of((entry, number): (&Entry, usize)) -> Self {
        let Terms { read, described, observed } = &entry.terms;
        let mut rows = vec![("with", visible_json(&read.arguments.text()))];
        rows.extend(
            described.effects.iter().map(|effect| ("read", EffectLine::of(effect, &[]).target)),
        );
        rows.push(("account", visible(&observed.account)));
        rows.extend(
            (!observed.revision.is_empty()).then(|| ("source", visible(&observed.revision))),
        );
        Self {
            title: format!("{number}. {} on {}", quoted(&read.tool), visible(&read.source)),
            rows,
        }
    }
}
