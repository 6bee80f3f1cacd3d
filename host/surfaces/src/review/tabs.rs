//! The tabs, in the order of their number keys.

use super::stack::Stack;
use super::view::View;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Tab {
    Queue,
    Grants,
    Sessions,
    History,
    Sets,
    Runs,
    Servers,
}

impl Tab {
    pub(super) const ALL: &[Self] = &[
        Self::Queue,
        Self::Grants,
        Self::Sessions,
        Self::History,
        Self::Sets,
        Self::Runs,
        Self::Servers,
    ];

    /// Makes the tab's view. The queue's is made elsewhere, because it is reloaded on every tab.
    pub(super) fn view(self) -> Option<Box<dyn View>> {
        Some(match self {
            Self::Queue => return None,
            Self::Grants => Box::<super::grants::Grants>::default(),
            Self::Sessions => Box::<super::sessions::Sessions>::default(),
            Self::History => Box::<super::history::History>::default(),
            Self::Sets => Box::<super::sets::Sets>::default(),
            Self::Runs => Stack::of(super::runs::Runs::default()),
            Self::Servers => Stack::of(super::servers::Servers::default()),
        })
    }

    pub(super) fn after(self, steps: usize) -> Self {
        Self::ALL[(self as usize + steps) % Self::ALL.len()]
    }

    pub(super) fn for_key(key: char) -> Option<Self> {
        let index = key.to_digit(10)?.checked_sub(1)?;
        Self::ALL.get(index as usize).copied()
    }
}
