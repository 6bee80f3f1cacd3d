//! What a call of an unknown tool would be under each classification that a person could give it.
//!
//! Each is judged ahead, by the pipeline's own steps. One signature can then cover the classification and
//! the very call that follows from it. That call is still judged afresh before it runs.

use countersign_consent::classification::{Classification, ClassificationOffer};
use countersign_consent::effect::Category;
use countersign_consent::presentation::Held;
use countersign_consent::session::Session;
use countersign_consent::text::listed;
use countersign_consent::{Json, Reason, Result, ensure};
use countersign_suggest::{CATEGORIES, SignedEntry, Suggestion, summary, text};

use super::describe::describe;
use super::permit::permit;
use super::plan::{Planned, plan};
use super::{pinned, prompt};
use crate::catalog::Tool;
use crate::classified::{self, Classified};
use crate::host::Host;

/// Adds them to a request, along with any change to the tool's definition.
pub(super) fn add(
    held: &mut Held,
    planned: &Planned,
    session: &Session,
    host: &Host,
) -> Result<()> {
    let (live, described) = (planned.live(), planned.described());
    let Some(tool) = described.unknown_tool() else { return Ok(()) };
    let pin = described.target().classifier.pin(&tool.name);
    let earlier = pin.map(|pin| classified::kept_tool(&*host.ledger, &pin)).transpose()?;
    held.preview.diffs.extend(earlier.iter().map(|it| classified::change(it.as_ref(), tool)));
    held.reasons.push(classified::advice(&held.intent.server));

    let is_remote = classified::is_remote(&live.binding.config);
    let context = classified::suggestion_context(is_remote, &live.view.snapshot);
    let suggested = Suggestion::of(&tool.definition, context);
    let earlier = earlier.flatten().map(|earlier| Suggestion::of(&earlier.definition, context));
    let in_force = live.classified.as_ref().and_then(|it| it.classification.entry.as_ref());
    let signed = in_force.map(|entry| SignedEntry::new(entry.clone(), earlier));
    let suggested = signed.as_ref().map_or(suggested.clone(), |signed| signed.apply_to(&suggested));
    // A passkey can sign at a prompt, so only `classify` lowers a category.
    let lowest = in_force.and_then(summary::category).unwrap_or(Category::Read);
    // The server's word that a tool writes would overrule a read.
    let is_possible = |it: &Category| *it != Category::Read || !tool.is_marked_as_writing();
    for category in CATEGORIES.into_iter().filter(|it| *it >= lowest).filter(is_possible) {
        let chosen = suggested.with_category(category);
        let entry = match &signed {
            Some(signed) => signed.revised(&chosen, tool.digest),
            None => chosen.entry(Some(tool.digest)),
        };
        // One that is looser, or under which the call would be refused, is not offered.
        held.classification_offers
            .extend(judge(planned, session, host, tool, category, entry).ok());
    }
    Ok(())
}

fn judge(
    planned: &Planned,
    session: &Session,
    host: &Host,
    tool: &Tool,
    category: Category,
    entry: Json,
) -> Result<ClassificationOffer> {
    let (live, described) = (planned.live(), planned.described());
    // The whole digest would fill two lines of a prompt.
    let mut shown = entry.clone();
    shown.set("definition", format!("{}…", tool.digest.short()).as_str().into());
    let (summary, text) = (summary::line(&entry), text::toml(&tool.name, &shown));
    let classification = Classification {
        server: live.binding.identity.name.clone(),
        program: live.binding.program,
        tool: tool.name.clone(),
        entry: Some(entry),
    };
    let load = |name: &str| host.plugin(name, &live.view.snapshot);
    let Classified { classification, classifier } =
        Classified::new(classification, &live.binding.classifier, &load)?;
    let old = pinned::categories(&described.target().classifier, &tool.name);
    let new = pinned::categories(&classifier, &tool.name);
    let keeps_all = old.iter().all(|it| *it == Category::Read || new.contains(it));
    ensure!(keeps_all, Reason::ScopeNotOffered, "it lacks a category that the tool has now");
    let in_force = live.classified.as_ref().and_then(|it| it.classification.entry.as_ref());
    let replaces = in_force.map(summary::line).or_else(|| (!old.is_empty()).then(|| listed(&old)));
    let again = describe(described.target().with_classifier(classifier), described.call().clone())?;
    let again = plan(permit(again, &|path| host.has_made(path))?, host)?.done()?;
    let Held { intent, offers, .. } = prompt::draft(&again, session, host)?;
    let arguments = Some(intent.arguments).filter(|sent| *sent != **described.arguments());
    let (effects, contents) = (intent.effects, intent.contents);
    Ok(ClassificationOffer {
        category,
        classification,
        summary,
        text,
        replaces,
        effects,
        arguments,
        contents,
        offers,
    })
}
