//! One session with a server over streamable HTTP. Each message is posted once, and never again.

mod endpoint;
mod replies;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use countersign_consent::{Delivery, Json, Reason, Refusal, Result};
use parking_lot::Mutex;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap};
use reqwest::{Method, RequestBuilder};
use tokio::runtime::Runtime;
use tokio::sync::{mpsc, watch};
use tokio::task::AbortHandle;
use tokio::time::timeout;

use crate::http::{self, EVENTS, JSON, Mirrors, SESSION};
use crate::message::{method_of, stated_version};

pub(crate) use endpoint::Endpoint;

/// For a message that others have to wait behind.
const PATIENCE: Duration = Duration::from_secs(60);
const FAREWELL: Duration = Duration::from_secs(2);

pub(super) enum Heard {
    Message(String),
    /// A request has ended without a response of its own.
    Over(Json, Delivery),
}

pub(super) struct Connection {
    pub(super) endpoint: Endpoint,
    runtime: &'static Runtime,
    client: reqwest::Client,
    mirrors: Mirrors,
    session: Mutex<Session>,
    queue: mpsc::UnboundedSender<Json>,
    heard: mpsc::Sender<Heard>,
    /// The requests that have not ended, by id, and whether each is stateless.
    open: Mutex<HashMap<String, (AbortHandle, bool)>>,
    closed: watch::Sender<bool>,
    /// Held while the server is told, so that a second closer also returns only when all is over.
    closing: Mutex<()>,
}

/// What the older generation agrees in `initialize`.
#[derive(Default)]
struct Session {
    /// Its id and version, to be sent with every later message.
    headers: HeaderMap,
    is_listening: bool,
    /// The server no longer knows it.
    has_expired: bool,
}

impl Connection {
    /// Sends nothing yet. The iterator blocks, and ends when the connection does.
    pub(super) fn open(
        endpoint: Endpoint,
    ) -> Result<(Arc<Self>, impl Iterator<Item = Heard> + Send + 'static)> {
        let (runtime, client) = (http::runtime()?, endpoint.client()?);
        let ((queue, queued), (heard, mut news)) = (mpsc::unbounded_channel(), mpsc::channel(16));
        let (closed, mut is_closed) = watch::channel(false);
        let (mirrors, session, open, closing) = Default::default();
        let connection = Self {
            endpoint,
            runtime,
            client,
            mirrors,
            session,
            queue,
            heard,
            open,
            closed,
            closing,
        };
        let connection = Arc::new(connection);
        connection.spawn(connection.clone().send_in_order(queued));
        let next = move || {
            runtime.block_on(async {
                tokio::select! {
                    biased;
                    heard = news.recv() => heard,
                    _ = is_closed.wait_for(|closed| *closed) => None,
                }
            })
        };
        Ok((connection, std::iter::from_fn(next)))
    }

    pub(super) fn is_open(&self) -> bool {
        !*self.closed.borrow() && !self.session.lock().has_expired
    }

    /// Does not wait. What becomes of a request is [`Heard`].
    pub(super) fn send(self: &Arc<Self>, message: &str) -> Result<()> {
        let message = Json::parse(message)
            .map_err(|error| Reason::MessageInvalid.because(error.to_string()))?;
        if method_of(&message).is_some() {
            return self.queue.send(message).map_err(|_| self.expired());
        }
        // The server may be waiting for this response before it answers what the queue waits for.
        let this = self.clone();
        self.spawn(async move { this.tell(&message).await });
        Ok(())
    }

    /// Ends every request, and the session.
    pub(super) fn close(&self) {
        let _closing = self.closing.lock();
        let was_open = !self.closed.send_replace(true);
        if was_open && self.session.lock().headers.contains_key(SESSION) {
            let (farewell, (done, ended)) =
                (self.request(Method::DELETE), std::sync::mpsc::channel());
            self.runtime
                .spawn(async move { done.send(farewell.timeout(FAREWELL).send().await.is_ok()) });
            let _ = ended.recv();
        }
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

    /// Requests go side by side, but none overtakes the handshake or a notification.
    async fn send_in_order(self: Arc<Self>, mut queued: mpsc::UnboundedReceiver<Json>) {
        while let Some(message) = queued.recv().await {
            match (message.get("id").cloned(), method_of(&message)) {
                (Some(id), Some("initialize")) => {
                    self.session.lock().headers.clear();
                    if timeout(PATIENCE, self.ask(&id, &message)).await.is_err() {
                        let silence = self.unavailable("did not answer the handshake");
                        self.hear(Heard::Over(id, Delivery::Lost(silence))).await;
                    }
                }
                (Some(id), _) => self.begin(id, message),
                (None, Some("notifications/cancelled")) => self.cancel(&message).await,
                (None, method) => {
                    self.tell(&message).await;
                    if method == Some("notifications/initialized")
                        && !std::mem::replace(&mut self.session.lock().is_listening, true)
                    {
                        self.spawn(self.clone().listen());
                    }
                }
            }
        }
    }

    fn begin(self: &Arc<Self>, id: Json, request: Json) {
        let (this, key, stateless) = (self.clone(), id.text(), stated_version(&request).is_some());
        let mut open = self.open.lock();
        open.retain(|_, (task, _)| !task.is_finished());
        open.insert(key, (self.spawn(async move { this.ask(&id, &request).await }), stateless));
    }

    /// In the stateless generation, to hang up is to cancel.
    async fn cancel(&self, notice: &Json) {
        let key = notice.pointer("/params/requestId").map(Json::text);
        let Some((task, stateless)) = key.and_then(|key| self.open.lock().remove(&key)) else {
            return;
        };
        if !stateless {
            self.tell(notice).await;
        }
        task.abort();
    }

    /// Posts a message that gets no answer. If the server has gone, the next request finds that out.
    async fn tell(&self, message: &Json) {
        let _ = self.post(message).timeout(PATIENCE).send().await;
    }

    fn post(&self, message: &Json) -> RequestBuilder {
        let request = match stated_version(message) {
            Some(_) => {
                self.client.post(&self.endpoint.remote.url).headers(self.mirrors.headers(message))
            }
            None => self.request(Method::POST),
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

    async fn hear(&self, heard: Heard) {
        // Nobody listens once the connection is closed.
        let _ = self.heard.send(heard).await;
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
