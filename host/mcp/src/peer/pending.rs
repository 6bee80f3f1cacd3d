//! The requests that a server has not answered, and when to stop waiting for them.
//!
//! Time here is the sum of the ticks so far and not a clock, so a host that was suspended does not
//! blame its servers.

use std::collections::HashMap;
use std::time::Duration;

use countersign_consent::time::Seconds;
use countersign_consent::{Json, Reason, Refusal};
use countersign_gate::OnDelivery;

use super::timeouts::Timeouts;
use crate::message::method_of;

/// A client's id is reused only below this, so that later ids still fit in 32 bits.
const MAX_KEPT_ID: u64 = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// Work that can honestly take a long time.
    Call,
    Handshake,
    /// Some older servers neither answer a request that comes before `initialize` nor exit.
    Probe,
    /// It stays open for as long as its notifications are wanted.
    Subscription,
    Other,
}

/// Output that answers no request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Noise {
    /// A line that is not a message. It is nearly always a log line, but may be all the answer there is.
    Text,
    /// A reply whose id is missing or wrong.
    DamagedReply,
}

pub(super) struct Waiting {
    pub(super) kind: Kind,
    /// The id that the client gave the request. The server may see another.
    pub(super) client_id: Option<Json>,
    pub(super) on_reply: OnDelivery,
    progress_token: Option<Json>,
    /// Since it was sent, or since its last progress.
    idle: Duration,
    /// The worst noise that the server wrote while this request waited, and the time since the last.
    noise: Option<(Noise, Duration)>,
    /// Since the server read it.
    since_read: Duration,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Action {
    Ping(u64),
    GiveUp(u64, Refusal),
    /// Fail every request, and stop the server.
    End(Refusal),
}

#[derive(Default)]
pub(super) struct Pending {
    pub(super) requests: HashMap<u64, Waiting>,
    next_id: u64,
    silence: Duration,
    /// The ping that has been sent since the server last spoke or wrote noise.
    ping: Option<u64>,
    /// How long the next ping has to wait, after one that could not be delivered.
    ping_delay: Duration,
    has_answered_ping_since_noise: bool,
    /// Set once a call has been answered after noise, which shows that noise means nothing here.
    is_noisy: bool,
    has_answered: bool,
    /// Set if a request was cancelled or timed out, and the server has said nothing since. The silence
    /// then goes on counting, so a hung server is found even if the client gives up on each call first.
    is_silent_since_cancel: bool,
    /// Set while the server waits for the client to answer a request of its own.
    pub(super) awaits_client: bool,
}

impl Waiting {
    pub(super) fn new(request: &Json, client_id: Option<Json>, on_reply: OnDelivery) -> Self {
        let kind = match method_of(request).unwrap_or_default() {
            "tools/call" | "resources/read" | "prompts/get" | "tasks/result" => Kind::Call,
            "initialize" => Kind::Handshake,
            "server/discover" => Kind::Probe,
            "subscriptions/listen" => Kind::Subscription,
            _ => Kind::Other,
        };
        let progress_token = request.pointer("/params/_meta/progressToken").cloned();
        let (idle, noise, since_read) = Default::default();
        Self { kind, client_id, on_reply, progress_token, idle, noise, since_read }
    }
}

impl Pending {
    pub(super) fn add(&mut self, waiting: Waiting) -> u64 {
        if !self.needs_ticks() {
            self.silence = Duration::ZERO;
        }
        let id = self.new_id(waiting.client_id.as_ref());
        self.requests.insert(id, waiting);
        id
    }

    /// Ids are small integers, which every server can echo. They only rise, so that a late reply
    /// cannot be taken for that of a newer request. The client's own id is kept if it fits these rules.
    fn new_id(&mut self, wanted: Option<&Json>) -> u64 {
        let wanted = wanted.and_then(|id| id.text().parse().ok());
        let kept = wanted.filter(|id| (self.next_id..MAX_KEPT_ID).contains(id));
        let id = kept.unwrap_or(self.next_id.max(1));
        self.next_id = id + 1;
        id
    }

    pub(super) fn heard(&mut self) {
        (self.silence, self.is_silent_since_cancel, self.awaits_client) =
            (Duration::ZERO, false, false);
        self.ping = None;
    }

    pub(super) fn heard_reply(&mut self, id: Option<u64>) {
        let Some(id) = id.filter(|id| *id < self.next_id) else {
            return self.heard_noise(Noise::DamagedReply);
        };
        self.has_answered_ping_since_noise |= self.ping == Some(id);
        // If the only call that saw the noise is answered, the noise was not its reply.
        let mut after_noise = self.requests.iter().filter(|(_, it)| it.noise.is_some());
        self.is_noisy |=
            after_noise.next().is_some_and(|(only, it)| *only == id && it.kind == Kind::Call)
                && after_noise.next().is_none();
        self.has_answered = true;
        self.heard();
    }

    pub(super) fn heard_progress(&mut self, token: &Json) {
        for waiting in self.requests.values_mut() {
            if waiting.progress_token.as_ref() == Some(token) {
                (waiting.idle, waiting.noise) = (Duration::ZERO, None);
            }
        }
    }

    pub(super) fn heard_noise(&mut self, noise: Noise) {
        if self.is_noisy {
            return;
        }
        (self.ping, self.has_answered_ping_since_noise) = (None, false);
        for waiting in self.requests.values_mut().filter(|it| it.kind != Kind::Subscription) {
            let worst = waiting.noise.map_or(noise, |(earlier, _)| earlier.max(noise));
            waiting.noise = Some((worst, Duration::ZERO));
        }
    }

    /// Notes that a request will get no answer. If it was the ping, another is sent later.
    pub(super) fn note_failure(&mut self, id: u64, limits: &Timeouts) {
        if self.ping.take_if(|ping| *ping == id).is_some() {
            self.ping_delay = limits.ping;
        }
    }

    /// Removes a request that the server has received, and whose answer is no longer wanted.
    pub(super) fn abandon(&mut self, id: u64) -> Option<Waiting> {
        let waiting = self.requests.remove(&id)?;
        self.is_silent_since_cancel |=
            matches!(waiting.kind, Kind::Call | Kind::Handshake | Kind::Other);
        Some(waiting)
    }

    /// The requests that should get an answer.
    pub(super) fn unanswered(&self) -> impl Iterator<Item = u64> {
        self.requests.iter().filter(|(_, it)| it.kind != Kind::Subscription).map(|(id, _)| *id)
    }

    pub(super) fn needs_ticks(&self) -> bool {
        self.is_silent_since_cancel || self.unanswered().next().is_some()
    }

    pub(super) fn tick(&mut self, limits: &Timeouts, has_read_input: bool) -> Vec<Action> {
        if !self.awaits_client {
            self.silence += limits.tick;
        }
        // A cancelled call gets the whole limit too, since the server may be in the middle of a write.
        if self.needs_ticks() && self.silence >= limits.silence {
            return vec![Action::End(hung(limits.silence))];
        }
        let (mut actions, mut wants_ping) = (Vec::new(), self.silence >= limits.ping);
        for (id, waiting) in &mut self.requests {
            waiting.idle += limits.tick;
            waiting.since_read += limits.tick * u32::from(has_read_input);
            let mut is_lost = false;
            if let Some((noise, since)) = &mut waiting.noise {
                *since += limits.tick;
                let limit = match noise {
                    Noise::Text => limits.silence,
                    Noise::DamagedReply => limits.after_damaged_reply,
                };
                wants_ping |= *since >= limits.ping && !self.has_answered_ping_since_noise;
                is_lost = *since >= limit && self.has_answered_ping_since_noise;
            }
            let failure = is_lost.then(nonsense).or_else(|| waiting.lateness(limits));
            actions.extend(failure.map(|refusal| Action::GiveUp(*id, refusal)));
        }
        self.ping_delay = self.ping_delay.saturating_sub(limits.tick);
        if wants_ping && self.has_answered && self.ping.is_none() && self.ping_delay.is_zero() {
            let id = self.new_id(None);
            actions.push(Action::Ping(*self.ping.insert(id)));
        }
        actions
    }
}

impl Waiting {
    fn lateness(&self, limits: &Timeouts) -> Option<Refusal> {
        let (waited, limit) = match self.kind {
            Kind::Subscription => return None,
            Kind::Call => (self.idle, limits.call),
            Kind::Probe if self.since_read >= limits.probe => (self.since_read, limits.probe),
            Kind::Handshake | Kind::Probe => (self.idle, limits.start),
            Kind::Other => (self.idle, limits.request),
        };
        let detail = || format!("the server did not answer in {}", Seconds(limit.as_secs()));
        (waited >= limit).then(|| Reason::UpstreamUnavailable.because(detail()))
    }
}

fn hung(limit: Duration) -> Refusal {
    Reason::UpstreamUnavailable.because(format!(
        "the server has said nothing for {}, so it is taken to have hung. The next call starts it \
         again. If its calls can really take longer, raise COUNTERSIGN_SERVER_TIMEOUT.",
        Seconds(limit.as_secs())
    ))
}

fn nonsense() -> Refusal {
    Reason::UpstreamInvalid
        .because("the server wrote something that is not a reply, and then no reply")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::message::compose;

    /// A server that has shaken hands, and has been sent one request.
    fn sent(method: &str) -> (Pending, u64) {
        let mut pending = Pending { has_answered: true, ..Pending::default() };
        let id = send(&mut pending, method);
        (pending, id)
    }

    fn send(pending: &mut Pending, method: &str) -> u64 {
        let request = compose(method, json!({"_meta": {"progressToken": "p"}}));
        pending.add(Waiting::new(&request, None, Box::new(drop)))
    }

    /// The first failure within this many seconds under the default limits, and the second that it came in.
    fn failure(pending: &mut Pending, seconds: u64, answers_pings: bool) -> Option<(u64, Action)> {
        let limits = Timeouts::new(Duration::from_secs(600));
        for second in 1..=seconds {
            for action in pending.tick(&limits, true) {
                match action {
                    Action::Ping(id) if answers_pings => pending.heard_reply(Some(id)),
                    Action::Ping(_) => {}
                    failure => return Some((second, failure)),
                }
            }
        }
        None
    }

    #[test]
    fn a_silent_server_has_hung_after_ten_minutes_unless_it_waits_for_the_client() {
        let (mut pending, _) = sent("tools/call");
        pending.awaits_client = true;
        assert_eq!(failure(&mut pending, 900, false), None);
        pending.awaits_client = false;
        assert!(matches!(failure(&mut pending, 900, false), Some((600, Action::End(_)))));
    }

    #[test]
    fn a_call_on_a_live_server_gets_an_hour_from_its_last_progress() {
        let (mut pending, _) = sent("tools/call");
        assert_eq!(failure(&mut pending, 3000, true), None);
        pending.heard_progress(&"p".into());
        assert!(matches!(failure(&mut pending, 4000, true), Some((3600, Action::GiveUp(..)))));
    }

    #[test]
    fn a_cancel_neither_shortens_nor_restarts_the_time_that_a_silent_server_gets() {
        for answers_pings in [true, false] {
            let (mut pending, id) = sent("tools/call");
            assert_eq!(failure(&mut pending, 60, answers_pings), None);
            pending.abandon(id);
            let ended = failure(&mut pending, 900, answers_pings);
            assert_eq!(matches!(ended, Some((540, Action::End(_)))), !answers_pings);
            assert_eq!(pending.needs_ticks(), !answers_pings);
        }
    }

    #[test]
    fn a_log_line_does_not_cut_a_call_short() {
        let (mut pending, _) = sent("tools/call");
        pending.heard_noise(Noise::Text);
        assert!(matches!(failure(&mut pending, 900, true), Some((600, Action::GiveUp(..)))));
    }

    #[test]
    fn noise_in_place_of_a_reply_is_named_unless_the_server_is_busy_or_known_to_be_noisy() {
        let (mut pending, _) = sent("tools/call");
        pending.heard_noise(Noise::DamagedReply);
        assert!(matches!(failure(&mut pending, 500, true), Some((30, Action::GiveUp(..)))));

        let (mut pending, id) = sent("tools/call");
        pending.heard_noise(Noise::DamagedReply);
        assert_eq!(failure(&mut pending, 500, false), None);
        pending.heard_reply(Some(id));
        pending.requests.remove(&id);
        send(&mut pending, "tools/call");
        pending.heard_noise(Noise::DamagedReply);
        assert_eq!(failure(&mut pending, 500, true), None);
    }

    #[test]
    fn a_probe_is_waited_for_until_the_server_has_had_time_since_reading_it() {
        let (mut pending, _) = sent("server/discover");
        let limits = Timeouts::new(Duration::from_secs(600));
        pending.has_answered = false;
        assert!((0..60).all(|_| pending.tick(&limits, false).is_empty()));
        assert!(matches!(failure(&mut pending, 60, false), Some((15, Action::GiveUp(..)))));
    }

    #[test]
    fn a_subscription_alone_is_not_watched() {
        assert!(!sent("subscriptions/listen").0.needs_ticks());
    }
}
