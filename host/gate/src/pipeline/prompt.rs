//! What it takes to put a call to a person: its contents, its preview, its project and why it asks.

use std::path::Path;

use countersign_components::wit;
use countersign_consent::admit::Status;
use countersign_consent::decide::Gap;
use countersign_consent::effect::{Effect, Resource};
use countersign_consent::grant::Pin;
use countersign_consent::intent::Content;
use countersign_consent::presentation::Preview;
use countersign_consent::time::{Moment, Seconds};
use countersign_consent::{Json, Reason, Result};
use countersign_disk::{contents, diff, paths};
use countersign_ledger::Tx;
use countersign_ledger::approvals::Approval;

use super::Call;
use super::derive::Derived;

/// How long an earlier try at the same call is worth mentioning.
const RECENT: Seconds = Seconds(600);

pub(super) struct Detail {
    pub(super) contents: Vec<Content>,
    pub(super) preview: Preview,
    pub(super) project: Option<Resource>,
}

impl Detail {
    pub(super) fn of(derived: &Derived, call: &Call) -> Result<Self> {
        // Hashed before the diff is drawn: if a file changes in between, the request is stale.
        let contents = contents::of(&derived.effects)?;
        let preview =
            if call.reads_resource { Preview::default() } else { preview(derived, call)? };
        Ok(Self {
            contents,
            preview,
            project: project(&derived.effects, &derived.binding.identity.roots),
        })
    }
}

fn preview(derived: &Derived, call: &Call) -> Result<Preview> {
    let mut examination = derived.binding.classifier.examine(&call.tool, &call.arguments);
    let Some(outline) = examination.outline()? else { return Ok(Preview::default()) };
    let misdescribed =
        || Reason::PluginFailed.because("the resolver describes a change that the call lacks");
    let text = |pointer: &str| {
        call.arguments.pointer(pointer).and_then(Json::as_str).ok_or_else(misdescribed)
    };
    let mut diffs = Vec::new();
    for wit::Change { path, old, new } in outline.changes {
        let resource = examination.locate(&wit::Operand::Path(path))?.resource;
        // A swapped categorizer may not name the file, and then nothing has cleared the host to open it.
        let effect = derived.effects.iter().find(|effect| effect.resource == resource);
        let Some(path) = effect.and_then(Effect::path) else { continue };
        diffs.push(match old {
            Some(old) => diff::edit(path, text(&old)?, text(&new)?),
            None => diff::overwrite(path, text(&new)?),
        });
    }
    let fields = outline.fields.into_iter().map(|field| (field.label, field.value)).collect();
    Ok(Preview { summary: outline.summary, fields, diffs })
}

/// For paths, the nearest repository or project that holds them all, or else their root. For items,
/// their first two segments, such as an owner and a repository.
fn project(effects: &[Effect], roots: &[String]) -> Option<Resource> {
    let holds_all = |place: &Resource| {
        effects.iter().all(|effect| effect.resource.as_ref().is_some_and(|r| r.is_within(place)))
    };
    let is_project = |place: &Resource| match place {
        Resource::Path(path) => {
            let marked =
                [".git", ".countersign"].iter().any(|mark| Path::new(path).join(mark).exists());
            roots.contains(path)
                || (marked && roots.iter().any(|root| paths::is_within(path, root)))
        }
        Resource::Item(item) => item.matches('/').count() <= 2,
    };
    let mut places = effects.first()?.resource.as_ref()?.ancestry();
    places
        .find(|place| holds_all(place) && is_project(place))
        .filter(|place| place.parent().is_some())
}

/// The project, with the other servers that were last seen rooted in it.
pub(super) fn with_neighbours(
    tx: &Tx,
    project: Option<Resource>,
    server: &str,
) -> Result<Option<(Resource, Vec<Pin>)>> {
    let Some(project) = project else { return Ok(None) };
    let mut neighbours: Vec<Pin> = Vec::new();
    for seen in tx.seen_servers()? {
        let name = &seen.identity.name;
        if seen.works_in(&project)
            && name != server
            && neighbours.iter().all(|pin| pin.name != *name)
        {
            neighbours.push(seen.pin());
        }
    }
    Ok(Some((project, neighbours)))
}

pub(super) fn reasons(
    gaps: &[Gap],
    earlier: Option<&Approval>,
    revision: u32,
    in_doubt: bool,
    now: Moment,
) -> Vec<String> {
    let doubt =
        "An identical write was sent and its outcome is unknown: it may have happened already.";
    let history =
        earlier.filter(|approval| now < approval.changed.plus(RECENT)).and_then(|approval| {
            let ago = approval.changed.until(now).roughly();
            Some(match approval.status {
                Status::Spent if !in_doubt => format!("An identical call just ran, {ago} ago."),
                Status::Denied => format!("An identical call was denied {ago} ago."),
                Status::Stale => {
                    "A file or tool that it touches changed since it was last asked.".into()
                }
                Status::Outdated => {
                    "Settings, policies or keys changed since it was last asked.".into()
                }
                Status::Expired => "An earlier request for it expired unused.".into(),
                _ => return None,
            })
        });
    let revised = (revision > 1).then(|| format!("This is revision {revision} of the request."));
    let notes = in_doubt.then(|| doubt.to_owned()).into_iter().chain(history).chain(revised);
    notes.chain(gaps.iter().take(4).map(Gap::sentence)).collect()
}
