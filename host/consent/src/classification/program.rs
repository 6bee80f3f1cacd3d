//! Telling whether two command lines start the same program.

use crate::Digest;
use crate::command::without_folder;
use crate::snapshot::ServerConfig;

const PACKAGE_RUNNERS: [&str; 6] = ["npx", "bunx", "pnpm", "yarn", "uvx", "pipx"];
const IMAGE_RUNNERS: [&str; 2] = ["docker", "podman"];
/// These look for a script, a module or a project in the folder that they are started in.
const FOLDER_LAUNCHERS: &str = "node tsx ts-node deno bun npm pnpm yarn python py uv poetry pdm pipenv \
                                hatch pixi conda fastmcp mcp ruby bundle php perl java mvn gradle \
                                dotnet go cargo make just task mise nix sh bash zsh env docker-compose";

/// Whether the same command line could start another program in another folder. `exists` says whether
/// a relative path names anything in the folder that it is started in.
pub fn depends_on_folder(command: &[String], exists: &dyn Fn(&str) -> bool) -> bool {
    let Some((program, arguments)) = command.split_first() else { return false };
    let is_relative = |word: &str| !word.is_empty() && !word.starts_with('/');
    let names_a_file = |word: &String| {
        let value = word.split_once('=').map_or(word.as_str(), |(_, value)| value);
        is_relative(value) && (value.starts_with("./") || value.starts_with("../") || exists(value))
    };
    let launcher =
        without_folder(program).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let target = arguments.iter().find(|word| !word.starts_with('-') && *word != "run");
    let looks_in_folder = match target.map(String::as_str) {
        Some("compose") => IMAGE_RUNNERS.contains(&launcher),
        // These start a package from a registry.
        Some("dlx" | "tool") if ["pnpm", "yarn", "uv"].contains(&launcher) => false,
        target => {
            FOLDER_LAUNCHERS.split_ascii_whitespace().any(|known| known == launcher)
                && target.is_none_or(is_relative)
        }
    };
    looks_in_folder
        || is_relative(program) && program.contains('/')
        || arguments.iter().any(names_a_file)
}

/// The digest of a server's URL or command line. For a package or an image, that leaves out its version,
/// and any of the server's roots that follow it. Every other word counts, because any could name what runs.
/// `folder` is where it is started, if it [depends on that](depends_on_folder).
pub fn program_of(server: &ServerConfig, folder: Option<&str>) -> Digest {
    let line = digest_of_line(server);
    folder.map_or(line, |folder| Digest::of_value(&(line, folder)))
}

fn digest_of_line(server: &ServerConfig) -> Digest {
    if let Some(remote) = &server.remote {
        return Digest::of_value(&remote.url);
    }
    let mut words: Vec<&str> = server.command.iter().map(String::as_str).collect();
    let runner = words.first().copied().map(without_folder).unwrap_or_default();
    let marks: &[&str] = if PACKAGE_RUNNERS.contains(&runner) {
        &["@", "=="]
    } else if IMAGE_RUNNERS.contains(&runner) {
        &[":"]
    } else {
        return Digest::of_value(&words);
    };
    words.retain(|word| !["-y", "--yes"].contains(word));
    let versioned = words.iter_mut().find_map(|word| Some((without_version(word, marks)?, word)));
    if let Some((name, word)) = versioned {
        *word = name;
    }
    let is_root = |word: &str| server.roots.iter().any(|root| root == word);
    while words.len() > 2
        && is_root(words[words.len() - 1])
        && !words[words.len() - 2].starts_with('-')
    {
        words.pop();
    }
    Digest::of_value(&words)
}

fn without_version<'a>(word: &'a str, marks: &[&str]) -> Option<&'a str> {
    let (name, version) = marks.iter().find_map(|mark| word.rsplit_once(mark))?;
    let number = version.trim_start_matches(['v', '^', '~']);
    let is_number = number.starts_with(|c: char| c.is_ascii_digit())
        && number.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '-' | '+'))
        && ![".tgz", ".tar", ".gz"].iter().any(|archive| number.ends_with(archive))
        // `db:5432` has a port, and `me@10.0.0.1` an address.
        && (number.contains('.') || marks != [":"])
        && number.parse::<std::net::Ipv4Addr>().is_err();
    let is_name =
        !name.is_empty() && !name.contains([':', '=']) && !name.starts_with(['/', '.', '-']);
    (is_name && (is_number || version == "latest")).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn program(line: &str) -> Digest {
        digest_of_line(&ServerConfig {
            command: line.split(' ').map(str::to_owned).collect(),
            roots: vec!["/app".to_owned(), "/other".to_owned()],
            ..ServerConfig::default()
        })
    }

    #[test]
    fn the_folder_counts_only_if_it_can_decide_what_runs() {
        let depends = |line: &str| {
            let command: Vec<_> = line.split(' ').map(str::to_owned).collect();
            depends_on_folder(&command, &|path| ["src/index.ts", "."].contains(&path))
        };
        for line in [
            "python3.12 -m server /data",
            "node dist/index",
            "uv run server",
            "npm start",
            "npx tsx src/index.ts",
            "uvx --from=. server",
            "bin/server",
            "docker compose run notes",
        ] {
            assert!(depends(line), "{line}");
        }
        for line in [
            "node /opt/notes/index.js",
            "uv --directory /opt/notes run server",
            "npx -y @acme/notes /app",
            "pnpm dlx notes",
            "docker run -i acme/notes",
            "notes-server stdio",
        ] {
            assert!(!depends(line), "{line}");
        }
    }

    #[test]
    fn only_a_version_or_a_root_may_differ() {
        for (one, other, is_same) in [
            ("npx -y @acme/notes@1.2.3 /app", "npx @acme/notes@latest /other", true),
            ("npx @acme/notes", "npx @acme/notes@2", true),
            ("uvx notes==0.3", "uvx notes@0.4.1", true),
            ("docker run -i acme/notes:v1.2", "docker run -i acme/notes", true),
            ("npx @acme/notes@1", "npx @other/notes@1", false),
            ("npx notes@1", "npx notes@npm:other", false),
            ("npx notes@1", "npx notes@1.tgz", false),
            ("npx mcp-remote https://a.example", "npx mcp-remote https://b.example", false),
            ("npx tunnel me@10.0.0.1", "npx tunnel me@10.0.0.2", false),
            ("uvx --from /app", "uvx --from /other", false),
            ("docker run notes db:5432", "docker run notes db:5433", false),
            ("node /app", "node /other", false),
        ] {
            assert_eq!(program(one) == program(other), is_same, "{one}, {other}");
        }
    }
}
