//! Keeping what cannot be applied, under refs that nothing checks out or pushes by itself.

use countersign_consent::Result;

use crate::git::short;
use crate::pair::Pair;
use crate::refs::Update;
use crate::state::{Kept, Progress};

const MAX_LABEL_CHARS: usize = 60;

/// Why something is kept.
#[derive(Clone, Copy)]
pub(crate) enum Shelf {
    /// The guard refused it.
    Held,
    /// It passed the guard, but there is no branch that it can go on.
    Kept,
}

pub(crate) struct Item<'a> {
    /// What it is called inside. An item takes the place of an earlier one with the same key.
    pub(crate) key: &'a str,
    /// Becomes part of the ref's name.
    pub(crate) label: &'a str,
    pub(crate) id: &'a str,
    pub(crate) shelf: Shelf,
    /// A sentence for the person, without its full stop.
    pub(crate) what: String,
}

pub(crate) fn keep(pair: &Pair, progress: &mut Progress, item: Item) -> Result<()> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let label = item.label.chars().map(|c| if is_plain(c) { c } else { '-' });
    let label: String = label.take(MAX_LABEL_CHARS).collect();
    let (folder, verb) = match item.shelf {
        Shelf::Held => ("held", "Read it before you use it"),
        Shelf::Kept => ("kept", "See it"),
    };
    let short_name = format!("countersign/{folder}/{label}-{}", short(item.id));
    let name = format!("refs/{short_name}");
    let report = format!("{}. {verb} with `git log -p {short_name}`.", item.what);

    if let Some(kept) = progress.kept.get_mut(item.key).filter(|kept| kept.name == name) {
        kept.report = report;
        return Ok(());
    }
    let created = Update::new(&name, None, Some(item.id)).apply(&pair.real);
    let is_ours = created.is_ok();
    if !is_ours && !pair.real.text(&["rev-parse", "--verify", &name]).is_ok_and(|id| id == item.id)
    {
        return created;
    }
    release(pair, progress, item.key);
    let kept = Kept { name, id: item.id.to_owned(), is_ours, report };
    progress.kept.insert(item.key.to_owned(), kept);
    Ok(())
}

/// Forgets an item that has been applied, or that the agent has given up.
pub(crate) fn release(pair: &Pair, progress: &mut Progress, key: &str) {
    let Some(kept) = progress.kept.remove(key) else { return };
    if let Some(sharing) = progress.kept.values_mut().find(|other| other.name == kept.name) {
        sharing.is_ours |= kept.is_ours;
    } else if kept.is_ours {
        // If the person has moved or deleted the ref, it is theirs now.
        Update::new(&kept.name, Some(&kept.id), None).apply(&pair.real).unwrap_or_default();
    }
}
