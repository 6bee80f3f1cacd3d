//! A server's table of classifications, which both the host and the person write in.

use countersign_consent::classification::{Classification, RULES};
use countersign_consent::ids::InstallationId;
use countersign_consent::text::visible;
use countersign_consent::{Digest, Json, Reason, Result};
use countersign_disk::text_file;
use countersign_ledger::{ControlLedger, PreparedFile, StateDir};
use countersign_suggest::text;
use toml_edit::{DocumentMut, Item, Table};

const HEADING: &str = "\
# What this server's tools do, as you have classified them. After an edit, run `countersign trust`.
# To use it as a named table, copy it to tables/NAME.toml in the state directory.
version = 1
";

/// Two programs can have one name, so the file's name tells them apart. The name is printed, and a
/// command line can hold a password, so the digest is salted against checking a guess.
pub(crate) fn name(installation: &InstallationId, server: &str, program: &Digest) -> String {
    let salted = Digest::of_value(&(installation, program));
    format!("{}/{server}-{}.toml", StateDir::CLASSIFIED, hex::encode(&salted.0[..6]))
}

/// The file of one server's changes, with those in it and all else as it is now.
pub(crate) fn prepare<'a>(
    ledger: &dyn ControlLedger,
    dir: &'a StateDir,
    changes: &[Classification],
) -> Result<Option<PreparedFile<'a>>> {
    let Some(first) = changes.first() else { return Ok(None) };
    let name = name(&ledger.summary()?.lineage.installation, &first.server, &first.program);
    let path = dir.path().join(&name);
    let old = if path.exists() { text_file::read(&path)? } else { HEADING.to_owned() };
    dir.prepare(&name, edited(&name, &old, changes)?.as_bytes()).map(Some)
}

/// The changes are in force by now, so a failure must not be reported as a failure to sign them.
pub(crate) fn place(prepared: Option<PreparedFile>) {
    if let Some(Err(refusal)) = prepared.map(PreparedFile::place) {
        tracing::warn!(detail = refusal.detail, "this is in force, but its table was not updated");
    }
}

fn edited(name: &str, old: &str, changes: &[Classification]) -> Result<String> {
    let invalid = |why: String| Reason::ConfigInvalid.because(visible(&format!("{name}: {why}")));
    let parse =
        |text: &str| text.parse::<DocumentMut>().map_err(|error| invalid(error.to_string()));
    let values = Json::of(&text_file::parse_toml::<toml::Table>(name, old)?);
    let (mut document, mut appended) = (parse(old)?, String::new());
    if let Some(change) = changes.iter().find(|change| change.plugin_name() != RULES) {
        set_keeping_comments(&mut document["plugin"], change.plugin_name());
    }
    if let Some(inline) = document.get("tools").and_then(Item::as_inline_table).cloned() {
        // An inline table cannot be added to further down.
        let comment = inline.decor().suffix().and_then(|it| it.as_str()).unwrap_or_default();
        appended += &format!("{}\n", comment.trim());
        let mut tools = inline.clone().into_table();
        let above = document.key("tools").and_then(|key| key.leaf_decor().prefix().cloned());
        tools.decor_mut().set_prefix(above.unwrap_or_default());
        document.remove("tools");
        document.insert("tools", Item::Table(tools));
    }
    for change @ Classification { tool, entry, .. } in changes {
        let written = values.get("tools").and_then(|tools| tools.get(tool));
        let tools = document.get_mut("tools").and_then(Item::as_table_mut);
        let is_same = written.map(without_pin) == entry.as_ref().map(without_pin);
        if is_same {
            if let Some((item, pin)) = tools.and_then(|it| it.get_mut(tool)).zip(change.pin()) {
                set_keeping_comments(&mut item["definition"], &pin.to_string());
            }
            continue;
        }
        appended += "\n";
        if let Some((key, item)) = tools.and_then(|tools| tools.remove_entry(tool)) {
            appended += &as_comments(&key, item);
        }
        appended.extend(entry.as_ref().map(|entry| text::toml(tool, entry)));
    }
    let new = format!("{}\n{appended}", document.to_string().trim_end());
    parse(&new).map(|_| new)
}

fn without_pin(entry: &Json) -> String {
    let mut entry = entry.clone();
    entry.remove("definition");
    entry.canonical()
}

fn set_keeping_comments(item: &mut Item, text: &str) {
    let mut value = toml_edit::Value::from(text);
    if let Some(old) = item.as_value() {
        *value.decor_mut() = old.decor().clone();
    }
    *item = value.into();
}

/// An entry that is replaced may hold the person's own edits and remarks, so it stays in the file.
fn as_comments(key: &toml_edit::Key, item: Item) -> String {
    let mut tools = Table::new();
    tools.set_implicit(true);
    tools.insert_formatted(key, item);
    let mut alone = DocumentMut::new();
    alone.insert("tools", Item::Table(tools));
    let comment = |line: &str| match line.trim_start().starts_with('#') {
        true => format!("{line}\n"),
        false => format!("# {line}\n"),
    };
    alone.to_string().lines().filter(|line| !line.is_empty()).map(comment).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn change(tool: &str, category: &str) -> Classification {
        let entry = serde_json::json!({"category": category, "definition": Digest::of("new")});
        let (server, program) = ("notes".to_owned(), Digest::of("notes"));
        Classification { server, program, tool: tool.to_owned(), entry: Some(Json::of(&entry)) }
    }

    #[test]
    fn no_remark_or_edit_is_lost_however_the_file_is_laid_out() -> Result<()> {
        for old in [
            "# A\n[tools.a] # B\ncategory = 'read' # C\n[[tools.a.also]]\ncategory = 'share'\n\
             [tools.b]\ncategory = 'read' # D\n[tools.c]\ncategory = 'create'\n# E",
            "[tools]\n# A\na = { category = 'share' } # B\n# C\nb.category = 'read' # D\n\
             c.category = 'create'\n# E\n",
            "# A\n# B\n# C\ntools = { a = { category = 'share' }, b = { category = 'read' }, \
             c = { category = 'create' } } # D\n# E\n",
        ] {
            let changes = [change("a", "delete"), change("b", "read"), change("d.e", "update")];
            let new = edited("notes.toml", old, &changes)?;
            for kept in ["# A", "# B", "# C", "# D", "# E", "'share'"] {
                assert!(new.contains(kept), "{kept} is not in:\n{new}");
            }
            let values = Json::of(&text_file::parse_toml::<toml::Table>("notes.toml", &new)?);
            for Classification { tool, entry, .. } in changes {
                let written = values.pointer(&format!("/tools/{tool}")).map(Json::canonical);
                assert_eq!(written, entry.as_ref().map(Json::canonical), "{new}");
            }
            assert_eq!(values.pointer("/tools/c/category"), Some(&"create".into()));
        }
        Ok(())
    }
}
