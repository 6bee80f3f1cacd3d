//! The plain terminal prompt.

mod approve;
mod batch;
mod content;
mod deny;
mod input;
mod menu;
mod outcomes;
mod readsets;
mod render;
mod request;
mod scopes;
mod summary;
mod wrap;

use std::io::{self, IsTerminal, Write};

use countersign_consent::signed::Channel;
use countersign_consent::{Reason, Result, ensure};
use countersign_control::{Control, Signer};

pub use approve::{ApproveOptions, Requests, approve};
pub use deny::{deny, deny_all};
pub(crate) use input::{MAX_PASSPHRASE_BYTES, terminal_error};
pub use input::{
    ask_key, ask_new_passphrase, ask_passphrase, ask_passphrase_after_work, ask_secret,
};
pub use readsets::approve_set;
pub use render::{Screen, shorten};
pub(crate) use render::{colour_of, shorten_middle};
pub(crate) use wrap::exact as wrap_exactly;
pub use wrap::wrap;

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
