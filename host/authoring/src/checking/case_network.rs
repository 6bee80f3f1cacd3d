//! Answers a reader's or a preparer's requests from a case's `http` list.

use std::sync::{Arc, Mutex, PoisonError};

use countersign_components::{Configured, HttpRead, wit};
use countersign_consent::{Refusal, Result};
use countersign_providers::{Service, request_of};

use super::http_reply::Reply;

/// What a provider answered, and how its requests differed from the case's.
pub(super) struct Answered<T> {
    pub(super) result: Result<T>,
    /// Diff lines: `-` for a reply that was not used, and `+` for a request that had none.
    pub(super) requests: Vec<String>,
}

/// Asks a provider a question during which it gets these replies.
pub(super) fn with_replies<T>(
    provider: &Configured,
    replies: &[Reply],
    question: impl FnOnce(Arc<dyn HttpRead>) -> Result<T>,
) -> Answered<T> {
    let service = Service::of(provider);
    let refusal = service.as_ref().err().cloned();
    let traffic = Mutex::new(Traffic { left: replies.to_vec(), unanswered: Vec::new(), refusal });
    let network = Arc::new(Network { service: service.unwrap_or_default(), traffic });
    let result = question(network.clone());
    let Traffic { left, unanswered, refusal } =
        network.traffic.lock().unwrap_or_else(PoisonError::into_inner).clone();
    let unsent = left.iter().map(|reply| format!("- request: {}", reply.request()));
    let unanswered = unanswered.iter().map(|request| format!("+ request: {request}"));
    Answered { result: refusal.map_or(result, Err), requests: unsent.chain(unanswered).collect() }
}

/// As at the gate, a request must lie on the provider's routes.
struct Network {
    service: Service,
    traffic: Mutex<Traffic>,
}

#[derive(Clone)]
struct Traffic {
    /// The replies that are still to be used, and the requests that had none.
    left: Vec<Reply>,
    unanswered: Vec<String>,
    refusal: Option<Refusal>,
}

impl HttpRead for Network {
    fn send(&self, request: wit::Request, body: Vec<u8>) -> Result<wit::Response, String> {
        let Traffic { left: replies, unanswered, refusal } =
            &mut *self.traffic.lock().unwrap_or_else(PoisonError::into_inner);
        let request = self.service.admit_read(request_of(request), &body);
        let request = request.map_err(|why| refusal.get_or_insert(why).to_string())?;
        let Some(index) = replies.iter().position(|reply| reply.answers(&request)) else {
            unanswered.push(request.to_string());
            return Err("the case has no reply for this request".to_owned());
        };
        let Reply { status, headers, body, .. } = replies.remove(index);
        let headers = headers.into_iter().collect();
        Ok(wit::Response { status: status.unwrap_or(200), headers, body: body.into_bytes() })
    }
}
