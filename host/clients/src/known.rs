//! Which plugins fit a command line or a URL, and which folders its server resolves paths in.
//!
//! A wrong guess would have a plugin judge one file while the server opens another. Without a plugin
//! every call asks, so that is the answer to any doubt.

mod row;

use std::collections::BTreeMap;
use std::path::Path;

use countersign_consent::text::{quoted, visible};
use countersign_consent::{Reason, Result, ensure};
use countersign_disk::text_file;
use serde::Deserialize;
use url::Url;

use crate::Machine;
use crate::launch::Launch;
use row::{Roots, Row};

const BUNDLED: &str = include_str!("../assets/known-servers.toml");
/// In the state directory.
const FOLDER: &str = "known-servers";
const VERSION: u32 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    version: u32,
    #[serde(default)]
    servers: BTreeMap<String, Row>,
}

/// The rows by name, in the order in which they are tried.
#[derive(Default)]
pub(crate) struct Known(Vec<(String, Row)>);

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct PluginMatch {
    pub(crate) plugins: Vec<String>,
    /// Word for word as the server is given them, so that a client fills in variables alike in both.
    pub(crate) roots: Vec<String>,
    /// Whether those are all the folders that the server can open.
    pub(crate) roots_are_complete: bool,
    pub(crate) needs_no_account: bool,
    /// Whether it was matched by a package's name, in a registry that the command line chooses.
    pub(crate) has_own_registry: bool,
    /// Why a known server gets no plugin.
    pub(crate) why_no_plugin: Option<&'static str>,
}

impl Known {
    /// The person's rows come before the bundled ones, and replace those of the same names.
    pub(crate) fn load(machine: &Machine) -> Result<Self> {
        let (folder, mut known) = (Path::new(&machine.state).join(FOLDER), Self::default());
        if folder.exists() {
            for path in text_file::with_extension(&folder, "toml")?.values().rev() {
                known.add(&path.display().to_string(), &text_file::read(path)?)?;
            }
        }
        known.add("the bundled known-servers.toml", BUNDLED)?;
        Ok(known)
    }

    fn add(&mut self, file: &str, text: &str) -> Result<()> {
        let Stored { version, servers } = text_file::parse_toml(file, text)?;
        let detail = format!("{file}: this Countersign reads version {VERSION}, and not {version}");
        ensure!(version == VERSION, Reason::ConfigInvalid, visible(&detail));
        for (name, row) in servers {
            row.check().map_err(|why| {
                Reason::ConfigInvalid
                    .because(visible(&format!("{file}: server {}: {why}", quoted(&name))))
            })?;
            if self.0.iter().all(|(earlier, _)| *earlier != name) {
                self.0.push((name, row));
            }
        }
        Ok(())
    }

    /// The files in the person's folder that are not read, because of their names or places.
    pub(crate) fn ignored_files(machine: &Machine) -> Vec<String> {
        let folder = Path::new(&machine.state).join(FOLDER);
        let mut names = text_file::files_under(&folder, &[]);
        names.retain(|name| text_file::has_extension_anywhere(name, "toml"));
        names.retain(|name| name.contains('/') || !text_file::is_listed(name, "toml"));
        let sentence = |name| {
            let (file, folder) = (folder.join(name), folder.display());
            format!("{} is not read. Only NAME.toml in {folder} itself is", file.display())
        };
        names.iter().map(sentence).collect()
    }

    pub(crate) fn for_server(&self, command: &[String], url: Option<&str>) -> PluginMatch {
        url.map_or_else(|| self.for_command(command), |url| self.for_url(url))
    }

    fn for_command(&self, command: &[String]) -> PluginMatch {
        let Some(launch) = Launch::of(command) else { return PluginMatch::default() };
        if let Some(url) = launch.mcp_remote_url() {
            return self.for_url(url);
        }
        let found = self.0.iter().find_map(|(_, row)| Some((row, row.arguments_in(&launch)?)));
        let Some((row, arguments)) = found else { return PluginMatch::default() };
        let roots = row.roots.as_ref().map(|roots| roots.among(arguments)).unwrap_or_default();
        let roots_are_complete = matches!(row.roots, Some(Roots::Arguments(_)));
        let is_for_a_shell =
            |root: &String| launch.has_shell && root.contains(['$', '%', '*', '?']);
        if row.has_local_paths() && launch.sees_other_paths {
            PluginMatch::without_plugin(OTHER_PATHS)
        } else if roots.iter().any(is_for_a_shell) {
            PluginMatch::without_plugin("a shell may choose its folders")
        } else if roots_are_complete && roots.is_empty() {
            PluginMatch::without_plugin("its command line names no folder")
        } else {
            PluginMatch {
                roots,
                roots_are_complete,
                has_own_registry: launch.has_own_registry,
                ..PluginMatch::of(row)
            }
        }
    }

    /// A variable in the host's name matches no row, since it could come to mean any host.
    fn for_url(&self, url: &str) -> PluginMatch {
        let is_literal = |url: &Url| !url.authority().contains(['$', '{', '%']);
        let Some(url) = Url::parse(url).ok().filter(is_literal) else {
            return PluginMatch::default();
        };
        match self.0.iter().find(|(_, row)| row.is_at(&url)) {
            Some((_, row)) => PluginMatch::of(row),
            None => PluginMatch::default(),
        }
    }
}

const OTHER_PATHS: &str = "it may see other paths than the host does";

impl PluginMatch {
    fn of(row: &Row) -> Self {
        let needs_no_account = row.signs_in == Some(false);
        Self { plugins: row.plugins.clone(), needs_no_account, ..Self::default() }
    }

    fn without_plugin(why: &'static str) -> Self {
        Self { why_no_plugin: Some(why), ..Self::default() }
    }
}
