//! What stands above the passphrase prompt when several requests are signed with it.

use std::collections::BTreeMap;

use countersign_consent::grant::ScopeKind;
use countersign_consent::text::count;
use countersign_control::{BatchRequest, Listed};
use crossterm::style::Color;

use super::render::Screen;
use super::summary::Importance::Essential;
use super::summary::Part;
use super::wrap::wrap;

/// "2 create", "1 update".
fn tally<T: Ord + std::fmt::Display>(items: impl Iterator<Item = T>) -> Vec<String> {
    let mut counts = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_insert(0) += 1);
    counts.iter().map(|(item, count)| format!("{count} {item}")).collect()
}

impl Screen {
    /// The rule that starts one request among several.
    pub(super) fn request_heading(&self, index: usize, total: usize, request: &Listed) -> String {
        let Listed { session, age, .. } = request;
        let title = format!("── {} of {total} · {session} · {} ago ", index + 1, age.roughly());
        format!("\n{}", self.bold(&format!("{title:─<0$}", self.width)))
    }

    /// Lists requests that have each been shown. `each_time` says which of them no grant could cover.
    pub(super) fn batch(
        &self,
        requests: &[BatchRequest],
        each_time: impl Fn(&BatchRequest) -> bool,
        released: &[Listed],
        left_out: Part,
    ) -> String {
        // Paths are relative, so requests in two projects could otherwise read the same.
        let project = |request: &BatchRequest| request.shown.presentation.project.clone();
        let has_several_projects = tally(requests.iter().filter_map(project)).len() > 1;
        let list = |wanted: bool| {
            let these = requests.iter().filter(|request| each_time(request) == wanted);
            let rows = these.flat_map(|it| self.batch_entry(it, wanted, has_several_projects));
            Essential.part(rows.collect())
        };
        let all = count(requests.len(), "request");
        let effects = requests.iter().flat_map(|request| &request.shown.presentation.effects);
        let effects = tally(effects.map(|effect| effect.category)).join(", ");
        let scopes = match requests.iter().all(|request| request.choice.kind == ScopeKind::Once) {
            true => "once: these calls only".to_owned(),
            false => {
                format!("by scope: {}", tally(requests.iter().map(|it| it.choice.kind)).join(", "))
            }
        };
        let parts = [
            Essential.part(vec![self.bold(&format!("{all}, shown above"))]),
            list(false),
            list(true),
            Essential.part(self.rows("effects", None, &effects)),
            left_out,
            Essential.part(self.releases(released)),
            Essential.part(self.rows("signing", Some(Color::Cyan), &format!("{all}, {scopes}"))),
        ];
        let summary = self.summary(&parts, self.height.saturating_sub(1));
        let sections = [summary.above, summary.in_view].into_iter().filter(|it| !it.is_empty());
        sections.map(|rows| format!("\n{}", rows.join("\n"))).collect::<Vec<_>>().join("\n")
    }

    fn batch_entry(
        &self,
        request: &BatchRequest,
        each_time: bool,
        names_project: bool,
    ) -> Vec<String> {
        let BatchRequest { shown, choice, note } = request;
        let (id, headline) =
            (shown.presentation.approval_id.as_str(), &shown.presentation.headline);
        let mut texts = vec![(headline.clone(), None)];
        let project = shown.presentation.project.iter().filter(|_| names_project);
        texts.extend(project.map(|project| (format!("in the project {project}"), None)));
        let caution = note.clone().or(each_time.then(|| "This is signed each time.".to_owned()));
        texts.extend(caution.map(|text| (text, Some(Color::Yellow))));
        if choice.kind != ScopeKind::Once {
            texts.push((format!("{}: {}", choice.kind, choice.sentence), Some(Color::Cyan)));
        }
        let mut rows = Vec::new();
        for (text, colour) in &texts {
            for row in wrap(text, self.width - id.len() - 4) {
                let label = format!("  {:1$}  ", if rows.is_empty() { id } else { "" }, id.len());
                let row = colour.map_or_else(|| row.to_owned(), |colour| self.tinted(row, colour));
                rows.push(self.dim(&label) + &row);
            }
        }
        rows
    }
}
