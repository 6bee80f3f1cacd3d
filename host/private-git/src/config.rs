//! The person's git configuration, and the part of it that a run gets.

use std::env;
use std::fmt::Write;

use countersign_consent::Result;

use crate::git::{Git, fields};
use crate::remote::without_credentials;

/// The variables by which git finds the person's and the system's configuration.
const LOCATIONS: [&str; 5] =
    ["HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"];

/// The settings that are carried into a run, by section. None holds a credential or names a program.
const CARRIED: [(&str, &str); 17] = [
    ("user", "name email"),
    ("author", "name email"),
    ("committer", "name email"),
    (
        "core",
        "autocrlf eol safecrlf filemode symlinks ignorecase precomposeunicode quotepath whitespace \
         abbrev commentchar trustctime checkstat sparsecheckout sparsecheckoutcone",
    ),
    ("extensions", "objectformat partialclone"),
    ("index", "sparse"),
    ("init", "defaultbranch"),
    ("i18n", "commitencoding logoutputencoding"),
    ("pull", "rebase ff"),
    ("merge", "ff conflictstyle renames"),
    ("rebase", "autosquash autostash"),
    ("diff", "algorithm renames ignoresubmodules"),
    ("status", "showuntrackedfiles"),
    ("branch", "remote pushremote merge rebase"),
    ("remote", "fetch tagopt promisor partialclonefilter pushdefault"),
    ("submodule", "active ignore branch"),
    // Without its program, a required filter fails. That is better than committing in the clear a
    // file that it would have encrypted.
    ("filter", "required"),
];

/// Git runs this in place of the remote's own program when a push is tried inside.
const REFUSE_PUSH: &str = "echo 'A run cannot push by itself. To ask for this push, run: \
                           countersign elevate -- git push [REMOTE] [BRANCH]' >&2; false";

#[derive(Clone, Debug, Default)]
pub(crate) struct Config(Vec<(String, String)>);

impl Config {
    /// All that git would read in this real git directory, the person's global settings included.
    pub(crate) fn read(directory: &str) -> Result<Self> {
        let printed = as_person(directory).bytes(&["config", "--list", "-z"], &[])?;
        let setting = |field| {
            let field = String::from_utf8_lossy(field);
            let (key, value) = field.split_once('\n').unwrap_or((&field, "true"));
            (key.to_owned(), value.to_owned())
        };
        Ok(Self(fields(&printed).map(setting).collect()))
    }

    pub(crate) fn get(&self, key: &str) -> Option<&str> {
        self.settings().filter(|(name, _)| *name == key).last().map(|(_, value)| value)
    }

    pub(crate) fn is_on(&self, key: &str) -> bool {
        self.get(key).is_some_and(is_true)
    }

    pub(crate) fn settings(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    pub(crate) fn set(&mut self, key: &str, value: &str) {
        self.0.push((key.to_owned(), value.to_owned()));
    }

    pub(crate) fn is_partial_clone(&self) -> bool {
        let is_promisor = |(key, value): (&str, &str)| key.ends_with(".promisor") && is_true(value);
        self.get("extensions.partialclone").is_some() || self.settings().any(is_promisor)
    }

    /// The configuration of a private git directory.
    pub(crate) fn for_run(&self) -> Self {
        let mut carried = Self::default();
        for (key, value) in self.settings() {
            let (section, subsection, name) = split(key);
            match (section, subsection, name) {
                ("remote", Some(remote), "url") => {
                    carried.set(key, &without_credentials(value));
                    carried.set(&format!("remote.{remote}.pushurl"), "countersign-elevate");
                    carried.set(&format!("remote.{remote}.receivepack"), REFUSE_PUSH);
                }
                ("submodule", _, "url") | ("branch", _, "remote" | "pushremote") => {
                    carried.set(key, &without_credentials(value));
                }
                ("filter", Some("lfs"), "clean" | "smudge" | "process")
                    if value.starts_with("git-lfs ") =>
                {
                    carried.set(key, value);
                }
                // A remote may be named by its URL, credentials and all.
                (_, Some(subsection), _) if subsection.contains("://") => {}
                _ if is_carried(section, name) => carried.set(key, value),
                _ => {}
            }
        }
        carried.set("core.repositoryformatversion", "1");
        carried.set("core.bare", "false");
        carried.set("core.logallrefupdates", "true");
        carried.set("gc.auto", "0");
        carried.set("maintenance.auto", "false");
        // A sparse checkout would otherwise clear the skip-worktree mark of each hidden file.
        carried.set("sparse.expectfilesoutsideofpatterns", "true");
        carried
    }

    /// The text of a configuration file.
    pub(crate) fn text(&self) -> String {
        let escaped = |text: &str| text.replace('\\', "\\\\").replace('"', "\\\"");
        let (mut text, mut last_header) = (String::new(), String::new());
        for (key, value) in self.settings() {
            let (section, subsection, name) = split(key);
            let header = match subsection {
                Some(subsection) => format!("[{section} \"{}\"]\n", escaped(subsection)),
                None => format!("[{section}]\n"),
            };
            if header != last_header {
                text.push_str(&header);
                last_header = header;
            }
            let _ = writeln!(text, "\t{name} = \"{}\"", escaped(value).replace('\n', "\\n"));
        }
        text
    }
}

/// Git with the person's own settings. It is only for commands that do nothing but read them.
pub(crate) fn as_person(directory: &str) -> Git {
    let mut git = Git::real(directory).without_overrides();
    for name in LOCATIONS {
        if let Ok(value) = env::var(name) {
            git = git.with(name, &value);
        }
    }
    git
}

fn is_true(value: &str) -> bool {
    ["true", "yes", "on", "1"].contains(&value.to_lowercase().as_str())
}

fn is_carried(section: &str, name: &str) -> bool {
    let names = CARRIED.iter().filter(|(listed, _)| *listed == section);
    names.flat_map(|(_, names)| names.split_whitespace()).any(|listed| listed == name)
}

/// A key's section, subsection and name. Only the subsection may hold dots.
fn split(key: &str) -> (&str, Option<&str>, &str) {
    let (section, rest) = key.split_once('.').unwrap_or((key, ""));
    match rest.rsplit_once('.') {
        Some((subsection, name)) => (section, Some(subsection), name),
        None => (section, None, rest),
    }
}
