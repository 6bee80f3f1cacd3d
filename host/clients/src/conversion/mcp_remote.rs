//! An entry that starts `mcp-remote`, with which clients that speak only stdio reach a remote server.
//!
//! It is converted only if `wrap` would do the same. Any other is wrapped as a program.

use countersign_consent::remote::Transport;
use serde_json::Value;

use super::settings::Conversion;
use crate::entry::{Entry, Start};
use crate::launch::Launch;
use crate::references::{Piece, pieces};
use crate::{Client, Machine};

/// These change only what it logs, or allow what `wrap` decides for itself.
const IDLE_SWITCHES: [&str; 5] = ["--debug", "--silent", "--allow-http", "--enable-proxy", "-y"];

pub(super) fn convert(machine: &Machine, entry: &Entry, command: &[String]) -> Option<Conversion> {
    let launch = Launch::of(command).filter(|launch| launch.mcp_remote_url().is_some())?;
    let changes_node = entry.environment.keys().any(|name| name.starts_with("NODE_"));
    let is_for_a_shell = launch.has_shell && launch.arguments.iter().any(|word| word.contains('%'));
    if launch.sees_other_paths || launch.has_more_variables || changes_node || is_for_a_shell {
        return None;
    }
    let mut words = command.to_vec();
    let start = command.strip_suffix(&launch.arguments[..])?.len();
    let mut reader = Reader { machine, entry, conversion: Conversion::default() };
    reader.read(&mut words[start..])?;

    let mut conversion = reader.conversion;
    match (&entry.start, entry.client) {
        (Start::UnsplitCommand(_), _) => {
            // The line is kept as one text, in which each word that has moved is replaced.
            let mut line = entry.node["command"].as_str()?.to_owned();
            for (old, new) in command.iter().zip(&words).filter(|(old, new)| old != new) {
                line = line.contains(old).then(|| line.replacen(old, new, 1))?;
            }
            conversion.original.insert("command".into(), line.into());
        }
        (_, Client::OpenCode) => drop(conversion.original.insert("command".into(), words.into())),
        _ => {
            let is_all_text = entry.node["args"].as_array()?.iter().all(Value::is_string);
            is_all_text.then(|| conversion.original.insert("args".into(), words[1..].into()))?;
        }
    }
    Some(conversion)
}

struct Reader<'a> {
    machine: &'a Machine,
    entry: &'a Entry,
    conversion: Conversion,
}

impl Reader<'_> {
    /// Puts a placeholder into each word whose value moves.
    fn read(&mut self, arguments: &mut [String]) -> Option<()> {
        let mut words = arguments.iter_mut();
        while let Some(word) = words.next() {
            match word.as_str() {
                "--header" => self.header(words.next()?)?,
                "--transport" => {
                    self.conversion.remote.transport = match words.next()?.as_str() {
                        "http-only" => Some(Transport::Http),
                        "sse-only" => Some(Transport::Sse),
                        _ => None,
                    }
                }
                "--static-oauth-client-info" => self.client_info(words.next()?)?,
                "--static-oauth-client-metadata" => self.client_metadata(words.next()?)?,
                "--auth-timeout" => words.next().map(drop)?,
                "--host" => {
                    words.next().filter(|it| *it == "localhost" || *it == "127.0.0.1").map(drop)?
                }
                "--no-oauth" => self.conversion.signs_in = Some(false),
                switch if IDLE_SWITCHES.contains(&switch) => {}
                _ if self.conversion.url.is_empty() => {
                    *word = self.conversion.set_url(self.machine, self.entry, word).ok()?;
                }
                port => self.conversion.remote.oauth.callback_port = Some(port.parse().ok()?),
            }
        }
        Some(())
    }

    fn header(&mut self, word: &mut String) -> Option<()> {
        let (name, value) = word.split_once(':')?;
        let value = value.trim_start();
        let from = &mut self.conversion.remote.from;
        let is_authorization = name.eq_ignore_ascii_case("authorization");
        match (&pieces(value)[..], &own_variables(self.entry, value)[..]) {
            (_, []) => {
                let stand_in = self.conversion.add_header(name, value);
                *word = format!("{}{stand_in}", &word[..word.len() - value.len()]);
            }
            ([_], [variable]) => drop(from.headers.insert(name.to_owned(), variable.clone())),
            ([Piece::Text("Bearer "), _], [variable]) if is_authorization => {
                from.bearer = Some(variable.clone());
            }
            _ => return None,
        }
        Some(())
    }

    fn client_info(&mut self, word: &mut String) -> Option<()> {
        let info: Value = serde_json::from_str(word).ok()?;
        let id =
            info["client_id"].as_str().filter(|id| own_variables(self.entry, id).is_empty())?;
        self.conversion.remote.oauth.client_id = Some(id.to_owned());
        self.conversion.signs_in = Some(true);
        let Some(secret) = info["client_secret"].as_str().filter(|it| !it.is_empty()) else {
            return Some(());
        };
        match (&pieces(secret)[..], &own_variables(self.entry, secret)[..]) {
            (_, []) if word.matches(secret).count() == 1 => {
                *word = word.replace(secret, &self.conversion.set_oauth_secret(secret));
            }
            ([_], [variable]) => self.conversion.remote.from.oauth_secret = Some(variable.clone()),
            _ => return None,
        }
        Some(())
    }

    fn client_metadata(&mut self, word: &str) -> Option<()> {
        let metadata: Value = serde_json::from_str(word).ok()?;
        let scopes = metadata["scope"]
            .as_str()
            .filter(|_| metadata.as_object().is_some_and(|it| it.len() == 1))?;
        self.conversion.remote.oauth.add_scopes(scopes);
        self.conversion.signs_in = Some(true);
        Some(())
    }
}

/// The variables in a text that `mcp-remote` fills in itself, from its environment, and not the client.
fn own_variables(entry: &Entry, text: &str) -> Vec<String> {
    let client_expands =
        matches!(entry.client, Client::ClaudeCode | Client::Gemini | Client::Copilot);
    let variable = |piece| {
        let Piece::Reference(reference) = piece else { return None };
        let name = reference.strip_prefix("${")?.strip_suffix('}')?;
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        (is_plain && (!client_expands || entry.environment.contains_key(name)))
            .then(|| name.to_owned())
    };
    pieces(text).into_iter().filter_map(variable).collect()
}
