//! One MCP session over HTTP. All of an agent's stateless requests to one endpoint also share one.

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

use super::streams::{Outgoing, Streams};
use crate::client::{Client, Service};
use crate::edge::Edge;
use crate::message::{self, Invalid, Message, Request};
use crate::{answer, hub, wrap};

pub(super) struct HttpSession {
    /// For `/mcp/SERVER`, that server's configuration when the session opened.
    pub(super) config: Option<ServerConfig>,
    pub(super) streams: Arc<Streams>,
    client: Arc<Client>,
    service: Arc<dyn Service>,
}

#[derive(Clone, Copy)]
pub(super) enum Shutdown {
    /// Calls that are running get a moment to finish, and held ones are answered.
    Graceful,
    /// Every call is cancelled.
    Immediate,
}

/// The messages for one HTTP response. It is dropped when the client disconnects.
pub(super) struct Exchange {
    session: Arc<HttpSession>,
    serial: u64,
    pub(super) outgoing: Receiver<Outgoing>,
}

impl HttpSession {
    pub(super) fn open(
        gate: Arc<Gate>,
        server: Option<(&str, ServerConfig)>,
        hold: Option<Seconds>,
        stateless: bool,
    ) -> Result<Arc<Self>> {
        let streams = Arc::new(Streams::new(stateless));
        let sink = streams.clone();
        let client = Client::new(move |message| sink.route(&message));
        let edge = Edge::new(gate, hold);
        let service = match &server {
            Some((name, config)) => wrap::start(edge, Spec::trusted(name, config), &client),
            None => hub::start(edge, &client),
        };
        let service = service.map_err(|error| io_refusal("cannot serve", &error))?;
        Ok(Arc::new(Self { config: server.map(|(_, config)| config), streams, client, service }))
    }

    pub(super) fn request(self: &Arc<Self>, mut request: Request) -> Result<Exchange> {
        let exchange = self.exchange(Some(&mut request))?;
        if let Err(Invalid { id, code, refusal }) =
            self.client.take(Message::Request(request), &self.service)
        {
            self.client.send(message::response(&id, &answer::error(code, &refusal)));
        }
        Ok(exchange)
    }

    /// Handles a notification or a response from the client.
    pub(super) fn receive(&self, message: Message) -> Result<(), Invalid> {
        let cancelled = match &message {
            Message::Notification { method, body } if method == "notifications/cancelled" => {
                body.pointer("/params/requestId").cloned()
            }
            _ => None,
        };
        self.client.take(message, &self.service)?;
        // A cancelled request gets no response, so its stream has to be closed here.
        cancelled.inspect(|id| self.streams.close_request(id));
        Ok(())
    }

    /// Opens the `GET` stream, for messages that belong to no request.
    pub(super) fn listen(self: &Arc<Self>) -> Result<Exchange> {
        self.exchange(None)
    }

    fn exchange(self: &Arc<Self>, request: Option<&mut Request>) -> Result<Exchange> {
        let (serial, outgoing) = self.streams.open(request)?;
        Ok(Exchange { session: self.clone(), serial, outgoing })
    }

    /// How long the session has had no open stream, or `None` while it has one.
    pub(super) fn idle(&self) -> Option<Duration> {
        self.streams.idle()
    }

    pub(super) fn stop_calls(&self, shutdown: Shutdown) {
        match shutdown {
            Shutdown::Graceful => self.client.leave(Duration::from_millis(200)),
            Shutdown::Immediate => {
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
        self.stop_calls(Shutdown::Immediate);
        self.stop_servers();
    }

    pub(super) fn end_in_background(self: &Arc<Self>) {
        let session = self.clone();
        thread::spawn(move || session.end());
    }
}

impl Drop for Exchange {
    /// In stateless MCP, disconnecting cancels the request. In a stateful session, it keeps
    /// running.
    fn drop(&mut self) {
        let unanswered = self.session.streams.close(self.serial);
        if let Some(id) = unanswered.filter(|_| self.session.streams.stateless) {
            let client = self.session.client.clone();
            thread::spawn(move || client.abandon(&id));
        }
    }
}
