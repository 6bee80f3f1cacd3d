//! Copying objects from the private directory into the real store, with git's checks of their form.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Seek};
use std::os::unix::fs::FileExt;

use countersign_consent::{Refusal, Result};
use countersign_disk::{io_refusal, paths};

use crate::files::remove_folder;
use crate::git::failed;
use crate::pair::Pair;
use crate::repository::run_folder;
use crate::{lfs, process};

/// Fewer objects than this are stored loose, as a fetch would store them.
const UNPACK_LIMIT: u32 = 100;

/// Brings in all that these ids need beyond `known`. Returns those that could not be brought in.
pub(crate) fn transfer(
    pair: &Pair,
    ids: &BTreeSet<&str>,
    known: &BTreeSet<&str>,
) -> BTreeMap<String, Refusal> {
    let ids: Vec<_> = ids.difference(known).copied().collect();
    transfer_some(pair, &ids, known)
}

/// One damaged commit must not keep the others out, so a failure is narrowed down by halves.
fn transfer_some(pair: &Pair, ids: &[&str], known: &BTreeSet<&str>) -> BTreeMap<String, Refusal> {
    if ids.is_empty() {
        return BTreeMap::new();
    }
    match (transfer_all(pair, ids, known), ids) {
        (Ok(()), _) => BTreeMap::new(),
        (Err(refusal), [id]) => BTreeMap::from([(id.to_string(), refusal)]),
        (Err(_), _) => {
            let (first, second) = ids.split_at(ids.len() / 2);
            let mut failures = transfer_some(pair, first, known);
            failures.extend(transfer_some(pair, second, known));
            failures
        }
    }
}

fn transfer_all(pair: &Pair, ids: &[&str], known: &BTreeSet<&str>) -> Result<()> {
    let wanted = ids.iter().map(|id| format!("{id}\n"));
    let range: String = wanted.chain(known.iter().map(|id| format!("^{id}\n"))).collect();
    if check_complete(pair, ids, &range).is_ok() {
        return Ok(());
    }
    lfs::import(pair)?;
    let mut pack = scratch_file(pair)?;
    let input = process::input(range.as_bytes()).map_err(failed)?;
    let mut write = vec!["git", "pack-objects", "--revs", "--stdout", "--quiet"];
    write.extend(pair.checkout.is_partial.then_some("--missing=allow-any"));
    pair.private.slow().stream(&write, input, &mut pack)?;

    let mut count = [0; 4];
    pack.read_exact_at(&mut count, 8).and_then(|()| pack.rewind()).map_err(failed)?;
    check_form(pair, pack.try_clone().map_err(failed)?)?;
    pack.rewind().map_err(failed)?;
    let read: &[&str] = if u32::from_be_bytes(count) < UNPACK_LIMIT {
        &["git", "unpack-objects", "-q"]
    } else {
        &["git", "index-pack", "--stdin"]
    };
    pair.real.slow().stream(read, pack, &mut io::sink())?;
    check_complete(pair, ids, &range)
}

/// Git makes some checks, such as those of `.gitmodules`, only after it has stored the objects. So the
/// pack is first read into a store of its own, which is then thrown away.
fn check_form(pair: &Pair, pack: File) -> Result<()> {
    let store = run_folder(&pair.private_folder).join("quarantine");
    let borrowed = paths::join(&pair.checkout.common, "objects");
    fs::create_dir_all(store.join("info"))
        .and_then(|()| fs::write(store.join("info/alternates"), borrowed))
        .map_err(|error| io_refusal(store.display(), &error))?;
    // `--strict` would also demand the objects that a partial clone has left on its remote.
    let checks = if pair.checkout.is_partial { "--fsck-objects" } else { "--strict" };
    let git = pair.real.slow().with("GIT_OBJECT_DIRECTORY", &store.to_string_lossy());
    let checked = git.stream(&["git", "index-pack", "--stdin", checks], pack, &mut io::sink());
    remove_folder(&store).and(checked)
}

fn check_complete(pair: &Pair, ids: &[&str], range: &str) -> Result<()> {
    let mut walk = vec!["rev-list", "--objects", "--quiet", "--stdin"];
    if pair.checkout.is_partial {
        // With the option below, git would pass over a missing tip.
        let kinds = pair.real.lines(&["cat-file", "--batch-check=%(objecttype)"], ids)?;
        if kinds.iter().any(|kind| kind.ends_with("missing")) {
            return Err(failed("a commit is missing"));
        }
        walk.push("--missing=allow-promisor");
    }
    pair.real.slow().bytes(&walk, range.as_bytes()).map(drop)
}

/// A file with no name, on the disk of the private folder.
fn scratch_file(pair: &Pair) -> Result<File> {
    let path = run_folder(&pair.private_folder).join("incoming.pack");
    let open = || {
        let file =
            File::options().read(true).write(true).create(true).truncate(true).open(&path)?;
        fs::remove_file(&path)?;
        Ok(file)
    };
    open().map_err(|error| io_refusal(path.display(), &error))
}
