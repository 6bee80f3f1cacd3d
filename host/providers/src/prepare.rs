//! Asks a provider's preparer what a write needs to know first, and checks its answer.

use std::sync::Arc;

use countersign_components::{HttpRead, Plugin, Role, wit};
use countersign_consent::effect::{Category, Effect, Resource};
use countersign_consent::intent::{Preparation, RemoteContent};
use countersign_consent::presentation::Diff;
use countersign_consent::sequence::{SentStep, names_done};
use countersign_consent::text::quoted;
use countersign_consent::{Digest, Json, Result};
use countersign_disk::diff;

const MAX_CHANGES: usize = 64;

/// Gives the resource that the gate would judge for an operand.
pub type Resolve<'a> = dyn FnMut(&wit::Operand) -> Result<Option<Resource>> + 'a;

/// A preparer's checked answer.
pub struct Prepared {
    pub value: Json,
    pub changes: Vec<RemoteChange>,
}

pub struct RemoteChange {
    target: Resource,
    before: Option<Vec<u8>>,
    after: Option<Vec<u8>>,
    /// The JSON Pointer of the argument that `after` is.
    argument: Option<String>,
}

/// What a provider is told about a write, besides the call itself.
#[derive(Clone, Copy)]
pub struct WriteContext<'a> {
    /// The steps that identical calls sent before they stopped.
    pub earlier: &'a [SentStep],
    pub prepared: Option<&'a Prepared>,
}

/// Whether a call with these effects is given to a planner. Any other is given to the reader.
pub(crate) fn needs_plan(effects: &[Effect]) -> bool {
    use Category::{Connect, Execute, Read, Unknown};
    !effects.iter().all(|e| matches!(e.category, Read | Connect | Execute | Unknown))
}

/// Whether the plugin's preparer is asked about a call with these effects. Without a read of an item,
/// policy has not let it read anything.
pub fn is_prepared(plugin: &Plugin, effects: &[Effect]) -> bool {
    let reads_item = |effect: &Effect| {
        effect.category == Category::Read && matches!(effect.resource, Some(Resource::Item(_)))
    };
    plugin.has(Role::Preparer) && needs_plan(effects) && effects.iter().any(reads_item)
}

impl WriteContext<'_> {
    /// The call, with the entries `steps-done` and `prepared` if there is something to put in them.
    pub fn add_to(self, mut call: wit::Call) -> wit::Call {
        let done = Some(names_done(self.earlier)).filter(|names| !names.is_empty());
        call.extra.extend(done.map(|names| ("steps-done".to_owned(), Json::of(&names).text())));
        call.extra.extend(self.prepared.map(|it| ("prepared".to_owned(), it.value.text())));
        call
    }
}

impl Prepared {
    pub fn ask(
        preparer: &Plugin,
        call: &wit::Call,
        http: Arc<dyn HttpRead>,
        arguments: &Json,
        effects: &[Effect],
        resolve: &mut Resolve,
    ) -> Result<Self> {
        let wit::Preparation { value, changes, extra } =
            preparer.instantiate()?.prepare(http, call)?;
        preparer.check_no_extra(&extra)?;
        let value = Json::parse(&value)
            .map_err(|why| preparer.failed(&format!("its prepared value: {why}")))?;
        if changes.len() > MAX_CHANGES {
            return Err(preparer.failed(&format!("it shows more than {MAX_CHANGES} changes")));
        }
        let checked = |change: wit::RemoteChange| {
            let target = resolve(&change.target)?;
            RemoteChange::checked(change, target, arguments, effects)
                .map_err(|why| preparer.failed(&format!("it shows a change {why}")))
        };
        Ok(Self { value, changes: changes.into_iter().map(checked).collect::<Result<_>>()? })
    }

    /// The answer as a signature is bound to it.
    pub fn for_intent(&self) -> Preparation {
        let content = |change: &RemoteChange| RemoteContent {
            target: change.target.clone(),
            before: change.before.as_ref().map(Digest::of),
            after: change.after.as_ref().map(Digest::of),
        };
        Preparation {
            value: self.value.clone(),
            changes: self.changes.iter().map(content).collect(),
        }
    }

    pub fn diffs(&self) -> impl Iterator<Item = Diff> {
        self.changes.iter().map(|RemoteChange { target, before, after, argument }| {
            let diff = diff::between(&target.to_string(), before.as_deref(), after.as_deref());
            let shows = argument.iter().filter(|_| !diff.lines.is_empty()).cloned().collect();
            Diff { shows, ..diff }
        })
    }
}

impl RemoteChange {
    /// The error finishes the sentence "it shows a change".
    fn checked(
        change: wit::RemoteChange,
        target: Option<Resource>,
        arguments: &Json,
        effects: &[Effect],
    ) -> Result<Self, String> {
        let Some(target @ Resource::Item(_)) = target else {
            return Err("to something that is not an item".to_owned());
        };
        let is_within = |is_read: bool| {
            let of_kind = effects.iter().filter(|it| (it.category == Category::Read) == is_read);
            of_kind.filter_map(|it| it.resource.as_ref()).any(|top| target.is_within(top))
        };
        let name = quoted(&target.to_string());
        if !is_within(false) {
            return Err(format!("to {name}, but the call has no effect that writes it"));
        }
        if change.before.is_some() && !is_within(true) {
            return Err(format!("to what {name} holds, but the call has no effect that reads it"));
        }
        let (after, argument) = match change.after {
            None if change.before.is_none() => return Err("from nothing to nothing".to_owned()),
            None => (None, None),
            Some(wit::Content::Bytes(bytes)) => (Some(bytes), None),
            Some(wit::Content::Argument(pointer)) => {
                let text = arguments.pointer(&pointer).and_then(Json::as_str);
                let missing = || format!("to {}, which is no string argument", quoted(&pointer));
                (Some(text.ok_or_else(missing)?.into()), Some(pointer))
            }
            Some(wit::Content::File(_)) => {
                return Err("to a local file's content, which a preparer cannot use".to_owned());
            }
        };
        Ok(Self { target, before: change.before, after, argument })
    }
}
