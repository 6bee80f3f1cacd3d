//! The cases of the bundled plugins and tables and of the presets, which the binary carries with them.

use countersign_consent::Result;
use countersign_policy::Preset;

use super::Suite;

pub(super) const PLUGINS: [(&str, &str); 20] = [
    ("claude-code", include_str!("bundled/claude-code.toml")),
    ("codex", include_str!("bundled/codex.toml")),
    ("copilot", include_str!("bundled/copilot.toml")),
    ("cursor", include_str!("bundled/cursor.toml")),
    ("fetch", include_str!("bundled/fetch.toml")),
    ("files", include_str!("bundled/files.toml")),
    ("fs", include_str!("bundled/fs.toml")),
    ("gemini", include_str!("bundled/gemini.toml")),
    ("git", include_str!("bundled/git.toml")),
    ("github", include_str!("bundled/github.toml")),
    ("google", include_str!("bundled/google.toml")),
    ("memory", include_str!("bundled/memory.toml")),
    ("opencode", include_str!("bundled/opencode.toml")),
    ("playwright", include_str!("bundled/playwright.toml")),
    ("rules", include_str!("bundled/rules.toml")),
    ("secrets", include_str!("bundled/secrets.toml")),
    ("shell", include_str!("bundled/shell.toml")),
    ("sql", include_str!("bundled/sql.toml")),
    ("vscode", include_str!("bundled/vscode.toml")),
    ("workspace", include_str!("bundled/workspace.toml")),
];

pub(super) fn plugin(name: &str) -> Result<Option<Suite>> {
    if let Some(table) = countersign_components::bundled::table(name) {
        return Suite::parse(format!("plugins/tables/{name}.cases.toml"), table.cases).map(Some);
    }
    let found = PLUGINS.iter().find(|(known, _)| *known == name);
    found.map(|(_, text)| Suite::parse(format!("plugins/{name}/cases.toml"), text)).transpose()
}

pub(super) fn preset(preset: Preset) -> Result<Suite> {
    let text = match preset {
        Preset::Strict => include_str!("bundled/strict.toml"),
        Preset::ReadsPass => include_str!("bundled/reads-pass.toml"),
        Preset::ReadOnly => include_str!("bundled/read-only.toml"),
    };
    Suite::parse(format!("policies/presets/{preset}.toml"), text)
}
