//! The terminal's side of pairing. Software can make a passkey too, so the person confirms it here.

use std::time::Duration;

use countersign_consent::{Reason, Result, ensure};
use countersign_control::Control;
use countersign_control::devices::{Invitation, Origin};
use countersign_disk::pages::Pages;
use qrcode::render::unicode::Dense1x2;
use qrcode::{EcLevel, QrCode};

use super::error::failed;
use crate::terminal::{say, unlock};

const POLL_INTERVAL: Duration = Duration::from_millis(400);

/// Prints a pairing link, waits for a passkey, and pairs it. The new device has no rule yet.
pub fn pair(control: &Control, name: &str, origin: Origin) -> Result<()> {
    if let Some(port) = origin.local_port() {
        let advice = format!(
            "no page is running at {origin}. Start `countersign web` in another terminal, or say \
             where it runs with --origin."
        );
        // Whatever else may listen there must not be given the link.
        ensure!(Pages::of(control.home()).holds(port), Reason::OriginRefused, advice);
    }
    let place = match origin.local_port() {
        Some(_) => "in this computer's browser".to_owned(),
        None => format!("on the phone, while `countersign web --origin {origin}` runs"),
    };
    let invitation = control.pairings.invite(name, origin)?;
    let link = invitation.link();
    say(&format!(
        "Open the link {place}. It works once, for {}:\n  {link}\n",
        Invitation::GOOD_FOR
    ))?;
    // Print the QR code last, so that all of it is visible in a 24-row terminal.
    say(&qr_code(&link)?)?;
    let enrolment = loop {
        match invitation.answer()? {
            Some(enrolment) => break enrolment,
            None => std::thread::sleep(POLL_INTERVAL),
        }
    };
    say(&format!(
        "A passkey has answered, with the code {}.\nGo on only if your device shows the same code. \
         If it does not, press Escape.",
        enrolment.code
    ))?;
    loop {
        match unlock(control, &format!("pair `{name}`")) {
            // Ask again, because restarting the pairing would leave an unused passkey on the
            // device.
            Err(refusal) if refusal.reason == Reason::PassphraseWrong => say(&refusal.to_string())?,
            signer => return control.devices.pair(&signer?, &enrolment),
        }
    }
}

/// Drawn in white on black whatever the terminal's own colours are, so that it is never inverted.
fn qr_code(link: &str) -> Result<String> {
    let code = QrCode::with_error_correction_level(link, EcLevel::L).map_err(failed)?;
    let mut renderer = code.render::<Dense1x2>();
    let drawn = renderer.dark_color(Dense1x2::Light).light_color(Dense1x2::Dark).build();
    if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
        return Ok(drawn);
    }
    Ok(drawn.lines().map(|line| format!("\x1b[97;40m{line}\x1b[0m\n")).collect())
}
