//! Whose browser the server drives, judged by how the server was started.
//!
//! The browser has a profile of its own only if every word of the command line, and every variable that the
//! server reads, is known to leave it so. New versions add ways to reach a person's browser.

use countersign_plugin::Call;

/// What may come before the server's name.
const LAUNCHERS: &str = "\
    npx pnpx bunx npm pnpm yarn bun node exec dlx x -y --yes -q --quiet --silent --prefer-offline -- \
    docker podman run -i --interactive --rm --init --pull=always";
const PACKAGES: [&str; 3] =
    ["@playwright/mcp", "mcr.microsoft.com/playwright/mcp", "mcp/playwright"];
const PROGRAMS: [&str; 3] = ["playwright-mcp", "mcp-server-playwright", "@playwright/mcp/cli.js"];

/// Options that take no value.
const SWITCHES: &str = "\
    allow-unrestricted-file-access block-service-workers headless ignore-https-errors ignore-roots \
    isolated mobile no-sandbox no-webmcp sandbox save-session save-trace snapshot-boxes vision webmcp";
/// Options that take one.
const OPTIONS: &str = "\
    allowed-origins blocked-origins browser caps codegen console-level device executable-path \
    file-paths grant-permissions idle-timeout image-responses output-dir output-max-size \
    proxy-bypass proxy-server redact-url-params session-color session-name snapshot-mode \
    test-id-attribute timeout-action timeout-navigation timeout-settle user-agent viewport-size";

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Profile {
    Own,
    /// It may have the person's logins. The text finishes the sentence "…, because".
    Personal(String),
}

impl Profile {
    pub(crate) fn of(call: &Call) -> Self {
        let doubt = in_command(&call.command()).or_else(|| in_variables(&call.variables()));
        doubt.map_or(Self::Own, Self::Personal)
    }

    /// The value of the fact `profile`.
    pub(crate) fn word(&self) -> &'static str {
        if *self == Self::Own { "own" } else { "personal" }
    }
}

fn has_word(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn in_command(command: &[String]) -> Option<String> {
    let is_launcher = |word: &&String| has_word(LAUNCHERS, word.rsplit('/').next().unwrap_or(word));
    let mut words = command.iter().skip_while(is_launcher);
    if !words.next().is_some_and(|word| is_the_server(word)) {
        return Some("it is not clear how its server was started".into());
    }
    while let Some(word) = words.next() {
        let (option, value) = word.split_once('=').map_or((&**word, None), |(a, b)| (a, Some(b)));
        let name = option.strip_prefix("--").unwrap_or_default();
        let is_harmless = match value {
            _ if !has_word(OPTIONS, name) => has_word(SWITCHES, name),
            Some(_) => true,
            None => words.next().is_some_and(|value| !value.starts_with('-')),
        };
        if !is_harmless {
            return Some(format!("its server was started with {option}"));
        }
    }
    None
}

fn is_the_server(word: &str) -> bool {
    let is_package = |name: &&str| {
        word.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(['@', ':']))
    };
    let is_program = |name: &&str| {
        word.strip_suffix(name).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
    };
    PACKAGES.iter().any(is_package) || PROGRAMS.iter().any(is_program)
}

/// Each option can also be given as a variable, such as `PLAYWRIGHT_MCP_USER_DATA_DIR`.
fn in_variables(names: &[String]) -> Option<String> {
    let is_doubtful = |name: &&String| match name.strip_prefix("PLAYWRIGHT_MCP_") {
        Some(option) => {
            let option = option.to_lowercase().replace('_', "-");
            !has_word(SWITCHES, &option) && !has_word(OPTIONS, &option)
        }
        None => name.starts_with("PWMCP_") || name.starts_with("SELENIUM_REMOTE_"),
    };
    names.iter().find(is_doubtful).map(|name| format!("{name} is set for its server"))
}
