//! Claude Code's hooks, in its settings.

use countersign_consent::credentials::Masked;
use countersign_consent::text::listed;
use serde_json::{Value, json};

use crate::Machine;
use crate::document::{Document, Edited, Keys, keys, under};
use crate::file::File;
use crate::machine::STATE_VARIABLE;

/// The one event at which the hook can deny.
pub(crate) const GATED: &str = "PreToolUse";
pub(crate) const EVENTS: [&str; 9] = [
    GATED,
    "SessionStart",
    "SessionEnd",
    "UserPromptSubmit",
    "Stop",
    "StopFailure",
    "Interrupt",
    "SubagentStart",
    "SubagentStop",
];
const TOOLS: &str =
    "Bash|PowerShell|Monitor|Read|Write|Edit|MultiEdit|NotebookEdit|NotebookRead|Glob|Grep|LS";
/// In seconds. The client lets a call through when a hook times out, so the hook's own deadline is shorter.
const TIMEOUT: u32 = 90;
pub(crate) const SHORTEST_TIMEOUT: u32 = 60;

/// A hook that runs Countersign.
pub(crate) struct Hook {
    pub(crate) event: String,
    pub(crate) path: Keys,
    pub(crate) command: String,
    pub(crate) program: String,
}

/// With `exec` the hook is the client's own child, which is how it finds the client's hosts.
fn command(machine: &Machine) -> String {
    let export = |state| format!("export {STATE_VARIABLE}={}; ", shell_words::quote(state));
    let export = machine.unusual_state().map(export).unwrap_or_default();
    format!("{export}exec {} hook", shell_words::quote(&machine.program))
}

pub(crate) fn ours(machine: &Machine, settings: &Document) -> Vec<Hook> {
    let indexes = |path: &Keys| {
        let length = settings.get(path).and_then(Value::as_array).map_or(0, Vec::len);
        (0..length).map(|index| under(path, &[&index.to_string()])).collect::<Vec<_>>()
    };
    let read = |event: &str, path: Keys| {
        let command = settings.text_at(&under(&path, &["command"]))?.to_owned();
        let words = shell_words::split(&command).ok()?;
        let run = words.windows(2).find(|w| machine.is_countersign(&w[0]) && w[1] == "hook")?;
        Some(Hook { event: event.to_owned(), path, command, program: run[0].clone() })
    };
    let mut hooks = Vec::new();
    for event in settings.keys_at(&["hooks"]) {
        for group in indexes(&keys(&["hooks", event])) {
            let handlers = indexes(&under(&group, &["hooks"]));
            hooks.extend(handlers.into_iter().filter_map(|path| read(event, path)));
        }
    }
    hooks
}

/// One line for each command, with its events.
fn lines(hooks: &[Hook]) -> Vec<String> {
    let same_command = hooks.chunk_by(|one, next| one.command == next.command);
    let line = |hooks: &[Hook]| {
        let command = Masked::text(&hooks[0].command).shown;
        format!("{command}, at {}", listed(hooks.iter().map(|hook| &hook.event)))
    };
    same_command.map(line).collect()
}

/// Makes an edit, and adds the hooks before and after it to the file's diff.
fn with_diff(machine: &Machine, file: &mut File, edit: impl FnOnce(&mut File) -> Edited) -> Edited {
    let before = lines(&ours(machine, &file.document));
    edit(file)?;
    let after = lines(&ours(machine, &file.document));
    file.show("hooks", &before, &after);
    Ok(())
}

/// Has the hooks that are there run this binary, and adds the missing ones if they are `wanted`.
pub(crate) fn install(machine: &Machine, file: &mut File, wanted: bool) -> Edited {
    let (present, command) = (ours(machine, &file.document), command(machine));
    let is_missing = |event: &&str| wanted && present.iter().all(|hook| hook.event != *event);
    with_diff(machine, file, |file| {
        for hook in present.iter().filter(|h| !crate::machine::same(&h.program, &machine.program)) {
            let [old, new] = [&hook.program, &machine.program].map(|p| shell_words::quote(p));
            let command = hook.command.replacen(&format!("{old} hook"), &format!("{new} hook"), 1);
            file.document.replace(&under(&hook.path, &["command"]), &command)?;
        }
        for event in EVENTS.into_iter().filter(is_missing) {
            let mut handler = json!({"type": "command", "command": command, "timeout": TIMEOUT});
            let group = if event == GATED {
                handler["onFailure"] = json!("block");
                json!({"matcher": TOOLS, "hooks": [handler]})
            } else {
                json!({"hooks": [handler]})
            };
            let list = keys(&["hooks", event]);
            let is_new = file.document.get(&list).is_none();
            file.add_if_missing(&list, &json!([group]))?;
            if !is_new {
                file.document.push(&list, &group)?;
            }
        }
        Ok(())
    })
}

pub(crate) fn uninstall(machine: &Machine, file: &mut File) -> Edited {
    with_diff(machine, file, |file| {
        // From the last, so that the indexes of the others hold.
        for Hook { path, .. } in ours(machine, &file.document).into_iter().rev() {
            let (event, group, handlers) = (&path[..2], &path[..3], &path[..4]);
            let is_alone = file.document.get(handlers).is_some_and(|all| all.get(1).is_none());
            file.document.remove(if is_alone { group } else { &path })?;
            file.remove_if_ours(event)?;
        }
        Ok(())
    })
}
