//! Requests to one of Google's services. The host adds the credential, and backs off when told to.

use std::fmt;

use countersign_plugin::http::{self, Method, Request};
use countersign_plugin::serde_json::{self, json};
use countersign_plugin::{Call, Failure, Object, Result, Source, Value};

use crate::arguments;
use crate::settings::{Service, Settings};

/// After this many pages a listing returns what it has, with the token to go on from.
const MAX_PAGES: usize = 20;

/// Query parameters, not yet encoded.
pub(crate) type Query<'a> = [(&'a str, &'a str)];

/// Why a read has no value.
pub(crate) enum ReadError {
    /// The host did not send the request, or got no answer.
    Unsent(String),
    /// Google answered with an error.
    Status(u16, String),
    /// The answer is not what was needed.
    Unusable(String),
}

impl fmt::Display for ReadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unsent(why) | Self::Unusable(why) => f.write_str(why),
            Self::Status(status, message) => write!(f, "Google answered {status}: {message}"),
        }
    }
}

impl From<ReadError> for Failure {
    fn from(error: ReadError) -> Self {
        Self::failed(error.to_string())
    }
}

pub(crate) struct Api<'a> {
    pub(crate) service: Service,
    origin: &'a str,
}

impl<'a> Api<'a> {
    /// The service that a call's tool belongs to.
    pub(crate) fn of(call: &'a Call) -> Result<Self> {
        let service = Service::of_tool(&call.tool)
            .ok_or_else(|| Failure::invalid(format!("there is no tool `{}`", call.tool)))?;
        Ok(Self { service, origin: Settings::parse(call.settings())?.origin(service) })
    }

    pub(crate) fn request(&self, method: Method, path: &str, query: &Query) -> Request {
        let request = Request::new(method, format!("{}{path}", self.origin));
        query.iter().fold(request, |request, &(name, value)| request.query(name, value))
    }

    pub(crate) fn bytes(&self, path: &str, query: &Query) -> Result<Vec<u8>, ReadError> {
        let response =
            http::send(&self.request(Method::Get, path, query), &[]).map_err(ReadError::Unsent)?;
        if response.status == 200 {
            return Ok(response.body);
        }
        let error: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        let message = error["error"]["message"].as_str().unwrap_or("it gave no reason");
        Err(ReadError::Status(response.status, message.into()))
    }

    pub(crate) fn get(&self, path: &str, query: &Query) -> Result<Value, ReadError> {
        let answer =
            serde_json::from_slice(&self.bytes(path, query)?).ok().filter(Value::is_object);
        answer.ok_or_else(|| ReadError::Unusable("Google's answer is not a JSON object.".into()))
    }

    /// Gathers the list under `key` from as many pages as it takes. An empty page is not the end.
    pub(crate) fn pages(
        &self,
        path: &str,
        query: &Query,
        key: &str,
        paging: Paging,
    ) -> Result<Listing, ReadError> {
        let size_name = if self.service == Service::Drive { "pageSize" } else { "maxResults" };
        let next = paging.token.map(String::from);
        let mut listing = Listing { entries: Vec::new(), next, incomplete: false };
        let mut used = Vec::new();
        for _ in 0..MAX_PAGES {
            let size = (paging.limit - listing.entries.len()).to_string();
            let mut query = [query, &[(size_name, size.as_str())]].concat();
            query.extend(listing.next.as_deref().map(|token| ("pageToken", token)));
            let page = self.get(path, &query)?;
            listing.entries.extend(page[key].as_array().into_iter().flatten().cloned());
            listing.incomplete |= page["incompleteSearch"] == true;
            used.extend(listing.next.take());
            listing.next = page["nextPageToken"].as_str().filter(|t| !t.is_empty()).map(Into::into);
            if listing.next.as_ref().is_some_and(|token| used.contains(token)) {
                return Err(ReadError::Unusable(
                    "Google gave the same page token twice, so the listing would never end.".into(),
                ));
            }
            if listing.next.is_none() || listing.entries.len() >= paging.limit {
                break;
            }
        }
        Ok(listing)
    }

    /// The source of a read: an address, and what else tells this source from another with it.
    pub(crate) fn source(&self, address: &Value, id: &Value) -> Result<Source, ReadError> {
        let unnamed = || ReadError::Unusable("Google did not say whose account this is".into());
        let address = address.as_str().filter(|text| !text.is_empty()).ok_or_else(unnamed)?;
        let revision = [self.service.name(), self.origin, id.as_str().unwrap_or_default()];
        Ok(Source::new(address.to_lowercase(), revision.join(" ").trim_end()))
    }
}

/// Which part of a listing is wanted.
#[derive(Clone, Copy)]
pub(crate) struct Paging<'a> {
    limit: usize,
    token: Option<&'a str>,
}

impl<'a> Paging<'a> {
    pub(crate) fn parse(given: Object<'a>, default: u64, most: usize) -> Result<Self> {
        let limit = usize::try_from(given.optional::<u64>("limit")?.unwrap_or(default)).ok();
        let limit = limit
            .filter(|limit| (1..=most).contains(limit))
            .ok_or_else(|| Failure::invalid(format!("`limit` must be 1 to {most}")))?;
        Ok(Self { limit, token: arguments::filled(given, "page_token")? })
    }
}

pub(crate) struct Listing {
    pub(crate) entries: Vec<Value>,
    next: Option<String>,
    /// Drive says so when it has not searched everywhere.
    incomplete: bool,
}

impl Listing {
    /// JSON for the agent, with the entries under `key`.
    pub(crate) fn text(self, key: &str) -> String {
        let mut result = json!({key: self.entries});
        if let Some(token) = self.next {
            result["next_page_token"] = token.into();
        }
        if self.incomplete {
            result["incomplete_search"] = true.into();
        }
        result.to_string()
    }
}
