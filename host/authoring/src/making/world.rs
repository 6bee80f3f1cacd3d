//! Which roles and imports a Python or JavaScript plugin is built with.

use std::path::Path;

use countersign_consent::{Reason, Result};
use wit_parser::{Resolve, WorldItem};

/// The file in which an author lists them.
pub(super) const ROLES_FILE: &str = "wit/roles.wit";

pub(super) enum World {
    /// The folder has no list, so the plugin is a categorizer alone.
    Categorizer,
    /// The names of the interfaces that the list exports.
    Listed(Vec<String>),
}

impl World {
    const LISTED: &str = "plugin";

    pub(super) fn of(folder: &Path) -> Result<Self> {
        if !folder.join(ROLES_FILE).exists() {
            return Ok(Self::Categorizer);
        }
        let mut resolve = Resolve::default();
        let world = resolve
            .push_dir(folder.join("wit"))
            .and_then(|(package, _)| resolve.select_world(&[package], Some(Self::LISTED)))
            .map_err(|error| {
                // A refusal is one line, so keep the cause and its place, and drop the excerpt.
                let report = resolve.render_error(&error);
                let lines = report.lines().map(str::trim).take_while(|line| *line != "|");
                let cause = lines.collect::<Vec<_>>().join(" ").replace(" --> ", " at ");
                Reason::PluginInvalid.because(format!("{ROLES_FILE} cannot be used: {cause}"))
            })?;
        let exports = resolve.worlds.get(world).into_iter().flat_map(|world| &world.exports);
        let roles = exports.filter_map(|(_, item)| match item {
            WorldItem::Interface { id, .. } => resolve.interfaces.get(*id)?.name.clone(),
            _ => None,
        });
        Ok(Self::Listed(roles.collect()))
    }

    /// Its name in the folder's WIT package.
    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Categorizer => "categorizer-plugin",
            Self::Listed(_) => Self::LISTED,
        }
    }
}
