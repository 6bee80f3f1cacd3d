//! The rows that say what a signature would allow.

use countersign_consent::effect::Category;
use countersign_consent::grant::ScopeKind;
use countersign_consent::presentation::{Choice, Presentation};
use countersign_consent::text::count;
use countersign_control::{BatchRequest, Listed};
use crossterm::style::Color;

use super::render::{Screen, colour_of};
use super::summary::Importance::{Background, Detail, Essential};
use super::summary::Part;

const MAX_CHARS_IN_SHORT: usize = 120;

/// A scope in few words, for choosing it. Its whole sentence is shown before it is signed.
pub(super) fn in_short(choice: &Choice) -> String {
    let allows = match choice.scope.terms() {
        None => return choice.sentence.clone(),
        Some(_) if choice.allows.chars().count() <= MAX_CHARS_IN_SHORT => &choice.allows,
        Some(_) => "a longer list, which is shown if you choose it",
    };
    match choice.kind {
        ScopeKind::Similar => format!("{allows}, suggested by your recent approvals"),
        _ => allows.to_owned(),
    }
}

impl Screen {
    /// What each scope would allow.
    pub fn choices(&self, request: &Presentation) -> String {
        let rows = |choice: &Choice| self.rows(choice.kind.word(), None, &choice.sentence);
        let choices = request.choices.iter().flat_map(rows).collect();
        [choices, self.agents_suggestion(request), self.classifying(request)].concat().join("\n")
    }

    /// What the request's tool would count as in each category.
    pub fn categories(&self, request: &Presentation) -> String {
        let row = |(category, effects): &(Category, String)| {
            self.row(category.word(), Some(colour_of(*category)), effects)
        };
        request.classify_as.iter().map(row).collect::<Vec<_>>().join("\n")
    }

    fn classifying(&self, request: &Presentation) -> Vec<String> {
        let sentence = request.classification.iter().map(|it| &it.sentence);
        sentence.flat_map(|it| self.rows("classify", Some(Color::Cyan), it)).collect()
    }

    pub(super) fn agents_suggestion(&self, request: &Presentation) -> Vec<String> {
        let text = request.suggested.map(|it| format!("suggests \"{it}\"; the choice is yours"));
        text.iter().flat_map(|text| self.rows("agent", None, text)).collect()
    }

    /// The waiting calls that a grant would let through without their being shown.
    pub(super) fn releases(&self, released: &[Listed]) -> Vec<String> {
        if released.is_empty() {
            return Vec::new();
        }
        let others = count(released.len(), "other waiting call");
        let mut rows = self.rows("releases", Some(Color::Yellow), &format!("{others}:"));
        for Listed { id, headline, .. } in released {
            rows.extend(self.rows("", None, &format!("{id} {headline}")));
        }
        rows
    }

    /// The scope that is about to be signed, and the others that could be.
    pub(super) fn signing(&self, opened: &BatchRequest, released: &[Listed]) -> Vec<Part> {
        let BatchRequest { shown, choice, note } = opened;
        let request = &shown.presentation;
        let others = request.choices.iter().skip_while(|it| it.kind != choice.kind).skip(1);
        let mut offers: Vec<_> =
            others.map(|it| format!("--scope {}: {}", it.kind, in_short(it))).collect();
        if request.classification.is_none() && !request.classify_as.is_empty() {
            let words: Vec<_> = request.classify_as.iter().map(|(it, _)| it.word()).collect();
            offers.push(format!("--as {}: classify the tool too", words.join("|")));
        }
        let mut parts: Vec<_> =
            offers.iter().map(|offer| Background.part(self.rows("or", None, offer))).collect();
        let note = note.iter().flat_map(|note| self.rows("note", Some(Color::Yellow), note));
        let signing = format!("{}: {}", choice.kind, choice.sentence);
        parts.extend([
            Detail.part(self.agents_suggestion(request)),
            Essential.part(self.classifying(request)),
            Essential.part(note.collect()),
            Essential.part(self.releases(released)),
            Essential.part(self.rows("signing", Some(Color::Cyan), &signing)),
        ]);
        parts
    }
}
