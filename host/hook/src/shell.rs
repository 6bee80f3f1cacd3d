//! Finds the commands that only a person may run, in a script of the agent's shell.
//!
//! This is a speed bump. It reads the text and runs nothing, so a variable, a script or a copy of the
//! binary gets past it. What protects a signature is the passphrase.

mod split;

use countersign_consent::operation::{COMMANDS, Operation, Party};
use countersign_consent::{Json, Reason, Result};

use split::{PROGRAM, name};

/// The client's tools whose `command` a shell runs.
pub(crate) const TOOLS: [&str; 3] = ["Bash", "PowerShell", "Monitor"];

/// Programs whose arguments are taken for text. Any other may be `env`, `sudo` or `sh -c` by another
/// name.
const TAKE_TEXT: [&str; 10] =
    ["cat", "cd", "cp", "echo", "gh", "git", "grep", "ls", "printf", "rg"];

/// Programs that may run what one of those has printed.
const RUN_TEXT: [&str; 12] = [
    "bash", "dash", "eval", "fish", "ksh", "pwsh", "script", "sh", "source", "ssh", "xargs", "zsh",
];

pub(crate) fn check(tool: &str, arguments: &Json) -> Result<()> {
    let script = match arguments.get("command") {
        Some(Json::String(script)) => script,
        // It can watch a socket instead.
        None if tool == "Monitor" => return Ok(()),
        _ => return Err(Reason::CallInvalid.because("`command` must be a string")),
    };
    let Some(verb) = persons_verb(script) else { return Ok(()) };
    let detail = format!("`{PROGRAM} {verb}` is not for an agent's shell. A person can run it");
    Err(Reason::HumanOnly.because(format!("{detail} in their own terminal")))
}

/// Any word may be a script in its turn. Each is shorter than the script that it came from.
fn persons_verb(script: &str) -> Option<&'static str> {
    let mut scripts = vec![script.to_lowercase()];
    while let Some(script) = scripts.pop() {
        let commands = split::commands(&script);
        let text_may_run = commands.iter().flatten().any(|word| RUN_TEXT.contains(&name(word)));
        for mut words in commands {
            let is_text = words.first().is_some_and(|word| TAKE_TEXT.contains(&name(word)));
            if is_text && !text_may_run {
                words.retain(|word| word.contains("$(") || word.contains('`'));
            }
            let mut ours = words.iter().enumerate().filter(|(_, word)| name(word) == PROGRAM);
            if let Some(verb) = ours.find_map(|(at, _)| verb(&words[at + 1..])) {
                return Some(verb);
            }
            scripts.extend(words.into_iter().filter(|word| word.len() < script.len()));
        }
    }
    None
}

fn verb(arguments: &[String]) -> Option<&'static str> {
    let given = arguments.iter().filter(|word| !word.starts_with('-')).map(String::as_str);
    let given: Vec<_> = given.take(2).collect();
    // The hook starts turns, so it is for the client to run.
    let denied = |known: &&Operation| known.party != Party::Agent || known.name == "hook";
    let mut verbs = COMMANDS.iter().filter(denied).map(|known| known.name);
    verbs.find(|verb| given.starts_with(&verb.split(' ').collect::<Vec<_>>()))
}
