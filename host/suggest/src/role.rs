//! What an argument is for, from its name, its format and its description.

use crate::words::{any_in, is_in, singular, split};

countersign_consent::words! {
    /// From the one that says least to the one that asks most.
    Role {
        /// Gives no effect.
        Plain = "plain",
        /// Part of the name of what the tool acts on.
        Item = "item",
        /// A local path that the tool reads.
        Input = "input",
        /// A local path that the tool writes.
        Output = "output",
        /// A local path that the tool acts on, as its category says.
        Path = "path",
        /// A local path that the tool may read or write, whatever its category.
        File = "file",
        Url = "url",
        Sql = "sql",
        Recipient = "recipient",
        /// A command, or anything else that cannot be seen into.
        Unknown = "unknown",
    }
}

impl Role {
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Plain => "has no effect of its own",
            Self::Item => "names what the tool acts on",
            Self::Input => "a local path that is read",
            Self::Output => "a local path that is written",
            Self::Path => "a local path that the tool acts on",
            Self::File => "a local path that is read or written",
            Self::Url => "a site that is contacted",
            Self::Sql => "SQL statements",
            Self::Recipient => "someone who is reached, so it asks",
            Self::Unknown => "may do anything, so it asks",
        }
    }

    pub(crate) fn is_path(self) -> bool {
        matches!(self, Self::Input | Self::Output | Self::Path | Self::File)
    }
}

const PATHS: &str = "path file filename filepath pathname dir dirname directory folder cwd workdir \
                     root attachment";
const URLS: &str = "url uri href link endpoint webhook host hostname domain website site";
const COMMANDS: &str = "command cmd cmdline script shell exec executable program binary argv arg \
                        function expression javascript js eval env";
const RECIPIENTS: &str = "recipient cc bcc email mailto attendee invitee assignee reviewer phone \
                          participant collaborator";
const INPUTS: &str = "source src input from attachment template upload";
const OUTPUTS: &str = "output out dest destination target save download export to";
/// A name that ends in one of these is about a path or a URL, and does not hold one: `file_type`.
const ATTRIBUTES: &str = "id type format content count encoding mode kind size status language hash \
                          sha key subject body title extension pattern text message description \
                          version ref branch date time line label reason";
/// The names that hold others, widest first.
pub(crate) const CONTAINERS: &str = "account org organization owner workspace team project repo \
                                     repository database bucket namespace collection table";
const SECRETS: &str = "token secret password credential api auth session idempotency";

/// One argument that holds text, and the tool that it belongs to.
pub(crate) struct Clues<'a> {
    pub(crate) name: &'a str,
    pub(crate) format: &'a str,
    pub(crate) description: &'a str,
    /// Whether its schema lists the values that it can have.
    pub(crate) is_fixed: bool,
    pub(crate) tool: &'a [String],
    pub(crate) tool_description: &'a str,
}

pub(crate) fn of_text(clues: &Clues) -> Role {
    let words: Vec<_> = split(clues.name).iter().map(|word| singular(word)).collect();
    let by_format = match clues.format {
        "uri" | "url" | "uri-reference" | "iri" | "hostname" => Role::Url,
        "email" | "idn-email" => Role::Recipient,
        format if format.ends_with("path") => path(&words, clues),
        _ => Role::Plain,
    };
    let is_attribute = words.last().is_some_and(|last| is_in(ATTRIBUTES, last));
    match by_format.max(by_name(&words, is_attribute, clues)) {
        Role::Plain if is_attribute => of_identifier(clues.name),
        Role::Plain => by_description(&words, clues).max(of_identifier(clues.name)),
        role => role,
    }
}

/// The role of an argument that can be a name or a number, and nothing graver.
pub(crate) fn of_identifier(name: &str) -> Role {
    let words = split(name);
    let last = words.last().map(|last| singular(last)).unwrap_or_default();
    let is_name = is_in("id uuid slug number name", &last) || is_in(CONTAINERS, &last);
    // An item's name is kept in the audit log.
    let is_private = any_in(SECRETS, &words) || any_in("page line", &words) && last == "number";
    if is_name && !is_private { Role::Item } else { Role::Plain }
}

fn by_name(words: &[String], is_attribute: bool, clues: &Clues) -> Role {
    let has = |list| any_in(list, words);
    let ends_in = |endings: &[&str]| {
        let last = words.last().filter(|last| !is_in("xpath jsonpath profile", last));
        last.is_some_and(|last| endings.iter().any(|ending| last.ends_with(ending)))
    };
    let joined = words.join(" ");
    let is_code = words.last().is_some_and(|last| last == "code")
        && (words.len() == 1 || has("source python js javascript typescript bash lua"));
    let is_addressed = ["to", "to address", "to addr", "to list", "to number", "to user"]
        .contains(&&*joined)
        || joined.ends_with(" to") && has("reply send share shared assigned forward mail")
        || has("share") && has("with");
    let is_about_text = is_attribute && !has("id line text");
    let is_command = has(COMMANDS) && (!is_about_text || has("content body")) && !has("id name");
    // No table can say which files a pattern matches.
    let is_pattern = has("path") && has("pattern glob") && !has("exclude ignore");
    let is_saved = is_in("output out", &joined)
        || has("save write export download output")
            && is_in("to as into", words.last().map_or("", |it| it));
    let is_sql = any_in("sql", clues.tool) || mentions(clues.tool_description, &["sql"]);
    if is_pattern || is_action(words) {
        Role::Unknown
    } else if is_saved && !clues.is_fixed && !mentions(clues.description, &["format"]) {
        Role::Output
    } else if has(PATHS) && !is_attribute && !has(URLS)
        || ends_in(&["path", "file", "filename", "dir"])
    {
        path(words, clues)
    } else if has(URLS) && !is_attribute || ends_in(&["url"]) {
        Role::Url
    } else if has("sql") || has("query statement") && is_sql && !is_about_text {
        Role::Sql
    } else if is_command || is_code {
        Role::Unknown
    } else if is_addressed && is_about_files(clues) {
        Role::Output
    } else if has(RECIPIENTS) && !is_attribute || is_addressed || has("recipient channel") {
        Role::Recipient
    } else if is_in("source src destination dest", &joined)
        || is_in("from target input output location", &joined) && is_about_files(clues)
    {
        path(words, clues)
    } else {
        Role::Plain
    }
}

/// Whether an argument chooses what its tool does. A `payment_method` does not.
pub(crate) fn is_action(words: &[String]) -> bool {
    let mut rest = words.iter().filter(|word| !is_in("http request api sub type name", word));
    rest.next().is_some_and(|word| is_in("method action operation op verb", word))
        && rest.next().is_none()
}

fn by_description(words: &[String], clues: &Clues) -> Role {
    // The start of a description says what the value is. The rest may mention anything.
    let opening = split(clues.description).into_iter().take(6).collect::<Vec<_>>().join(" ");
    let says = |phrases: &[&str]| mentions(&opening, phrases);
    if says(&["shell command", "command to", "command line", "java script", "code to"]) {
        Role::Unknown
    } else if says(&["email address", "email addresses", "recipient", "recipients"]) {
        Role::Recipient
    } else if says(&["sql"]) {
        Role::Sql
    } else if says(&["url", "urls", "uri"]) {
        Role::Url
    } else if says(&["path", "paths", "file name", "filename", "directory", "folder"]) {
        path(words, clues)
    } else {
        Role::Plain
    }
}

fn path(words: &[String], clues: &Clues) -> Role {
    let saves = any_in("screenshot export download save pdf snapshot dump", clues.tool)
        || mentions(clues.description, &["save", "saved", "write", "written", "output"]);
    let is_file_name = any_in("filename", words) || any_in("file", words) && any_in("name", words);
    if any_in(OUTPUTS, words) && !any_in("target to", words) || any_in("destination", words) {
        Role::Output
    } else if is_file_name || saves || any_in(OUTPUTS, words) {
        Role::File
    } else if any_in(INPUTS, words) && !any_in("move rename", clues.tool) {
        Role::Input
    } else {
        Role::Path
    }
}

fn is_about_files(clues: &Clues) -> bool {
    any_in("file dir directory folder", clues.tool) && !any_in("send share mail email", clues.tool)
}

/// Whether a text has any of these phrases, as whole words.
fn mentions(text: &str, phrases: &[&str]) -> bool {
    let text = format!(" {} ", split(text).join(" "));
    phrases.iter().any(|phrase| text.contains(&format!(" {phrase} ")))
}
