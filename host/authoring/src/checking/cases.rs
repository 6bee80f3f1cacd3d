//! Parses a file of test cases: the calls, their environment, and the expected result of each.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use countersign_consent::session_history::{self, SessionHistory};
use countersign_consent::text::{quoted, visible};
use countersign_consent::{Json, Reason, Refusal, Result, ensure};
use countersign_disk::text_file;
use countersign_gate::explain::Verdict;
use serde::{Deserialize, Deserializer, de};
use toml::{Spanned, Value};

use super::case_path::whole_path;
use super::http_reply::Reply;
use super::stand_in::Paths;

const VERSION: i64 = 1;

/// What a file of cases is called, beside the plugin or the policies that it tests.
const FILE_NAME: &str = "cases.toml";

pub struct Suite {
    name: String,
    text: String,
    /// The folder that the suite's relative file names start from.
    pub(super) folder: PathBuf,
    pub(super) file: File,
}

#[derive(Deserialize, Default)]
#[serde(deny_unknown_fields, default, rename_all = "kebab-case")]
pub(super) struct File {
    #[serde(rename = "version")]
    _version: de::IgnoredAny,
    pub(super) roots: Vec<String>,
    pub(super) home: Option<String>,
    pub(super) working_directory: Option<String>,
    /// The server's command line.
    pub(super) command: Vec<String>,
    pub(super) paths: Paths,
    /// The default server, for cases that do not name one.
    pub(super) server: Option<String>,
    /// For a plugin's cases: its settings, the plugins that it is stacked on, and the plugin whose
    /// categorizer it replaces.
    pub(super) settings: Option<Value>,
    pub(super) after: Vec<String>,
    pub(super) resolver: Option<String>,
    /// For a policy's cases: the servers that they call.
    pub(super) servers: BTreeMap<String, Server>,
    #[serde(rename = "case")]
    pub(super) cases: Vec<Spanned<Case>>,
}

/// A server's entry as in `config.toml`, without its command or URL.
#[derive(Deserialize, Default)]
#[serde(deny_unknown_fields, default)]
pub(super) struct Server {
    pub(super) plugins: Vec<String>,
    pub(super) categorizers: Vec<String>,
    pub(super) roots: Vec<String>,
    pub(super) settings: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Case {
    pub(super) name: String,
    pub(super) server: Option<String>,
    pub(super) actor: Option<String>,
    /// What the session had read before the call.
    #[serde(default, deserialize_with = "session_history::as_written")]
    pub(super) session: SessionHistory,
    pub(super) tool: String,
    #[serde(default = "no_arguments", deserialize_with = "arguments")]
    pub(super) arguments: Json,
    #[serde(default)]
    pub(super) paths: Paths,
    /// The server's command line, in place of the file's, and the names of its environment variables.
    pub(super) command: Option<Vec<String>>,
    #[serde(default)]
    pub(super) variables: BTreeSet<String>,
    #[serde(default)]
    pub(super) http: Vec<Reply>,
    /// How much of each limit is used before the call, by its rule's `@id` or `FILE:LINE`.
    #[serde(default)]
    pub(super) used: BTreeMap<String, u64>,

    pub(super) effects: Option<Vec<String>>,
    pub(super) invalid: Option<String>,
    #[serde(default)]
    pub(super) fields: BTreeMap<String, String>,
    pub(super) result: Option<String>,
    /// Fragments of a write's plan.
    #[serde(default, deserialize_with = "one_or_more")]
    pub(super) plan: Vec<String>,
    /// A fragment of the preparer's value, and every changed line of its diffs.
    pub(super) prepared: Option<String>,
    pub(super) diff: Option<Vec<String>>,
    /// The names of the steps that would be sent, once those in `steps-done` have run.
    pub(super) steps: Option<Vec<String>>,
    #[serde(default, rename = "steps-done")]
    pub(super) steps_done: Vec<String>,
    pub(super) verdict: Option<Verdict>,
    pub(super) grantable: Option<bool>,
    pub(super) rule: Option<String>,
    /// The restricted paths that a read of a folder goes on without.
    #[serde(rename = "left-out")]
    pub(super) left_out: Option<Vec<String>>,
}

fn one_or_more<'de, D: Deserializer<'de>>(value: D) -> Result<Vec<String>, D::Error> {
    match Value::deserialize(value)? {
        Value::String(one) => Ok(vec![one]),
        more => {
            more.try_into().map_err(|_| de::Error::custom("`plan` is text, or a list of texts"))
        }
    }
}

fn no_arguments() -> Json {
    Json::EMPTY
}

/// Parses `arguments` from a table, or from JSON text, which can also hold `null` and numbers past
/// 64 bits.
fn arguments<'de, D: Deserializer<'de>>(value: D) -> Result<Json, D::Error> {
    let arguments = match Value::deserialize(value)? {
        Value::String(text) => Json::parse(&text).map_err(|error| error.to_string()),
        other => json(&other),
    };
    let not_an_object =
        || de::Error::custom("`arguments` is a table, or the text of a JSON object");
    Some(arguments.map_err(de::Error::custom)?).filter(Json::is_object).ok_or_else(not_an_object)
}

/// TOML as JSON, with each date as a string.
pub fn json(value: &Value) -> Result<Json, String> {
    Ok(match value {
        Value::Float(number) if !number.is_finite() => return Err(format!("JSON has no {number}")),
        Value::Datetime(moment) => Json::String(moment.to_string()),
        Value::Array(items) => Json::Array(items.iter().map(json).collect::<Result<_, _>>()?),
        Value::Table(table) => {
            let members = table.iter().map(|(key, value)| Ok((key.clone(), json(value)?)));
            Json::Object(members.collect::<Result<_, String>>()?)
        }
        plain => Json::of(plain),
    })
}

impl Suite {
    pub fn read(path: &Path) -> Result<Self> {
        let suite = Self::parse(path.display().to_string(), &text_file::read(path)?)?;
        Ok(Self { folder: path.parent().unwrap_or(path).to_owned(), ..suite })
    }

    /// The file of cases in a folder, if it has one.
    pub(super) fn in_folder(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(FILE_NAME);
        path.exists().then(|| Self::read(&path)).transpose()
    }

    /// Removes duplicates from the suites that were found. If there are none, uses the current
    /// folder's.
    pub fn among(found: impl IntoIterator<Item = Option<Self>>) -> Result<Vec<Self>> {
        let mut suites: Vec<_> = found.into_iter().flatten().collect();
        suites.dedup_by(|later, earlier| later.text == earlier.text);
        if suites.is_empty() {
            suites.extend(Self::in_folder(Path::new(""))?);
        }
        ensure!(
            !suites.is_empty(),
            Reason::ConfigInvalid,
            format!("found no {FILE_NAME}. Write one, or give `--cases FILE`.")
        );
        Ok(suites)
    }

    /// A suite with no cases and the default environment.
    pub fn empty() -> Self {
        let (name, text, folder, file) = Default::default();
        Self { name, text, folder, file }
    }

    pub(super) fn parse(name: String, text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: Option<i64>,
        }
        let mut suite = Self { name, text: text.to_owned(), ..Self::empty() };
        // Check the version first, or a newer file's keys would be reported as misspelt.
        let Versioned { version } = text_file::parse_toml(&suite.name, text)?;
        if let Some(other) = version.filter(|version| *version != VERSION) {
            let why = format!("this Countersign reads version {VERSION} of cases, not {other}");
            return Err(suite.invalid(&why));
        }
        suite.file = text_file::parse_toml(&suite.name, text)?;
        suite.validate().map(|()| suite)
    }

    fn validate(&self) -> Result<()> {
        let File { roots, home, working_directory, servers, cases, .. } = &self.file;
        let roots = roots.iter().chain(servers.values().flat_map(|server| &server.roots));
        for folder in roots.chain(home).chain(working_directory) {
            whole_path(folder).map_err(|why| self.invalid(&why))?;
        }
        if cases.is_empty() {
            return Err(self.invalid("it has no cases. Start each one with `[[case]]`."));
        }
        let mistaken = cases.iter().find_map(|case| Some((case, case.get_ref().mistake()?)));
        mistaken.map_or(Ok(()), |(case, why)| Err(self.invalid_case(case, why)))
    }

    /// `FILE:LINE`
    pub(super) fn place(&self, case: &Spanned<Case>) -> String {
        let before = self.text.bytes().take(case.span().start);
        format!("{}:{}", self.name, 1 + before.filter(|byte| *byte == b'\n').count())
    }

    pub(super) fn invalid(&self, why: &str) -> Refusal {
        Reason::ConfigInvalid.because(visible(&format!("{}: {why}", self.name)))
    }

    pub(super) fn invalid_case(&self, case: &Spanned<Case>, why: &str) -> Refusal {
        let (place, name) = (self.place(case), quoted(&case.get_ref().name));
        Reason::ConfigInvalid.because(visible(&format!("{place}: the case {name} {why}")))
    }
}

impl Case {
    fn expects_something(&self) -> bool {
        self.expects_valid_call()
            || self.invalid.is_some()
            || self.verdict.is_some()
            || self.grantable.is_some()
            || self.rule.is_some()
            || self.left_out.is_some()
    }

    fn expects_valid_call(&self) -> bool {
        self.effects.is_some()
            || self.result.is_some()
            || !self.fields.is_empty()
            || self.expects_plan()
    }

    /// Why the case could never fail, or never pass.
    fn mistake(&self) -> Option<&'static str> {
        let is_blank = |part: &Option<String>| part.as_deref() == Some("");
        [
            (
                !self.expects_something(),
                "expects nothing. Give it `effects`, `verdict`, `invalid`, `result` or `plan`.",
            ),
            (
                self.invalid.is_some() && self.expects_valid_call(),
                "is `invalid`, so it can have no `effects`, `fields`, `plan` or `result`",
            ),
            (
                self.effects.as_ref().is_some_and(Vec::is_empty),
                "has no effects, and every call has one. A call that is not understood has \"unknown\".",
            ),
            (
                is_blank(&self.invalid) || is_blank(&self.result) || is_blank(&self.prepared) || self.plan.contains(&String::new()),
                "expects empty text, which anything would match. Give a part of the text.",
            ),
            (
                !self.http.is_empty() && self.result.is_none() && !self.may_be_planned(),
                "has `http` replies and no `result`, `prepared`, `diff`, `steps`, `plan` or `invalid`",
            ),
            (
                !self.steps_done.is_empty() && !self.may_be_planned(),
                "has `steps-done` and no `prepared`, `diff`, `steps`, `plan` or `invalid`",
            ),
        ]
        .into_iter()
        .find_map(|(applies, why)| applies.then_some(why))
    }
}
