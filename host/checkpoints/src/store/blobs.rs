//! Streaming files' bytes into and out of the store. Each direction takes one git process in all.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use countersign_consent::{Refusal, Result};

use super::{Store, damaged, paths_in};
use crate::git::{failed, printed};
use crate::listing::{BlobId, FileInfo};

const BUFFER_BYTES: usize = 64 << 10;

/// Writes blobs into one new pack. Those that the store already has take no space.
pub(crate) struct BlobWriter<'a> {
    store: &'a Store,
    git: Child,
    input: BufWriter<ChildStdin>,
    count: usize,
}

impl<'a> BlobWriter<'a> {
    pub(crate) fn start(store: &'a Store) -> Result<Self> {
        let mut command =
            store.git(&["fast-import", "--quiet", "--done", "--depth=0", "--export-marks=marks"]);
        // By default malloc hands zlib's buffers back to the kernel after every blob.
        command.env("MALLOC_TRIM_THRESHOLD_", "67108864");
        command.current_dir(store.folder.join("git")).stdin(Stdio::piped());
        let mut git = command.spawn().map_err(failed)?;
        let input = git.stdin.take().ok_or_else(|| failed("it takes no input"))?;
        Ok(Self { store, git, input: BufWriter::with_capacity(BUFFER_BYTES, input), count: 0 })
    }

    /// Adds the first `size` bytes of a file. Returns the blob's place in what `finish` returns, or
    /// None if the file has shrunk.
    pub(crate) fn add(&mut self, file: &mut File, size: u64) -> io::Result<Option<usize>> {
        self.count += 1;
        write!(self.input, "blob\nmark :{}\ndata {size}\n", self.count)?;
        let missing = size - copy(&mut file.take(size), &mut self.input)?;
        copy(&mut io::repeat(0).take(missing), &mut self.input)?;
        Ok((missing == 0).then_some(self.count - 1))
    }

    pub(crate) fn finish(self) -> Result<Vec<BlobId>> {
        let Self { store, git, mut input, count } = self;
        // If this fails then git has stopped, and its own message says why.
        let _ = input.write_all(b"done\n");
        drop(input);
        let finished = printed(git.wait_with_output());
        let marks = fs::read_to_string(store.folder.join("git/marks")).unwrap_or_default();
        remove_leftovers(store);
        finished?;
        let mut ids = vec![None; count];
        for (mark, id) in marks.lines().filter_map(|line| line.strip_prefix(':')?.split_once(' ')) {
            let place = mark.parse::<usize>().ok().and_then(|mark| mark.checked_sub(1));
            if let Some(slot) = place.and_then(|place| ids.get_mut(place)) {
                *slot = BlobId::parse(id);
            }
        }
        ids.into_iter().collect::<Option<_>>().ok_or_else(|| failed("it left out a file"))
    }

    /// Stops git. Returns why it had stopped already, if it had.
    pub(crate) fn abandon(self) -> Option<Refusal> {
        let Self { store, git, input, .. } = self;
        drop(input);
        let stopped = printed(git.wait_with_output());
        remove_leftovers(store);
        stopped.err()
    }
}

/// Removes the marks, and any report of a crash, that `git fast-import` leaves.
fn remove_leftovers(store: &Store) {
    for path in paths_in(&store.folder.join("git")).unwrap_or_default() {
        if path.is_file() && !path.ends_with("HEAD") {
            let _ = fs::remove_file(path);
        }
    }
}

/// Unlike `io::copy`, this does not flush the writer or ask the kernel about both ends first, which
/// costs more than a small file does.
fn copy(from: &mut impl Read, to: &mut impl Write) -> io::Result<u64> {
    let (mut buffer, mut total) = ([0; 16 << 10], 0);
    loop {
        match from.read(&mut buffer) {
            Ok(0) => return Ok(total),
            Ok(length) => {
                to.write_all(&buffer[..length])?;
                total += length as u64;
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}

/// Reads saved files. Git starts when the first one is asked for.
pub(crate) struct BlobReader<'a> {
    store: &'a Store,
    process: Option<CatFile>,
}

struct CatFile {
    git: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl<'a> BlobReader<'a> {
    pub(crate) fn new(store: &'a Store) -> Self {
        Self { store, process: None }
    }

    /// Hands a saved file's bytes to `consume`, which need not read them all.
    pub(crate) fn read<T>(
        &mut self,
        file: &FileInfo,
        consume: impl FnOnce(&mut dyn BufRead) -> T,
    ) -> Result<T> {
        let lost = || damaged("a file's contents are missing from the checkpoint");
        let id = file.blob.ok_or_else(lost)?.hex();
        let process = match &mut self.process {
            Some(process) => process,
            none => none.insert(CatFile::start(self.store)?),
        };
        process.input.write_all(format!("{id}\n").as_bytes()).map_err(failed)?;
        let mut header = String::new();
        process.output.read_line(&mut header).map_err(failed)?;
        if header != format!("{id} blob {}\n", file.size) {
            self.process = None;
            return Err(lost());
        }
        let mut bytes = (&mut process.output).take(file.size);
        let consumed = consume(&mut bytes);
        copy(&mut bytes, &mut io::sink()).map_err(failed)?;
        // A line break follows the bytes, unless git found them damaged and stopped.
        if process.output.read_exact(&mut [0]).is_err() {
            self.process = None;
            return Err(lost());
        }
        Ok(consumed)
    }

    /// Whether a file holds exactly the saved bytes. One that cannot be read does not.
    pub(crate) fn is_same(&mut self, saved: &FileInfo, mut file: File) -> Result<bool> {
        self.read(saved, |bytes| {
            let mut present = Vec::new();
            loop {
                let Ok(chunk) = bytes.fill_buf() else { return false };
                if chunk.is_empty() {
                    return matches!(file.read(&mut [0]), Ok(0));
                }
                present.resize(chunk.len(), 0);
                if file.read_exact(&mut present).is_err() || present != chunk {
                    return false;
                }
                bytes.consume(present.len());
            }
        })
    }
}

impl CatFile {
    fn start(store: &Store) -> Result<Self> {
        let mut command = store.git(&["cat-file", "--batch"]);
        let mut git =
            command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().map_err(failed)?;
        let (Some(input), Some(output)) = (git.stdin.take(), git.stdout.take()) else {
            return Err(failed("it has no pipes"));
        };
        Ok(Self { git, input, output: BufReader::with_capacity(BUFFER_BYTES, output) })
    }
}

impl Drop for CatFile {
    fn drop(&mut self) {
        let _ = self.git.kill();
        let _ = self.git.wait();
    }
}
