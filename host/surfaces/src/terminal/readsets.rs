//! Reviewing and signing a read set at the plain prompt.

use std::io;

use countersign_consent::ids::SetId;
use countersign_consent::readset::review::{Review, Row};
use countersign_consent::{Reason, Result};
use countersign_control::Control;

use super::{Screen, say, unlock};

impl Screen {
    /// Renders a review in full. What the signature allows comes last, next to the prompt.
    pub fn review(&self, review: &Review) -> String {
        let row = |(label, text): &Row| self.row(label, None, text);
        let mut lines = Vec::new();
        for entry in &review.entries {
            lines.push(self.bold(&entry.title));
            lines.extend(entry.rows.iter().map(row));
        }
        lines.push(format!("\n{}", self.bold(&review.headline)));
        lines.push(row(&("set", format!("{}, {}", review.set_id, review.proposal.short()))));
        lines.extend(review.terms.iter().map(row));
        lines.join("\n")
    }
}

/// Shows a review and signs it. Returns the proposal's id, which is not that of its draft.
pub fn approve_set(control: &Control, id: &SetId) -> Result<SetId> {
    let mut id = id.clone();
    loop {
        let shown = control.read_sets.present(&id)?;
        id = shown.review.set_id.clone();
        say(&Screen::of(&io::stderr(), true).review(&shown.review))?;
        match control.read_sets.approve(&unlock(control, "approve the whole set")?, &shown) {
            Err(refusal) if refusal.reason == Reason::PresentationExpired => say(&format!(
                "\nNothing was signed ({}): it was shown over {} ago. Here it is again.\n",
                refusal.reason, shown.good_for
            ))?,
            approved => return approved.map(|()| id),
        }
    }
}
