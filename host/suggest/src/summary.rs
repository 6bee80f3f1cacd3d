//! An entry of a table in a few words. The text is not yet escaped.

use countersign_consent::Json;
use countersign_consent::effect::Category;

/// The category of the entry's own effect.
pub fn category(entry: &Json) -> Option<Category> {
    entry.get("category")?.as_str()?.parse().ok()
}

/// A phrase for each effect, the entry's own first: `update item ticket/{id}`.
pub fn effects(entry: &Json) -> Vec<String> {
    // The entry's own condition says nothing if it only lists the values that the others choose from.
    let mut own = entry.clone();
    for (name, all) in entry.get("when").map_or(&[][..], Json::members) {
        let mut chosen = rules(entry)
            .skip(1)
            .flat_map(|it| texts(it.get("when").and_then(|it| it.get(name))))
            .peekable();
        if chosen.peek().is_some() && chosen.all(|value| texts(Some(all)).contains(&value)) {
            own.get_mut("when").and_then(|when| when.remove(name));
        }
    }
    std::iter::once(&own).chain(rules(entry).skip(1)).map(effect).collect()
}

/// The entry itself, and then each of its `also`.
pub(crate) fn rules(entry: &Json) -> impl Iterator<Item = &Json> {
    let also = if let Some(Json::Array(also)) = entry.get("also") { &also[..] } else { &[] };
    std::iter::once(entry).chain(also)
}

/// All of its effects on one line.
pub fn line(entry: &Json) -> String {
    effects(entry).join("; ")
}

fn effect(rule: &Json) -> String {
    let names = |key: &str| texts(rule.get(key));
    let braced = |key: &str| names(key).into_iter().map(|name| format!("{{{name}}}"));
    let mut words: Vec<String> = names("category").into_iter().map(str::to_owned).collect();
    words.extend(braced("sql").map(|name| format!("SQL in {name}, on")));
    words.extend(braced("path").map(|name| format!("path {name}")));
    words.extend(braced("url").map(|name| format!("URL {name}")));
    let item: Vec<_> =
        names("under").into_iter().map(str::to_owned).chain(braced("item")).collect();
    words.extend((!item.is_empty()).then(|| item.join("/")));
    let is_set = |key| rule.get(key).is_some_and(|value| *value != Json::Bool(false));
    let mut text = words.join(" ");
    text.extend(is_set("subtree").then_some("/**"));
    text.extend(texts(rule.pointer("/facts/to")).iter().map(|name| format!(" to {{{name}}}")));
    match rule.get("optional").and_then(Json::as_str) {
        Some(name) if rule.get("when").is_some_and(|when| when.get(name).is_some()) => {}
        Some(name) if !text.contains(&format!("{{{name}}}")) => {
            text += &format!(" if {{{name}}} is given")
        }
        _ => text.extend(is_set("optional").then_some(" if given")),
    }
    for (name, values) in rule.get("when").map_or(&[][..], Json::members) {
        let any = |values| texts(values).join(" or ");
        text += &match (any(values.get("like")).as_str(), any(values.get("unlike")).as_str()) {
            ("", _) => format!(" if {{{name}}} is {}", any(Some(values))),
            (like, "") => format!(" if {{{name}}} is like {like}"),
            ("*", unlike) => format!(" if {{{name}}} is not {unlike}"),
            (like, unlike) => format!(" if {{{name}}} is like {like} and not {unlike}"),
        };
    }
    text.extend(is_set("each-time").then_some(", each time"));
    text
}

/// A text, or those in a list.
pub(crate) fn texts(value: Option<&Json>) -> Vec<&str> {
    match value {
        Some(Json::Array(entries)) => entries.iter().filter_map(Json::as_str).collect(),
        value => Vec::from_iter(value.and_then(Json::as_str)),
    }
}
