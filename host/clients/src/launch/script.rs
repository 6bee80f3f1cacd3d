//! Finding the server in a shell's script, such as `source .env && exec npx -y server`.

/// Commands that prepare for the server, and cannot answer in its place.
const PREPARING: [&str; 8] = ["cd", "source", ".", "export", "set", "unset", "mkdir", "nvm"];
/// Those of them after which the shell may be in another folder.
const MOVING: [&str; 3] = ["cd", "source", "."];

pub(super) struct Script {
    /// Its last command, with the shell's variables as they are written.
    pub(super) command: Vec<String>,
    pub(super) may_move: bool,
}

impl Script {
    /// Takes the words after `sh`. None unless they are a script that prepares for one command and runs it.
    pub(super) fn of_shell(words: &[String]) -> Option<Self> {
        let (script, options) = words.split_last()?;
        let runs_it = options.last()?.ends_with('c') && !options.last()?.starts_with("--");
        if !runs_it || !options.iter().all(|option| option.starts_with('-')) {
            return None;
        }
        let mut commands = commands(script)?;
        let command = commands.pop()?;
        let programs = || commands.iter().map(|words| words[0].as_str());
        let may_move = programs().any(|program| MOVING.contains(&program));
        programs().all(|program| PREPARING.contains(&program)).then_some(Self { command, may_move })
    }
}

pub(super) fn is_assignment(word: &str) -> bool {
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    word.split_once('=').is_some_and(|(name, _)| !name.is_empty() && is_name(name))
}

/// The words of each command, without its assignments, its `exec` or where its errors go.
fn commands(script: &str) -> Option<Vec<Vec<String>>> {
    let mut commands = Vec::new();
    for line in lines(script)? {
        let words = shell_words::split(&line).ok()?.into_iter();
        let words = words.skip_while(|word| is_assignment(word) || word == "exec");
        let words: Vec<_> = words.take_while(|word| !word.starts_with("2>")).collect();
        commands.extend((!words.is_empty()).then_some(words));
    }
    Some(commands)
}

/// Splits at `&&`, `;` and line ends, and leaves only the `$` of each `$(…)`. None for a pipe, a
/// subshell or anything else that could put another program between the client and the server.
fn lines(script: &str) -> Option<Vec<String>> {
    let (mut lines, mut quote) = (vec![String::new()], None);
    let mut characters = script.chars().peekable();
    while let Some(c) = characters.next() {
        let line = lines.last_mut()?;
        match (c, quote) {
            ('\'' | '"', None) => quote = Some(c),
            (_, Some(opening)) if c == opening => quote = None,
            (_, Some('\'')) => {}
            ('\\', _) => {
                line.extend([c, characters.next()?]);
                continue;
            }
            ('(', _) if line.ends_with('$') => {
                characters.find(|c| "()".contains(*c)).filter(|c| *c == ')')?;
                continue;
            }
            ('&', None) if characters.next_if_eq(&'&').is_none() => return None,
            ('&' | ';' | '\n', None) => {
                lines.push(String::new());
                continue;
            }
            ('|' | '(' | '`' | '<', None) => return None,
            _ => {}
        }
        line.push(c);
    }
    Some(lines)
}
