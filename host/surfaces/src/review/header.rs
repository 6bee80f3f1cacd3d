//! The top line: the tabs, the mode, and whether the key is unlocked.

use ratatui::style::Stylize;
use ratatui::text::{Line, Span};

use super::state::ReviewState;
use super::tabs::Tab;
use super::text::{ACCENT, CAUTION, DIM};

/// In a narrower window the name would come and go as the counts change, and the tabs would jump.
const MIN_WIDTH_FOR_NAME: usize = 98;

/// What does not fit is left out: first the product's name, then the mode, then the other tabs.
pub(super) fn line(state: &ReviewState, width: usize) -> Line<'static> {
    let tabs: Vec<_> = Tab::ALL.iter().map(|tab| title(state, *tab)).collect();
    let named = [vec!["Countersign  ".bold()], tabs.clone()].concat();
    let place = format!(" tab {} of {}", state.tab as usize + 1, Tab::ALL.len());
    let only_current = vec![title(state, state.tab), place.dim()];
    let key = match &state.key {
        Some(key) => {
            Span::styled(format!("unlocked {}s", state.feedback.now.until(key.until).0), CAUTION)
        }
        None => "locked".dim(),
    };
    let with_mode = vec![format!("{} · ", state.overview.settings.mode).dim(), key.clone()];
    let key = vec![key];

    let spare = |left: &[Span], right: &[Span]| {
        width.checked_sub(left.iter().chain(right).map(Span::width).sum())
    };
    let (left, right) = [(&named, &with_mode), (&tabs, &with_mode), (&tabs, &key)]
        .into_iter()
        .skip(usize::from(width < MIN_WIDTH_FOR_NAME))
        .find(|(left, right)| spare(left, right).is_some())
        .unwrap_or((&only_current, &key));
    let gap = Span::raw(" ".repeat(spare(left, right).unwrap_or(1)));
    left.iter().chain([&gap]).chain(right).cloned().collect()
}

fn title(state: &ReviewState, tab: Tab) -> Span<'static> {
    let name = match (tab, state.queue.len(), state.waiting_sets) {
        (Tab::Queue, waiting @ 1.., _) | (Tab::Sets, _, waiting @ 1..) => {
            format!(" {tab:?} {waiting} ")
        }
        _ => format!(" {tab:?} "),
    };
    Span::styled(name, if tab == state.tab { ACCENT.reversed() } else { DIM })
}
