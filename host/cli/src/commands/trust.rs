//! `init`, `trust` and `config`: the commands that sign a snapshot.

use std::path::Path;

use clap::{Args, Subcommand};
use countersign_authoring::checking::policy_warnings;
use countersign_consent::Result;
use countersign_consent::text::visible;
use countersign_control::{Control, Projects, Proposal};
use countersign_disk::paths;
use countersign_policy::{MANIFEST, Preset};
use countersign_surfaces::terminal::{self, Screen, say};

use super::parsers::{one_of, real_path};
use crate::output::{self, Format};

#[derive(Args)]
pub(super) struct Init {
    /// strict: everything asks. reads-pass: reads pass, the rest asks. read-only: reads pass, the rest is
    /// refused
    #[arg(long, default_value = "strict", value_parser = one_of(Preset::ALL, Preset::word))]
    policy: Preset,
}

impl Init {
    pub(super) fn run(self, home: &Path) -> Result<()> {
        countersign_control::check_fresh(home)?;
        let proposal = Proposal::first(home, self.policy)?;
        let meaning = match self.policy {
            Preset::Strict => "every call asks, until you grant it",
            Preset::ReadsPass => "reads pass, and every other call asks",
            Preset::ReadOnly => "reads pass, and every other call is refused",
        };
        say(&visible(&format!("Setting up Countersign in {}", home.display())))?;
        say(&format!("The policy is `{}`: {meaning}.", self.policy))?;
        show(&proposal, &warnings(home, &proposal)?)?;
        countersign_control::init(home, &proposal, &terminal::ask_new_passphrase()?)?;
        output::note(
            "Done. In a project, `countersign run -- AGENT` starts an agent in a sandbox, and\n\
             `countersign install` guards its MCP servers. `countersign review` shows what waits \
             for you.",
        );
        Ok(())
    }
}

/// What `policy check` finds, and the files that would not be loaded.
fn warnings(home: &Path, proposal: &Proposal) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    for warning in policy_warnings(home, &proposal.snapshot)? {
        warnings.push(format!("the rule {} {}", warning.rule, warning.detail));
    }
    for file in &proposal.ignored {
        warnings.push(format!("{} is not loaded. {}", file.path.display(), file.remedy));
    }
    Ok(warnings)
}

/// Prints a proposal in full. Warnings come last, so that they are on the screen at the prompt.
fn show(proposal: &Proposal, warnings: &[String]) -> Result<()> {
    let screen = Screen::of(&std::io::stderr(), true);
    proposal.changes.iter().try_for_each(|diff| say(&(screen.diff(diff) + "\n")))?;
    proposal.notes.iter().try_for_each(|note| say(&format!("Note: {}", visible(note))))?;
    warnings.iter().try_for_each(|warning| say(&format!("Warning: {}", visible(warning))))
}

/// Shows a proposal that changes no policy, and puts it in force once it is signed.
pub(super) fn sign(control: &Control, proposal: &Proposal) -> Result<()> {
    sign_with_warnings(control, proposal, &[])
}

fn sign_with_warnings(control: &Control, proposal: &Proposal, warnings: &[String]) -> Result<()> {
    show(proposal, warnings)?;
    if proposal.changes_nothing() {
        return say("Nothing has changed since it was last trusted.");
    }
    control.snapshots.trust(&terminal::unlock(control, "trust this")?, proposal)?;
    output::note("Trusted. Running hosts use it from their next call.");
    Ok(())
}

#[derive(Args)]
pub(super) struct Trust {
    /// Also trust this project's .countersign/manifest.cedar [default: that of the current folder]
    #[arg(long = "project", value_name = "DIR", value_parser = real_path)]
    projects: Vec<String>,
    /// Stop holding this project to its manifest
    #[arg(long = "forget-project", value_name = "DIR", value_parser = real_path)]
    forget: Vec<String>,
}

impl Trust {
    pub(super) fn run(self, control: &Control) -> Result<()> {
        let here = paths::working_directory().unwrap_or_default();
        let nearest = Path::new(&here).ancestors().find(|folder| folder.join(MANIFEST).is_file());
        let add = self
            .projects
            .into_iter()
            .chain(nearest.map(|folder| folder.display().to_string()))
            .collect();
        let proposal = control.snapshots.propose(&Projects { add, forget: self.forget })?;
        sign_with_warnings(control, &proposal, &warnings(control.home(), &proposal)?)
    }
}

#[derive(Subcommand)]
pub(super) enum Config {
    /// List the settings in force
    List(Format),
    /// Change one setting, and sign the change
    #[command(
        after_help = "Examples:\n  countersign config set mode auto\n  countersign config set lease-ttl 2m"
    )]
    Set {
        /// One of the keys that `countersign config list` shows
        key: String,
        /// A duration is seconds, or such as `90s` or `8h`
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
}

impl Config {
    pub(super) fn run(self, control: &Control) -> Result<()> {
        match self {
            Self::List(Format { json: true }) => {
                output::json(&control.snapshots.current()?.settings)
            }
            Self::List(_) => output::table(
                control
                    .snapshots
                    .current()?
                    .settings
                    .shown()
                    .map(|(key, value)| [key.into(), value]),
            ),
            Self::Set { key, value } => {
                sign(control, &control.snapshots.propose_setting(&key, &value)?)
            }
        }
    }
}
