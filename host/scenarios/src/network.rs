//! The network of a scenario: recorded replies, and a check of each request against them.

use countersign_consent::route::{Method, Request};
use countersign_consent::text::{count, excerpt};
use countersign_consent::{Json, Reason, Result};
use countersign_disk::text_file::read_bytes;
use countersign_providers::transport::{Purpose, Response, Transport, TransportError};
use parking_lot::Mutex;
use toml::Spanned;

use crate::format::{Answer, Recording};
use crate::scenario::Scenario;

/// The most that the host takes from a real service.
const MAX_REPLY_BYTES: usize = 32 << 20;
const MAX_SHOWN_CHARS: usize = 2000;

pub(crate) struct Network(Mutex<State>);

#[derive(Default)]
struct State {
    /// The file's `[[http]]`.
    shared: Vec<Recorded>,
    of_step: Vec<Recorded>,
    traffic: Traffic,
}

/// What a step sent.
#[derive(Default)]
pub(crate) struct Traffic {
    /// Each request, and what it got.
    pub(crate) requests: Vec<String>,
    /// The requests that had no reply or were not as recorded.
    pub(crate) differences: Vec<String>,
    /// The step's replies that no request used.
    pub(crate) unused: Vec<String>,
}

struct Recorded {
    recording: Recording,
    request: Request,
    answer: Answer,
    /// How reports name it: `GET URL (FILE:LINE)`.
    name: String,
    uses: usize,
}

impl Network {
    pub(crate) fn new(scenario: &Scenario) -> Result<Self> {
        let shared = Recorded::all(scenario, &scenario.file.http)?;
        Ok(Self(Mutex::new(State { shared, ..State::default() })))
    }

    pub(crate) fn begin_step(
        &self,
        scenario: &Scenario,
        http: &[Spanned<Recording>],
    ) -> Result<()> {
        self.0.lock().of_step = Recorded::all(scenario, http)?;
        Ok(())
    }

    pub(crate) fn end_step(&self) -> Traffic {
        let mut state = self.0.lock();
        let unused = state.of_step.drain(..).filter(Recorded::has_uses_left);
        let unused = unused.map(|it| it.not_used()).collect();
        Traffic { unused, ..std::mem::take(&mut state.traffic) }
    }

    /// The file's `[[http]]` that no step has used.
    pub(crate) fn never_used(&self) -> Vec<String> {
        self.0.lock().shared.iter().filter(|it| it.uses == 0).map(Recorded::not_used).collect()
    }
}

impl Transport for Network {
    fn exchange(
        &self,
        request: &Request,
        body: &[u8],
        purpose: Purpose,
    ) -> Result<Response, TransportError> {
        let mut state = self.0.lock();
        let answer = match purpose {
            Purpose::Label => most_specific(&mut state.shared, request).map(Recorded::take_answer),
            _ => state.answer(request, body),
        };
        match answer {
            Some(Answer::Reply { status, headers, body }) => Ok(Response { status, headers, body }),
            Some(Answer::Lost) => Err(TransportError::Lost("the scenario lost it".into())),
            Some(Answer::Unreachable) => {
                Err(TransportError::NotSent("the scenario says so".into()))
            }
            None => Err(TransportError::NotSent("the scenario has no reply for it".into())),
        }
    }
}

/// The matching shared reply with the most query parameters, so that one for `?page=2` is not hidden by
/// one for any page.
fn most_specific<'a>(shared: &'a mut [Recorded], request: &Request) -> Option<&'a mut Recorded> {
    let matching = shared.iter_mut().filter(|it| it.is_for(request));
    matching.min_by_key(|it| std::cmp::Reverse(it.request.query.len()))
}

impl State {
    fn answer(&mut self, request: &Request, body: &[u8]) -> Option<Answer> {
        let (Self { shared, of_step, traffic }, text) = (self, String::from_utf8_lossy(body));
        let is_write = |it: &Request| it.method != Method::Get;
        let position = of_step.iter().position(|it| it.has_uses_left() && it.is_for(request));
        let mut earlier = of_step.iter().take(position.filter(|_| is_write(request)).unwrap_or(0));
        if let Some(skipped) = earlier.find(|it| it.uses == 0 && is_write(&it.request)) {
            traffic.differences.push(format!("{request} was sent before {}", skipped.name));
        }
        let is_repeat = of_step.iter().any(|it| it.is_for(request));
        let own = position.and_then(|position| of_step.get_mut(position));
        let Some(recorded) = own.or_else(|| most_specific(shared, request)) else {
            let what =
                if is_repeat { "was sent more often than it is recorded" } else { "has no reply" };
            let line = format!("{request} {what}. Add a `[[step.http]]` if it should be sent.");
            // The host retries a failed read, so report each missing reply only once.
            if !traffic.differences.contains(&line) {
                traffic.differences.push(line);
                traffic.differences.extend((!text.is_empty()).then(|| found(&text)));
            }
            return None;
        };
        traffic.differences.extend(recorded.differences(request, &text));
        let got = match &recorded.answer {
            Answer::Reply { status, .. } => status.to_string(),
            Answer::Lost => "lost".to_owned(),
            Answer::Unreachable => "unreachable".to_owned(),
        };
        let line = format!("{request} ({got}) {}", excerpt(&text, MAX_SHOWN_CHARS));
        traffic.requests.push(line.trim_end().to_owned());
        Some(recorded.take_answer())
    }
}

impl Recorded {
    fn all(scenario: &Scenario, recordings: &[Spanned<Recording>]) -> Result<Vec<Self>> {
        let load = |spanned: &Spanned<Recording>| {
            let recording = spanned.get_ref().clone();
            let read = |file: &String| {
                read_bytes(&scenario.beside(file), MAX_REPLY_BYTES, Reason::ConfigInvalid)
            };
            let answer = recording.answer(recording.body_file.as_ref().map(read).transpose()?);
            let request = recording.request();
            let name = format!("{request} ({})", scenario.place(spanned));
            Ok(Self { recording, request, answer, name, uses: 0 })
        };
        recordings.iter().map(load).collect()
    }

    fn is_for(&self, sent: &Request) -> bool {
        let Request { method, url, query, .. } = &self.request;
        (*method, url) == (sent.method, &sent.url) && query.iter().all(|it| sent.query.contains(it))
    }

    fn has_uses_left(&self) -> bool {
        self.uses < self.recording.times.unwrap_or(1)
    }

    fn take_answer(&mut self) -> Answer {
        self.uses += 1;
        self.answer.clone()
    }

    fn not_used(&self) -> String {
        match (self.uses, self.recording.times) {
            (uses @ 1.., Some(times)) => {
                format!("{} was sent {}, and not {times}", self.name, count(uses, "time"))
            }
            _ => format!("{} was not sent", self.name),
        }
    }

    fn differences(&self, sent: &Request, body: &str) -> Vec<String> {
        let Recording { request_body, request_json, request_headers, .. } = &self.recording;
        let mut lines = Vec::new();
        let mut differs = |what: &str, wanted: String, got: &str| {
            lines.extend([
                format!("{} had {what}:", self.name),
                format!("  - {wanted}"),
                found(got),
            ]);
        };
        if let Some(wanted) = request_json.as_ref().map(|json| json.0.canonical()) {
            let got = Json::parse(body).map_or_else(|_| body.to_owned(), |json| json.canonical());
            if got != wanted {
                differs("another body", wanted, &got);
            }
        }
        for part in request_body.0.iter().filter(|part| !body.contains(*part)) {
            differs("another body", format!("text with {part:?}"), body);
        }
        for (name, wanted) in request_headers {
            let got = sent.headers.iter().find(|(given, _)| given.eq_ignore_ascii_case(name));
            if got.is_none_or(|(_, value)| *value != wanted.0) {
                let got = got.map(|(_, value)| format!("{name}: {value}")).unwrap_or_default();
                differs("other headers", format!("{name}: {}", wanted.0), &got);
            }
        }
        lines
    }
}

fn found(text: &str) -> String {
    format!(
        "  + {}",
        if text.is_empty() { "(nothing)".into() } else { excerpt(text, MAX_SHOWN_CHARS) }
    )
}
