//! `bridge`: a client's stdio, carried to a `serve`. It decides nothing, and reads no state.

use std::collections::BTreeMap;
use std::sync::Arc;

use countersign_consent::remote::Remote;
use countersign_consent::{Delivery, Json, Reason, Result, ensure};
use countersign_disk::io_refusal;
use countersign_gate::Outcome;

use crate::client::{Client, PendingRequest, Service};
use crate::message::Request;
use crate::peer::{Endpoint, Listener, Location, Process, Starter};
use crate::relay::Relay;
use crate::{Address, answer, stdio};

/// Serves on standard input and output, until the client leaves. `server` picks one server's endpoint.
pub fn bridge(address: Address, server: Option<&str>, token: &str) -> Result<()> {
    let is_token = !token.is_empty() && token.chars().all(|c| c.is_ascii_graphic());
    ensure!(
        is_token,
        Reason::TokenInvalid,
        "set COUNTERSIGN_TOKEN to what `countersign token add` printed."
    );
    let url = address.url() + &server.map(|name| format!("/{name}")).unwrap_or_default();
    let headers = BTreeMap::from([("authorization".to_owned(), format!("Bearer {token}"))]);
    let remote = Remote { url, headers, ..Remote::default() };
    let endpoint = Endpoint { remote, serve: Some(address), account: None };

    let client = stdio::client();
    let relay = Relay::new(Starter::unnamed(), Arc::new(ClientSink(client.clone())));
    let bridge = Bridge { relay, location: Location::Remote(endpoint) };
    stdio::serve(&client, Arc::new(bridge)).map_err(|error| io_refusal("cannot serve", &error))
}

struct Bridge {
    relay: Relay,
    location: Location,
}

impl Service for Bridge {
    fn request(self: Arc<Self>, request: Request, pending: Arc<PendingRequest>) {
        let connect = || self.relay.peer.running_at(self.location.clone());
        if request.method != "tools/call" {
            return self.relay.pass_on(request, &pending, connect);
        }
        let waiting = pending.clone();
        // The bridge cannot tell a read from a write, so it takes every call for a write.
        let finish = move |delivery| {
            waiting.answer(&answer::to_tool_call(Outcome::of_write(delivery), waiting.stateless));
        };
        match connect() {
            Ok(process) => pending.forward(&process, request.body, Box::new(finish)),
            Err(refusal) => finish(Delivery::NotSent(refusal)),
        }
    }

    fn notification(&self, method: &str, body: Json) {
        self.relay.notify(method, body);
    }

    fn response(&self, _: &Json, body: &Json) {
        self.relay.write(body);
    }

    fn stop_servers(&self) {
        self.relay.peer.stop();
    }

    fn shut_down(&self) {
        self.stop_servers();
    }
}

struct ClientSink(Arc<Client>);

impl Listener for ClientSink {
    fn notification(&self, _: &Process, _: &str, line: &str) {
        self.0.send(line.to_owned());
    }

    fn request(&self, _: &Process, _: Json, _: &str, line: &str) {
        self.0.send(line.to_owned());
    }
}
