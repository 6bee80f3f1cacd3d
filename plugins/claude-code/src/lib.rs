//! Guards Claude Code's built-in file tools, for `countersign hook`.

mod locate;
mod searches;

use countersign_plugin::Category::{Create, Read, Update};
use countersign_plugin::{Call, Categorizer, Category, Effect, KnownTool, Object, Operand};
use countersign_plugin::{Narrower, Narrowing, Outline, Resolver, Resource, Result, export};
use locate::{locate, pattern_base};
use path_effects::Target;

/// Name, arguments, categories and summary. The last three are older clients'.
const TOOLS: [(&str, &str, &[Category], &str); 9] = [
    ("Read", "file_path offset limit pages allow_large", &[Read], "Read a file"),
    ("Write", "file_path content", &[Create, Update], "Write a file"),
    ("Edit", "file_path old_string new_string replace_all", &[Read, Create, Update], "Edit a file"),
    (
        "NotebookEdit",
        "notebook_path cell_id new_source cell_type edit_mode",
        &[Read, Update],
        "Change a notebook's cell",
    ),
    ("Glob", "pattern path", &[Read], "Search for file names"),
    (
        "Grep",
        "pattern path glob type output_mode context multiline head_limit offset -A -B -C -i -n -o",
        &[Read],
        "Search in files",
    ),
    ("MultiEdit", "file_path edits", &[Read, Create, Update], "Edit a file"),
    ("NotebookRead", "notebook_path cell_id", &[Read], "Read a notebook"),
    ("LS", "path ignore", &[Read], "List a folder"),
];

struct ClaudeCode;

export!(ClaudeCode: Categorizer, Resolver, Narrower);

impl Categorizer for ClaudeCode {
    fn tools(_settings: Object) -> Result<Vec<KnownTool>> {
        let known = TOOLS.iter().map(|(name, arguments, categories, _)| {
            KnownTool::new(name, arguments.split(' '), categories.iter().copied())
        });
        Ok(known.collect())
    }

    fn categorize(call: &Call, _earlier: &[Effect]) -> Result<Vec<Effect>> {
        let arguments = call.arguments();
        let path = |name| arguments.required::<&str>(name).map(Operand::path);
        let search = |folder: &str| Effect::read(Operand::path(folder)).subtree();
        let searched = || arguments.optional("path").map(|path| search(path.unwrap_or(".")));
        Ok(match call.tool.as_str() {
            "Read" => vec![Effect::read(path("file_path")?)],
            "NotebookRead" => vec![Effect::read(path("notebook_path")?)],
            "NotebookEdit" => {
                vec![Effect::read(path("notebook_path")?), Effect::update(path("notebook_path")?)]
            }
            // An edit of nothing into something makes the file, and its folders.
            "Write" | "Edit" | "MultiEdit" => {
                let typed = arguments.required("file_path")?;
                let file = Target::look_up("file_path", typed, locate(call, typed)?)?;
                let mut effects = file.with_missing_parents(file.write());
                // Whether an edit matches tells the agent what the file holds.
                if call.tool != "Write" && file.write().category == Update {
                    effects.insert(0, file.effect(Read));
                }
                effects
            }
            "Grep" => vec![searched()?],
            // The client's listing goes down into folders.
            "LS" => vec![searched()?.shows_names()],
            "Glob" => {
                let base = pattern_base(arguments.required("pattern")?)?;
                let folders = [searched()?].into_iter().chain(base.map(search));
                folders.map(Effect::shows_names).collect()
            }
            _ => vec![Effect::unknown(Operand::None)],
        })
    }
}

impl Resolver for ClaudeCode {
    fn resolve(call: &Call, operand: Operand) -> Result<Resource> {
        Resource::from_operand(operand, |typed| locate(call, typed))
    }

    fn preview(call: &Call) -> Result<Outline> {
        let arguments = call.arguments();
        let Some((tool, known, _, summary)) = TOOLS.iter().find(|(name, ..)| *name == call.tool)
        else {
            return Ok(Outline::new(""));
        };
        let mut outline = Outline::new(*summary);
        let fields =
            [("Pattern", "pattern"), ("Files", "glob"), ("Cell", "cell_id"), ("Mode", "edit_mode")];
        for (label, name) in fields {
            if known.split(' ').any(|argument| argument == name)
                && let Ok(value) = arguments.required::<&str>(name)
            {
                outline = outline.field(label, value);
            }
        }
        let edits = match *tool {
            "Write" if arguments.required::<&str>("content").is_ok() => {
                return Ok(outline.overwrite(arguments.required("file_path")?, "/content"));
            }
            "Edit" => vec![(String::new(), arguments)],
            "MultiEdit" => {
                let edits: Vec<Object> = arguments.required("edits").unwrap_or_default();
                let numbered = edits.into_iter().enumerate();
                numbered.map(|(index, edit)| (format!("/edits/{index}"), edit)).collect()
            }
            _ => Vec::new(),
        };
        if edits.iter().any(|(_, edit)| edit.optional("replace_all") == Ok(Some(true))) {
            outline = outline.field("Replaces", "every occurrence");
        }
        for (place, edit) in edits {
            let [old, new] = ["old_string", "new_string"]
                .map(|name| edit.required::<&str>(name).map(|_| format!("{place}/{name}")));
            if let (Ok(old), Ok(new)) = (old, new) {
                outline = outline.edit(arguments.required("file_path")?, &old, &new);
            }
        }
        Ok(outline)
    }
}

impl Narrower for ClaudeCode {
    fn narrow(call: &Call, restricted: &[String]) -> Result<Narrowing> {
        match call.tool.as_str() {
            "Grep" => searches::narrow_grep(call, restricted),
            "Glob" => searches::narrow_glob(call, restricted),
            _ => Ok(Narrowing::Impossible(None)),
        }
    }
}
