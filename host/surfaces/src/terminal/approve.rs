//! `approve`: showing requests, and signing them all with one passphrase.
//!
//! When requests are named, the passphrase is the only question, so that a script can answer it. A person
//! reaches the other choices with Tab.

use std::io;

use countersign_consent::admit::Status;
use countersign_consent::effect::Category;
use countersign_consent::grant::ScopeKind;
use countersign_consent::ids::ApprovalId;
use countersign_consent::presentation::Presentation;
use countersign_consent::signed::Channel;
use countersign_consent::{Reason, Result};
use countersign_control::{Batch, BatchRequest, Control, Listed, Outcome, Selected, Signer};

use super::input::{ask_line, ask_passphrase_or_tab, page};
use super::menu::{Answer, Menu};
use super::outcomes::Outcomes;
use super::render::Screen;
use super::say;

/// Which requests to approve.
pub enum Requests<'a> {
    /// Those that these prefixes of ids name.
    Named(&'a [String]),
    /// Every waiting request that is not signed each time.
    AllButEachTime,
    /// Those that the person picks while going through the queue.
    Picked,
}

pub struct ApproveOptions {
    /// Without this, each request gets its own default.
    pub scope: Option<ScopeKind>,
    /// The same signature classifies the request's tool as this. It is for a single request.
    pub category: Option<Category>,
    pub in_full: bool,
}

/// A request that is going to be signed, as the person saw it.
struct Selection {
    listed: Listed,
    presentation: Presentation,
    scope: Option<ScopeKind>,
    has_been_shown: bool,
}

struct Approving<'a> {
    control: &'a Control,
    options: &'a ApproveOptions,
    selections: Vec<Selection>,
    outcomes: Outcomes,
    /// Whether the person has made choices that a mistyped passphrase should not cost them.
    has_chosen: bool,
}

pub fn approve(control: &Control, requests: Requests, options: &ApproveOptions) -> Result<()> {
    let outcomes = Outcomes::new();
    let mut approving =
        Approving { control, options, selections: Vec::new(), outcomes, has_chosen: false };
    let ended = approving.run(requests);
    approving.outcomes.finish(ended)
}

impl Approving<'_> {
    fn run(&mut self, requests: Requests) -> Result<()> {
        let ids = match requests {
            Requests::Named(prefixes) => self.outcomes.resolve(self.control, prefixes),
            Requests::AllButEachTime => self.waiting(|request| !request.each_time)?,
            Requests::Picked => self.waiting(|_| true)?,
        };
        ids.iter().for_each(|id| self.select(id, self.options.scope));
        if let Requests::Picked = requests {
            self.decide_one_by_one()?;
        }
        while !self.selections.is_empty() {
            let batch = match self.selections.len() {
                1 => self.show_one()?,
                _ => self.show_several()?,
            };
            if batch.requests.is_empty() {
                break;
            }
            match self.unlock()? {
                Some(signer) => self.sign(&signer, &batch)?,
                None => self.offer_choices()?,
            }
        }
        Ok(())
    }

    /// It is measured each time, because the person may resize the window.
    fn screen(&self) -> Screen {
        Screen::of(&io::stderr(), self.options.in_full)
    }

    fn waiting(&mut self, takes: impl Fn(&Listed) -> bool) -> Result<Vec<ApprovalId>> {
        let waiting = self.control.approvals.pending()?;
        if waiting.is_empty() {
            self.outcomes.tell("Nothing is waiting.");
        }
        let (taken, not_taken): (Vec<_>, _) = waiting.into_iter().partition(takes);
        self.outcomes.not_taken = not_taken;
        Ok(taken.into_iter().map(|request| request.id).collect())
    }

    fn select(&mut self, id: &ApprovalId, scope: Option<ScopeKind>) {
        match self.load(id) {
            Ok((listed, presentation)) => {
                self.selections.push(Selection {
                    listed,
                    presentation,
                    scope,
                    has_been_shown: false,
                });
            }
            Err(refusal) => self.outcomes.leave_out(id, refusal),
        }
    }

    fn load(&self, id: &ApprovalId) -> Result<(Listed, Presentation)> {
        let detail = self.control.approvals.detail(id)?;
        let status = detail.listed.status;
        let open = detail.open.filter(|_| status == Status::Pending);
        Ok((detail.listed, open.ok_or_else(|| status.undecidable())?.0))
    }

    /// Shows each request with its choices. Denials take effect at once, and approvals when they are signed.
    fn decide_one_by_one(&mut self) -> Result<()> {
        const OTHERS: &[Answer] =
            &[Answer::Deny, Answer::Skip, Answer::ReadAll, Answer::SkipTheRest];
        self.has_chosen = true;
        let all = std::mem::take(&mut self.selections);
        for (index, Selection { listed, .. }) in all.iter().enumerate() {
            // Read it again, because it may have ended while the person was reading the earlier ones.
            let (listed, presentation) = match self.load(&listed.id) {
                Ok(loaded) => loaded,
                Err(refusal) => {
                    self.outcomes.leave_out(&listed.id, refusal);
                    continue;
                }
            };
            let menu = Menu::for_one(self.control, &presentation, OTHERS);
            let answer = loop {
                let screen = self.screen();
                say(&screen.request_heading(index, all.len(), &listed))?;
                say(&screen.request_at_prompt(&presentation, menu.beneath(&presentation, &screen)))?;
                match menu.ask()? {
                    Answer::ReadAll => read_in_full(&[&presentation])?,
                    answer => break answer,
                }
            };
            match answer {
                Answer::Scope(kind) => {
                    let (scope, has_been_shown) = (Some(kind), true);
                    self.selections.push(Selection { listed, presentation, scope, has_been_shown });
                }
                Answer::Deny => self.deny(&[listed.id])?,
                Answer::SkipTheRest => break,
                _ => {}
            }
        }
        Ok(())
    }

    fn deny(&mut self, ids: &[ApprovalId]) -> Result<()> {
        let reason =
            ask_line("Tell the agent why, if you like, then Enter: ", self.screen().width)?;
        self.outcomes.deny(self.control, ids, Some(&reason))
    }

    /// Opens the only request for signing, and shows it as it is now.
    fn show_one(&mut self) -> Result<Batch> {
        let (approvals, screen) = (&self.control.approvals, self.screen());
        let mut batch = empty_batch();
        let Some(selection) = self.selections.first_mut() else { return Ok(batch) };
        let id = &selection.listed.id;
        let shown = match approvals.present_as(id, self.options.category) {
            Ok(shown) => shown,
            Err(refusal) => {
                self.outcomes.leave_out(id, refusal);
                return Ok(batch);
            }
        };
        selection.presentation = shown.presentation.clone();
        let wanted = selection.scope.unwrap_or(shown.presentation.default_scope());
        let (choice, note) = shown.choose(wanted)?;
        batch.releases = approvals.would_release(id, &choice.scope)?;
        let opened = BatchRequest { choice: choice.clone(), note, shown };

        let mut closing = vec![self.outcomes.left_out_so_far()];
        closing.extend(screen.signing(&opened, &batch.releases));
        let gap = if self.has_chosen { "\n" } else { "" };
        say(&format!("{gap}{}", screen.request_at_prompt(&selection.presentation, closing)))?;
        batch.requests.push(opened);
        Ok(batch)
    }

    /// Shows each request, and opens for signing those that are still as they were shown.
    fn show_several(&mut self) -> Result<Batch> {
        let (screen, total) = (self.screen(), self.selections.len());
        for (index, selection) in self.selections.iter_mut().enumerate() {
            if !std::mem::replace(&mut selection.has_been_shown, true) {
                say(&screen.request_heading(index, total, &selection.listed))?;
                say(&screen.request(&selection.presentation))?;
            }
        }
        let batch = self.open_several()?;
        if !batch.requests.is_empty() {
            let each_time = |request: &BatchRequest| {
                self.selection(request.id()).is_some_and(|selection| selection.listed.each_time)
            };
            let left_out = self.outcomes.left_out_so_far();
            say(&screen.batch(&batch.requests, each_time, &batch.releases, left_out))?;
        }
        Ok(batch)
    }

    fn open_several(&mut self) -> Result<Batch> {
        let mut batch = empty_batch();
        for same_scope in self.selections.chunk_by(|a, b| a.scope == b.scope) {
            let shown = |it: &Selection| Selected {
                id: it.listed.id.clone(),
                digest: it.presentation.digest(),
            };
            let selected: Vec<_> = same_scope.iter().map(shown).collect();
            let opened = self.control.approvals.open_batch(&selected, same_scope[0].scope)?;
            batch.requests.extend(opened.requests);
            batch.left_out.extend(opened.left_out);
            batch.releases.extend(opened.releases);
        }
        for (id, refusal) in batch.left_out.drain(..) {
            self.selections.retain(|selection| selection.listed.id != id);
            self.outcomes.leave_out(&id, refusal);
        }
        let mut named = std::collections::BTreeSet::new();
        batch.releases.retain(|it| self.selection(&it.id).is_none() && named.insert(it.id.clone()));
        Ok(batch)
    }

    fn selection(&self, id: &ApprovalId) -> Option<&Selection> {
        self.selections.iter().find(|selection| selection.listed.id == *id)
    }

    /// Returns no signer if the person asks for the other choices instead.
    fn unlock(&self) -> Result<Option<Signer>> {
        const PROMPT: &str = "Your passphrase, to sign (or Tab for other choices): ";
        while let Some(passphrase) = ask_passphrase_or_tab(PROMPT)? {
            match self.control.key.unlock(Channel::Cli, &passphrase) {
                Err(refusal) if refusal.reason == Reason::PassphraseWrong && self.has_chosen => {
                    say(&refusal.to_string())?;
                }
                signer => return signer.map(Some),
            }
        }
        Ok(None)
    }

    /// Signs each request. One that was shown too long ago is selected again, to be shown afresh.
    fn sign(&mut self, signer: &Signer, batch: &Batch) -> Result<()> {
        let outcomes = self.control.approvals.approve_batch(signer, batch);
        let mut too_late = Vec::new();
        for ((id, outcome), request) in outcomes.into_iter().zip(&batch.requests) {
            match outcome {
                Outcome::Approved(admission) => {
                    self.outcomes.approved(&id, request.choice.kind, &admission);
                    if let Some(category) = self.options.category {
                        self.outcomes.tell(&format!("Its tool is classified as {category}."));
                    }
                }
                Outcome::Released => self.outcomes.released(&id),
                Outcome::Refused(refusal) if refusal.reason == Reason::PresentationExpired => {
                    too_late.push((self.selection(&id).and_then(|it| it.scope), id, request));
                }
                Outcome::Refused(refusal) => self.outcomes.leave_out(&id, refusal),
            }
        }
        self.selections.clear();
        for (scope, id, request) in too_late {
            let (reason, good_for) = (Reason::PresentationExpired, request.shown.good_for);
            say(&format!(
                "{id} was not signed ({reason}): it was shown over {good_for} ago.\nHere it is again.\n"
            ))?;
            self.select(&id, scope);
        }
        Ok(())
    }

    fn offer_choices(&mut self) -> Result<()> {
        self.has_chosen = true;
        let requests: Vec<_> = self.selections.iter().map(|it| &it.presentation).collect();
        let menu = match requests[..] {
            [request] => Menu::for_one(self.control, request, &[Answer::Deny, Answer::ReadAll]),
            _ => Menu::for_several(&requests),
        };
        say(&menu.rows(&self.screen()).concat().join("\n"))?;
        match menu.ask()? {
            Answer::Scope(kind) => self.selections.iter_mut().for_each(|it| it.scope = Some(kind)),
            Answer::Deny => {
                let ids: Vec<_> = self.selections.drain(..).map(|it| it.listed.id).collect();
                self.deny(&ids)?;
            }
            Answer::ReadAll => read_in_full(&requests)?,
            _ => self.decide_one_by_one()?,
        }
        Ok(())
    }
}

fn empty_batch() -> Batch {
    Batch { requests: Vec::new(), left_out: Vec::new(), releases: Vec::new() }
}

/// Pages through requests with nothing shortened, and with the unchanged rest of each file.
fn read_in_full(requests: &[&Presentation]) -> Result<()> {
    let screen = Screen::of(&io::stderr(), true);
    let texts: Vec<_> = requests.iter().map(|request| screen.request(request)).collect();
    page(&texts.join("\n\n"), screen.height)
}
