//! One session with a server over HTTP. A message is posted again only if the server has said that it
//! did not carry it out.

mod authorization;
mod endpoint;
mod event_stream;
mod headers_command;
mod printed_account;
mod redaction;
mod replies;
mod sign_in_state;
mod signed_out;
mod sse;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use countersign_consent::{Delivery, Json, Reason, Refusal, Result};
use countersign_providers::server_credential::ServerCredential;
use parking_lot::Mutex;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap};
use reqwest::{Method, RequestBuilder};
use tokio::runtime::Runtime;
use tokio::sync::{Notify, OnceCell, mpsc, watch};
use tokio::task::AbortHandle;
use tokio::time::timeout;
use url::Url;

use crate::http::{self, EVENTS, JSON, MirroredHeaders, SESSION};
use crate::message::{method_of, stated_version};
use crate::send_queue::{SendQueue, server_is_not_reading};

pub(crate) use endpoint::{AccountLocation, Endpoint};
use headers_command::HeadersCommand;
use sign_in_state::SignInState;
pub(crate) use sign_in_state::wants_sign_in;

/// The timeout for a handshake or a notification, which later messages have to wait for.
const TIMEOUT: Duration = Duration::from_secs(60);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) enum Incoming {
    Message(String),
    /// The request with this id ended without a JSON-RPC response.
    Failed(Json, Delivery),
}

pub(super) struct Connection {
    pub(super) endpoint: Endpoint,
    runtime: &'static Runtime,
    client: reqwest::Client,
    /// None if it is never signed in to.
    credential: Option<Arc<ServerCredential>>,
    sign_in: Mutex<SignInState>,
    headers_command: HeadersCommand,
    /// Where messages are posted, once a stream of the 2024 transport has said so.
    sse_endpoint: OnceCell<Url>,
    mirrors: MirroredHeaders,
    session: Mutex<Session>,
    /// Messages that are waiting behind the handshake or a notification.
    queue: Mutex<SendQueue<Json>>,
    queue_changed: Notify,
    incoming: mpsc::Sender<Incoming>,
    /// The requests that have not ended, by id, and whether each is stateless.
    open: Mutex<HashMap<String, (AbortHandle, bool)>>,
    closed: watch::Sender<bool>,
    /// Held while the session is deleted, so that a second caller of `close` also waits for that.
    closing: Mutex<()>,
}

/// The session that stateful MCP versions negotiate in `initialize`.
#[derive(Default)]
struct Session {
    /// Its id and version, to be sent with every later message.
    headers: HeaderMap,
    is_listening: bool,
    /// Whether the server has reported that the session no longer exists.
    has_expired: bool,
}

impl Connection {
    /// Prepares a connection without sending anything. The iterator blocks for each incoming event,
    /// and ends when the connection closes.
    pub(super) fn open(
        endpoint: Endpoint,
    ) -> Result<(Arc<Self>, impl Iterator<Item = Incoming> + Send + 'static)> {
        let (runtime, client) = (http::runtime()?, endpoint.client()?);
        let (incoming, mut receiver) = mpsc::channel(16);
        let (closed, mut is_closed) = watch::channel(false);
        let (mirrors, session, queue, queue_changed, open, closing) = Default::default();
        let connection = Self {
            credential: endpoint.credential()?.map(Arc::new),
            sign_in: Mutex::default(),
            headers_command: HeadersCommand::default(),
            sse_endpoint: OnceCell::new(),
            endpoint,
            runtime,
            client,
            mirrors,
            session,
            queue,
            queue_changed,
            incoming,
            open,
            closed,
            closing,
        };
        let connection = Arc::new(connection);
        connection.spawn(connection.clone().send_in_order());
        let next = move || {
            runtime.block_on(async {
                tokio::select! {
                    biased;
                    incoming = receiver.recv() => incoming,
                    _ = is_closed.wait_for(|closed| *closed) => None,
                }
            })
        };
        Ok((connection, std::iter::from_fn(next)))
    }

    pub(super) fn is_open(self: &Arc<Self>) -> bool {
        let has_ended = *self.closed.borrow() || self.session.lock().has_expired;
        !has_ended && !self.retire_if_replaced()
    }

    /// Queues a message without waiting. A request's outcome arrives later as an [`Incoming`]
    /// event.
    pub(super) fn send(self: &Arc<Self>, text: &str) -> Result<()> {
        let message =
            Json::parse(text).map_err(|error| Reason::MessageInvalid.because(error.to_string()))?;
        if method_of(&message).is_some() {
            return self.enqueue(message, text.len());
        }
        // Responses skip the queue. The server may need this one before it answers the request that
        // the queue is waiting for.
        let this = self.clone();
        self.spawn(async move { this.notify(&message).await });
        Ok(())
    }

    fn enqueue(&self, message: Json, bytes: usize) -> Result<()> {
        if *self.closed.borrow() {
            return Err(self.expired());
        }
        let mut queue = self.queue.lock();
        if queue.is_full() {
            return Err(server_is_not_reading());
        }
        let id = message.get("id").cloned();
        self.note_asked(&message);
        queue.push(message, bytes, id.as_ref());
        self.queue_changed.notify_one();
        Ok(())
    }

    async fn next_queued(&self) -> Json {
        loop {
            let next = self.queue.lock().pop();
            match next {
                Some(message) => return message,
                None => self.queue_changed.notified().await,
            }
        }
    }

    /// Takes a request back if it has not been posted yet. Returns whether it did.
    pub(super) fn withdraw(&self, id: &Json) -> bool {
        let was_queued = self.queue.lock().withdraw(id);
        if was_queued {
            self.note_answered(id);
        }
        was_queued
    }

    /// Ends every request, and the session.
    pub(super) fn close(&self) {
        let _closing = self.closing.lock();
        let was_open = !self.closed.send_replace(true);
        if was_open && self.session.lock().headers.contains_key(SESSION) {
            let (delete, (done, ended)) =
                (self.with_stored_token(self.request(Method::DELETE)), std::sync::mpsc::channel());
            self.runtime.spawn(async move {
                done.send(delete.timeout(CLOSE_TIMEOUT).send().await.is_ok())
            });
            let _ = ended.recv();
        }
        self.credential.iter().for_each(|credential| credential.finish_renewal());
    }

    /// Runs a task for as long as the connection is open.
    fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) -> AbortHandle {
        let mut closed = self.closed.subscribe();
        let task = self.runtime.spawn(async move {
            tokio::select! {
                biased;
                _ = closed.wait_for(|closed| *closed) => {}
                () = task => {}
            }
        });
        task.abort_handle()
    }

    /// Posts the queued messages. Requests run concurrently, but none overtakes the handshake or a
    /// notification.
    async fn send_in_order(self: Arc<Self>) {
        loop {
            let message = self.next_queued().await;
            match (message.get("id").cloned(), method_of(&message)) {
                (Some(id), Some("initialize")) => {
                    self.session.lock().headers.clear();
                    if timeout(TIMEOUT, self.send_request(&id, &message)).await.is_err() {
                        let timed_out = self.unavailable("did not answer the handshake");
                        self.fail(&id, Delivery::Lost(timed_out)).await;
                    }
                }
                (Some(id), _) => self.spawn_request(id, message),
                (None, Some("notifications/cancelled")) => self.cancel(&message).await,
                (None, method) => {
                    self.notify(&message).await;
                    if method == Some("notifications/initialized")
                        && !self.speaks_sse()
                        && !self.is_standing_in()
                        && !std::mem::replace(&mut self.session.lock().is_listening, true)
                    {
                        self.spawn(self.clone().listen());
                    }
                }
            }
        }
    }

    fn spawn_request(self: &Arc<Self>, id: Json, request: Json) {
        let (this, key, stateless) = (self.clone(), id.text(), stated_version(&request).is_some());
        let mut open = self.open.lock();
        open.retain(|_, (task, _)| !task.is_finished());
        open.insert(
            key,
            (self.spawn(async move { this.send_request(&id, &request).await }), stateless),
        );
    }

    /// Cancels a request. In stateless MCP, closing its HTTP connection is the cancellation.
    async fn cancel(&self, notice: &Json) {
        let Some(id) = notice.pointer("/params/requestId") else { return };
        let open = self.open.lock().remove(&id.text());
        // Over the 2024 transport, a request stays open after its POST has ended.
        if self.speaks_sse() || open.as_ref().is_some_and(|(_, stateless)| !stateless) {
            self.notify(notice).await;
        }
        open.inspect(|(task, _)| task.abort());
        self.note_answered(id);
    }

    /// Posts a message that gets no answer. If the server has gone, the next request finds that out.
    async fn notify(&self, message: &Json) {
        let lacks_stream = self.speaks_sse() && !self.sse_endpoint.initialized();
        if !lacks_stream && !self.is_standing_in() {
            let _ = self.send_authorized(|| self.post(message).timeout(TIMEOUT)).await;
        }
    }

    fn post(&self, message: &Json) -> RequestBuilder {
        let request = match (self.sse_endpoint.get(), stated_version(message)) {
            (Some(endpoint), _) => self.client.post(endpoint.clone()),
            (None, Some(_)) => {
                self.client.post(&self.endpoint.remote.url).headers(self.mirrors.headers(message))
            }
            (None, None) => self.request(Method::POST),
        };
        request
            .header(ACCEPT, format!("{JSON}, {EVENTS}"))
            .header(CONTENT_TYPE, JSON)
            .body(message.text())
    }

    fn request(&self, method: Method) -> RequestBuilder {
        let headers = self.session.lock().headers.clone();
        self.client.request(method, &self.endpoint.remote.url).headers(headers)
    }

    async fn emit(&self, incoming: Incoming) {
        // This fails only once the connection is closed, when the event is no longer needed.
        let _ = self.incoming.send(incoming).await;
    }

    async fn fail(&self, id: &Json, delivery: Delivery) {
        self.emit(Incoming::Failed(id.clone(), delivery)).await;
        self.note_answered(id);
    }

    fn disconnected(&self) -> Refusal {
        self.unavailable("closed the connection before it answered")
    }

    fn unavailable(&self, what: &str) -> Refusal {
        Reason::UpstreamUnavailable.because(format!("{} {what}", self.endpoint))
    }

    fn expired(&self) -> Refusal {
        self.unavailable(
            "has ended the session, and did not run this. The next call opens another.",
        )
    }
}
