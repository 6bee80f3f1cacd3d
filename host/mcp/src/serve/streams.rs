//! Sorting what a service says, as if onto one pipe, into the HTTP responses that are open.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use countersign_consent::{Json, Reason, Refusal, Reply, ensure};
use parking_lot::Mutex;
use tokio::sync::mpsc::{self, Receiver, Sender};

use super::agents::unknown_session;
use crate::http::{Mirrors, on_one_line};
use crate::message::{self, INVALID_REQUEST, Request};
use crate::peer::Envelope;

/// How many messages wait for a client that is not reading. An answer always has room.
const BACKLOG: usize = 256;
const PROGRESS: &str = "progressToken";
const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";
const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";

pub(super) enum Said {
    Aside(String),
    /// The response, with its code if it is an error.
    Answer(String, Option<i32>),
}

pub(super) struct Streams {
    /// Stateless requests may come from many clients, which all count from 1. So each is given an id, and
    /// a progress token, of its own.
    pub(super) stateless: bool,
    pub(super) mirrors: Mirrors,
    /// None once the lane has ended.
    table: Mutex<Option<Table>>,
}

struct Table {
    /// Oldest first.
    open: Vec<Stream>,
    opened: u64,
    /// What was said while there was no stream to say it on.
    unheard: VecDeque<String>,
    last_closed: Instant,
}

struct Stream {
    serial: u64,
    sender: Sender<Said>,
    /// None for the stream that belongs to no request.
    asked: Option<Asked>,
}

struct Asked {
    method: String,
    id: Alias,
    progress: Option<Alias>,
    wants_logs: bool,
}

struct Alias {
    for_client: Json,
    for_service: Json,
}

impl Streams {
    pub(super) fn new(stateless: bool) -> Self {
        let (open, unheard) = Default::default();
        let table = Table { open, opened: 0, unheard, last_closed: Instant::now() };
        Self { stateless, mirrors: Mirrors::default(), table: Mutex::new(Some(table)) }
    }

    /// Opens the stream of a request, or else one that takes the place of the last that had none.
    pub(super) fn open(
        &self,
        request: Option<&mut Request>,
    ) -> Result<(u64, Receiver<Said>), Refusal> {
        let mut table = self.table.lock();
        let table = table.as_mut().ok_or_else(unknown_session)?;
        table.opened += 1;
        let (serial, (sender, receiver)) = (table.opened, mpsc::channel(BACKLOG + 1));
        let stream = Stream { serial, sender, asked: request.map(|r| self.asked(r, serial)) };
        if let Some(Asked { id, .. }) = &stream.asked {
            let is_free = !table.open.iter().any(|open| open.answers(&id.for_service));
            ensure!(is_free, Reason::MessageInvalid, "that id is still in use");
        } else {
            table.open.retain(|open| open.asked.is_some());
            table.unheard.drain(..).for_each(|message| stream.say(message));
        }
        table.open.push(stream);
        Ok((serial, receiver))
    }

    fn asked(&self, request: &mut Request, serial: u64) -> Asked {
        let alias = |slot: &mut Json| {
            let for_client = slot.clone();
            if self.stateless {
                *slot = Json::Number(serial.to_string());
            }
            Alias { for_client, for_service: slot.clone() }
        };
        let id = alias(&mut request.id);
        request.body.set("id", request.id.clone());
        let has_level = request.param("_meta").is_some_and(|meta| meta.get(LOG_LEVEL).is_some());
        let progress =
            request.param_mut("_meta").and_then(|meta| meta.get_mut(PROGRESS)).map(alias);
        let wants_logs = has_level || !self.stateless;
        Asked { method: request.method.clone(), id, progress, wants_logs }
    }

    /// Returns the service's id for its request, if that was still unanswered.
    pub(super) fn close(&self, serial: u64) -> Option<Json> {
        Some(self.take(|stream| stream.serial == serial)?.asked?.id.for_service)
    }

    pub(super) fn close_request(&self, id: &Json) {
        self.take(|stream| stream.answers(id));
    }

    pub(super) fn close_all(&self) {
        self.table.lock().take();
    }

    pub(super) fn idle(&self) -> Option<Duration> {
        let table = self.table.lock();
        table
            .as_ref()
            .filter(|table| table.open.is_empty())
            .map(|table| table.last_closed.elapsed())
    }

    fn take(&self, wanted: impl Fn(&Stream) -> bool) -> Option<Stream> {
        let mut table = self.table.lock();
        let table = table.as_mut()?;
        table.last_closed = Instant::now();
        let index = table.open.iter().position(wanted)?;
        Some(table.open.remove(index))
    }

    pub(super) fn route(&self, message: &str) {
        match serde_json::from_str(message) {
            Ok(Envelope { method: Some(method), .. }) => self.pass_aside(&method, message),
            Ok(Envelope { id: Some(id), error: Some(error), .. }) => {
                self.answer(&id, Reply::Error(on_one_line(error.get())));
            }
            Ok(Envelope { id: Some(id), result: Some(result), .. }) => {
                self.answer(&id, Reply::Result(on_one_line(result.get())));
            }
            _ => {}
        }
    }

    fn answer(&self, id: &Json, mut reply: Reply) {
        let stream = self.take(|stream| stream.answers(id));
        let Some(Stream { sender, asked: Some(Asked { method, id, .. }), .. }) = stream else {
            return;
        };
        let code = match &mut reply {
            Reply::Error(error) => {
                let code = Json::parse(error).ok().and_then(|e| e.get("code")?.text().parse().ok());
                code.or(Some(INVALID_REQUEST))
            }
            Reply::Result(text) => {
                if method == "subscriptions/listen"
                    && let Ok(mut result) = Json::parse(text)
                    && let Some(slot) = subscription_of(&mut result)
                {
                    *slot = id.for_client.clone();
                    *text = result.text();
                }
                None
            }
        };
        let response = message::response(&id.for_client, &reply);
        if method == "tools/list" && self.stateless {
            self.mirrors.learn(&response);
        }
        let _ = sender.try_send(Said::Answer(response, code));
    }

    /// A notification or a request goes to the request that it names. A pipe does not say which one any
    /// other is about, so it goes to the newest that it could be about.
    fn pass_aside(&self, method: &str, message: &str) {
        let Ok(mut message) = Json::parse(message) else { return };
        let mut table = self.table.lock();
        let Some(Table { open, unheard, .. }) = table.as_mut() else { return };
        let mut requests = open.iter().rev().filter_map(|s| Some((s, s.asked.as_ref()?)));

        let is_progress = method == "notifications/progress";
        let named = message.get_mut("params").and_then(|params| {
            if is_progress { params.get_mut(PROGRESS) } else { subscription_of(params) }
        });
        if let Some(slot) = named {
            let owner = requests.find_map(|(stream, asked)| {
                let alias = if is_progress { asked.progress.as_ref()? } else { &asked.id };
                (alias.for_service == *slot).then_some((stream, alias))
            });
            if let Some((stream, alias)) = owner {
                *slot = alias.for_client.clone();
                return stream.say(message.text());
            }
        }

        let is_news = method.ends_with("/list_changed") || method.ends_with("/updated");
        let may_own = |asked: &Asked| match method {
            "notifications/message" => asked.wants_logs,
            _ => !(self.stateless || is_news || is_progress),
        };
        let requests = open.iter().filter(|stream| stream.asked.as_ref().is_some_and(may_own));
        let is_call =
            |stream: &&Stream| stream.asked.as_ref().is_some_and(|a| a.method == "tools/call");
        match requests.max_by_key(is_call).or(open.iter().find(|stream| stream.asked.is_none())) {
            Some(stream) => stream.say(message.text()),
            None if !self.stateless && unheard.len() < BACKLOG => unheard.push_back(message.text()),
            None => {}
        }
    }
}

fn subscription_of(params: &mut Json) -> Option<&mut Json> {
    params.get_mut("_meta")?.get_mut(SUBSCRIPTION)
}

impl Stream {
    fn answers(&self, id: &Json) -> bool {
        self.asked.as_ref().is_some_and(|asked| asked.id.for_service == *id)
    }

    fn say(&self, message: String) {
        if self.sender.capacity() > 1 {
            let _ = self.sender.try_send(Said::Aside(message));
        }
    }
}
