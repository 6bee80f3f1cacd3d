//! `pending`, `show`, `approve` and `deny`.

use clap::Args;
use countersign_consent::admit::Status;
use countersign_consent::effect::Category;
use countersign_consent::grant::ScopeKind;
use countersign_consent::presentation::Presentation;
use countersign_consent::text::{count, visible};
use countersign_consent::{Digest, Json, Result};
use countersign_control::{Control, Detail, Listed};
use countersign_suggest::CATEGORIES;
use countersign_surfaces::terminal::{self, Screen};
use serde::Serialize;

use super::parsers::one_of;
use crate::output::{self, Format, cell};

pub(super) fn pending(control: &Control, format: Format) -> Result<()> {
    let headings = ["ID", "ACTOR", "CAPABILITY", "PLACEMENT", "RESOURCE"];
    output::listing(
        format,
        &control.approvals.pending()?,
        "Nothing is waiting.",
        headings,
        |listed| {
            let Listed { id, actor, capability, placement, resource, .. } = listed.clone();
            [id.to_string(), actor, capability, placement, cell(resource.as_ref())]
        },
    )?;
    let overview = control.installation.overview()?;
    if overview.paused {
        output::note("Every call is paused. `countersign resume` lifts that.");
    }
    if let unknown @ 1.. = overview.unknown_outcomes.len() {
        output::note(&format!(
            "{} ended as outcome-unknown. See `countersign status`.",
            count(unknown, "write")
        ));
    }
    Ok(())
}

#[derive(Args)]
pub(super) struct Show {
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
        let in_agent_shell = std::env::var_os(terminal::AGENT_VARIABLE).is_some();
        let Detail { listed, mut open } = if in_agent_shell {
            control.approvals.detail_unlabelled(&self.id.into())?
        } else {
            control.approvals.detail(&self.id.into())?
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
        let screen = Screen::of(&std::io::stdout(), self.full);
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
pub(super) struct Approve {
    id: String,
    /// once: this call. session: the same effects until the session ends. wider: reading, creating and
    /// updating in the whole project, for hours. lease: in auto mode, the next few reads [default:
    /// once, but session for a connection from a run]
    #[arg(long, value_parser = one_of(ScopeKind::ALL, ScopeKind::word))]
    scope: Option<ScopeKind>,
    /// Also classify its unknown tool, for this call and later ones
    #[arg(long = "as", value_name = "CATEGORY", value_parser = one_of(&CATEGORIES, Category::word))]
    category: Option<Category>,
    /// Shorten nothing
    #[arg(long)]
    full: bool,
}

impl Approve {
    pub(super) fn run(self, control: &Control) -> Result<()> {
        let id = self.id.into();
        let (scope, admission) =
            terminal::approve(control, &id, self.scope, self.category, self.full)?;
        output::note(&format!("Approved {id} ({scope})."));
        self.category.inspect(|it| output::note(&format!("Its tool is classified as {it}.")));
        if let Some(grant) = admission.grant {
            super::grants::report(&grant, admission.released);
        }
        if let Some(failure) = admission.grant_failure {
            output::note(&visible(&format!(
                "The call will run, but the grant was not stored: {failure}"
            )));
        }
        Ok(())
    }
}

#[derive(Args)]
pub(super) struct Deny {
    id: String,
    /// What to tell the agent
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

impl Deny {
    pub(super) fn run(self, control: &Control) -> Result<()> {
        let id = self.id.into();
        control.approvals.deny(&id, self.reason.as_deref())?;
        output::note(&format!("Denied {id}."));
        Ok(())
    }
}
