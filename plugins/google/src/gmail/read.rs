//! Searching a mailbox, and reading one message.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use countersign_plugin::serde_json::json;
use countersign_plugin::{Effect, Failure, Object, Operand, Outline, Result, Value};

use super::MAILBOX;
use crate::api::{Api, Paging, ReadError};
use crate::arguments::{is_made_of, with_fields};

const LISTED_HEADERS: [&str; 4] = ["From", "To", "Subject", "Date"];
const HEADERS: [&str; 7] = ["From", "To", "Cc", "Bcc", "Reply-To", "Subject", "Date"];

pub(crate) enum Read<'a> {
    List {
        search: Option<&'a str>,
        paging: Paging<'a>,
    },
    /// The id is hexadecimal, so it is kept in one case.
    Message(String),
}

impl<'a> Read<'a> {
    pub(crate) fn list(given: Object<'a>) -> Result<Self> {
        Ok(Self::List { search: given.optional("query")?, paging: Paging::parse(given, 10, 50)? })
    }

    pub(crate) fn message(given: Object<'a>) -> Result<Self> {
        let id: &str = given.required("message_id")?;
        if !is_made_of(id, "") {
            return Err(Failure::invalid("`message_id` must be an id that gmail_list gave"));
        }
        Ok(Self::Message(id.to_ascii_lowercase()))
    }

    pub(crate) fn effect(&self) -> Effect {
        match self {
            Self::List { .. } => Effect::read(Operand::item(["gmail"])).subtree(),
            Self::Message(id) => Effect::read(Operand::item(["gmail", "messages", id])),
        }
    }

    pub(crate) fn outline(&self) -> Outline {
        match self {
            Self::List { search, .. } => {
                with_fields(Outline::new("Search the mailbox"), &[("Query", *search)])
            }
            Self::Message(_) => Outline::new("Read a message"),
        }
    }

    pub(crate) fn run(&self, api: &Api) -> Result<String, ReadError> {
        match self {
            Self::List { search, paging } => list(api, *search, *paging),
            Self::Message(id) => whole(api, id),
        }
    }
}

/// Gmail lists bare ids, so each message is then asked for its headers.
fn list(api: &Api, search: Option<&str>, paging: Paging) -> Result<String, ReadError> {
    let search = search.map(|search| ("q", search));
    let mut listing =
        api.pages(&format!("{MAILBOX}/messages"), search.as_slice(), "messages", paging)?;
    let mut query = vec![("format", "metadata")];
    query.extend(LISTED_HEADERS.map(|name| ("metadataHeaders", name)));
    for entry in std::mem::take(&mut listing.entries) {
        match api.get(&format!("{MAILBOX}/messages/{}", id(&entry["id"])?), &query) {
            Ok(message) => {
                let mut shown = summary(&message, &LISTED_HEADERS);
                shown["snippet"] = message["snippet"].clone();
                listing.entries.push(shown);
            }
            // It was deleted after it was listed.
            Err(ReadError::Status(404, _)) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(listing.text("messages"))
}

fn whole(api: &Api, message_id: &str) -> Result<String, ReadError> {
    let path = format!("{MAILBOX}/messages/{message_id}");
    let message = api.get(&path, &[("format", "full")])?;
    let mut leaves = Vec::new();
    gather(&message["payload"], &mut leaves);
    let (attached, inline): (Vec<_>, Vec<_>) = leaves
        .into_iter()
        .partition(|part| part["filename"].as_str().is_some_and(|name| !name.is_empty()));

    let has_plain = inline.iter().any(|part| part["mimeType"] == "text/plain");
    let (kind, key) = if has_plain { ("text/plain", "text") } else { ("text/html", "html") };
    let texts = inline.iter().filter(|part| part["mimeType"] == kind).map(|part| {
        // Gmail keeps a long text apart, as it does an attachment.
        match &part["body"]["attachmentId"] {
            Value::Null => decoded(&part["body"]),
            apart => decoded(&api.get(&format!("{path}/attachments/{}", id(apart)?), &[])?),
        }
    });
    let attachment = |part: &Value| json!({"name": part["filename"], "mimeType": part["mimeType"], "size": part["body"]["size"]});
    let mut shown = summary(&message, &HEADERS);
    shown[key] = texts.collect::<Result<Vec<_>, _>>()?.join("\n").into();
    shown["attachments"] = attached.into_iter().map(attachment).collect();
    Ok(shown.to_string())
}

/// An id from Google's answer, which is about to go into a path.
fn id(value: &Value) -> Result<&str, ReadError> {
    let plain = value.as_str().filter(|id| is_made_of(id, "-_"));
    plain.ok_or_else(|| ReadError::Unusable("Google's answer holds a malformed id.".into()))
}

fn summary(message: &Value, wanted: &[&str]) -> Value {
    let mut shown = json!({"id": message["id"], "threadId": message["threadId"], "labelIds": message["labelIds"]});
    for name in wanted {
        let headers = message["payload"]["headers"].as_array().into_iter().flatten();
        let values: Vec<&str> = headers
            .filter(|header| header["name"].as_str().is_some_and(|n| n.eq_ignore_ascii_case(name)))
            .filter_map(|header| header["value"].as_str())
            .collect();
        if !values.is_empty() {
            shown[name.to_ascii_lowercase()] = values.join(", ").into();
        }
    }
    shown
}

/// The parts that are not themselves `multipart`. An attached message stays one attachment.
fn gather<'a>(part: &'a Value, leaves: &mut Vec<&'a Value>) {
    let is_named = part["filename"].as_str().is_some_and(|name| !name.is_empty());
    match part["parts"].as_array().filter(|_| !is_named) {
        Some(parts) => parts.iter().for_each(|part| gather(part, leaves)),
        None => leaves.push(part),
    }
}

fn decoded(body: &Value) -> Result<String, ReadError> {
    let data = body["data"].as_str().unwrap_or_default().trim_end_matches('=');
    let bytes = BASE64_URL_SAFE_NO_PAD
        .decode(data)
        .map_err(|_| ReadError::Unusable("The message's text is not in base64.".into()))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
