//! A recorded reply, and the request that it is for.

use std::collections::BTreeMap;

use countersign_consent::route::{Method, Request};
use serde::Deserialize;
use url::{Position, Url};

use super::values::{JsonValue, Parts, Scalar};

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Recording {
    method: Option<Method>,
    url: Address,
    #[serde(default)]
    query: BTreeMap<String, Scalar>,
    #[serde(default)]
    pub(crate) request_body: Parts,
    pub(crate) request_json: Option<JsonValue>,
    #[serde(default)]
    pub(crate) request_headers: BTreeMap<String, Scalar>,
    status: Option<u16>,
    #[serde(default)]
    headers: BTreeMap<String, Scalar>,
    body: Option<String>,
    json: Option<JsonValue>,
    pub(crate) body_file: Option<String>,
    #[serde(default)]
    lost: bool,
    #[serde(default)]
    unreachable: bool,
    pub(crate) times: Option<usize>,
}

#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
struct Address(Url);

impl TryFrom<String> for Address {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let url = Url::parse(&text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.map(Self).ok_or("expected a whole URL, such as https://desk.example/v1/tickets")
    }
}

#[derive(Clone)]
pub(crate) enum Answer {
    Reply { status: u16, headers: Vec<(String, String)>, body: Vec<u8> },
    Lost,
    Unreachable,
}

impl Recording {
    /// The request that it answers, with only the parameters that it asks for.
    pub(crate) fn request(&self) -> Request {
        let Address(url) = &self.url;
        let listed = self.query.iter().map(|(name, value)| (name.clone(), value.0.clone()));
        Request {
            method: self.method.unwrap_or(Method::Get),
            url: url[..Position::AfterPath].to_owned(),
            query: url.query_pairs().into_owned().chain(listed).collect(),
            headers: Vec::new(),
        }
    }

    /// `file` is the content of its `body-file`.
    pub(crate) fn answer(&self, file: Option<Vec<u8>>) -> Answer {
        if self.lost {
            return Answer::Lost;
        }
        if self.unreachable {
            return Answer::Unreachable;
        }
        let mut headers: BTreeMap<_, _> =
            self.headers.iter().map(|(name, it)| (name.to_lowercase(), it.0.clone())).collect();
        if self.json.is_some() {
            headers.entry("content-type".into()).or_insert_with(|| "application/json".into());
        }
        let text = self.json.as_ref().map(|json| json.0.text()).or(self.body.clone());
        Answer::Reply {
            status: self.status.unwrap_or(200),
            headers: headers.into_iter().collect(),
            body: file.or(text.map(String::into_bytes)).unwrap_or_default(),
        }
    }

    pub(crate) fn mistake(&self) -> Option<&'static str> {
        let bodies = [self.body.is_some(), self.json.is_some(), self.body_file.is_some()];
        let has_reply = bodies.contains(&true) || self.status.is_some() || !self.headers.is_empty();
        let several = |given: [bool; 3]| given.into_iter().filter(|it| *it).count() > 1;
        [
            (several(bodies), "a reply has only one of `body`, `json` and `body-file`"),
            (
                several([has_reply, self.lost, self.unreachable]),
                "a request has a reply, or is `lost`, or is `unreachable`. Choose one.",
            ),
            (self.status.is_some_and(|it| !(200..600).contains(&it)), "`status` is 200 to 599"),
            (
                self.times == Some(0),
                "`times` is 1 or more. Leave the reply out to forbid a request.",
            ),
        ]
        .into_iter()
        .find_map(|(applies, why)| applies.then_some(why))
    }
}
