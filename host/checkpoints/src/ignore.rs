//! Which paths git ignores. Every path here is absolute.

mod pattern;
mod repository;

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use countersign_disk::paths;
use rustix::fs::CWD;

use crate::folder::read_file;
use pattern::Pattern;
pub(crate) use repository::Repository;

/// A larger ignore file is not obeyed, so that more is saved rather than less.
pub(crate) const MAX_RULES_BYTES: u64 = 4 << 20;

/// The ignore files that apply in one folder, weakest first.
#[derive(Clone, Default)]
pub(crate) struct Rules(Vec<Arc<RuleFile>>);

struct RuleFile {
    /// The length of the path of the folder that the patterns start from.
    folder_length: usize,
    patterns: Vec<Pattern>,
}

impl Rules {
    /// These rules and one more file, which overrides them.
    pub(crate) fn with(mut self, folder_length: usize, text: &[u8]) -> Self {
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        let patterns: Vec<_> =
            text.split(|&byte| byte == b'\n').filter_map(Pattern::parse).collect();
        if !patterns.is_empty() {
            self.0.push(Arc::new(RuleFile { folder_length, patterns }));
        }
        self
    }

    /// Says nothing of the folders above the path, which the caller has already asked about.
    pub(crate) fn ignores(&self, path: &[u8], is_folder: bool) -> bool {
        let name = path.rsplit(|&byte| byte == b'/').next().unwrap_or(path);
        for file in self.0.iter().rev() {
            let relative = path.get(file.folder_length + 1..).unwrap_or(name);
            let mut patterns = file.patterns.iter().rev();
            if let Some(last) = patterns.find(|pattern| pattern.matches(relative, name, is_folder))
            {
                return !last.is_negated;
            }
        }
        false
    }
}

/// The paths in one repository's index.
#[derive(Default)]
pub(crate) struct Tracked {
    top_length: usize,
    paths: Vec<Vec<u8>>,
}

impl Tracked {
    pub(crate) fn new(top_length: usize, repository: &Repository) -> Self {
        Self { top_length, paths: repository.tracked() }
    }

    /// Whether git tracks this file or submodule, or anything in this folder.
    pub(crate) fn contains(&self, path: &[u8], is_folder: bool) -> bool {
        let Some(relative) = path.get(self.top_length + 1..) else { return false };
        let first_from =
            |from: &[u8]| self.paths.get(self.paths.partition_point(|path| path.as_slice() < from));
        if first_from(relative).is_some_and(|found| found == relative) {
            return true;
        }
        is_folder && {
            let inside = [relative, b"/"].concat();
            first_from(&inside).is_some_and(|found| found.starts_with(&inside))
        }
    }
}

/// What applies from above to a project that is one folder of a larger repository.
#[derive(Default)]
pub(crate) struct Outer {
    pub(crate) rules: Vec<(usize, Vec<u8>)>,
    pub(crate) tracked: Tracked,
}

impl Outer {
    /// None unless there is such a repository, below the home folder, that does not ignore the project.
    pub(crate) fn find(project: &str, global: &[u8]) -> Option<Self> {
        let home = paths::home().unwrap_or_default();
        let above: Vec<_> = paths::ancestors(project)
            .take_while(|folder| *folder != "/" && !paths::is_within(&home, folder))
            .collect();
        let (depth, repository) = (above.iter().enumerate())
            .find_map(|(depth, folder)| Some((depth, Repository::at(Path::new(folder))?)))?;
        if depth == 0 {
            return None;
        }
        let top_length = above[depth].len();
        let mut texts = vec![(top_length, global.to_vec()), (top_length, repository.exclude())];
        let mut rules = Rules::default().with(top_length, global).with(top_length, &texts[1].1);
        for pair in above[..=depth].windows(2).rev() {
            let (child, folder) = (pair[0], pair[1]);
            let file = Path::new(folder).join(".gitignore");
            let text = read_file(CWD, file.as_os_str().as_bytes(), MAX_RULES_BYTES);
            let text = text.unwrap_or_default();
            rules = rules.with(folder.len(), &text);
            if rules.ignores(child.as_bytes(), true) {
                return None;
            }
            texts.push((folder.len(), text));
        }
        Some(Self { rules: texts, tracked: Tracked::new(top_length, &repository) })
    }
}
