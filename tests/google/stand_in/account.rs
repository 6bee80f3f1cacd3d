//! One person's Drive, mailbox and calendar.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE;
use serde_json::{Value, json};

use super::Body;
use crate::support::service::Asked;

const FOLDER: &str = "application/vnd.google-apps.folder";
const DOCUMENT: &str = "application/vnd.google-apps.document";

pub struct Account {
    address: &'static str,
    pub files: BTreeMap<String, File>,
    /// Each as the message that it holds.
    pub drafts: Vec<String>,
    created: usize,
}

#[derive(Clone, Default)]
pub struct File {
    pub metadata: Value,
    pub content: Vec<u8>,
    /// The type that the content was last sent as.
    pub sent_as: String,
    pub permissions: Vec<Value>,
}

pub enum Reply {
    Json(Value),
    Bytes(Vec<u8>),
    Nothing,
}

impl Account {
    pub fn new(address: &'static str) -> Self {
        let files = [
            ("archive", "Archive", FOLDER, String::new()),
            ("notes", "notes.txt", "text/plain", format!("The notes of {address}")),
            ("plan", "Launch plan", DOCUMENT, "It's a plan".into()),
            ("reports", "Reports", FOLDER, String::new()),
        ];
        let files = files.map(|(id, name, kind, text)| {
            let metadata = json!({"id": id, "name": name, "mimeType": kind, "parents": ["root"]});
            (id.to_owned(), File { metadata, content: text.into(), ..File::default() })
        });
        Self { address, files: files.into(), drafts: Vec::new(), created: 0 }
    }

    /// `None` is a 404.
    pub fn serve(&mut self, asked: &Asked, body: Body) -> Option<Reply> {
        let path: Vec<_> = asked.path.trim_start_matches("/upload").split('/').skip(1).collect();
        Some(Reply::Json(match (asked.method.as_str(), path.as_slice()) {
            (_, ["drive", "v3", "files", rest @ ..]) => return self.drive(asked, rest, body),
            ("GET", ["drive", "v3", "about"]) => {
                json!({"user": {"emailAddress": self.address, "permissionId": "1"}})
            }
            (_, ["gmail", "v1", "users", "me", rest @ ..]) => self.gmail(asked, rest, &body)?,
            ("GET", ["calendar", "v3", "calendars", "primary"]) => json!({"id": self.address}),
            ("GET", ["calendar", "v3", "calendars", _, "events"]) => {
                let events = ["Stand-up", "Lunch", "Review"].map(|name| json!({"summary": name}));
                page(asked, "items", events.into())
            }
            _ => return None,
        }))
    }

    fn drive(&mut self, asked: &Asked, path: &[&str], body: Body) -> Option<Reply> {
        let query = |name: &str| asked.query.get(name).map(String::as_str);
        Some(Reply::Json(match (asked.method.as_str(), path) {
            ("GET", []) => {
                let search = query("q")?.strip_suffix(" and trashed = false")?;
                let found = self.files.values().filter(|file| file.is_found_by(search));
                page(asked, "files", found.map(|file| file.metadata.clone()).collect())
            }
            ("POST", []) => self.add(File::default(), body),
            ("POST", [id, "copy"]) => self.add(self.files.get(*id)?.clone(), body),
            ("GET", [id]) if query("alt") == Some("media") => {
                return Some(Reply::Bytes(self.files.get(*id)?.content.clone()));
            }
            ("GET", [id]) => self.files.get(*id)?.metadata.clone(),
            ("GET", [id, "export"]) => {
                let (format, content) = (query("mimeType")?, &self.files.get(*id)?.content);
                return Some(Reply::Bytes([format.as_bytes(), b": ", content].concat()));
            }
            ("PATCH", [id]) => {
                let file = self.files.get_mut(*id)?;
                let parents = file.metadata["parents"].as_array_mut()?;
                parents.retain(|parent| parent.as_str() != query("removeParents"));
                parents.extend(query("addParents").map(Value::from));
                file.change(body)
            }
            (method, [id, "permissions", rest @ ..]) => {
                let held = &mut self.files.get_mut(*id)?.permissions;
                let position = |id: &str| held.iter().position(|permission| permission["id"] == id);
                match (method, rest) {
                    ("GET", []) => page(asked, "permissions", held.clone()),
                    ("GET", [id]) => held[position(id)?].clone(),
                    ("POST", []) => {
                        let mut permission = body.json;
                        permission["id"] = format!("p{}", held.len() + 1).into();
                        held.push(permission.clone());
                        permission
                    }
                    ("DELETE", [id]) => {
                        held.remove(position(id)?);
                        return Some(Reply::Nothing);
                    }
                    _ => return None,
                }
            }
            _ => return None,
        }))
    }

    fn add(&mut self, mut file: File, body: Body) -> Value {
        self.created += 1;
        let id = format!("new{}", self.created);
        file.metadata["id"] = id.as_str().into();
        self.files.entry(id).or_insert(file).change(body)
    }

    fn gmail(&mut self, asked: &Asked, path: &[&str], body: &Body) -> Option<Value> {
        let subjects = [("a1", "Invoice 7"), ("b2", "Lunch?"), ("c3", "Invoice 8")];
        Some(match (asked.method.as_str(), path) {
            ("GET", ["profile"]) => json!({"emailAddress": self.address}),
            ("GET", ["messages"]) => {
                let words = asked.query.get("q").map_or("", String::as_str);
                let found = subjects.iter().filter(|(_, subject)| subject.contains(words));
                page(asked, "messages", found.map(|(id, _)| json!({"id": id})).collect())
            }
            ("GET", ["messages", id]) => {
                message(id, subjects.iter().find(|(known, _)| known == id)?.1)
            }
            ("GET", ["messages", _, "attachments", "rest"]) => data("and the rest"),
            ("POST", ["drafts"]) => {
                let raw = BASE64_URL_SAFE.decode(body.json["message"]["raw"].as_str()?).ok()?;
                self.drafts.push(String::from_utf8(raw).ok()?);
                json!({"id": format!("r{}", self.drafts.len())})
            }
            _ => return None,
        })
    }
}

impl File {
    fn is_found_by(&self, search: &str) -> bool {
        let in_folder = |id: &Value| search == format!("'{}' in parents", id.as_str().unwrap());
        let words = search.strip_prefix("fullText contains '").and_then(|s| s.strip_suffix('\''));
        let holds = |words: &str| {
            String::from_utf8_lossy(&self.content).replace('\'', r"\'").contains(words)
        };
        let parents = self.metadata["parents"].as_array().unwrap();
        self.metadata["trashed"] != true
            && (parents.iter().any(in_folder) || words.is_some_and(holds))
    }

    fn change(&mut self, body: Body) -> Value {
        self.metadata.as_object_mut().unwrap().extend(body.json.as_object().unwrap().clone());
        if let Some(media) = body.media {
            (self.sent_as, self.content) = media;
        }
        self.metadata.clone()
    }
}

fn data(text: &str) -> Value {
    json!({"data": BASE64_URL_SAFE.encode(text)})
}

fn message(id: &str, subject: &str) -> Value {
    let alternatives = [
        json!({"mimeType": "text/plain", "filename": "", "body": data("Grüße?>")}),
        json!({"mimeType": "text/html", "filename": "", "body": data("<b>Grüße</b>")}),
    ];
    let parts = [
        json!({"mimeType": "multipart/alternative", "parts": alternatives}),
        json!({"mimeType": "text/plain", "body": {"attachmentId": "rest"}}),
        json!({"mimeType": "text/plain", "filename": "bill.txt", "body": {"size": 9}}),
    ];
    let headers = [("subject", subject), ("From", "shop@example.com")]
        .map(|(name, value)| json!({"name": name, "value": value}));
    json!({"id": id, "snippet": "Grüße", "payload": {"headers": headers, "parts": parts}})
}

/// At most two entries. As Google may, it puts an empty page before each page that has any.
fn page(asked: &Asked, key: &str, all: Vec<Value>) -> Value {
    let token = asked.query.get("pageToken").map_or("empty-0", String::as_str);
    let (kind, start) = token.split_once('-').unwrap();
    if kind == "empty" {
        return json!({"nextPageToken": format!("full-{start}")});
    }
    let size = asked.query.get("pageSize").or(asked.query.get("maxResults")).unwrap();
    let start: usize = start.parse().unwrap();
    let end = all.len().min(start + size.parse::<usize>().unwrap().min(2));
    let mut page = json!({key: all[start..end]});
    if end < all.len() {
        page["nextPageToken"] = format!("empty-{end}").into();
    }
    page
}
