//! `install`, `uninstall` and `doctor`.

use std::path::Path;

use clap::{Args, Subcommand};
use countersign_clients::report::Status;
use countersign_clients::{Client, Machine, Plan, servers_to_grant};
use countersign_consent::text::{count, listed, visible};
use countersign_consent::{Reason, Refusal, Result, ensure};
use countersign_control::Control;
use countersign_surfaces::terminal::{self, AGENT_VARIABLE, Screen};

use super::grants::Grant;
use super::guarded;
use super::parsers::one_of;
use crate::output::{self, Format};

#[derive(Subcommand)]
pub(super) enum Clients {
    /// Guard the servers in your agents' settings, and in this folder's
    #[command(after_help = "Examples:\n  countersign install\n  \
        countersign install claude-code --hooks\n  countersign install cursor --yes")]
    Install {
        #[command(flatten)]
        which: Which,
        /// Also add Claude Code's hooks, which gate its own file tools
        #[arg(long)]
        hooks: bool,
    },
    /// Undo `install`
    #[command(
        after_help = "Examples:\n  countersign uninstall\n  countersign uninstall codex --yes"
    )]
    Uninstall(Which),
    /// Check the whole set-up, and say how to mend each fault
    #[command(after_help = "Examples:\n  countersign doctor\n  countersign doctor --json")]
    Doctor(Format),
}

#[derive(Args)]
pub(super) struct Which {
    /// Only this client [default: every client that has a configuration]
    #[arg(value_parser = one_of(Client::ALL, Client::word))]
    client: Option<Client>,
    /// Write the changes without asking
    #[arg(long, short)]
    yes: bool,
}

impl Clients {
    pub(super) fn run(self, home: &Path) -> Result<()> {
        let machine = Machine::here(home)?;
        match self {
            Self::Install { which, hooks } => install(home, &machine, &which, hooks),
            Self::Uninstall(which) => uninstall(&machine, &which),
            Self::Doctor(format) => examine(&machine, format),
        }
    }
}

fn tell(text: &str) {
    output::note(&visible(text));
}

fn install(home: &Path, machine: &Machine, which: &Which, hooks: bool) -> Result<()> {
    if hooks && !which.clients().contains(&Client::ClaudeCode) {
        let conflict = clap::error::ErrorKind::ArgumentConflict;
        clap::Error::raw(conflict, "only claude-code has `--hooks`\n").exit();
    }
    let snapshot = match Control::open(home).and_then(|control| control.snapshots.current()) {
        Err(refusal) if refusal.reason == Reason::NotInitialized => None,
        read => Some(read?),
    };
    let trusted = snapshot.clone().unwrap_or_default();
    let plan = Plan::install(machine, &trusted, which.clients(), hooks);
    let done = which.carry_out(&plan, "install")?;
    if done.written > 0 && snapshot.is_none() {
        tell("Every call is refused until you run `countersign init`.");
    } else if done.written > 0 {
        tell("`countersign review` shows what waits for you.");
        offer_grant(home, machine, &plan.clients, which.yes)?;
    }
    done.result()
}

fn uninstall(machine: &Machine, which: &Which) -> Result<()> {
    let detail = format!("{AGENT_VARIABLE} is set, and only a person may take the guard away.");
    ensure!(std::env::var_os(AGENT_VARIABLE).is_none(), Reason::AgentShell, detail);
    which.carry_out(&Plan::uninstall(machine, which.clients()), "uninstall")?.result()
}

/// What became of a plan's files.
struct Done {
    written: usize,
    failures: Vec<Refusal>,
}

impl Done {
    fn result(self) -> Result<()> {
        let files = count(self.failures.len(), "file");
        let detail = format!("{files} had to be left alone, as said above.");
        self.failures.first().map_or(Ok(()), |first| Err(first.reason.because(detail)))
    }
}

impl Which {
    fn clients(&self) -> &[Client] {
        self.client.as_ref().map_or(Client::ALL, std::slice::from_ref)
    }

    /// Shows a plan, asks, and writes it.
    fn carry_out(&self, plan: &Plan, verb: &str) -> Result<Done> {
        let (diffs, screen) = (plan.diffs(), Screen::of(&std::io::stdout(), true));
        diffs.iter().try_for_each(|diff| output::print(&(screen.diff(diff, &mut false) + "\n")))?;
        plan.notes.iter().for_each(|note| tell(&format!("Note: {note}")));
        plan.unguarded.iter().for_each(|server| tell(&format!("Not guarded: {server}")));
        let left_alone = |refusal: &Refusal| tell(&format!("Left alone: {}", refusal.detail));
        let mut failures: Vec<_> = plan.failures().cloned().collect();
        failures.iter().for_each(left_alone);

        if diffs.is_empty() {
            self.say_why_nothing_changes(plan);
            return Ok(Done { written: 0, failures });
        }
        if !self.yes {
            terminal::require_person(verb).map_err(|refusal| {
                refusal
                    .reason
                    .because("nothing was changed. Use a terminal of your own, or `--yes`.")
            })?;
            let question = format!("Change {}? [y]es or [n]o: ", count(diffs.len(), "file"));
            let agreed = terminal::ask_key(&question, &['y', 'n'])? == 'y';
            ensure!(agreed, Reason::Abandoned, "nothing was changed.");
        }
        let results = plan.write();
        let written = results.iter().flatten().count();
        failures.extend(results.into_iter().filter_map(Result::err).inspect(left_alone));
        if written > 0 {
            tell(&format!(
                "Changed {}. Restart your agent for it to notice.",
                count(written, "file")
            ));
        }
        Ok(Done { written, failures })
    }

    fn say_why_nothing_changes(&self, plan: &Plan) {
        match self.client {
            _ if !plan.clients.is_empty() => tell("Nothing to change."),
            None => tell(&format!(
                "Nothing to change: none of {} has a file here.",
                listed(Client::ALL)
            )),
            Some(client) => {
                tell(&format!("Nothing to change: {client} has none of these files."));
                plan.places(client).iter().for_each(|path| tell(&format!("  {}", path.display())));
            }
        }
    }
}

/// A grant is never the default, and `--yes` does not answer for it.
fn offer_grant(home: &Path, machine: &Machine, clients: &[Client], unattended: bool) -> Result<()> {
    let servers = servers_to_grant(machine, clients);
    if servers.is_empty() {
        return Ok(());
    }
    let names: Vec<_> = servers.iter().map(|server| server.spec.name.as_str()).collect();
    let command = |names: &[&str]| {
        ["countersign", "grant", ".", "--server", &names.join(",")].map(str::to_owned)
    };
    tell(&format!(
        "A grant would let {} read, create and update in this folder without asking.",
        listed(&names)
    ));
    let question = "Start them to learn their tools, and see the grant? [g]rant or [n]ot now: ";
    if unattended || terminal::ask_key(question, &['g', 'n'])? != 'g' {
        tell(&format!("To make that grant later, run this here: {}", command(&names).join(" ")));
        return Ok(());
    }
    let started = guarded::start(home, &servers);
    let none = "the files are changed, but no server started, so there is nothing to grant.";
    ensure!(!started.is_empty(), Reason::UpstreamUnavailable, none);
    terminal::require_person("grant")?;
    Grant::for_current_folder(&started)?.run(&Control::open(home)?)
}

fn examine(machine: &Machine, format: Format) -> Result<()> {
    let findings = countersign_doctor::examine(machine);
    if format.json {
        output::json(&findings)?;
    } else {
        output::table(findings.iter().flat_map(|finding| {
            let said = [finding.status.to_string(), finding.check.into(), finding.detail.clone()];
            let mend = finding.mend.clone().map(|mend| [String::new(), String::new(), mend]);
            [said].into_iter().chain(mend)
        }))?;
    }
    let faults = findings.iter().filter(|finding| finding.status == Status::Fault).count();
    ensure!(faults == 0, Reason::CheckFailed, format!("found {}.", count(faults, "fault")));
    Ok(())
}
