//! The local files that a call names.
//!
//! The server starts a relative path at a folder that the agent's client chooses. The host therefore sends
//! it the absolute path that was judged.

use std::collections::BTreeSet;

use countersign_plugin::path::{self, Kind, Matching};
use countersign_plugin::{Call, Category, Effect, Failure, Operand, Result};
use path_effects::Target;

use crate::tools::Tool;

pub(crate) fn effects(call: &Call, tool: &Tool) -> Result<Vec<Effect>> {
    let mut effects = Vec::new();
    let filename = call.arguments().optional::<&str>("filename")?;
    // With an empty name, as with none, the server chooses a new one in its own folder.
    if let Some(typed) = filename.filter(|name| !name.is_empty() && tool.takes("filename")) {
        let file = Target::look_up("filename", typed, locate(call, typed)?)?;
        effects = match tool.reads_its_filename() {
            true => vec![file.effect(Category::Read)],
            false => file.with_missing_parents(file.write()),
        };
        if tool.saves_each_tab() {
            // Where the name is a link, the others may be beside it or beside its target.
            let first = locate(call, typed)?;
            let mut others = numbered(&first);
            others.extend(
                path::look_up(&first, Matching::Exact).iter().flat_map(|it| numbered(&it.real)),
            );
            let others = others.into_iter();
            effects.extend(others.map(|path| Effect::create(Operand::path(&path))));
        }
    }
    let paths: Vec<&str> = call.arguments().optional("paths")?.unwrap_or_default();
    for (index, typed) in paths.into_iter().enumerate().filter(|_| tool.takes("paths")) {
        let read = Effect::read(Operand::path(typed)).argument(&format!("/paths/{index}"));
        // A page can ask for a whole folder.
        let may_be_folder = matches!(path::kind(&locate(call, typed)?), None | Some(Kind::Folder));
        effects.push(if may_be_folder { read.subtree() } else { read });
    }
    Ok(effects)
}

/// For `v.webm`, the second tab's `v-1.webm` and each `v-N.webm` that is there to be overwritten. The host
/// turns a create of a file that exists into an update.
fn numbered(first: &str) -> BTreeSet<String> {
    let (folder, name) = first.rsplit_once('/').unwrap_or_default();
    let (stem, ending) = name.split_at(name.rfind('.').filter(|at| *at > 0).unwrap_or(name.len()));
    let start = format!("{stem}-");
    let is_numbered = |name: &String| {
        let number = name.strip_prefix(&start).and_then(|rest| rest.strip_suffix(ending));
        number.is_some_and(|number| number.parse::<u32>().is_ok())
    };
    let existing = path::list(&format!("{folder}/")).into_iter().flatten().filter(is_numbered);
    existing.chain([format!("{start}1{ending}")]).map(|name| format!("{folder}/{name}")).collect()
}

/// The server does not expand `~`.
pub(crate) fn locate(call: &Call, typed: &str) -> Result<String> {
    if typed.contains('\0') {
        return Err(Failure::invalid("a path may not hold a NUL character"));
    }
    Ok(path::join(call.roots.first().unwrap_or(&call.working_directory), typed))
}
