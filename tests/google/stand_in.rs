//! Google, on loopback. A test fails at its end if any request broke the discovery documents.

mod account;

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};

use super::discovery::DISCOVERY;
use super::fields::Fields;
use super::sign_in::Issuer;
use crate::support::service::{Answer, Asked, Service};
use account::{Account, File, Reply};

pub struct Google {
    service: Service,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    pub issuer: Issuer,
    /// The requests to the three services.
    pub sent: Vec<Asked>,
    /// Given in turn, in place of the next answers of the three services.
    pub script: VecDeque<Answer>,
    accounts: BTreeMap<&'static str, Account>,
    /// The requests that have opened a resumable upload. The position of each is its `upload_id`.
    uploads: Vec<Asked>,
    faults: Vec<String>,
}

/// A request's JSON, and the type and bytes of what it uploads.
pub struct Body {
    json: Value,
    media: Option<(String, Vec<u8>)>,
}

/// An error in Google's form.
pub fn error(status: u16, reason: &str, message: &str) -> Answer {
    let errors = [json!({"reason": reason, "message": message})];
    Answer::json(status, json!({"error": {"code": status, "message": message, "errors": errors}}))
}

impl Google {
    pub fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let service = Service::start(move |asked| {
            let mut state = shared.lock().unwrap();
            state.answer(asked).unwrap_or_else(|fault| {
                state.faults.push(format!("{} {}: {fault}", asked.method, asked.target));
                error(400, "badRequest", &fault)
            })
        });
        Self { service, state }
    }

    pub fn origin(&self) -> String {
        self.service.origin()
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn file(&self, person: &'static str, id: &str) -> File {
        self.state().account(person).files[id].clone()
    }

    pub fn writes(&self) -> usize {
        self.state().sent.iter().filter(|asked| asked.method != "GET").count()
    }
}

impl Drop for Google {
    fn drop(&mut self) {
        let faults = self.state().faults.join("\n");
        assert!(faults.is_empty() || std::thread::panicking(), "Google would refuse:\n{faults}");
    }
}

impl State {
    pub fn account(&mut self, person: &'static str) -> &mut Account {
        self.accounts.entry(person).or_insert_with(|| Account::new(person))
    }

    fn answer(&mut self, asked: &Asked) -> Result<Answer, String> {
        match (asked.method.as_str(), asked.path.as_str()) {
            ("GET", "/o/oauth2/v2/auth") => return self.issuer.authorize(asked),
            ("POST", "/token") => return self.issuer.token(asked),
            _ => self.sent.push(asked.clone()),
        }
        let Some(consent) = self.issuer.bearer(asked) else {
            return Ok(error(401, "authError", "Invalid Credentials"));
        };
        let person = consent.person;
        if let Some(id) = asked.query.get("upload_id") {
            return self.finish_upload(person, id, asked);
        }
        let body = Body::of(asked).ok_or("the body is malformed")?;
        if let Some(discovery) = DISCOVERY.as_ref() {
            discovery.check(&asked.method, &asked.target, &body.json, &consent.scopes)?;
        }
        if let Some(scripted) = self.script.pop_front() {
            return Ok(scripted);
        }
        match asked.query.get("uploadType").map(String::as_str) {
            Some("multipart") if asked.body.len() > 5_000_000 => Err("it is over 5 MB".into()),
            Some("resumable") => {
                let (host, id) = (asked.header("host"), self.uploads.len());
                let location = format!("http://{host}{}&upload_id={id}", asked.target);
                self.uploads.push(asked.clone());
                Ok(Answer::new(200, "").header("location", &location))
            }
            _ => Ok(self.serve(person, asked, body)),
        }
    }

    /// The second request of a resumable upload, which brings the content.
    fn finish_upload(
        &mut self,
        person: &'static str,
        id: &str,
        put: &Asked,
    ) -> Result<Answer, String> {
        let first = id.parse().ok().and_then(|id: usize| self.uploads.get(id)).cloned();
        let first = first.filter(|_| put.method == "PUT").ok_or("there is no such upload")?;
        let media = Some((first.header("x-upload-content-type").to_owned(), put.body.clone()));
        Ok(self.serve(person, &first, Body { json: first.json(), media }))
    }

    fn serve(&mut self, person: &'static str, asked: &Asked, body: Body) -> Answer {
        let fields = asked.query.get("fields").map(|text| Fields::parse(text)).unwrap_or_default();
        match self.account(person).serve(asked, body) {
            Some(Reply::Json(value)) => Answer::json(200, fields.select(&value)),
            Some(Reply::Bytes(bytes)) => Answer::new(200, bytes),
            Some(Reply::Nothing) => Answer::new(204, ""),
            None => error(404, "notFound", "Requested entity was not found."),
        }
    }
}

impl Body {
    fn of(asked: &Asked) -> Option<Self> {
        let kind = asked.header("content-type");
        let Some(boundary) = kind.strip_prefix("multipart/related; boundary=") else {
            let is_sound = asked.body.is_empty() || kind.starts_with("application/json");
            return is_sound.then(|| Self { json: asked.json(), media: None });
        };
        let rest = asked.body.strip_prefix(format!("--{boundary}\r\n").as_bytes())?;
        let rest = rest.strip_suffix(format!("\r\n--{boundary}--\r\n").as_bytes())?;
        let (first, second) = split(rest, &format!("\r\n--{boundary}\r\n"))?;
        let (json, (head, bytes)) = (split(first, "\r\n\r\n")?.1, split(second, "\r\n\r\n")?);
        let kind = str::from_utf8(head).ok()?.strip_prefix("Content-Type: ")?;
        let media = Some((kind.to_owned(), bytes.to_vec()));
        Some(Self { json: serde_json::from_slice(json).ok()?, media })
    }
}

fn split<'a>(bytes: &'a [u8], mark: &str) -> Option<(&'a [u8], &'a [u8])> {
    let at = bytes.windows(mark.len()).position(|window| window == mark.as_bytes())?;
    Some((&bytes[..at], &bytes[at + mark.len()..]))
}
