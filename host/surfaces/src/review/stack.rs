//! A tab that is a stack of screens. A key opens the next screen, and Esc goes back.

use countersign_consent::Result;
use countersign_control::{Control, Signer};
use crossterm::event::KeyCode;
use ratatui::style::Stylize;

use super::view::{Body, Context, Footer, Mode, View};

/// As [`View`], but it says where to go next.
pub(super) trait Screen {
    fn reload(&mut self, _context: &mut Context) -> Result<Next> {
        Ok(Next::Stay)
    }

    fn body(&mut self, width: usize, height: usize) -> Body;

    fn footer(&self, width: usize) -> Footer;

    fn mode(&self) -> Mode {
        Mode::Browsing
    }

    fn press(&mut self, key: KeyCode, context: &mut Context) -> Next;

    fn sign(&mut self, _signer: &Signer, _context: &mut Context) -> Next {
        Next::Stay
    }
}

pub(super) enum Next {
    Stay,
    Back,
    /// Back to the tab's first screen.
    First,
    Open(Box<dyn Screen>),
    Replace(Box<dyn Screen>),
    /// Slow work, with the words that are shown while it is done.
    After(&'static str, Work),
}

type Work = Box<dyn FnOnce(&Control) -> Result<Next>>;

impl Next {
    pub(super) fn open(screen: impl Screen + 'static) -> Self {
        Self::Open(Box::new(screen))
    }

    pub(super) fn replace(screen: impl Screen + 'static) -> Self {
        Self::Replace(Box::new(screen))
    }

    pub(super) fn after(
        words: &'static str,
        work: impl FnOnce(&Control) -> Result<Self> + 'static,
    ) -> Self {
        Self::After(words, Box::new(work))
    }
}

pub(super) struct Stack {
    first: Box<dyn Screen>,
    above: Vec<Box<dyn Screen>>,
    due: Option<(&'static str, Work)>,
}

impl Stack {
    pub(super) fn of(first: impl Screen + 'static) -> Box<Self> {
        Box::new(Self { first: Box::new(first), above: Vec::new(), due: None })
    }

    fn top(&self) -> &dyn Screen {
        &**self.above.last().unwrap_or(&self.first)
    }

    fn top_mut(&mut self) -> &mut dyn Screen {
        &mut **self.above.last_mut().unwrap_or(&mut self.first)
    }

    fn go(&mut self, next: Next) {
        match next {
            Next::Stay => {}
            Next::Back => drop(self.above.pop()),
            Next::First => self.above.clear(),
            Next::Open(screen) => self.above.push(screen),
            Next::Replace(screen) => {
                self.above.pop();
                self.above.push(screen);
            }
            Next::After(words, work) => self.due = Some((words, work)),
        }
    }
}

impl View for Stack {
    fn reload(&mut self, context: &mut Context) -> Result<()> {
        loop {
            match self.top_mut().reload(context)? {
                Next::Stay => return Ok(()),
                next => self.go(next),
            }
        }
    }

    fn body(&mut self, width: usize, height: usize) -> Body {
        self.top_mut().body(width, height)
    }

    fn footer(&self, width: usize) -> Footer {
        match &self.due {
            Some((words, _)) => Footer { lines: vec![words.dim().into()], ..Footer::default() },
            None => self.top().footer(width),
        }
    }

    fn mode(&self) -> Mode {
        if self.due.is_some() { Mode::Asking } else { self.top().mode() }
    }

    fn press(&mut self, key: KeyCode, context: &mut Context) {
        if self.due.is_some() {
            return;
        }
        let next = self.top_mut().press(key, context);
        if !matches!(next, Next::Stay) {
            self.go(next);
            // A failure is reported by the next regular reload.
            let _ = self.reload(context);
        }
    }

    fn work(&mut self, context: &mut Context) -> bool {
        let Some((_, work)) = self.due.take() else { return false };
        match work(context.control) {
            Ok(next) => self.go(next),
            // The person may have begun to type a passphrase for the screen that did not come.
            Err(refusal) => {
                context.feedback.warn(refusal);
                context.feedback.interrupt();
            }
        }
        if self.mode() != Mode::Browsing {
            context.feedback.ignore_keys();
        }
        true
    }

    fn sign(&mut self, signer: &Signer, context: &mut Context) {
        let next = self.top_mut().sign(signer, context);
        self.go(next);
    }
}
