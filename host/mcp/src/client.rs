//! One connected agent: the requests that it has in flight, and the way back to it.

mod request;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::Thread;
use std::time::Duration;

use countersign_consent::operation::{self, METHODS};
use countersign_consent::text::quoted;
use countersign_consent::{Json, Reason, Refusal, Result};
use parking_lot::{Condvar, Mutex};

use crate::answer;
use crate::framing::{self, Frame};
use crate::message::{
    self, INTERNAL_ERROR, INVALID_REQUEST, Invalid, META_CLIENT, METHOD_NOT_FOUND, Message, Request,
};
use crate::peer::Process;
use crate::progress::Progress;

const MAX_IN_FLIGHT: usize = 256;

/// Handles a client's messages. Its methods run on the thread that reads the client, so whatever can wait
/// for a person or a server has to go through [`PendingRequest::start`] or [`PendingRequest::spawn`].
pub(crate) trait Service: Send + Sync {
    fn request(self: Arc<Self>, request: Request, pending: Arc<PendingRequest>);
    fn notification(&self, method: &str, body: Json);
    fn response(&self, id: &Json, body: &Json);
    /// Ends the servers, and leaves the session to whoever else has it.
    fn stop_servers(&self);
    /// Ends the servers and the session.
    fn shut_down(&self);
}

pub(crate) struct Client {
    send: Box<dyn Fn(String) + Send + Sync>,
    requests: Mutex<HashMap<String, Arc<PendingRequest>>>,
    /// How many answers have yet to be written.
    unanswered: Mutex<usize>,
    answered: Condvar,
    leaving: AtomicBool,
    /// What the client called itself in `initialize`.
    name: Mutex<Option<String>>,
    /// Set during [`Client::receive_work`], which collects work that would otherwise get its own thread.
    collected: Mutex<Option<Vec<Work>>>,
}

/// Works out one request's answer, and may wait for a person or a server on the way.
pub(crate) type Work = Box<dyn FnOnce() + Send>;

/// A request that has not been answered.
pub(crate) struct PendingRequest {
    client: Arc<Client>,
    id: Json,
    pub(crate) stateless: bool,
    pub(crate) client_name: Option<String>,
    progress_token: Option<Json>,
    progress: Mutex<Progress>,
    /// A subscription is never answered, so nothing waits for it.
    is_subscription: bool,
    cancelled: AtomicBool,
    answered: AtomicBool,
    /// The thread that works on it, which sleeps while the call is held.
    worker: Mutex<Option<Thread>>,
    /// Where it has been sent, and under which id.
    sent: Mutex<Option<(Arc<Process>, Json)>>,
}

impl Client {
    pub(crate) fn new(send: impl Fn(String) + Send + Sync + 'static) -> Arc<Self> {
        let (requests, unanswered, answered, leaving, name, collected) = Default::default();
        Arc::new(Self {
            send: Box::new(send),
            requests,
            unanswered,
            answered,
            leaving,
            name,
            collected,
        })
    }

    pub(crate) fn send(&self, message: String) {
        (self.send)(message);
    }

    pub(crate) fn receive(self: &Arc<Self>, frame: Frame, service: &Arc<dyn Service>) {
        let message = match frame {
            Frame::Line(line) => message::parse(&line),
            Frame::TooLarge { id, .. } => {
                Err(Invalid::new(id, INVALID_REQUEST, framing::too_large()))
            }
        };
        if let Err(Invalid { id, code, refusal }) =
            message.and_then(|message| self.take(message, service))
        {
            self.send(message::response(&id, &answer::error(code, &refusal)));
        }
    }

    /// As [`Client::receive`], but leaves it to the caller to do the work that the message makes.
    pub(crate) fn receive_work(
        self: &Arc<Self>,
        frame: Frame,
        service: &Arc<dyn Service>,
    ) -> Vec<Work> {
        *self.collected.lock() = Some(Vec::new());
        self.receive(frame, service);
        self.collected.lock().take().unwrap_or_default()
    }

    /// Takes a message that has been parsed. It does not wait for a person.
    pub(crate) fn take(
        self: &Arc<Self>,
        message: Message,
        service: &Arc<dyn Service>,
    ) -> Result<(), Invalid> {
        match message {
            Message::Request(request) => {
                let pending = self.register(&request)?;
                service.clone().request(request, pending);
            }
            Message::Response { id, body } => service.response(&id, &body),
            Message::Notification { method, body } if method == "notifications/cancelled" => {
                self.cancel(body)
            }
            Message::Notification { method, body } if method.starts_with("notifications/") => {
                service.notification(&method, body);
            }
            // A server might run it all the same, with no way to answer.
            Message::Notification { method, .. } => {
                let detail = format!("{} needs an id", quoted(&method));
                return Err(Invalid::new(
                    None,
                    INVALID_REQUEST,
                    Reason::MessageInvalid.because(detail),
                ));
            }
        }
        Ok(())
    }

    fn register(self: &Arc<Self>, request: &Request) -> Result<Arc<PendingRequest>, Invalid> {
        let invalid = |code, refusal| Err(Invalid::new(Some(request.id.clone()), code, refusal));
        if operation::find(METHODS, &request.method).is_none() {
            return invalid(METHOD_NOT_FOUND, unknown_method(&request.method));
        }
        let (mut requests, key) = (self.requests.lock(), request.id.text());
        if requests.contains_key(&key) {
            return invalid(
                INVALID_REQUEST,
                Reason::MessageInvalid.because("that id is still in use"),
            );
        }
        if requests.len() >= MAX_IN_FLIGHT {
            let limit = format!("{MAX_IN_FLIGHT} requests are in flight already");
            return invalid(INTERNAL_ERROR, Reason::TooManyCalls.because(limit));
        }
        let pending = Arc::new(PendingRequest {
            client: self.clone(),
            id: request.id.clone(),
            stateless: request.is_stateless(),
            client_name: self.name_in(request),
            progress_token: request.body.pointer("/params/_meta/progressToken").cloned(),
            progress: Mutex::default(),
            is_subscription: request.method == "subscriptions/listen",
            cancelled: AtomicBool::new(false),
            answered: AtomicBool::new(false),
            worker: Mutex::default(),
            sent: Mutex::default(),
        });
        requests.insert(key, pending.clone());
        *self.unanswered.lock() += usize::from(!pending.is_subscription);
        Ok(pending)
    }

    fn name_in(&self, request: &Request) -> Option<String> {
        let name = |info: Option<&Json>| Some(info?.get("name")?.as_str()?.to_owned());
        if request.method == "initialize" {
            *self.name.lock() = name(request.param("clientInfo"));
        }
        let stated = request.param("_meta").and_then(|meta| meta.get(META_CLIENT));
        name(stated).or_else(|| self.name.lock().clone())
    }

    /// Passes on a server's progress, if it is for a request that was sent to that server. Returns
    /// whether it is.
    pub(crate) fn relay_progress(&self, from: &Process, line: &str) -> bool {
        let Ok(notification) = Json::parse(line) else { return false };
        let Some(token) = notification.pointer("/params/progressToken") else { return false };
        let has_token = |it: &&Arc<PendingRequest>| it.progress_token.as_ref() == Some(token);
        let named: Vec<_> = self.requests.lock().values().filter(has_token).cloned().collect();
        let Some(pending) = named.iter().find(|pending| pending.was_sent_to(from)) else {
            return false;
        };
        let followed = pending.progress.lock().follow(line, notification);
        followed.into_iter().for_each(|line| self.send(line));
        true
    }

    /// The server hears of a cancellation only if it heard of the request.
    fn cancel(&self, notice: Json) {
        let key = notice.pointer("/params/requestId").map(Json::text);
        let Some(pending) = key.and_then(|key| self.requests.lock().get(&key).cloned()) else {
            return;
        };
        pending.cancelled.store(true, Ordering::SeqCst);
        pending.wake();
        let sent = pending.sent.lock().take();
        if let Some((process, id)) = sent {
            process.cancel(&id, notice);
        }
    }

    /// Cancels a request for a client that has gone without saying so.
    pub(crate) fn abandon(&self, id: &Json) {
        self.cancel(message::compose(
            "notifications/cancelled",
            serde_json::json!({"requestId": id}),
        ));
    }

    pub(crate) fn abandon_all(&self) {
        let requests: Vec<_> = self.requests.lock().values().cloned().collect();
        requests.iter().for_each(|pending| self.abandon(&pending.id));
    }

    /// Stops holding calls, and gives those that are running some time to be answered.
    pub(crate) fn leave(&self, patience: Duration) {
        self.leaving.store(true, Ordering::SeqCst);
        self.requests.lock().values().for_each(|pending| pending.wake());
        self.answered.wait_while_for(
            &mut self.unanswered.lock(),
            |unanswered| *unanswered > 0,
            patience,
        );
    }
}

pub(crate) fn unknown_method(method: &str) -> Refusal {
    Reason::MethodUnknown.because(format!("Countersign does not pass on {}", quoted(method)))
}
