//! The terms that were signed for a run.

use countersign_consent::Result;
use countersign_control::runs::RunListing;
use crossterm::event::KeyCode;
use ratatui::style::Stylize;
use ratatui::text::Line;

use crate::review::scroll::Scroll;
use crate::review::stack::{Next, Screen};
use crate::review::text::{BOLD, beside, paragraph, wrap};
use crate::review::view::{Body, Context, Footer};

/// The width of the longest label, with the gap after it.
const INDENT: usize = 14;

pub(super) struct Terms {
    run: RunListing,
    scroll: Scroll,
}

impl Terms {
    pub(super) fn of(run: RunListing) -> Self {
        Self { run, scroll: Scroll::default() }
    }
}

/// Brings a screen's run up to date, or leaves the screen if the run has ended.
pub(super) fn follow(run: &mut RunListing, context: &mut Context) -> Result<Next> {
    let Some(now) = context.control.runs.list()?.into_iter().find(|it| it.id == run.id) else {
        context.feedback.warn("The run has ended.");
        context.feedback.ignore_keys();
        return Ok(Next::Back);
    };
    *run = now;
    Ok(Next::Stay)
}

impl Screen for Terms {
    fn reload(&mut self, context: &mut Context) -> Result<Next> {
        follow(&mut self.run, context)
    }

    fn body(&mut self, width: usize, height: usize) -> Body {
        let RunListing { actor, program, project, time_left, terms, .. } = &self.run;
        let title = format!("{program} runs in {project} as {actor}, with {time_left} left");
        let mut lines = paragraph(&title, BOLD, width);
        lines.push(Line::default());
        for (label, text) in terms {
            lines.extend(beside(
                label.as_str().dim(),
                INDENT,
                wrap(text, width.saturating_sub(INDENT)),
            ));
        }
        self.scroll.window(&lines, height)
    }

    fn footer(&self, _: usize) -> Footer {
        let title = format!("Signed as {}", self.run.id);
        Footer { title, ..Footer::hints(&[("Esc", "back"), ("↑↓", "scroll")]) }
    }

    fn press(&mut self, key: KeyCode, _: &mut Context) -> Next {
        self.scroll.press(key);
        if key == KeyCode::Esc { Next::Back } else { Next::Stay }
    }
}
