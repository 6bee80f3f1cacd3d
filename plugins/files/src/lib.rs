//! The `files` provider: list, read, search, write, move and delete inside the roots.

mod encoding;
mod reading;
mod request;
mod search;

use countersign_plugin::Category::{Create, Delete, Read, Update};
use countersign_plugin::{Call, Categorizer, Category, Content, Declaration, Effect, Failure};
use countersign_plugin::{KnownTool, MovePlan, Object, Operation, Outline, Planner, Provider};
use countersign_plugin::{Reader, Resolver, Result, Source, ToolResult, Value, WritePlan};
use countersign_plugin::{export, path, serde_json};
use path_effects::Target;
use request::Request;

/// The arguments here are those of `tools.json`, as a test checks.
const TOOLS: [(&str, &[&str], &[Category]); 6] = [
    ("list", &["path"], &[Read]),
    ("read", &["length", "offset", "path"], &[Read]),
    ("search", &["path", "query"], &[Read]),
    ("write", &["content", "path"], &[Create, Update]),
    ("move", &["destination", "source"], &[Read, Delete, Create, Update]),
    ("delete", &["path", "recursive"], &[Delete]),
];

struct Files;

export!(Files: Provider, Categorizer, Resolver, Reader, Planner);

impl Provider for Files {
    fn declare(_settings: Object) -> Result<Declaration> {
        match serde_json::from_str(include_str!("tools.json")) {
            Ok(Value::Array(tools)) => Ok(Declaration::new(env!("CARGO_PKG_VERSION"), &tools)),
            _ => Err(Failure::failed("the built-in tool list is damaged")),
        }
    }
}

impl Categorizer for Files {
    fn tools(_settings: Object) -> Result<Vec<KnownTool>> {
        let known = TOOLS.iter().map(|(name, arguments, categories)| {
            KnownTool::new(name, arguments.iter().copied(), categories.iter().copied())
        });
        Ok(known.collect())
    }

    fn categorize(call: &Call, _earlier: &[Effect]) -> Result<Vec<Effect>> {
        let look_up =
            |argument, typed| Target::look_up(argument, typed, path::absolute(call, typed)?);
        let target = |argument, typed| inside_roots(call, typed, look_up(argument, typed)?);
        // A move or delete acts on a link itself.
        let entry =
            |argument, typed| inside_roots(call, typed, look_up(argument, typed)?.unfollowed());
        Ok(match Request::parse(call)? {
            Request::List { path } | Request::Read { path, .. } => {
                vec![target("path", path)?.effect(Read)]
            }
            Request::Search { path, .. } => vec![target("path", path)?.effect(Read).subtree()],
            Request::Write { path } => {
                let file = target("path", path)?;
                file.with_missing_parents(file.write())
            }
            Request::Move { source, destination } => {
                let (from, to) = (entry("source", source)?, entry("destination", destination)?);
                if from.is_folder() && to.is_link() {
                    return Err(Failure::invalid(format!(
                        "`{destination}` is a link, which a folder cannot replace; delete it first"
                    )));
                }
                from.move_to(&to)
            }
            Request::Delete { path, recursive: true } => vec![entry("path", path)?.remove()],
            Request::Delete { path, recursive: false } => {
                vec![entry("path", path)?.effect(Delete)]
            }
        })
    }
}

impl Resolver for Files {
    fn preview(call: &Call) -> Result<Outline> {
        Ok(match Request::parse(call)? {
            Request::List { .. } => Outline::new("List a folder"),
            Request::Read { .. } => Outline::new("Read a file"),
            Request::Search { query, .. } => {
                Outline::new("Search names and text beneath a folder").field("Query", query)
            }
            Request::Write { path } => Outline::new("Write a file").overwrite(path, "/content"),
            Request::Move { source, destination } => {
                Outline::new("Move a file or folder").field("From", source).field("To", destination)
            }
            Request::Delete { recursive: true, .. } => {
                Outline::new("Delete a file, a link, or a folder and everything in it, for good")
            }
            Request::Delete { recursive: false, .. } => {
                Outline::new("Delete a file, a link or an empty folder for good")
            }
        })
    }
}

impl Reader for Files {
    fn observe(call: &Call) -> Result<Source> {
        Ok(Source::new("local", path::absolute(call, call.arguments().required("path")?)?))
    }

    fn read(call: &Call) -> Result<ToolResult> {
        let absolute = |typed| path::absolute(call, typed);
        let outcome = match Request::parse(call)? {
            Request::List { path } => reading::list(&absolute(path)?),
            Request::Read { path, offset, length } => {
                reading::read(&absolute(path)?, offset, length)
            }
            Request::Search { path, query } => search::search(&absolute(path)?, query),
            _ => return Err(Failure::failed(format!("`{}` is not a read", call.tool))),
        };
        Ok(outcome.unwrap_or_else(|problem| ToolResult::error(&problem)))
    }
}

impl Planner for Files {
    fn plan(call: &Call) -> Result<Operation> {
        Ok(match Request::parse(call)? {
            Request::Write { path } => Operation::WriteFile(WritePlan {
                path: path.into(),
                body: vec![Content::Argument("/content".into())],
            }),
            Request::Move { source, destination } => Operation::MovePath(MovePlan {
                source: source.into(),
                destination: destination.into(),
            }),
            Request::Delete { path, .. } => Operation::DeletePath(path.into()),
            _ => return Err(Failure::failed(format!("`{}` is not a write", call.tool))),
        })
    }
}

/// The host opens nothing outside the roots. Saying so now spares the person a pointless question.
fn inside_roots<'a>(call: &Call, typed: &str, target: Target<'a>) -> Result<Target<'a>> {
    if target.is_known() || call.roots.is_empty() {
        return Ok(target);
    }
    Err(Failure::invalid(format!(
        "`{typed}` does not lead to a place inside the shared folders: {}",
        call.roots.join(", ")
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_declared_tools_are_the_ones_that_are_understood() {
        let declared = Files::declare(Object::from(&serde_json::Map::new())).unwrap().tools;
        assert_eq!(declared.len(), TOOLS.len());
        for (json, (name, arguments, categories)) in declared.iter().zip(TOOLS) {
            let tool: Value = serde_json::from_str(json).unwrap();
            let properties = tool["inputSchema"]["properties"].as_object().unwrap();
            assert_eq!(tool["name"], name);
            assert_eq!(properties.keys().collect::<Vec<_>>(), arguments);
            assert_eq!(tool["annotations"]["readOnlyHint"], categories == [Read], "{name}");
        }
    }
}
