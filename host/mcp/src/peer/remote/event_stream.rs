//! Reading server-sent events, with a limit on the size of each.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use countersign_consent::Result;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, future};
use reqwest::Response;
use sse_stream::{Sse, SseStream};

use crate::framing::{MAX_MESSAGE_BYTES, too_large};
use crate::http::{EVENTS, has_type};

const MAX_BUFFERED_BYTES: usize = MAX_MESSAGE_BYTES + (1 << 20);

pub(super) struct EventStream {
    events: BoxStream<'static, Option<Sse>>,
    /// How many bytes have arrived since the last whole event.
    buffered: Arc<AtomicUsize>,
}

pub(super) fn is_stream(response: &Response) -> bool {
    response.status().is_success() && has_type(response.headers(), EVENTS)
}

/// The JSON-RPC message in an event, if it is of the kind that holds one.
pub(super) fn message_of(event: Sse) -> Option<String> {
    event.data.filter(|_| event.event.is_none_or(|kind| kind == "message"))
}

impl EventStream {
    pub(super) fn new(response: Response) -> Self {
        let buffered = Arc::new(AtomicUsize::new(0));
        let counted = buffered.clone();
        // The parser buffers each event until it is complete, so stop reading if one grows past the
        // limit.
        let bytes = response.bytes_stream().take_while(move |piece| {
            let length = piece.as_ref().map_or(0, |piece| piece.len());
            let before = counted.fetch_add(length, Ordering::Relaxed);
            future::ready(before + length <= MAX_BUFFERED_BYTES)
        });
        Self { events: SseStream::from_bytes_stream(bytes).map(Result::ok).boxed(), buffered }
    }

    /// None once the stream has ended or broken off.
    pub(super) async fn next(&mut self) -> Result<Option<Sse>> {
        let event = self.events.next().await.flatten();
        let is_too_large = match &event {
            Some(event) => event.data.as_ref().is_some_and(|data| data.len() > MAX_MESSAGE_BYTES),
            None => self.buffered.load(Ordering::Relaxed) > MAX_BUFFERED_BYTES,
        };
        self.buffered.store(0, Ordering::Relaxed);
        if is_too_large { Err(too_large()) } else { Ok(event) }
    }
}
