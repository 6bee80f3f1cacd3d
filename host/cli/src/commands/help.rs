//! The list of commands in `--help`, grouped by who uses them. clap can only list them in one group.

use clap::Command;
use countersign_surfaces::terminal::wrap;

const WIDTH: usize = 80;
const NAME_WIDTH: usize = 13;

const GROUPS: &[(&str, &[&str])] = &[
    ("Getting started", &["demo", "init", "install", "uninstall", "run", "doctor", "completions"]),
    ("Deciding on requests", &["pending", "show", "approve", "deny", "review", "web"]),
    (
        "Giving and ending authority",
        &["grant", "grants", "revoke", "classify", "readset", "turn", "session", "pause", "resume"],
    ),
    ("Seeing what happened", &["status", "audit", "checkpoint"]),
    (
        "Looking after the installation",
        &["trust", "config", "account", "device", "token", "key", "backup", "restore"],
    ),
    ("For agents and their clients", &["wrap", "mcp", "serve", "bridge", "hook", "elevate"]),
    ("For authors of plugins and policies", &["explain", "plugin", "policy", "test"]),
];

pub(crate) fn grouped(root: Command) -> Command {
    let style = root.get_styles().get_header();
    let mut list = String::new();
    for (title, names) in GROUPS {
        list += &format!("{style}{title}:{style:#}\n");
        list.extend(names.iter().filter_map(|name| root.find_subcommand(name)).map(entry));
        list.push('\n');
    }
    let options = format!("{style}Options:{style:#}\n{{options}}");
    root.help_template(format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{list}{options}{{after-help}}"
    ))
}

fn entry(command: &Command) -> String {
    let about = command.get_about().map(ToString::to_string).unwrap_or_default();
    let names = std::iter::once(command.get_name()).chain(std::iter::repeat(""));
    let rows = names.zip(wrap(&about, WIDTH - NAME_WIDTH - 2));
    rows.map(|(name, text)| format!("  {name:NAME_WIDTH$}{text}\n")).collect()
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_command_is_in_exactly_one_group() {
        let root = crate::commands::Cli::command();
        let mut offered: Vec<_> = root.get_subcommands().map(Command::get_name).collect();
        let mut listed: Vec<_> = GROUPS.iter().flat_map(|(_, names)| *names).copied().collect();
        offered.sort_unstable();
        listed.sort_unstable();
        assert_eq!(offered, listed);
    }
}
