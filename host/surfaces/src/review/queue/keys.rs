//! The queue's keys.

use countersign_consent::grant::ScopeKind;
use crossterm::event::KeyCode::{self, Char, Enter, Esc};

use super::panel::Panel;
use super::state::Queue;
use crate::review::keys::category_for;
use crate::review::scroll::Scroll;
use crate::review::view::Context;

pub(super) fn key_for(scope: ScopeKind) -> &'static str {
    match scope {
        ScopeKind::Once => "o",
        ScopeKind::Session => "s",
        ScopeKind::Similar => "m",
        ScopeKind::Wider => "w",
        ScopeKind::Lease => "l",
    }
}

fn scope_for(key: char) -> Option<ScopeKind> {
    ScopeKind::ALL.iter().copied().find(|scope| key_for(*scope).starts_with(key))
}

pub(super) fn press(queue: &mut Queue, key: KeyCode, context: &mut Context) {
    let in_full = queue.is_in_full();
    match (&mut queue.panel, key) {
        (Panel::Browsing, _) => browse(queue, key, context),
        (Panel::Classifying, Char(c)) if category_for(c).is_some() => {
            queue.show_as(category_for(c), context);
        }
        (Panel::Classifying, Esc) => queue.show_as(None, context),
        (Panel::Classifying, _) => {}
        // The effects may have scrolled out of view, so return to the summary without signing.
        (Panel::Signing(_) | Panel::Reading(_), Enter | Esc) if in_full => {
            scroll(queue, Esc);
            context.feedback.ignore_keys();
        }
        (Panel::Denying(reason), Enter) => {
            let reason = reason.clone();
            queue.deny_open(&reason, context);
        }
        (Panel::DenyingSelected(reason, _), Enter) => {
            let reason = reason.clone();
            queue.deny_batch(&reason, context);
        }
        (Panel::Reading(_), Enter) => queue.read_next(context),
        (Panel::Reading(_), Char('x')) => queue.leave_out_current(context),
        (Panel::Reading(_), KeyCode::Left) if !in_full => queue.read_previous(context),
        (Panel::Summary(_), KeyCode::Left) => queue.read_previous(context),
        (Panel::Report(..), Enter | Esc) => {
            queue.panel = Panel::Browsing;
            context.feedback.ignore_keys();
        }
        (_, Esc) => {
            queue.panel = Panel::Browsing;
            queue.show_releases();
            queue.redraw_rows();
        }
        (Panel::Summary(summary), _) => summary.scroll.press(key),
        (Panel::DenyingSelected(_, scroll) | Panel::Report(_, scroll), _) => scroll.press(key),
        (Panel::Signing(_) | Panel::Denying(_) | Panel::Reading(_), _) => scroll(queue, key),
    }
}

fn browse(queue: &mut Queue, key: KeyCode, context: &mut Context) {
    let (in_full, has_selection) = (queue.is_in_full(), !queue.selection.is_empty());
    match key {
        KeyCode::Up if !in_full => queue.move_cursor(context, |list| list.step(-1)),
        KeyCode::Down if !in_full => queue.move_cursor(context, |list| list.step(1)),
        Char('x') => queue.toggle(context),
        Char('A') => queue.select_all(context),
        Esc if has_selection && !in_full => queue.clear_selection(),
        Char('d') if has_selection => {
            queue.panel = Panel::DenyingSelected(String::new(), Scroll::default());
        }
        Char('d') if queue.cursor().is_some() => queue.panel = Panel::Denying(String::new()),
        Char('c') if queue.can_classify() => queue.panel = Panel::Classifying,
        Char('a') => scroll(queue, if in_full { KeyCode::Left } else { KeyCode::Right }),
        Char(c) => match scope_for(c) {
            Some(scope) if has_selection => queue.begin_batch(scope, context),
            Some(scope) => queue.begin_signing(scope, context),
            None => {}
        },
        _ => scroll(queue, key),
    }
}

/// Handles the keys that scroll or expand the request in view.
fn scroll(queue: &mut Queue, key: KeyCode) {
    let Some(open) = queue.request_in_view() else { return };
    match key {
        KeyCode::Right => open.show_in_full(true),
        KeyCode::Left | Esc => open.show_in_full(false),
        _ => open.scroll(key),
    }
}
