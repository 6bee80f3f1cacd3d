//! A client's sign-in file, which the client rewrites when it refreshes a token.
//!
//! Some such files also hold other credentials, or can tell the client what to run. For those the sandbox
//! gets a copy, and only refreshed tokens come back from it. Any other is mounted.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use rustix::fs::{Mode, OFlags, ResolveFlags};
use serde_json::Value;

use super::copies;
use super::format::{Format, SignInRule};
use super::locations::{Location, Locations};
use super::pattern::{Pattern, any_matches, nested_key};

const MAX_BYTES: u64 = 1 << 20;

pub(super) struct SignInFile {
    pub(super) real: String,
    pub(super) values: Option<Value>,
    /// None if the file itself is to be mounted.
    pub(super) copied: Option<CopiedSignIn>,
}

#[derive(Clone)]
pub(crate) struct CopiedSignIn {
    /// The person's file.
    pub path: String,
    /// The copy, from the home folder.
    name: String,
    /// What the copy held at the start, or when its tokens were last saved.
    known: Value,
    refreshed: Vec<Pattern>,
}

/// None if the person is not signed in.
pub(super) fn read(
    locations: &Locations,
    rule: &SignInRule,
    location: &Location,
) -> Option<SignInFile> {
    let is_usable =
        |real: &String| Path::new(real).is_file() && !locations.is_writable_by_agent(real);
    let real = locations.resolve(&location.outside).filter(is_usable)?;
    let values = copies::read_values(&real, Format::Json).ok();
    if rule.keep.is_empty() && rule.refreshed.is_empty() {
        return Some(SignInFile { real, values, copied: None });
    }
    let mut known = values.clone()?;
    known.as_object_mut()?.retain(|key, _| rule.keep.is_empty() || any_matches(&rule.keep, key));
    let name = locations.in_home(&location.inside)?;
    let copied =
        CopiedSignIn { path: real.clone(), name, known, refreshed: rule.refreshed.clone() };
    Some(SignInFile { real, values, copied: Some(copied) })
}

impl CopiedSignIn {
    pub(super) fn copy(&self) -> (String, Vec<u8>) {
        (self.name.clone(), self.known.to_string().into_bytes())
    }

    /// Puts tokens that the client has refreshed into the person's file. A service may cancel the old
    /// token at a refresh, so call this often while the run lasts, and when it ends.
    pub(crate) fn save_refreshed(&mut self, private_home: &Path) -> io::Result<()> {
        // The copy may be half written, or gone.
        let Some(now) = self.read_copy(private_home).filter(|now| *now != self.known) else {
            return Ok(());
        };
        let before: Value = serde_json::from_slice(&fs::read(&self.path)?)?;
        let mut after = before.clone();
        self.update("", &mut after, &self.known, &now);
        if after != before {
            let folder = Path::new(&self.path).parent().unwrap_or(Path::new("/"));
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(format!("{after:#}\n").as_bytes())?;
            file.as_file().sync_all()?;
            file.persist(&self.path)?;
        }
        self.known = now;
        Ok(())
    }

    fn read_copy(&self, private_home: &Path) -> Option<Value> {
        // The agent could have put a link or a pipe in its place.
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let resolve = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS;
        let home = File::open(private_home).ok()?;
        let copy =
            rustix::fs::openat2(home, self.name.as_str(), flags, Mode::empty(), resolve).ok()?;
        let mut bytes = Vec::new();
        File::from(copy).take(MAX_BYTES).read_to_end(&mut bytes).ok()?;
        serde_json::from_slice(&bytes).ok()
    }

    /// A token that the person's own client has changed meanwhile stays as it is.
    fn update(&self, path: &str, saved: &mut Value, known: &Value, now: &Value) {
        if let Value::Object(table) = saved {
            for (key, value) in table {
                self.update(&nested_key(path, key), value, &known[key], &now[key]);
            }
            return;
        }
        let is_same_kind =
            (saved.is_string() && now.is_string()) || (saved.is_number() && now.is_number());
        if is_same_kind && saved == known && any_matches(&self.refreshed, path) {
            *saved = now.clone();
        }
    }
}
