//! Classifying a server's tools at the terminal: one screen to correct them on, and one passphrase.

pub(crate) mod draw;
pub(crate) mod state;

use std::io;
use std::time::Duration;

use countersign_consent::{Reason, Result};
use countersign_control::classifications::{
    ClassificationDraft, Classified, GrantChoice, ServerTools,
};
use countersign_control::{Control, Signer};
use crossterm::style::Color;

use crate::review::tty::Tty;
use crate::terminal::{Screen, colour_of, say, unlock};
use state::{Editor, Ending};

/// How often the screen looks for a signal while no key is pressed.
const TICK: Duration = Duration::from_millis(350);

/// Lets the person correct every tool, and choose the grant. Nothing is signed here.
pub fn edit(
    control: &Control,
    server: ServerTools,
    grant: GrantChoice,
) -> Result<(ServerTools, GrantChoice)> {
    let lasts = control.snapshots.current()?.settings.grant_ttl;
    let (mut editor, mut tty) = (Editor::new(server, grant, lasts), Tty::enter()?);
    while editor.ending.is_none() && !tty.was_signalled() {
        tty.draw(|frame| draw::screen(frame, &mut editor))?;
        tty.next_event(TICK)?.into_iter().for_each(|event| editor.handle(event));
    }
    match editor.ending {
        Some(Ending::Sign) => Ok((editor.server, editor.grant)),
        Some(Ending::Quit) | None => {
            Err(Reason::Abandoned.because("nothing was signed or changed."))
        }
    }
}

/// Shows the tools whose classification would change, and the grant, and signs them with one passphrase.
/// With `asks_again`, a mistyped passphrase does not cost the person their corrections.
pub fn sign(
    control: &Control,
    server: &ServerTools,
    grant: GrantChoice,
    asks_again: bool,
) -> Result<Classified> {
    control.classifications.check(&server.changes())?;
    let draft = control.classifications.draft(server, grant)?;
    if draft.is_empty() {
        return Ok(Classified::default());
    }
    show(&draft)?;
    control.classifications.sign(&ask(control, asks_again)?, &draft)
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

fn show(draft: &ClassificationDraft) -> Result<()> {
    let screen = Screen::of(&io::stderr(), true);
    for tool in &draft.tools {
        tool.change.iter().try_for_each(|diff| say(&screen.diff(diff)))?;
        say(&screen.bold(&tool.name))?;
        for effect in &tool.effects {
            let (word, rest) = effect.split_once(' ').unwrap_or((effect, ""));
            say(&screen.row(word, word.parse().ok().map(colour_of), rest))?;
        }
        tool.replaced
            .iter()
            .try_for_each(|old| say(&screen.row("was", Some(Color::Yellow), old)))?;
    }
    say("")?;
    draft.rows.iter().try_for_each(|(label, text)| {
        say(&screen.row(label, (*label == "changed").then_some(Color::Yellow), text))
    })
}
