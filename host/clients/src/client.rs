//! The agent clients, and where each keeps its servers.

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

impl Client {
    /// Every place that it may read servers from, whether or not a file is there.
    pub(crate) fn sites(self, machine: &Machine) -> Vec<Site> {
        let (own, in_project): (Vec<PathBuf>, &[&str]) = match self {
            Self::ClaudeCode => {
                let folder = moved("CLAUDE_CONFIG_DIR").unwrap_or_else(|| (&machine.home).into());
                (vec![folder.join(".claude.json")], &[".mcp.json"])
            }
            Self::ClaudeDesktop => {
                (application(machine, "Claude/claude_desktop_config.json").into(), &[])
            }
            Self::Cursor => (vec![machine.in_home(".cursor/mcp.json")], &[".cursor/mcp.json"]),
            Self::VsCode => {
                let profiles = vscode_profiles(machine).into_iter();
                (profiles.map(|profile| profile.join("mcp.json")).collect(), &[".vscode/mcp.json"])
            }
            Self::Codex => (self.settings(machine), &[".codex/config.toml"]),
            Self::Gemini => {
                let home = moved("GEMINI_CLI_HOME").unwrap_or_else(|| (&machine.home).into());
                (vec![home.join(".gemini/settings.json")], &[".gemini/settings.json"])
            }
            Self::OpenCode => {
                let folder = configuration(machine).join("opencode");
                let files = ["config.json", "opencode.json", "opencode.jsonc"];
                let usual = files.into_iter().map(|name| folder.join(name));
                let in_project = &[
                    "opencode.json",
                    "opencode.jsonc",
                    ".opencode/opencode.json",
                    ".opencode/opencode.jsonc",
                ];
                (usual.chain(moved("OPENCODE_CONFIG")).collect(), in_project)
            }
        };
        let mut sites: Vec<_> =
            own.into_iter().map(|path| Site { client: self, path, project: None }).collect();
        for path in in_project.iter().map(|name| Path::new(&machine.folder).join(name)) {
            // In the home folder, a project's file can be the person's own.
            if !sites.iter().any(|site| crate::machine::same(&site.path, &path)) {
                sites.push(Site { client: self, path, project: Some(machine.folder.clone()) });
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
        let folder = |variable, usual| moved(variable).unwrap_or_else(|| machine.in_home(usual));
        match self {
            Self::ClaudeCode => vec![folder("CLAUDE_CONFIG_DIR", ".claude").join("settings.json")],
            Self::Codex => vec![folder("CODEX_HOME", ".codex").join("config.toml")],
            Self::VsCode => {
                let files = vscode_profiles(machine).into_iter().map(|p| p.join("settings.json"));
                files.filter(|file| file.exists()).collect()
            }
            Self::ClaudeDesktop | Self::Cursor | Self::OpenCode | Self::Gemini => Vec::new(),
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
    /// Where the file may have tables of servers, each with the project that it is for.
    pub(crate) fn tables(&self, document: &Document) -> Vec<(Keys, Option<String>)> {
        let at = |path: &[&str]| (keys(path), self.project.clone());
        match self.client {
            Client::ClaudeCode => {
                let projects = document.keys_at(&["projects"]);
                let of = |name| (keys(&["projects", name, "mcpServers"]), Some(name.to_owned()));
                [at(&["mcpServers"])].into_iter().chain(projects.into_iter().map(of)).collect()
            }
            Client::ClaudeDesktop | Client::Cursor | Client::Gemini => vec![at(&["mcpServers"])],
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
