//! `classify`.

use clap::Args;
use countersign_clients::{Machine, guarded_servers};
use countersign_consent::effect::Category;
use countersign_consent::text::{count, quoted, visible};
use countersign_consent::{Json, Reason, Refusal, Result};
use countersign_control::Control;
use countersign_control::classifications::{GrantChoice, ServerTools, ToolChoice, ToolStatus};
use countersign_disk::{paths, text_file};
use countersign_gate::explain::DEFAULT_ACTOR;
use countersign_gate::{Gate, Launch};
use countersign_suggest::{Argument, CATEGORIES};
use countersign_surfaces::{classify, terminal};
use serde::Serialize;

use super::parsers::{one_of, plain_name};
use crate::output;

#[derive(Args)]
#[command(after_help = "Examples:\n  \
    countersign classify tracker\n  \
    countersign classify tracker --as get_ticket=read --as close_ticket=update\n  \
    countersign classify tracker --json")]
pub(super) struct Classify {
    /// A server that has run once, or is in config.toml or a client's settings
    #[arg(value_parser = plain_name)]
    server: String,
    /// Show and sign only this tool, as read, create, update, delete or share. `unknown` makes every
    /// call of it ask
    #[arg(long = "as", value_name = "TOOL=CATEGORY", value_parser = tool_and_category)]
    chosen: Vec<(String, Category)>,
    /// Also sign a timed grant for the server's reads, or for its reads, creates and updates [default:
    /// reads, but none with --as]
    #[arg(long, value_parser = one_of(GrantChoice::ALL, GrantChoice::word))]
    grant: Option<GrantChoice>,
    /// Print the suggestions as JSON, and sign nothing
    #[arg(long, conflicts_with = "grant")]
    json: bool,
}

fn tool_and_category(text: &str) -> Result<(String, Category), String> {
    let (tool, word) =
        text.rsplit_once('=').ok_or("expected TOOL=CATEGORY, such as get_ticket=read")?;
    let mut categories = CATEGORIES.into_iter().chain([Category::Unknown]);
    let category = categories.find(|category| category.word() == word);
    let expected = "the category must be read, create, update, delete, share or unknown";
    Ok((tool.to_owned(), category.ok_or(expected)?))
}

/// A tool in the output of `classify --json`.
#[derive(Serialize)]
struct ToolJson<'a> {
    tool: &'a str,
    status: ToolStatus,
    category: Category,
    effects: Vec<String>,
    arguments: &'a [Argument],
    entry: Option<Json>,
    change: Option<&'a countersign_consent::presentation::Diff>,
}

impl<'a> ToolJson<'a> {
    fn of(tool: &'a ToolChoice) -> Self {
        Self {
            tool: &tool.name,
            status: tool.status(),
            category: tool.choice.category,
            effects: tool.effects(),
            arguments: &tool.choice.arguments,
            entry: tool.entry(),
            change: tool.change.as_ref(),
        }
    }
}

impl Classify {
    pub(super) fn run(self, home: &std::path::Path) -> Result<()> {
        if !self.json {
            terminal::require_person("classify")?;
        }
        let control = &Control::open(home)?;
        let mut server = find(control, &self.server)?;
        let is_on_screen = self.chosen.is_empty();
        if is_on_screen {
            server.left_out().iter().for_each(|note| output::note(note));
        } else {
            choose(&mut server, &self.chosen)?;
        }
        if self.json {
            return output::json(&server.tools.iter().map(ToolJson::of).collect::<Vec<_>>());
        }
        if server.tools.is_empty() {
            output::note(&format!("{} has no tool to classify.", self.server));
            return Ok(());
        }
        let (server, grant) = if is_on_screen {
            // Whatever would stop the signing is found before the person has made their corrections.
            control.classifications.check(&server.changes())?;
            classify::edit(control, server, self.grant.unwrap_or(GrantChoice::Reads))?
        } else {
            (server, self.grant.unwrap_or(GrantChoice::None))
        };
        let signed = classify::sign(control, &server, grant, is_on_screen)?;
        output::note(&visible(&match signed.tools {
            0 => "No classification has changed.".to_owned(),
            tools => format!(
                "Classified {}. The table is {}",
                count(tools, "tool"),
                control.home().join(&server.file).display()
            ),
        }));
        signed.grant.inspect(|(grant, released)| super::grants::report(grant, *released));
        Ok(())
    }
}

/// Starts the server if it is configured and may have changed, and otherwise takes it as it last ran.
fn find(control: &Control, name: &str) -> Result<ServerTools> {
    let last_run = control.classifications.server(name)?;
    let started = match control.snapshots.current()?.servers.get(name) {
        Some(config) if config.is_provider() => {
            let detail = format!("{} is a provider, which describes its own tools.", quoted(name));
            return Err(Reason::ServerUnknown.because(detail));
        }
        Some(_) => {
            let (home, actor) = (control.home().to_owned(), DEFAULT_ACTOR.to_owned());
            let gate = Gate::new(Launch { home, actor, token: None, agent_token: None });
            let started = countersign_mcp::introduce(&gate, name);
            gate.close();
            started
        }
        None => start_from_client(control, name, last_run.as_ref()),
    };
    match (started, control.classifications.server(name)?) {
        (Ok(()), Some(server)) => Ok(server),
        (Err(refusal), Some(server)) => {
            output::note(&visible(&format!("These are its tools as it last ran: {refusal}")));
            Ok(server)
        }
        (started, None) => Err(started.err().unwrap_or_else(|| never_ran(name))),
    }
}

/// Starts the guarded server of this name in the current folder, unless that is the one that ran last.
fn start_from_client(control: &Control, name: &str, last_run: Option<&ServerTools>) -> Result<()> {
    let (Ok(machine), Some(here)) = (Machine::here(control.home()), paths::working_directory())
    else {
        return Ok(());
    };
    let mut servers = guarded_servers(&machine, &here);
    // A project's file can come from anyone, so only what the person has accepted is started.
    servers.retain(|server| {
        let has_run = last_run.is_some_and(|it| {
            it.seen.identity.command == server.spec.command
                && it.folder.as_ref().is_none_or(|folder| *folder == here)
        });
        server.spec.name == name && server.is_approved && !has_run
    });
    let all_started = super::guarded::start(control.home(), &servers).len() == servers.len();
    let detail = "the server in your client's settings did not start. Start your agent once.";
    countersign_consent::ensure!(all_started, Reason::UpstreamUnavailable, detail);
    Ok(())
}

fn never_ran(name: &str) -> Refusal {
    Reason::ServerUnknown.because(format!(
        "no server {} has run or is configured. Start your agent once, or run this in its project.",
        quoted(name)
    ))
}

/// Leaves only the chosen tools, each in its category.
fn choose(server: &mut ServerTools, chosen: &[(String, Category)]) -> Result<()> {
    for (name, category) in chosen {
        let refuse = |why: &str| Reason::ToolUnlisted.because(format!("{} {why}", quoted(name)));
        if chosen.iter().any(|(same, other)| same == name && other != category) {
            return Err(
                Reason::CallInvalid.because(format!("{} has two categories.", quoted(name)))
            );
        }
        if let Some(tool) = server.tools.iter_mut().find(|tool| tool.name == *name) {
            tool.choice.category = *category;
        } else if server.known.contains(name) {
            return Err(refuse("is known to the server's plugin, which alone describes it."));
        } else if server.not_kept.contains(name) {
            return Err(refuse(
                "has a definition that is too large to keep. Classify it at a prompt.",
            ));
        } else {
            let near = text_file::nearest(name, server.tools.iter().map(|tool| tool.name.as_str()));
            let hint = near.map(|near| format!(" Did you mean {}?", quoted(near)));
            return Err(refuse(&format!(
                "is not a tool of this server.{}",
                hint.unwrap_or_default()
            )));
        }
    }
    server.tools.retain(|tool| chosen.iter().any(|(name, _)| *name == tool.name));
    Ok(())
}
