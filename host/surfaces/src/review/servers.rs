//! The Servers tab's first screen: each server, with how many of its tools are unknown.

mod correcting;
mod signing;

use countersign_consent::Result;
use countersign_control::classifications::ServerListing;
use crossterm::event::KeyCode::{self, Char, Enter};

use super::keys::distance;
use super::list::{List, Row};
use super::stack::{Next, Screen};
use super::table::{self, PAGE};
use super::text::{BOLD, CAUTION, PLAIN, centred};
use super::view::{Body, Context, Footer};
use correcting::Correcting;

#[derive(Default)]
pub(super) struct Servers {
    servers: Vec<ServerListing>,
    list: List,
}

impl Servers {
    /// The selected server, if it has a tool to classify.
    fn classifiable(&self) -> Option<&ServerListing> {
        let selected = self.servers.get(self.list.position()?);
        selected.filter(|server| server.can_be_classified())
    }
}

fn row(server: &ServerListing) -> Row {
    Row::new(&server.name)
        .cell(&server.name, PLAIN)
        .cell(server.tools_sentence(), if server.needs_attention() { CAUTION } else { PLAIN })
        .details("tools", [server.tools_sentence()])
        .details("program", Some(&server.program).filter(|it| !it.is_empty()))
}

impl Screen for Servers {
    fn reload(&mut self, context: &mut Context) -> Result<Next> {
        self.servers = context.control.classifications.servers()?;
        self.list.reload(self.servers.iter().map(row).collect());
        Ok(Next::Stay)
    }

    fn body(&mut self, width: usize, height: usize) -> Body {
        if self.servers.is_empty() {
            let words =
                ["No server has run yet.", "One appears here once an agent has started it."];
            return centred(words, BOLD, width, height).into();
        }
        let command = format!("classify {}", self.list.selected.as_deref().unwrap_or("SERVER"));
        table::lines(&mut self.list, &["SERVER", "TOOLS"], &command, width, height).into()
    }

    fn footer(&self, _: usize) -> Footer {
        match self.classifiable() {
            Some(_) => Footer::hints(&[("c", "classify its tools"), ("↑↓", "select")]),
            None if self.servers.is_empty() => Footer::default(),
            None => Footer::hints(&[("↑↓", "select")]),
        }
    }

    fn press(&mut self, key: KeyCode, _: &mut Context) -> Next {
        if let (Char('c') | Enter, Some(server)) = (key, self.classifiable()) {
            return Correcting::open(server.name.clone());
        }
        distance(key, PAGE).into_iter().for_each(|by| self.list.step(by));
        Next::Stay
    }
}
