//! What is suggested for one tool.

use countersign_consent::Json;
use countersign_consent::effect::Category;

use crate::arguments::{self, Argument, Context};
use crate::role::Role;
use crate::{category, words};

/// A tool's category and the roles of its arguments. A person may change either before it becomes an entry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Suggestion {
    pub category: Category,
    pub arguments: Vec<Argument>,
    /// The words of the tool's name.
    pub(crate) words: Vec<String>,
    pub(crate) reads_sql: bool,
    /// Whether its server says that it destroys things.
    pub(crate) is_destructive: bool,
}

impl Suggestion {
    pub fn of(definition: &Json, context: Context) -> Self {
        let name = definition.get("name").and_then(Json::as_str).unwrap_or_default();
        let words = words::split(name);
        let mut category = category::tightened(category::of_name(&words), definition);
        let arguments = arguments::of(definition, &words, context);
        let is_for_sql = arguments.iter().any(|it| it.role == Role::Sql && it.is_required);
        if is_for_sql && context.reads_sql && category != Category::Share {
            // The statements give their own effects, so the tool needs none graver than a read.
            category = if category == Category::Unknown { Category::Read } else { category };
        }
        let is_destructive = category::says(definition, "destructiveHint", true);
        Self { category, arguments, words, reads_sql: context.reads_sql, is_destructive }
    }

    /// The same arguments, in a tool of another category.
    pub fn with_category(&self, category: Category) -> Self {
        Self { category, ..self.clone() }
    }
}
