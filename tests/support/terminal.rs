//! A person's terminal: a real pty of 80 by 24, and what it shows.

use std::io::{Read, Write};
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use pty_process::Size;
use pty_process::blocking::Pty;

use super::{Ran, eventually};

pub struct Terminal {
    child: Child,
    pty: Arc<Pty>,
    seen: Arc<Mutex<Seen>>,
    reader: JoinHandle<()>,
    /// How much had been written when the last prompt was answered.
    answered_at: usize,
}

struct Seen {
    bytes: Vec<u8>,
    screen: vt100::Parser,
}

impl Terminal {
    pub fn start(command: &Command) -> Self {
        Self::start_as(command, None)
    }

    /// Under another user and group of this number, which takes root.
    pub fn start_as(command: &Command, user: Option<u32>) -> Self {
        let (pty, pts) = pty_process::blocking::open().unwrap();
        pty.resize(Size::new(24, 80)).unwrap();
        let mut spawner =
            pty_process::blocking::Command::new(command.get_program()).args(command.get_args());
        spawner =
            spawner.env("TERM", "xterm-256color").current_dir(command.get_current_dir().unwrap());
        if let Some(user) = user {
            spawner = spawner.uid(user).gid(user);
        }
        for (name, value) in command.get_envs() {
            spawner = match value {
                Some(value) => spawner.env(name, value),
                None => spawner.env_remove(name),
            };
        }
        let (child, pty) = (spawner.spawn(pts).unwrap(), Arc::new(pty));
        let seen =
            Arc::new(Mutex::new(Seen { bytes: Vec::new(), screen: vt100::Parser::new(24, 80, 0) }));
        let (source, sink) = (pty.clone(), seen.clone());
        let reader = std::thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(length @ 1..) = (&*source).read(&mut buffer) {
                let mut seen = sink.lock().unwrap();
                seen.bytes.extend(&buffer[..length]);
                seen.screen.process(&buffer[..length]);
            }
        });
        Self { child, pty, seen, reader, answered_at: 0 }
    }

    /// Everything that was written to it, escape sequences and all.
    pub fn transcript(&self) -> String {
        String::from_utf8_lossy(&self.seen.lock().unwrap().bytes).into_owned()
    }

    /// What was written after the line of the last passphrase prompt. If there was none, everything.
    pub fn since_answer(&self) -> String {
        let all = self.transcript();
        if self.answered_at == 0 {
            return all;
        }
        all[self.answered_at..].split_once('\n').unwrap_or_default().1.to_owned()
    }

    /// What is in view.
    pub fn screen(&self) -> String {
        self.seen.lock().unwrap().screen.screen().contents()
    }

    pub fn resize(&self, rows: u16, columns: u16) {
        self.seen.lock().unwrap().screen.screen_mut().set_size(rows, columns);
        self.pty.resize(Size::new(rows, columns)).unwrap();
    }

    /// What is in view, with its colours and the terminal's modes.
    pub fn display(&self) -> vt100::Screen {
        self.seen.lock().unwrap().screen.screen().clone()
    }

    pub fn process_id(&self) -> u32 {
        self.child.id()
    }

    /// Whether every program has let go of it.
    pub fn has_ended(&self) -> bool {
        self.reader.is_finished()
    }

    pub fn press(&mut self, keys: &str) {
        (&*self.pty).write_all(keys.as_bytes()).unwrap();
    }

    /// Waits until this is in view, and returns the screen.
    #[track_caller]
    pub fn sees(&self, text: &str) -> String {
        let (screen, _) = eventually(&format!("{text:?} on the screen"), || {
            let (ended, screen) = (self.reader.is_finished(), self.screen());
            (ended || screen.contains(text)).then_some((screen, ended))
        });
        super::assert_has(&screen, text);
        screen
    }

    /// Waits for a new passphrase prompt: an unfinished last line with that word. False if it ends first.
    pub fn prompts(&self) -> bool {
        eventually("a passphrase prompt", || {
            let (ended, all) = (self.reader.is_finished(), self.transcript());
            let last_line = all.rsplit('\n').next().unwrap_or_default();
            let asks = all.len() > self.answered_at
                && last_line.contains("passphrase")
                && last_line.ends_with(": ");
            if asks { Some(true) } else { ended.then_some(false) }
        })
    }

    /// Types a line at the next passphrase prompt, if one comes.
    pub fn answer(&mut self, passphrase: &str) {
        if self.prompts() {
            self.answered_at = self.transcript().len();
            self.press(&format!("{passphrase}\r"));
        }
    }

    pub fn answering(mut self, passphrases: &[&str]) -> Ran {
        passphrases.iter().for_each(|passphrase| self.answer(passphrase));
        self.finish()
    }

    pub fn finish(&mut self) -> Ran {
        assert!(!self.prompts(), "it asks for one more passphrase:\n{}", self.screen());
        let code = self.child.wait().unwrap().code();
        Ran { code, out: self.transcript(), err: self.transcript() }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
