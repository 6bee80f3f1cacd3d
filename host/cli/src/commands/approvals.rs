//! `show`, `approve` and `deny`.

use std::io::{self, IsTerminal};

use clap::error::ErrorKind;
use clap::{ArgGroup, Args};
use countersign_consent::admit::Status;
use countersign_consent::effect::Category;
use countersign_consent::grant::ScopeKind;
use countersign_consent::presentation::Presentation;
use countersign_consent::text::visible;
use countersign_consent::{Digest, Json, Result};
use countersign_control::{Control, Detail, Listed};
use countersign_suggest::CATEGORIES;
use countersign_surfaces::terminal::{self, ApproveOptions, Requests, Screen};
use serde::Serialize;

use super::parsers::one_of;
use crate::output::{self, Format, cell};

#[derive(Args)]
pub(super) struct Show {
    /// The request's id, or a unique prefix of it
    id: String,
    /// Show it as it would be if its unknown tool were classified so
    #[arg(long = "as", value_name = "CATEGORY", value_parser = one_of(&CATEGORIES, Category::word))]
    category: Option<Category>,
    /// Shorten nothing
    #[arg(long)]
    full: bool,
    #[command(flatten)]
    format: Format,
}

/// The output of `show --json`. The optional fields are null once the request has ended.
#[derive(Serialize)]
struct ShowJson<'a> {
    #[serde(flatten)]
    listed: &'a Listed,
    request_hash: Option<Digest>,
    arguments: Option<&'a Json>,
    presentation: Option<&'a Presentation>,
}

impl Show {
    pub(super) fn run(self, control: &Control) -> Result<()> {
        let id = control.approvals.resolve(&self.id)?;
        let in_agent_shell = std::env::var_os(terminal::AGENT_VARIABLE).is_some();
        let Detail { listed, mut open } = if in_agent_shell {
            control.approvals.redacted_detail(&id)?
        } else {
            control.approvals.detail(&id)?
        };
        if let Some(((shown, _), category)) = open.as_mut().zip(self.category) {
            *shown = control.approvals.detail_as(&listed.id, category)?;
        }
        let (presentation, arguments) =
            open.as_ref().map(|(shown, arguments)| (shown, arguments)).unzip();
        if self.format.json {
            let request_hash = presentation.map(|presentation| presentation.request_hash);
            return output::json(&ShowJson {
                listed: &listed,
                request_hash,
                arguments,
                presentation,
            });
        }
        let Listed { id, status, capability, resource, .. } = &listed;
        let Some(presentation) = presentation else {
            let line = format!(
                "{id} ({capability} {}) is {status}. Its arguments are not kept.",
                cell(resource.as_ref())
            );
            return output::print(&visible(&line));
        };
        let screen = Screen::of(&io::stdout(), self.full);
        output::print(&screen.request(presentation))?;
        if *status != Status::Pending {
            return output::print(&format!(
                "\nIt is {status}, and runs when the agent makes the call again."
            ));
        }
        let chosen = self.category.map(|category| format!(" --as {category}")).unwrap_or_default();
        let heading = screen.bold(&format!("countersign approve {id}{chosen} --scope …"));
        output::print(&format!("\n{heading}\n{}", screen.choices(presentation)))?;
        if self.category.is_none() && !presentation.classify_as.is_empty() {
            let heading = screen.bold(&format!("countersign approve {id} --as …"));
            output::print(&format!("\n{heading}\n{}", screen.categories(presentation)))?;
        }
        Ok(())
    }
}

#[derive(Args)]
#[command(group = ArgGroup::new("requests").args(["ids", "all"]))]
// Going through the queue takes a person, so a script that names no request has made a mistake.
#[command(arg_required_else_help = !io::stdin().is_terminal())]
pub(super) struct Approve {
    /// The requests' ids, or unique prefixes of them [default: go through the queue, and choose for each]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Every waiting request, except those that are signed each time
    #[arg(long)]
    all: bool,
    /// once: this call. session: the same effects until the session ends. similar: the grant that is
    /// suggested after several such approvals. wider: reading, creating and updating in the whole
    /// project, or connecting to this site, for hours. lease: in auto mode, the next few reads
    /// [default: once, but session for a connection from a run]
    #[arg(long, requires = "requests", value_parser = one_of(ScopeKind::ALL, ScopeKind::word))]
    scope: Option<ScopeKind>,
    /// Also classify the request's unknown tool, for this call and later ones
    #[arg(long = "as", value_name = "CATEGORY", value_parser = one_of(&CATEGORIES, Category::word))]
    category: Option<Category>,
    /// Shorten nothing
    #[arg(long)]
    full: bool,
}

impl Approve {
    pub(super) fn run(self, control: &Control) -> Result<()> {
        if self.category.is_some() && self.ids.len() != 1 {
            let message =
                "--as takes exactly one request. For several tools, use `countersign classify`.\n";
            clap::Error::raw(ErrorKind::ArgumentConflict, message).exit();
        }
        let requests = match (self.all, &self.ids[..]) {
            (true, _) => Requests::AllButEachTime,
            (false, []) => Requests::Picked,
            (false, prefixes) => Requests::Named(prefixes),
        };
        let options =
            ApproveOptions { scope: self.scope, category: self.category, in_full: self.full };
        terminal::approve(control, requests, &options)
    }
}

#[derive(Args)]
#[command(group = ArgGroup::new("requests").args(["ids", "all"]).required(true))]
pub(super) struct Deny {
    /// The requests' ids, or unique prefixes of them
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Every waiting request
    #[arg(long)]
    all: bool,
    /// What to tell the agent
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

impl Deny {
    pub(super) fn run(self, control: &Control) -> Result<()> {
        match self.all {
            true => terminal::deny_all(control, self.reason.as_deref()),
            false => terminal::deny(control, &self.ids, self.reason.as_deref()),
        }
    }
}
