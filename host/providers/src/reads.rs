//! A reader's HTTP: held to the routes, tried again while the service is busy, and bounded as a whole.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use countersign_components::HttpRead;
use countersign_components::wit::{self, Response};
use countersign_consent::route::{Method, Request};
use countersign_consent::text::excerpt;
use countersign_consent::{Reason, Refusal, Result, ensure};
use parking_lot::Mutex;

use crate::client::{ServiceClient, header_of, relocated, unavailable};
use crate::credential::Credential;
use crate::service::{Service, request_of};
use crate::transport::{Purpose, TransportError, wait_before_retry};

const MAX_REQUESTS: u32 = 200;
const MAX_REDIRECTS: usize = 3;
const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// How long all of a call's requests may take, and how often each is tried.
#[derive(Clone, Copy)]
pub(crate) struct ReadLimits {
    time: Duration,
    tries: u32,
    purpose: Purpose,
}

impl ReadLimits {
    /// For a read that an agent has called, or that prepares its write.
    pub(crate) const READ: Self =
        Self { time: Duration::from_secs(120), tries: 4, purpose: Purpose::Read };
    /// For the names of resources, which a person is waiting to see.
    pub(crate) const LABELS: Self =
        Self { time: Duration::from_secs(3), tries: 1, purpose: Purpose::Label };
}

pub(crate) struct Reads(Mutex<State>);

struct State {
    service: Arc<Service>,
    client: ServiceClient,
    tries: u32,
    purpose: Purpose,
    requests: u32,
    refusal: Option<Refusal>,
}

impl Reads {
    pub(crate) fn new(
        service: Arc<Service>,
        credential: Option<Credential>,
        ReadLimits { time, tries, purpose }: ReadLimits,
    ) -> Arc<Self> {
        let client = ServiceClient { credential, deadline: Instant::now() + time };
        Arc::new(Self(Mutex::new(State {
            service,
            client,
            tries,
            purpose,
            requests: 0,
            refusal: None,
        })))
    }

    /// The reader's answer, unless the host has refused it something: a reader can neither hide that
    /// nor rename it.
    pub(crate) fn unless_refused<T>(&self, answer: Result<T>) -> Result<T> {
        self.0.lock().refusal.take().map_or(answer, Err)
    }
}

impl HttpRead for Reads {
    fn send(&self, request: wit::Request, body: Vec<u8>) -> Result<Response, String> {
        let mut state = self.0.lock();
        let reply = match state.refusal.clone() {
            Some(refusal) => Err(refusal),
            None => state.follow(request_of(request), &body),
        };
        reply.map_err(|refusal| state.refusal.insert(refusal).to_string())
    }
}

impl State {
    /// Sends a request and follows its redirects, each of which must lie on the routes too.
    fn follow(&mut self, mut request: Request, mut body: &[u8]) -> Result<Response> {
        for _ in 0..=MAX_REDIRECTS {
            request = self.service.admit_read(request, body)?;
            if let (Some(credential), Ok(route)) =
                (&self.client.credential, request.route(&self.service.routes))
            {
                credential.check_scopes(route)?;
            }
            let reply = self.send_with_retries(&request, body)?;
            let is_redirect = matches!(reply.status, 301..=303 | 307 | 308);
            let Some(location) = header_of(&reply, "location").filter(|_| is_redirect) else {
                return Ok(reply);
            };
            request = relocated(request, location)?;
            if reply.status < 307 {
                (request.method, body) = (Method::Get, &[]);
            }
        }
        Err(unavailable(format!("redirected more than {MAX_REDIRECTS} times")))
    }

    fn send_with_retries(&mut self, request: &Request, body: &[u8]) -> Result<Response> {
        let (mut tried, mut renewed) = (0, false);
        loop {
            self.requests += 1;
            ensure!(
                self.requests <= MAX_REQUESTS,
                Reason::PluginFailed,
                format!("the provider passed the limit of {MAX_REQUESTS} requests a call")
            );
            let reply = self.client.send(request, body.to_vec(), self.purpose)?;
            let (trouble, asked) = match (reply, &mut self.client.credential) {
                (Ok(Response { status: 401, .. }), Some(credential)) => {
                    if std::mem::replace(&mut renewed, true) {
                        return Err(credential.sign_in_needed());
                    }
                    credential.renew(self.client.deadline)?;
                    continue;
                }
                (Ok(reply), _) if is_busy(&reply) => {
                    (describe_failure(&reply), retry_after(&reply))
                }
                (Ok(reply), _) => return Ok(reply),
                (Err(error @ TransportError::TooLarge), _) => {
                    return Err(Reason::ResultTooLarge.because(unavailable(error).detail));
                }
                (Err(error), _) => (error.to_string(), None),
            };
            let jitter = Duration::from_millis((countersign_ledger::random::<1>()[0] / 4).into());
            let wait = asked.unwrap_or(FIRST_WAIT * (1 << tried) + jitter);
            tried += 1;
            if tried >= self.tries
                || wait > LONGEST_WAIT
                || Instant::now() + wait > self.client.deadline
            {
                let when = asked.filter(|wait| !wait.is_zero());
                let when =
                    when.map_or("later".to_owned(), |wait| format!("in {} s", wait.as_secs()));
                return Err(unavailable(format!("{trouble}. Try again {when}.")));
            }
            wait_before_retry(wait);
        }
    }
}

/// Some services say "slow down" with a 403, which otherwise means "no".
fn is_busy(reply: &Response) -> bool {
    let names_a_rate_limit = || {
        let start = reply.body.iter().take(4096).filter(|byte| byte.is_ascii_alphabetic());
        start
            .map(|byte| char::from(byte.to_ascii_lowercase()))
            .collect::<String>()
            .contains("ratelimit")
    };
    match reply.status {
        403 => header_of(reply, "retry-after").is_some() || names_a_rate_limit(),
        status => status == 429 || status >= 500,
    }
}

fn describe_failure(reply: &Response) -> String {
    match String::from_utf8_lossy(&reply.body).split_whitespace().collect::<Vec<_>>().join(" ") {
        text if text.is_empty() => format!("answered {}", reply.status),
        text => format!("answered {} ({})", reply.status, excerpt(&text, 300)),
    }
}

/// `Retry-After` holds either a number of seconds or a date.
fn retry_after(reply: &Response) -> Option<Duration> {
    let value = header_of(reply, "retry-after")?.trim();
    let until = |date: SystemTime| date.duration_since(SystemTime::now()).unwrap_or_default();
    value.parse().map(Duration::from_secs).ok().or(httpdate::parse_http_date(value).ok().map(until))
}
