//! Filling in the references to variables in a server's entry, as its client would outside a run.

use std::collections::BTreeMap;

use crate::Client;

/// A part of a text in a client's settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Piece<'a> {
    Text(&'a str),
    /// With its brackets, in any client's spelling. Gemini's `$NAME` counts only in capitals, since a
    /// password may have a `$` too.
    Reference(&'a str),
}

pub(crate) fn pieces(text: &str) -> Vec<Piece<'_>> {
    let length_at = |rest: &str| {
        if ["${", "{env:", "{file:"].iter().any(|opening| rest.starts_with(opening)) {
            return rest.find('}').map(|closing| closing + 1);
        }
        let name =
            rest.strip_prefix('$')?.split(|c: char| !c.is_alphanumeric() && c != '_').next()?;
        let is_usual = name.starts_with(char::is_alphabetic) && !name.contains(char::is_lowercase);
        is_usual.then_some(name.len() + 1)
    };
    let (mut pieces, mut done) = (Vec::new(), 0);
    for (start, _) in text.match_indices(['$', '{']) {
        let Some(length) = length_at(&text[start..]).filter(|_| start >= done) else { continue };
        pieces.extend((start > done).then(|| Piece::Text(&text[done..start])));
        done = start + length;
        pieces.push(Piece::Reference(&text[start..done]));
    }
    pieces.extend((done < text.len()).then(|| Piece::Text(&text[done..])));
    pieces
}

pub(crate) fn has_reference(text: &str) -> bool {
    pieces(text).iter().any(|piece| matches!(piece, Piece::Reference(_)))
}

pub(crate) struct References<'a> {
    client: Client,
    home: &'a str,
    project: &'a str,
    /// The person's environment.
    environment: &'a BTreeMap<String, String>,
    /// The variables that have been taken from it.
    pub(crate) used: BTreeMap<String, String>,
    /// The first reference that only the client could fill in, such as `${input:token}`.
    pub(crate) unknown: Option<String>,
}

impl<'a> References<'a> {
    pub(crate) fn new(
        client: Client,
        home: &'a str,
        project: &'a str,
        environment: &'a BTreeMap<String, String>,
    ) -> Self {
        Self { client, home, project, environment, used: BTreeMap::new(), unknown: None }
    }

    /// A reference to a variable that is not set stays as it is, since a shell may be meant to read it.
    pub(crate) fn expand(&mut self, text: &str) -> String {
        let mut expanded = String::new();
        let mut rest = text;
        while let Some(start) = rest.find(['$', '{']) {
            expanded.push_str(&rest[..start]);
            rest = &rest[start..];
            let (length, value) = match self.reference_at(rest) {
                Some((length, inside)) => (length, self.value(inside, &rest[..length])),
                None => (1, None),
            };
            expanded.push_str(value.as_deref().unwrap_or(&rest[..length]));
            rest = &rest[length..];
        }
        expanded + rest
    }

    /// The value of one of the person's variables.
    pub(crate) fn variable(&mut self, name: &str) -> Option<String> {
        let value = self.environment.get(name)?;
        self.used.insert(name.to_owned(), value.clone());
        Some(value.clone())
    }

    /// The length of the reference that starts this text, and what stands between its brackets.
    fn reference_at<'t>(&self, text: &'t str) -> Option<(usize, &'t str)> {
        if ["${", "{env:", "{file:"].iter().any(|opening| text.starts_with(opening)) {
            let (opening, closing) = (text.find('{')?, text.find('}')?);
            return Some((closing + 1, &text[opening + 1..closing]));
        }
        let bare = text.strip_prefix('$').filter(|_| self.client == Client::Gemini)?;
        let length = bare.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let name = &bare[..length.unwrap_or(bare.len())];
        (!name.is_empty()).then_some((name.len() + 1, name))
    }

    fn value(&mut self, inside: &str, whole: &str) -> Option<String> {
        if ["input:", "command:", "config:", "file:"].iter().any(|kind| inside.starts_with(kind)) {
            self.unknown.get_or_insert_with(|| whole.to_owned());
            return None;
        }
        let (name, default) = match inside.split_once(":-") {
            Some((name, default)) => (name, Some(default)),
            None => (inside, None),
        };
        let (name, default) = match name.strip_prefix("env:") {
            Some(name) => (name, default.or(Some(""))),
            None => (name, default),
        };
        match name {
            "HOME" | "userHome" => Some(self.home.to_owned()),
            "PWD" | "workspaceFolder" | "CLAUDE_PROJECT_DIR" => Some(self.project.to_owned()),
            _ => self.variable(name).or(default.map(str::to_owned)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_clients_references_are_filled_in_and_other_text_is_left() {
        let environment = BTreeMap::from([("KEY".to_owned(), "${OTHER}".to_owned())]);
        for (client, text, expected, uses_key) in [
            (Client::ClaudeCode, "a${KEY}b", "a${OTHER}b", true),
            (Client::ClaudeCode, "${UNSET:-x} ${UNSET} $KEY ${", "x ${UNSET} $KEY ${", false),
            (Client::ClaudeCode, r#"{"in": "${HOME}"}"#, r#"{"in": "/h"}"#, false),
            (Client::Cursor, "${workspaceFolder}/${env:KEY}", "/p/${OTHER}", true),
            (Client::OpenCode, "{env:KEY}{env:UNSET}", "${OTHER}", true),
            (Client::Gemini, "$KEY/$ $UNSET", "${OTHER}/$ $UNSET", true),
        ] {
            let mut references = References::new(client, "/h", "/p", &environment);
            assert_eq!(references.expand(text), expected);
            assert_eq!(references.used.contains_key("KEY"), uses_key, "{text}");
        }
    }
}
