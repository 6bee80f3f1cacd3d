//! One connected agent: the requests that it has in flight, and the way back to it.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use countersign_consent::operation::{self, METHODS};
use countersign_consent::text::quoted;
use countersign_consent::{Delivery, Json, Reason, Refusal, Reply, Result, ensure};
use countersign_gate::Interruption;
use parking_lot::{Condvar, Mutex};

use crate::answer;
use crate::framing::{self, Frame};
use crate::message::{
    self, INTERNAL_ERROR, INVALID_REQUEST, Invalid, METHOD_NOT_FOUND, Message, Request,
};
use crate::peer::Process;

const MAX_IN_FLIGHT: usize = 256;

/// What stands behind the edge. Its methods run on the thread that reads the client, so whatever can
/// wait for a person or a server has to go through [`PendingRequest::spawn`].
pub(crate) trait Service: Send + Sync {
    fn request(self: Arc<Self>, request: Request, flight: Arc<PendingRequest>);
    fn notification(&self, method: &str, body: Json);
    fn response(&self, id: &Json, body: &Json);
    /// Ends the servers, and leaves the session to whoever else has it.
    fn stop_servers(&self);
    /// Ends the servers and the session.
    fn shut_down(&self);
}

pub(crate) struct Client {
    send: Box<dyn Fn(String) + Send + Sync>,
    flights: Mutex<HashMap<String, Arc<PendingRequest>>>,
    /// How many answers have yet to be written.
    owed: Mutex<usize>,
    answered: Condvar,
    leaving: AtomicBool,
    /// While there is a list, work goes into it instead of onto threads.
    kept: Mutex<Option<Vec<Work>>>,
}

/// Works out one request's answer, and may wait for a person or a server on the way.
pub(crate) type Work = Box<dyn FnOnce() + Send>;

/// A request that has not been answered.
pub(crate) struct PendingRequest {
    client: Arc<Client>,
    id: Json,
    pub(crate) stateless: bool,
    /// A subscription is never answered, so nothing waits for it.
    endless: bool,
    cancelled: AtomicBool,
    /// Where it has been sent, and under which id.
    sent: Mutex<Option<(Arc<Process>, Json)>>,
}

impl Client {
    pub(crate) fn new(send: impl Fn(String) + Send + Sync + 'static) -> Arc<Self> {
        let (flights, owed, answered, leaving, kept) = Default::default();
        Arc::new(Self { send: Box::new(send), flights, owed, answered, leaving, kept })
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
        *self.kept.lock() = Some(Vec::new());
        self.receive(frame, service);
        self.kept.lock().take().unwrap_or_default()
    }

    /// Takes a message that has been parsed. It does not wait for a person.
    pub(crate) fn take(
        self: &Arc<Self>,
        message: Message,
        service: &Arc<dyn Service>,
    ) -> Result<(), Invalid> {
        match message {
            Message::Request(request) => {
                let flight = self.take_off(&request)?;
                service.clone().request(request, flight);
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

    fn take_off(self: &Arc<Self>, request: &Request) -> Result<Arc<PendingRequest>, Invalid> {
        let invalid = |code, refusal| Err(Invalid::new(Some(request.id.clone()), code, refusal));
        if operation::find(METHODS, &request.method).is_none() {
            return invalid(METHOD_NOT_FOUND, unknown_method(&request.method));
        }
        let (mut flights, key) = (self.flights.lock(), request.id.text());
        if flights.contains_key(&key) {
            return invalid(
                INVALID_REQUEST,
                Reason::MessageInvalid.because("that id is still in use"),
            );
        }
        if flights.len() >= MAX_IN_FLIGHT {
            let limit = format!("{MAX_IN_FLIGHT} requests are in flight already");
            return invalid(INTERNAL_ERROR, Reason::TooManyCalls.because(limit));
        }
        let flight = Arc::new(PendingRequest {
            client: self.clone(),
            id: request.id.clone(),
            stateless: request.is_stateless(),
            endless: request.method == "subscriptions/listen",
            cancelled: AtomicBool::new(false),
            sent: Mutex::default(),
        });
        flights.insert(key, flight.clone());
        *self.owed.lock() += usize::from(!flight.endless);
        Ok(flight)
    }

    /// The server hears of a cancellation only if it heard of the request.
    fn cancel(&self, notice: Json) {
        let key = notice.pointer("/params/requestId").map(Json::text);
        let Some(flight) = key.and_then(|key| self.flights.lock().get(&key).cloned()) else {
            return;
        };
        flight.cancelled.store(true, Ordering::SeqCst);
        let sent = flight.sent.lock().take();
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
        let flights: Vec<_> = self.flights.lock().values().cloned().collect();
        flights.iter().for_each(|flight| self.abandon(&flight.id));
    }

    /// Stops holding calls, and gives those that are running some time to be answered.
    pub(crate) fn leave(&self, patience: Duration) {
        self.leaving.store(true, Ordering::SeqCst);
        self.answered.wait_while_for(&mut self.owed.lock(), |owed| *owed > 0, patience);
    }
}

pub(crate) fn unknown_method(method: &str) -> Refusal {
    Reason::MethodUnknown.because(format!("Countersign does not pass on {}", quoted(method)))
}

impl PendingRequest {
    /// Answers, unless the client has cancelled.
    pub(crate) fn answer(&self, reply: &Reply) {
        // Its id is free again before the client can learn that.
        self.client.flights.lock().remove(&self.id.text());
        if !self.cancelled.load(Ordering::SeqCst) {
            self.client.send(message::response(&self.id, reply));
        }
        if !self.endless {
            *self.client.owed.lock() -= 1;
            self.client.answered.notify_all();
        }
    }

    /// Works out the answer without holding up the client's other messages.
    pub(crate) fn spawn(self: Arc<Self>, work: impl FnOnce(&Self) -> Reply + Send + 'static) {
        self.start(|flight| Some(work(flight)));
    }

    /// As [`PendingRequest::spawn`], for work that may leave the answering to whoever hears the server.
    pub(crate) fn start(
        self: Arc<Self>,
        work: impl FnOnce(&Arc<Self>) -> Option<Reply> + Send + 'static,
    ) {
        let flight = self.clone();
        let run = move || {
            let reply = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(&flight)));
            let bug =
                || Reason::IoFailed.because("Countersign hit a bug of its own; see its stderr");
            let reply = reply.unwrap_or_else(|_| Some(answer::error(INTERNAL_ERROR, &bug())));
            reply.inspect(|reply| flight.answer(reply));
        };
        if let Some(kept) = self.client.kept.lock().as_mut() {
            return kept.push(Box::new(run));
        }
        if let Err(error) = std::thread::Builder::new().spawn(run) {
            self.answer(&answer::error(
                INTERNAL_ERROR,
                &Reason::TooManyCalls.because(error.to_string()),
            ));
        }
    }

    pub(crate) fn interruption(&self) -> Option<Interruption> {
        if self.cancelled.load(Ordering::SeqCst) {
            Some(Interruption::Cancelled)
        } else {
            self.client.leaving.load(Ordering::SeqCst).then_some(Interruption::Leaving)
        }
    }

    /// Stops waiting for the server's answer, if it has not come, and answers with this refusal.
    pub(crate) fn give_up(&self, refusal: Refusal) {
        let sent = self.sent.lock().take();
        if let Some((process, id)) = sent {
            process.deliver(&id, Delivery::Lost(refusal));
        }
    }

    /// Sends this request on, unless it has been cancelled. A later cancellation follows it there.
    pub(crate) fn forward(
        &self,
        process: &Arc<Process>,
        wanted_id: Option<&Json>,
        message: Json,
        on_reply: impl FnOnce(Delivery) + Send + 'static,
    ) -> Result<()> {
        let mut sent = self.sent.lock();
        ensure!(
            !self.cancelled.load(Ordering::SeqCst),
            Reason::CallCancelled,
            "the client cancelled it"
        );
        *sent = Some((process.clone(), process.request(wanted_id, message, Box::new(on_reply))?));
        Ok(())
    }
}
