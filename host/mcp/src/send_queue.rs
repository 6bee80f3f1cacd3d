//! A bounded queue of messages that a peer is not ready to receive yet.

use std::collections::VecDeque;

use countersign_consent::{Json, Reason, Refusal};

/// The queue counts as full once it holds this much.
const MAX_BYTES: usize = 64 << 20;
/// Each message counts as at least this much, so that tiny ones cannot pile up without limit.
const MIN_MESSAGE_BYTES: usize = 1 << 10;

pub(crate) struct SendQueue<T> {
    entries: VecDeque<Entry<T>>,
    bytes: usize,
}

struct Entry<T> {
    message: T,
    bytes: usize,
    /// The message's id, if it is a request.
    request: Option<Json>,
}

/// The refusal for a message to a server whose queue is full.
pub(crate) fn server_is_not_reading() -> Refusal {
    Reason::TooManyCalls.because(format!(
        "the server is not reading, and {} MiB of messages are already waiting for it. This one \
         was not sent.",
        MAX_BYTES >> 20
    ))
}

impl<T> Default for SendQueue<T> {
    fn default() -> Self {
        Self { entries: VecDeque::new(), bytes: 0 }
    }
}

impl<T> SendQueue<T> {
    pub(crate) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(crate) fn is_full(&self) -> bool {
        self.bytes >= MAX_BYTES
    }

    /// Adds a message of this size. The caller checks [`Self::is_full`] first.
    pub(crate) fn push(&mut self, message: T, bytes: usize, request: Option<&Json>) {
        let bytes = bytes.max(MIN_MESSAGE_BYTES);
        self.bytes += bytes;
        self.entries.push_back(Entry { message, bytes, request: request.cloned() });
    }

    pub(crate) fn pop(&mut self) -> Option<T> {
        self.remove(0)
    }

    /// Removes the request with this id. Returns whether it was still in the queue.
    pub(crate) fn withdraw(&mut self, id: &Json) -> bool {
        let index = self.entries.iter().position(|entry| entry.request.as_ref() == Some(id));
        index.and_then(|index| self.remove(index)).is_some()
    }

    fn remove(&mut self, index: usize) -> Option<T> {
        let entry = self.entries.remove(index)?;
        self.bytes -= entry.bytes;
        Some(entry.message)
    }
}
