//! Making one server's entries fit MCP's schema. Clients check a list as a whole, so one malformed
//! entry would cost the agent the lists of every other server too.

use countersign_consent::Json;

use crate::peer::ListKind;

/// Drops the fields that have the wrong type, and fills in those that are required.
pub(super) fn conform(kind: ListKind, entry: &mut Json) {
    keep_well_typed(entry);
    match kind {
        ListKind::Tools => {
            let mut input = entry.get("inputSchema").cloned().unwrap_or(Json::EMPTY);
            input.set("type", "object".into());
            entry.set("inputSchema", input);
            if entry.pointer("/outputSchema/type") != Some(&"object".into()) {
                entry.remove("outputSchema");
            }
            for schema in ["inputSchema", "outputSchema"] {
                entry.get_mut(schema).into_iter().for_each(conform_schema);
            }
        }
        ListKind::Prompts => keep_entries_with(entry, "arguments", "name"),
        ListKind::Resources | ListKind::Templates => {
            let name = entry.get("name").or(entry.get(kind.key())).cloned();
            entry.set("name", name.unwrap_or(Json::Null));
        }
    }
    keep_entries_with(entry, "icons", "src");
    for part in ["annotations", "execution"] {
        entry.get_mut(part).into_iter().for_each(keep_well_typed);
    }
}

fn keep_well_typed(object: &mut Json) {
    let Json::Object(members) = object else { return };
    members.retain(|(name, value)| match name.as_str() {
        "name" | "title" | "description" | "mimeType" | "src" | "lastModified" | "taskSupport" => {
            matches!(value, Json::String(_))
        }
        "inputSchema" | "outputSchema" | "annotations" | "execution" | "_meta" => value.is_object(),
        "arguments" | "icons" | "sizes" | "audience" => matches!(value, Json::Array(_)),
        "size" | "priority" => matches!(value, Json::Number(_)),
        "required" | "readOnlyHint" | "destructiveHint" | "idempotentHint" | "openWorldHint" => {
            matches!(value, Json::Bool(_))
        }
        _ => true,
    });
}

fn keep_entries_with(object: &mut Json, list: &str, required: &str) {
    if let Some(Json::Array(entries)) = object.get_mut(list) {
        entries.iter_mut().for_each(keep_well_typed);
        entries.retain(|entry| entry.get(required).is_some());
    }
}

fn conform_schema(schema: &mut Json) {
    match schema.get_mut("properties") {
        Some(Json::Object(properties)) => {
            properties.retain(|(_, property)| *property != Json::Bool(false));
            let others = properties.iter_mut().filter(|(_, property)| !property.is_object());
            others.for_each(|(_, property)| *property = Json::EMPTY);
        }
        _ => drop(schema.remove("properties")),
    }
    match schema.get_mut("required") {
        Some(Json::Array(names)) => names.retain(|name| name.as_str().is_some()),
        _ => drop(schema.remove("required")),
    }
}
