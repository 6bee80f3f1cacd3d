//! Telling the person what became of each request, and the exit code that follows from that.

use countersign_consent::grant::ScopeKind;
use countersign_consent::ids::ApprovalId;
use countersign_consent::text::{count, listed, quoted, visible};
use countersign_consent::{Reason, Refusal, Result};
use countersign_control::{Admission, Control, Listed};
use crossterm::style::Color;

use super::render::Screen;
use super::say;
use super::summary::Importance::Essential;
use super::summary::Part;
use super::wrap::wrap;

pub(super) struct Outcomes {
    screen: Screen,
    decided: usize,
    /// Each request that could not be decided, by its id or by what was typed for it.
    left_out: Vec<(String, Refusal)>,
    /// The each-time requests that `--all` did not take.
    pub(super) not_taken: Vec<Listed>,
}

impl Outcomes {
    pub(super) fn new() -> Self {
        let screen = Screen::of(&std::io::stderr(), false);
        Self { screen, decided: 0, left_out: Vec::new(), not_taken: Vec::new() }
    }

    /// Prints escaped text. A failure is ignored, because what it reports has already happened.
    pub(super) fn tell(&self, text: &str) {
        let _ = say(&wrap(text, self.screen.width - 2).collect::<Vec<_>>().join("\n  "));
    }

    /// The requests that these prefixes name, each once. A prefix that names none, or several, is left out.
    pub(super) fn resolve(&mut self, control: &Control, prefixes: &[String]) -> Vec<ApprovalId> {
        let mut ids = Vec::new();
        for prefix in prefixes {
            match control.approvals.resolve(prefix) {
                Ok(id) if ids.contains(&id) => {}
                Ok(id) => ids.push(id),
                Err(refusal) => self.left_out.push((quoted(prefix), refusal)),
            }
        }
        ids
    }

    pub(super) fn leave_out(&mut self, id: &ApprovalId, refusal: Refusal) {
        self.left_out.push((id.to_string(), refusal));
    }

    pub(super) fn approved(&mut self, id: &ApprovalId, scope: ScopeKind, admission: &Admission) {
        self.decided += 1;
        self.tell(&format!("Approved {id} ({scope})."));
        if let Some(grant) = &admission.grant {
            self.tell(&format!("Granted {grant}. `countersign revoke {grant}` ends it."));
        }
        if admission.released > 0 {
            let others = count(admission.released, "other waiting request");
            self.tell(&format!("It also covers {others}."));
        }
        if let Some(failure) = &admission.grant_failure {
            let text = format!("The call will run, but the grant was not stored: {failure}");
            self.tell(&visible(&text));
        }
    }

    pub(super) fn released(&mut self, id: &ApprovalId) {
        self.decided += 1;
        self.tell(&format!("Released {id}, which a grant now covers."));
    }

    /// Denies each request, and says what it was for.
    pub(super) fn deny(
        &mut self,
        control: &Control,
        ids: &[ApprovalId],
        reason: Option<&str>,
    ) -> Result<()> {
        // The list only adds the headlines, so a failure to read it must not stop a denial.
        let waiting = control.approvals.pending().unwrap_or_default();
        for (id, outcome) in control.approvals.deny_batch(ids, reason)? {
            if let Err(refusal) = outcome {
                self.leave_out(&id, refusal);
                continue;
            }
            self.decided += 1;
            self.tell(&match waiting.iter().find(|request| request.id == id) {
                Some(request) => format!("Denied {id}: {}", request.headline),
                None => format!("Denied {id}."),
            });
        }
        Ok(())
    }

    /// The rows that say, before signing, which requests the signature will not cover.
    pub(super) fn left_out_so_far(&self) -> Part {
        let mut texts: Vec<_> =
            self.left_out.iter().map(|(name, why)| format!("{name}: {}", why.detail)).collect();
        if !self.not_taken.is_empty() {
            let ids = listed(self.not_taken.iter().map(|request| &request.id));
            texts.push(format!("{ids}: --all takes nothing that is signed each time"));
        }
        let rows =
            |text: &String| self.screen.rows("left out", Some(Color::Yellow), &visible(text));
        Essential.part(texts.iter().flat_map(rows).collect())
    }

    /// Names what was left, and fails if anything that was asked for was not done.
    pub(super) fn finish(mut self, ended: Result<()>) -> Result<()> {
        for Listed { id, headline, .. } in &self.not_taken {
            self.tell(&format!("Left {id}, which is signed each time: {headline}"));
        }
        if let Some(Listed { id, .. }) = self.not_taken.first() {
            self.tell(&format!("Name such a request to sign it: countersign approve {id}"));
        }
        let total = self.decided + self.left_out.len();
        if ended.is_ok() && total == 1 {
            return self.left_out.pop().map_or(Ok(()), |(_, refusal)| Err(refusal));
        }
        for (name, refusal) in &self.left_out {
            self.tell(&visible(&format!("Left out {name}: {refusal}")));
        }
        ended.map_err(|refusal| match (refusal.reason, self.decided) {
            (Reason::Abandoned, 1..) => {
                Reason::Abandoned.because("the decisions above stand, and the rest still wait.")
            }
            _ => refusal,
        })?;
        let Some((_, first)) = self.left_out.first() else { return Ok(()) };
        let left_out = self.left_out.len();
        Err(first.reason.because(format!("left out {left_out} of {total} requests.")))
    }
}
