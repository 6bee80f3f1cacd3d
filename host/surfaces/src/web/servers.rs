//! Listing servers, and classifying one's tools. The page holds the person's corrections and sends them
//! with each question, so that nothing is lost however long they take.

use countersign_consent::effect::Category;
use countersign_consent::presentation::ShownDiff;
use countersign_consent::text::{quoted, visible};
use countersign_consent::{Digest, Reason, Result, ensure};
use countersign_control::classifications::{
    GrantChoice, ServerListing, ServerTools, ToolChoice, ToolStatus, tally,
};
use countersign_suggest::{Argument, CATEGORIES, Role};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::site::{Site, User};

#[derive(Serialize)]
pub(super) struct Server {
    tools: String,
    can_be_classified: bool,
    needs_attention: bool,
    name: String,
    program: String,
}

pub(super) fn list(site: &Site, _: &User, _: IgnoredAny) -> Result<Vec<Server>> {
    let server = |listing: ServerListing| Server {
        tools: listing.tools_sentence(),
        can_be_classified: listing.can_be_classified(),
        needs_attention: listing.needs_attention(),
        name: listing.name,
        program: listing.program,
    };
    Ok(site.control.classifications.servers()?.into_iter().map(server).collect())
}

#[derive(Deserialize)]
pub(super) struct Choices {
    server: String,
    corrections: Vec<Correction>,
    grant: GrantChoice,
}

#[derive(Deserialize)]
struct Correction {
    /// The digest of the tool's definition. If that has changed since, the correction is dropped.
    key: Digest,
    category: Category,
    /// One for each argument.
    roles: Vec<Role>,
}

impl Choices {
    fn apply(&self, site: &Site) -> Result<ServerTools> {
        let unknown = || {
            Reason::ServerUnknown.because(format!("no server {} has run.", quoted(&self.server)))
        };
        let mut server = site.control.classifications.server(&self.server)?.ok_or_else(unknown)?;
        for Correction { key, category, roles } in &self.corrections {
            let Some(tool) = server.tools.iter_mut().find(|tool| tool.digest() == *key) else {
                continue;
            };
            let is_offered = CATEGORIES.contains(category) || *category == Category::Unknown;
            let fits = is_offered && roles.len() == tool.choice.arguments.len();
            ensure!(fits, Reason::MessageInvalid, "a correction does not fit its tool");
            tool.choice.category = *category;
            for (argument, role) in tool.choice.arguments.iter_mut().zip(roles) {
                argument.role = *role;
            }
        }
        Ok(server)
    }
}

#[derive(Serialize)]
pub(super) struct Screen {
    version: Digest,
    program: String,
    tally: String,
    left_out: Vec<String>,
    tools: Vec<Tool>,
    /// Each role and each choice of grant, with its meaning.
    roles: Vec<(Role, &'static str)>,
    grants: Vec<(GrantChoice, String)>,
    /// What would be signed, besides the tools.
    rows: Vec<(&'static str, String)>,
    /// Of all that would be signed. It is absent if that is nothing.
    digest: Option<Digest>,
}

#[derive(Serialize)]
struct Tool {
    key: Digest,
    name: String,
    description: String,
    status: ToolStatus,
    is_change: bool,
    category: Category,
    effects: Vec<String>,
    replaced: Option<String>,
    arguments: Vec<(String, Role)>,
    change: Option<ShownDiff>,
}

impl Tool {
    fn of(tool: &ToolChoice) -> Self {
        let argument = |argument: &Argument| (visible(&argument.name), argument.role);
        Self {
            key: tool.digest(),
            name: visible(&tool.name),
            description: tool.description.clone(),
            status: tool.status(),
            is_change: tool.is_change(),
            category: tool.choice.category,
            effects: tool.effects(),
            replaced: tool.replaced(),
            arguments: tool.choice.arguments.iter().map(argument).collect(),
            change: tool.change.as_ref().map(|diff| diff.shown(None)),
        }
    }
}

pub(super) fn tools(site: &Site, _: &User, choices: Choices) -> Result<Screen> {
    let (control, server) = (&site.control, choices.apply(site)?);
    if choices.corrections.is_empty() {
        // Whatever would stop the signing is found before the person has made their corrections.
        control.classifications.check(&server.changes())?;
    }
    let draft = control.classifications.draft(&server, choices.grant)?;
    let lasts = control.snapshots.current()?.settings.grant_ttl;
    let grant = |choice: &GrantChoice| (*choice, server.grant_sentence(*choice, lasts, |all| all));
    Ok(Screen {
        version: server.version(),
        program: server.program_text(),
        tally: tally(server.tools.iter()),
        left_out: server.left_out(),
        tools: server.tools.iter().map(Tool::of).collect(),
        roles: Role::ALL.iter().map(|role| (*role, role.meaning())).collect(),
        grants: GrantChoice::ALL.iter().map(grant).collect(),
        digest: (!draft.is_empty()).then(|| draft.digest()),
        rows: draft.rows,
    })
}

#[derive(Deserialize)]
pub(super) struct ToSign {
    choices: Choices,
    digest: Digest,
    passphrase: String,
}

/// Returns a sentence that says what was signed.
pub(super) fn sign(site: &Site, _: &User, to_sign: ToSign) -> Result<String> {
    let ToSign { choices, digest, passphrase } = to_sign;
    let (signer, server) = (site.unlock(passphrase)?, choices.apply(site)?);
    let draft = site.control.classifications.draft(&server, choices.grant)?;
    let detail = "nothing was signed, because this is no longer what was shown. Look again.";
    ensure!(draft.digest() == digest, Reason::PresentationMismatch, detail);
    site.control.classifications.check(&server.changes())?;
    Ok(site.control.classifications.sign(&signer, &draft)?.sentence())
}
