//! Reading one of a server's lists through every page.

use std::collections::HashSet;

use countersign_consent::text::quoted;
use countersign_consent::{Json, Reason, Refusal, Reply, Result};

use crate::framing::MAX_MESSAGE_BYTES;
use crate::message::METHOD_NOT_FOUND;

const MAX_PAGES: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum ListKind {
    Tools,
    Prompts,
    Resources,
    Templates,
}

impl ListKind {
    pub(crate) const ALL: [Self; 4] =
        [Self::Tools, Self::Prompts, Self::Resources, Self::Templates];

    pub(crate) fn method(self) -> &'static str {
        match self {
            Self::Tools => "tools/list",
            Self::Prompts => "prompts/list",
            Self::Resources => "resources/list",
            Self::Templates => "resources/templates/list",
        }
    }

    /// The capability that offers this list, which also names its `list_changed` notification.
    pub(crate) fn capability(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Prompts => "prompts",
            Self::Resources | Self::Templates => "resources",
        }
    }

    /// The field of a result that holds the entries.
    pub(crate) fn field(self) -> &'static str {
        if self == Self::Templates { "resourceTemplates" } else { self.capability() }
    }

    /// The field that identifies an entry.
    pub(crate) fn key(self) -> &'static str {
        match self {
            Self::Tools | Self::Prompts => "name",
            Self::Resources => "uri",
            Self::Templates => "uriTemplate",
        }
    }

    pub(crate) fn key_of(self, entry: &Json) -> Option<&str> {
        entry.get(self.key())?.as_str()
    }
}

/// Why a list could not be read.
pub(crate) enum ListError {
    /// The server's own JSON-RPC error.
    Declined(String),
    Refused(Refusal),
}

impl From<Refusal> for ListError {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl ListError {
    /// A server that does not know the method has an empty list.
    pub(crate) fn into_entries(self, kind: ListKind) -> Result<Vec<Json>> {
        let error = match self {
            Self::Refused(refusal) => return Err(refusal),
            Self::Declined(error) => Json::parse(&error).unwrap_or(Json::Null),
        };
        if error.get("code") == Some(&Json::Number(METHOD_NOT_FOUND.to_string())) {
            return Ok(Vec::new());
        }
        let message = quoted(error.get("message").and_then(Json::as_str).unwrap_or_default());
        let detail = format!("the server would not list its {}: {message}", kind.capability());
        Err(Reason::UpstreamInvalid.because(detail))
    }
}

/// Returns the entries and the first page's other fields. `ask` sends one request with these parameters.
///
/// An empty cursor means "more" to some servers and "the end" to others, and some give the same cursor
/// for every page. So every cursor is followed, until a page brings neither a new entry nor a new cursor.
pub(crate) fn all_pages(
    kind: ListKind,
    mut ask: impl FnMut(Json) -> Result<Reply>,
) -> Result<(Vec<Json>, Json), ListError> {
    let invalid = |what: &str| {
        let detail = format!("the server's answer to {} {what}", kind.method());
        Reason::UpstreamInvalid.because(detail + ". Report this to the server's author.")
    };
    let (mut entries, mut first, mut bytes) = (Vec::new(), None, 0);
    let (mut keys, mut cursors, mut cursor) = (HashSet::new(), HashSet::new(), None);
    for _ in 0..MAX_PAGES {
        let may_be_past_the_end = cursor == Some(Json::from(""));
        let params = cursor.map(|cursor| ("cursor".to_owned(), cursor)).into_iter().collect();
        let text = match ask(Json::Object(params))? {
            Reply::Result(text) => text,
            Reply::Error(_) if may_be_past_the_end => Json::EMPTY.text(),
            Reply::Error(error) => return Err(ListError::Declined(error)),
        };
        bytes += text.len();
        let mut page = Json::parse(&text).map_err(|e| invalid(&format!("is unreadable: {e}")))?;
        let listed = match page.remove(kind.field()) {
            Some(Json::Array(listed)) => listed,
            // Go writes an empty list as null.
            Some(Json::Null) => Vec::new(),
            None if may_be_past_the_end => Vec::new(),
            _ => return Err(invalid(&format!("has no `{}`", kind.field())).into()),
        };
        let known = keys.len();
        keys.extend(listed.iter().map(|entry| kind.key_of(entry).map(str::to_owned)));
        let has_news = keys.len() > known;
        entries.extend(listed.into_iter().filter(|_| has_news));
        cursor = page.remove("nextCursor").filter(|cursor| *cursor != Json::Null);
        let first_page = first.get_or_insert(page);
        if !cursor.as_ref().is_some_and(|cursor| cursors.insert(cursor.text()) || has_news) {
            return Ok((entries, first_page.clone()));
        }
        if bytes > MAX_MESSAGE_BYTES {
            break;
        }
    }
    Err(invalid("is past the limit of 1,000 pages and 32 MiB").into())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// The names from a server that gives these pages in turn, and then an error.
    fn names(pages: &[(&str, Value)]) -> Option<String> {
        let mut pages = pages.iter().map(|(names, cursor)| {
            let tools: Vec<_> = names.chars().map(|name| json!({"name": name})).collect();
            Reply::Result(json!({"tools": tools, "nextCursor": cursor}).to_string())
        });
        let ask = |_| Ok(pages.next().unwrap_or(Reply::Error("{}".into())));
        let (entries, _) = all_pages(ListKind::Tools, ask).ok()?;
        entries.iter().map(|entry| ListKind::Tools.key_of(entry)).collect()
    }

    #[test]
    fn each_entry_comes_once_whatever_a_cursor_means() {
        let (empty, end) = (json!(""), Value::Null);
        for pages in [
            &[("abc", end.clone())][..],
            &[("a", empty.clone()), ("b", empty.clone()), ("c", end.clone())],
            &[("abc", empty.clone()), ("abc", empty.clone())],
            &[("abc", empty.clone())],
            &[("ab", json!("2")), ("c", empty.clone()), ("ab", json!("2"))],
            &[("a", json!(0)), ("", json!("x")), ("bc", json!("x")), ("bc", json!("x"))],
        ] {
            assert_eq!(names(pages).as_deref(), Some("abc"), "{pages:?}");
        }
    }

    #[test]
    fn a_list_that_fails_halfway_or_never_ends_is_an_error() {
        assert_eq!(names(&[("a", json!("2"))]), None);
        let endless: Vec<_> = (0..2000).map(|page| ("a", json!(page))).collect();
        assert_eq!(names(&endless), None);
    }
}
