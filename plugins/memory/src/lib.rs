//! Guards npm's `@modelcontextprotocol/server-memory`.
//!
//! An entity is `entities/NAME`, with `observations` and `relations` beneath it. A relation belongs
//! to both of its ends, so a rule about either entity applies. A call that names one end of a
//! relation does not say what the other is, so it has an effect on all the entities.

use countersign_plugin::{Call, Categorizer, Effect, KnownTool, Object, Outline, Resolver, Result};
use countersign_plugin::{Operand, RequestCategorizer, Value, export};
use tool_table::Part::{self, Each, EachField, Fixed};
use tool_table::Place::{self, Item};
use tool_table::{Table, Tool, create, delete, plain, read, tool, update};

const ENTITIES: Part = Fixed("entities");
const GRAPH: Place = Item(&[]);
const NEIGHBOURS: Place = Item(&[ENTITIES]);
const STARTS: Place = Item(&[ENTITIES, EachField("relations", "from"), Fixed("relations")]);
const ENDS: Place = Item(&[ENTITIES, EachField("relations", "to"), Fixed("relations")]);

/// The server's one resource, which holds everything.
const GRAPH_URI: &str = "memory://knowledge-graph";
const FOR_GOOD: &str = "the server keeps no copy of what it forgets";

#[rustfmt::skip]
const TOOLS: &[Tool] = &[
    tool("read_graph", "", &[read(GRAPH).subtree()]).says("Read everything remembered"),
    tool("search_nodes", "query", &[read(GRAPH).subtree()]).says("Search everything remembered"),
    tool("open_nodes", "names", &[
        read(Item(&[ENTITIES, Each("names")])).subtree(), read(NEIGHBOURS).subtree(),
    ]).says("Read entities and their relations"),
    // The server skips a name that it already has, so this never overwrites.
    tool("create_entities", "entities", &[create(Item(&[ENTITIES]))]).says("Remember new entities"),
    tool("create_relations", "relations", &[create(STARTS), create(ENDS)]).says("Relate entities"),
    tool("add_observations", "observations", &[
        update(Item(&[ENTITIES, EachField("observations", "entityName")])),
    ]).says("Add observations to entities"),
    tool("delete_entities", "entityNames", &[
        delete(Item(&[ENTITIES, Each("entityNames")])).subtree().each_time(FOR_GOOD),
        update(NEIGHBOURS).subtree(),
    ]).says("Forget entities, with their observations and relations"),
    tool("delete_observations", "deletions", &[
        delete(Item(&[ENTITIES, EachField("deletions", "entityName"), Fixed("observations")]))
            .each_time(FOR_GOOD),
    ]).says("Forget observations"),
    tool("delete_relations", "relations", &[
        delete(STARTS).each_time(FOR_GOOD), delete(ENDS).each_time(FOR_GOOD),
    ]).says("Forget relations"),
];

const TABLE: Table = Table {
    tools: &[TOOLS],
    fallback: Place::Nowhere,
    fields: &[("Entities", "entityNames"), ("Entities", "names"), ("Query", "query")],
};

/// A list argument, the label for each of its objects, the fields that spell one out, and what
/// goes between them.
const LISTS: [(&str, &str, &[&str], &str); 4] = [
    ("entities", "Entity", &["name", "entityType", "observations"], ": "),
    ("relations", "Relation", &["from", "relationType", "to"], " "),
    ("observations", "Add", &["entityName", "contents"], ": "),
    ("deletions", "Forget", &["entityName", "observations"], ": "),
];

/// The raw arguments, which the host always shows, hold the rest.
const MAX_SHOWN: usize = 20;

struct Memory;

export!(Memory: Categorizer, RequestCategorizer, Resolver);

impl Categorizer for Memory {
    fn tools(_settings: Object) -> Result<Vec<KnownTool>> {
        Ok(TABLE.known())
    }

    fn categorize(call: &Call, _earlier: &[Effect]) -> Result<Vec<Effect>> {
        TABLE.effects(call)
    }
}

impl RequestCategorizer for Memory {
    fn categorize_request(call: &Call) -> Result<Vec<Effect>> {
        let mut effects = Vec::new();
        if call.tool.starts_with("resources/") {
            // The server parses the URI first, so other spellings of it open the graph as well.
            effects.push(Effect::read(Operand::Item(Vec::new())).subtree());
            if call.arguments().required::<&str>("uri")? != GRAPH_URI {
                effects.push(Effect::unknown(Operand::None));
            }
        }
        Ok(effects)
    }
}

impl Resolver for Memory {
    fn preview(call: &Call) -> Result<Outline> {
        let mut outline = TABLE.outline(call);
        for (name, label, fields, separator) in LISTS {
            let taken = TABLE.find(call).is_some_and(|tool| tool.takes(name));
            let Some(Value::Array(list)) = call.arguments().get(name).filter(|_| taken) else {
                continue;
            };
            for entry in list.iter().take(MAX_SHOWN) {
                let words: Vec<_> =
                    fields.iter().filter_map(|field| entry.get(field)).map(plain).collect();
                outline = outline.field(label, words.join(separator));
            }
            if list.len() > MAX_SHOWN {
                outline = outline.field(label, format!("and {} more", list.len() - MAX_SHOWN));
            }
        }
        Ok(outline)
    }
}
