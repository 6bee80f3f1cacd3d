//! A profile's file, and loading the built-in ones and the person's. docs/profiles.md describes each key.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use countersign_consent::site::Site;
use countersign_consent::text::{check_name, quoted, visible};
use countersign_consent::{Reason, Refusal, Result};
use countersign_disk::text_file;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use toml::Spanned;

use super::pattern::Pattern;

const FOLDER: &str = "profiles";

macro_rules! built_in {
    ($($name:literal),+) => {
        [$(($name, include_str!(concat!("../../policies/profiles/", $name, ".toml")))),+]
    };
}
const BUILT_IN: [(&str, &str); 14] = built_in![
    "claude-code",
    "codex",
    "gemini",
    "opencode",
    "base",
    "git",
    "go",
    "homebrew",
    "java",
    "mise",
    "node",
    "python",
    "ruby",
    "rust"
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Profile {
    #[serde(skip)]
    pub(super) name: String,
    /// For a person's own profile, its path and its text.
    #[serde(skip)]
    file: Option<(PathBuf, String)>,
    pub(super) commands: Vec<String>,
    pub(super) actor: Option<Actor>,
    pub(super) read: Vec<Spanned<PathTemplate>>,
    pub(super) variables: Vec<Pattern>,
    pub(super) folders: Vec<String>,
    pub(super) credentials: Vec<Lookup>,
    pub(super) set: BTreeMap<VariableName, String>,
    pub(super) sites: Vec<Site>,
    pub(super) project_settings: Vec<String>,
    pub(super) user_namespaces: bool,
    pub(super) arguments: Vec<ArgumentRule>,
    #[serde(rename = "service")]
    pub(super) services: Vec<Service>,
    pub(super) sign_in: Vec<SignInRule>,
    #[serde(rename = "copy")]
    pub(super) copies: Vec<CopyRule>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ArgumentRule {
    pub(super) when: Vec<String>,
    pub(super) unless: Vec<String>,
    pub(super) add: Vec<String>,
    pub(super) append: Vec<String>,
    pub(super) remove: Vec<String>,
    pub(super) refuse: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Service {
    pub(super) when: Vec<Lookup>,
    pub(super) address: Vec<Lookup>,
    pub(super) sites: Vec<Site>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SignInRule {
    pub(super) path: PathTemplate,
    #[serde(default)]
    pub(super) keep: Vec<Pattern>,
    #[serde(default)]
    pub(super) refreshed: Vec<Pattern>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct CopyRule {
    #[serde(deserialize_with = "paths_in_home")]
    pub(super) path: Vec<PathTemplate>,
    pub(super) format: Format,
    #[serde(default)]
    pub(super) keep: Vec<Pattern>,
    #[serde(default)]
    pub(super) remove: Vec<Pattern>,
    #[serde(default)]
    pub(super) verbatim: Vec<Pattern>,
    #[serde(default)]
    pub(super) by_project: Vec<Pattern>,
    #[serde(default)]
    pub(super) names_files: Vec<Pattern>,
    #[serde(default)]
    pub(super) set: Map<String, Value>,
    #[serde(default)]
    pub(super) default: Map<String, Value>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Format {
    #[default]
    Json,
    Toml,
    Xml,
    /// One setting a line, as in INI, properties and simple YAML files.
    Lines,
    /// git's global settings, as git itself lists them.
    Git,
}

impl Format {
    /// Clients keep their settings in JSON or TOML.
    pub(super) fn of_settings(name: &str) -> Self {
        if name.ends_with(".toml") { Self::Toml } else { Self::Json }
    }
}

/// A path as a profile writes it: `/usr/x`, `~/x`, `${NAME}/x` or `${NAME:-~/.default}/x`.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct PathTemplate {
    pub(crate) variable: Option<String>,
    /// The whole path if there is no variable, and otherwise what stands for the variable when unset.
    pub(crate) default: Option<String>,
    pub(crate) rest: String,
}

impl TryFrom<String> for PathTemplate {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_absolute =
            |path: &str| path == "~" || path.starts_with("~/") || path.starts_with('/');
        let template = match text.strip_prefix("${").and_then(|rest| rest.split_once('}')) {
            Some((inside, rest)) => {
                let (name, default) = match inside.split_once(":-") {
                    Some((name, default)) => (name, Some(default.to_owned())),
                    None => (inside, None),
                };
                let name = VariableName::try_from(name.to_owned())?.0;
                Self { variable: Some(name), default, rest: rest.to_owned() }
            }
            None => Self { variable: None, default: Some(text.clone()), rest: String::new() },
        };
        if !template.default.as_deref().is_none_or(is_absolute) {
            return Err(format!(
                "{} does not start with `/`, `~/` or `${{VARIABLE}}`",
                quoted(&text)
            ));
        }
        Ok(template)
    }
}

/// One path or a list of them.
fn paths_in_home<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<PathTemplate>, D::Error> {
    use serde::de::Error;
    let paths = match Value::deserialize(from)? {
        Value::Array(paths) => paths,
        path => vec![path],
    };
    let parse = |path| {
        let template = PathTemplate::deserialize(path).map_err(Error::custom)?;
        if !template.default.as_ref().is_some_and(|default| default.starts_with('~')) {
            return Err(Error::custom(
                "a copy goes into the home folder, so start its path with `~/`",
            ));
        }
        Ok(template)
    };
    paths.into_iter().map(parse).collect()
}

/// Where a value is found.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(super) enum Lookup {
    Variable(String),
    Settings(String),
    SignIn(String),
}

impl TryFrom<String> for Lookup {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if let Some(name) = text.strip_prefix('$') {
            return Ok(Self::Variable(VariableName::try_from(name.to_owned())?.0));
        }
        match text.split_once(':') {
            Some(("settings", key)) => Ok(Self::Settings(key.to_owned())),
            Some(("sign-in", key)) => Ok(Self::SignIn(key.to_owned())),
            _ => Err("expected `$VARIABLE`, `settings:KEY` or `sign-in:KEY`".to_owned()),
        }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct VariableName(pub(super) String);

impl TryFrom<String> for VariableName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
            return Err(format!("{} is not a variable's name", quoted(&name)));
        }
        Ok(Self(name))
    }
}

#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Actor(pub(super) String);

impl TryFrom<String> for Actor {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        check_name("actor", &name).map(|()| Self(name))
    }
}

impl Profile {
    /// A client's profile applies only when the client is the run's command.
    pub(super) fn is_client(&self) -> bool {
        !self.commands.is_empty()
    }

    pub(super) fn is_built_in(&self) -> bool {
        self.file.is_none()
    }

    /// A refusal that names the line on which this byte of the profile is.
    pub(super) fn invalid_at(&self, offset: usize, why: &str) -> Refusal {
        let place = match &self.file {
            Some((path, text)) => {
                format!("{}:{}", path.display(), text_file::line_of(text, offset))
            }
            None => self.name.clone(),
        };
        Reason::ProfileInvalid.because(visible(&format!("{place}: {why}")))
    }
}

/// The person's profiles come last, so that their variables and copies win.
pub(super) fn load(state: &Path) -> Result<Vec<Profile>> {
    let invalid = |refusal: Refusal| Reason::ProfileInvalid.because(refusal.detail);
    let mut profiles = Vec::new();
    for (name, text) in BUILT_IN {
        let profile = text_file::parse_toml(name, text).map_err(invalid)?;
        profiles.push(Profile { name: name.to_owned(), ..profile });
    }
    let folder = state.join(FOLDER);
    if !folder.exists() {
        return Ok(profiles);
    }
    for (name, path) in text_file::with_extension(&folder, "toml").map_err(invalid)? {
        let text = text_file::read(&path).map_err(invalid)?;
        let profile = text_file::parse_toml(&path.to_string_lossy(), &text).map_err(invalid)?;
        profiles.push(Profile {
            name: format!("{FOLDER}/{name}"),
            file: Some((path, text)),
            ..profile
        });
    }
    Ok(profiles)
}
