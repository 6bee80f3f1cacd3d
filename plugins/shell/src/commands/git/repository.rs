//! The repository that a git command works in, and the effects that every verb is made of.

use countersign_plugin::path::{self, Kind};
use countersign_plugin::{Category, Effect, Git, Operand};

use crate::commands::with_branch_changes;
use crate::context::Context;
use crate::options::{Options, Order};
use crate::word::Word;

// The host asks git about a repository before any part of the command has run. These notes tell a
// later part that those answers may no longer hold.
const CHANGED: &str = "git has changed the index or HEAD";
const NAMES_MOVED: &str = "git has pointed a name at an older commit";

pub(super) const LOSES_CHANGES: &str = "it discards changes that were never committed";

pub(crate) struct Repository {
    /// The real top of the working tree.
    pub(super) top: String,
    /// The real folder that git starts in.
    pub(super) folder: String,
    verb: String,
    /// The command's last word, after which pathspecs can be added.
    pub(super) last_word: Word,
}

impl Repository {
    /// None outside the roots, outside any working tree, and where git could find a bare repository
    /// first, since the host would then check another configuration than the one that git uses.
    pub(super) fn around(cx: &Context, verb: &Word, arguments: &[Word]) -> Option<Self> {
        let folder = cx.folder()?;
        let mut top = folder.clone();
        let has = |top: &str, name| Some(cx.kind(&path::join(top, name))? != Kind::Missing);
        while !has(&top, ".git")? {
            if top == "/" || has(&top, "HEAD")? {
                return None;
            }
            top = path::join(&top, "..");
        }
        let last_word = arguments.last().unwrap_or(verb).clone();
        Some(Self { top, folder, verb: verb.start().into(), last_word })
    }

    /// An absolute path as git spells it from the top, which is itself the empty path.
    pub(super) fn relative<'a>(&self, absolute: &'a str) -> Option<&'a str> {
        let rest =
            absolute.strip_prefix(&self.top).filter(|_| path::is_within(absolute, &self.top));
        rest.map(|rest| rest.trim_start_matches('/'))
    }

    /// Reads commits and names, and no file.
    pub(super) fn read_store(&self, cx: &mut Context) {
        cx.emit_narrowed(Effect::read(Operand::path(&self.top)).git(Git::Store));
    }

    /// Reads the files that the operation involves. The caller keeps it away from restricted ones.
    pub(super) fn read_files(&self, cx: &mut Context, operation: Git) {
        let effect = Effect::read(Operand::path(&self.top));
        let effect = if operation == Git::Status { effect } else { effect.subtree() };
        cx.emit_narrowed(effect.git(operation));
    }

    /// Has the host refuse a name that is no commit. Git would also take a folder's tree, and put that
    /// folder's files under other paths.
    pub(super) fn require_commit(&self, cx: &mut Context, word: &Word) {
        match revision(cx, word) {
            Some(name) if name.contains(':') => {
                cx.unknown("it takes files from a tree that is no commit")
            }
            Some("HEAD") | None => {}
            Some(name) => self.read_files(cx, Git::Show(&format!("{name}:"))),
        }
    }

    pub(super) fn store_update(&self) -> Effect {
        Effect::update(Operand::path(&self.top)).git(Git::Store)
    }

    /// Changes the index or a name, and no file.
    pub(super) fn update_store(&self, cx: &mut Context) {
        self.change(cx, self.store_update());
    }

    pub(super) fn files_update(&self, operation: Git) -> Effect {
        Effect::update(Operand::path(&self.top)).subtree().git(operation)
    }

    /// Changes the files that the operation involves.
    pub(super) fn update_files(&self, cx: &mut Context, operation: Git) {
        if cx.noted(NAMES_MOVED) {
            self.change(cx, self.files_update(Git::History));
        }
        self.change(cx, self.files_update(operation));
    }

    pub(super) fn change(&self, cx: &mut Context, effect: Effect) {
        cx.note(CHANGED);
        self.emit_with_branches(cx, effect);
    }

    fn emit_with_branches(&self, cx: &mut Context, effect: Effect) {
        for effect in with_branch_changes(cx, effect) {
            if !cx.branch_changes.is_empty() {
                cx.report.name_command_of(&effect, vec!["git".into(), self.verb.clone()]);
            }
            cx.emit_narrowed(effect);
        }
    }

    /// After this, a name may stand for files that no effect of the call has named.
    pub(super) fn move_name(&self, cx: &mut Context) {
        cx.note(CHANGED);
        cx.note(NAMES_MOVED);
    }

    /// Makes a branch (in `heads`) or a tag. A grant for a create covers the folder above its path, so
    /// the effect names the ref and not the repository.
    pub(super) fn create_ref(&self, cx: &mut Context, kind: &str, name: &Word) {
        let is_plain = |name: &&str| !name.split('/').any(|part| matches!(part, "" | "." | ".."));
        let Some(name) = name.text().filter(is_plain) else {
            return cx.unknown("the name of the new branch or tag cannot be worked out");
        };
        let file = path::join(&self.top, &format!(".git/refs/{kind}/{name}"));
        self.read_store(cx);
        self.emit_with_branches(cx, Effect::create(Operand::Path(file)).git(Git::Store));
    }
}

/// Whether an earlier part of the command may change which files a diff shows. A deleted file counts,
/// because git then takes its name for a revision.
pub(super) fn has_changed(cx: &Context) -> bool {
    cx.noted(CHANGED) || cx.effects().any(|effect| effect.category == Category::Delete)
}

/// For a verb that is not described, which may do anything to the repository.
pub(super) fn note_change(cx: &mut Context) {
    cx.note(CHANGED);
}

pub(super) fn parse(cx: &mut Context, specs: &[&'static str], arguments: &[Word]) -> Options {
    let options = Options::parse(specs, arguments, Order::Mixed);
    cx.accept(&options);
    options
}

/// The text of a word that names a revision.
pub(super) fn revision<'a>(cx: &mut Context, word: &'a Word) -> Option<&'a str> {
    if word.text().is_none() {
        cx.unknown("a revision cannot be worked out");
    }
    word.text()
}
