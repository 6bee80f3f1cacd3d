//! The git settings that make git run a program, or load more settings.

use std::path::Path;

use countersign_consent::Result;

use super::command::{Git, Output};
use crate::paths;

/// Programs that repositories commonly set as filters, and that run nothing from the working tree.
const KNOWN_FILTERS: [&str; 2] = ["git-lfs", "git-crypt"];

/// Git's configuration as it is in one folder.
pub struct Config {
    folder: String,
    home: Option<String>,
    settings: Vec<Setting>,
}

struct Setting {
    /// Whether the repository sets it, as opposed to the person or the system.
    is_local: bool,
    /// Whether the person sets it, for all their repositories.
    is_global: bool,
    /// The file that it is in.
    origin: String,
    key: String,
    value: String,
}

impl Config {
    /// Without git there are no settings. `folder` is a working tree's top, or is in no repository.
    pub fn read(folder: &str, home: Option<&str>) -> Result<Self> {
        let git = Git::new(folder, home);
        let listing = match git.run(&["config", "--list", "--show-scope", "--show-origin", "-z"])? {
            Output::Printed(text) => text,
            Output::NotInstalled => String::new(),
            Output::Failed => return Err(git.cannot_look("git cannot read its configuration")),
        };
        Ok(Self {
            folder: folder.to_owned(),
            home: home.map(str::to_owned),
            settings: parse(&listing),
        })
    }

    /// The keys and values that the person sets for all their repositories, in git's order.
    pub fn global(&self) -> impl Iterator<Item = (&str, &str)> {
        let global = self.settings.iter().filter(|setting| setting.is_global);
        global.map(|setting| (setting.key.as_str(), setting.value.as_str()))
    }

    /// Each value of a key, in git's order, so that the last one counts.
    pub(super) fn values(&self, key: &str) -> Vec<&str> {
        let settings = self.settings.iter().filter(|setting| setting.key == key);
        settings.map(|setting| setting.value.as_str()).collect()
    }

    /// Where git looks for hooks, other than in its store, and each file that its configuration
    /// includes or runs, whether or not that exists yet.
    pub fn start_up_paths(&self) -> Vec<String> {
        let place = |Setting { key, value, origin, .. }: &Setting| {
            let base = if key == "core.hookspath" {
                self.folder.clone()
            } else if key == "include.path"
                || (key.starts_with("includeif.") && key.ends_with(".path"))
            {
                Path::new(&self.folder).join(origin).parent()?.to_str()?.to_owned()
            } else {
                return None;
            };
            paths::absolute(value, Some(&base), self.home.as_deref()).filter(|_| !value.is_empty())
        };
        let commands = self.settings.iter().filter(|setting| runs_a_command(setting));
        let words = commands.flat_map(|setting| setting.value.split_whitespace());
        let programs =
            words.map(|word| word.trim_matches(['"', '\''])).filter(|word| word.contains('/'));
        let programs = programs
            .filter_map(|word| paths::absolute(word, Some(&self.folder), self.home.as_deref()));
        self.settings.iter().filter_map(place).chain(programs).collect()
    }

    /// The keys by which the repository has git run a command, or show another repository's files,
    /// in the course of a status or a diff.
    pub(super) fn commands(&self) -> Vec<String> {
        let runs = |setting: &&Setting| runs_a_command(setting) && setting.is_local;
        let shows_submodules =
            |setting: &&Setting| setting.key == "diff.submodule" && setting.value == "diff";
        let found =
            self.settings.iter().filter(|setting| runs(setting) || shows_submodules(setting));
        found.map(|setting| setting.key.clone()).collect()
    }
}

fn parse(listing: &str) -> Vec<Setting> {
    let fields: Vec<_> = listing.split('\0').collect();
    let setting = |&[scope, origin, entry]: &[&str; 3]| {
        let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
        Setting {
            is_local: matches!(scope, "local" | "worktree"),
            is_global: scope == "global",
            origin: origin.strip_prefix("file:").unwrap_or(origin).to_owned(),
            key: key.to_owned(),
            value: value.to_owned(),
        }
    };
    fields.as_chunks().0.iter().map(setting).collect()
}

fn runs_a_command(Setting { key, value, .. }: &Setting) -> bool {
    let section = key.split('.').next().unwrap_or_default();
    let name = key.rsplit('.').next().unwrap_or_default();
    let is_plain = !value.contains([';', '&', '|', '$', '`', '<', '>', '\n']);
    let program = value.split(' ').next().unwrap_or_default().trim_matches('"');
    match (section, name) {
        _ if value.is_empty() => false,
        ("core", "fsmonitor") => {
            let is_switch = ["true", "false", "yes", "no", "on", "off", "0", "1"]
                .contains(&value.to_lowercase().as_str());
            // A hook in the store is a protected file, so the person has put it there.
            let is_own_hook = value
                .strip_prefix(".git/hooks/")
                .is_some_and(|hook| is_plain && !hook.contains(['/', ' ']));
            !is_switch && !is_own_hook
        }
        ("filter", "clean" | "smudge" | "process")
        | ("diff", "external" | "command" | "textconv") => {
            !(is_plain && KNOWN_FILTERS.contains(&program))
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config(entries: &[(&str, &str, &str)]) -> Config {
        let line = |(scope, key, value): &(&str, &str, &str)| {
            format!("{scope}\0file:.git/config\0{key}\n{value}\0")
        };
        let listing: String = entries.iter().map(line).collect();
        Config { folder: "/w".into(), home: Some("/home/me".into()), settings: parse(&listing) }
    }

    #[test]
    fn only_a_repositorys_own_commands_are_named() {
        let config = config(&[
            ("local", "core.fsmonitor", "true"),
            ("local", "core.fsmonitor", ".git/hooks/query-watchman"),
            ("local", "filter.lfs.clean", "git-lfs clean -- %f"),
            ("global", "diff.external", "difft"),
            ("local", "filter.x.clean", "git-lfs clean; ./run"),
            ("worktree", "core.fsmonitor", ".git/hooks/../../run"),
            ("local", "diff.pdf.textconv", "./totext"),
        ]);
        assert_eq!(config.commands(), ["filter.x.clean", "core.fsmonitor", "diff.pdf.textconv"]);
    }

    #[test]
    fn hooks_start_at_the_working_tree_and_includes_at_their_file() {
        let config = config(&[
            ("local", "core.hookspath", "tools/hooks"),
            ("global", "core.hookspath", "~/hooks"),
            ("local", "include.path", "../team.config"),
            ("local", "user.name", "path"),
            ("local", "filter.x.clean", "sh tools/clean.sh %f"),
        ]);
        assert_eq!(
            config.start_up_paths(),
            ["/w/tools/hooks", "/home/me/hooks", "/w/.git/../team.config", "/w/tools/clean.sh"]
        );
    }
}
