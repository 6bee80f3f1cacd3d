//! `audit list`.

use std::path::Path;

use clap::Args;
use countersign_consent::Result;
use countersign_consent::effect::Resource;
use countersign_consent::time::Moment;
use countersign_control::Control;
use countersign_control::audit::{Entry, Filter, SignedBy};
use countersign_control::history::{HistoryEntry, Page, parse_time, set_file, utc};

use crate::commands::parsers::resource;
use crate::output::{self, Format, cell};

const NO_MATCH: &str = "No entry matches.";

#[derive(Args)]
#[command(after_help = "Examples:\n  \
    countersign audit list --file src/old.rs --outcome allowed\n  \
    countersign audit list --search 'delete notes' --actor claude --since 2d --limit 20")]
pub(in crate::commands) struct List {
    /// Words that must all occur, in any case, in an entry's names, ids, paths, facts or outcome
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    search: Option<String>,
    /// A file or folder: `old.rs` or `src/old.rs` in any project, or one path such as `./old.rs`
    #[arg(long, value_name = "FILE", value_parser = file, conflicts_with = "resource")]
    file: Option<Filter>,
    /// The agent's name
    #[arg(long, value_name = "NAME")]
    actor: Option<String>,
    /// A session's id, from `countersign session list`
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// The server's name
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
    /// Show only entries before this one, to get the next page
    #[arg(long, value_name = "SEQ")]
    before: Option<u64>,
    #[command(flatten)]
    format: Format,
}

fn file(text: &str) -> Result<Filter, String> {
    let mut filter = Filter::default();
    set_file(&mut filter, text).map(|()| filter)
}

impl List {
    pub(super) fn run(self, home: &Path) -> Result<()> {
        let file = self.file.unwrap_or_default();
        let filter = Filter {
            text: self.search.unwrap_or_default(),
            actor: self.actor,
            session: self.session.map(Into::into),
            server: self.server,
            resource: self.resource.or(file.resource),
            file_name: file.file_name,
            outcome: self.outcome,
            since: self.since,
            until: self.until,
            last_entry: self.before.map(|before| before.saturating_sub(1)),
            limit: self.limit,
        };
        let Page { mut entries, older } = Control::open(home)?.audit.search(&filter, None)?;
        entries.reverse();
        let headings = ["SEQ", "TIME", "EVENT", "OUTCOME", "ACTOR", "SIGNED BY", "WHAT"];
        output::listing(
            self.format,
            &entries,
            NO_MATCH,
            headings,
            |HistoryEntry { found, .. }| {
                let [seq, time, kind, outcome, actor, what] = cells(&found.entry);
                let signed_by = cell(found.signed_by.as_ref().map(signer).as_ref());
                [seq, time, kind, outcome, actor, signed_by, what]
            },
        )?;
        if let Some(oldest) = entries.first().filter(|_| older.is_some() && !self.format.json) {
            let before = oldest.found.entry.seq;
            output::note(&format!("Older entries match too. For those, add --before {before}."));
        }
        Ok(())
    }
}

/// A device's name or the start of a key's id, and the surface.
fn signer(SignedBy { key, device, surface, .. }: &SignedBy) -> String {
    format!("{} ({surface})", device.clone().unwrap_or_else(|| format!("{key:.12}")))
}

pub(in crate::commands) fn print_entries(entries: &[Entry], format: Format) -> Result<()> {
    let headings = ["SEQ", "TIME", "EVENT", "OUTCOME", "ACTOR", "WHAT"];
    output::listing(format, entries, NO_MATCH, headings, cells)
}

fn cells(Entry { seq, time, event, .. }: &Entry) -> [String; 6] {
    let outcome = event.reason.as_deref().or(event.outcome.as_deref());
    [
        seq.to_string(),
        utc(*time),
        event.kind.to_string(),
        if event.is_allowed_call() { "allowed".to_owned() } else { cell(outcome.as_ref()) },
        cell(event.actor.as_ref()),
        event.summary(),
    ]
}
