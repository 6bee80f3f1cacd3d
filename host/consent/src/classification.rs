//! A person's word on what one tool does, for a tool that no plugin knows.

mod program;

use serde::{Deserialize, Serialize};

use crate::claim::{Domain, Subject};
use crate::effect::{Category, Effect};
use crate::intent::Content;
use crate::offer::Offers;
use crate::{Digest, Json};

pub use program::{depends_on_folder, program_of};

/// It is signed alone, or inside the decision on a call of its tool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Classification {
    pub server: String,
    /// Which program or URL had that name, as [`program_of`] gives it.
    pub program: Digest,
    pub tool: String,
    /// The tool's entry in a table. If there is none, nothing is recorded about the tool.
    pub entry: Option<Json>,
}

impl Subject for Classification {
    const DOMAIN: Domain = Domain::Classification;
}

impl Classification {
    /// The digest of the definition that it holds for.
    pub fn pin(&self) -> Option<Digest> {
        self.entry.as_ref()?.get("definition")?.as_str()?.to_owned().try_into().ok()
    }

    /// Whether its entry only records that the person has chosen to leave the tool `unknown`.
    pub fn is_left_unknown(&self) -> bool {
        self.entry.as_ref().is_some_and(is_left_unknown)
    }

    /// The plugin that reads its entry.
    pub fn plugin_name(&self) -> &'static str {
        let has_sql = |rule: &Json| rule.get("sql").is_some();
        let needs_sql = self.entry.as_ref().is_some_and(|entry| {
            has_sql(entry)
                || matches!(entry.get("also"), Some(Json::Array(also)) if also.iter().any(has_sql))
        });
        if needs_sql { SQL } else { RULES }
    }

    /// The settings for that plugin: a table of this one tool.
    pub fn table(&self) -> Json {
        let tools = self.entry.iter().map(|entry| (self.tool.clone(), entry.clone()));
        Json::Object(vec![("tools".to_owned(), Json::Object(tools.collect()))])
    }
}

/// Whether an entry says `unknown`, and nothing else.
pub fn is_left_unknown(entry: &Json) -> bool {
    entry.get("category").and_then(Json::as_str) == Some(Category::Unknown.word())
        && entry.members().iter().all(|(key, _)| key == "category" || key == "definition")
}

pub const RULES: &str = "rules";
pub const SQL: &str = "sql";

/// What a waiting call would be if its tool were classified in one way. The gate has judged it so.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClassificationOffer {
    pub category: Category,
    pub classification: Classification,
    /// The entry in a few words, and as it would be written. Neither is escaped yet.
    pub summary: String,
    pub text: String,
    /// The entry that it would replace, in a few words. Not yet escaped.
    pub replaces: Option<String>,
    pub effects: Vec<Effect>,
    /// The arguments as they would be sent, if that differs.
    pub arguments: Option<Json>,
    pub contents: Vec<Content>,
    pub offers: Offers,
}
