//! One conversation: an MCP session, or all of an agent's stateless requests to one endpoint.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use countersign_consent::Result;
use countersign_consent::snapshot::ServerConfig;
use countersign_consent::time::Seconds;
use countersign_disk::io_refusal;
use countersign_gate::Gate;
use countersign_gate::server::Spec;
use tokio::sync::mpsc::Receiver;

use super::streams::{Said, Streams};
use crate::client::{Client, Service};
use crate::message::{self, Invalid, Message, Request};
use crate::{answer, hub, wrap};

pub(super) struct HttpSession {
    /// Of its one server, as it was when the lane opened.
    pub(super) config: Option<ServerConfig>,
    pub(super) streams: Arc<Streams>,
    client: Arc<Client>,
    service: Arc<dyn Service>,
}

#[derive(Clone, Copy)]
pub(super) enum Ending {
    /// Calls that are running get a moment to finish, and held ones are answered.
    Gently,
    /// Every call is cancelled.
    AtOnce,
}

/// What is said in answer to one HTTP request. It is dropped when the client hangs up.
pub(super) struct Exchange {
    lane: Arc<HttpSession>,
    serial: u64,
    pub(super) said: Receiver<Said>,
}

impl HttpSession {
    pub(super) fn open(
        gate: Arc<Gate>,
        server: Option<(&str, ServerConfig)>,
        hold: Option<Seconds>,
        stateless: bool,
    ) -> Result<Arc<Self>> {
        let streams = Arc::new(Streams::new(stateless));
        let back = streams.clone();
        let client = Client::new(move |message| back.route(&message));
        let service = match &server {
            Some((name, config)) => {
                wrap::start(gate, Spec::trusted(name, config), config.env.clone(), hold, &client)
            }
            None => hub::start(gate, hold, &client),
        };
        let service = service.map_err(|error| io_refusal("cannot serve", &error))?;
        Ok(Arc::new(Self { config: server.map(|(_, config)| config), streams, client, service }))
    }

    pub(super) fn ask(self: &Arc<Self>, mut request: Request) -> Result<Exchange> {
        let exchange = self.exchange(Some(&mut request))?;
        if let Err(Invalid { id, code, refusal }) =
            self.client.take(Message::Request(request), &self.service)
        {
            self.client.send(message::response(&id, &answer::error(code, &refusal)));
        }
        Ok(exchange)
    }

    /// For a notification or a response.
    pub(super) fn tell(&self, message: Message) -> Result<(), Invalid> {
        let cancelled = match &message {
            Message::Notification { method, body } if method == "notifications/cancelled" => {
                body.pointer("/params/requestId").cloned()
            }
            _ => None,
        };
        self.client.take(message, &self.service)?;
        // No answer will come to close its stream.
        cancelled.inspect(|id| self.streams.close_request(id));
        Ok(())
    }

    /// The stream for what belongs to no request.
    pub(super) fn listen(self: &Arc<Self>) -> Result<Exchange> {
        self.exchange(None)
    }

    fn exchange(self: &Arc<Self>, request: Option<&mut Request>) -> Result<Exchange> {
        let (serial, said) = self.streams.open(request)?;
        Ok(Exchange { lane: self.clone(), serial, said })
    }

    /// For how long it has had no stream open.
    pub(super) fn idle(&self) -> Option<Duration> {
        self.streams.idle()
    }

    pub(super) fn hang_up(&self, ending: Ending) {
        match ending {
            Ending::Gently => self.client.leave(Duration::from_millis(200)),
            Ending::AtOnce => {
                self.streams.close_all();
                self.client.abandon_all();
                self.client.leave(Duration::from_secs(10));
            }
        }
        self.streams.close_all();
    }

    pub(super) fn stop_servers(&self) {
        self.service.stop_servers();
    }

    pub(super) fn end(&self) {
        self.hang_up(Ending::AtOnce);
        self.stop_servers();
    }

    pub(super) fn end_soon(self: &Arc<Self>) {
        let lane = self.clone();
        thread::spawn(move || lane.end());
    }
}

impl Drop for Exchange {
    /// In the stateless generation, to hang up is to cancel. In the older one the request goes on.
    fn drop(&mut self) {
        let unanswered = self.lane.streams.close(self.serial);
        if let Some(id) = unanswered.filter(|_| self.lane.streams.stateless) {
            let client = self.lane.client.clone();
            thread::spawn(move || client.abandon(&id));
        }
    }
}
