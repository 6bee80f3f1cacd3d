//! Classifying the tools that no plugin knows.
//!
//! Each tool's entry is signed apart from the snapshot, so classifying one ends no grant and trusts no other
//! edit. The entries are also written to a table file, which the person can edit and then `trust`.

mod draft;
pub(crate) mod edits;
pub(crate) mod file;
mod listing;
mod tool;

use std::sync::Arc;

use countersign_consent::classification::Classification;
use countersign_consent::credentials::masked_command;
use countersign_consent::effect::{Category, DEFAULT_ACCOUNT, Resource};
use countersign_consent::grant::Target;
use countersign_consent::text::{count, listed, quoted, visible};
use countersign_consent::time::Seconds;
use countersign_consent::{Digest, Reason, Result};
use countersign_gate::classified::{kept_tool, suggestion_context};
use countersign_gate::explain::Workbench;
use countersign_ledger::{ControlLedger, SeenServer, Signature, StateDir, UnknownTools};

use crate::grants::GrantRequest;
use crate::signer::Signer;

pub use draft::{ClassificationDraft, Classified, ToolDraft, tally};
pub use listing::ServerListing;
use tool::Pin;
pub use tool::{ToolChoice, ToolStatus};

pub struct Classifications {
    pub(crate) ledger: Arc<dyn ControlLedger>,
    pub(crate) dir: Arc<StateDir>,
}

/// A server as it last ran, with the tools that a person can classify.
pub struct ServerTools {
    pub seen: SeenServer,
    program: Digest,
    /// Where it was started, if another folder would make it another program.
    pub folder: Option<String>,
    /// Its table's name in the state directory.
    pub file: String,
    pub tools: Vec<ToolChoice>,
    /// The tools that its plugin knows.
    pub known: Vec<String>,
    /// The tools whose definitions there was no room to keep.
    pub not_kept: Vec<String>,
}

countersign_consent::words! {
    /// What a grant that is signed along with a classification allows.
    GrantChoice {
        None = "none",
        Reads = "reads",
        Writes = "writes",
    }
}

impl ServerTools {
    pub fn name(&self) -> &str {
        &self.seen.identity.name
    }

    /// Its name and what it is, escaped and with credentials masked.
    pub fn program_text(&self) -> String {
        let command = masked_command(&self.seen.identity.command).join(" ");
        let place = self.folder.as_ref().map(|it| format!(", started in {it}")).unwrap_or_default();
        visible(&format!("{}, which is {command}{place}", self.name()))
    }

    /// Sentences about the tools that are not in [`Self::tools`], escaped.
    pub fn left_out(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if !self.known.is_empty() {
            notes.push(format!("Its plugin knows {}.", count(self.known.len(), "tool")));
        }
        if !self.not_kept.is_empty() {
            let names = listed(self.not_kept.iter().map(|name| quoted(name)));
            notes.push(format!("Too large to keep, so classify at a prompt: {names}."));
        }
        notes
    }

    /// A digest of the program and its tools' definitions, to tell when the server has changed.
    pub fn version(&self) -> Digest {
        Digest::of_value(&(self.program, self.seen.tools))
    }

    /// What a choice of grant would allow. `shorten` is given the escaped list of the server's roots.
    pub fn grant_sentence(
        &self,
        choice: GrantChoice,
        lasts: Seconds,
        shorten: impl FnOnce(String) -> String,
    ) -> String {
        let what = match choice {
            GrantChoice::None => {
                return "None. Calls ask, unless policy or another grant lets them run.".into();
            }
            GrantChoice::Reads => "read",
            GrantChoice::Writes => "read, create and update",
        };
        let files = match &self.seen.identity.roots[..] {
            [] => String::new(),
            roots => format!(", and files in {}", shorten(visible(&listed(roots)))),
        };
        format!("For {lasts}, agents may {what} this server's items{files}, without asking.")
    }

    /// The choices that differ from what is in force.
    pub fn changes(&self) -> Vec<Classification> {
        let change = |tool: &ToolChoice| Classification {
            server: self.name().to_owned(),
            program: self.program,
            tool: tool.name.clone(),
            entry: tool.entry(),
        };
        self.tools.iter().filter(|tool| tool.is_change()).map(change).collect()
    }

    /// A timed grant on this server's items and roots.
    pub fn grant(&self, choice: GrantChoice) -> Option<GrantRequest> {
        let categories = match choice {
            GrantChoice::None => return None,
            GrantChoice::Reads => vec![Category::Read],
            GrantChoice::Writes => vec![Category::Read, Category::Create, Category::Update],
        };
        let roots = self.seen.identity.roots.iter().cloned().map(Resource::Path);
        let places = roots.chain([Resource::item(DEFAULT_ACCOUNT, &[])]).map(Target::Subtree);
        Some(GrantRequest {
            categories,
            places: places.collect(),
            servers: vec![self.name().to_owned()],
            actor: None,
            session: None,
            lasts: None,
            uses: None,
            project: None,
        })
    }
}

impl Classifications {
    /// The server of this name that ran last, if any has.
    pub fn server(&self, name: &str) -> Result<Option<ServerTools>> {
        let Some((seen, unknown)) = self.ledger.unknown_tools(name)?.into_iter().next() else {
            return Ok(None);
        };
        let UnknownTools { program, folder, is_remote, tools: listed, known } = unknown;
        let summary = self.ledger.summary()?;
        let context = suggestion_context(is_remote, &summary.snapshot);
        let file = file::name(&summary.lineage.installation, name, &program);
        let (mut tools, mut not_kept) = (Vec::new(), Vec::new());
        for listed in listed {
            let Some(tool) = kept_tool(&*self.ledger, &listed.definition)? else {
                not_kept.push(listed.name);
                continue;
            };
            let in_force = self.ledger.classification(name, &program, &tool.name)?;
            let pin = in_force.as_ref().map_or(listed.pinned, Classification::pin);
            let pin = match pin {
                Some(pin) => kept_tool(&*self.ledger, &pin)?.map_or(Pin::Lost, Pin::Kept),
                None => Pin::None,
            };
            tools.push(ToolChoice::new(&tool, in_force.and_then(|it| it.entry), pin, context));
        }
        Ok(Some(ServerTools { seen, program, folder, file, tools, known, not_kept }))
    }

    /// Refuses changes that could not be put in force, or written to their file.
    pub fn check(&self, changes: &[Classification]) -> Result<()> {
        check_entries(&*self.ledger, &self.dir, changes).map_err(|refusal| {
            let advice = "If Countersign was upgraded, run `countersign trust` first.";
            refusal.reason.because(format!("{}. {advice}", refusal.detail))
        })?;
        file::prepare(&*self.ledger, &self.dir, changes).map(drop)
    }
}

/// Has the plugin that would read each entry read it now.
fn check_entries(
    ledger: &dyn ControlLedger,
    dir: &StateDir,
    changes: &[Classification],
) -> Result<()> {
    let Some(first) = changes.first() else { return Ok(()) };
    let name = file::name(&ledger.summary()?.lineage.installation, &first.server, &first.program);
    Workbench::open(dir.path())?.check_classifications(changes).map_err(|refusal| {
        Reason::ConfigInvalid.because(format!("{}: {}", quoted(&name), refusal.detail))
    })
}

pub(crate) fn put_in_force(
    ledger: &dyn ControlLedger,
    signer: &Signer,
    changes: &[Classification],
) -> Result<()> {
    if changes.is_empty() {
        return Ok(());
    }
    let state = ledger.summary()?.signing_state();
    let signed: Vec<_> = changes.iter().map(|it| signer.statement(&state, it.clone())).collect();
    ledger.admit(Signature::Classifications(&signed)).map(drop)
}
