//! Finding every argument in a tool's schema, however deeply it is nested.

use std::collections::BTreeSet;

use countersign_consent::Json;
use serde::Serialize;

use crate::role::{self, Clues, Role};
use crate::words::{any_in, is_in, split};

/// A schema can refer to itself. What lies past either limit cannot be seen into.
const MAX_DEPTH: usize = 16;
const MAX_STEPS: usize = 4096;
/// Further ones are left out of the entry, so a call that gives one is `unknown`.
const MAX_ARGUMENTS: usize = 256;
/// An object with arbitrary keys holds data if its name ends in one of these. Any other may hold settings,
/// such as a path or a URL.
const DATA: &str = "filter where sort metadata property field attribute label tag annotation";
/// The values of a free-text `action` that are taken to do no more than read.
pub(crate) const READING_ACTIONS: [&str; 4] = ["GET", "get", "list", "read"];

/// What is known of a tool's server.
#[derive(Clone, Copy, Debug, Default)]
pub struct Context {
    /// Whether it runs on another machine, so that its paths are not local ones.
    pub is_remote: bool,
    /// Whether the `sql` plugin can read its table.
    pub reads_sql: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Argument {
    /// As a table names it: by its own name, or by a JSON Pointer if it is nested.
    pub name: String,
    pub role: Role,
    /// Whether every call has it.
    #[serde(skip)]
    pub(crate) is_required: bool,
    /// The top-level argument that it is, or is in.
    #[serde(skip)]
    pub(crate) top: String,
    /// Whether the server falls back on a text of its own that could matter.
    #[serde(skip)]
    pub(crate) has_default: bool,
    /// Whether it names a file of the service's that the tool may write.
    #[serde(skip)]
    pub(crate) is_remote_output: bool,
    /// If it chooses what the tool does, the values that it can have.
    #[serde(skip)]
    pub(crate) actions: Vec<String>,
    /// Whether it chooses what the tool does, and may be any text.
    #[serde(skip)]
    pub(crate) is_free_action: bool,
    /// Whether its name and description fit the path of a file in a repository.
    #[serde(skip)]
    pub(crate) fits_repository: bool,
}

pub(crate) fn of(definition: &Json, tool: &[String], context: Context) -> Vec<Argument> {
    let Some(root) = definition.get("inputSchema") else { return Vec::new() };
    let description = text(definition, "description");
    let mut walk = Walk {
        root,
        tool,
        description,
        found: Vec::new(),
        truncated_arguments: BTreeSet::new(),
        steps: 0,
    };
    walk.visit(root, &Position { keys: Vec::new(), is_required: true, description: "" }, 0);

    let Walk { mut found, truncated_arguments, .. } = walk;
    found.retain(|argument| !truncated_arguments.contains(&argument.top));
    let has = |name: &str| found.iter().any(|argument| argument.name == name);
    let moves_files = any_in("upload download attach import export save", tool);
    let is_in_repository = has("owner") && has("repo") && !moves_files;
    // This is a path inside the service, such as a file in a repository, so it must not be rewritten as
    // a local one.
    let is_elsewhere = |it: &&mut Argument| {
        it.role.is_path() && context.is_remote
            || it.role == Role::Path && is_in_repository && it.fits_repository
    };
    for argument in found.iter_mut().filter(is_elsewhere) {
        argument.is_remote_output = matches!(argument.role, Role::Output | Role::File);
        argument.role = Role::Item;
    }
    found
}

struct Walk<'a> {
    root: &'a Json,
    tool: &'a [String],
    description: &'a str,
    found: Vec<Argument>,
    /// The top-level arguments of which some part is not in `found`.
    truncated_arguments: BTreeSet<String>,
    steps: usize,
}

#[derive(Clone)]
struct Position<'a> {
    /// The keys that lead here. `None` is every entry of a list.
    keys: Vec<Option<&'a str>>,
    is_required: bool,
    description: &'a str,
}

impl<'a> Position<'a> {
    fn inside(&self, key: Option<&'a str>, is_required: bool) -> Self {
        let description = if key.is_some() { "" } else { self.description };
        let keys = [&self.keys[..], &[key]].concat();
        Self { keys, is_required: self.is_required && is_required, description }
    }

    fn holds_data(&self) -> bool {
        let words = split(self.name());
        any_in(DATA, &words[words.len().saturating_sub(1)..])
    }

    fn name(&self) -> &'a str {
        self.keys.iter().rev().flatten().next().copied().unwrap_or_default()
    }
}

impl<'a> Walk<'a> {
    fn visit(&mut self, schema: &'a Json, at: &Position<'a>, depth: usize) {
        self.steps += 1;
        // No pointer can hold such a key.
        if at.keys.len() > 1 && at.keys.iter().any(|key| matches!(key, Some("*" | ""))) {
            let top = Position { keys: at.keys[..1].to_vec(), ..at.clone() };
            return self.add(&top, schema, Role::Unknown);
        }
        if depth > MAX_DEPTH || self.steps > MAX_STEPS {
            return self.add(at, schema, Role::Unknown);
        }
        let own = Some(text(schema, "description")).filter(|own| !own.is_empty());
        let at = &Position { description: own.unwrap_or(at.description), ..at.clone() };
        let (steps, found) = (self.steps, self.found.len());
        if let Some(reference) = schema.get("$ref").and_then(Json::as_str) {
            match reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer)) {
                Some(target) => self.visit(target, at, depth + 1),
                None => return self.add(at, schema, Role::Unknown),
            }
        }
        let optional = Position { is_required: false, ..at.clone() };
        for (keyword, at) in [("allOf", at), ("anyOf", &optional), ("oneOf", &optional)] {
            list(schema, keyword).iter().for_each(|branch| self.visit(branch, at, depth + 1));
        }
        for branch in ["then", "else"].into_iter().filter_map(|keyword| schema.get(keyword)) {
            self.visit(branch, &optional, depth + 1);
        }
        let entries = list(schema, "prefixItems").iter().chain(list(schema, "items"));
        for entry in entries.chain(schema.get("items").filter(|items| items.is_object())) {
            self.visit(entry, &at.inside(None, true), depth + 1);
        }
        let properties = schema.get("properties").map_or(&[][..], Json::members);
        for (name, property) in properties {
            let is_required = list(schema, "required").contains(&name.as_str().into());
            self.visit(property, &at.inside(Some(name), is_required), depth + 1);
        }
        self.visit_map(schema, at, depth);
        if self.steps == steps {
            self.add(at, schema, self.role(schema, at));
        } else if !properties.is_empty() {
            // An object called `recipient` or `command` is not harmless because its parts seem so.
            let role = self.role_by_name(schema, at);
            let parts = &self.found[found..];
            let is_explained = parts.iter().any(|part| part.role > Role::Item);
            if role > Role::Item && !is_explained {
                self.add(at, schema, Role::Unknown);
            }
        }
    }

    /// A table cannot point into a map with arbitrary keys, so the whole map gets one role.
    fn visit_map(&mut self, schema: &'a Json, at: &Position<'a>, depth: usize) {
        let patterns = schema.get("patternProperties").map_or(&[][..], Json::members);
        let others = schema.get("additionalProperties").filter(|it| !it.members().is_empty());
        for value in patterns.iter().map(|(_, value)| value).chain(others) {
            let outer = std::mem::take(&mut self.found);
            self.visit(value, &at.inside(None, false), depth + 1);
            let inner = std::mem::replace(&mut self.found, outer);
            let is_text = types(value).contains(&"string") && !is_fixed(value);
            let has_effects = inner.iter().any(|argument| argument.role > Role::Item)
                || is_text && !at.holds_data();
            self.add(at, schema, if has_effects { Role::Unknown } else { Role::Plain });
        }
    }

    fn role(&self, schema: &Json, at: &Position) -> Role {
        let types = types(schema);
        let may_be = |kind| types.is_empty() || types.contains(&kind);
        let has_any_keys = types.contains(&"object")
            && schema.get("additionalProperties") != Some(&Json::Bool(false));
        let is_time = is_in("date date-time time duration", text(schema, "format"));
        let role = match self.role_by_name(schema, at) {
            // A command that is one of a few words chooses an action.
            Role::Unknown | Role::Item if is_fixed(schema) => Role::Plain,
            Role::Plain | Role::Item if has_any_keys && !at.holds_data() => Role::Unknown,
            _ if is_time => Role::Plain,
            role if may_be("string") || may_be("array") => role,
            role if may_be("object") && role > Role::Item => Role::Unknown,
            Role::Recipient if may_be("integer") || may_be("number") => Role::Recipient,
            _ if may_be("integer") || may_be("number") => role::of_identifier(at.name()),
            _ => Role::Plain,
        };
        let is_nested = at.keys.iter().flatten().count() > 1;
        if role == Role::Item && is_nested { Role::Plain } else { role }
    }

    fn role_by_name(&self, schema: &Json, at: &Position) -> Role {
        role::of_text(&Clues {
            name: at.name(),
            format: text(schema, "format"),
            description: at.description,
            is_fixed: is_fixed(schema),
            tool: self.tool,
            tool_description: self.description,
        })
    }

    fn add(&mut self, at: &Position, schema: &Json, role: Role) {
        let Some(Some(top)) = at.keys.first() else { return };
        // A table reads a list of names wherever it reads one name.
        let keys = at.keys.strip_suffix(&[None]).unwrap_or(&at.keys);
        let token = |key: &Option<&str>| {
            format!("/{}", key.map_or("*".into(), |key| key.replace('~', "~0").replace('/', "~1")))
        };
        let is_bare = keys.len() == 1 && !top.starts_with('/');
        let name = if is_bare { (*top).to_owned() } else { keys.iter().map(token).collect() };
        let words = split(at.name());
        let chooses = any_in("method action operation op verb command mode", &words);
        let is_one_text = at.keys.last() != Some(&None) && types(schema).contains(&"string");
        let is_free_action = role::is_action(&words) && is_one_text && !is_fixed(schema);
        let default = text(schema, "default");
        let is_local =
            any_in("local locally absolute disk machine filesystem", &split(at.description));
        let values = list(schema, "enum").iter().chain(schema.get("const")).filter(|_| chooses);
        let actions = values.filter_map(Json::as_str).map(str::to_owned);
        if let Some(known) = self.found.iter_mut().find(|known| known.name == name) {
            known.role = known.role.max(role);
            known.is_free_action |= is_free_action;
            return known.actions.extend(actions);
        }
        if self.found.len() == MAX_ARGUMENTS {
            self.truncated_arguments.insert((*top).to_owned());
            return;
        }
        self.found.push(Argument {
            name,
            role,
            is_required: at.is_required,
            top: (*top).to_owned(),
            has_default: !(default.is_empty()
                || is_free_action && READING_ACTIONS.contains(&default)),
            is_remote_output: false,
            actions: actions.collect(),
            is_free_action,
            fits_repository: is_in("path paths filepath filepaths", &words.concat()) && !is_local,
        });
    }
}

fn types(schema: &Json) -> Vec<&str> {
    list(schema, "type").iter().chain(schema.get("type")).filter_map(Json::as_str).collect()
}

/// Whether the schema lists the values that are possible.
fn is_fixed(schema: &Json) -> bool {
    !list(schema, "enum").is_empty() || schema.get("const").is_some()
}

fn text<'a>(schema: &'a Json, keyword: &str) -> &'a str {
    schema.get(keyword).and_then(Json::as_str).unwrap_or_default()
}

fn list<'a>(schema: &'a Json, keyword: &str) -> &'a [Json] {
    if let Some(Json::Array(entries)) = schema.get(keyword) { entries } else { &[] }
}
