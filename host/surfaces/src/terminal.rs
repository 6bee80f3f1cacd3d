//! The plain terminal prompt.

mod input;
mod readsets;
mod render;

use std::io::{self, IsTerminal, Write};

use countersign_consent::effect::Category;
use countersign_consent::grant::ScopeKind;
use countersign_consent::ids::ApprovalId;
use countersign_consent::presentation::Choice;
use countersign_consent::signed::Channel;
use countersign_consent::{Reason, Result, ensure};
use countersign_control::{Admission, Control, Shown, Signer};

pub(crate) use input::{MAX_PASSPHRASE_BYTES, terminal_error};
pub use input::{
    ask_key, ask_new_passphrase, ask_passphrase, ask_passphrase_after_work, ask_secret,
};
pub use readsets::approve_set;
pub use render::{Screen, shorten};
pub(crate) use render::{colour_of, shorten_middle};

/// Set in an agent's shell, where nothing may be signed.
pub const AGENT_VARIABLE: &str = "COUNTERSIGN_AGENT";

/// Refuses a command that is run in an agent's shell.
pub fn require_not_agent(verb: &str) -> Result<()> {
    ensure!(
        std::env::var_os(AGENT_VARIABLE).is_none(),
        Reason::AgentShell,
        format!(
            "{AGENT_VARIABLE} is set, so a person must run `countersign {verb}` in a terminal of their own."
        )
    );
    Ok(())
}

/// Refuses a command unless it is run at a terminal, and outside an agent's shell.
pub fn require_person(verb: &str) -> Result<()> {
    require_not_agent(verb)?;
    ensure!(
        io::stdin().is_terminal() && io::stderr().is_terminal(),
        Reason::TerminalRequired,
        format!("a person must run `countersign {verb}` in a terminal of their own.")
    );
    Ok(())
}

/// Writes a line to stderr. Callers stop on failure, so that nothing unseen is signed.
pub fn say(text: &str) -> Result<()> {
    // Use a single write, so that a script never mistakes half a line for a prompt.
    let written = io::stderr().write_all(format!("{text}\n").as_bytes());
    written
        .map_err(|error| Reason::TerminalRequired.because(format!("cannot write to it: {error}")))
}

/// Asks for the passphrase and unseals the key.
pub fn unlock(control: &Control, purpose: &str) -> Result<Signer> {
    control.key.unlock(Channel::Cli, &ask_passphrase(&format!("Your passphrase, to {purpose}: "))?)
}

/// Finds the choice for a scope. If that is not offered, returns "once" and a note that says why.
pub fn choose(shown: &Shown, wanted: ScopeKind) -> Result<(&Choice, Option<String>)> {
    let presentation = &shown.presentation;
    let withheld = presentation.withheld.iter().find(|(kind, _)| *kind == wanted);
    let note = withheld
        .map(|(_, why)| format!("\"{wanted}\" is not offered, because {why}. This signs once."));
    let choice = presentation.choice(wanted).or(presentation.choice(ScopeKind::Once));
    Ok((choice.ok_or(Reason::ScopeNotOffered.because("this request offers no scope"))?, note))
}

/// Shows a request and signs it, with its first scope unless another is wanted. Returns the scope that was signed.
/// With a category, the same signature classifies the request's tool.
pub fn approve(
    control: &Control,
    id: &ApprovalId,
    wanted: Option<ScopeKind>,
    category: Option<Category>,
    in_full: bool,
) -> Result<(ScopeKind, Admission)> {
    loop {
        let shown = control.approvals.present_as(id, category)?;
        let (choice, note) = choose(&shown, wanted.unwrap_or(shown.presentation.default_scope()))?;
        let screen = Screen::of(&io::stderr(), in_full);
        say(&screen.request(&shown.presentation))?;
        say(&screen.signing(&shown.presentation, choice, note.as_deref()))?;
        let signer = unlock(control, "sign")?;
        match control.approvals.approve(&signer, &shown, &choice.scope) {
            Err(refusal) if refusal.reason == Reason::PresentationExpired => {
                say(&format!(
                    "\nNothing was signed ({}): it was shown over {} ago. Here it is again.\n",
                    refusal.reason, shown.good_for
                ))?;
            }
            admitted => return admitted.map(|admission| (choice.kind, admission)),
        }
    }
}
