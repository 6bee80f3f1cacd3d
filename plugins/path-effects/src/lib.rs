//! The effects of writing, moving and searching local files, for the plugins that guard such tools.

use countersign_plugin::path::{self, Kind, Matching};
use countersign_plugin::{Category, Effect, Extent, Failure, Operand, Result};

/// The longest path that Linux opens. It also bounds the look-ups that one call can cause.
const LONGEST_PATH: usize = 4096;

/// A path argument, with what the host knows about it.
pub struct Target<'a> {
    /// The top-level argument that holds it.
    argument: &'a str,
    typed: &'a str,
    absolute: String,
    kind: Option<Kind>,
    /// Whether the call acts on a link itself, and not on its target.
    no_follow: bool,
}

impl<'a> Target<'a> {
    /// Looks up the path in this argument, which the plugin's resolver turns into `absolute`.
    pub fn look_up(argument: &'a str, typed: &'a str, absolute: String) -> Result<Self> {
        if absolute.len() > LONGEST_PATH {
            return Err(Failure::invalid(format!("a path may be {LONGEST_PATH} bytes at most")));
        }
        Ok(Self { argument, typed, kind: path::kind(&absolute), absolute, no_follow: false })
    }

    /// For a call that acts on a link itself, as `rm` and `mv` do. Where the link leads no longer
    /// matters, so it may dangle or leave the roots.
    #[must_use]
    pub fn unfollowed(self) -> Self {
        let kind = if self.is_link() { Some(Kind::Other) } else { self.kind };
        Self { kind, no_follow: true, ..self }
    }

    /// Whether it is known to be a folder.
    pub fn is_folder(&self) -> bool {
        self.kind == Some(Kind::Folder)
    }

    /// Whether its last name is a link. That is known only where its folder is inside the roots.
    pub fn is_link(&self) -> bool {
        let real = |path: &str| path::look_up(path, Matching::Exact).map(|facts| facts.real);
        let (folder, name) = self.absolute.rsplit_once('/').unwrap_or_default();
        let unfollowed = real(&format!("{folder}/")).map(|folder| path::join(&folder, name));
        unfollowed.is_some() && unfollowed != real(&self.absolute)
    }

    /// Whether the path stays inside the roots, where the host has facts.
    pub fn is_known(&self) -> bool {
        self.kind.is_some()
    }

    /// An effect on this path alone.
    pub fn effect(&self, category: Category) -> Effect {
        let effect = Effect::new(category, Operand::path(self.typed));
        let effect = effect.argument(&format!("/{}", self.argument));
        if self.no_follow { effect.no_follow() } else { effect }
    }

    /// Putting content here. Without facts it is a create, which the host turns into an update if
    /// the file exists.
    pub fn write(&self) -> Effect {
        self.effect(match self.kind {
            None | Some(Kind::Missing) => Category::Create,
            Some(Kind::File | Kind::Folder | Kind::Other) => Category::Update,
        })
    }

    /// Taking this away, with all that it holds unless it is known not to be a folder.
    pub fn remove(&self) -> Effect {
        let extent = match self.kind {
            None | Some(Kind::Folder) => Extent::Subtree,
            Some(Kind::File | Kind::Missing | Kind::Other) => Extent::Itself,
        };
        Effect { extent, ..self.effect(Category::Delete) }
    }

    /// Renaming this to `destination`. That reads it too, since it can be read at its new place.
    pub fn move_to(&self, destination: &Target) -> Vec<Effect> {
        let removal = self.remove();
        let arrival = Effect { extent: removal.extent, ..destination.write() };
        let reading = Effect { extent: removal.extent, ..self.effect(Category::Read) };
        vec![reading, removal, arrival]
    }

    /// A create for each missing folder above this path, outermost first, and then `last`.
    pub fn with_missing_parents(&self, last: Effect) -> Vec<Effect> {
        let mut effects = vec![last];
        let mut child = self.absolute.as_str();
        while let Some((parent, _)) = child.rsplit_once('/')
            && !parent.is_empty()
            && path::kind(parent) == Some(Kind::Missing)
        {
            effects.push(Effect::create(Operand::path(parent)));
            child = parent;
        }
        effects.reverse();
        effects
    }
}

/// The path of `real` from the folder `top`, if it lies beneath it. `top` may hold links.
pub fn relative_to<'a>(top: &str, real: &'a str) -> Option<&'a str> {
    let top = path::look_up(top, Matching::Exact).map_or(top.to_owned(), |facts| facts.real);
    real.strip_prefix(top.trim_end_matches('/'))?.strip_prefix('/')
}

/// A glob that matches this relative path in any dialect. Each character that some dialect treats
/// as special becomes `?`, so the glob may match a few neighbours too.
pub fn as_glob(relative: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || matches!(c, '/' | '.' | '_' | '-');
    let is_kept = |c: char| is_plain(c) || !(c.is_ascii() || c.is_whitespace());
    relative.chars().map(|c| if is_kept(c) { c } else { '?' }).collect()
}
