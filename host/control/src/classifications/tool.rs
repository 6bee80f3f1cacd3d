//! One tool, while a person chooses its classification.

use countersign_consent::classification::is_left_unknown;
use countersign_consent::effect::Category;
use countersign_consent::presentation::Diff;
use countersign_consent::text::{excerpt, visible};
use countersign_consent::{Digest, Json};
use countersign_gate::Tool;
use countersign_gate::classified::change;
use countersign_suggest::{Context, SignedEntry, Suggestion, left_unknown, summary};

const DESCRIPTION_CHARS: usize = 2000;

countersign_consent::words! {
    ToolStatus {
        /// It has no classification.
        New = "new",
        Signed = "signed",
        /// Its definition is not the one that was pinned.
        Changed = "changed",
    }
}

/// The definition that a table pins a tool to.
pub(super) enum Pin {
    None,
    /// The ledger no longer has it.
    Lost,
    Kept(Tool),
}

pub struct ToolChoice {
    /// Not yet escaped.
    pub name: String,
    /// The server's own words, escaped.
    pub description: String,
    /// What has changed in its definition. Not yet escaped.
    pub change: Option<Diff>,
    /// It starts as the suggestion, with the category and the roles of the entry in force, if any.
    pub choice: Suggestion,
    initial: Suggestion,
    in_force: Option<SignedEntry>,
    digest: Digest,
    is_marked_as_writing: bool,
}

impl ToolChoice {
    pub(super) fn new(tool: &Tool, in_force: Option<Json>, pin: Pin, context: Context) -> Self {
        let suggested = Suggestion::of(&tool.definition, context);
        let (earlier, is_changed) = match &pin {
            Pin::None => (None, false),
            Pin::Lost => (None, true),
            Pin::Kept(old) => (Some(old), old.digest != tool.digest),
        };
        let suggested_then = earlier.map(|old| Suggestion::of(&old.definition, context));
        let in_force = in_force.map(|entry| SignedEntry::new(entry, suggested_then));
        let choice = in_force.as_ref().map_or(suggested.clone(), |it| it.apply_to(&suggested));
        let description = tool.definition.get("description").and_then(Json::as_str);
        let words: Vec<_> = description.unwrap_or_default().split_whitespace().collect();
        Self {
            name: tool.name.clone(),
            description: visible(&excerpt(&words.join(" "), DESCRIPTION_CHARS)),
            change: is_changed.then(|| change(earlier, tool)),
            initial: choice.clone(),
            choice,
            in_force,
            digest: tool.digest,
            is_marked_as_writing: tool.is_marked_as_writing(),
        }
    }

    /// The digest of its definition, which includes its name.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    pub fn status(&self) -> ToolStatus {
        match (&self.change, &self.in_force) {
            (Some(_), _) => ToolStatus::Changed,
            (None, Some(_)) => ToolStatus::Signed,
            (None, None) => ToolStatus::New,
        }
    }

    /// The entry that would be in force after signing. A tool that the person makes `unknown` has one
    /// too, so that the next `classify` does not suggest a category for it again.
    pub fn entry(&self) -> Option<Json> {
        let is_untouched = self.choice == self.initial;
        match &self.in_force {
            Some(signed) if is_untouched && self.change.is_none() => Some(signed.entry().clone()),
            Some(signed) => Some(signed.revised(&self.choice, self.digest)),
            None if self.choice.category != Category::Unknown => {
                Some(self.choice.entry(Some(self.digest)))
            }
            None => (self.initial.category != Category::Unknown).then(|| left_unknown(self.digest)),
        }
    }

    pub fn is_change(&self) -> bool {
        let in_force = self.in_force.as_ref().map(|signed| signed.entry().canonical());
        self.entry().as_ref().map(Json::canonical) != in_force
    }

    /// The effects in force, if signing would replace them with others. Escaped.
    pub fn replaced(&self) -> Option<String> {
        let old = summary::line(self.in_force.as_ref()?.entry());
        (self.entry().as_ref().map(summary::line).as_ref() != Some(&old)).then(|| visible(&old))
    }

    /// What its calls would do, a phrase for each effect. The phrases are escaped.
    pub fn effects(&self) -> Vec<String> {
        let Some(entry) = self.entry().filter(|entry| !is_left_unknown(entry)) else {
            return vec!["unknown (every call asks)".into()];
        };
        let mut effects: Vec<_> = summary::effects(&entry).iter().map(|it| visible(it)).collect();
        if self.is_marked_as_writing && effects.iter().all(|effect| effect.starts_with("read")) {
            effects.push("unknown (its server says that it writes)".to_owned());
        }
        effects
    }
}
