//! What a call does: a list of effects, each of which needs cover.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::facts::Facts;
use crate::site::Site;

pub const MAX_EFFECTS: usize = 1024;

/// The account of a call that names none, and of local files.
pub const DEFAULT_ACCOUNT: &str = "default";

crate::words! {
    Category {
        Read = "read",
        Create = "create",
        Update = "update",
        Delete = "delete",
        /// Contacts a site.
        Connect = "connect",
        /// Runs a program that cannot be seen into.
        Execute = "execute",
        /// Reaches other people.
        Share = "share",
        /// Not understood.
        Unknown = "unknown",
    }
}

impl Category {
    /// An allowlist, so that a category added later is signed per act until someone decides otherwise.
    pub fn is_eligible(self) -> bool {
        self.is_on_data() || matches!(self, Self::Connect | Self::Execute)
    }

    /// Whether it is one of the four things that are done to a file or an item.
    pub fn is_on_data(self) -> bool {
        matches!(self, Self::Read | Self::Create | Self::Update | Self::Delete)
    }

    /// Whether an effect of this category can be on this kind of resource.
    pub fn applies_to(self, resource: &Resource) -> bool {
        match resource {
            Resource::Site(_) => self == Self::Connect,
            Resource::Command(_) => self == Self::Execute,
            Resource::Path(_) | Resource::Item(_) => !matches!(self, Self::Connect | Self::Execute),
        }
    }
}

crate::words! {
    Extent {
        Itself = "itself",
        Subtree = "subtree",
    }
}

crate::words! {
    /// What a read of a subtree shows, where that is not simply the content of local files.
    Shows {
        /// The names of local files, and no content.
        Names = "names",
        /// The content of files that a service holds, which the host cannot look at.
        Files = "files",
    }
}

/// What git does in a repository, which decides the files that an effect on its working tree reaches.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum GitOperation {
    /// Uses the repository's store, and shows or changes no file.
    Store,
    Status,
    Unstaged,
    Staged,
    /// May show any file that was ever committed.
    History,
    /// Compares the working tree with this revision.
    Diff(String),
    /// Shows this commit, or this `REVISION:PATH`.
    Show(String),
    Checkout(String),
    /// Stages what these pathspecs match.
    Add(Vec<String>),
}

/// What an effect is on. Its text is a path, `item:ACCOUNT/SEGMENT/…`, `site:docs.rs` or
/// `command:cargo test`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Resource {
    /// Absolute, without `.`, `..` or empty segments.
    Path(String),
    /// `ACCOUNT/SEGMENT/…`, with `%` and `/` inside a segment written `%25` and `%2F`.
    Item(String),
    Site(Site),
    /// A program and its subcommands, as [`crate::command::name_of`] gives them.
    Command(String),
}

impl Resource {
    pub fn item(account: &str, segments: &[String]) -> Self {
        let names = std::iter::once(account).chain(segments.iter().map(String::as_str));
        let escaped: Vec<_> = names.map(|n| n.replace('%', "%25").replace('/', "%2F")).collect();
        Self::Item(escaped.join("/"))
    }

    /// An item's account and then its segments, as they were before they were escaped. A path has none.
    pub fn item_names(&self) -> impl Iterator<Item = String> {
        let item = if let Self::Item(item) = self { Some(item) } else { None };
        item.into_iter()
            .flat_map(|item| item.split('/'))
            .map(|name| name.replace("%2F", "/").replace("%25", "%"))
    }

    pub fn as_path(&self) -> Option<&str> {
        if let Self::Path(path) = self { Some(path) } else { None }
    }

    /// The folder, item, domain or command above this one. `/`, an account and a program have none.
    pub fn parent(&self) -> Option<Self> {
        match self {
            Self::Path(path) => Some(Self::Path(Path::new(path).parent()?.to_str()?.to_owned())),
            Self::Item(item) => Some(Self::Item(item.rsplit_once('/')?.0.to_owned())),
            Self::Site(site) => site.parent().map(Self::Site),
            Self::Command(name) => Some(Self::Command(name.rsplit_once(' ')?.0.to_owned())),
        }
    }

    /// This resource, then everything that holds it, nearest first.
    pub fn ancestry(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), Self::parent)
    }

    /// Whether this is `other` or lies beneath it, by whole segments: `/app-old` is not in `/app`.
    pub fn is_within(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Path(inner), Self::Path(outer)) => Path::new(inner).starts_with(outer),
            (Self::Item(inner), Self::Item(outer)) => inner
                .strip_prefix(outer.as_str())
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/')),
            (Self::Site(_), Self::Site(_)) | (Self::Command(_), Self::Command(_)) => {
                self.ancestry().any(|above| above == *other)
            }
            _ => false,
        }
    }

    /// Its text in a sentence whose verb already says that it is a site or a command.
    pub fn short_text(&self) -> String {
        match self {
            Self::Site(site) => site.to_string(),
            Self::Command(name) => name.clone(),
            Self::Path(_) | Self::Item(_) => self.to_string(),
        }
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => f.write_str(path),
            Self::Item(item) => write!(f, "item:{item}"),
            Self::Site(site) => write!(f, "site:{site}"),
            Self::Command(name) => write!(f, "command:{name}"),
        }
    }
}

impl From<Resource> for String {
    fn from(resource: Resource) -> Self {
        resource.to_string()
    }
}

impl TryFrom<String> for Resource {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_plain = |path: &str| path.split('/').all(|name| !matches!(name, "" | "." | ".."));
        if text == "/" || text.strip_prefix('/').is_some_and(is_plain) {
            return Ok(Self::Path(text));
        }
        match text.split_once(':') {
            Some(("item", item)) if !item.split('/').any(str::is_empty) => {
                Ok(Self::Item(item.to_owned()))
            }
            Some(("site", site)) => {
                site.parse().map(Self::Site).or(Err("expected `site:HOST` or `site:HOST:PORT`"))
            }
            Some(("command", name)) if !name.is_empty() => Ok(Self::Command(name.to_owned())),
            _ => Err(
                "expected an absolute path without `.` or `..`, `item:ACCOUNT/…`, `site:HOST` or \
                 `command:PROGRAM`",
            ),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Effect {
    pub category: Category,
    /// For a path, the real one.
    pub resource: Option<Resource>,
    pub extent: Extent,
    /// Why a plugin or a rule insists on a signature for every such call.
    pub each_time: Option<String>,
    /// The path as the call spells it, where a link makes that differ from the real one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub typed: Option<String>,
    #[serde(default, skip_serializing_if = "Facts::is_empty")]
    pub facts: Facts,
}

impl Effect {
    pub fn new(category: Category, resource: Option<Resource>, extent: Extent) -> Self {
        Self { category, resource, extent, each_time: None, typed: None, facts: Facts::default() }
    }

    #[must_use]
    pub fn with_fact(mut self, name: &str, value: &str) -> Self {
        self.facts.insert(name, value);
        self
    }

    #[must_use]
    pub fn without_facts(&self) -> Self {
        Self { facts: Facts::default(), ..self.clone() }
    }

    pub fn connect(site: Site) -> Self {
        Self::new(Category::Connect, Some(Resource::Site(site)), Extent::Itself)
    }

    /// `name` is as [`crate::command::name_of`] gives it.
    pub fn execute(name: String) -> Self {
        Self::new(Category::Execute, Some(Resource::Command(name)), Extent::Itself)
    }

    pub fn unknown(why: String) -> Self {
        Self { each_time: Some(why), ..Self::new(Category::Unknown, None, Extent::Itself) }
    }

    /// Whether anything but a signature on the very call may cover this effect.
    pub fn is_eligible(&self) -> bool {
        self.category.is_eligible() && self.each_time.is_none()
    }

    pub fn path(&self) -> Option<&str> {
        self.resource.as_ref()?.as_path()
    }

    pub fn account(&self) -> &str {
        match &self.resource {
            Some(Resource::Item(item)) => item.split('/').next().unwrap_or(item),
            _ => DEFAULT_ACCOUNT,
        }
    }

    /// What a session grant for this effect names: its resource, or for a new file, the folder that
    /// it goes into. A new item's resource is already its container.
    pub fn anchor(&self) -> Option<Resource> {
        match (self.category, self.extent, self.resource.as_ref()?) {
            (Category::Create, Extent::Itself, path @ Resource::Path(_)) => path.parent(),
            (_, _, resource) => Some(resource.clone()),
        }
    }
}

/// `delete /srv/old (subtree) (each-time) [branch=main]`
impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.category)?;
        if let Some(resource) = &self.resource {
            write!(f, " {resource}")?;
        }
        if self.extent == Extent::Subtree {
            f.write_str(" (subtree)")?;
        }
        if self.each_time.is_some() && self.category != Category::Unknown {
            f.write_str(" (each-time)")?;
        }
        if !self.facts.is_empty() {
            write!(f, " {}", self.facts)?;
        }
        Ok(())
    }
}

impl GitOperation {
    /// Whether it prints what files hold, or have held.
    pub fn shows_content(&self) -> bool {
        matches!(
            self,
            Self::Unstaged | Self::Staged | Self::History | Self::Diff(_) | Self::Show(_)
        )
    }
}

/// An effect, with what its plugin says about which files it reaches.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DescribedEffect {
    pub effect: Effect,
    pub shows: Option<Shows>,
    pub git: Option<GitOperation>,
    /// Set on a delete that is no part of a move, whatever else its call does.
    pub not_moved: bool,
    /// The absolute paths that the words of an opaque command could stand for.
    pub mentions: Vec<String>,
    /// The names of the commands that its call runs, and that are described by their effects.
    pub commands: Vec<String>,
}

impl From<Effect> for DescribedEffect {
    fn from(effect: Effect) -> Self {
        Self {
            effect,
            shows: None,
            git: None,
            not_moved: false,
            mentions: Vec::new(),
            commands: Vec::new(),
        }
    }
}

/// Whether a call with these effects moves local files: it removes one path and writes another.
pub fn is_move<'a>(effects: impl Iterator<Item = &'a Effect> + Clone) -> bool {
    let has = |category| effects.clone().any(|e| e.path().is_some() && e.category == category);
    has(Category::Delete) && (has(Category::Create) || has(Category::Update))
}

pub fn only_reads(effects: &[Effect]) -> bool {
    effects.iter().all(|effect| effect.category == Category::Read)
}

/// Whether there are any effects, and all of them are connections.
pub fn only_connects(effects: &[Effect]) -> bool {
    !effects.is_empty() && effects.iter().all(|effect| effect.category == Category::Connect)
}

/// The distinct categories of these effects, in their fixed order.
pub fn categories(effects: &[Effect]) -> Vec<Category> {
    let present = |category: &Category| effects.iter().any(|e| e.category == *category);
    Category::ALL.iter().copied().filter(present).collect()
}
