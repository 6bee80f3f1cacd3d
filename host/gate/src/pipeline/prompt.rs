//! The request that a person is shown: its intent, its preview, the scopes on offer, and why it asks.

use std::path::Path;

use countersign_consent::decide::Verdict;
use countersign_consent::effect::{Category, Effect, Resource};
use countersign_consent::grant::Pin;
use countersign_consent::intent::{self, Intent};
use countersign_consent::offer::{OfferContext, offers};
use countersign_consent::presentation::Held;
use countersign_consent::session::Session;
use countersign_consent::{Json, Result};
use countersign_disk::{contents, paths};
use countersign_ledger::{SeenServer, fresh};
use countersign_providers::Prepared;

use super::cover::verdict;
use super::plan::Planned;
use super::preview;
use super::target::Runner;
use crate::host::{Host, RunHost};

const MAX_REASONS: usize = 4;

pub(super) fn draft(planned: &Planned, session: &Session, host: &Host) -> Result<Held> {
    let (live, described) = (planned.live(), planned.described());
    // Files are hashed before the diff is drawn. If one changes in between, the request is stale.
    let intent = intent(planned, session)?;
    let hints = preview::hints(planned);
    let preview = preview::preview(planned, &hints)?;
    let facts = host.ledger.prompt_facts()?;
    let gaps = match verdict(planned, session, host, facts.recent_grants) {
        Verdict::Ask(gaps) => gaps,
        Verdict::Covered(_) => Vec::new(),
    };
    let project = project(planned.effects(), &live.binding.identity.roots);
    let is_in_run = described.is_confined() || described.target().runner == Runner::Host;
    let run_host = host.run.as_ref().filter(|_| is_in_run).map(RunHost::pin);
    let offers = offers(&OfferContext {
        effects: planned.effects(),
        session,
        settings: &live.view.snapshot.settings,
        server: &Pin {
            name: intent.server.clone(),
            identity: live.binding.digest,
            tools: live.catalog.digest,
        },
        roots: &live.binding.identity.roots,
        project: project.map(|project| {
            let others = other_servers_in(&project, &intent.server, &facts.seen_servers);
            (project, others)
        }),
        run_host: run_host.as_ref(),
    });
    let shown_roots = &host.run.as_ref().map_or(&live.binding, |run| &run.binding).identity.roots;
    let history = planned.permitted().history();
    let asked_with = &described.call().arguments;
    Ok(Held {
        version: Held::VERSION,
        asked_with: (asked_with != described.arguments()).then(|| Json::clone(asked_with)),
        intent,
        preview,
        reasons: gaps.iter().take(MAX_REASONS).map(|gap| history.sentence(gap)).collect(),
        offers,
        suggested: described.suggested(),
        classification_offers: Vec::new(),
        project: preview::project(planned.effects(), shown_roots),
        hints,
    })
}

fn intent(planned: &Planned, session: &Session) -> Result<Intent> {
    let (live, described) = (planned.live(), planned.described());
    let (call, lineage) = (described.call(), &live.view.lineage);
    let (request_id, revision) = call.revises.clone().unwrap_or_else(|| (fresh(), 1));
    Ok(Intent {
        schema: intent::SCHEMA.to_owned(),
        effects: planned.effects().to_vec(),
        server: live.binding.identity.name.clone(),
        server_identity: live.binding.digest,
        server_version: live.catalog.version.clone(),
        tool: call.name.clone(),
        tool_definition: described.tool_definition(),
        actor: session.actor.clone(),
        session: session.id.clone(),
        placement: live.binding.placement(),
        snapshot: lineage.snapshot,
        installation: lineage.installation.clone(),
        generation: lineage.generation,
        request_id,
        revision,
        arguments: Json::clone(described.arguments()),
        continuation: call.continuation.clone(),
        plan: planned.plan().cloned(),
        preparation: planned.prepared().map(Prepared::for_intent),
        contents: contents::of(planned.effects())?,
    })
}

/// What the scope `wider` would cover, besides any commands.
///
/// For paths, it is the nearest repository or project that holds them all, or else their root. For items,
/// their first two segments, such as an owner and a repository.
fn project(effects: &[Effect], roots: &[String]) -> Option<Resource> {
    let effects: Vec<_> = effects.iter().filter(|it| it.category != Category::Execute).collect();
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
        Resource::Site(_) | Resource::Command(_) => false,
    };
    let mut places = effects.first()?.resource.as_ref()?.ancestry();
    places
        .find(|place| holds_all(place) && is_project(place))
        .filter(|place| place.parent().is_some())
}

/// The other servers that were last seen with a root in the project.
fn other_servers_in(project: &Resource, server: &str, seen: &[SeenServer]) -> Vec<Pin> {
    let mut others: Vec<Pin> = Vec::new();
    for seen in seen.iter().filter(|seen| seen.works_in(project)) {
        let name = &seen.identity.name;
        if name != server && others.iter().all(|pin| pin.name != *name) {
            others.push(seen.pin());
        }
    }
    others
}
