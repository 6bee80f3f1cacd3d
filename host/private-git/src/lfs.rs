//! Copying the files that Git LFS has stored in the private directory, to which commits only point.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use countersign_consent::Result;
use countersign_disk::io_refusal;
use sha2::{Digest, Sha256};

use crate::git::{failed, is_id};
use crate::pair::Pair;
use crate::process;
use crate::repository::Checkout;

const LIST: &str = r#"cd "$GIT_DIR/lfs/objects" 2>/dev/null || exit 0; find . -type f"#;

pub(crate) fn import(pair: &Pair) -> Result<()> {
    if pair.private_path.join("lfs").symlink_metadata().is_err() {
        return Ok(());
    }
    let listed = pair.private.script(LIST, &[], &[])?;
    let listed = String::from_utf8_lossy(&listed);
    let names = listed.lines().filter_map(|line| line.rsplit('/').next());
    for id in names.filter(|name| name.len() == 64 && is_id(name)) {
        let name = stored_as(id);
        let target = Path::new(&pair.checkout.common).join(&name);
        if !target.exists() {
            copy(pair, &format!("{}/{name}", pair.mounted_at), &target, id)?;
        }
    }
    Ok(())
}

/// Whether Git LFS has stored this content in any place that a run borrows from.
pub(crate) fn holds(checkout: &Checkout, content: &[u8]) -> bool {
    let folders = checkout.stores.iter().filter_map(|store| Path::new(store).parent());
    let mut folders = folders.filter(|folder| folder.join("lfs").is_dir());
    folders.any(|folder| folder.join(stored_as(&hex::encode(Sha256::digest(content)))).exists())
}

fn stored_as(id: &str) -> String {
    format!("lfs/objects/{}/{}/{id}", &id[..2], &id[2..4])
}

/// A file whose content does not have the digest `id` is left out.
fn copy(pair: &Pair, source: &str, target: &Path, id: &str) -> Result<()> {
    let refusal = |error: io::Error| io_refusal(target.display(), &error);
    let draft = target.with_extension("new");
    fs::create_dir_all(target.parent().unwrap_or(target)).map_err(refusal)?;
    let mut copy = Hashing { file: File::create(&draft).map_err(refusal)?, hash: Sha256::new() };
    let no_input = process::input(&[]).map_err(failed)?;
    let copied = pair.private.slow().stream(&["cat", source], no_input, &mut copy);
    if copied.is_ok() && hex::encode(copy.hash.finalize()) == id {
        return fs::rename(&draft, target).map_err(refusal);
    }
    fs::remove_file(&draft).map_err(refusal)?;
    copied
}

struct Hashing {
    file: File,
    hash: Sha256,
}

impl Write for Hashing {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file.write(bytes)?;
        self.hash.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
