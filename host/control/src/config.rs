//! `config.toml`, read into the settings and servers of a snapshot.

mod remote;

use std::collections::BTreeMap;
use std::path::Path;

use countersign_consent::grant::LONGEST;
use countersign_consent::snapshot::{LONGEST_PRESENTATION, Mode, ServerConfig, Settings};
use countersign_consent::text::{check_name, listed, quoted, visible};
use countersign_consent::time::Seconds;
use countersign_consent::{Json, Reason, Refusal, Result, ensure};
use countersign_disk::{paths, text_file};
use countersign_ledger::StateDir;
use serde::Deserialize;
use toml::{Table, Value};

use remote::RemoteKeys;

pub(crate) const TEMPLATE: &str = include_str!("config.template.toml");
const VERSION: i64 = 1;

pub(crate) struct Config {
    pub(crate) settings: Settings,
    pub(crate) servers: BTreeMap<String, ServerConfig>,
    /// One for each value that could not be used, saying what applies instead.
    pub(crate) notes: Vec<String>,
}

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    servers: BTreeMap<String, Server>,
}

#[derive(Deserialize, Default)]
#[serde(deny_unknown_fields, default, rename_all = "kebab-case")]
struct Server {
    command: Vec<String>,
    provider: Option<String>,
    url: Option<Value>,
    url_from: Option<Value>,
    headers: Option<Value>,
    header_from: Option<Value>,
    bearer_from: Option<Value>,
    plain_headers: Option<Value>,
    transport: Option<Value>,
    oauth_client_id: Option<Value>,
    oauth_secret: Option<Value>,
    oauth_secret_from: Option<Value>,
    oauth_scope: Option<Value>,
    oauth_callback_port: Option<Value>,
    env: BTreeMap<String, String>,
    roots: Vec<String>,
    plugins: Vec<String>,
    categorizers: Vec<String>,
    /// By plugin: a table, or the name of a TOML file that holds one.
    settings: BTreeMap<String, Value>,
    sets_only: bool,
}

fn invalid(detail: impl std::fmt::Display) -> Refusal {
    Reason::ConfigInvalid.because(visible(&format!("{}: {detail}", StateDir::CONFIG)))
}

fn parse_toml<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    text_file::parse_private_toml(StateDir::CONFIG, text)
}

impl Config {
    pub(crate) fn parse(text: &str, home: &Path) -> Result<Self> {
        let table: Table = parse_toml(text)?;
        match table.get("version") {
            None | Some(Value::Integer(VERSION)) => {}
            Some(other) => {
                return Err(invalid(format!(
                    "this Countersign reads `version = {VERSION}`, and the file has `version = {other}`"
                )));
            }
        }
        let (mut settings, mut notes) = (Settings::default(), Vec::new());
        for (key, value) in
            table.iter().filter(|(key, _)| !["version", "servers"].contains(&key.as_str()))
        {
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            let is_too_long = parse_duration(&text).is_ok_and(|span| span > LONGEST_PRESENTATION);
            if key == "presentation-ttl" && is_too_long {
                notes.push(format!("{key} is {LONGEST_PRESENTATION} at most, so that applies."));
            } else if let Outcome::Unreadable { expected } = set(&mut settings, key, &text)? {
                notes.push(format!(
                    "{key} = {} is not {expected}, so its default applies.",
                    quoted(&text)
                ));
            }
        }
        let mut servers = BTreeMap::new();
        for (name, server) in parse_toml::<File>(text)?.servers {
            check_name("a server", &name).map_err(invalid)?;
            servers.insert(name.clone(), server.resolved(&name, home)?);
        }
        Ok(Self { settings, servers, notes })
    }
}

/// What became of a value that was given for a setting.
pub(crate) enum Outcome {
    Set,
    /// The setting is unchanged.
    Unreadable {
        expected: &'static str,
    },
}

/// Sets one setting. An unknown key and a value out of range are errors.
pub(crate) fn set(settings: &mut Settings, key: &str, value: &str) -> Result<Outcome> {
    let (slot, most) = match key {
        "mode" => {
            let Some(mode) = Mode::read(value) else {
                return Ok(Outcome::Unreadable { expected: "`manual` or `auto`" });
            };
            settings.mode = mode;
            return Ok(Outcome::Set);
        }
        "lease-budget" => {
            let Ok(budget) = value.trim().parse::<u32>() else {
                return Ok(Outcome::Unreadable { expected: "a number of reads" });
            };
            ensure!(budget > 0, Reason::ConfigInvalid, "lease-budget cannot be zero");
            settings.lease_budget = budget.into();
            return Ok(Outcome::Set);
        }
        "session-ttl" => (&mut settings.session_ttl, Seconds(365 * 24 * 3600)),
        "lease-ttl" => (&mut settings.lease_ttl, LONGEST),
        "grant-ttl" => (&mut settings.grant_ttl, LONGEST),
        "approval-ttl" => (&mut settings.approval_ttl, LONGEST),
        "pending-ttl" => (&mut settings.pending_ttl, LONGEST),
        "presentation-ttl" => (&mut settings.presentation_ttl, LONGEST_PRESENTATION),
        "hold" => (&mut settings.hold, Seconds(3600)),
        "turn-ttl" => (&mut settings.turn_ttl, Seconds(8 * 3600)),
        _ => return Err(unknown_key(key)),
    };
    let Ok(span) = parse_duration(value) else {
        return Ok(Outcome::Unreadable { expected: "a duration, such as `90s` or `8h`" });
    };
    ensure!(span.0 > 0, Reason::ConfigInvalid, format!("{key} cannot be zero; it is at least 1s"));
    ensure!(span <= most, Reason::ConfigInvalid, format!("{key} is {most} at most"));
    *slot = span;
    Ok(Outcome::Set)
}

/// Refuses a setting that is unknown, or a value that would not be used.
pub fn check_setting(key: &str, value: &str) -> Result<()> {
    match set(&mut Settings::default(), key, value)? {
        Outcome::Set => Ok(()),
        Outcome::Unreadable { expected } => {
            Err(Reason::ConfigInvalid.because(format!("{} is not {expected}", quoted(value))))
        }
    }
}

/// Seconds, or a number with a unit: `90s`, `1h 30m`.
pub fn parse_duration(text: &str) -> Result<Seconds, String> {
    let text = text.trim();
    let with_unit = |_| humantime::parse_duration(text).map(|span| span.as_secs());
    text.parse()
        .or_else(with_unit)
        .map(Seconds)
        .map_err(|_| "expected seconds, or a duration such as `90s` or `8h`".into())
}

fn unknown_key(key: &str) -> Refusal {
    let keys = Settings::default().shown().map(|(key, _)| key);
    let known = keys.into_iter().chain(["servers", "version"]);
    let hint = match text_file::nearest(key, known) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("the settings are {}", listed(keys)),
    };
    Reason::ConfigInvalid.because(format!("there is no setting {}; {hint}", quoted(key)))
}

/// The file's text with one setting changed, and its comments kept.
pub(crate) fn with_setting(text: &str, key: &str, value: &str) -> Result<String> {
    parse_toml::<Table>(text)?;
    let mut document: toml_edit::DocumentMut = text.parse().map_err(invalid)?;
    let mut new = value.parse::<i64>().map_or_else(|_| toml_edit::Value::from(value), Into::into);
    if let Some(old) = document.get(key).and_then(toml_edit::Item::as_value) {
        *new.decor_mut() = old.decor().clone();
    }
    document[key] = new.into();
    Ok(document.to_string())
}

impl Server {
    fn resolved(self, name: &str, home: &Path) -> Result<ServerConfig> {
        let remote = RemoteKeys {
            url: self.url,
            url_from: self.url_from,
            headers: self.headers,
            header_from: self.header_from,
            bearer_from: self.bearer_from,
            plain_headers: self.plain_headers,
            transport: self.transport,
            oauth_client_id: self.oauth_client_id,
            oauth_secret: self.oauth_secret,
            oauth_secret_from: self.oauth_secret_from,
            oauth_scope: self.oauth_scope,
            oauth_callback_port: self.oauth_callback_port,
        };
        let Self { command, provider, env, .. } = self;
        let Self { roots, plugins, categorizers, settings, sets_only, .. } = self;
        let wrong = |what: &str| invalid(format!("server {} {what}", quoted(name)));
        let ways = [!command.is_empty(), remote.has_address(), provider.is_some()];
        if ways.into_iter().filter(|given| *given).count() != 1 {
            return Err(wrong("needs either a `command` or a `provider` or a `url`"));
        }
        let remote = remote.read().map_err(|why| wrong(&why))?;
        if remote.is_some() && !env.is_empty() {
            return Err(wrong("has an `env`, which cannot reach a remote server; use `headers`"));
        }
        // A name that is not one may be a whole assignment, credential and all.
        if env.keys().any(|name| name.is_empty() || name.contains(['=', ' ', '\0'])) {
            return Err(wrong("needs its `env` in the form { NAME = \"value\" }"));
        }
        if sets_only && provider.is_none() {
            return Err(wrong("is `sets-only`, which only a provider can be"));
        }
        let plugins: Vec<String> = provider.into_iter().chain(plugins).collect();
        let root = |root: &String| {
            let whole = paths::absolute(root, None, paths::home().as_deref());
            let whole = whole.ok_or_else(|| {
                wrong(&format!("has the root {}; start it with `/` or `~/`", quoted(root)))
            })?;
            Ok(paths::real(&paths::Disk, &whole)?.real)
        };
        let plugin_settings = |(plugin, value): (String, Value)| {
            if !plugins.contains(&plugin) && !categorizers.contains(&plugin) {
                return Err(wrong(&format!(
                    "has settings for {}, which it does not use",
                    quoted(&plugin)
                )));
            }
            let table = match value {
                Value::Table(table) => table,
                Value::String(file) => {
                    text_file::parse_private_toml(&file, &text_file::read(&home.join(&file))?)?
                }
                _ => return Err(wrong("has settings that are neither a table nor a file's name")),
            };
            Ok((plugin, Json::of(&table).text()))
        };
        let settings = settings.into_iter().map(plugin_settings).collect::<Result<_>>()?;
        let roots = roots.iter().map(root).collect::<Result<_>>()?;
        Ok(ServerConfig { command, remote, env, roots, plugins, categorizers, settings, sets_only })
    }
}
