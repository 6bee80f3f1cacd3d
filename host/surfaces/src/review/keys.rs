//! Keys that mean the same on several screens.

use countersign_consent::effect::Category;
use countersign_suggest::CATEGORIES;
use crossterm::event::KeyCode;

/// A category's key is its first letter.
pub(crate) fn category_for(key: char) -> Option<Category> {
    CATEGORIES.into_iter().find(|category| category.word().starts_with(key))
}

/// How many rows a key moves by, if it is one that moves.
pub(crate) fn distance(key: KeyCode, page: isize) -> Option<isize> {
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
