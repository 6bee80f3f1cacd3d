//! What `wrap` and `mcp` have in common: a gate, and the way that a client's call is handed to it.

use std::sync::Arc;

use countersign_consent::Reply;
use countersign_consent::ids::ApprovalId;
use countersign_consent::time::Seconds;
use countersign_gate::server::Server;
use countersign_gate::{Call, Caller, Gate, Outcome, Upstream};

use crate::client::PendingRequest;
use crate::forward::ForwardedRequest;
use crate::launcher::Launcher;
use crate::peer::ChildLauncher;

pub struct Edge {
    pub gate: Arc<Gate>,
    /// How long to hold a call for a person. None for the `hold` setting.
    pub hold: Option<Seconds>,
    pub launcher: Arc<dyn Launcher>,
}

impl Edge {
    /// An edge whose servers are this process's children.
    pub(crate) fn new(gate: Arc<Gate>, hold: Option<Seconds>) -> Self {
        Self { gate, hold, launcher: Arc::new(ChildLauncher) }
    }

    /// Hands the call to the gate. The client is answered whenever its outcome comes. `forwarded` is
    /// none for a provider.
    pub(crate) fn start_call(
        &self,
        server: &Server,
        forwarded: Option<ForwardedRequest>,
        call: Call,
        pending: &Arc<PendingRequest>,
        reply_to: impl FnOnce(Outcome) -> Reply + Send + 'static,
    ) {
        let upstream = forwarded.as_ref().map(|forwarded| forwarded as &dyn Upstream);
        let caller =
            Caller { hold: self.hold, deadline: None, interruption: &|| pending.interruption() };
        let waiting = pending.clone();
        let done = move |outcome| waiting.answer(&reply_to(outcome));
        let while_held = |approval: &ApprovalId| pending.report_held(approval);
        let call = call.sent_by(pending.client_name.clone());
        self.gate.start(server, upstream, call, &caller, &while_held, Box::new(done));
    }
}
