//! From a category and the roles of the arguments to an entry of a table.

use countersign_consent::effect::Category;
use countersign_consent::text::quoted;
use countersign_consent::{Digest, Json};
use serde_json::{Value, json};

use crate::arguments::{Argument, READING_ACTIONS};
use crate::category;
use crate::role::{CONTAINERS, Role};
use crate::suggestion::Suggestion;
use crate::words::{any_in, is_in, split};

impl Suggestion {
    /// The entry for a table, pinned to the definition with this digest if there is one.
    pub fn entry(&self, pin: Option<Digest>) -> Json {
        let mut entry = entry(self);
        pin.inspect(|pin| entry.set("definition", Json::of(pin)));
        entry
    }
}

fn entry(suggestion: &Suggestion) -> Json {
    let mut rules = rules(suggestion, suggestion.category);
    let graver = rules_for_graver_actions(suggestion, &rules);
    let mut entry = rules.remove(0);
    let mut plain_arguments: Vec<&str> = Vec::new();
    for argument in &suggestion.arguments {
        if graver.iter().any(|rule| rule["when"].get(&argument.name).is_some()) {
            // A value that no effect names would make the call `unknown`.
            entry["when"][&argument.name] = json!(argument.actions);
        }
        let is_named =
            |it: &Argument| rules.iter().chain(&graver).chain([&entry]).any(|r| names(r, it));
        let mut parts = suggestion.arguments.iter().filter(|part| part.top == argument.top);
        let is_whole = !argument.top.starts_with('/') && !parts.any(is_named);
        let name = if is_whole { &argument.top } else { &argument.name };
        if !is_named(argument) && !plain_arguments.contains(&name.as_str()) {
            plain_arguments.push(name);
        }
    }
    if !plain_arguments.is_empty() {
        entry["arguments"] = json!(plain_arguments);
    }
    rules.extend(graver);
    if !rules.is_empty() {
        entry["also"] = json!(rules);
    }
    Json::of(&entry)
}

/// Whether a rule reads this argument.
fn names(rule: &Value, Argument { name, .. }: &Argument) -> bool {
    let is_item = rule["item"].as_array().is_some_and(|item| item.contains(&json!(name)));
    let others = [&rule["path"], &rule["url"], &rule["sql"], &rule["facts"]["to"]];
    is_item || others.contains(&&json!(name)) || rule["when"].get(name).is_some()
}

fn asks(suggestion: &Suggestion, argument: &Argument) -> bool {
    argument.role == Role::Unknown || (argument.role == Role::Sql && !suggestion.reads_sql)
}

/// The first of these is the entry's own.
fn rules(suggestion: &Suggestion, category: Category) -> Vec<Value> {
    let item = item(suggestion, category);
    let mut rules = Vec::new();
    for argument in &suggestion.arguments {
        rules.extend(rules_for(suggestion, category, argument, &item));
    }
    // A tool that only acts on a path, or on a URL, has no item besides.
    let is_main = |rule: &Value| {
        let is_local = rule.get("path").is_some() || rule.get("url").is_some();
        is_local && rule["category"] == category.word() && rule.get("optional").is_none()
    };
    let acts_on = |role| suggestion.arguments.iter().any(|it| it.role == role && it.is_required);
    let needs_no_item =
        item.get("item").is_none() && [Role::Path, Role::File, Role::Url].into_iter().any(acts_on);
    // A share with its recipients says all that one without them would.
    let is_addressed = |rule: &Value| {
        category == Category::Share && rule.get("facts").is_some() && rule.get("optional").is_none()
    };
    let main = rules.iter().position(is_main).filter(|_| needs_no_item);
    let main = match main.or_else(|| rules.iter().position(is_addressed)) {
        Some(index) => rules.remove(index),
        None => on_item(suggestion, category, &item),
    };
    rules.retain(|rule| *rule != main);
    rules.insert(0, main);
    rules
}

/// The host knows which files are secret or cannot be brought back. Of an item, only the entry can say so.
fn on_item(suggestion: &Suggestion, category: Category, item: &Value) -> Value {
    let mut rule = rule(category, item);
    if category == Category::Delete && suggestion.is_destructive {
        rule["each-time"] = json!("its server says that it is destructive");
    } else if category == Category::Read
        && any_in("secret credential password env", &suggestion.words)
    {
        rule["each-time"] = json!("it may return a secret");
    }
    rule
}

/// The keys that name the tool's item. It always has a first name, because a session grant for a write
/// never covers a whole service.
fn item(suggestion: &Suggestion, category: Category) -> Value {
    let width = |argument: &Argument| {
        let words = split(&argument.name);
        let mut containers = CONTAINERS.split_ascii_whitespace();
        containers.position(|container| words.first().is_some_and(|first| first == container))
    };
    // A new thing's resource is its container, so its own name is no part of that.
    let is_new_name = |it: &Argument| category == Category::Create && is_in("name", &it.name);
    let is_used = |it: &&Argument| it.role == Role::Item && !is_new_name(it);
    let mut parts: Vec<_> = suggestion.arguments.iter().filter(is_used).collect();
    parts.sort_by_key(|part| (!part.is_required, width(part).unwrap_or(usize::MAX)));
    // Statements say which of the items beneath they read.
    let has_statements = suggestion.arguments.iter().any(|argument| argument.role == Role::Sql);
    let mut keys = json!({});
    if parts.first().is_none_or(|first| !first.is_required || width(first).is_none()) {
        keys["under"] = json!([category::noun(&suggestion.words)]);
    }
    if !parts.is_empty() {
        keys["item"] = parts.iter().map(|part| part.name.as_str()).collect();
    } else if category == Category::Read && !has_statements {
        keys["subtree"] = json!(true);
    }
    keys
}

fn rules_for(
    suggestion: &Suggestion,
    category: Category,
    argument: &Argument,
    item: &Value,
) -> Vec<Value> {
    use Category::{Create, Delete, Read, Share, Unknown, Update};
    let name = &argument.name;
    let on_path = |categories: &[Category]| -> Vec<Value> {
        let on = |category: &Category| {
            let mut rule = rule(*category, &json!({"path": name}));
            if reaches_beneath(suggestion, argument, *category) {
                rule["subtree"] = json!(true);
            }
            rule
        };
        categories.iter().map(on).collect()
    };
    let moves = any_in("move rename", &suggestion.words);
    let mut container = item.clone();
    container.as_object_mut().map(|keys| keys.shift_remove("subtree"));
    let mut rules = match (argument.role, category) {
        (Role::Unknown, _) if argument.is_free_action => {
            let (mut unknown, mut read) = (rule(Unknown, &container), rule(Read, &container));
            unknown["each-time"] = json!(format!("{} may choose any action", quoted(name)));
            unknown["when"] = json!({name: {"like": "*", "unlike": READING_ACTIONS}});
            read["when"] = json!({name: READING_ACTIONS});
            vec![unknown, read]
        }
        _ if asks(suggestion, argument) => {
            let mut unknown = rule(Unknown, &container);
            unknown["each-time"] =
                json!(format!("{} may hold a command, a path or a URL", quoted(name)));
            vec![unknown]
        }
        (Role::Item, Read) if argument.is_remote_output => vec![rule(Create, &container)],
        (Role::Plain | Role::Item | Role::Unknown, _) => Vec::new(),
        (Role::Input, _) | (Role::Path, Read | Share | Unknown) => on_path(&[Read]),
        (Role::Output, _) => on_path(&[Create]),
        (Role::Path | Role::File, Delete) => on_path(&[Delete, Read]),
        (Role::Path, Update) if moves && any_in("source src from old", &split(name)) => {
            on_path(&[Delete])
        }
        (Role::Path | Role::File, Update) if moves => on_path(&[Delete, Create]),
        // Nothing says whether the tool writes this file or takes its content, so it does both.
        (Role::Path | Role::File, Update) => on_path(&[Update, Read]),
        (Role::Path | Role::File, _) => on_path(&[Create, Read]),
        (Role::Url, Share | Unknown) => vec![rule(Read, &json!({"url": name}))],
        (Role::Url, _) => vec![rule(category, &json!({"url": name}))],
        (Role::Sql, _) => {
            container["sql"] = json!(name);
            vec![container]
        }
        (Role::Recipient, _) => {
            container["facts"] = json!({"to": name});
            vec![rule(Share, &container)]
        }
    };
    // A call that leaves out a path or an action with a default is `unknown`, since no rule would see it.
    let falls_back = argument.has_default && (argument.role.is_path() || argument.is_free_action);
    if !argument.is_required && !falls_back {
        for rule in &mut rules {
            let is_subject = ["path", "url", "sql"].iter().any(|key| rule.get(key).is_some());
            rule["optional"] = if is_subject { json!(true) } else { json!(name) };
        }
    }
    rules
}

/// Whether an effect on this path may reach what is beneath it.
fn reaches_beneath(suggestion: &Suggestion, argument: &Argument, category: Category) -> bool {
    let (tool, name) = (&suggestion.words, split(&argument.name));
    let descends = any_in("search find grep tree move rename copy", tool);
    let is_one_file = any_in("file filename filepath", &name) || any_in("file", tool);
    let is_shallow = any_in("list info stat status", tool) || any_in("create make", tool);
    let is_folder = any_in("dir directory folder root repo cwd", &name);
    match category {
        _ if descends => category != Category::Create || is_folder,
        _ if is_one_file && !is_folder => false,
        Category::Read => !is_shallow,
        Category::Delete => true,
        _ => is_folder,
    }
}

/// Some tools take a `method` or an `action`, and delete or send for some of its values.
fn rules_for_graver_actions(suggestion: &Suggestion, usual: &[Value]) -> Vec<Value> {
    let mut added = Vec::new();
    for argument in &suggestion.arguments {
        for graver in Category::ALL.iter().filter(|category| **category > suggestion.category) {
            let is_graver = |action: &&String| category::of_action(action) == Some(*graver);
            let actions: Vec<_> = argument.actions.iter().filter(is_graver).collect();
            if actions.is_empty() {
                continue;
            }
            for mut rule in rules(suggestion, *graver).into_iter().filter(|it| !usual.contains(it))
            {
                rule["when"] = json!({&argument.name: actions});
                added.push(rule);
            }
        }
    }
    added
}

fn rule(category: Category, keys: &Value) -> Value {
    let mut rule = json!({"category": category});
    for (key, value) in keys.as_object().into_iter().flatten() {
        rule[key] = value.clone();
    }
    rule
}
