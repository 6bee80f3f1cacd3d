//! Reading and editing TOML, through toml_edit.

use toml_edit::{Array, Decor, DocumentMut, InlineTable, Item, Table, Value};

use super::edit::{Edit, Edited, syntax_error};

pub(super) fn values(text: &str) -> Edited<serde_json::Value> {
    ::toml::from_str(text).map_err(|error| {
        syntax_error("TOML", text, error.span().unwrap_or_default().start, error.message())
    })
}

/// The edited text, or `None` if the path does not lead to what the edit needs.
pub(super) fn apply(text: &str, path: &[String], edit: Edit) -> Option<String> {
    let mut document: DocumentMut = text.parse().ok()?;
    let root = document.as_item_mut();
    match edit {
        Edit::Replace(string) => {
            let old = find(root, path)?.as_value_mut()?;
            let decor = old.decor().clone();
            *old = string.into();
            *old.decor_mut() = decor;
        }
        Edit::Add(value) => add(root, path, input(value)?)?,
        Edit::Remove => {
            // The table at the top of a file has no text of its own to remove.
            if let Some((key, above)) = path.split_last() {
                find(root, above)?.as_table_like_mut()?.remove(key)?;
            }
        }
        Edit::RemoveKeepingComments => {
            let (key, above) = path.split_last()?;
            let holder = find(root, above)?;
            let (name, item) = holder.as_table_like()?.get_key_value(key)?;
            let lost = comments(name.leaf_decor()) + &comments_in(item);
            let table = holder.as_table_like_mut()?;
            table.remove(key)?;
            let first = table.iter_mut().find(|(_, item)| item.is_value());
            if let Some((mut first, _)) = first.filter(|_| !lost.is_empty()) {
                let own =
                    first.leaf_decor().prefix().and_then(|it| it.as_str()).unwrap_or_default();
                let prefix = format!("{lost}{own}");
                first.leaf_decor_mut().set_prefix(prefix);
            }
        }
        Edit::Push(value) => {
            find(root, path)?.as_array_mut()?.push(input(value)?);
        }
        Edit::Prepend(strings) => prepend(find(root, path)?.as_array_mut()?, strings),
        Edit::RemoveFirst(count) => remove_first(find(root, path)?.as_array_mut()?, count),
    }
    // toml_edit ends every line with LF.
    let edited = document.to_string();
    if text.contains("\r\n") {
        return Some(edited.replace("\r\n", "\n").replace('\n', "\r\n"));
    }
    Some(edited)
}

/// Each on a line of its own.
fn comments(decor: &Decor) -> String {
    let texts = [decor.prefix(), decor.suffix()].into_iter().flatten().filter_map(|it| it.as_str());
    let lines = texts.flat_map(str::lines).map(str::trim).filter(|line| line.starts_with('#'));
    lines.map(|line| format!("{line}\n")).collect()
}

fn comments_in(item: &Item) -> String {
    let decor = item.as_table().map(Table::decor).or(item.as_value().map(Value::decor));
    let mut found = decor.map(comments).unwrap_or_default();
    if let Some(list) = item.as_array() {
        found.extend(list.iter().map(|value| comments(value.decor())));
        found += &comments(&Decor::new(list.trailing().clone(), ""));
    }
    if let Some(table) = item.as_table_like() {
        for (key, item) in table.iter().filter_map(|(name, _)| table.get_key_value(name)) {
            found += &(comments(key.leaf_decor()) + &comments_in(item));
        }
    }
    found
}

fn input(value: &serde_json::Value) -> Option<Value> {
    ::toml::Value::try_from(value).ok()?.to_string().parse().ok()
}

fn find<'a>(root: &'a mut Item, path: &[String]) -> Option<&'a mut Item> {
    path.iter().try_fold(root, |item, key| item.as_table_like_mut()?.get_mut(key))
}

fn add(root: &mut Item, path: &[String], value: Value) -> Option<()> {
    let (key, above) = path.split_last()?;
    let mut item = root;
    for (depth, name) in above.iter().enumerate() {
        // A new table gets a `[header]` at the top level, and is written inline within a section.
        let has_no_section = item.as_table().is_some_and(|t| t.is_implicit() && !t.is_dotted());
        let new = if depth == 0 || has_no_section {
            let mut table = Table::new();
            table.set_implicit(true);
            Item::Table(table)
        } else {
            Item::Value(InlineTable::new().into())
        };
        item = item.as_table_like_mut()?.entry(name).or_insert(new);
    }
    // The space before an inline table's closing brace belongs to its last value.
    let last = item.as_inline_table_mut().and_then(|table| table.iter_mut().last());
    if let Some((_, last)) = last
        && last.decor().suffix().and_then(|suffix| suffix.as_str()) == Some(" ")
    {
        last.decor_mut().set_suffix("");
    }
    item.as_table_like_mut()?.insert(key, Item::Value(value));
    Some(())
}

/// The white space and comments before a list's first value.
fn first_prefix(list: &Array) -> String {
    let prefix = list.get(0).and_then(|first| first.decor().prefix()?.as_str());
    prefix.unwrap_or_default().to_owned()
}

fn prepend(list: &mut Array, strings: &[&str]) {
    let old_prefix = first_prefix(list);
    let new_prefix = match old_prefix.rsplit_once('\n') {
        Some((_, indent)) => format!("\n{indent}"),
        None => {
            if let Some(first) = list.get_mut(0) {
                first.decor_mut().set_prefix(" ");
            }
            old_prefix
        }
    };
    for (index, string) in strings.iter().enumerate() {
        let prefix = if index == 0 { new_prefix.as_str() } else { " " };
        list.insert_formatted(index, Value::from(*string).decorated(prefix, ""));
    }
}

fn remove_first(list: &mut Array, count: usize) {
    let removed_prefix = first_prefix(list);
    for _ in 0..count.min(list.len()) {
        list.remove(0);
    }
    let starts_its_own_line = first_prefix(list).contains('\n');
    if let Some(first) = list.get_mut(0).filter(|_| !starts_its_own_line) {
        first.decor_mut().set_prefix(removed_prefix);
    }
}
