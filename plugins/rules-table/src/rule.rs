//! One effect of a tool, as the table gives it.

use countersign_plugin::{Call, Category, Effect, Failure, KnownTool, Object, Result, Value};

use crate::argument::Argument;
use crate::condition::Condition;
use crate::keys::{check_keys, entries, misspelt, one_or_more, require, within};

const CATEGORIES: [(&str, Category); 6] = [
    ("read", Category::Read),
    ("create", Category::Create),
    ("update", Category::Update),
    ("delete", Category::Delete),
    ("share", Category::Share),
    ("unknown", Category::Unknown),
];
pub(crate) const KEYS: &[&str] = &[
    "category",
    "path",
    "url",
    "item",
    "under",
    "sql",
    "subtree",
    "each-time",
    "as-typed",
    "own-sites",
    "browser",
    "default-scheme",
    "optional",
    "when",
    "facts",
];

/// What a plugin that understands SQL adds to the reader.
#[derive(Clone, Copy)]
pub struct Sql {
    /// The plugin's own keys at the top of a table.
    pub keys: &'static [&'static str],
    /// Adds the categories and the facts that statements can have.
    pub declare: fn(KnownTool) -> KnownTool,
    /// The effects of a text of statements, on items beneath the names that `under` and `item` give.
    pub effects: fn(&Call, text: &str, beneath: &[String]) -> Result<Vec<Effect>>,
}

pub(crate) struct Rule<'a> {
    pub(crate) subject: Subject,
    /// The names of the item, from `under` and then `item`.
    pub(crate) item: Option<Vec<Segment<'a>>>,
    pub(crate) subtree: bool,
    pub(crate) each_time: Option<&'a str>,
    /// Whether the server must get the path as the agent typed it, because it takes no absolute one.
    pub(crate) as_typed: bool,
    /// A URL on one of these hosts is an effect on the rule's item, not a `connect`.
    pub(crate) own_sites: Vec<&'a str>,
    /// Whether the table says that the server opens a `file:` URL without loading what the file refers to.
    pub(crate) is_no_browser: bool,
    /// The scheme that the server puts before a URL that starts with its host.
    pub(crate) default_scheme: Option<&'a str>,
    /// If there are any and the call has none of them, there is no effect.
    pub(crate) skipped_unless_given: Vec<Argument>,
    pub(crate) when: Vec<Condition<'a>>,
    /// Each fact's name, and the arguments that give its values.
    pub(crate) facts: Vec<(&'a str, Vec<Argument>)>,
}

/// What an effect is on.
pub(crate) enum Subject {
    /// The rule's item, if it has one.
    Item(Category),
    Path(Category, Argument),
    Url(Category, Argument),
    Statements(Sql, Argument),
}

pub(crate) enum Segment<'a> {
    Fixed(&'a str),
    Given(Argument),
}

impl<'a> Rule<'a> {
    pub(crate) fn read(entry: Object<'a>, keys: &[&str], sql: Option<Sql>) -> Result<Self> {
        check_keys(entry, keys)?;
        let each_time = match entry.get("each-time") {
            None | Some(Value::Bool(false)) => None,
            Some(Value::Bool(true)) => Some("the rules table asks for this each time"),
            Some(Value::String(reason)) if !reason.is_empty() => Some(reason.as_str()),
            Some(_) => return Err(Failure::invalid("`each-time` must be true, false or a reason")),
        };
        let members =
            |key| Ok(entry.optional::<Object>(key)?.into_iter().flat_map(Object::entries));
        let when: Result<_> = members("when")?.map(Condition::parse).collect();
        let facts: Result<_> = members("facts")?.map(read_fact).collect();
        let mut rule = Self {
            subject: read_subject(entry, sql)?,
            item: read_item(entry)?,
            subtree: entry.optional("subtree")?.unwrap_or(false),
            each_time,
            as_typed: entry.optional("as-typed")?.unwrap_or(false),
            own_sites: one_or_more(entry, "own-sites")?,
            is_no_browser: entry.optional("browser")? == Some(false),
            default_scheme: entry.optional("default-scheme")?,
            skipped_unless_given: Vec::new(),
            when: when.map_err(within("in `when`"))?,
            facts: facts.map_err(within("in `facts`"))?,
        };
        rule.skipped_unless_given = rule.read_optional(entry)?;
        rule.check()?;
        Ok(rule)
    }

    fn read_optional(&self, entry: Object) -> Result<Vec<Argument>> {
        match entry.get("optional") {
            None | Some(Value::Bool(false)) => Ok(Vec::new()),
            Some(Value::String(argument)) => Ok(vec![Argument::parse(argument)?]),
            Some(Value::Bool(true)) => {
                let arguments: Vec<_> = match self.resource_arguments().last() {
                    Some(narrowest) => vec![narrowest.clone()],
                    None => self.facts.iter().flat_map(|(_, given)| given.clone()).collect(),
                };
                let advice =
                    "`optional` needs an argument to look for; write `optional = \"NAME\"`";
                require(!arguments.is_empty(), advice).map(|()| arguments)
            }
            Some(_) => {
                Err(Failure::invalid("`optional` must be true, false or an argument's name"))
            }
        }
    }

    fn check(&self) -> Result<()> {
        let (is_url, has_item) = (matches!(self.subject, Subject::Url(..)), self.item.is_some());
        require(
            !(matches!(self.subject, Subject::Path(..)) && has_item),
            "give `path` or `item`, not both; put the other in `also`",
        )?;
        require(
            self.own_sites.is_empty() || (is_url && has_item),
            "`own-sites` needs a `url`, and an `under` or `item` for the pages of those sites",
        )?;
        require(
            !(is_url && has_item && self.own_sites.is_empty()),
            "give `url` or `item`, not both; put the other in `also`",
        )?;
        require(is_url || !self.is_no_browser, "`browser` needs a `url`")?;
        require(
            self.default_scheme.is_none_or(|scheme| is_url && matches!(scheme, "http" | "https")),
            "`default-scheme` needs a `url`, and must be `http` or `https`",
        )?;
        let is_host = |host: &&str| {
            let is_plain = |c: char| matches!(c, 'a'..='z' | '0'..='9' | '.' | '-');
            !host.is_empty() && host.chars().all(is_plain)
        };
        require(
            self.own_sites.iter().all(is_host),
            "`own-sites` must be host names in lower case, such as `docs.example.com`",
        )
    }

    /// The arguments that name its resource, widest first.
    fn resource_arguments(&self) -> impl Iterator<Item = &Argument> {
        let in_item = self.item.iter().flatten().filter_map(|segment| match segment {
            Segment::Fixed(_) => None,
            Segment::Given(argument) => Some(argument),
        });
        in_item.chain(match &self.subject {
            Subject::Item(_) => None,
            Subject::Path(_, it) | Subject::Url(_, it) | Subject::Statements(_, it) => Some(it),
        })
    }

    /// The arguments whose values it reads.
    pub(crate) fn arguments(&self) -> impl Iterator<Item = &Argument> {
        let facts = self.facts.iter().flat_map(|(_, arguments)| arguments);
        self.resource_arguments()
            .chain(self.when.iter().map(|condition| &condition.argument))
            .chain(facts)
    }
}

fn read_subject(entry: Object, sql: Option<Sql>) -> Result<Subject> {
    let argument = |key| entry.optional(key)?.map(Argument::parse).transpose();
    let category = || {
        let word: &str = entry.required("category")?;
        let found = CATEGORIES.into_iter().find(|(name, _)| *name == word);
        found.map(|(_, category)| category).ok_or_else(|| match word {
            "connect" => Failure::invalid(
                "for a `connect`, write `category = \"read\"` and name the address with `url`",
            ),
            _ => misspelt("category", word, &CATEGORIES.map(|(name, _)| name)),
        })
    };
    match (argument("path")?, argument("url")?, argument("sql")?) {
        (None, None, None) => Ok(Subject::Item(category()?)),
        (Some(path), None, None) => Ok(Subject::Path(category()?, path)),
        (None, Some(url), None) => Ok(Subject::Url(category()?, url)),
        (None, None, Some(text)) => {
            let sql = sql.ok_or_else(|| {
                Failure::invalid(
                    "only the plugin `sql` reads the key `sql`; use it in place of `rules`, or \
                     start a named table with `plugin = \"sql\"`",
                )
            })?;
            let advice = "the statements in `sql` give the categories; take `category` out";
            require(entry.get("category").is_none(), advice)?;
            Ok(Subject::Statements(sql, text))
        }
        _ => Err(Failure::invalid("give one of `path`, `url` and `sql`; put the others in `also`")),
    }
}

fn read_item(entry: Object<'_>) -> Result<Option<Vec<Segment<'_>>>> {
    if entry.get("under").is_none() && entry.get("item").is_none() {
        return Ok(None);
    }
    let mut segments: Vec<_> =
        one_or_more(entry, "under")?.into_iter().map(Segment::Fixed).collect();
    for value in entry.get("item").map_or(&[][..], entries) {
        let fixed = value.as_object().filter(|it| it.len() == 1).and_then(|it| it.get("fixed"));
        segments.push(match (value, fixed) {
            (Value::String(argument), _) => Segment::Given(Argument::parse(argument)?),
            (_, Some(Value::String(name))) => Segment::Fixed(name),
            _ => {
                return Err(Failure::invalid(
                    "`item` must be a list in which each entry is an argument's name or \
                     `{ fixed = \"NAME\" }`",
                ));
            }
        });
    }
    let has_empty = segments.iter().any(|segment| matches!(segment, Segment::Fixed("")));
    require(!has_empty, "a name in `under` or `item` may not be empty")?;
    Ok(Some(segments))
}

fn read_fact<'a>((name, given): (&'a str, &Value)) -> Result<(&'a str, Vec<Argument>)> {
    let is_plain = |c: char| matches!(c, 'a'..='z' | '0'..='9' | '-' | '_');
    require(
        !name.is_empty() && name.chars().all(is_plain),
        &format!("`{name}` is no name for a fact; use lower-case letters, digits and `-`"),
    )?;
    let argument = |value: &Value| match value {
        Value::String(argument) => Argument::parse(argument),
        _ => Err(Failure::invalid(format!("`{name}` must name an argument, or a list of those"))),
    };
    Ok((name, entries(given).iter().map(argument).collect::<Result<_>>()?))
}
