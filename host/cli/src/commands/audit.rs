//! `audit`.

mod list;

use std::fs::{File, OpenOptions};
use std::io::{self, BufReader, BufWriter};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use clap::Subcommand;
use countersign_consent::text::{listed, visible};
use countersign_consent::{Reason, Result, ensure};
use countersign_control::Control;
use countersign_control::audit::{Report, verify_export};
use countersign_disk::io_refusal;

use crate::output::{self, Format};
use list::List;
pub(super) use list::print_entries;

#[derive(Subcommand)]
pub(super) enum Audit {
    /// Search and list entries, oldest first, with who signed. They hold no arguments
    List(Box<List>),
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

impl Audit {
    pub(super) fn run(self, home: &Path) -> Result<()> {
        match self {
            Self::List(list) => list.run(home),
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
