//! A project's real repository, and what can be learned from it before a run starts.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use countersign_confine::Mount;
use countersign_consent::text::quoted;
use countersign_consent::{Reason, Refusal, Result, ensure};
use countersign_disk::paths;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::changes::GITLINK;
use crate::config::Config;
use crate::files::Content;
use crate::git::{Git, fields};

/// Where the real object stores are mounted in a sandbox.
const BORROWED: &str = "/run/countersign-git";

/// Git follows a chain of alternates no further than this.
const MAX_ALTERNATE_DEPTH: usize = 6;

/// The operations whose state cannot be carried into a run, by the folder that holds that state.
const UNFINISHED: [(&str, &str); 3] = [
    ("rebase-merge", "a rebase"),
    ("rebase-apply", "a rebase or a `git am`"),
    ("sequencer", "a cherry-pick or revert of several commits"),
];

/// The repository of a project, with its submodules.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Repository {
    /// Where git, started in the project, looks for its directory.
    pub(crate) mount_point: String,
    /// The project's own comes first, and each submodule comes after the one that holds it.
    pub(crate) checkouts: Vec<Checkout>,
}

/// One working tree and its real git directory. All of its paths are real.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Checkout {
    pub(crate) work_tree: String,
    /// Holds HEAD and the index.
    pub(crate) directory: String,
    /// Holds the refs and objects. It is the same, except in a linked worktree.
    pub(crate) common: String,
    /// Its own object folder, then its alternates.
    pub(crate) stores: Vec<String>,
    /// Where its private directory is within the project's: empty, or `modules/NAME`.
    pub(crate) within: String,
    pub(crate) is_sha256: bool,
    pub(crate) is_partial: bool,
    pub(crate) is_sparse: bool,
    /// May hold credentials, so it is not stored.
    #[serde(skip)]
    pub(crate) config: Config,
}

impl Repository {
    /// The repository whose working tree has its top at `project`, which is a real path.
    pub fn open(project: &str) -> Result<Option<Self>> {
        let dot_git = paths::join(project, ".git");
        let Ok(metadata) = fs::symlink_metadata(&dot_git) else { return Ok(None) };
        let mount_point = if metadata.is_dir() { dot_git } else { named_directory(project)? };
        let top = Checkout::open(project, &real(&mount_point)?, String::new())?;
        let mut checkouts = vec![top];
        let mut next = 0;
        while let Some(checkout) = checkouts.get(next) {
            checkout.check_nothing_unfinished()?;
            checkouts.extend(checkout.submodules()?);
            next += 1;
        }
        Ok(Some(Self { mount_point, checkouts }))
    }

    fn real_directories(&self) -> BTreeSet<String> {
        let top = self.checkouts.iter().take(1);
        top.flat_map(|top| [top.directory.clone(), top.common.clone()]).collect()
    }

    /// Refuses if an agent that can write these folders could reach the real repository. A mount keeps
    /// it out of a git directory, but it could rename a folder above that and put its own in its place.
    pub fn check_out_of_reach(&self, writable: &[String]) -> Result<()> {
        let mut covered = self.real_directories();
        covered.insert(self.mount_point.clone());
        let stores = self.checkouts.iter().flat_map(|checkout| &checkout.stores);
        let borrowed = stores.filter(|store| !covered.iter().any(|it| paths::is_within(store, it)));
        for place in covered.iter().chain(borrowed) {
            for folder in writable {
                let is_reachable = match paths::relative(place, folder) {
                    Some(rest) => rest.is_empty() || rest.contains('/') || !covered.contains(place),
                    None => false,
                };
                ensure!(
                    !is_reachable,
                    Reason::ProjectUnsuitable,
                    format!(
                        "the run could replace {}, which is part of the repository, because it can \
                         write {}. Move it, or give the run a narrower folder.",
                        quoted(place),
                        quoted(folder)
                    )
                );
            }
        }
        Ok(())
    }

    /// What a sandbox with the project needs, so that git finds the private directory there.
    pub fn mounts(&self, private_folder: &Path) -> Vec<Mount> {
        // A folder that the run is given may hold the real directory of a linked worktree.
        let others = self.real_directories().into_iter().filter(|path| *path != self.mount_point);
        let mut mounts: Vec<_> = others.map(|path| Mount::Temporary { path }).collect();
        let source = private_directory(private_folder).to_string_lossy().into_owned();
        mounts.push(Mount::Writable { path: self.mount_point.clone(), source });
        for (number, checkout) in self.checkouts.iter().enumerate() {
            for (store, path) in checkout.stores.iter().zip(checkout.borrowed_stores(number)) {
                mounts.extend(store_mounts(store, path));
            }
        }
        mounts
    }

    /// Those of these files that git tracks, with the very content that they have on disk.
    pub fn tracked_unchanged(&self, files: &[String]) -> Result<BTreeSet<String>> {
        let mut unchanged = BTreeSet::new();
        for checkout in &self.checkouts {
            let inside = files.iter().filter_map(|file| paths::relative(file, &checkout.work_tree));
            let inside: Vec<_> = inside.collect();
            if inside.is_empty() {
                continue;
            }
            let index = checkout.index()?;
            let tracked: Vec<_> =
                inside.into_iter().filter_map(|name| Some((name, index.get(name)?))).collect();
            let ids: Vec<_> = tracked.iter().map(|(_, id)| id.as_str()).collect();
            for ((name, _), blob) in tracked.iter().zip(checkout.blobs(&ids)?) {
                let content = Content::at(&checkout.work_tree, name.as_bytes());
                if blob.is_some_and(|blob| content.is_stored_as(&blob)) {
                    unchanged.insert(paths::join(&checkout.work_tree, name));
                }
            }
        }
        Ok(unchanged)
    }
}

impl Checkout {
    fn open(work_tree: &str, directory: &str, within: String) -> Result<Self> {
        let common = match fs::read_to_string(paths::join(directory, "commondir")) {
            Ok(named) => real(Path::new(directory).join(named.trim_end_matches('\n')))?,
            Err(_) => directory.to_owned(),
        };
        let config = Config::read(directory)?;
        let mut stores = Vec::new();
        add_store(&mut stores, real(paths::join(&common, "objects"))?, 0);
        Ok(Self {
            work_tree: work_tree.to_owned(),
            directory: directory.to_owned(),
            common,
            stores,
            within,
            is_sha256: config.get("extensions.objectformat") == Some("sha256"),
            is_partial: config.is_partial_clone(),
            is_sparse: config.is_on("core.sparsecheckout"),
            config,
        })
    }

    fn check_nothing_unfinished(&self) -> Result<()> {
        for (folder, operation) in UNFINISHED {
            ensure!(
                !Path::new(&self.directory).join(folder).exists(),
                Reason::ProjectUnsuitable,
                format!(
                    "{operation} is in progress in {}. Finish or abort it first.",
                    quoted(&self.work_tree)
                )
            );
        }
        Ok(())
    }

    /// The submodules that are checked out. They are found from the real git directory, and not from
    /// `.gitmodules`, which an agent can write.
    fn submodules(&self) -> Result<Vec<Self>> {
        let mut found = Vec::new();
        let modules = WalkDir::new(paths::join(&self.directory, "modules"));
        let mut entries = modules.sort_by_file_name().into_iter();
        while let Some(Ok(entry)) = entries.next() {
            let Some(directory) = entry.path().to_str() else { continue };
            if !entry.file_type().is_dir() || !entry.path().join("HEAD").is_file() {
                continue;
            }
            entries.skip_current_dir();
            let name = paths::relative(directory, &self.directory).unwrap_or_default();
            let within = paths::join(&self.within, name).trim_start_matches('/').to_owned();
            let mut submodule = Self::open("", directory, within)?;
            let Some(named) = submodule.config.get("core.worktree") else { continue };
            submodule.work_tree = paths::normalize(&entry.path().join(named).to_string_lossy());
            let link = paths::join(&submodule.work_tree, ".git");
            let link = paths::relative(&link, &self.work_tree).unwrap_or_default();
            if matches!(Content::at(&self.work_tree, link.as_bytes()), Content::File { .. }) {
                found.push(submodule);
            }
        }
        Ok(found)
    }

    pub(crate) fn git(&self) -> Git {
        Git::real(&self.directory)
    }

    /// Where its object stores are in a sandbox. `number` is its place among the checkouts.
    pub(crate) fn borrowed_stores(&self, number: usize) -> impl Iterator<Item = String> + use<> {
        (0..self.stores.len()).map(move |store| format!("{BORROWED}/{number}-{store}/objects"))
    }

    /// What a branch with no commits is compared as.
    pub(crate) fn empty_tree(&self) -> &'static str {
        if self.is_sha256 {
            "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321"
        } else {
            "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
        }
    }

    /// The id of each file in the real index.
    pub(crate) fn index(&self) -> Result<HashMap<String, String>> {
        let printed = self.git().bytes(&["ls-files", "--stage", "-z"], &[])?;
        let entry = |field| {
            let field = String::from_utf8_lossy(field);
            let (details, name) = field.split_once('\t')?;
            let (mode, rest) = details.split_once(' ')?;
            let (id, _stage) = rest.split_once(' ')?;
            (mode != GITLINK).then(|| (name.to_owned(), id.to_owned()))
        };
        Ok(fields(&printed).filter_map(entry).collect())
    }

    /// The content of each of these objects that the store holds.
    pub(crate) fn blobs(&self, ids: &[&str]) -> Result<Vec<Option<Vec<u8>>>> {
        let input: String = ids.iter().map(|id| format!("{id}\n")).collect();
        let printed = self.git().bytes(&["cat-file", "--batch=%(objectsize)"], input.as_bytes())?;
        let mut rest = &printed[..];
        let mut next = || {
            let end = rest.iter().position(|byte| *byte == b'\n')?;
            let size = String::from_utf8_lossy(&rest[..end]).parse::<usize>();
            rest = &rest[end + 1..];
            let (blob, after) = rest.split_at_checked(size.ok()?)?;
            rest = after.get(1..)?;
            Some(blob.to_vec())
        };
        Ok(ids.iter().map(|_| next()).collect())
    }
}

/// The folder that holds all that one run keeps for git. No sandbox sees the whole of it.
pub(crate) fn run_folder(private_folder: &Path) -> PathBuf {
    private_folder.join("git")
}

pub(crate) fn private_directory(private_folder: &Path) -> PathBuf {
    run_folder(private_folder).join("private")
}

/// The directory that the project's `.git` file names.
fn named_directory(project: &str) -> Result<String> {
    let text = match Content::at(project, b".git") {
        Content::File { bytes, .. } => String::from_utf8(bytes).unwrap_or_default(),
        _ => String::new(),
    };
    let named = text.strip_prefix("gitdir: ").ok_or_else(|| {
        Reason::ProjectUnsuitable.because(format!(
            "`.git` in {} is neither a folder nor a file that names one. If it is a link, replace it \
             with a file that holds `gitdir: PATH`.",
            quoted(project)
        ))
    })?;
    let named = Path::new(project).join(named.trim_end_matches(['\n', '\r']));
    Ok(paths::normalize(&named.to_string_lossy()))
}

fn real(path: impl AsRef<Path>) -> Result<String> {
    let path = path.as_ref();
    let unusable = |why: String| -> Refusal {
        let path = quoted(&path.to_string_lossy());
        Reason::GitFailed.because(format!("the project's repository needs {path}: {why}"))
    };
    let real = path.canonicalize().map_err(|error| unusable(error.to_string()))?;
    real.into_os_string().into_string().map_err(|_| unusable("its path is not UTF-8".to_owned()))
}

fn add_store(stores: &mut Vec<String>, store: String, depth: usize) {
    if stores.contains(&store) || depth > MAX_ALTERNATE_DEPTH {
        return;
    }
    stores.push(store.clone());
    let list = fs::read_to_string(paths::join(&store, "info/alternates")).unwrap_or_default();
    for line in list.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        if let Ok(alternate) = real(Path::new(&store).join(line)) {
            add_store(stores, alternate, depth + 1);
        }
    }
}

fn store_mounts(store: &str, path: String) -> Vec<Mount> {
    let mut mounts = Vec::new();
    // Its list of alternates names paths that the sandbox lacks. The private list has them all.
    if Path::new(store).join("info/alternates").exists() {
        mounts.push(Mount::Temporary { path: paths::join(&path, "info") });
    }
    // Git LFS looks beside each alternate for files to borrow.
    let beside = |objects: &str| paths::normalize(&paths::join(objects, "../lfs/objects"));
    if Path::new(&beside(store)).is_dir() {
        mounts.push(Mount::ReadOnly { path: beside(&path), source: beside(store) });
    }
    mounts.push(Mount::ReadOnly { path, source: store.to_owned() });
    mounts
}
