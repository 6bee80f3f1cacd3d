//! Running a provider's read against the files and the HTTP replies that a case describes.

use std::path::Path;
use std::sync::Arc;

use countersign_components::{Configured, FileRead, ReaderImports, wit};
use countersign_consent::effect::{Effect, Extent, only_reads};
use countersign_consent::{Json, Reason, Result, ensure};
use countersign_disk::paths::{self, FileSystem, Kind, Node, PathContext};

use super::case_network::{Answered, with_replies};
use super::cases::Case;
use super::stand_in::Paths;

/// The result is the text content of the reader's answer.
pub(super) fn read(
    reader: &Configured,
    case: &Case,
    context: &PathContext,
    reach: Reach,
) -> Answered<String> {
    let call = reader.call(&case.tool, &case.arguments, context);
    with_replies(reader, &case.http, |http| {
        ensure!(
            only_reads(&reach.effects),
            Reason::CallInvalid,
            "only a read is given to a reader"
        );
        let imports = ReaderImports { files: Arc::new(reach), http };
        let result = reader.plugin.instantiate()?.read(imports, &call)?;
        text_content(&result)
            .ok_or_else(|| reader.plugin.failed("its result is not an MCP tool result"))
    })
}

/// The text of each part of a result, or the JSON of a part that has none.
fn text_content(result: &str) -> Option<String> {
    let Json::Array(parts) = Json::parse(result).ok()?.remove("content")? else { return None };
    let text =
        |part: &Json| part.get("text").and_then(Json::as_str).map_or(part.text(), str::to_owned);
    Some(parts.iter().map(text).collect::<Vec<_>>().join("\n"))
}

/// As at the gate, a reader reaches only what the call's effects name, less what policy leaves out.
pub(super) struct Reach {
    pub(super) disk: Paths,
    pub(super) effects: Vec<Effect>,
    pub(super) left_out: Vec<String>,
}

impl Reach {
    fn is_left_out(&self, path: &str) -> bool {
        self.left_out.iter().any(|top| paths::is_within(path, top))
    }

    fn within_effects(&self, path: &str) -> Result<paths::Facts, String> {
        let facts = paths::real(&self.disk, path).map_err(|refusal| refusal.detail)?;
        let reaches = |effect: &Effect| match (effect.path(), effect.extent) {
            (Some(top), Extent::Subtree) => paths::is_within(&facts.real, top),
            (named, _) => named == Some(&facts.real),
        };
        let is_reached = self.effects.iter().any(reaches) && !self.is_left_out(&facts.real);
        is_reached.then_some(facts).ok_or_else(|| "it is outside this call's effects".to_owned())
    }
}

impl FileRead for Reach {
    fn read(&self, path: &str, offset: u64, length: u32) -> Result<Vec<u8>, String> {
        let real = self.within_effects(path)?.real;
        let content = self.disk.content(Path::new(&real)).ok_or("it is not a file")?;
        let offset = usize::try_from(offset).unwrap_or(usize::MAX);
        Ok(content.bytes().skip(offset).take(length as usize).collect())
    }

    fn list_folder(&self, path: &str) -> Result<Vec<wit::Entry>, String> {
        let paths::Facts { kind: Kind::Folder, real } = self.within_effects(path)? else {
            return Err("it is not a folder".to_owned());
        };
        let entry = |name: String| {
            let path = Path::new(&real).join(&name);
            let kind = match self.disk.node(&path) {
                Ok(Node::Plain(kind)) => kind,
                _ => Kind::Other,
            };
            wit::Entry {
                name,
                kind: kind.into(),
                size: self.disk.content(&path).map_or(0, str::len) as u64,
            }
        };
        let names = self.disk.names(Path::new(&real)).into_iter();
        Ok(names.filter(|name| !self.is_left_out(&paths::join(&real, name))).map(entry).collect())
    }
}
