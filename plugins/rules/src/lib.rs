//! A categorizer for any server, driven by a table in its settings.

use countersign_plugin::{Call, Categorizer, Effect, KnownTool, Object, Result, export};
use rules_table::Reader;

const READER: Reader = Reader { sql: None };

struct Rules;

export!(Rules: Categorizer);

impl Categorizer for Rules {
    fn tools(settings: Object) -> Result<Vec<KnownTool>> {
        READER.tools(settings)
    }

    fn categorize(call: &Call, _earlier: &[Effect]) -> Result<Vec<Effect>> {
        READER.categorize(call)
    }
}
