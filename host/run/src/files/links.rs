//! Following a path, and noting each link on the way.

use std::fs;
use std::path::{Component, Path, PathBuf};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

pub(super) struct Followed {
    /// Whoever can change one of these can make the path lead elsewhere.
    pub(super) links: Vec<PathBuf>,
    /// Where the path leads, whether or not anything is there.
    pub(super) target: PathBuf,
}

pub(super) fn follow(path: &Path) -> Followed {
    let mut followed = Followed { links: Vec::new(), target: PathBuf::new() };
    followed.append(path);
    followed
}

impl Followed {
    fn append(&mut self, path: &Path) {
        for component in path.components() {
            if component == Component::ParentDir {
                self.target.pop();
            } else if component != Component::CurDir {
                self.target.push(component);
                if let Ok(next) = fs::read_link(&self.target)
                    && self.links.len() < MAX_LINKS
                {
                    self.links.push(self.target.clone());
                    self.target.pop();
                    self.append(&next);
                }
            }
        }
    }
}
