//! Short ways to make the answers that the roles give.

use serde_json::Value;

use crate::{Call, Narrowing, Operand, Outline, Preparation, Resource, Result, SignIn, Source};
use crate::{Category, Change, Declaration, Effect, Extent, Failure, Field, Item, KnownTool};
use crate::{Content, RemoteChange};

impl Effect {
    /// An effect on the operand alone, which a grant may cover if its category allows.
    pub fn new(category: Category, operand: Operand) -> Self {
        Self { category, operand, extent: Extent::Itself, each_time: None, extra: Vec::new() }
    }

    /// Learns something and changes nothing.
    pub fn read(operand: Operand) -> Self {
        Self::new(Category::Read, operand)
    }

    /// Makes something. Name the new path, or the container that a new item goes into.
    pub fn create(operand: Operand) -> Self {
        Self::new(Category::Create, operand)
    }

    /// Changes or overwrites something.
    pub fn update(operand: Operand) -> Self {
        Self::new(Category::Update, operand)
    }

    /// Removes something, or moves it away or to a bin.
    pub fn delete(operand: Operand) -> Self {
        Self::new(Category::Delete, operand)
    }

    /// Reaches other people. Always signed one call at a time.
    pub fn share(operand: Operand) -> Self {
        Self::new(Category::Share, operand)
    }

    /// Does something that is not understood. Always signed one call at a time.
    pub fn unknown(operand: Operand) -> Self {
        Self::new(Category::Unknown, operand)
    }

    /// Extends the effect to everything beneath its operand.
    #[must_use]
    pub fn subtree(self) -> Self {
        Self { extent: Extent::Subtree, ..self }
    }

    /// Insists on a signature for every such call. The person is shown the reason.
    #[must_use]
    pub fn each_time(self, reason: impl Into<String>) -> Self {
        Self { each_time: Some(reason.into()), ..self }
    }
}

impl Operand {
    /// A local path exactly as the agent typed it.
    pub fn path(typed: impl Into<String>) -> Self {
        Self::Path(typed.into())
    }

    /// Anything else, from the widest name to the narrowest.
    pub fn item(segments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::Item(segments.into_iter().map(Into::into).collect())
    }
}

impl Resource {
    /// Resolves a path with `locate`, and leaves an item as it is, in the default account.
    pub fn from_operand(
        operand: Operand,
        locate: impl FnOnce(&str) -> Result<String>,
    ) -> Result<Self> {
        Ok(match operand {
            Operand::None => Self::None,
            Operand::Path(typed) => Self::Path(locate(&typed)?),
            Operand::Item(segments) => Self::Item(Item { account: None, segments }),
        })
    }

    /// Puts an item in the account that the call names, whose credential the host then uses.
    #[must_use]
    pub fn in_account(self, account: Option<&str>) -> Self {
        match self {
            Self::Item(item) => Self::Item(Item { account: account.map(Into::into), ..item }),
            other => other,
        }
    }
}

impl Failure {
    /// The call is malformed or unsafe, and is refused without asking anyone. Say what to change.
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::Invalid(message.into())
    }

    /// The plugin or its provider could not do the job.
    pub fn failed(message: impl Into<String>) -> Self {
        Self::Failed(message.into())
    }
}

impl KnownTool {
    /// A tool with every top-level argument that is understood and every category that it can have.
    pub fn new<'a>(
        name: &str,
        arguments: impl IntoIterator<Item = &'a str>,
        categories: impl IntoIterator<Item = Category>,
    ) -> Self {
        let mut tool = Self {
            name: name.into(),
            arguments: Vec::new(),
            categories: Vec::new(),
            extra: Vec::new(),
        };
        for argument in arguments {
            if !tool.arguments.iter().any(|known| known == argument) {
                tool.arguments.push(argument.into());
            }
        }
        for category in categories {
            if category != Category::Unknown && !tool.categories.contains(&category) {
                tool.categories.push(category);
            }
        }
        tool
    }
}

impl Outline {
    /// What will happen, in one short sentence.
    pub fn new(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), fields: Vec::new(), changes: Vec::new(), extra: Vec::new() }
    }

    /// Adds a labelled fact. Add the most important first.
    #[must_use]
    pub fn field(mut self, label: impl Into<String>, value: impl Into<String>) -> Self {
        self.fields.push(Field { label: label.into(), value: value.into() });
        self
    }

    /// Shows the file as replaced by the argument at the JSON Pointer `new`.
    #[must_use]
    pub fn overwrite(mut self, path: &str, new: &str) -> Self {
        self.changes.push(Change { path: path.into(), old: None, new: new.into() });
        self
    }

    /// Shows the argument at the JSON Pointer `old` as replaced, in the file, by the one at `new`.
    #[must_use]
    pub fn edit(mut self, path: &str, old: &str, new: &str) -> Self {
        self.changes.push(Change { path: path.into(), old: Some(old.into()), new: new.into() });
        self
    }
}

impl Narrowing {
    /// The call's own arguments, with one of them set to this value.
    pub fn with_argument(call: &Call, name: &str, value: impl Into<Value>) -> Self {
        let given =
            call.arguments().entries().map(|(name, value)| (name.to_owned(), value.clone()));
        let changed = given.chain([(name.to_owned(), value.into())]);
        Self::Arguments(Value::Object(changed.collect()).to_string())
    }
}

impl Preparation {
    /// What the planner will be told, with no change to show yet.
    pub fn new(value: &Value) -> Self {
        Self { value: value.to_string(), changes: Vec::new(), extra: Vec::new() }
    }

    /// Shows the item as changing from `before` to `after`. Without `before`, it is shown as new.
    #[must_use]
    pub fn write(mut self, target: Operand, before: Option<Vec<u8>>, after: Content) -> Self {
        self.changes.push(RemoteChange { target, before, after: Some(after) });
        self
    }

    /// Shows the item, which holds `before`, as deleted.
    #[must_use]
    pub fn delete(mut self, target: Operand, before: Vec<u8>) -> Self {
        self.changes.push(RemoteChange { target, before: Some(before), after: None });
        self
    }
}

impl Content {
    /// The string at this JSON Pointer in the arguments, such as `/content`.
    pub fn argument(pointer: impl Into<String>) -> Self {
        Self::Argument(pointer.into())
    }

    /// This very text.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Bytes(text.into().into())
    }
}

impl Source {
    /// An account, and a revision that changes when the same call would mean another source.
    pub fn new(account: impl Into<String>, revision: impl Into<String>) -> Self {
        Self { account: account.into(), revision: revision.into(), extra: Vec::new() }
    }
}

impl Declaration {
    /// A provider of these MCP `Tool` objects. It has no routes and no sign-in until you set them.
    pub fn new<'a>(version: &str, tools: impl IntoIterator<Item = &'a Value>) -> Self {
        Self {
            version: version.into(),
            tools: tools.into_iter().map(Value::to_string).collect(),
            routes: Vec::new(),
            sign_in: SignIn::None,
            extra: Vec::new(),
        }
    }
}

/// What a read returns to the agent: an MCP `CallToolResult`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolResult(pub(crate) String);

impl ToolResult {
    /// One block of text.
    pub fn text(text: &str) -> Self {
        Self::texts([text])
    }

    /// Several blocks of text, such as a page of content and a note on how to get the next.
    pub fn texts<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let blocks: Vec<String> = texts.into_iter().map(text_block).collect();
        Self(format!(r#"{{"content":[{}]}}"#, blocks.join(",")))
    }

    /// The read ran and went wrong in a way that the agent can act on, such as a missing file.
    pub fn error(text: &str) -> Self {
        Self(format!(r#"{{"content":[{}],"isError":true}}"#, text_block(text)))
    }

    /// A whole result as JSON text, for images or structured content. The host checks it.
    pub fn from_json(json: impl Into<String>) -> Self {
        Self(json.into())
    }
}

fn text_block(text: &str) -> String {
    format!(r#"{{"type":"text","text":{}}}"#, Value::from(text))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn results_are_mcp_json_whatever_the_text() {
        let parse = |result: ToolResult| serde_json::from_str::<Value>(&result.0).unwrap();
        let block = |text| json!({"type": "text", "text": text});
        assert_eq!(
            parse(ToolResult::texts(["\"}\n", "b"])),
            json!({"content": [block("\"}\n"), block("b")]})
        );
        assert_eq!(
            parse(ToolResult::error("no")),
            json!({"content": [block("no")], "isError": true})
        );
    }

    #[test]
    fn a_known_tool_lists_nothing_twice_and_never_unknown() {
        let categories = [Category::Read, Category::Unknown, Category::Read];
        let tool = KnownTool::new("t", ["a", "b", "a"], categories);
        assert_eq!(tool.arguments, ["a", "b"]);
        assert_eq!(tool.categories, [Category::Read]);
    }
}
