//! Reading and editing JSON with comments, through jsonc-parser's concrete syntax tree.

use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstObjectProp, CstRootNode};
use jsonc_parser::tokens::Token;
use jsonc_parser::{CollectOptions, ParseOptions, Scanner, ScannerOptions};
use serde_json::Value;

use super::edit::{Edit, Edited, syntax_error};

/// Comments and trailing commas, and nothing else that JSON lacks.
const JSONC: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub(super) fn values(text: &str) -> Edited<Option<Value>> {
    match jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &JSONC) {
        Ok(parsed) => Ok(parsed.value.map(Value::from)),
        Err(error) => {
            Err(syntax_error("JSON", text, error.range().start, &error.kind().to_string()))
        }
    }
}

/// The edited text, or `None` if the path does not lead to what the edit needs.
pub(super) fn apply(text: &str, path: &[String], edit: Edit) -> Option<String> {
    let root = CstRootNode::parse(text, &JSONC).ok()?;
    let target = || path.iter().try_fold(root.value()?, |node, key| child(&node, key));
    match edit {
        Edit::Replace(string) => {
            target()?.as_string_lit()?.set_raw_value(Value::from(string).to_string());
        }
        Edit::Add(value) => {
            let (key, above) = path.split_last()?;
            let mut node = CstNode::from(root.object_value_or_create()?);
            for name in above {
                let new =
                    || node.as_object()?.append(name, CstInputValue::Object(Vec::new())).value();
                node = child(&node, name).or_else(new)?;
            }
            node.as_object()?.append(key, input(value));
        }
        Edit::Remove => {
            let node = target()?;
            match node.parent().and_then(|parent| parent.as_object_prop()) {
                Some(property) => property.remove(),
                None => node.remove(),
            }
        }
        Edit::RemoveKeepingComments => {
            let edited = apply(text, path, Edit::Remove)?;
            return with_comments_of(text, edited, path.split_last()?.1);
        }
        Edit::Push(value) => drop(target()?.as_array()?.append(input(value))),
        Edit::Prepend(strings) => {
            // The library would give each string a line of its own, so they go in as one element.
            let literals: Vec<_> = strings.iter().map(|s| Value::from(*s).to_string()).collect();
            let element = target()?.as_array()?.insert(0, "".into());
            element.as_string_lit()?.set_raw_value(literals.join(", "));
        }
        Edit::RemoveFirst(count) => remove_first(&target()?.as_array()?, count)?,
    }
    Some(root.to_string())
}

/// Puts the comments that an edit has removed at the top of the table at this path.
fn with_comments_of(before: &str, mut edited: String, table: &[String]) -> Option<String> {
    let mut lost = comments(before);
    for kept in comments(&edited) {
        lost.remove(lost.iter().position(|comment| *comment == kept)?);
    }
    if lost.is_empty() {
        return Some(edited);
    }
    let root =
        jsonc_parser::parse_to_ast(&edited, &CollectOptions::default(), &JSONC).ok()?.value?;
    let table = table.iter().try_fold(root.as_object()?, |table, key| {
        table.properties.iter().rfind(|it| it.name.as_str() == key)?.value.as_object()
    })?;
    let first = table.properties.first()?.range.start;
    let line = edited[..first].rsplit('\n').next()?;
    let indent = &line[..line.len() - line.trim_start().len()];
    let end = if edited.contains("\r\n") { "\r\n" } else { "\n" };
    let lines: String = lost.iter().map(|comment| format!("{comment}{end}{indent}")).collect();
    drop(root);
    edited.insert_str(first, &lines);
    Some(edited)
}

fn comments(text: &str) -> Vec<&str> {
    let (mut scanner, mut found) = (Scanner::new(text, &ScannerOptions::default()), Vec::new());
    while let Ok(Some(token)) = scanner.scan() {
        if matches!(token, Token::CommentLine(_) | Token::CommentBlock(_)) {
            found.push(text[scanner.token_start()..scanner.token_end()].trim_end());
        }
    }
    found
}

/// Of a repeated key, clients take the last.
fn property(table: &CstObject, name: &str) -> Option<CstObjectProp> {
    table.properties().into_iter().rfind(|found| found.decoded_name().as_deref() == Some(name))
}

fn child(node: &CstNode, key: &str) -> Option<CstNode> {
    match node.as_array() {
        Some(list) => list.elements().into_iter().nth(key.parse().ok()?),
        None => property(&node.as_object()?, key)?.value(),
    }
}

fn remove_first(list: &CstArray, count: usize) -> Option<()> {
    let space_after_bracket = || list.child_at_index(1)?.as_whitespace();
    let had_space = space_after_bracket().is_some();
    for element in list.elements().into_iter().take(count) {
        let comma = element.trailing_comma();
        let last = comma.clone().map_or(element.clone(), CstNode::from);
        if last.trailing_comments_same_line().next().is_none() {
            element.remove();
            continue;
        }
        // The library would also remove the comment on this line, which is the person's.
        element.as_string_lit()?.set_raw_value(String::new());
        if let Some(comma) = comma {
            comma.remove();
        }
    }
    if let Some(space) = space_after_bracket().filter(|_| !had_space) {
        space.remove();
    }
    Some(())
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(members) => {
            CstInputValue::Object(members.iter().map(|(k, v)| (k.clone(), input(v))).collect())
        }
    }
}
