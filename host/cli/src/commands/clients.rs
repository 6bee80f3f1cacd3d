//! `install`, `uninstall` and `doctor`.

use std::path::Path;

use clap::{Args, Subcommand};
use countersign_clients::report::Status;
use countersign_clients::{Client, Machine, Plan, hooked_clients, servers_to_grant};
use countersign_consent::text::{count, listed, visible};
use countersign_consent::{Reason, Refusal, Result, ensure};
use countersign_control::Control;
use countersign_surfaces::terminal::{self, AGENT_VARIABLE, Screen};

use super::grants::Grant;
use super::parsers::one_of;
use crate::output::{self, Format};

#[derive(Subcommand)]
pub(super) enum Clients {
    /// Guard your agents' own tools, and the servers in their settings and in this folder's
    #[command(after_help = "Examples:\n  countersign install\n  \
        countersign install claude-code --no-hooks\n  countersign install cursor --yes")]
    Install {
        #[command(flatten)]
        which: Which,
        /// Add each client's hooks, which guard its shell and its other tools [default]
        #[arg(long)]
        hooks: bool,
        /// Guard only MCP servers. Hooks that are already there stay
        #[arg(long, conflicts_with = "hooks")]
        no_hooks: bool,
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
    /// Only this client [default: every client that has settings here]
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
            Self::Install { which, hooks, no_hooks } => {
                if hooks && which.client == Some(Client::ClaudeDesktop) {
                    let conflict = clap::error::ErrorKind::ArgumentConflict;
                    clap::Error::raw(conflict, "claude-desktop has no hooks\n").exit();
                }
                install(home, &machine, &which, !no_hooks)
            }
            Self::Uninstall(which) => uninstall(&machine, &which),
            Self::Doctor(format) => examine(&machine, format),
        }
    }
}

fn tell(text: &str) {
    output::note(&visible(text));
}

fn install(home: &Path, machine: &Machine, which: &Which, hooks: bool) -> Result<()> {
    let snapshot = match Control::open(home).and_then(|control| control.snapshots.current()) {
        Err(refusal) if refusal.reason == Reason::NotInitialized => None,
        read => Some(read?),
    };
    let trusted = snapshot.clone().unwrap_or_default();
    let plan = Plan::install(machine, &trusted, which.client, hooks)?;
    let done = which.carry_out(&plan, "install")?;
    plan.remaining_steps.iter().for_each(|step| tell(step));
    if done.written > 0 && snapshot.is_none() {
        tell("Every call is refused until you run `countersign init`.");
    } else if done.written > 0 {
        tell("`countersign review` shows what waits for you.");
        // A grant pins the plugins that are trusted now, so it has to come after `trust`.
        offer_grant(home, machine, which.yes || plan.needs_trust)?;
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
        diffs.iter().try_for_each(|diff| output::print(&(screen.diff(diff) + "\n")))?;
        plan.notes.iter().for_each(|note| tell(&format!("Note: {note}")));
        plan.unguarded.iter().for_each(|server| tell(&format!("Not guarded: {server}")));
        let left_alone = |refusal: &Refusal| tell(&format!("Left alone: {}", refusal.detail));
        let mut failures: Vec<_> = plan.failures().cloned().collect();
        failures.iter().for_each(left_alone);

        if diffs.is_empty() {
            plan.record_sharing()?;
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
        plan.record_sharing()?;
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
fn offer_grant(home: &Path, machine: &Machine, only_print: bool) -> Result<()> {
    let Some(servers) = servers_to_grant(machine) else { return Ok(()) };
    let mut covered: Vec<_> = servers.into_iter().map(|server| server.spec.name).collect();
    if !hooked_clients(machine).is_empty() {
        covered.insert(0, "your agents' own tools".to_owned());
    }
    if covered.is_empty() {
        return Ok(());
    }
    tell(&format!(
        "A grant would let these read, create and update in this folder without asking: {}.",
        listed(&covered)
    ));
    let question =
        "See the grant? Its servers start once, to list their tools. [g]rant or [n]ot now: ";
    if only_print || terminal::ask_key(question, &['g', 'n'])? != 'g' {
        tell("To make that grant later, run this here: countersign grant .");
        return Ok(());
    }
    terminal::require_person("grant")?;
    Grant::for_current_folder(&[])?.run(&Control::open(home)?)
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
