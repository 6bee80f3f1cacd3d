//! The Grants tab: the grants in force, and the approvals that have not been used yet.

use countersign_consent::Result;
use countersign_consent::ids::{ApprovalId, Id};
use countersign_consent::text::listed;
use countersign_control::{GrantListing, UnusedApproval};
use crossterm::event::KeyCode;

use super::list::Row;
use super::revocable::RevocableList;
use super::table;
use super::text::{BOLD, CAUTION, PLAIN, centred};
use super::view::{Body, Context, Footer, Mode, View};

#[derive(Default)]
pub(super) struct Grants {
    rows: RevocableList,
}

impl View for Grants {
    fn entered(&mut self) {
        *self = Self::default();
    }

    fn reload(&mut self, context: &mut Context) -> Result<()> {
        let grants = &context.control.grants;
        let mut rows: Vec<_> = grants.list()?.iter().map(grant).collect();
        rows.extend(grants.unused_approvals()?.iter().map(approval));
        self.rows.reload(rows, context);
        Ok(())
    }

    fn body(&mut self, width: usize, height: usize) -> Body {
        if self.rows.list.rows.is_empty() {
            let words = ["No grant is in force.", "Signing for a session, or wider, makes one."];
            return centred(words, BOLD, width, height).into();
        }
        let headings = ["KIND", "SERVERS", "USES", "ENDS", "ALLOWS"];
        table::lines(&mut self.rows.list, &headings, "grants", width, height).into()
    }

    fn footer(&self, width: usize) -> Footer {
        let question = |id: &str| {
            if id.starts_with(ApprovalId::PREFIX) {
                format!("Revoke {id}? Its call has not run, and will ask again.")
            } else {
                format!("Revoke {id}? The calls that it covers will ask again.")
            }
        };
        self.rows.footer(&[("x", "revoke")], question, width)
    }

    fn mode(&self) -> Mode {
        self.rows.mode()
    }

    fn press(&mut self, key: KeyCode, context: &mut Context) {
        self.rows.press(key, context, "Revoked", |control, id| control.grants.revoke(id));
    }
}

fn grant(grant: &GrantListing) -> Row {
    let left = grant.seconds_left.map(|left| format!("in {}", left.roughly()));
    Row::new(&grant.id)
        .cell(grant.kind, PLAIN)
        .cell(grant.servers_label(), PLAIN)
        .cell(grant.uses_label(), PLAIN)
        .cell(left.as_deref().unwrap_or("with session"), PLAIN)
        .cell(grant.allows.join("; "), PLAIN)
        .details(
            "servers",
            [if grant.run.is_some() { "any".into() } else { listed(&grant.servers) }],
        )
        .details("run", grant.run.iter().map(|_| "Revoking this grant ends the run."))
        .details("actor", [grant.actor_label()])
        .details("session", [grant.session.as_ref().map_or("every session", |id| id.as_str())])
        .details("ends", [&grant.ends])
        .details("allows", &grant.allows)
}

fn approval(approval: &UnusedApproval) -> Row {
    let request = &approval.listed;
    let stays = |id| format!("{id} was signed with it, and stays unless you revoke that too.");
    Row::new(&request.id)
        .cell("approval", CAUTION)
        .cell(&request.server, PLAIN)
        .cell("0 of 1", PLAIN)
        .cell(format!("in {}", approval.seconds_left.roughly()), PLAIN)
        .escaped_cell(request.action(), PLAIN)
        .details("unused", ["You approved this call, and the agent has not made it yet."])
        .details("actor", [&request.actor])
        .details("session", [&request.session])
        .details("call", [format!("{} on {}", request.tool, request.server)])
        .details("resource", &request.resource)
        .details("grant", approval.grant.iter().map(stays))
}
