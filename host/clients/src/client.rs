//! The agent clients, and where each keeps its servers.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::Machine;
use crate::document::{Document, Keys, Syntax, keys};
use crate::machine::MACOS_DATA;

countersign_consent::words! {
    Client {
        ClaudeCode = "claude-code",
        ClaudeDesktop = "claude-desktop",
        Cursor = "cursor",
        VsCode = "vscode",
        Codex = "codex",
        OpenCode = "opencode",
        Gemini = "gemini",
        Copilot = "copilot",
    }
}

/// A file in which a client may keep servers.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub(crate) client: Client,
    pub(crate) path: PathBuf,
    /// None for the person's own file, which applies everywhere.
    pub(crate) project: Option<String>,
}

/// The path in a variable by which a client lets people move its files.
fn moved(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())
}

fn configuration(machine: &Machine) -> PathBuf {
    moved("XDG_CONFIG_HOME").unwrap_or_else(|| machine.in_home(".config"))
}

/// A desktop application's folder on Linux and on macOS.
fn application(machine: &Machine, name: &str) -> [PathBuf; 2] {
    [configuration(machine).join(name), machine.in_home(MACOS_DATA).join(name)]
}

/// The folder of each profile in each edition of VS Code.
fn vscode_profiles(machine: &Machine) -> Vec<PathBuf> {
    let editions = ["Code/User", "Code - Insiders/User"].map(|name| application(machine, name));
    let mut folders = Vec::new();
    for user in editions.into_iter().flatten() {
        let others = user.join("profiles").read_dir().into_iter().flatten().flatten();
        folders.extend(others.map(|profile| profile.path()).chain([user]));
    }
    folders.sort();
    folders
}

/// The names in a folder, if it can be read.
fn names_in(folder: &Path) -> Vec<OsString> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name()).collect()
}

impl Client {
    /// The folders that it keeps the person's settings in, whether or not they are there.
    pub(crate) fn folders(self, machine: &Machine) -> Vec<PathBuf> {
        let folder = |variable, usual| moved(variable).unwrap_or_else(|| machine.in_home(usual));
        match self {
            Self::ClaudeCode => vec![folder("CLAUDE_CONFIG_DIR", ".claude")],
            Self::ClaudeDesktop => application(machine, "Claude").into(),
            Self::Cursor => vec![machine.in_home(".cursor")],
            Self::VsCode => vscode_profiles(machine),
            Self::Codex => vec![folder("CODEX_HOME", ".codex")],
            Self::OpenCode => vec![configuration(machine).join("opencode")],
            Self::Gemini => vec![folder("GEMINI_CLI_HOME", "").join(".gemini")],
            Self::Copilot => vec![folder("COPILOT_HOME", ".copilot")],
        }
    }

    /// Whether it has a folder of settings, or a file of servers that applies here.
    pub(crate) fn is_present(self, machine: &Machine) -> bool {
        // Copilot also reads Claude Code's `.mcp.json`, and VS Code's hook goes into Copilot's folder.
        // Neither is a sign of Copilot.
        let is_borrowed = |path: &Path| {
            let has_only_our_hook = names_in(path) == ["hooks"]
                && names_in(&path.join("hooks")) == ["countersign.json"];
            self == Self::Copilot && (path.ends_with(".mcp.json") || has_only_our_hook)
        };
        let files = self.sites(machine).into_iter().map(|site| site.path);
        files.chain(self.folders(machine)).any(|path| path.exists() && !is_borrowed(&path))
    }

    /// The person's own files that it may read servers from.
    pub(crate) fn own_sites(self, machine: &Machine) -> Vec<Site> {
        let inside = |names: &[&str]| -> Vec<PathBuf> {
            let folders = self.folders(machine);
            folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name))).collect()
        };
        let files = match self {
            Self::ClaudeCode => {
                let folder = moved("CLAUDE_CONFIG_DIR").unwrap_or_else(|| (&machine.home).into());
                vec![folder.join(".claude.json")]
            }
            Self::ClaudeDesktop => inside(&["claude_desktop_config.json"]),
            Self::Cursor | Self::VsCode => inside(&["mcp.json"]),
            Self::Codex => inside(&["config.toml"]),
            Self::Gemini => inside(&["settings.json"]),
            Self::Copilot => inside(&["mcp-config.json"]),
            Self::OpenCode => {
                let usual = inside(&["config.json", "opencode.json", "opencode.jsonc"]);
                usual.into_iter().chain(moved("OPENCODE_CONFIG")).collect()
            }
        };
        files.into_iter().map(|path| Site { client: self, path, project: None }).collect()
    }

    /// A project's files that it may read servers from.
    pub(crate) fn project_sites(self, folder: &str) -> Vec<Site> {
        let names: &[&str] = match self {
            Self::ClaudeCode => &[".mcp.json"],
            Self::ClaudeDesktop => &[],
            Self::Cursor => &[".cursor/mcp.json"],
            Self::VsCode => &[".vscode/mcp.json"],
            Self::Codex => &[".codex/config.toml"],
            Self::Gemini => &[".gemini/settings.json"],
            Self::Copilot => &[".mcp.json", ".github/mcp.json"],
            Self::OpenCode => &[
                "opencode.json",
                "opencode.jsonc",
                ".opencode/opencode.json",
                ".opencode/opencode.jsonc",
            ],
        };
        let site = |name| Site {
            client: self,
            path: Path::new(folder).join(name),
            project: Some(folder.into()),
        };
        names.iter().map(site).collect()
    }

    /// Every place that it may read servers from, whether or not a file is there.
    pub(crate) fn sites(self, machine: &Machine) -> Vec<Site> {
        let mut sites = self.own_sites(machine);
        for new in self.project_sites(&machine.folder) {
            // In the home folder, a project's file can be the person's own.
            if !sites.iter().any(|site| crate::machine::same(&site.path, &new.path)) {
                sites.push(new);
            }
        }
        sites
    }

    /// The sites at which there is a file.
    pub(crate) fn used_sites(self, machine: &Machine) -> Vec<Site> {
        self.sites(machine).into_iter().filter(|site| site.path.exists()).collect()
    }

    /// The person's files that say what the agent's shell is given.
    pub(crate) fn settings(self, machine: &Machine) -> Vec<PathBuf> {
        let inside = |name| self.folders(machine).into_iter().map(move |folder| folder.join(name));
        match self {
            Self::ClaudeCode => inside("settings.json").collect(),
            Self::Codex => inside("config.toml").collect(),
            Self::VsCode => inside("settings.json").filter(|file| file.exists()).collect(),
            Self::ClaudeDesktop | Self::Cursor | Self::OpenCode | Self::Gemini | Self::Copilot => {
                Vec::new()
            }
        }
    }

    pub(crate) fn syntax(self) -> Syntax {
        if self == Self::Codex { Syntax::Toml } else { Syntax::Json }
    }

    /// The key, in a server's entry, of its environment.
    pub(crate) fn environment_key(self) -> &'static str {
        if self == Self::OpenCode { "environment" } else { "env" }
    }
}

impl Site {
    /// Where people put servers in the form of another client, or of a plugin.
    pub(crate) fn stray_tables(&self, document: &Document) -> Vec<(Keys, Option<String>)> {
        let own = self.tables(document);
        let mut found = vec![keys(&["mcpServers"]), keys(&["servers"]), keys(&["mcp", "servers"])];
        let has_only_servers = self.path.ends_with(".mcp.json") || self.path.ends_with("mcp.json");
        if has_only_servers && found.iter().all(|table| document.get(table).is_none()) {
            found.push(Keys::new());
        }
        found.retain(|table| own.iter().all(|(known, _)| known != table && !known.is_empty()));
        found.into_iter().map(|table| (table, self.project.clone())).collect()
    }

    /// Where the file may have tables of servers, each with the project that it is for.
    pub(crate) fn tables(&self, document: &Document) -> Vec<(Keys, Option<String>)> {
        let at = |path: &[&str]| (keys(path), self.project.clone());
        match self.client {
            Client::ClaudeCode => {
                let projects = document.keys_at(&["projects"]);
                let of = |name| (keys(&["projects", name, "mcpServers"]), Some(name.to_owned()));
                [at(&["mcpServers"])].into_iter().chain(projects.into_iter().map(of)).collect()
            }
            // A project's file for Copilot may be the bare table.
            Client::Copilot
                if self.project.is_some() && document.get(&["mcpServers"]).is_none() =>
            {
                vec![at(&[])]
            }
            Client::ClaudeDesktop | Client::Cursor | Client::Gemini | Client::Copilot => {
                vec![at(&["mcpServers"])]
            }
            Client::VsCode => vec![at(&["servers"])],
            Client::Codex => vec![at(&["mcp_servers"])],
            // Its second version nests them. In its first, a server may be called `servers`.
            Client::OpenCode => match document.text_at(&["mcp", "servers", "type"]) {
                Some(_) => vec![at(&["mcp"])],
                None => vec![at(&["mcp"]), at(&["mcp", "servers"])],
            },
        }
    }
}
