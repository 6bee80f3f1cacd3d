//! A request as it is stored while it waits.

use serde::{Deserialize, Serialize};

use super::diff::{Diff, LineKind};
use super::headline::{Headline, Hints};
use crate::Json;
use crate::classification::ClassificationOffer;
use crate::grant::ScopeKind;
use crate::intent::Intent;
use crate::offer::Offers;

/// A request as the gate leaves it for a person, in the approval's private file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Held {
    pub version: u32,
    pub intent: Intent,
    /// The arguments as the agent gave them, where the host has changed them for the intent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub asked_with: Option<Json>,
    pub preview: Preview,
    /// Why it asks.
    pub reasons: Vec<String>,
    pub offers: Offers,
    /// The agent's `grant_scope`.
    pub suggested: Option<ScopeKind>,
    /// If the tool is unknown, the ways in which the person can classify it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub classification_offers: Vec<ClassificationOffer>,
    /// The folder that paths are shown relative to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    #[serde(default)]
    pub hints: Hints,
}

impl Held {
    pub const VERSION: u32 = 1;

    pub fn headline(&self) -> Headline<'_> {
        let Intent { actor, server, tool, placement, effects, .. } = &self.intent;
        let (project, hints) = (self.project.as_deref(), &self.hints);
        Headline { actor, server, tool, placement, effects, project, hints }
    }

    /// The request as it would be if its tool were classified in this way.
    pub fn classified(&self, offer: &ClassificationOffer) -> Self {
        let ClassificationOffer { text, effects, arguments, contents, offers, .. } = offer.clone();
        let mut held = Self { offers, classification_offers: Vec::new(), ..self.clone() };
        (held.intent.effects, held.intent.contents) = (effects, contents);
        held.intent.arguments = arguments.unwrap_or(held.intent.arguments);
        let lines = text.lines().map(|line| (LineKind::Added, line.to_owned())).collect();
        held.preview
            .diffs
            .push(Diff::of_passages(format!("the table for {}", self.intent.server), lines));
        held.reasons = vec!["You are classifying its tool, and deciding on this call.".to_owned()];
        held
    }
}

/// The resolver's words, and the host's diffs. Not yet escaped.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Preview {
    pub summary: String,
    /// The command, script or patch in the call's arguments.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    pub fields: Vec<(String, String)>,
    pub diffs: Vec<Diff>,
}
