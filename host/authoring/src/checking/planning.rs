//! Asking a provider's preparer and planners about a write, under the gate's own checks.

use std::path::Path;

use countersign_components::Configured;
use countersign_consent::effect::{Effect, only_reads};
use countersign_consent::intent::{Part, Plan};
use countersign_consent::presentation::{LineKind, describe};
use countersign_consent::route::Request;
use countersign_consent::sequence::{PlacedStep, SentStep, StepState};
use countersign_consent::text::excerpt;
use countersign_consent::{Digest, Json, Reason, ensure};
use countersign_gate::pipeline::{Described, Offline, locate};
use countersign_providers::{Bounds, Prepared, Service, WriteContext, encoded, is_prepared};

use super::case_network::{Answered, with_replies};
use super::cases::Case;
use super::stand_in::Paths;

/// How much of a plan or a prepared value is shown when it is not what was expected.
const SHOWN_CHARS: usize = 1600;

/// A write, in the terms that a case expects it in.
pub(super) struct PlannedWrite {
    /// A request is its first line, its headers, an empty line and its body, under `# NAME` if it is a
    /// step. Any other plan is in the words that a person would be shown.
    text: String,
    /// The names of the steps that would be sent.
    steps: Vec<String>,
    /// The preparer's value as JSON text, if it was asked.
    prepared: Option<String>,
    /// The changed lines of the preparer's diffs, each after its `-` or `+`.
    diff: Vec<String>,
}

pub(super) fn plan(
    provider: &Configured,
    described: &Described<Offline>,
    case: &Case,
    disk: &Paths,
    effects: &[Effect],
) -> Answered<PlannedWrite> {
    let (plugin, arguments) = (&provider.plugin, &**described.arguments());
    // A case gives no place for a step, so only its name can match.
    let done =
        |name: &String| SentStep { name: name.clone(), place: Digest::of(name), is_done: true };
    let earlier: &[_] = &case.steps_done.iter().map(done).collect::<Vec<_>>();
    with_replies(provider, &case.http, |http| {
        ensure!(!only_reads(effects), Reason::CallInvalid, "a read has no plan");
        let mut examination = described.examine();
        let call = provider.call(&case.tool, arguments, &examination.paths);
        let prepared = is_prepared(plugin, effects).then(|| {
            let call = WriteContext { earlier, prepared: None }.add_to(call.clone());
            Prepared::ask(plugin, &call, http, arguments, effects, &mut |it| {
                examination.resolve(it)
            })
        });
        let prepared = prepared.transpose()?;

        let digest = &|path: &str| Ok(disk.content(Path::new(path)).map(Digest::of));
        let service = &Service::of(provider)?;
        let bounds = Bounds { arguments, effects, service, account: None, digest };
        let context = WriteContext { earlier, prepared: prepared.as_ref() };
        let plan =
            bounds.plan(plugin, call, context, &mut |it| locate(&mut examination, effects, it))?;
        Ok(PlannedWrite {
            text: text(&plan, arguments, disk),
            steps: steps_to_send(&plan).map(|placed| placed.step.name.clone()).collect(),
            diff: prepared.iter().flat_map(changed_lines).collect(),
            prepared: prepared.map(|prepared| prepared.value.text()),
        })
    })
}

fn steps_to_send(plan: &Plan) -> impl Iterator<Item = PlacedStep<'_>> {
    let sequence = if let Plan::Sequence(sequence) = plan { Some(sequence) } else { None };
    sequence.into_iter().flat_map(|it| it.placed()).filter(|it| it.state != StepState::Done)
}

fn text(plan: &Plan, arguments: &Json, disk: &Paths) -> String {
    let bytes = |part: &Part| match part {
        Part::File { path, .. } => disk.content(Path::new(path)).unwrap_or_default().into(),
        _ => part.inline(arguments).unwrap_or_default().to_vec(),
    };
    let exchange = |request: &Request, body: Vec<u8>| {
        let headers: String = request.headers.iter().map(|(k, v)| format!("{k}: {v}\n")).collect();
        format!("{request}\n{headers}\n{}", String::from_utf8_lossy(&body))
    };
    let step = |PlacedStep { step, .. }| {
        let body = step.body.iter().flat_map(|part| encoded(part, bytes(&part.content)));
        format!("# {}\n{}\n", step.name, exchange(&step.request, body.collect()))
    };
    match plan {
        Plan::Http { request, body, .. } => {
            exchange(request, body.iter().flat_map(bytes).collect())
        }
        Plan::Sequence(_) => steps_to_send(plan).map(step).collect(),
        Plan::Write { .. } | Plan::Move { .. } | Plan::Delete { .. } => describe(plan),
    }
}

fn changed_lines(prepared: &Prepared) -> Vec<String> {
    let marked = |(kind, line): (LineKind, String)| {
        let line = line.strip_suffix('\n').unwrap_or(&line);
        match kind {
            LineKind::Added => Some(format!("+{line}")),
            LineKind::Removed => Some(format!("-{line}")),
            LineKind::Context | LineKind::Note => None,
        }
    };
    prepared.diffs().flat_map(|diff| diff.lines).filter_map(marked).collect()
}

impl PlannedWrite {
    /// Diff lines: `-` marks what the case expects, and `+` what was found.
    pub(super) fn differences(&self, case: &Case) -> Vec<String> {
        let missing = case.plan.iter().filter(|part| !self.text.contains(*part));
        let mut lines: Vec<_> = missing.map(|part| format!("- plan: {part}")).collect();
        if !lines.is_empty() {
            lines.push(format!("+ plan: {}", excerpt(&self.text, SHOWN_CHARS)));
        }
        if let Some(part) = &case.prepared
            && !self.prepared.as_ref().is_some_and(|value| value.contains(part))
        {
            let not_asked = "nothing. It takes the role `preparer`, and a read effect on an item.";
            let found = excerpt(self.prepared.as_deref().unwrap_or(not_asked), SHOWN_CHARS);
            lines.extend([format!("- prepared: {part}"), format!("+ prepared: {found}")]);
        }
        let lists = [("steps", &case.steps, &self.steps), ("diff", &case.diff, &self.diff)];
        for (key, expected, found) in lists {
            if let Some(expected) = expected.as_ref().filter(|expected| *expected != found) {
                lines.push(format!("- {key}: {}", Json::of(expected).text()));
                lines.push(format!("+ {key}: {}", excerpt(&Json::of(found).text(), SHOWN_CHARS)));
            }
        }
        lines
    }
}

impl Case {
    /// Whether it expects anything of a write's preparation or plan.
    pub(super) fn expects_plan(&self) -> bool {
        !self.plan.is_empty()
            || self.prepared.is_some()
            || self.steps.is_some()
            || self.diff.is_some()
    }

    /// Whether a provider's preparer and planners are asked about it. They too can find a call invalid.
    pub(super) fn may_be_planned(&self) -> bool {
        self.expects_plan() || self.invalid.is_some()
    }
}
