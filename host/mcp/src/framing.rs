//! Reads newline-delimited messages from a pipe, and skips any that exceed the size limit.

use std::io::{self, BufRead, BufReader, Read};

use countersign_consent::{Json, Reason, Refusal};
use serde::Deserialize;

pub(crate) const MAX_MESSAGE_BYTES: usize = 32 << 20;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Frame {
    Line(Vec<u8>),
    /// A line that was skipped. Its id, if it had one, is used to fail the request that it belongs
    /// to.
    TooLarge {
        id: Option<Json>,
        is_request: bool,
    },
}

pub(crate) fn too_large() -> Refusal {
    Reason::MessageTooLarge
        .because(format!("a message may have {} MiB at most", MAX_MESSAGE_BYTES >> 20))
}

/// The only fields that are parsed from a message that is too large or otherwise unusable.
#[derive(Default, Deserialize)]
pub(crate) struct MessageHead {
    pub(crate) id: Option<Json>,
    pub(crate) method: Option<serde::de::IgnoredAny>,
}

/// The next line that is not blank, or none at the end of input.
pub(crate) fn next(input: &mut impl BufRead) -> io::Result<Option<Frame>> {
    loop {
        let mut line = Vec::new();
        if input.take(MAX_MESSAGE_BYTES as u64 + 1).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        if line.pop_if(|last| *last == b'\n').is_none() && line.len() > MAX_MESSAGE_BYTES {
            return skip_oversized(&line, input).map(Some);
        }
        if !line.trim_ascii().is_empty() {
            return Ok(Some(Frame::Line(line)));
        }
    }
}

/// Streams through the rest of the line, since some clients put the id last.
fn skip_oversized(start: &[u8], input: &mut impl BufRead) -> io::Result<Frame> {
    let mut rest = RestOfLine { input, ended: false };
    // The parser buffers each key, so the amount that it scans has to be limited too.
    let scanned = BufReader::new(start.chain(&mut rest).take(4 * MAX_MESSAGE_BYTES as u64));
    let head: MessageHead = serde_json::from_reader(scanned).unwrap_or_default();
    io::copy(&mut rest, &mut io::sink())?;
    Ok(Frame::TooLarge { id: head.id, is_request: head.method.is_some() })
}

struct RestOfLine<'a, R> {
    input: &'a mut R,
    ended: bool,
}

impl<R: BufRead> Read for RestOfLine<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ended {
            return Ok(0);
        }
        let mut piece = Vec::new();
        self.input.take(buffer.len() as u64).read_until(b'\n', &mut piece)?;
        self.ended = piece.ends_with(b"\n");
        buffer[..piece.len()].copy_from_slice(&piece);
        Ok(piece.len())
    }
}
