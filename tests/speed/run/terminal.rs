//! Timing a script by when its marks appear on a terminal.

use std::io::{Read, Write};
use std::time::{Duration, Instant};

use pty_process::Size;
use pty_process::blocking::{Command, Pty};

use crate::Result;

const BEGIN: &str = "mark-begin";
const END: &str = "mark-end";

pub(super) struct Timing {
    /// From the launch until the passphrase was asked for. It is zero if it never was.
    pub(super) before_prompt: Duration,
    /// From then until the script began.
    pub(super) after_prompt: Duration,
    /// How long the script took.
    pub(super) work: Duration,
    /// From the script's end until the launched program's.
    pub(super) exit: Duration,
}

impl Timing {
    pub(super) fn start(&self) -> Duration {
        self.before_prompt + self.after_prompt
    }
}

/// The script between two marks. They are printed in halves, since the terms show the script itself.
pub(super) fn marked(script: &str) -> String {
    format!("printf 'mark-%s\\n' begin && {script} && printf 'mark-%s\\n' end")
}

/// Launches a command that runs a [`marked`] script, and types the passphrase at once if it asks.
pub(super) fn time(command: Command, passphrase: Option<&str>) -> Result<Timing> {
    let (pty, pts) = pty_process::blocking::open()?;
    pty.resize(Size::new(50, 120))?;
    let launched = Instant::now();
    let mut child = command.spawn(pts)?;
    let mut screen = Screen { pty, text: String::new() };

    let mut asked = launched;
    if let Some(passphrase) = passphrase {
        asked = screen.wait_for(is_prompt)?;
        screen.pty.write_all(format!("{passphrase}\r").as_bytes())?;
    }
    let began = screen.wait_for(|text| text.contains(BEGIN))?;
    let ended = screen.wait_for(|text| text.contains(END))?;
    if !child.wait()?.success() {
        return Err(format!("it failed after the script:\n{}", screen.text).into());
    }
    Ok(Timing {
        before_prompt: asked - launched,
        after_prompt: began - asked,
        work: ended - began,
        exit: ended.elapsed(),
    })
}

fn is_prompt(text: &str) -> bool {
    let last_line = text.rsplit('\n').next().unwrap_or_default();
    last_line.contains("passphrase") && last_line.ends_with(": ")
}

struct Screen {
    pty: Pty,
    text: String,
}

impl Screen {
    fn wait_for(&mut self, is_there: impl Fn(&str) -> bool) -> Result<Instant> {
        let mut buffer = [0; 8192];
        while !is_there(&self.text) {
            let Ok(length @ 1..) = self.pty.read(&mut buffer) else {
                return Err(format!("it ended early:\n{}", self.text).into());
            };
            self.text += &String::from_utf8_lossy(&buffer[..length]);
        }
        Ok(Instant::now())
    }
}
