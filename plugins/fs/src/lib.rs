//! Guards npm's `@modelcontextprotocol/server-filesystem`.

mod locate;

use countersign_plugin::Category::{Create, Delete, Read, Update};
use countersign_plugin::{Call, Categorizer, Category, Effect, KnownTool, Object, Operand};
use countersign_plugin::{
    Failure, Narrower, Narrowing, Outline, Resolver, Resource, Result, export,
};
use locate::locate;
use path_effects::{Target, as_glob, relative_to};

/// Name, arguments, categories and summary.
const TOOLS: [(&str, &[&str], &[Category], &str); 14] = [
    ("read_file", &["path", "head", "tail"], &[Read], "Read a file"),
    ("read_text_file", &["path", "head", "tail"], &[Read], "Read a file"),
    ("read_media_file", &["path"], &[Read], "Read a file"),
    ("read_multiple_files", &["paths"], &[Read], "Read several files"),
    ("get_file_info", &["path"], &[Read], "Read a file's size, times and permissions"),
    ("list_directory", &["path"], &[Read], "List a folder"),
    ("list_directory_with_sizes", &["path", "sortBy"], &[Read], "List a folder"),
    ("list_allowed_directories", &[], &[Read], "List the server's folders"),
    ("directory_tree", &["path", "excludePatterns"], &[Read], "List everything beneath a folder"),
    ("search_files", &["path", "pattern", "excludePatterns"], &[Read], "Search for file names"),
    ("write_file", &["path", "content"], &[Create, Update], "Write a file"),
    ("edit_file", &["path", "edits", "dryRun"], &[Read, Update], "Edit a file"),
    ("create_directory", &["path"], &[Create], "Make a folder"),
    (
        "move_file",
        &["source", "destination"],
        &[Read, Delete, Create, Update],
        "Move a file or folder",
    ),
];

struct Fs;

export!(Fs: Categorizer, Resolver, Narrower);

impl Categorizer for Fs {
    fn tools(_settings: Object) -> Result<Vec<KnownTool>> {
        let known = TOOLS.iter().map(|(name, arguments, categories, _)| {
            KnownTool::new(name, arguments.iter().copied(), categories.iter().copied())
        });
        Ok(known.collect())
    }

    fn categorize(call: &Call, _earlier: &[Effect]) -> Result<Vec<Effect>> {
        let arguments = call.arguments();
        let read = |typed: &str| Effect::read(Operand::path(typed));
        let read_path = || arguments.required("path").map(|typed| read(typed).argument("/path"));
        let target = |name| {
            let typed = arguments.required(name)?;
            Target::look_up(name, typed, locate(call, typed)?)
        };
        Ok(match call.tool.as_str() {
            "read_file"
            | "read_text_file"
            | "read_media_file"
            | "get_file_info"
            | "list_directory"
            | "list_directory_with_sizes" => vec![read_path()?],
            "directory_tree" | "search_files" => vec![read_path()?.subtree().shows_names()],
            "read_multiple_files" => {
                let paths = arguments.required::<Vec<&str>>("paths")?.into_iter().enumerate();
                paths.map(|(at, typed)| read(typed).argument(&format!("/paths/{at}"))).collect()
            }
            "list_allowed_directories" if call.roots.is_empty() => {
                vec![Effect::read(Operand::None)]
            }
            "list_allowed_directories" => call.roots.iter().map(|root| read(root)).collect(),
            "write_file" => vec![target("path")?.write()],
            "edit_file" if arguments.optional("dryRun")? == Some(true) => vec![read_path()?],
            // The server replies with the lines around the change.
            "edit_file" => vec![read_path()?, target("path")?.effect(Update)],
            "create_directory" => {
                let folder = target("path")?;
                folder.with_missing_parents(folder.effect(Create))
            }
            "move_file" => {
                let (source, destination) = (target("source")?, target("destination")?);
                if source.is_link() || destination.is_link() {
                    return Err(Failure::invalid(
                        "this server cannot move or replace a link, and would act on its target \
                         instead. If that is what you want, name the target itself",
                    ));
                }
                source.move_to(&destination)
            }
            _ => vec![Effect::unknown(Operand::None)],
        })
    }
}

impl Resolver for Fs {
    fn resolve(call: &Call, operand: Operand) -> Result<Resource> {
        Resource::from_operand(operand, |typed| locate(call, typed))
    }

    fn preview(call: &Call) -> Result<Outline> {
        let arguments = call.arguments();
        let tool = TOOLS.iter().find(|(name, ..)| *name == call.tool);
        let mut outline = Outline::new(tool.map_or("", |(.., summary)| summary));
        // An argument that decides no effect may be malformed: the server will say so.
        let text = |name| arguments.required::<&str>(name).ok();
        for (label, name) in [("From", "source"), ("To", "destination"), ("Pattern", "pattern")] {
            if tool.is_some_and(|(_, known, ..)| known.contains(&name))
                && let Some(value) = text(name)
            {
                outline = outline.field(label, value);
            }
        }
        match call.tool.as_str() {
            "write_file" if text("content").is_some() => {
                outline = outline.overwrite(arguments.required("path")?, "/content");
            }
            "edit_file" => {
                if arguments.optional("dryRun") == Ok(Some(true)) {
                    outline = outline.field("Dry run", "shows the result and changes nothing");
                }
                let path = arguments.required("path")?;
                let edits: Vec<Object> = arguments.required("edits").unwrap_or_default();
                for (index, edit) in edits.iter().enumerate() {
                    let pointer = |name| {
                        edit.required::<&str>(name).map(|_| format!("/edits/{index}/{name}"))
                    };
                    if let (Ok(old), Ok(new)) = (pointer("oldText"), pointer("newText")) {
                        outline = outline.edit(path, &old, &new);
                    }
                }
            }
            _ => {}
        }
        Ok(outline)
    }
}

impl Narrower for Fs {
    /// Both recursive tools show only names, so what is restricted is always a folder.
    fn narrow(call: &Call, restricted: &[String]) -> Result<Narrowing> {
        let arguments = call.arguments();
        if !matches!(call.tool.as_str(), "search_files" | "directory_tree") {
            return Ok(Narrowing::Impossible(None));
        }
        let top = locate(call, arguments.required("path")?)?;
        let given: Vec<&str> = arguments.optional("excludePatterns")?.unwrap_or_default();
        let mut patterns: Vec<String> = given.iter().map(ToString::to_string).collect();
        for folder in restricted {
            let Some(relative) = relative_to(&top, folder) else {
                return Ok(Narrowing::Impossible(None));
            };
            // Without a `*`, `directory_tree` would leave out every folder that has this name.
            let inside = format!("{}/**", as_glob(relative));
            patterns.extend((!patterns.contains(&inside)).then_some(inside));
        }
        Ok(if patterns.len() == given.len() {
            Narrowing::Unaffected
        } else {
            Narrowing::with_argument(call, "excludePatterns", patterns)
        })
    }
}
