//! `bridge`: a client's stdio, carried to a `serve`. It decides nothing, and reads no state.

use std::collections::BTreeMap;
use std::sync::Arc;

use countersign_consent::snapshot::Remote;
use countersign_consent::{Delivery, Json, Reason, Result, ensure};
use countersign_disk::io_refusal;
use countersign_gate::Outcome;

use crate::client::{Client, PendingRequest, Service};
use crate::conduit::UpstreamConnection;
use crate::message::Request;
use crate::peer::{Endpoint, Listener, Process, Way};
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
    let endpoint = Endpoint { remote, serve: Some(address) };

    let client = stdio::client();
    let way = Way::Remote(Box::new(move || Ok(endpoint.clone())));
    let bridge = Bridge(UpstreamConnection::new(way, Arc::new(ClientSink(client.clone()))));
    stdio::serve(&client, Arc::new(bridge)).map_err(|error| io_refusal("cannot serve", &error))
}

struct Bridge(UpstreamConnection);

impl Service for Bridge {
    fn request(self: Arc<Self>, request: Request, flight: Arc<PendingRequest>) {
        if request.method != "tools/call" {
            return self.0.relay(request, &flight);
        }
        let waiting = flight.clone();
        let finish = move |delivery| {
            let outcome = match delivery {
                Delivery::Answered(reply) => Outcome::Ran(reply),
                Delivery::NotSent(refusal) => Outcome::Refused(refusal),
                // From here a read cannot be told from a write.
                Delivery::Lost(refusal) => Outcome::Unknown(refusal),
            };
            waiting.answer(&answer::to_tool_call(outcome, waiting.stateless));
        };
        let sent = self.0.peer.running().and_then(|process| {
            flight.forward(&process, Some(&request.id), request.body, finish.clone())
        });
        if let Err(refusal) = sent {
            finish(Delivery::NotSent(refusal));
        }
    }

    fn notification(&self, method: &str, body: Json) {
        self.0.notify(method, body);
    }

    fn response(&self, _: &Json, body: &Json) {
        self.0.write(body);
    }

    fn stop_servers(&self) {
        self.0.peer.stop();
    }

    fn shut_down(&self) {
        self.stop_servers();
    }
}

struct ClientSink(Arc<Client>);

impl Listener for ClientSink {
    fn notification(&self, _: &str, line: &str) {
        self.0.send(line.to_owned());
    }

    fn request(&self, _: &Process, _: Json, _: &str, line: &str) {
        self.0.send(line.to_owned());
    }
}
