//! The Sessions tab.

use countersign_consent::Result;
use countersign_control::SessionListing;
use crossterm::event::KeyCode;

use super::list::Row;
use super::revocable::RevocableList;
use super::table;
use super::text::{BOLD, PLAIN, centred};
use super::view::{Body, Context, Footer, Mode, View};

#[derive(Default)]
pub(super) struct Sessions {
    rows: RevocableList,
}

impl View for Sessions {
    fn entered(&mut self) {
        *self = Self::default();
    }

    fn reload(&mut self, context: &mut Context) -> Result<()> {
        let rows = context.control.sessions.list()?.iter().map(session).collect();
        self.rows.reload(rows, context);
        Ok(())
    }

    fn body(&mut self, width: usize, height: usize) -> Body {
        if self.rows.list.rows.is_empty() {
            let words = ["No session is open.", "One opens when an agent connects."];
            return centred(words, BOLD, width, height).into();
        }
        let headings = ["ACTOR", "HELD BY", "AGE", "IDLE", "ID"];
        table::lines(&mut self.rows.list, &headings, "session list", width, height).into()
    }

    fn footer(&self, width: usize) -> Footer {
        let question = |id: &str| format!("Close {id}, with its grants, requests and delegates?");
        self.rows.footer(&[("x", "close")], question, width)
    }

    fn mode(&self) -> Mode {
        self.rows.mode()
    }

    fn press(&mut self, key: KeyCode, context: &mut Context) {
        self.rows.press(key, context, "Closed", |control, id| control.sessions.close(id).map(drop));
    }
}

fn session(session: &SessionListing) -> Row {
    let holders = if session.shared {
        "Hosts join it with its token."
    } else {
        "It belongs to one host, and ends with it."
    };
    Row::new(&session.id)
        .cell(&session.actor, PLAIN)
        .cell(if session.shared { "a token" } else { "one host" }, PLAIN)
        .cell(session.age_seconds.roughly(), PLAIN)
        .cell(session.idle_seconds.roughly(), PLAIN)
        .cell(&session.id, PLAIN)
        .details("actor", [&session.actor])
        .details("held", [holders])
        .details("parent", &session.parent)
        .details("read", [session.history.summary()])
}
