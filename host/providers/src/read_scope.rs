//! Which local paths one call's reader may see.
//!
//! A read effect on a subtree reaches everything beneath its top, except the paths that policy
//! restricts. Those are hidden from the reader, and the host names them in the result.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use countersign_consent::effect::{Category, Effect, Extent};
use countersign_consent::text::{count, quoted};
use countersign_disk::paths;
use parking_lot::Mutex;

/// How many of the hidden paths are named in the result.
const MAX_NAMED: usize = 10;

/// Says whether policy keeps this path out of a read of a folder above it.
pub type Restricted = Arc<dyn Fn(&str) -> bool + Send + Sync>;

#[derive(Default)]
pub(crate) struct ReadScope {
    /// The path and extent of each local read effect.
    reads: Vec<(String, Extent)>,
    restricted: Option<Restricted>,
    /// What `restricted` has answered during this call.
    answers: Mutex<HashMap<String, bool>>,
    /// The restricted paths that the reader has met, relative to the folder that is read.
    hidden: Mutex<BTreeSet<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Access {
    Allowed,
    Restricted,
    OutsideEffects,
}

impl ReadScope {
    pub(crate) fn new(effects: &[Effect], restricted: Option<Restricted>) -> Self {
        let reads = effects.iter().filter(|effect| effect.category == Category::Read);
        let reads = reads.filter_map(|effect| Some((effect.path()?.to_owned(), effect.extent)));
        Self { reads: reads.collect(), restricted, ..Self::default() }
    }

    /// Whether the reader may open `typed`, whose real path is `real`. The error is for the reader.
    pub(crate) fn check(&self, typed: &str, real: &str) -> Result<(), &'static str> {
        let access = self.access(real);
        if access == Access::OutsideEffects {
            return Err("it is outside this call's effects");
        }
        // A link inside a restricted folder is refused too, since following it shows where it leads.
        if access == Access::Restricted
            || self.access(&paths::normalize(typed)) == Access::Restricted
        {
            return Err("policy keeps it out of this read");
        }
        Ok(())
    }

    /// Whether the listing of a real folder shows its entry at `path`. A read effect on the folder
    /// itself is a plain listing, which shows every name.
    pub(crate) fn lists(&self, folder: &str, path: &str) -> bool {
        let is_plain_listing =
            self.reads.iter().any(|(top, extent)| top == folder && *extent == Extent::Itself);
        is_plain_listing || self.access(path) != Access::Restricted
    }

    /// The text that tells the agent which paths were hidden, if any were.
    pub(crate) fn notice(&self) -> Option<String> {
        let hidden = self.hidden.lock();
        if hidden.is_empty() {
            return None;
        }
        let mut names: Vec<_> = hidden.iter().take(MAX_NAMED).map(|path| quoted(path)).collect();
        if hidden.len() > MAX_NAMED {
            names.push(format!("and {} more", hidden.len() - MAX_NAMED));
        }
        Some(format!(
            "[Countersign left out {} that policy restricts: {}.]",
            count(hidden.len(), "path"),
            names.join(", ")
        ))
    }

    fn access(&self, path: &str) -> Access {
        if self.reads.iter().any(|(top, _)| top == path) {
            return Access::Allowed;
        }
        let mut in_the_way = None;
        for (top, extent) in &self.reads {
            if *extent == Extent::Subtree && paths::is_within(path, top) {
                match self.first_restricted(top, path) {
                    Some(relative) => in_the_way = Some(relative),
                    None => return Access::Allowed,
                }
            }
        }
        let Some(relative) = in_the_way else { return Access::OutsideEffects };
        self.hidden.lock().insert(relative.to_owned());
        Access::Restricted
    }

    /// The outermost restricted path on the way from `top` down to `path`, relative to `top`.
    fn first_restricted<'a>(&self, top: &str, path: &'a str) -> Option<&'a str> {
        let restricted = self.restricted.as_ref()?;
        let start = top.trim_end_matches('/').len() + 1;
        let ends = path.match_indices('/').map(|(at, _)| at).chain([path.len()]);
        let mut answers = self.answers.lock();
        for end in ends.filter(|end| *end > start) {
            let step = &path[..end];
            if *answers.entry(step.to_owned()).or_insert_with(|| restricted(step)) {
                return Some(&path[start..end]);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use countersign_consent::effect::Resource;

    use super::*;

    /// A scope that restricts `priv` and every `.pem`, and the paths that it has asked about.
    fn scope(reads: &[(&str, Extent)]) -> (ReadScope, Arc<Mutex<Vec<String>>>) {
        let read = |(path, extent): &(&str, Extent)| {
            Effect::new(Category::Read, Some(Resource::Path((*path).into())), *extent)
        };
        let effects: Vec<_> = reads.iter().map(read).collect();
        let asked = Arc::<Mutex<Vec<String>>>::default();
        let log = asked.clone();
        let restricted = move |path: &str| {
            log.lock().push(path.to_owned());
            path.ends_with("/priv") || path.ends_with(".pem")
        };
        (ReadScope::new(&effects, Some(Arc::new(restricted))), asked)
    }

    #[test]
    fn nothing_beneath_a_restricted_folder_is_read_by_any_spelling() {
        let (scope, _) = scope(&[("/w", Extent::Subtree)]);
        assert_eq!(scope.check("/w/private/k", "/w/private/k"), Ok(()));
        assert_eq!(scope.notice(), None);
        for (typed, real) in
            [("/w/priv/d/k", "/w/priv/d/k"), ("/w/l/k", "/w/priv/k"), ("/w/priv/out", "/w/a")]
        {
            assert!(scope.check(typed, real).is_err(), "{typed}");
        }
        assert!(!scope.lists("/w/d", "/w/d/a.pem") && scope.lists("/w/d", "/w/d/a.txt"));
        assert_eq!(
            scope.notice().as_deref(),
            Some("[Countersign left out 2 paths that policy restricts: `d/a.pem`, `priv`.]")
        );
    }

    #[test]
    fn an_effect_on_the_very_path_reads_it_and_a_plain_listing_shows_every_name() {
        let (scope, _) = scope(&[
            ("/w", Extent::Subtree),
            ("/w/a.pem", Extent::Itself),
            ("/w/d", Extent::Itself),
        ]);
        assert_eq!(scope.check("/w/a.pem", "/w/a.pem"), Ok(()));
        assert!(scope.lists("/w/d", "/w/d/b.pem"));
        assert!(scope.check("/w/d/b.pem", "/w/d/b.pem").is_err());
    }

    #[test]
    fn policy_is_asked_once_about_each_path_beneath_the_top_and_about_no_other() {
        let (scope, asked) = scope(&[("/priv", Extent::Subtree)]);
        for path in ["/priv", "/priv/d/a", "/priv/d/b", "/priv/d/a"] {
            assert_eq!(scope.check(path, path), Ok(()), "{path}");
        }
        assert!(scope.check("/other", "/other").is_err());
        assert_eq!(*asked.lock(), ["/priv/d", "/priv/d/a", "/priv/d/b"]);
    }

    #[test]
    fn the_notice_names_the_first_few_paths_and_counts_the_rest() {
        let (scope, _) = scope(&[("/", Extent::Subtree)]);
        for number in 10..22 {
            assert!(!scope.lists("/", &format!("/{number}.pem")));
        }
        let notice = scope.notice().unwrap_or_default();
        assert!(
            notice.contains("12 paths") && notice.ends_with("`19.pem`, and 2 more.]"),
            "{notice}"
        );
    }
}
