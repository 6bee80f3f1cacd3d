//! An entry with a URL, in each client's spelling.

use countersign_consent::remote::{ESCAPED_REFERENCE, Transport};
use serde_json::{Map, Value};
use url::Url;

use super::settings::Conversion;
use crate::document::{leaves, strings, text_of};
use crate::entry::{Entry, URL_KEYS};
use crate::obstacle::Obstacle;
use crate::variables::{HEADERS_COMMAND, placeholder};
use crate::{Client, Machine};

/// The keys that say how to reach the server. All others, such as timeouts and filters of tools, mean
/// the same for a program, and stay.
pub(crate) const CONNECTION_KEYS: [&str; 19] = [
    "url",
    "httpUrl",
    "serverUrl",
    "transport",
    "transportType",
    "headers",
    "headersHelper",
    "http_headers_helper",
    "requestInit",
    "http_headers",
    "env_http_headers",
    "bearer_token_env_var",
    "oauth",
    "auth",
    "scopes",
    "oauth_resource",
    "oauthClientId",
    "oauthPublicClient",
    "authProviderType",
];
/// These shape a program's process. A client ignores them beside a URL, and would apply them to `wrap`.
pub(crate) const PROCESS_KEYS: [&str; 4] = ["cwd", "envFile", "env_vars", "sandboxEnabled"];
/// The keys that only one client reads. In another's file, obeying them would run a command or send a
/// variable that the client does not.
const ONE_CLIENTS_KEYS: [(&str, Client); 5] = [
    ("headersHelper", Client::ClaudeCode),
    ("http_headers", Client::Codex),
    ("http_headers_helper", Client::Codex),
    ("env_http_headers", Client::Codex),
    ("bearer_token_env_var", Client::Codex),
];
pub(crate) const HEADER_TABLES: [&str; 4] =
    ["/headers", "/http_headers", "/requestInit/headers", "/transport/headers"];
const CLIENT_IDS: [&str; 4] =
    ["/oauth/clientId", "/oauth/client_id", "/auth/CLIENT_ID", "/oauthClientId"];
const CLIENT_SECRETS: [&str; 3] =
    ["/oauth/clientSecret", "/oauth/client_secret", "/auth/CLIENT_SECRET"];
const SCOPES: [&str; 4] = ["/oauth/scopes", "/oauth/scope", "/auth/scopes", "/scopes"];
const CALLBACK_PORTS: [&str; 2] = ["/oauth/callbackPort", "/oauth/callback_port"];
const REDIRECTS: [&str; 2] = ["/oauth/redirectUri", "/oauth/redirect_uri"];
/// These choose among ways to connect, and have had their effect once the entry is converted.
const CHOICES: [&str; 6] = [
    "/transport/type",
    "/transportType",
    "/oauth/enabled",
    "/oauth/enterpriseManaged",
    "/oauthPublicClient",
    "/authProviderType",
];

pub(super) fn convert(machine: &Machine, entry: &Entry) -> Result<Conversion, Obstacle> {
    if let Some(key) = clients_own_credentials(&entry.node) {
        return Err(Obstacle::ClientsCredentials(key));
    }
    let (mut keys, mut conversion) = (ConnectionKeys::of(entry), Conversion::default());
    let kind = ["/type", "/transport", "/transport/type"].into_iter();
    let kind = kind.filter_map(|key| entry.node.pointer(key)?.as_str()).next();
    if matches!(kind, Some("ws" | "websocket")) {
        return Err(Obstacle::WebSocket);
    }
    // The other clients try both transports whatever the entry says, as `wrap` does without the flag.
    let client_honours_sse_type =
        matches!(entry.client, Client::ClaudeCode | Client::Gemini | Client::Copilot);
    if client_honours_sse_type && kind == Some("sse") && entry.node.get("httpUrl").is_none() {
        conversion.remote.transport = Some(Transport::Sse);
    }
    let url = keys.first_text(&URL_KEYS).ok_or(Obstacle::NoCommand)?;
    *url = conversion.set_url(machine, entry, url)?;
    add_headers(&mut conversion, &mut keys)?;
    add_sign_in(&mut conversion, &mut keys)?;
    conversion.dropped = keys.unused(entry);
    for (key, value) in entry.node.as_object().into_iter().flatten() {
        let is_environment = key == entry.client.environment_key();
        if is_environment || PROCESS_KEYS.contains(&key.as_str()) {
            conversion.set_aside.extend(leaves(key, value).into_iter().map(|(name, _)| name));
        } else if !CONNECTION_KEYS.contains(&key.as_str()) {
            continue;
        }
        let recorded = keys.node.get(key).filter(|_| !is_environment).unwrap_or(value);
        conversion.original.insert(key.clone(), recorded.clone());
    }
    Ok(conversion)
}

fn clients_own_credentials(node: &Value) -> Option<&'static str> {
    let is_on = |value: &Value| value == true || value.as_str().is_some_and(|it| !it.is_empty());
    let is_other_than = |key: &str, usual: &str| node[key].as_str().is_some_and(|it| it != usual);
    let keys = [
        ("authProviderType", is_other_than("authProviderType", "dynamic_discovery")),
        ("oauthGrantType", is_other_than("oauthGrantType", "authorization_code")),
        ("auth", node["auth"] == "chatgpt"),
        ("oidc", is_on(&node["oidc"])),
        ("enterpriseManaged", is_on(&node["oauth"]["enterpriseManaged"])),
    ];
    keys.into_iter().find_map(|(key, has_it)| has_it.then_some(key))
}

/// An entry without other clients' keys, and which parts of it have been read.
struct ConnectionKeys {
    node: Value,
    /// JSON pointers.
    used: Vec<&'static str>,
}

impl ConnectionKeys {
    fn of(entry: &Entry) -> Self {
        let is_read = |key: &str| {
            ONE_CLIENTS_KEYS.iter().all(|(own, client)| *own != key || *client == entry.client)
        };
        let members = entry.node.as_object().cloned().unwrap_or_default().into_iter();
        let node = Value::Object(members.filter(|(key, _)| is_read(key)).collect());
        let mut used = CHOICES.to_vec();
        used.extend(node["transport"].is_string().then_some("/transport"));
        used.extend(node["oauth"].is_boolean().then_some("/oauth"));
        used.extend((node["auth"] == "oauth").then_some("/auth"));
        Self { node, used }
    }

    /// The first text that is not empty, among those at these pointers.
    fn first_text(&mut self, pointers: &[&'static str]) -> Option<&mut String> {
        let text_at = |at: &str| self.node.pointer(at).and_then(Value::as_str);
        let pointer = *pointers.iter().find(|at| text_at(at).is_some_and(|it| !it.is_empty()))?;
        self.used.push(pointer);
        match self.node.pointer_mut(pointer)? {
            Value::String(text) => Some(text),
            _ => None,
        }
    }

    fn table(&mut self, at: &'static str) -> Result<Option<&mut Map<String, Value>>, Obstacle> {
        self.used.push(at);
        let found = self.node.pointer_mut(at).filter(|found| !found.is_null());
        found.map(|found| found.as_object_mut().ok_or(Obstacle::Malformed)).transpose()
    }

    /// The names of the settings that leave the entry without having been read.
    fn unused(&self, entry: &Entry) -> Vec<String> {
        let used = self.used.iter().filter(|pointer| self.node.pointer(pointer).is_some());
        let used: Vec<_> =
            used.map(|pointer| format!("{}.", pointer[1..].replace('/', "."))).collect();
        let all = CONNECTION_KEYS.iter().flat_map(|key| leaves(key, &entry.node[*key]));
        all.map(|(name, _)| name)
            .filter(|name| !used.iter().any(|above| format!("{name}.").starts_with(above)))
            .collect()
    }
}

fn add_headers(conversion: &mut Conversion, keys: &mut ConnectionKeys) -> Result<(), Obstacle> {
    for pointer in HEADER_TABLES {
        for (name, value) in keys.table(pointer)?.into_iter().flatten() {
            let stand_in = conversion.add_header(name, &text_of(value).ok_or(Obstacle::Malformed)?);
            if value.is_string() {
                *value = stand_in.into();
            }
        }
    }
    // Codex names variables where the others have references.
    for (name, variable) in keys.table("/env_http_headers")?.into_iter().flatten() {
        let variable = variable.as_str().ok_or(Obstacle::Malformed)?;
        conversion.remote.plain_headers.remove(name);
        conversion.remote.from.headers.insert(name.clone(), variable.to_owned());
        conversion.remote.from.optional_headers.insert(name.clone());
        conversion.forwarded.push(variable.to_owned());
    }
    if let Some(command) = keys.first_text(&["/headersHelper", "/http_headers_helper"]) {
        conversion.remote.from.headers_command = Some(HEADERS_COMMAND.to_owned());
        let escaped = command.replace("${", ESCAPED_REFERENCE);
        conversion.variables.insert(HEADERS_COMMAND.to_owned(), escaped);
        *command = placeholder(HEADERS_COMMAND);
    }
    if let Some(variable) = keys.first_text(&["/bearer_token_env_var"]) {
        conversion
            .remote
            .from
            .headers
            .retain(|name, _| !name.eq_ignore_ascii_case("authorization"));
        conversion.remote.from.bearer = Some(variable.clone());
        conversion.forwarded.push(variable.clone());
    }
    Ok(())
}

fn add_sign_in(conversion: &mut Conversion, keys: &mut ConnectionKeys) -> Result<(), Obstacle> {
    if keys.node["oauth"] == false || keys.node["oauth"]["enabled"] == false {
        conversion.signs_in = Some(false);
    }
    conversion.remote.oauth.client_id = keys.first_text(&CLIENT_IDS).cloned();
    if let Some(secret) = keys.first_text(&CLIENT_SECRETS) {
        *secret = conversion.set_oauth_secret(secret);
    }
    for scopes in SCOPES.iter().filter_map(|pointer| keys.node.pointer(pointer)) {
        let list = text_of(scopes).or(strings(scopes).map(|scopes| scopes.join(" ")));
        conversion.remote.oauth.add_scopes(&list.ok_or(Obstacle::Malformed)?);
    }
    keys.used.extend(SCOPES);
    let port_at = |at| Some((at, text_of(keys.node.pointer(at)?)?.parse::<u16>().ok()?));
    let port = CALLBACK_PORTS.into_iter().find_map(port_at);
    keys.used.extend(port.map(|(at, _)| at));
    let redirect = keys.first_text(&REDIRECTS).and_then(|url| Url::parse(url).ok()?.port());
    conversion.remote.oauth.callback_port = port.map(|(_, port)| port).or(redirect);
    if keys.node["oauth"].is_object() || conversion.remote.oauth != Default::default() {
        conversion.signs_in.get_or_insert(true);
    }
    Ok(())
}
