//! Classifying a server's tools at the terminal: one screen to correct them on, and one passphrase.

mod draw;
mod state;

use std::io;
use std::time::Duration;

use countersign_consent::ids::GrantId;
use countersign_consent::text::{count, visible};
use countersign_consent::{Reason, Result};
use countersign_control::classifications::{GrantChoice, ServerTools};
use countersign_control::{Control, GrantDraft, Signer};
use crossterm::style::Color;

use crate::review::tty::Tty;
use crate::terminal::{Screen, colour_of, say, unlock};
use draw::tally;
use state::{Editor, Ending};

/// How often the screen looks for a signal while no key is pressed.
const TICK: Duration = Duration::from_millis(350);

/// Lets the person correct every tool, and choose the grant. Nothing is signed here.
pub fn edit(
    control: &Control,
    server: &mut ServerTools,
    grant: GrantChoice,
) -> Result<GrantChoice> {
    let lasts = control.snapshots.current()?.settings.grant_ttl;
    let (mut editor, mut tty) = (Editor::new(server, grant, lasts), Tty::enter()?);
    while editor.ending.is_none() && !tty.was_signalled() {
        tty.draw(|frame| draw::screen(frame, &mut editor))?;
        tty.next_event(TICK)?.into_iter().for_each(|event| editor.handle(event));
    }
    match editor.ending {
        Some(Ending::Sign) => Ok(editor.grant),
        Some(Ending::Quit) | None => {
            Err(Reason::Abandoned.because("nothing was signed or changed."))
        }
    }
}

/// What came of [`sign`].
pub struct Signed {
    pub tools: usize,
    /// The grant, and how many waiting requests it covers.
    pub grant: Option<(GrantId, usize)>,
}

/// Shows the tools whose classification would change, and the grant, and signs them with one passphrase.
/// With `asks_again`, a mistyped passphrase does not cost the person their corrections.
pub fn sign(
    control: &Control,
    server: &ServerTools,
    grant: GrantChoice,
    asks_again: bool,
) -> Result<Signed> {
    let changes = server.changes();
    control.classifications.check(&changes)?;
    let grant = server.grant(grant).map(|request| control.grants.draft(&request)).transpose()?;
    if changes.is_empty() && grant.is_none() {
        return Ok(Signed { tools: 0, grant: None });
    }
    show(server, grant.as_ref())?;
    let signer = ask(control, asks_again)?;
    control.classifications.sign(&signer, &changes)?;
    let granted = grant.map(|draft| control.grants.sign(&signer, &draft.terms)).transpose();
    let grant = granted.map_err(|refusal| {
        let what = "the tools are classified, but the grant was not made";
        refusal.reason.because(format!("{what}: {}", refusal.detail))
    })?;
    Ok(Signed { tools: changes.len(), grant })
}

fn ask(control: &Control, asks_again: bool) -> Result<Signer> {
    loop {
        match unlock(control, "sign this") {
            Err(refusal) if asks_again && refusal.reason == Reason::PassphraseWrong => {
                say(&format!("That was wrong, and {}", refusal.detail))?;
            }
            unlocked => return unlocked,
        }
    }
}

fn show(server: &ServerTools, grant: Option<&GrantDraft>) -> Result<()> {
    let screen = Screen::of(&io::stderr(), true);
    let changed: Vec<_> = server.tools.iter().filter(|tool| tool.is_change()).collect();
    for tool in &changed {
        tool.change.iter().try_for_each(|diff| say(&screen.diff(&diff.shown(None))))?;
        say(&screen.bold(&visible(&tool.name)))?;
        for effect in tool.effects() {
            let (word, rest) = effect.split_once(' ').unwrap_or((&effect, ""));
            say(&screen.row(word, word.parse().ok().map(colour_of), rest))?;
        }
        tool.replaced()
            .iter()
            .try_for_each(|old| say(&screen.row("was", Some(Color::Yellow), old)))?;
    }
    say("")?;
    say(&screen.row("server", None, &server.program_text()))?;
    if !changed.is_empty() {
        let tools = format!("{}: {}", count(changed.len(), "tool"), tally(changed.iter().copied()));
        say(&screen.row("classify", None, &tools))?;
    }
    if let altered @ 1.. = changed.iter().filter(|tool| tool.change.is_some()).count() {
        let text =
            format!("the server has changed {}, as shown above", count(altered, "definition"));
        say(&screen.row("changed", Some(Color::Yellow), &text))?;
    }
    let Some(GrantDraft { terms, notes, .. }) = grant else { return Ok(()) };
    say(&screen.row("grant", None, &format!("without asking, agents may {}", terms.sentence())))?;
    notes.iter().try_for_each(|note| say(&screen.row("note", None, note)))
}
