// Every preset comes with these rules. Whoever writes one of these files can run code, or take
// Countersign out of an agent's path, so each write is signed whatever has been granted or waived.
// An each-time rule permits nothing by itself. The folders are named too, because a folder can be
// moved into place.

@id("agent-configuration")
@consent("each-time")
permit (principal, action in [Action::"create", Action::"update", Action::"delete"], resource is Path)
when {
    [
        ".mcp.json", ".claude.json", "claude_desktop_config.json", "opencode.json", "opencode.jsonc",
        ".claude", ".cursor", ".vscode", ".codex", ".gemini", ".opencode", ".countersign"
    ].contains(resource.name) ||
    resource.path like "*/.claude/settings*.json" ||
    resource.path like "*/.claude/hooks*" ||
    resource.path like "*/.cursor/mcp.json" ||
    resource.path like "*/.cursor/hooks*" ||
    resource.path like "*/.vscode/mcp.json" ||
    resource.path like "*/Code/User/mcp.json" ||
    resource.path like "*/.codex/config.toml" ||
    resource.path like "*/.codex/hooks*" ||
    resource.path like "*/.gemini/settings.json" ||
    resource.path like "*/.opencode/plugin*" ||
    resource.path like "*/.countersign/*"
};

@id("git-hooks-and-configuration")
@consent("each-time")
permit (principal, action in [Action::"create", Action::"update", Action::"delete"], resource is Path)
when {
    resource.name == ".git" ||
    resource.path like "*/.git/hooks" ||
    resource.path like "*/.git/hooks/*" ||
    resource.path like "*/.git/config" ||
    resource.path like "*/.git/config.worktree" ||
    resource.path like "*/.git/commondir" ||
    resource.path like "*/.git/modules/*/hooks*" ||
    resource.path like "*/.git/modules/*/config"
};
