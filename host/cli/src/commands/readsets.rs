//! `readset` and `turn`.

use std::io;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use clap::{Args, Subcommand};
use countersign_consent::ids::SetId;
use countersign_consent::readset::{Read, Status};
use countersign_consent::text::{count, quoted, visible, visible_json};
use countersign_consent::{Json, Reason, Result, ensure};
use countersign_control::Control;
use countersign_control::readsets::{Seal, SetDetail, SetListing, SetRead};
use countersign_surfaces::terminal::{self, Screen};

use crate::output::{self, Format, cell};

#[derive(Subcommand)]
pub(super) enum Readsets {
    /// Approve up to four exact reads together, for an agent to repeat
    #[command(subcommand)]
    Readset(Readset),
    /// Start and end the turns in which an agent may use its read set
    #[command(subcommand)]
    Turn(Turn),
}

#[derive(Subcommand)]
#[command(after_help = "Examples:
  countersign readset list
  countersign readset approve rs_3f9a1c0b7d2e
  countersign turn start")]
pub(super) enum Readset {
    /// List the drafts and proposals that wait for you, and the sets in force
    List(Format),
    /// Show one set with its arguments, or how it ended
    Show(SetArg),
    /// Add a read to a draft of your own
    #[command(
        after_help = "Examples:\n  countersign readset select files list '{\"path\": \"notes\"}'"
    )]
    Select {
        /// A trusted provider
        source: String,
        /// One of its tools that only reads
        tool: String,
        /// The tool's arguments, as a JSON object
        #[arg(default_value = "{}", value_parser = arguments)]
        arguments: Json,
        #[command(flatten)]
        target: SessionArg,
        #[command(flatten)]
        format: Format,
    },
    /// Ask each source whose data it would read, and make a proposal
    #[command(after_help = "Examples:\n  countersign readset prepare rs_3f9a1c0b7d2e --only 1,3")]
    Prepare {
        #[command(flatten)]
        set: SetArg,
        /// The reads to keep, by their numbers [default: all]
        #[arg(long, value_name = "N", value_delimiter = ',')]
        only: Vec<usize>,
    },
    /// Ask each source of a proposal or an approved set again, and show it. This signs nothing
    Review(SetArg),
    /// Review a proposal, and sign it with your passphrase. A draft is prepared first
    Approve { id: String },
    /// End a whole set, or turn down a draft or a proposal
    Revoke { id: String },
    /// List the reads that were tried, and check each receipt
    Receipts {
        /// Only this set's
        id: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Seal receipts with a new key, as you must after the old one is lost
    Rekey,
}

#[derive(Args)]
pub(super) struct SetArg {
    id: String,
    #[command(flatten)]
    format: Format,
}

#[derive(Args)]
pub(super) struct SessionArg {
    /// The agent's session, from `countersign session list` [default: the only candidate]
    #[arg(long, value_name = "ID")]
    session: Option<String>,
}

#[derive(Subcommand)]
#[command(after_help = "Examples:\n  countersign turn start\n  countersign turn end")]
pub(super) enum Turn {
    /// Let an agent use its read set, for as long as the `turn-ttl` setting says
    Start(SessionArg),
    /// End a turn early
    End {
        /// Only this session's [default: every turn]
        #[arg(long, value_name = "ID")]
        session: Option<String>,
    },
    /// List the turns that are running
    List(Format),
}

fn arguments(text: &str) -> Result<Json, String> {
    Json::parse(text).map_err(|error| format!("expected a JSON object: {error}"))
}

impl Readsets {
    pub(super) fn run(self, home: &Path) -> Result<()> {
        let control = Control::open(home)?;
        match self {
            Self::Readset(readset) => readset.run(&control),
            Self::Turn(turn) => turn.run(&control),
        }
    }
}

impl Readset {
    fn run(self, control: &Control) -> Result<()> {
        match self {
            Self::List(format) => list(control, format),
            Self::Show(SetArg { id, format }) => show(control, &id.into(), format),
            Self::Select { source, tool, arguments, target, format } => {
                let read = Read { source, tool, arguments };
                show(
                    control,
                    &control.read_sets.select(target.session.map(Into::into), read)?,
                    format,
                )
            }
            Self::Prepare { set: SetArg { id, format }, only } => {
                show(control, &control.read_sets.prepare(&id.into(), &only)?, format)
            }
            Self::Review(SetArg { id, format }) => match control.read_sets.review(&id.into())? {
                review if format.json => output::json(&review),
                review => output::print(&Screen::of(&io::stdout(), true).review(&review)),
            },
            Self::Approve { id } => {
                let id = terminal::approve_set(control, &id.into())?;
                // The set is approved, whether or not it can be read back for this advice.
                let advice = control.read_sets.detail(&id).map(|set| next_step(&set.listing));
                output::note(format!("Approved {id}. {}", advice.unwrap_or_default()).trim_end());
                Ok(())
            }
            Self::Revoke { id } => {
                control.read_sets.revoke(&id.clone().into())?;
                output::note(&format!("Revoked {}.", visible(&id)));
                Ok(())
            }
            Self::Receipts { id, format } => receipts(control, id.map(Into::into), format),
            Self::Rekey => {
                terminal::say(
                    "Earlier receipts can be checked only while their own key file exists.",
                )?;
                let signer = terminal::unlock(control, "make a new receipt key")?;
                let key = control.receipts.rekey(&signer)?;
                output::note(&format!("Receipts are now sealed with {key}."));
                Ok(())
            }
        }
    }
}

fn list(control: &Control, format: Format) -> Result<()> {
    let headings = ["ID", "STATUS", "FROM", "ACTOR", "SESSION", "USES", "READS"];
    output::listing(format, &control.read_sets.list()?, "There is no read set.", headings, |set| {
        [
            set.id.to_string(),
            set.status.to_string(),
            set.origin.to_string(),
            set.actor.clone(),
            set.session.to_string(),
            set.uses.to_string(),
            set.reads.join(", "),
        ]
    })
}

fn show(control: &Control, id: &SetId, format: Format) -> Result<()> {
    let detail = control.read_sets.detail(id)?;
    if format.json {
        return output::json(&detail);
    }
    let (SetDetail { listing, entries }, screen) = (&detail, Screen::of(&io::stdout(), true));
    let SetListing { id, status, revision, origin, actor, session, .. } = listing;
    let about = format!("{actor} in session {session}; revision {revision}, from the {origin}");
    let mut lines = vec![
        screen.bold(&visible(&format!("{id} {}", status.description()))),
        screen.row("for", None, &visible(&about)),
    ];
    for (entry, number) in entries.iter().zip(1..) {
        let title = format!("{number}. {} on {}", quoted(&entry.tool), visible(&entry.source));
        lines.push(format!("\n{}", screen.bold(&title)));
        lines.push(screen.row("with", None, &visible_json(&entry.arguments.text())));
        lines.extend(entry.account.iter().map(|name| screen.row("account", None, &visible(name))));
        let handle = entry.handle.iter();
        lines.extend(handle.map(|handle| screen.row("handle", None, &visible(handle.as_str()))));
    }
    output::print(&lines.join("\n"))?;
    output::note(&format!("\n{}", next_step(listing)));
    Ok(())
}

fn next_step(SetListing { id, status, session, turn_seconds_left, .. }: &SetListing) -> String {
    visible(&match (status, turn_seconds_left) {
        (Status::Draft | Status::Proposed, _) => {
            format!("To review and sign it: countersign readset approve {id}")
        }
        (Status::Prepared, _) => "See `countersign readset list`.".to_owned(),
        (Status::Approved, Some(left)) => format!("Its turn ends in {}.", left.roughly()),
        (Status::Approved, None) => {
            format!("To let the agent read: countersign turn start --session {session}")
        }
        _ => "Its arguments are not kept.".to_owned(),
    })
}

fn receipts(control: &Control, set: Option<SetId>, format: Format) -> Result<()> {
    let receipts = control.receipts.list(set.as_ref())?;
    let headings = ["SEQ", "TIME", "SET", "HANDLE", "TURN", "OUTCOME", "RECEIPT"];
    output::listing(format, &receipts, "No set has been read.", headings, |listing| {
        let SetRead { attempt, outcome, reason, seal, .. } = listing;
        let time = UNIX_EPOCH + Duration::from_millis(attempt.time.0.min(1 << 47));
        [
            attempt.seq.to_string(),
            humantime::format_rfc3339_seconds(time).to_string(),
            attempt.set.to_string(),
            terminal::shorten(attempt.handle.as_str(), 12),
            attempt.turn.to_string(),
            reason.map_or(outcome.word(), Reason::word).to_owned(),
            cell(seal.as_ref()),
        ]
    })?;
    let broken = receipts.iter().filter(|listing| listing.seal == Some(Seal::Broken)).count();
    ensure!(
        broken == 0,
        Reason::StateDamaged,
        format!("{} did not pass the check.", count(broken, "receipt"))
    );
    Ok(())
}

impl Turn {
    fn run(self, control: &Control) -> Result<()> {
        match self {
            Self::Start(SessionArg { session }) => {
                let turn = control.turns.start(session.map(Into::into))?;
                let access = match &turn.set {
                    Some(set) => format!("may read {set}"),
                    None => "has no approved read set yet, and has a turn".to_owned(),
                };
                output::note(&visible(&format!(
                    "{} in {} {access} for {}. `countersign turn end` ends it.",
                    turn.actor, turn.session, turn.seconds_left
                )));
            }
            Self::End { session } => match control.turns.end(session.map(Into::into))? {
                0 => output::note("No turn was running."),
                ended => output::note(&format!("Ended {}.", count(ended, "turn"))),
            },
            Self::List(format) => {
                let headings = ["ID", "ACTOR", "SESSION", "STARTED BY", "SET", "ENDS"];
                output::listing(
                    format,
                    &control.turns.list()?,
                    "No turn is running.",
                    headings,
                    |turn| {
                        [
                            turn.id.to_string(),
                            turn.actor.clone(),
                            turn.session.to_string(),
                            turn.origin.to_string(),
                            cell(turn.set.as_ref()),
                            format!("in {}", turn.seconds_left.roughly()),
                        ]
                    },
                )?;
            }
        }
        Ok(())
    }
}
