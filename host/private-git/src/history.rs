//! Which files a run could read out of the object store, whatever it is shown of the working tree.
//!
//! An agent can list every object, so a commit counts whether or not a ref still leads to it. A
//! dropped stash is the usual case. The answer is cached, so that a start reads only what is new.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use countersign_consent::{Digest, Result};
use countersign_disk::{io_refusal, paths};
use serde::{Deserialize, Serialize};

use crate::files::{Content, write_json};
use crate::git::{failed, fields, is_id};
use crate::lfs;
use crate::repository::{Checkout, Repository};

/// Lists the commits that were held back for touching a hidden path. The agent could not read that
/// path, so what they hold there is its own invention.
const INVENTED: &str = "git-invented-commits";

#[derive(Default, Serialize, Deserialize)]
struct Cache {
    /// When each pack index, and each folder of loose objects, had last changed when it was read.
    read: BTreeMap<String, (i64, i64)>,
    /// The commits that have been read are these and their ancestors.
    tips: BTreeSet<String>,
    /// The boundary of a shallow clone, behind which more ancestors can appear.
    shallow: String,
    paths: BTreeSet<String>,
}

impl Repository {
    /// The forbidden paths that any commit in the store, any ref or the index holds.
    pub fn history(
        &self,
        private_folder: &Path,
        is_forbidden: &mut dyn FnMut(&str) -> bool,
    ) -> Result<BTreeSet<String>> {
        let invented = fs::read_to_string(private_folder.join(INVENTED)).unwrap_or_default();
        let invented: HashSet<_> = invented.lines().collect();
        let mut found = BTreeSet::new();
        for checkout in &self.checkouts {
            let mut forbidden = |names: &BTreeSet<String>| -> Vec<String> {
                let paths = names.iter().map(|name| paths::join(&checkout.work_tree, name));
                paths.filter(|path| is_forbidden(path)).collect()
            };
            let name = format!("git-history-{}.json", &Digest::of(&checkout.common).hex()[..16]);
            let file = private_folder.join(name);
            let stored = fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
            let mut cache: Cache = stored.unwrap_or_default();
            let was_read = cache.read.clone();
            cache.update(checkout, &invented)?;
            // Paths are only ever added to the cache. Before the person is refused on its word, see
            // whether they have since removed the commits.
            let mut committed = forbidden(&cache.paths);
            let is_stale = !committed.is_empty() && cache.has_lost_tips(checkout)?;
            if is_stale {
                cache = Cache::default();
                cache.update(checkout, &invented)?;
                committed = forbidden(&cache.paths);
            }
            if is_stale || cache.read != was_read {
                fs::create_dir_all(private_folder)
                    .map_err(|error| io_refusal(private_folder.display(), &error))?;
                write_json(&file, &cache)?;
            }
            let committed_names: HashSet<_> = cache.paths.iter().collect();
            let others = outside_commits(checkout)?.into_iter();
            found.extend(forbidden(
                &others.filter(|name| !committed_names.contains(name)).collect(),
            ));
            found.extend(committed);
        }
        Ok(found)
    }

    /// Those of these files whose present content is in the store, though no tracked file has it, or is in
    /// that of Git LFS.
    /// Staging a file and then unstaging it leaves such an object, which no commit names.
    pub fn left_in_store(&self, files: &[String]) -> Result<BTreeSet<String>> {
        let mut found = BTreeSet::new();
        for checkout in &self.checkouts {
            let mut plain_files = Vec::new();
            for file in files {
                let name = paths::relative(file, &checkout.work_tree).unwrap_or_default();
                let content = Content::at(&checkout.work_tree, name.as_bytes());
                let Content::File { bytes, .. } = content else { continue };
                if bytes.is_empty() {
                    continue;
                }
                if lfs::holds(checkout, &bytes) {
                    found.insert(file.clone());
                }
                plain_files.push(file);
            }
            let files = plain_files;
            if files.is_empty() {
                continue;
            }
            let (git, names) = (checkout.git(), files.iter().map(|file| c_quoted(file)));
            let ids = git.slow().lines(&["hash-object", "--no-filters", "--stdin-paths"], names)?;
            let kinds = git.lines(&["cat-file", "--batch-check=%(objecttype)"], &ids)?;
            if !kinds.iter().any(|kind| kind == "blob") {
                continue;
            }
            let tracked: HashSet<_> = checkout.index()?.into_values().collect();
            for ((file, id), kind) in files.into_iter().zip(ids).zip(kinds) {
                if kind == "blob" && !tracked.contains(&id) {
                    found.insert(file.clone());
                }
            }
        }
        Ok(found)
    }
}

impl Cache {
    fn update(&mut self, checkout: &Checkout, invented: &HashSet<&str>) -> Result<()> {
        let shallow = fs::read_to_string(paths::join(&checkout.common, "shallow"));
        let shallow = shallow.unwrap_or_default();
        if shallow != self.shallow {
            *self = Self { shallow, ..Self::default() };
        }
        let objects = self.new_objects(checkout)?;
        if objects.is_empty() {
            return Ok(());
        }
        let git = checkout.git().slow();
        let list = ["cat-file", "--buffer", "--batch-check=%(objecttype) %(objectname)"];
        let described = git.lines(&list, &objects)?;
        let commits = described.iter().filter_map(|line| line.strip_prefix("commit "));
        let known = self.tips.iter().map(|tip| format!("^{tip}"));
        let walk = ["rev-list", "--parents", "--ignore-missing", "--stdin"];
        let walked = git.lines(&walk, commits.map(str::to_owned).chain(known))?;

        let mut input = String::new();
        for commit in walked.iter().filter_map(|line| line.split(' ').next()) {
            self.tips.insert(commit.to_owned());
            if !invented.contains(commit) {
                input.extend([commit, "\n"]);
            }
        }
        for parent in walked.iter().flat_map(|line| line.split(' ').skip(1)) {
            self.tips.remove(parent);
        }
        // With `-c`, a merge lists only what it has that none of its parents has.
        let options = "diff-tree --stdin -r -c --root --no-commit-id --name-only --no-renames -z \
                       --diff-filter=d";
        let options: Vec<_> = options.split_whitespace().collect();
        self.paths.extend(names(&git.bytes(&options, input.as_bytes())?));
        Ok(())
    }

    /// The ids in the packs and loose folders that have changed since they were read.
    fn new_objects(&mut self, checkout: &Checkout) -> Result<Vec<String>> {
        let (mut ids, mut read) = (Vec::new(), BTreeMap::new());
        let format = if checkout.is_sha256 { "sha256" } else { "sha1" };
        for store in &checkout.stores {
            let loose = names_in(store).filter(|name| name.len() == 2);
            let packs = names_in(&paths::join(store, "pack")).filter(|name| name.ends_with(".idx"));
            for name in loose.chain(packs.map(|name| format!("pack/{name}"))) {
                let path = paths::join(store, &name);
                let Ok(metadata) = fs::metadata(&path) else { continue };
                let changed = (metadata.ctime(), metadata.ctime_nsec());
                read.insert(path.clone(), changed);
                if self.read.get(&path) == Some(&changed) {
                    continue;
                }
                if metadata.is_dir() {
                    ids.extend(names_in(&path).map(|rest| format!("{name}{rest}")));
                    continue;
                }
                let index = File::open(&path).map_err(|error| io_refusal(&path, &error))?;
                let mut printed = Vec::new();
                let list = ["git", "show-index", &format!("--object-format={format}")];
                checkout.git().slow().stream(&list, index, &mut printed)?;
                let printed = String::from_utf8(printed).map_err(failed)?;
                ids.extend(printed.lines().filter_map(|line| Some(line.split(' ').nth(1)?.into())));
            }
        }
        self.read = read;
        ids.retain(|id| is_id(id));
        Ok(ids)
    }

    fn has_lost_tips(&self, checkout: &Checkout) -> Result<bool> {
        let kinds =
            checkout.git().lines(&["cat-file", "--batch-check=%(objecttype)"], &self.tips)?;
        Ok(kinds.iter().any(|kind| kind != "commit"))
    }
}

/// The paths in the index of each worktree, and in trees that refs name directly.
fn outside_commits(checkout: &Checkout) -> Result<Vec<String>> {
    const SCRIPT: &str = r#"
        for index in "$1"/index "$1"/worktrees/*/index; do
            [ ! -f "$index" ] || GIT_DIR=${index%/index} git ls-files -z || exit
        done
        git for-each-ref --format='%(objecttype)%(*objecttype) %(objectname)' | while read -r kind id; do
            case $kind in *tree) git ls-tree -r -z --name-only "$id" || exit;; esac
        done"#;
    Ok(names(&checkout.git().script(SCRIPT, &[&checkout.common], &[])?).collect())
}

pub(crate) fn record_invented(private_folder: &Path, commits: &[String]) -> Result<()> {
    let path = private_folder.join(INVENTED);
    let known = fs::read_to_string(&path).unwrap_or_default();
    let new = commits.iter().filter(|commit| !known.contains(commit.as_str()));
    let lines: String = new.map(|commit| format!("{commit}\n")).collect();
    if lines.is_empty() {
        return Ok(());
    }
    let file = File::options().create(true).append(true).open(&path);
    file.and_then(|mut file| file.write_all(lines.as_bytes()))
        .map_err(|error| io_refusal(path.display(), &error))
}

fn names(printed: &[u8]) -> impl Iterator<Item = String> {
    fields(printed).map(|name| String::from_utf8_lossy(name).into_owned())
}

fn names_in(folder: &str) -> impl Iterator<Item = String> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok())
}

/// A path in the form that git reads from one line, whatever characters it holds.
fn c_quoted(path: &str) -> String {
    format!("\"{}\"", path.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}
