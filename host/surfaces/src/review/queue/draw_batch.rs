//! The screens that are about several requests at once.

use countersign_consent::grant::ScopeKind;
use countersign_consent::text::{count, visible};
use countersign_control::Listed;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::panel::Summary;
use super::selection::{LeftOut, Selection};
use crate::review::request_rows::{self, releases};
use crate::review::text::{ACCENT, BOLD, CAUTION, DIM, Lines, PLAIN, beside, row, section, wrap};

/// What the person has not seen yet comes first: what was left out, and what else is released.
pub(super) fn summary(summary: &Summary, selection: &Selection, width: usize) -> Lines {
    let scope_of = |request: &Listed| {
        let mut requests = summary.batch.requests.iter();
        let found = requests.find(|it| it.shown.presentation.approval_id == request.id);
        found.map_or("", |it| it.choice.kind.word())
    };
    let signed = selection.entries.iter().map(|entry| (scope_of(&entry.request), &entry.request));
    let title = format!("You have read {}", count(selection.entries.len(), "request"));
    sections([
        left_out(&selection.left_out, width),
        releases(&summary.batch.releases, width),
        section(&title, BOLD, request_rows::table(signed, width), width),
    ])
}

pub(super) fn summary_terms(summary: &Summary, width: usize) -> Lines {
    let grants = summary.batch.requests.iter().filter(|it| it.choice.kind != ScopeKind::Once);
    let (kind, text) = match grants.count() {
        0 => (ScopeKind::Once, "each of these calls, and nothing else".to_owned()),
        grants => {
            let grants = count(grants, "grant");
            (summary.kind, format!("each of these calls, and {grants} on the terms that you read"))
        }
    };
    row(Span::styled(kind.word(), ACCENT.bold()), &text, width)
}

pub(super) fn denied(selection: &Selection, width: usize) -> Lines {
    let title = format!("{} will be denied", count(selection.entries.len(), "request"));
    let requests = selection.entries.iter().map(|entry| ("", &entry.request));
    sections([
        left_out(&selection.left_out, width),
        section(&title, BOLD, request_rows::table(requests, width), width),
    ])
}

pub(super) fn left_out(requests: &[LeftOut], width: usize) -> Lines {
    let indented = |text: &str, indent: usize, style: Style| {
        let lines = beside("".into(), indent, wrap(text, width.saturating_sub(indent)));
        lines.into_iter().map(move |line| line.style(style))
    };
    let describe = |LeftOut { request, why }: &LeftOut| {
        let name = format!("{}  {}", request.id, request.headline);
        indented(&name, 2, PLAIN).chain(indented(&visible(why), 4, DIM)).collect::<Lines>()
    };
    let title = format!("Left out: {}", count(requests.len(), "request"));
    section(&title, CAUTION.bold(), requests.iter().flat_map(describe).collect(), width)
}

fn sections(sections: impl IntoIterator<Item = Lines>) -> Lines {
    let sections: Vec<_> = sections.into_iter().filter(|lines| !lines.is_empty()).collect();
    sections.join(&Line::default())
}
