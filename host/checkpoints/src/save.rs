//! Turning a scan into a checkpoint. Only the files that changed since the last one are read.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::time::{SystemTime, UNIX_EPOCH};

use countersign_consent::text::{listed, quoted};
use countersign_consent::time::Moment;
use countersign_consent::{Digest, Reason, Refusal, Result};

use crate::folder::{Folders, cannot_read, is_denied, is_gone};
use crate::listing::{Content, Entry, FileInfo, Listing, RelativePath};
use crate::store::blobs::{BlobReader, BlobWriter};
use crate::store::{Cause, Checkpoint, Store, paths_in, store_failure};

/// An upper estimate of what one file adds to a pack, its index and the marks, besides its bytes.
const BYTES_PER_BLOB: u64 = 128;
/// The same for one line of a listing, besides its path.
const BYTES_PER_ENTRY: u64 = 80;
/// Left free, so that the audit log can still be written.
const SPARE_BYTES: u64 = 1 << 20;
const READ_ATTEMPTS: usize = 3;

#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Run,
    Restore,
}

/// A scan that is being saved.
pub(crate) struct Draft<'a> {
    store: &'a Store,
    project: &'a str,
    purpose: Purpose,
    listing: Listing,
    newest: Option<Checkpoint>,
    /// The newest checkpoint's listing. It is empty if there is none, or it is damaged.
    previous: Listing,
}

impl<'a> Draft<'a> {
    pub(crate) fn new(
        store: &'a Store,
        project: &'a str,
        purpose: Purpose,
        scan: impl FnOnce() -> Result<Listing>,
    ) -> Result<Self> {
        let newest = store.checkpoints()?.into_iter().next();
        let (listing, previous) = std::thread::scope(|threads| {
            let reading = threads.spawn(|| store.listing(newest.as_ref()?).ok());
            (scan(), reading.join().ok().flatten().unwrap_or_default())
        });
        let mut listing = listing?;
        // Both lists are sorted, so one pass pairs them.
        let mut earlier = previous.entries.iter().peekable();
        for entry in &mut listing.entries {
            while earlier.next_if(|earlier| earlier.path < entry.path).is_some() {}
            if let Content::File(file) = &mut entry.content
                && let Some(saved) =
                    earlier.next_if(|it| it.path == entry.path).and_then(Entry::file)
                && file.is_untouched_since(saved)
            {
                file.blob = saved.blob;
            }
        }
        Ok(Self { store, project, purpose, listing, newest, previous })
    }

    pub(crate) fn listing(&self) -> &Listing {
        &self.listing
    }

    /// Refuses unless the files that the store lacks fit on its disk.
    pub(crate) fn check_space(&mut self) -> Result<()> {
        let Some(free) = self.store.free_space() else { return Ok(()) };
        if self.needed_bytes() > free {
            self.reuse_same_contents();
        }
        if self.needed_bytes() > free {
            let (needed, free) = (size(self.needed_bytes()), size(free));
            return Err(self.too_large(&format!("it needs {needed}, and {free} is free")));
        }
        Ok(())
    }

    /// The caller holds the store's lock. After a failure the store is as it was.
    pub(crate) fn save(mut self, cause: Cause, actor: &str) -> Result<Checkpoint> {
        self.check_space()?;
        let sequence = self.newest.as_ref().map_or(1, |newest| newest.sequence + 1);
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let seed = format!("{} {sequence} {}", self.project, now.as_nanos());
        let id = format!("cp_{}", &Digest::of(seed).hex()[..12]);
        let packs_before = paths_in(&self.store.pack_folder())?;

        let saved = self.write_listing(&id).and_then(|listing| {
            let checkpoint = Checkpoint {
                id: id.clone(),
                sequence,
                made: Moment(now.as_millis() as u64),
                cause,
                actor: actor.to_owned(),
                files: self.listing.entries.iter().filter(|entry| !entry.is_folder()).count(),
                bytes: self.listing.files().map(|file| file.size).sum(),
                listing,
            };
            self.store.add(&checkpoint).map(|()| checkpoint)
        });
        saved.map_err(|refusal| {
            let mut made = paths_in(&self.store.pack_folder()).unwrap_or_default();
            made.retain(|path| !packs_before.contains(path));
            for path in made.into_iter().chain([self.store.listing_file(&id)]) {
                let _ = fs::remove_file(path);
            }
            match refusal.reason {
                Reason::StoreFull => self.too_large("the disk or your quota filled up"),
                _ => refusal,
            }
        })
    }

    /// Returns the listing's name, which is the newest checkpoint's if nothing has changed.
    fn write_listing(&mut self, id: &str) -> Result<String> {
        if let Some(newest) = &self.newest
            && !self.previous.entries.is_empty()
            && self.listing == self.previous
        {
            return Ok(newest.listing.clone());
        }
        if self.unsaved().next().is_some() {
            // If we are killed, this unused listing makes the next clean-up look for unused blobs.
            fs::write(self.store.listing_file(id), "").map_err(store_failure)?;
            self.write_blobs()?;
        }
        self.store.write_listing(id, &self.listing)?;
        Ok(id.to_owned())
    }

    fn write_blobs(&mut self) -> Result<()> {
        let mut writer = BlobWriter::start(self.store)?;
        let mut folders = Folders::new(self.project);
        let mut added = Vec::new();
        for Entry { path, content, .. } in &mut self.listing.entries {
            let Content::File(file @ FileInfo { blob: None, .. }) = content else { continue };
            match add_file(&mut writer, &mut folders, path) {
                Ok(Added::Blob(place, info)) => {
                    *file = info;
                    added.push((place, file));
                }
                Ok(Added::Gone) => {}
                Ok(Added::Unreadable) => drop(self.listing.unreadable.insert(path.clone())),
                Err(error) => {
                    let is_from_git = error.kind() == io::ErrorKind::BrokenPipe;
                    let from_git = writer.abandon().filter(|_| is_from_git);
                    return Err(from_git.unwrap_or_else(|| cannot_read(path, error)));
                }
            }
        }
        let ids = writer.finish()?;
        for (place, file) in added {
            file.blob = Some(ids[place]);
        }
        self.listing.entries.retain(|entry| entry.file().is_none_or(|file| file.blob.is_some()));
        Ok(())
    }

    /// Finds the files that have new timestamps and old contents, as they do after a restore.
    fn reuse_same_contents(&mut self) {
        let (mut blobs, mut folders) = (BlobReader::new(self.store), Folders::new(self.project));
        for Entry { path, content, .. } in &mut self.listing.entries {
            if let Content::File(file @ FileInfo { blob: None, .. }) = content
                && let Some(saved) = self.previous.find(&path.0).and_then(Entry::file)
                && saved.size == file.size
                && let Ok((present, _)) = folders.open_file(path)
                && blobs.is_same(saved, present) == Ok(true)
            {
                file.blob = saved.blob;
            }
        }
    }

    fn unsaved(&self) -> impl Iterator<Item = (&RelativePath, u64)> {
        self.listing.entries.iter().filter_map(|entry| {
            entry.file().filter(|file| file.blob.is_none()).map(|file| (&entry.path, file.size))
        })
    }

    fn needed_bytes(&self) -> u64 {
        let lines = self.listing.entries.iter().map(|it| it.path.0.len() as u64 + BYTES_PER_ENTRY);
        let blobs = self.unsaved().map(|(_, size)| size + size / 1000 + BYTES_PER_BLOB);
        lines.chain(blobs).fold(SPARE_BYTES, u64::saturating_add)
    }

    fn too_large(&self, why: &str) -> Refusal {
        let mut sizes: BTreeMap<&[u8], u64> = BTreeMap::new();
        for (path, size) in self.unsaved() {
            let total = sizes.entry(path.ancestors().next().unwrap_or_default()).or_default();
            *total = total.saturating_add(size);
        }
        let mut sizes: Vec<_> = sizes.into_iter().collect();
        sizes.sort_by_key(|(_, bytes)| std::cmp::Reverse(*bytes));
        let largest = listed(sizes.into_iter().take(3).map(|(name, bytes)| {
            format!("{} ({})", quoted(&String::from_utf8_lossy(name)), size(bytes))
        }));
        // A restore goes by an earlier checkpoint's rules, so editing `.gitignore` would not help it.
        let remedy = match self.purpose {
            Purpose::Run => "move large files out of the project, or list them in `.gitignore`",
            Purpose::Restore => "or move large files out of the project",
        };
        let advice = match largest.as_str() {
            "" => "Free some space there.".to_owned(),
            _ => format!("Free some space there, {remedy}. The most space goes to {largest}."),
        };
        Reason::CheckpointTooLarge.because(format!(
            "a checkpoint of the project does not fit on the state directory's disk: {why}. {advice}"
        ))
    }
}

enum Added {
    Blob(usize, FileInfo),
    Gone,
    Unreadable,
}

fn add_file(
    writer: &mut BlobWriter,
    folders: &mut Folders,
    path: &RelativePath,
) -> io::Result<Added> {
    for _ in 0..READ_ATTEMPTS {
        let now = SystemTime::now();
        let (mut file, stat) = match folders.open_file(path) {
            Ok(opened) => opened,
            Err(error) if is_gone(error) => return Ok(Added::Gone),
            Err(error) if is_denied(error) => return Ok(Added::Unreadable),
            Err(error) => return Err(error.into()),
        };
        let info = FileInfo::of(&stat, now);
        if let Some(place) = writer.add(&mut file, info.size)? {
            return Ok(Added::Blob(place, info));
        }
    }
    Err(io::Error::other("another program keeps rewriting it"))
}

/// "512 B", "3.4 MB".
pub fn size(bytes: u64) -> String {
    let units = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    match units.into_iter().find(|(scale, _)| bytes as f64 >= *scale) {
        Some((scale, unit)) => format!("{:.1} {unit}", bytes as f64 / scale),
        None => format!("{bytes} B"),
    }
}
