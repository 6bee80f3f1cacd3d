//! Checks that a planner's answer does only what the call's effects say.

use countersign_components::{Plugin, Role, wit};
use countersign_consent::effect::{Category, Effect, Extent};
use countersign_consent::intent::{Connection, Part, Plan};
use countersign_consent::route::Request;
use countersign_consent::sequence::{
    BodyPart, MAX_NAME_CHARS, MAX_STEPS, SentStep, Sequence, Step,
};
use countersign_consent::text::quoted;
use countersign_consent::{Digest, Json, Reason, Refusal, Result};
use countersign_disk::paths::Kind;

use crate::prepare::WriteContext;
use crate::service::{Service, request_of};

pub(crate) const MAX_BODY_BYTES: u64 = 100 << 20;

/// Whether one of the effects has this category on this very path, and goes at least this far.
pub(crate) fn has(effects: &[Effect], category: Category, path: &str, extent: Extent) -> bool {
    effects.iter().any(|e| e.category == category && e.path() == Some(path) && e.extent >= extent)
}

/// Gives the path that the gate judged for an operand and what is there, or none if it is not a local
/// path. Where a call deletes or moves a link, that is the link's own path and [`Kind::Other`].
pub type Locate<'a> = dyn FnMut(String) -> Result<Option<(String, Kind)>> + 'a;

/// What a plan must stay within.
pub struct Bounds<'a> {
    pub arguments: &'a Json,
    pub effects: &'a [Effect],
    pub service: &'a Service,
    pub account: Option<Connection>,
    /// The digest of the regular file at a real path.
    pub digest: &'a dyn Fn(&str) -> Result<Option<Digest>>,
}

impl Bounds<'_> {
    /// Asks the sequence planner, or else the planner, and checks its answer.
    pub fn plan(
        &self,
        planner: &Plugin,
        call: wit::Call,
        context: WriteContext,
        locate: &mut Locate,
    ) -> Result<Plan> {
        let call = context.add_to(call);
        let check = Check { locate, bounds: self, room: MAX_BODY_BYTES };
        if planner.has(Role::SequencePlanner) {
            let steps = planner.instantiate()?.plan_sequence(&call)?;
            steps.iter().try_for_each(|step| planner.check_no_extra(&step.extra))?;
            if !steps.is_empty() || !planner.has(Role::Planner) {
                return checked_sequence(steps, context.earlier, check).map(Plan::Sequence);
            }
        }
        checked(planner.instantiate()?.plan(&call)?, check)
    }

    fn request(&self, request: wit::Request) -> Result<Request> {
        request_of(request).for_writing(&self.service.routes, self.effects).map_err(unsendable)
    }

    /// Files and encoded parts are left out here. The whole body is checked again as it is sent.
    fn check_body<'p>(
        &self,
        request: &Request,
        body: impl Iterator<Item = &'p Part>,
    ) -> Result<()> {
        let inline: Vec<_> = body.filter_map(|part| part.inline(self.arguments)).collect();
        request.check_body(&self.service.routes, &inline.concat()).map_err(unsendable)
    }
}

fn checked_sequence(
    planned: Vec<wit::Step>,
    earlier: &[SentStep],
    mut check: Check,
) -> Result<Sequence> {
    if !(1..=MAX_STEPS).contains(&planned.len()) {
        return Err(refused(&format!("has {} steps, and not 1 to {MAX_STEPS}", planned.len())));
    }
    let mut steps: Vec<Step> = Vec::new();
    for wit::Step { name, request, body, .. } in planned {
        if name.trim().is_empty() || name.chars().count() > MAX_NAME_CHARS {
            let limit = format!("1 to {MAX_NAME_CHARS} characters");
            return Err(refused(&format!("has a step whose name is not of {limit}")));
        }
        if steps.iter().any(|step| step.name == name) {
            return Err(refused(&format!("has two steps named {}", quoted(&name))));
        }
        let request = check.bounds.request(request)?;
        let body = body.into_iter().map(|part| check.body_part(part));
        let body = body.collect::<Result<Vec<_>>>()?;
        let plain = body.iter().filter(|part| !part.base64).map(|part| &part.content);
        check.bounds.check_body(&request, plain)?;
        steps.push(Step { name, request, body });
    }
    Ok(Sequence { steps, account: check.bounds.account.clone(), earlier: earlier.to_vec() })
}

fn checked(operation: wit::Operation, mut check: Check) -> Result<Plan> {
    let bounds = check.bounds;
    match operation {
        wit::Operation::Http(http) => {
            let request = bounds.request(http.request)?;
            let body = check.body(http.body)?;
            bounds.check_body(&request, body.iter())?;
            Ok(Plan::Http { request, body, account: bounds.account.clone() })
        }
        wit::Operation::WriteFile(write) => {
            let path = check.written(write.path, Extent::Itself)?;
            Ok(Plan::Write { path, body: check.body(write.body)? })
        }
        wit::Operation::MovePath(moved) => {
            let (source, kind) = check.locate(moved.source)?;
            let extent = if kind == Kind::Folder { Extent::Subtree } else { Extent::Itself };
            check.require(Category::Delete, &source, extent)?;
            Ok(Plan::Move { source, destination: check.written(moved.destination, extent)? })
        }
        wit::Operation::DeletePath(path) => {
            let (path, _) = check.locate(path)?;
            check.require(Category::Delete, &path, Extent::Itself)?;
            Ok(Plan::Delete { path })
        }
    }
}

pub(crate) fn unsendable(why: String) -> Refusal {
    refused(&format!("may not be sent ({why})"))
}

pub(crate) fn refused(what: &str) -> Refusal {
    Reason::PlanRefused.because(format!("the provider's plan {what}, so nothing was done"))
}

struct Check<'a, 'b> {
    locate: &'a mut Locate<'b>,
    bounds: &'a Bounds<'a>,
    /// How many more bytes the plan's bodies may take.
    room: u64,
}

impl Check<'_, '_> {
    fn locate(&mut self, path: String) -> Result<(String, Kind)> {
        (self.locate)(path)?.ok_or_else(|| refused("names something that is not a local path"))
    }

    fn require(&self, category: Category, path: &str, extent: Extent) -> Result<()> {
        if has(self.bounds.effects, category, path, extent) {
            return Ok(());
        }
        Err(refused(&format!(
            "would {category} {}, which is not among the call's effects",
            quoted(path)
        )))
    }

    fn written(&mut self, path: String, extent: Extent) -> Result<String> {
        let (path, kind) = self.locate(path)?;
        let category = if kind == Kind::Missing { Category::Create } else { Category::Update };
        self.require(category, &path, extent).map(|()| path)
    }

    /// Checks the parts of a body. A file's size counts before it is hashed, so that one which is too
    /// large is refused at once.
    fn body(&mut self, contents: Vec<wit::Content>) -> Result<Vec<Part>> {
        contents.into_iter().map(|content| self.part(content)).collect()
    }

    fn body_part(&mut self, part: wit::BodyPart) -> Result<BodyPart> {
        let base64 = matches!(part, wit::BodyPart::Base64(_));
        let (wit::BodyPart::Plain(content) | wit::BodyPart::Base64(content)) = part;
        Ok(BodyPart { content: self.part(content)?, base64 })
    }

    fn reserve(&mut self, size: u64) -> Result<()> {
        let too_large = || refused("sends or writes more than the limit of 100 MiB");
        self.room = self.room.checked_sub(size).ok_or_else(too_large)?;
        Ok(())
    }

    fn part(&mut self, content: wit::Content) -> Result<Part> {
        match content {
            wit::Content::Bytes(bytes) => {
                self.reserve(bytes.len() as u64).map(|()| Part::Bytes(bytes))
            }
            wit::Content::Argument(pointer) => match self.bounds.arguments.pointer(&pointer) {
                Some(Json::String(text)) => {
                    self.reserve(text.len() as u64).map(|()| Part::Argument(pointer))
                }
                _ => {
                    Err(refused(&format!("uses {}, which is no string argument", quoted(&pointer))))
                }
            },
            wit::Content::File(path) => {
                let (path, _) = self.locate(path)?;
                self.require(Category::Read, &path, Extent::Itself)?;
                self.reserve(std::fs::metadata(&path).map_or(0, |file| file.len()))?;
                let digest =
                    (self.bounds.digest)(&path)?.ok_or_else(|| refused("reads a missing file"))?;
                Ok(Part::File { path, digest })
            }
        }
    }
}
