//! What a prompt shows beside a call's effects: the plugin's outline, the host's diffs, and the facts that
//! its headline needs.

use countersign_components::extra::{self, OutlineExtra};
use countersign_components::wit;
use countersign_consent::effect::{Category, Effect, is_move};
use countersign_consent::intent::Plan;
use countersign_consent::presentation::{Diff, Hints, Preview, Room};
use countersign_consent::{Json, Reason, Refusal, Result, run};
use countersign_disk::diff::{self, Edit};
use countersign_disk::paths;
use countersign_providers::Prepared;

use super::paths::locate;
use super::plan::Planned;
use super::target::Runner;
use crate::call::Method;

/// How many of a call's deletions are looked into. Its effects list them all.
const MAX_OUTLINED_DELETIONS: usize = 8;
/// Placing an edit in its file takes a search of the whole file.
const MAX_EDITS_IN_PLACE: usize = 100;

pub(super) fn preview(planned: &Planned, hints: &Hints) -> Result<Preview> {
    let described = planned.described();
    if let Some(preview) = described.own_preview() {
        return Ok(preview.clone());
    }
    if described.call().method != Method::CallTool {
        return Ok(Preview::default());
    }
    let mut preview = outlined(planned)?;
    if preview.diffs.is_empty() {
        preview.diffs.extend(planned_write(planned));
    }
    preview.diffs.extend(planned.prepared().into_iter().flat_map(Prepared::diffs));
    preview.diffs.extend(losses(planned.effects(), hints));
    Ok(preview)
}

fn outlined(planned: &Planned) -> Result<Preview> {
    let (described, effects) = (planned.described(), planned.effects());
    let mut examination = described.examine();
    let Some(outline) = examination.outline()? else { return Ok(Preview::default()) };
    let mut changes = Vec::new();
    // Passages that are too many or too long to lay out are left to the arguments, which have them all.
    let has_room = Room::default().takes_json(described.arguments());
    for change in outline.changes.into_iter().filter(|it| has_room || it.old.is_none()) {
        // A swapped categorizer may not name the file, and then policy has not let the host open it.
        let is_an_effect =
            |(path, _): &(String, _)| effects.iter().any(|effect| effect.path() == Some(path));
        let located = locate(&mut examination, effects, change.path.clone())?.filter(is_an_effect);
        changes.extend(located.map(|(path, _)| wit::Change { path, ..change }));
    }
    let mut diffs = Vec::new();
    for of_one_file in changes.chunk_by(|a, b| a.path == b.path) {
        let is_only_group =
            changes.iter().filter(|it| it.path == of_one_file[0].path).count() == of_one_file.len();
        let in_place = is_only_group.then(|| edited_in_place(of_one_file, planned)).flatten();
        match in_place {
            Some(diff) => diffs.push(diff),
            None => {
                for change in of_one_file {
                    diffs.push(one_change(change, described.arguments())?);
                }
            }
        }
    }
    let fields = outline.fields.into_iter().map(|field| (field.label, field.value)).collect();
    let OutlineExtra { code } = extra::parse(&outline.extra).map_err(|_| misdescribed())?;
    let code = code.map(|at| text(described.arguments(), &at).map(str::to_owned)).transpose()?;
    Ok(Preview { summary: outline.summary, code, fields, diffs })
}

/// Edits of one file as a diff of the whole of it. That shows the file, so the call must be one that reads
/// it, and the file must not be a secret, whose every read is signed for.
fn edited_in_place(changes: &[wit::Change], planned: &Planned) -> Option<Diff> {
    let (path, arguments) = (changes.first()?.path.as_str(), planned.described().arguments());
    let is_read = |it: &&Effect| it.category == Category::Read && it.path() == Some(path);
    let reads: Vec<_> = planned.effects().iter().filter(is_read).collect();
    let may_show = !reads.is_empty() && reads.iter().all(|read| read.is_eligible());
    if !may_show || changes.len() > MAX_EDITS_IN_PLACE {
        return None;
    }
    let edit = |change: &wit::Change| {
        let (old, new) = (text(arguments, change.old.as_ref()?), text(arguments, &change.new));
        Some(Edit { old: old.ok()?, new: new.ok()? })
    };
    let edits: Vec<_> = changes.iter().map(edit).collect::<Option<_>>()?;
    let shows = changes.iter().flat_map(pointers).collect();
    Some(Diff { shows, ..diff::edited(path, &edits)? })
}

fn one_change(change: &wit::Change, arguments: &Json) -> Result<Diff> {
    let new = text(arguments, &change.new)?;
    let diff = match &change.old {
        Some(old) => diff::passage(&change.path, Edit { old: text(arguments, old)?, new }),
        None => diff::overwrite(&change.path, new.as_bytes()),
    };
    let is_compared = diff.file.as_ref().is_none_or(|file| file.not_compared.is_none());
    let is_shown = is_compared || (change.old.is_none() && !diff.lines.is_empty());
    Ok(Diff { shows: pointers(change).filter(|_| is_shown).collect(), ..diff })
}

fn pointers(change: &wit::Change) -> impl Iterator<Item = String> {
    change.old.iter().chain([&change.new]).cloned()
}

fn text<'a>(arguments: &'a Json, pointer: &str) -> Result<&'a str> {
    arguments.pointer(pointer).and_then(Json::as_str).ok_or_else(misdescribed)
}

fn misdescribed() -> Refusal {
    Reason::PluginFailed.because("the resolver describes a change that the call lacks")
}

/// The bytes that a provider would write, which it may have decoded from its arguments.
fn planned_write(planned: &Planned) -> Option<Diff> {
    let Plan::Write { path, body } = planned.plan()? else { return None };
    let arguments = planned.described().arguments();
    let parts: Vec<_> = body.iter().map(|part| part.inline(arguments)).collect::<Option<_>>()?;
    Some(diff::overwrite(path, &parts.concat()))
}

/// What the call would delete, or move something onto.
fn losses(effects: &[Effect], hints: &Hints) -> Vec<Diff> {
    let paths = |category| {
        let of_category = effects.iter().filter(move |effect| effect.category == category);
        let mut paths: Vec<_> = of_category.filter_map(Effect::path).collect();
        paths.dedup();
        paths
    };
    match (hints.is_move, &paths(Category::Delete)[..], &paths(Category::Update)[..]) {
        // If it also creates a path, the source may go there, and the update be something else.
        (true, [source], [destination]) if paths(Category::Create).is_empty() => {
            diff::move_over(destination, source).into_iter().collect()
        }
        (true, ..) => Vec::new(),
        _ if hints.deletes_selectively() => Vec::new(),
        (false, deleted, _) => {
            deleted.iter().take(MAX_OUTLINED_DELETIONS).copied().filter_map(diff::delete).collect()
        }
    }
}

pub(super) fn hints(planned: &Planned) -> Hints {
    let described = planned.described();
    let effects = &described.analysis().effects;
    let mut commands: Vec<_> = effects.iter().flat_map(|it| it.commands.iter().cloned()).collect();
    commands.sort();
    commands.dedup();
    let is_push = described.target().runner == Runner::Host && described.call().name == run::PUSH;
    let replaces = |update: &Json| update.get("replaces").is_some();
    let updates = described.arguments().get("updates");
    Hints {
        is_move: is_move(planned.effects().iter()) && !effects.iter().any(|it| it.not_moved),
        is_forced: is_push && matches!(updates, Some(Json::Array(all)) if all.iter().any(replaces)),
        commands,
    }
}

/// The folder that paths are shown relative to: the root that holds the call's gravest effect, or else the
/// first. A call that touches no file and runs no program has none.
pub(super) fn project(effects: &[Effect], roots: &[String]) -> Option<String> {
    effects
        .iter()
        .find(|effect| effect.path().is_some() || effect.category == Category::Execute)?;
    let roots = || roots.iter().filter(|root| *root != "/");
    let held = effects.iter().filter_map(|effect| {
        let path = effect.path()?;
        Some((effect.category, roots().find(|root| paths::is_within(path, root))?))
    });
    let gravest = held.max_by_key(|(category, _)| *category).map(|(_, root)| root);
    gravest.or_else(|| roots().next()).cloned()
}
