//! A tool's definition with its unordered lists sorted. Many servers build those lists from sets, and
//! so give them in another order after each restart.

use countersign_consent::Json;

/// Keywords whose value is a schema, or a list of schemas in an order that matters.
const SCHEMAS: [&str; 13] = [
    "items",
    "prefixItems",
    "additionalItems",
    "unevaluatedItems",
    "contains",
    "additionalProperties",
    "unevaluatedProperties",
    "propertyNames",
    "contentSchema",
    "not",
    "if",
    "then",
    "else",
];
/// Keywords whose value maps names to schemas, or to sets of other names.
const MAPS: [&str; 7] = [
    "properties",
    "patternProperties",
    "$defs",
    "definitions",
    "dependentSchemas",
    "dependentRequired",
    "dependencies",
];

/// Two definitions that differ only in an order without meaning have the same [`Json::canonical`]
/// text after this.
pub fn normalized(definition: &Json) -> Json {
    let mut definition = definition.clone();
    for key in ["inputSchema", "outputSchema"] {
        definition.get_mut(key).into_iter().for_each(normalize_schema);
    }
    definition
}

/// Only JSON Schema's own keywords are followed. A `default`, a `const` or an extension is data, even
/// if it has a member called `required`.
fn normalize_schema(schema: &mut Json) {
    let has_labels = schema.members().iter().any(labels_enum_by_position);
    let Json::Object(members) = schema else { return };
    for (keyword, value) in members {
        match (keyword.as_str(), value) {
            ("required" | "type", Json::Array(names)) => sort(names),
            ("enum", Json::Array(values)) if !has_labels => sort(values),
            ("allOf" | "anyOf" | "oneOf", Json::Array(schemas)) => {
                schemas.iter_mut().for_each(normalize_schema);
                sort(schemas);
            }
            (keyword, Json::Array(schemas)) if SCHEMAS.contains(&keyword) => {
                schemas.iter_mut().for_each(normalize_schema);
            }
            (keyword, schema) if SCHEMAS.contains(&keyword) => normalize_schema(schema),
            (keyword, Json::Object(entries)) if MAPS.contains(&keyword) => {
                for (_, entry) in entries {
                    match entry {
                        Json::Array(names) => sort(names),
                        schema => normalize_schema(schema),
                    }
                }
            }
            _ => {}
        }
    }
}

/// Extensions such as `enumNames` and `x-enum-descriptions` describe each value by its position.
fn labels_enum_by_position((keyword, value): &(String, Json)) -> bool {
    keyword != "enum" && keyword.to_lowercase().contains("enum") && matches!(value, Json::Array(_))
}

fn sort(values: &mut [Json]) {
    values.sort_by_cached_key(Json::canonical);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether swapping `A` and `B` in this schema leaves the definition the same.
    fn ignores_order(schema: &str, [a, b]: [&str; 2]) -> bool {
        let text = |first, second| {
            let schema = schema.replace("<A>", first).replace("<B>", second);
            let definition = format!(r#"{{"inputSchema":{schema},"outputSchema":{schema}}}"#);
            normalized(&Json::parse(&definition).unwrap()).canonical()
        };
        text(a, b) == text(b, a)
    }

    const NAMES: [&str; 2] = [r#""null""#, r#""string""#];
    const SCHEMAS: [&str; 2] = [r#"{"type":"null"}"#, r#"{"type":"string"}"#];

    #[test]
    fn an_order_without_meaning_is_ignored_at_any_depth() {
        for schema in [
            r#"{"required":[<A>,<B>]}"#,
            r#"{"properties":{<A>:{},<B>:{}}}"#,
            r#"{"properties":{"default":{"type":[<A>,<B>]}}}"#,
            r#"{"$defs":{"x":{"items":{"enum":[<A>,<B>]}}}}"#,
            r#"{"prefixItems":[{"not":{"required":[<A>,<B>]}}]}"#,
            r#"{"dependentRequired":{"x":[<A>,<B>]}}"#,
            r#"{"anyOf":[{"enum":[<A>,<B>]},{"enum":["other"]}]}"#,
        ] {
            assert!(ignores_order(schema, NAMES), "{schema}");
        }
        assert!(ignores_order(r#"{"oneOf":[<A>,<B>]}"#, SCHEMAS));
    }

    #[test]
    fn an_order_with_meaning_is_kept() {
        for schema in [
            r#"{"default":[<A>,<B>]}"#,
            r#"{"default":{"required":[<A>,<B>]}}"#,
            r#"{"const":{"enum":[<A>,<B>]}}"#,
            r#"{"enum":[[<A>,<B>]]}"#,
            r#"{"enum":[{"type":[<A>,<B>]}]}"#,
            r#"{"enum":[<A>,<B>],"enumNames":["Keep","Erase"]}"#,
            r#"{"x-steps":{"required":[<A>,<B>]}}"#,
        ] {
            assert!(!ignores_order(schema, NAMES), "{schema}");
        }
        for schema in [r#"{"prefixItems":[<A>,<B>]}"#, r#"{"items":[<A>,<B>]}"#] {
            assert!(!ignores_order(schema, SCHEMAS), "{schema}");
        }
    }
}
