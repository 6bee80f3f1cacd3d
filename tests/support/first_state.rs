//! What `init` leaves in an empty state directory. It is made once for each preset and then copied,
//! because sealing a key takes longer than most tests do.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, OpenOptions};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use walkdir::WalkDir;

use super::World;

struct Entry {
    name: PathBuf,
    mode: u32,
    /// A folder has none.
    content: Option<Vec<u8>>,
}

/// Every copy has the same key and installation id.
pub(super) fn copy(preset: &str, home: &Path) {
    static MADE: Mutex<BTreeMap<String, Arc<[Entry]>>> = Mutex::new(BTreeMap::new());
    let entries = MADE.lock().unwrap().entry(preset.into()).or_insert_with(|| make(preset)).clone();
    for Entry { name, mode, content } in entries.iter() {
        let path = home.join(name);
        let written = match content {
            None => DirBuilder::new().mode(*mode).create(path),
            Some(content) => {
                let file = OpenOptions::new().write(true).create_new(true).mode(*mode).open(path);
                file.and_then(|mut file| file.write_all(content))
            }
        };
        written.unwrap();
    }
}

fn make(preset: &str) -> Arc<[Entry]> {
    let world = World::bare().init_with_own_key(preset);
    let found = WalkDir::new(&world.home).into_iter().map(Result::unwrap);
    let entry = |found: walkdir::DirEntry| Entry {
        name: found.path().strip_prefix(&world.home).unwrap().to_owned(),
        mode: found.metadata().unwrap().mode(),
        content: found.file_type().is_file().then(|| fs::read(found.path()).unwrap()),
    };
    found.filter(|found| !found.path_is_symlink()).map(entry).collect()
}
