//! A scenario's project and home folder, which it writes as fixed paths and which really lie in a
//! temporary folder. Moving the paths, and not the policies' meaning, lets real policies be tested as they are.

use std::collections::BTreeSet;

use countersign_consent::text::{listed, quoted};
use countersign_disk::paths;
use toml::Spanned;

use crate::format::File;

const PROJECT: &str = "/srv/app";
const HOME: &str = "/home/me";

#[derive(Clone)]
pub(crate) struct Folders {
    /// The real folder that the paths are moved beneath. It is empty until they have been.
    root: String,
    /// The first names of the two folders as they are written, such as `/srv`.
    tops: BTreeSet<String>,
    pub(crate) project: String,
    pub(crate) home: String,
}

impl Folders {
    /// The error has the offset of the mistake.
    pub(crate) fn named_by(file: &File) -> Result<Self, (usize, String)> {
        let folder = |given: &Option<Spanned<String>>, default: &str, home: Option<&str>| {
            let Some(given) = given else { return Ok(default.to_owned()) };
            let whole = paths::absolute(given.get_ref(), None, home);
            whole.map(|it| paths::normalize(&it)).filter(|it| it != "/").ok_or_else(|| {
                let why = "is not the whole path of a folder, such as";
                (given.span().start, format!("{} {why} `{default}`", quoted(given.get_ref())))
            })
        };
        let home = folder(&file.home, HOME, None)?;
        let project = folder(&file.project, PROJECT, Some(&home))?;
        let top = |path: &String| path.split('/').take(2).collect::<Vec<_>>().join("/");
        Ok(Self { root: String::new(), tops: [&project, &home].map(top).into(), project, home })
    }

    pub(crate) fn moved_to(&self, root: &str) -> Self {
        let (project, home) = (format!("{root}{}", self.project), format!("{root}{}", self.home));
        Self { root: root.to_owned(), tops: self.tops.clone(), project, home }
    }

    /// Whether this whole path is one of the scenario's own.
    pub(crate) fn holds(&self, path: &str) -> bool {
        self.tops.iter().any(|top| paths::is_within(path, &format!("{}{top}", self.root)))
    }

    /// The whole form of a path, which must be one of the scenario's own. Links are not followed.
    pub(crate) fn whole(&self, path: &str) -> Result<String, String> {
        let whole = paths::absolute(path, Some(&self.project), Some(&self.home));
        let whole = whole.map(|it| paths::normalize(&it)).filter(|it| self.holds(it));
        whole.ok_or_else(|| self.outside(path))
    }

    /// As [`Self::whole`], with its links followed.
    pub(crate) fn real(&self, path: &str) -> Result<String, String> {
        let found = paths::real(&paths::Disk, &self.whole(path)?).map_err(|it| it.detail)?;
        Some(found.real).filter(|real| self.holds(real)).ok_or_else(|| self.outside(path))
    }

    fn outside(&self, path: &str) -> String {
        let tops = listed(self.tops.iter().map(|top| quoted(top)));
        format!(
            "{} leads outside the scenario's own folders ({tops}). Use a relative path, or set \
             `project`.",
            quoted(path)
        )
    }

    /// The text with each of the scenario's paths moved to where it really is.
    pub(crate) fn to_real(&self, text: &str) -> String {
        let mut moved = String::with_capacity(text.len());
        for (offset, character) in text.char_indices() {
            let (before, rest) = text.split_at(offset);
            let names_top = |top: &String| {
                rest.strip_prefix(top.as_str()).is_some_and(|after| !after.starts_with(is_in_name))
            };
            if character == '/' && starts_path(before) && self.tops.iter().any(names_top) {
                moved.push_str(&self.root);
            }
            moved.push(character);
        }
        moved
    }

    /// The text with each real path as the scenario writes it.
    pub(crate) fn to_written(&self, text: &str) -> String {
        if self.root.is_empty() { text.to_owned() } else { text.replace(&self.root, "") }
    }
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || "._-".contains(character)
}

/// Whether a `/` after this text starts a path, and is not inside a path, a pattern or a URL.
fn starts_path(before: &str) -> bool {
    ["file://", r"\n", r"\t"].iter().any(|start| before.ends_with(start))
        || !before.ends_with(|last: char| is_in_name(last) || "/~*})".contains(last))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paths_that_start_in_the_scenarios_folders_are_moved() {
        let folders = Folders::named_by(&File::default()).unwrap().moved_to("/t");
        for (written, real) in [
            (r#"Path::"/srv/app/a""#, r#"Path::"/t/srv/app/a""#),
            (r#"like "/srv/*""#, r#"like "/t/srv/*""#),
            ("cp /home/me/a --to=/srv", "cp /t/home/me/a --to=/t/srv"),
            (r"file:///srv/a\n/srv/b", r"file:///t/srv/a\n/t/srv/b"),
        ] {
            assert_eq!(folders.to_real(written), real);
            assert_eq!(folders.to_written(real), written);
        }
        let others =
            "https://a.example/home https://home/a ~/srv ./srv /srvx /etc/srv */home/* ${A}/srv";
        assert_eq!(folders.to_real(others), others);
    }
}
