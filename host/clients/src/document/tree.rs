//! JSON with comments, and TOML, as one kind of tree in which each value knows its place in the text.

use std::collections::HashSet;
use std::ops::Range;

use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast};
use toml_edit::{Item, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Syntax {
    Json,
    Toml,
}

#[derive(Debug)]
pub(crate) struct Node {
    /// For a table under a header, the header.
    pub(super) span: Range<usize>,
    pub(super) content: Content,
}

#[derive(Debug)]
pub(super) enum Content {
    Text(String),
    List(Vec<Node>),
    Table(Form, Vec<(String, Node)>),
    Other,
}

/// How a table is written. JSON has only the first way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Braces,
    /// `[name]`, or the top of the file.
    Header,
    /// `name.key = …`
    Dotted,
    /// Only through `[name.other]`.
    Implied,
}

impl Node {
    /// A table's value by its key, or a list's by its index. Of a repeated key, clients take the last.
    pub(crate) fn get(&self, key: &str) -> Option<&Self> {
        match &self.content {
            Content::Table(_, members) => members.iter().rfind(|(k, _)| k == key).map(|(_, v)| v),
            Content::List(items) => items.get(key.parse::<usize>().ok()?),
            _ => None,
        }
    }

    pub(crate) fn names(&self) -> Vec<&str> {
        let Content::Table(_, members) = &self.content else { return Vec::new() };
        let mut seen = HashSet::new();
        members.iter().map(|(name, _)| name.as_str()).filter(|name| seen.insert(*name)).collect()
    }

    pub(crate) fn text(&self) -> Option<&str> {
        if let Content::Text(text) = &self.content { Some(text) } else { None }
    }

    pub(crate) fn items(&self) -> Option<&[Self]> {
        if let Content::List(items) = &self.content { Some(items) } else { None }
    }

    /// A list that holds only strings.
    pub(crate) fn words(&self) -> Option<Vec<String>> {
        self.items()?.iter().map(|item| item.text().map(str::to_owned)).collect()
    }

    pub(super) fn form(&self) -> Option<Form> {
        if let Content::Table(form, _) = self.content { Some(form) } else { None }
    }

    pub(crate) fn is_table(&self) -> bool {
        self.form().is_some()
    }

    /// Whether there is no other value inside it.
    pub(crate) fn is_bare(&self) -> bool {
        self.names().is_empty() && self.items().is_none_or(<[_]>::is_empty)
    }

    /// The places of the values that are written in this list or table itself, in order.
    pub(super) fn pieces(&self) -> Vec<Range<usize>> {
        let within = |(_, node): &(String, Self)| match node.form() {
            None | Some(Form::Braces) => vec![node.span.clone()],
            Some(Form::Dotted) => node.pieces(),
            Some(Form::Header | Form::Implied) => Vec::new(),
        };
        let mut pieces: Vec<_> = match &self.content {
            Content::List(items) => items.iter().map(|item| item.span.clone()).collect(),
            Content::Table(_, members) => members.iter().flat_map(within).collect(),
            _ => Vec::new(),
        };
        pieces.sort_by_key(|piece| piece.start);
        pieces
    }
}

/// None for JSON that holds no value. An error gives the line but never its text, which may be secret.
pub(super) fn parse(syntax: Syntax, text: &str) -> Result<Option<Node>, String> {
    let at = |offset, language, why: &str| {
        let line = countersign_disk::text_file::line_of(text, offset);
        format!("line {line} is not valid {language} ({})", why.trim())
    };
    match syntax {
        Syntax::Json => jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &JSONC)
            .map(|parsed| parsed.value.as_ref().map(from_json))
            .map_err(|error| at(error.range().start, "JSON", &error.kind().to_string())),
        Syntax::Toml => toml_edit::Document::parse(text)
            .map(|parsed| Some(from_item(parsed.as_item())))
            .map_err(|error| at(error.span().unwrap_or_default().start, "TOML", error.message())),
    }
}

/// Comments and trailing commas, and nothing else that JSON lacks.
const JSONC: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

fn from_json(value: &ast::Value) -> Node {
    let member = |p: &ast::ObjectProp| (p.name.as_str().to_owned(), from_json(&p.value));
    let content = match value {
        ast::Value::StringLit(text) => Content::Text(text.value.to_string()),
        ast::Value::Array(list) => Content::List(list.elements.iter().map(from_json).collect()),
        ast::Value::Object(table) => {
            Content::Table(Form::Braces, table.properties.iter().map(member).collect())
        }
        _ => Content::Other,
    };
    Node { span: value.start()..value.end(), content }
}

fn from_item(item: &Item) -> Node {
    let content = match item {
        Item::Value(value) => return from_value(value),
        Item::Table(table) => {
            let form = match (table.is_dotted(), table.is_implicit()) {
                (true, _) => Form::Dotted,
                (false, true) => Form::Implied,
                (false, false) => Form::Header,
            };
            Content::Table(form, table.iter().map(|(k, v)| (k.to_owned(), from_item(v))).collect())
        }
        // It is written under headers of its own, and not in the table above.
        Item::ArrayOfTables(_) | Item::None => {
            return Node { span: 0..0, content: Content::Other };
        }
    };
    Node { span: item.span().unwrap_or_default(), content }
}

fn from_value(value: &Value) -> Node {
    let content = match value {
        Value::String(text) => Content::Text(text.value().clone()),
        Value::Array(items) => Content::List(items.iter().map(from_value).collect()),
        Value::InlineTable(table) => {
            let form = if table.is_dotted() { Form::Dotted } else { Form::Braces };
            Content::Table(form, table.iter().map(|(k, v)| (k.to_owned(), from_value(v))).collect())
        }
        _ => Content::Other,
    };
    Node { span: value.span().unwrap_or_default(), content }
}
