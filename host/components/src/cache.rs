//! Compiled code, kept between runs. An entry that is damaged or cannot be written is only a miss.

use std::cmp::Reverse;
use std::fs::{self, DirBuilder, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use countersign_consent::Digest;
use etcetera::BaseStrategy;
use wasmtime::component::Component;

use crate::Runtime;

/// This is on the list of protected files, because its entries run as machine code.
const USER_CACHE: &str = "countersign/compiled-plugins";

/// Each build of a Python plugin adds an entry of 40 MB or more.
const MAX_CACHE_BYTES: u64 = 1 << 30;

/// The folder for compiled code where there is no state directory. There is none if it cannot be made,
/// if another user could write to it, or if a link leads it to a name that is not protected.
pub fn user_cache() -> Option<PathBuf> {
    let folder = etcetera::choose_base_strategy().ok()?.cache_dir().join(USER_CACHE);
    DirBuilder::new().recursive(true).mode(0o700).create(&folder).ok()?;
    let (folder, user) = (folder.canonicalize().ok()?, rustix::process::geteuid().as_raw());
    let own = folder.metadata().ok()?;
    // Whoever can rename a folder above it can put their own in its place. The sticky bit prevents that.
    let is_safe = |above: &Path| {
        above.metadata().is_ok_and(|it| it.mode() & 0o002 == 0 || it.mode() & 0o1000 != 0)
    };
    let is_private = own.uid() == user && own.mode() & 0o022 == 0;
    (is_private && folder.ends_with(USER_CACHE) && folder.ancestors().all(is_safe))
        .then_some(folder)
}

impl Runtime {
    pub(crate) fn compile(&self, bytes: &[u8], digest: &Digest) -> wasmtime::Result<Component> {
        let Some(folder) = &self.cache else { return Component::from_binary(&self.engine, bytes) };
        let mut engine = DefaultHasher::new();
        self.engine.precompile_compatibility_hash().hash(&mut engine);
        let name = format!("{}-{:016x}", digest.hex(), engine.finish());
        if let Some(component) = self.cached(folder, &name) {
            return Ok(component);
        }
        let component = Component::from_binary(&self.engine, bytes)?;
        if let Err(error) = keep(folder, &name, &component) {
            tracing::debug!(%error, "compiled code was not cached");
        }
        Ok(component)
    }

    fn cached(&self, folder: &Path, name: &str) -> Option<Component> {
        let path = folder.join(name);
        let entry = fs::read(&path).ok()?;
        let (stored, code) = entry.split_first_chunk::<32>()?;
        if *stored != checksum(name, code).0 {
            return None;
        }
        // The time says which entries to drop first, so failing to set it costs at most a later miss.
        let _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
        #[expect(unsafe_code, reason = "wasmtime cannot check that machine code is its own")]
        // SAFETY: the checksum shows that these are the bytes which `keep` got from wasmtime for this
        // component. Whoever could forge an entry in the state directory could replace the key too,
        // and whoever could forge one in the user's cache could edit their shell's start-up files.
        let component = unsafe { Component::deserialize(&self.engine, code) };
        component.ok()
    }
}

/// Covers the name, so that one plugin's entry is no good in another's place.
fn checksum(name: &str, code: &[u8]) -> Digest {
    Digest::of(format!("{name} {}", Digest::of(code)))
}

fn keep(folder: &Path, name: &str, component: &Component) -> wasmtime::Result<()> {
    let code = component.serialize()?;
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&checksum(name, &code).0)?;
    file.write_all(&code)?;
    file.persist(folder.join(name))?;
    Ok(prune(folder, MAX_CACHE_BYTES)?)
}

/// Removes the entries that were used longest ago, until the rest fit. Other files in the folder stay.
fn prune(folder: &Path, max_bytes: u64) -> io::Result<()> {
    let is_entry = |name: &str| {
        let is_hex = |text: &str| text.bytes().all(|byte| byte.is_ascii_hexdigit());
        name.split_once('-').is_some_and(|(digest, _)| digest.len() == 64 && is_hex(digest))
    };
    let describe = |entry: fs::DirEntry| {
        let found = entry.metadata().ok()?;
        is_entry(entry.file_name().to_str()?).then_some((
            Reverse(found.modified().ok()?),
            found.len(),
            entry.path(),
        ))
    };
    let mut entries: Vec<_> = fs::read_dir(folder)?.flatten().filter_map(describe).collect();
    entries.sort();
    let mut total = 0;
    for (_, bytes, path) in entries {
        total += bytes;
        if total > max_bytes {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn pruning_drops_the_oldest_entries_and_no_other_file() -> io::Result<()> {
        let folder = tempfile::tempdir()?;
        let entry = |digit: &str| format!("{}-0", digit.repeat(64));
        let names = ["tools-0".to_owned(), entry("b"), entry("a"), entry("c")];
        for (age, name) in (0..).zip(&names) {
            let file = File::create(folder.path().join(name))?;
            file.set_len(10)?;
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(age))?;
        }
        prune(folder.path(), 20)?;
        assert_eq!(names.map(|name| folder.path().join(name).exists()), [true, false, true, true]);
        Ok(())
    }
}
