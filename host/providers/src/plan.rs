//! Checks that a planner's answer does only what the call's effects say.

use countersign_components::{Plugin, wit};
use countersign_consent::effect::{Category, Effect, Extent};
use countersign_consent::intent::{Connection, Part, Plan};
use countersign_consent::text::quoted;
use countersign_consent::{Digest, Json, Reason, Refusal, Result};
use countersign_disk::paths::Kind;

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
    /// Asks the planner, and checks its answer.
    pub fn plan(&self, planner: &Plugin, call: &wit::Call, locate: &mut Locate) -> Result<Plan> {
        checked(planner.instantiate()?.plan(call)?, Check { locate, bounds: self })
    }
}

fn checked(operation: wit::Operation, mut check: Check) -> Result<Plan> {
    let bounds = check.bounds;
    match operation {
        wit::Operation::Http(http) => {
            let request =
                request_of(http.request).for_writing(&bounds.service.routes, bounds.effects);
            let request = request.map_err(unsendable)?;
            let body = check.body(http.body)?;
            let inline: Vec<_> =
                body.iter().filter_map(|part| part.inline(bounds.arguments)).collect();
            request.check_body(&bounds.service.routes, &inline.concat()).map_err(unsendable)?;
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
        let mut room = MAX_BODY_BYTES;
        contents.into_iter().map(|content| self.part(content, &mut room)).collect()
    }

    /// `room` is how many bytes the body may still take.
    fn part(&mut self, content: wit::Content, room: &mut u64) -> Result<Part> {
        let mut reserve = |size: u64| -> Result<()> {
            let too_large = || refused("sends or writes more than the limit of 100 MiB");
            *room = room.checked_sub(size).ok_or_else(too_large)?;
            Ok(())
        };
        match content {
            wit::Content::Bytes(bytes) => reserve(bytes.len() as u64).map(|()| Part::Bytes(bytes)),
            wit::Content::Argument(pointer) => match self.bounds.arguments.pointer(&pointer) {
                Some(Json::String(text)) => {
                    reserve(text.len() as u64).map(|()| Part::Argument(pointer))
                }
                _ => {
                    Err(refused(&format!("uses {}, which is no string argument", quoted(&pointer))))
                }
            },
            wit::Content::File(path) => {
                let (path, _) = self.locate(path)?;
                self.require(Category::Read, &path, Extent::Itself)?;
                reserve(std::fs::metadata(&path).map_or(0, |file| file.len()))?;
                let digest =
                    (self.bounds.digest)(&path)?.ok_or_else(|| refused("reads a missing file"))?;
                Ok(Part::File { path, digest })
            }
        }
    }
}
