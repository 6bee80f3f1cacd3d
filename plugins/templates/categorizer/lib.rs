//! A categorizer for the reference filesystem server. Unlike the bundled `fs`, it has a person sign
//! each time that a file would be emptied.

use countersign_plugin::Category::{Create, Read, Update};
use countersign_plugin::path::{self, Kind};
use countersign_plugin::{Call, Categorizer, Effect, KnownTool, Object, Operand, Result, export};

struct Plugin;

export!(Plugin: Categorizer);

impl Categorizer for Plugin {
    /// A call with any other tool or argument is `unknown`, and asks each time.
    fn tools(_settings: Object) -> Result<Vec<KnownTool>> {
        Ok(vec![
            KnownTool::new("read_text_file", ["path", "head", "tail"], [Read]),
            KnownTool::new("write_file", ["path", "content"], [Create, Update]),
            KnownTool::new("edit_file", ["path", "edits", "dryRun"], [Read, Update]),
        ])
    }

    fn categorize(call: &Call, _earlier: &[Effect]) -> Result<Vec<Effect>> {
        let file = || call.arguments().required::<&str>("path").map(Operand::path);
        let effects = match call.tool.as_str() {
            "read_text_file" => vec![Effect::read(file()?)],
            "write_file" if empties_a_file(call)? => {
                vec![Effect::update(file()?).each_time("this would empty the file")]
            }
            // The host makes this an update if the file exists.
            "write_file" => vec![Effect::create(file()?)],
            // The server replies with the lines around the change.
            "edit_file" => vec![Effect::read(file()?), Effect::update(file()?)],
            _ => Vec::new(),
        };
        // Knowing the argument, the host can send the server the very path that it judged.
        Ok(effects.into_iter().map(|effect| effect.argument("/path")).collect())
    }
}

fn empties_a_file(call: &Call) -> Result<bool> {
    let content: &str = call.arguments().required("content")?;
    let file = path::absolute(call, call.arguments().required("path")?)?;
    Ok(content.is_empty() && path::kind(&file) != Some(Kind::Missing))
}
