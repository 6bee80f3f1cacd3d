//! What a person is shown about a text's accesses.

use std::collections::BTreeSet;

use countersign_plugin::Outline;

use crate::access::{Access, Action, Target};

pub(crate) fn outline(accesses: &BTreeSet<Access>) -> Outline {
    let mut outline = Outline::new(accesses.first().map_or("", summary));
    for (action, label) in [
        (Action::Unknown, "Unclear"),
        (Action::Delete, "Deletes"),
        (Action::Share, "Shares"),
        (Action::Update, "Changes"),
        (Action::Create, "Adds to"),
        (Action::Read, "Reads"),
    ] {
        let of_action = accesses.iter().filter(|access| access.action == action);
        let names: Vec<_> = of_action.map(name).collect::<BTreeSet<_>>().into_iter().collect();
        if !names.is_empty() {
            outline = outline.field(label, names.join(", "));
        }
    }
    outline
}

/// Says what the most dangerous access does.
fn summary(access: &Access) -> &'static str {
    match (access.action, access.statement.as_str(), access.has_where) {
        (Action::Unknown, ..) => "Run SQL that could do anything",
        (Action::Delete, _, Some(false)) => "Delete every row of a table",
        (Action::Delete, _, Some(true)) => "Delete rows",
        (Action::Delete, "drop", _) => "Drop part of the database",
        (Action::Share, ..) => "Change who may use the data",
        (Action::Update, _, Some(false)) => "Overwrite every row of a table",
        (Action::Update, "update" | "merge", _) => "Change rows",
        (Action::Update, "insert", _) => "Add or overwrite rows",
        (Action::Update, "select", _) => "Read and lock rows",
        (Action::Update, "begin" | "commit" | "rollback", _) => "Start or end a transaction",
        (Action::Update, "set", _) => "Change a setting of the connection",
        (Action::Update, "analyze" | "refresh" | "vacuum", _) => "Maintain the database",
        (Action::Create, "insert" | "merge", _) => "Add rows",
        (Action::Delete | Action::Update | Action::Create, ..) => "Change the database's structure",
        (Action::Read, ..) => "Read from the database",
    }
}

fn name(access: &Access) -> String {
    let name = match &access.target {
        _ if access.action == Action::Unknown => {
            return access.each_time.clone().unwrap_or_default();
        }
        Target::Catalog => return "the catalog".to_owned(),
        Target::Everything => return "any table".to_owned(),
        Target::Table(table) => match &table.schema {
            Some(schema) if schema != "information_schema" => format!("{schema}.{}", table.name),
            _ => table.name.clone(),
        },
    };
    if access.has_where == Some(false) { format!("{name} (every row)") } else { name }
}
