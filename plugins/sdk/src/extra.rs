//! The WIT's `extra` entries, as typed values.

use serde_json::{Value, json};

use crate::{Declaration, Effect, KnownTool, Operand, Outline};

type Extra = Vec<(String, String)>;

pub(crate) fn get(extra: &Extra, name: &str) -> Option<Value> {
    let (_, json) = extra.iter().find(|(known, _)| known == name)?;
    serde_json::from_str(json).ok()
}

fn set(extra: &mut Extra, name: &str, value: &Value) {
    extra.retain(|(known, _)| known != name);
    extra.push((name.into(), value.to_string()));
}

fn append(extra: &mut Extra, name: &str, word: &str) {
    let mut list = get(extra, name).and_then(|list| list.as_array().cloned()).unwrap_or_default();
    list.push(word.into());
    set(extra, name, &list.into());
}

/// What git does in a repository. The host asks git which files that involves.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Git<'a> {
    /// Uses the repository's store, and shows or changes no file: a log, a commit, a new branch.
    Store,
    /// Names the files that have changed.
    Status,
    /// Shows the changes that are not staged.
    Unstaged,
    /// Shows the changes that are staged.
    Staged,
    /// May show any file that was ever committed, as `git log -p` does.
    History,
    /// Compares the working tree with this revision.
    Diff(&'a str),
    /// Shows this commit, or this `REVISION:PATH`.
    Show(&'a str),
    /// Changes the working tree to this revision.
    Checkout(&'a str),
    /// Stages what these pathspecs match.
    Add(Vec<&'a str>),
}

/// The value of a fact that cannot be known before the call runs.
pub const NOT_KNOWN: &str = "?";

/// Which branches of a repository an effect changes. The host finds their names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Branches<'a> {
    /// The one that is checked out, as for a commit.
    Current,
    /// Every local branch.
    All,
    /// Those that `git push [REMOTE [SOURCE]]` would change on the remote.
    Pushed {
        /// The remote, if the call names one.
        remote: Option<&'a str>,
        /// What is pushed, if the call names it and gives it no destination.
        source: Option<&'a str>,
    },
}

impl Effect {
    /// Contacts this host.
    pub fn connect(host: &str, port: u16) -> Self {
        Self::unknown(Operand::None).with("connect", &json!({"host": host, "port": port}))
    }

    /// Runs a program that cannot be seen into, named by its first words: `["cargo", "test"]`.
    pub fn execute(words: &[&str]) -> Self {
        Self::unknown(Operand::None).with("execute", &words.into())
    }

    /// Names the argument that holds this effect's path, by its JSON Pointer. The host then sends
    /// the server the absolute path that it judged.
    #[must_use]
    pub fn argument(self, pointer: &str) -> Self {
        self.with("argument", &pointer.into())
    }

    /// Says that where the path is a link, the server acts on the link and not on its target.
    #[must_use]
    pub fn no_follow(self) -> Self {
        self.with("no-follow", &true.into())
    }

    /// Says that this delete is no part of a move, even if the call also writes another path.
    #[must_use]
    pub fn not_moved(self) -> Self {
        self.with("not-moved", &true.into())
    }

    /// For an `execute` or `unknown` effect, gives the absolute paths that the call's words could
    /// stand for. A `forbid` on one refuses the call, and a secret one is signed for each time.
    #[must_use]
    pub fn mentions(self, paths: &[impl AsRef<str>]) -> Self {
        self.with("mentions", &paths.iter().map(|path| Value::from(path.as_ref())).collect())
    }

    /// Names the programs, each with its subcommands, that the call runs and that its effects describe in
    /// full. They need no cover, but a rule that singles one out holds for the call.
    #[must_use]
    pub fn commands(self, commands: &[Vec<String>]) -> Self {
        self.with("commands", &commands.into())
    }

    /// Says that this read of a local folder shows the names beneath it, and no content.
    #[must_use]
    pub fn shows_names(self) -> Self {
        self.with("shows", &"names".into())
    }

    /// Says that this read of a service's item shows what the files in it hold, as a diff does.
    #[must_use]
    pub fn shows_files(self) -> Self {
        self.with("shows", &"files".into())
    }

    /// Says what git does in the repository whose working tree this effect is on.
    #[must_use]
    pub fn git(self, operation: Git) -> Self {
        let operation = match operation {
            Git::Store => "store".into(),
            Git::Status => "status".into(),
            Git::Unstaged => "unstaged".into(),
            Git::Staged => "staged".into(),
            Git::History => "history".into(),
            Git::Diff(revision) => json!({"diff": revision}),
            Git::Show(revision) => json!({"show": revision}),
            Git::Checkout(revision) => json!({"checkout": revision}),
            Git::Add(pathspecs) => json!({"add": pathspecs}),
        };
        self.with("git", &operation)
    }

    /// Attaches a fact for policy, under a name that [`KnownTool::fact`] declares.
    #[must_use]
    pub fn fact(self, name: &str, value: &str) -> Self {
        let mut facts = get(&self.extra, "facts").unwrap_or_default();
        facts[name] = value.into();
        self.with("facts", &facts)
    }

    /// Has the host repeat the effect for each of these branches, with the fact `branch`. Git starts in
    /// the absolute `folder`, and `checkouts` lists what the call checks out first.
    #[must_use]
    pub fn branches(self, folder: &str, checkouts: &[&str], which: Branches) -> Self {
        let (which, remote, source) = match which {
            Branches::Current => ("current", None, None),
            Branches::All => ("all", None, None),
            Branches::Pushed { remote, source } => ("pushed", remote, source),
        };
        let entry = json!({
            "folder": folder, "which": which, "checkouts": checkouts, "remote": remote, "source": source,
        });
        self.with("branches", &entry)
    }

    fn with(mut self, name: &str, value: &Value) -> Self {
        set(&mut self.extra, name, value);
        self
    }
}

impl Outline {
    /// Shows the command, script or patch at this JSON Pointer line by line, above the effects.
    #[must_use]
    pub fn code(mut self, pointer: &str) -> Self {
        set(&mut self.extra, "code", &pointer.into());
        self
    }
}

impl KnownTool {
    /// Declares a fact that this tool's effects can carry.
    #[must_use]
    pub fn fact(mut self, name: &str) -> Self {
        append(&mut self.extra, "facts", name);
        self
    }

    /// Says that a call of this tool can have an [`Effect::connect`].
    #[must_use]
    pub fn connects(mut self) -> Self {
        append(&mut self.extra, "categories", "connect");
        self
    }

    /// Says that a call of this tool can have an [`Effect::execute`].
    #[must_use]
    pub fn executes(mut self) -> Self {
        append(&mut self.extra, "categories", "execute");
        self
    }

    /// Says that the tool is known only while its definition has this digest, as `sha256:` and hex.
    #[must_use]
    pub fn definition(mut self, digest: &str) -> Self {
        set(&mut self.extra, "definition", &digest.into());
        self
    }
}

/// What one route takes that the host would otherwise refuse.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RouteOptions<'a> {
    /// `%2F` inside a segment of the path.
    pub encoded_slashes: bool,
    /// A form as the body.
    pub forms: bool,
    /// Parameters, such as `key`, which on other services would change the identity.
    pub parameters: Vec<&'a str>,
    /// A resumable upload, whose content goes to the address that the first request returns.
    pub resumable_uploads: bool,
    /// The OAuth scopes that open the route. An account needs one of them.
    pub scopes: Vec<String>,
}

impl Declaration {
    /// Sets the options of each route, in the order of the routes.
    #[must_use]
    pub fn route_options(mut self, options: &[RouteOptions]) -> Self {
        let entry = |route: &RouteOptions| {
            json!({
                "encoded-slashes": route.encoded_slashes,
                "forms": route.forms,
                "parameters": route.parameters,
                "resumable-uploads": route.resumable_uploads,
                "scopes": route.scopes,
            })
        };
        set(&mut self.extra, "route-options", &options.iter().map(entry).collect());
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn facts_gather_in_one_entry() {
        let effect = Effect::share(Operand::None).fact("to", "a@b.c").fact("branch", "main");
        assert_eq!(effect.extra.len(), 1);
        assert_eq!(get(&effect.extra, "facts"), Some(json!({"to": "a@b.c", "branch": "main"})));
    }

    #[test]
    fn a_tool_lists_each_category_that_the_enum_lacks() {
        let tool = KnownTool::new("sh", [], []).connects().executes();
        assert_eq!(get(&tool.extra, "categories"), Some(json!(["connect", "execute"])));
    }
}
