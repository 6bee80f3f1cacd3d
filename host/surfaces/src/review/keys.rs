//! What each key does. No key signs by itself: Enter does, once a scope's terms are in view.

use countersign_consent::grant::ScopeKind;
use crossterm::event::KeyCode::{self, Backspace, Char, Enter, Esc};
use crossterm::event::{Event, KeyEvent, KeyModifiers};
use zeroize::Zeroizing;

use super::desk::{Desk, Panel};
use super::tabs::Tab;

/// How many rows a page key moves in a table.
const PAGE: isize = 10;

pub(super) fn key_for(scope: ScopeKind) -> char {
    match scope {
        ScopeKind::Once => 'o',
        ScopeKind::Session => 's',
        ScopeKind::Wider => 'w',
        ScopeKind::Lease => 'l',
    }
}

pub(super) fn handle(desk: &mut Desk, event: Event) {
    match event {
        Event::Key(KeyEvent { code: Char(c), modifiers: KeyModifiers::CONTROL, .. }) => match c {
            'c' => desk.leaving = true,
            'l' => desk.key = None,
            'u' => erase(desk, String::clear),
            'h' => press(desk, Backspace),
            'j' => press(desk, Enter),
            _ => {}
        },
        Event::Key(key) if (key.modifiers - KeyModifiers::SHIFT).is_empty() => {
            press(desk, key.code);
        }
        Event::Paste(text) if !desk.settling => {
            let text = Zeroizing::new(text);
            let line = text.trim_end_matches(['\r', '\n']).chars();
            line.for_each(|c| write(desk, if c.is_control() { ' ' } else { c }));
        }
        _ => {}
    }
}

fn press(desk: &mut Desk, key: KeyCode) {
    let browsing = matches!(desk.panel, Panel::Browsing);
    let key = match key {
        Char('j') if browsing => KeyCode::Down,
        Char('k') if browsing => KeyCode::Up,
        Char(' ') if browsing => KeyCode::PageDown,
        // They were meant for whatever was there before. Moving about does no harm.
        Char(_) | Enter if desk.settling => return,
        key => key,
    };
    match (&desk.panel, key) {
        (Panel::Browsing, _) => browse(desk, key),
        (Panel::Signing(_), _) => sign(desk, key),
        (Panel::Confirming(_), _) => confirm(desk, key),
        (Panel::Observing { .. }, _) => {}
        (Panel::Denying(reason), Enter) => desk.deny(&reason.clone()),
        (Panel::Denying(_), Esc) => desk.panel = Panel::Browsing,
        (Panel::Denying(_), _) => edit(desk, key),
        (Panel::Ending, Char('y')) => desk.end_selected(),
        (Panel::Ending, _) => desk.panel = Panel::Browsing,
        // The queue may have changed behind either of these.
        (Panel::Help, _) | (Panel::Interrupted, Enter | Esc) => {
            desk.panel = Panel::Browsing;
            desk.settling = true;
        }
        (Panel::Interrupted, KeyCode::Up | KeyCode::Down) => {
            (desk.panel, desk.settling) = (Panel::Browsing, true);
            browse(desk, key);
        }
        (Panel::Interrupted, _) => {}
    }
}

fn browse(desk: &mut Desk, key: KeyCode) {
    desk.notice = None;
    match key {
        Char('q') => desk.leaving = true,
        Char('?') => desk.panel = Panel::Help,
        KeyCode::Tab => desk.switch_to(desk.tab.after(1)),
        KeyCode::BackTab => desk.switch_to(desk.tab.after(Tab::ALL.len() - 1)),
        Char(digit @ '1'..='5') => desk.switch_to(Tab::Queue.after(digit as usize - '1' as usize)),
        _ if desk.tab == Tab::Queue => browse_queue(desk, key),
        Char(c @ ('r' | 'p')) if desk.tab == Tab::Sets => {
            if let Some(id) = desk.table.selected.clone() {
                desk.panel = Panel::Observing { id: id.into(), afresh: c == 'p' };
            }
        }
        Char('x') if desk.tab != Tab::History && desk.table.selected.is_some() => {
            desk.panel = Panel::Ending;
        }
        _ => distance(key, PAGE).into_iter().for_each(|by| desk.table.step(by)),
    }
}

fn browse_queue(desk: &mut Desk, key: KeyCode) {
    let in_full = desk.open.as_ref().is_some_and(|open| open.is_in_full());
    match key {
        KeyCode::Up if !in_full => desk.select(|queue| queue.step(-1)),
        KeyCode::Down if !in_full => desk.select(|queue| queue.step(1)),
        Char('d') if desk.queue.selected.is_some() => desk.panel = Panel::Denying(String::new()),
        Char('a') => read(desk, if in_full { KeyCode::Left } else { KeyCode::Right }),
        Char(c) => {
            let scope = ScopeKind::ALL.iter().find(|scope| key_for(**scope) == c);
            scope.into_iter().for_each(|scope| desk.offer(*scope));
        }
        _ => read(desk, key),
    }
}

fn sign(desk: &mut Desk, key: KeyCode) {
    let in_full = desk.open.as_ref().is_some_and(|open| open.is_in_full());
    match (&mut desk.panel, key) {
        // The effects may have scrolled away, so this only brings them back.
        (_, Enter | Esc) if in_full => read(desk, Esc),
        (Panel::Signing(signing), Enter) => (signing.submitted, desk.notice) = (true, None),
        (_, Esc) => (desk.panel, desk.notice) = (Panel::Browsing, None),
        _ => edit(desk, key),
    }
}

fn confirm(desk: &mut Desk, key: KeyCode) {
    let Panel::Confirming(set) = &mut desk.panel else { return };
    match key {
        Enter if set.read_through => (set.submitted, desk.notice) = (true, None),
        // An Enter that is held down must stop at the end, and not go on to sign.
        Enter => {
            set.scroll(set.page());
            desk.settling = true;
        }
        Esc => (desk.panel, desk.notice) = (Panel::Browsing, None),
        Char(_) | Backspace => edit(desk, key),
        _ => distance(key, set.page()).into_iter().for_each(|by| set.scroll(by)),
    }
}

fn edit(desk: &mut Desk, key: KeyCode) {
    match key {
        Char(c) => write(desk, c),
        Backspace => erase(desk, |text| _ = text.pop()),
        _ => read(desk, key),
    }
}

fn write(desk: &mut Desk, c: char) {
    match &mut desk.panel {
        Panel::Signing(signing) if desk.key.is_none() => signing.typed.push(c),
        Panel::Confirming(set) if desk.key.is_none() && set.read_through => set.typed.push(c),
        Panel::Denying(reason) => reason.push(c),
        _ => {}
    }
}

fn erase(desk: &mut Desk, how: impl FnOnce(&mut String)) {
    match &mut desk.panel {
        Panel::Signing(signing) => how(&mut signing.typed.0),
        Panel::Confirming(set) => how(&mut set.typed.0),
        Panel::Denying(reason) => how(reason),
        _ => {}
    }
}

/// The keys that move about in the open request.
fn read(desk: &mut Desk, key: KeyCode) {
    let Some(open) = &mut desk.open else { return };
    match key {
        KeyCode::Right => open.show_in_full(true),
        KeyCode::Left | Esc => open.show_in_full(false),
        _ => distance(key, open.page()).into_iter().for_each(|by| open.scroll(by)),
    }
}

fn distance(key: KeyCode, page: isize) -> Option<isize> {
    Some(match key {
        KeyCode::Up => -1,
        KeyCode::Down => 1,
        KeyCode::PageUp => -page,
        KeyCode::PageDown => page,
        KeyCode::Home => isize::MIN,
        KeyCode::End => isize::MAX,
        _ => return None,
    })
}
