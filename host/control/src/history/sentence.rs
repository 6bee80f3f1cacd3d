//! One plain sentence for each entry of the audit log.

use countersign_consent::device::Device;
use countersign_consent::effect::{Effect, Resource, categories};
use countersign_consent::presentation::{Headline, Hints, relative};
use countersign_consent::run;
use countersign_consent::text::{count, excerpt, listed, visible};
use countersign_ledger::audit::{Event, Kind};

const MAX_NAME_CHARS: usize = 200;

/// The sentence is escaped, and has names between backticks.
pub(super) fn of(event: &Event, project: Option<&str>) -> String {
    let actor = escaped(event.actor.as_deref().unwrap_or("an agent"));
    let outcome = escaped(event.outcome.as_deref().unwrap_or_default());
    let subject = name(event.subject.as_deref().unwrap_or_default());
    let action = || action(event, project);
    let request = || match event.tool {
        Some(_) => format!("{actor}'s request to {}", action()),
        None => "a request".to_owned(),
    };
    match (event.kind, outcome.as_str()) {
        (Kind::Call, "allowed" | "released") => format!("{actor} was allowed to {}", action()),
        (Kind::Call, "asked") => format!("{actor} asked to {}", action()),
        (Kind::Call, "denied") => format!("{actor} was told that it may not {}", action()),
        (Kind::Call, _) => format!("{actor} was not allowed to {}", action()),
        (Kind::Receipt, _) => format!("{actor}'s call to {} {}", action(), result(&outcome)),
        (Kind::StepReceipt, _) => {
            let (number, of) = event.step.map_or((0, 0), |step| (step.number, step.of));
            format!("Step {number} of {of} of {actor}'s call to {} {}", action(), result(&outcome))
        }
        (Kind::Preparation, _) => {
            format!("To prepare {actor}'s write, the provider was allowed to {}", action())
        }
        (Kind::Decision, "refused") => format!("A signature on {} was refused", request()),
        (Kind::Decision, _) => format!("{} was {outcome}", request()),
        (Kind::ApprovalEnded, _) => format!("{} {}", request(), ending(&outcome)),
        (Kind::Grant, "run") => format!("A run{} was signed", reach(event, project)),
        (Kind::Grant, "lease") => format!("A read lease{} was signed", reach(event, project)),
        (Kind::Grant, "similar") => {
            format!("A suggested grant{} was signed", reach(event, project))
        }
        (Kind::Grant, _) => format!("A {outcome} grant{} was signed", reach(event, project)),
        (Kind::GrantEnded, _) => format!("Grant {subject} {}", ending(&outcome)),
        (Kind::Classification, _) => {
            let [tool, server] =
                [&event.tool, &event.server].map(|it| name(it.as_deref().unwrap_or_default()));
            match outcome.as_str() {
                "classified" | "unclassified" => format!("Tool {tool} on {server} was {outcome}"),
                _ => format!("The classification of {tool} on {server} {}", ending(&outcome)),
            }
        }
        (Kind::SessionOpened, _) => format!("{actor} opened a session"),
        (Kind::SessionLinked, _) => {
            format!("{actor}'s session began to share what it reads with {subject}")
        }
        (Kind::SessionEnded, _) => format!("{actor}'s session {}", ending(&outcome)),
        (Kind::SurfaceLocked, _) => format!("Too many wrong passphrases locked {subject}"),
        (Kind::Device, _) => format!("Device {} was paired, or its rule was set", device(event)),
        (Kind::DeviceEnded, "replaced") => format!("The record of device {subject} was replaced"),
        (Kind::DeviceEnded, _) => format!("Device {subject} was unpaired ({outcome})"),
        (Kind::Account, _) => format!("Account {subject} was {outcome}"),
        (Kind::Token, _) => format!("A token for {actor} was {outcome}"),
        (Kind::ReadSet, "rekeyed") => "The key that seals receipts was replaced".to_owned(),
        (Kind::ReadSet, "refused") => "A signature on a read set was refused".to_owned(),
        (Kind::ReadSet, _) => format!("Read set {subject} {}", ending(&outcome)),
        (Kind::Turn, "started") => format!("{actor}'s turn started"),
        (Kind::Turn, _) => format!("A turn {}", ending(&outcome)),
        (Kind::Initialized, _) => "Countersign was set up".to_owned(),
        (Kind::Trust, _) => "Settings, policies and plugins were trusted".to_owned(),
        (Kind::Paused, _) => "Every call was paused".to_owned(),
        (Kind::Resumed, _) => "The pause was lifted".to_owned(),
        (Kind::Restored, _) => "A backup was restored".to_owned(),
        (Kind::KeyChanged, _) => "The key or its passphrase was changed".to_owned(),
        (Kind::KeyRecovered, _) => "A new key took over without the old one's signature".to_owned(),
    }
}

fn effects(event: &Event) -> Vec<Effect> {
    event.effects.iter().map(Effect::from).collect()
}

/// "delete `src/old.rs`", as in the headline of a request.
fn action(event: &Event, project: Option<&str>) -> String {
    let effects = effects(event);
    let is_by_run = event.server.as_deref() == Some(run::SERVER);
    let headline = Headline {
        actor: event.actor.as_deref().unwrap_or_default(),
        server: event.server.as_deref().unwrap_or_default(),
        tool: event.tool.as_deref().unwrap_or_default(),
        placement: if is_by_run { run::PLACEMENT } else { "" },
        effects: &effects,
        project,
        // The log holds only the effects, so a move reads as a delete and a create.
        hints: &Hints::default(),
    };
    headline.action()
}

/// " to read and update `src`", or nothing for a grant that names no category.
fn reach(event: &Event, project: Option<&str>) -> String {
    let effects = effects(event);
    let mut places: Vec<_> = effects.iter().map(|effect| effect.resource.as_ref()).collect();
    places.sort();
    places.dedup();
    let what = listed(categories(&effects));
    match places[..] {
        [] => String::new(),
        [None] => format!(" to {what} anything"),
        [Some(Resource::Path(path))] if Some(path.as_str()) == project => {
            format!(" to {what} in the project")
        }
        [Some(Resource::Path(path))] => format!(" to {what} {}", name(&relative(path, project))),
        [Some(resource)] => format!(" to {what} {}", name(&resource.short_text())),
        _ => format!(" to {what} in {}", count(places.len(), "place")),
    }
}

fn result(outcome: &str) -> String {
    match outcome {
        "done" => "succeeded".to_owned(),
        "failed" => "failed".to_owned(),
        "partly-done" => "stopped half-way".to_owned(),
        "unfinished" => "did not finish".to_owned(),
        "outcome-unknown" => "was sent and never answered".to_owned(),
        other => format!("ended as {other}"),
    }
}

fn ending(outcome: &str) -> String {
    match outcome {
        "expired" | "ended" => outcome.to_owned(),
        "released" => "no longer needed a signature".to_owned(),
        "stale" | "outdated" => "went out of date".to_owned(),
        "used-up" => "was used up".to_owned(),
        "session-ended" => "ended with its session".to_owned(),
        "host-ended" => "ended with its host".to_owned(),
        "parent-ended" => "ended with its parent".to_owned(),
        "idle" => "ended because it was idle".to_owned(),
        "token-removed" => "ended with its agent's token".to_owned(),
        "device-restricted" => "ended because its device was restricted".to_owned(),
        "generation-ended" => "ended with a pause, a restore or a new key".to_owned(),
        "approved" | "closed" | "prepared" | "proposed" | "replaced" | "revised" | "revoked"
        | "suggested" | "withdrawn" => format!("was {outcome}"),
        other => format!("ended ({other})"),
    }
}

fn device(event: &Event) -> String {
    let claim = event.signed.as_ref().and_then(|signed| signed.claim.parse::<Device>().ok());
    name(&claim.map(|claim| claim.subject.name).or(event.subject.clone()).unwrap_or_default())
}

fn name(text: &str) -> String {
    format!("`{}`", escaped(text))
}

/// A backtick is escaped too, because it would end the name.
fn escaped(text: &str) -> String {
    visible(&excerpt(text, MAX_NAME_CHARS)).replace('`', "\\u{60}")
}
