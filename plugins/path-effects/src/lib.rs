//! The effects of writing and moving local files, for the plugins that guard such tools.

use countersign_plugin::path::{self, Kind};
use countersign_plugin::{Category, Effect, Extent, Failure, Operand, Result};

/// The longest path that Linux opens. It also bounds the look-ups that one call can cause.
const LONGEST_PATH: usize = 4096;

/// A path argument, with what the host knows about it.
pub struct Target<'a> {
    typed: &'a str,
    absolute: String,
    kind: Option<Kind>,
}

impl<'a> Target<'a> {
    /// Looks up the path that was `typed`, which the plugin's resolver turns into `absolute`.
    pub fn look_up(typed: &'a str, absolute: String) -> Result<Self> {
        if absolute.len() > LONGEST_PATH {
            return Err(Failure::invalid(format!("a path may be {LONGEST_PATH} bytes at most")));
        }
        Ok(Self { typed, kind: path::kind(&absolute), absolute })
    }

    /// Whether the path stays inside the roots, where the host has facts.
    pub fn is_known(&self) -> bool {
        self.kind.is_some()
    }

    /// An effect on this path alone.
    pub fn effect(&self, category: Category) -> Effect {
        Effect::new(category, Operand::path(self.typed))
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

    /// Renaming this to `destination`.
    pub fn move_to(&self, destination: &Target) -> Vec<Effect> {
        let removal = self.remove();
        let arrival = Effect { extent: removal.extent, ..destination.write() };
        vec![removal, arrival]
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
