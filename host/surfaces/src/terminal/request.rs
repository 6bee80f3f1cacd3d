//! One request as rows of text.
//!
//! A terminal keeps the end of its output in view, so diffs and arguments come first. What a person must
//! see when they sign comes last: who wants what, the recipients, the effects and the scope.

use countersign_consent::presentation::{EffectLine, Presentation};
use crossterm::style::Color;

use super::content::Content;
use super::render::{Screen, colour_of};
use super::summary::Importance::{Background, Detail, Essential};
use super::summary::Part;
use super::wrap::wrap;

/// The rows that are kept in view for short arguments, which may be recipients.
const ROWS_FOR_ARGUMENTS: usize = 6;

impl Screen {
    pub fn request(&self, request: &Presentation) -> String {
        self.request_within(request, Vec::new(), usize::MAX).join("\n")
    }

    /// A request and then `closing`, laid out so that what is being decided is in view at the prompt.
    pub(super) fn request_at_prompt(&self, request: &Presentation, closing: Vec<Part>) -> String {
        self.request_within(request, closing, self.height.saturating_sub(1)).join("\n")
    }

    fn request_within(
        &self,
        request: &Presentation,
        closing: Vec<Part>,
        height: usize,
    ) -> Vec<String> {
        let mut is_shortened = false;
        let mut rows_of = |content: Content| {
            is_shortened |= content.is_shortened;
            content.rows
        };
        let diffs: Vec<_> = request.diffs.iter().map(|it| rows_of(self.wrapped_diff(it))).collect();
        let arguments = request.arguments.iter().filter(|it| self.in_full || !it.redundant);
        let mut arguments: Vec<_> = arguments.map(|it| rows_of(self.value(it))).collect();
        // Put short arguments, such as recipients, last, where they are nearest to the prompt.
        let is_short = |rows: &Vec<String>| rows.len() <= 2;
        arguments.sort_by_key(is_short);
        let short_rows: usize = arguments.iter().filter(|it| is_short(it)).map(Vec::len).sum();

        let headline = wrap(&request.headline, self.width).map(|row| self.bold(row));
        let mut parts = vec![Essential.part(headline.collect())];
        parts.extend(self.background(request));
        parts.extend(request.fields.iter().map(|it| Detail.part(rows_of(self.value(it)))));
        parts.push(Detail.part(rows_of(self.code(&request.code))));
        parts.push(Essential.part(self.effects(&request.effects)));
        parts.extend(is_shortened.then(|| Essential.part(self.how_to_see_all(request))));
        parts.extend(closing);

        let reserved = if short_rows > 0 { short_rows.min(ROWS_FOR_ARGUMENTS) + 1 } else { 0 };
        let summary = self.summary(&parts, height.saturating_sub(reserved));
        let mut arguments = arguments.concat();
        if !arguments.is_empty() {
            arguments.insert(0, self.bold("Arguments"));
        }
        let mut sections = diffs;
        sections.extend([summary.above, arguments, summary.in_view]);
        sections.retain(|rows| !rows.is_empty());
        sections.join(&String::new())
    }

    fn background(&self, request: &Presentation) -> Vec<Part> {
        let Presentation { approval_id, tool, placement, request_hash, .. } = request;
        let call = format!("{approval_id}, {tool} on {placement}, {}", request_hash.short());
        let row = |label: &str, text: &str| match text {
            "" => Vec::new(),
            _ => self.rows(label, None, text),
        };
        // The steps are one part, so that many of them cannot push the effects out of view.
        let steps = request.steps.iter().flat_map(|step| row(&step.label(), &step.sentence()));
        let parts = [
            (Background, row("request", &call)),
            (Detail, row("project", request.project.as_deref().unwrap_or_default())),
            (Background, row("summary", &request.summary)),
            (Detail, row("plan", request.plan.as_deref().unwrap_or_default())),
            (Detail, steps.collect()),
            (Detail, row("why", &request.reasons.join(" "))),
        ];
        let given = parts.into_iter().filter(|(_, rows)| !rows.is_empty());
        given.map(|(importance, rows)| importance.part(rows)).collect()
    }

    /// Several effects start with a count of each kind, which stays in view if the list is cut.
    fn effects(&self, effects: &[EffectLine]) -> Vec<String> {
        let mut rows = Vec::new();
        if effects.len() > 3 {
            let kinds = effects.chunk_by(|a, b| a.category == b.category);
            let kinds: Vec<_> =
                kinds.map(|it| format!("{} {}", it.len(), it[0].category)).collect();
            rows.extend(self.rows("effects", None, &kinds.join(", ")));
        }
        for effect in effects {
            let (word, colour) = (effect.category.word(), colour_of(effect.category));
            rows.extend(self.rows(word, Some(colour), &effect.with_facts()));
            rows.extend(effect.named().iter().flat_map(|named| self.rows("named", None, named)));
        }
        rows
    }

    fn how_to_see_all(&self, request: &Presentation) -> Vec<String> {
        let category = request.classification.as_ref().map(|it| format!(" --as {}", it.category));
        let (id, category) = (&request.approval_id, category.unwrap_or_default());
        let how = format!("countersign show {id}{category} --full");
        self.rows("in full", Some(Color::Yellow), &how)
    }
}
