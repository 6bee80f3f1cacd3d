//! The queue's keys.

use countersign_consent::grant::ScopeKind;
use crossterm::event::KeyCode::{self, Char, Enter, Esc};

use super::Queue;
use super::panel::Panel;
use crate::review::keys::category_for;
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
    match (&queue.panel, key) {
        (Panel::Browsing, _) => browse(queue, key, context),
        (Panel::Classifying, Char(c)) if category_for(c).is_some() => {
            queue.show_as(category_for(c), context);
        }
        (Panel::Classifying, Esc) => queue.show_as(None, context),
        (Panel::Classifying, _) => {}
        // The effects may have scrolled out of view, so return to the summary without signing.
        (Panel::Signing(_), Enter | Esc) if queue.is_in_full() => {
            scroll(queue, Esc);
            context.feedback.ignore_keys();
        }
        (Panel::Denying(reason), Enter) => queue.deny_open(&reason.clone(), context),
        (Panel::Signing(_) | Panel::Denying(_), Esc) => queue.panel = Panel::Browsing,
        (Panel::Signing(_) | Panel::Denying(_), _) => scroll(queue, key),
    }
}

fn browse(queue: &mut Queue, key: KeyCode, context: &mut Context) {
    let in_full = queue.is_in_full();
    match key {
        KeyCode::Up if !in_full => queue.move_cursor(context, |list| list.step(-1)),
        KeyCode::Down if !in_full => queue.move_cursor(context, |list| list.step(1)),
        Char('d') if queue.cursor().is_some() => queue.panel = Panel::Denying(String::new()),
        Char('c') if queue.open.as_ref().is_some_and(|it| !it.request.classify_as.is_empty()) => {
            queue.panel = Panel::Classifying;
        }
        Char('a') => scroll(queue, if in_full { KeyCode::Left } else { KeyCode::Right }),
        Char(c) => scope_for(c).into_iter().for_each(|scope| queue.begin_signing(scope, context)),
        _ => scroll(queue, key),
    }
}

/// Handles the keys that scroll or expand the open request.
fn scroll(queue: &mut Queue, key: KeyCode) {
    let Some(open) = &mut queue.open else { return };
    match key {
        KeyCode::Right => open.show_in_full(true),
        KeyCode::Left | Esc => open.show_in_full(false),
        _ => crate::review::keys::distance(key, open.page())
            .into_iter()
            .for_each(|by| open.scroll(by)),
    }
}
