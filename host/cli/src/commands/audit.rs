//! `audit`.

use std::fs::{File, OpenOptions};
use std::io::{self, BufReader, BufWriter};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use clap::{Args, Subcommand};
use countersign_consent::effect::Resource;
use countersign_consent::text::{listed, visible};
use countersign_consent::time::Moment;
use countersign_consent::{Reason, Result, ensure};
use countersign_control::audit::{Entry, Filter, Report, verify_export};
use countersign_control::{Control, parse_duration};
use countersign_disk::io_refusal;
use countersign_ledger::wall_time;

use super::parsers::resource;
use crate::output::{self, Format, cell};

#[derive(Subcommand)]
pub(super) enum Audit {
    /// List entries, oldest first. They hold no arguments
    List(List),
    /// Check the chain and every signature in it
    Verify {
        /// An export to check instead. This needs no state directory
        file: Option<PathBuf>,
        /// The id of the key that the log must end with, from `countersign key show`
        #[arg(long, value_name = "ID")]
        key: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Write the whole log as JSON Lines, which verify offline
    Export {
        /// A file that does not exist yet [default: standard output]
        file: Option<PathBuf>,
    },
}

#[derive(Args)]
pub(super) struct List {
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    #[arg(long, value_name = "NAME")]
    server: Option<String>,
    /// A path, `item:ACCOUNT/…`, `site:HOST` or `command:PROGRAM`, with everything beneath it
    #[arg(long, value_name = "PLACE", value_parser = resource)]
    resource: Option<Resource>,
    /// Such as allowed, asked, approved, denied, refused, done or outcome-unknown; or a refusal's name
    #[arg(long)]
    outcome: Option<String>,
    /// How long ago (`2h`), or a time in UTC (`2026-12-24`, `2026-12-24T09:30:00Z`)
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    since: Option<Moment>,
    /// The latest time to list, in the same forms as --since
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    until: Option<Moment>,
    /// Show only the newest N entries
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    format: Format,
}

fn parse_time(text: &str) -> Result<Moment, String> {
    if let Ok(ago) = parse_duration(text) {
        return Ok(Moment(wall_time().0.saturating_sub(ago.0.saturating_mul(1000))));
    }
    let time = humantime::parse_rfc3339_weak(text)
        .or_else(|_| humantime::parse_rfc3339_weak(&format!("{text} 00:00:00")));
    let since_1970 = time
        .ok()
        .and_then(|time| time.duration_since(UNIX_EPOCH).ok()?.as_millis().try_into().ok());
    since_1970.map(Moment).ok_or_else(|| {
        "expected a time such as `2h`, `2026-12-24` or `2026-12-24T09:30:00Z`".to_owned()
    })
}

impl Audit {
    pub(super) fn run(self, home: &Path) -> Result<()> {
        match self {
            Self::List(List {
                session,
                server,
                resource,
                outcome,
                since,
                until,
                limit,
                format,
            }) => {
                let filter = Filter {
                    session: session.map(Into::into),
                    server,
                    resource,
                    outcome,
                    since,
                    until,
                    last_entry: None,
                    limit,
                };
                print_entries(&Control::open(home)?.audit.entries(&filter)?, format)
            }
            Self::Verify { file, key, format } => {
                let report = match file {
                    Some(file) => {
                        let export = File::open(&file)
                            .map_err(|error| io_refusal(file.display(), &error))?;
                        verify_export(BufReader::new(export))?
                    }
                    None => Control::open(home)?.audit.verify()?,
                };
                let key_matches = key.is_none_or(|key| report.keys.last() == Some(&key.into()));
                ensure!(
                    key_matches,
                    Reason::AuditBroken,
                    "the log is consistent, but it is under another key"
                );
                if format.json { output::json(&report) } else { print_report(&report) }
            }
            Self::Export { file } => export(&Control::open(home)?, file.as_deref()),
        }
    }
}

fn export(control: &Control, file: Option<&Path>) -> Result<()> {
    let Some(file) = file else {
        return control.audit.export(&mut BufWriter::new(io::stdout())).map(drop);
    };
    let key = control.installation.lineage()?.key.id();
    let created = OpenOptions::new().write(true).create_new(true).mode(0o600).open(file);
    let mut out = BufWriter::new(created.map_err(|error| io_refusal(file.display(), &error))?);
    let entries =
        control.audit.export(&mut out).inspect_err(|_| drop(std::fs::remove_file(file)))?;
    let file = file.display();
    output::note(&visible(&format!(
        "Wrote {entries} entries. To check them: countersign audit verify {file} --key {key}"
    )));
    Ok(())
}

fn print_report(
    Report { entries, signatures, signed_through, keys, recoveries }: &Report,
) -> Result<()> {
    output::print(&format!(
        "The audit log verifies: {entries} entries, {signatures} of them signed."
    ))?;
    output::print(&format!(
        "Signatures vouch for entries 1 to {signed_through}, under {}.",
        listed(keys)
    ))?;
    let recovered = |seq| {
        output::print(&format!(
            "At entry {seq} a new key took over without the old one's signature."
        ))
    };
    recoveries.iter().try_for_each(recovered)
}

pub(super) fn print_entries(entries: &[Entry], format: Format) -> Result<()> {
    let headings = ["SEQ", "TIME", "EVENT", "OUTCOME", "ACTOR", "WHAT"];
    output::listing(
        format,
        entries,
        "No entry matches.",
        headings,
        |Entry { seq, time, event, .. }| {
            let time = humantime::format_rfc3339_seconds(
                UNIX_EPOCH + Duration::from_millis(time.0.min(1 << 47)),
            );
            let outcome = cell(event.reason.as_ref().or(event.outcome.as_ref()));
            [
                seq.to_string(),
                time.to_string(),
                event.kind.to_string(),
                outcome,
                cell(event.actor.as_ref()),
                event.summary(),
            ]
        },
    )
}
