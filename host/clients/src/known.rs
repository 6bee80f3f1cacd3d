//! Which bundled plugin fits a command line, and which folders its server resolves paths in.
//!
//! A wrong guess would have a plugin judge one file while the server opens another. Without a plugin
//! every call asks, so that is the answer to any doubt.

/// Programs that start a server on this machine, with the paths that it is given.
const LAUNCHERS: &[&str] =
    &["npx", "npm", "pnpx", "pnpm", "yarn", "bunx", "bun", "node", "deno", "uvx", "uv", "pipx"];
/// A launcher's options that are followed by a package, which is then not what is run.
const BEFORE_A_PACKAGE: &[&str] = &["-p", "--package", "--from", "--with", "--spec"];
/// A launcher's options that start the server in another folder.
const MOVES: &[&str] = &["--directory", "--dir", "--cwd", "-C", "--workspace", "-w"];

/// Each plugin, with the names of its server's packages, programs and images.
const SERVERS: &[(&str, &[&str])] = &[
    ("fs", &["@modelcontextprotocol/server-filesystem", "mcp-server-filesystem"]),
    ("git", &["mcp-server-git", "mcp_server_git"]),
    ("memory", &["@modelcontextprotocol/server-memory", "mcp-server-memory", "mcp/memory"]),
    ("github", &["github-mcp-server"]),
    ("workspace", &["workspace-mcp"]),
];

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Fit {
    pub(crate) plugin: Option<&'static str>,
    /// Word for word as the server is given them, so that a client fills in variables alike in both.
    pub(crate) roots: Vec<String>,
    /// Why a known server gets no plugin.
    pub(crate) doubt: Option<&'static str>,
}

pub(crate) fn fit(command: &[String]) -> Fit {
    let follows_option = |at: usize| at > 0 && BEFORE_A_PACKAGE.contains(&command[at - 1].as_str());
    let is_launched = command.first().is_some_and(|program| is_launcher(program));
    let is_contained =
        command.first().is_some_and(|p| ["docker", "podman"].contains(&file_name(p)));
    // After any other program, a server's name is only an argument.
    let candidates = if is_launched || is_contained { command.len() } else { command.len().min(1) };
    let mut places = (0..candidates).filter(|at| !follows_option(*at));
    let Some((at, plugin)) = places.find_map(|at| Some((at, plugin_for(&command[at])?))) else {
        return Fit::default();
    };
    let doubt = |why| Fit { doubt: Some(why), ..Fit::default() };
    let (before, arguments) = (&command[..at], &command[at + 1..]);
    let moves = |word: &String| word.split('=').next().is_some_and(|flag| MOVES.contains(&flag));
    let roots = match plugin {
        "fs" | "git" if is_contained || before.iter().any(moves) => {
            return doubt("it may see other paths than the host does");
        }
        "fs" => arguments.iter().filter(|word| !word.starts_with('-')).cloned().collect(),
        "git" => repository(arguments).into_iter().collect(),
        _ => Vec::new(),
    };
    if plugin == "fs" && roots.is_empty() {
        return doubt("its command line names no folder");
    }
    Fit { plugin: Some(plugin), roots, doubt: None }
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn is_launcher(program: &str) -> bool {
    let name = file_name(program);
    LAUNCHERS.contains(&name) || name.trim_end_matches(|c: char| !c.is_alphabetic()) == "python"
}

fn plugin_for(word: &str) -> Option<&'static str> {
    let word = word.strip_prefix("npm:").unwrap_or(word);
    let word = word.strip_suffix("/dist/index.js").unwrap_or(word);
    let version = file_name(word).find(['@', '=', ':']).map_or(0, |at| file_name(word).len() - at);
    let word = &word[..word.len() - version];
    let is =
        |name: &&str| word.strip_suffix(*name).is_some_and(|s| s.is_empty() || s.ends_with('/'));
    SERVERS.iter().find(|(_, names)| names.iter().any(is)).map(|(plugin, _)| *plugin)
}

/// The last one counts, as it does for the server.
fn repository(arguments: &[String]) -> Option<String> {
    let at = |at: usize| match arguments[at].as_str() {
        "--repository" | "-r" => arguments.get(at + 1).cloned(),
        word => word.strip_prefix("--repository=").map(str::to_owned),
    };
    (0..arguments.len()).rev().find_map(at)
}
