//! Holding a planner's answer against the effects that its categorizer owned up to.

use countersign_consent::effect::{Category, Effect, Extent, Resource};
use countersign_consent::intent::{Part, Plan};
use countersign_consent::text::quoted;
use countersign_consent::{Json, Reason, Refusal, Result};
use countersign_sandbox::wit;

use crate::classify::Examination;
use crate::contents;
use crate::paths::Kind;

/// Whether one of the effects has this category on this very path, and goes at least this far.
pub(super) fn has(effects: &[Effect], category: Category, path: &str, extent: Extent) -> bool {
    effects.iter().any(|e| e.category == category && e.path() == Some(path) && e.extent >= extent)
}

pub(super) fn checked(
    operation: wit::Operation,
    examination: &mut Examination,
    arguments: &Json,
    effects: &[Effect],
) -> Result<Plan> {
    let mut check = Check { examination, arguments, effects };
    match operation {
        wit::Operation::Http(_) => Err(refused("sends a request on none of its trusted routes")),
        wit::Operation::WriteFile(write) => {
            let path = check.written(write.path, Extent::Itself)?;
            let body =
                write.body.into_iter().map(|part| check.part(part)).collect::<Result<_>>()?;
            Ok(Plan::Write { path, body })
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

fn refused(what: &str) -> Refusal {
    Reason::PlanRefused.because(format!("the provider's plan {what}, so nothing was done"))
}

struct Check<'a, 'b> {
    examination: &'a mut Examination<'b>,
    arguments: &'a Json,
    effects: &'a [Effect],
}

impl Check<'_, '_> {
    fn locate(&mut self, path: String) -> Result<(String, Kind)> {
        let located = self.examination.locate(&wit::Operand::Path(path))?;
        match (located.resource, located.kind) {
            (Some(Resource::Path(real)), Some(kind)) => Ok((real, kind)),
            _ => Err(refused("names something that is not a local path")),
        }
    }

    fn require(&self, category: Category, path: &str, extent: Extent) -> Result<()> {
        if has(self.effects, category, path, extent) {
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

    fn part(&mut self, content: wit::Content) -> Result<Part> {
        match content {
            wit::Content::Bytes(bytes) => Ok(Part::Bytes(bytes)),
            wit::Content::Argument(pointer) => match self.arguments.pointer(&pointer) {
                Some(Json::String(_)) => Ok(Part::Argument(pointer)),
                _ => {
                    Err(refused(&format!("uses {}, which is no string argument", quoted(&pointer))))
                }
            },
            wit::Content::File(path) => {
                let (path, _) = self.locate(path)?;
                self.require(Category::Read, &path, Extent::Itself)?;
                let digest =
                    contents::digest(&path)?.ok_or_else(|| refused("reads a missing file"))?;
                Ok(Part::File { path, digest })
            }
        }
    }
}
