//! An entry whose `command` is a whole command line.
//!
//! Such lines are written for Cursor above all. A client that takes `command` for one file's name cannot
//! start them, so `install` tells the person how the line will be run.

use crate::Client;
use crate::launch::is_shell;
use crate::obstacle::Obstacle;
use crate::references::{Piece, pieces};

/// The words that start it, with the entry's `args` after its own.
pub(crate) fn split(
    client: Client,
    line: &str,
    arguments: &[String],
) -> Result<Vec<String>, Obstacle> {
    // On Windows a backslash is part of a path.
    let is_for_windows = line.contains(":\\") || line.starts_with("cmd ");
    let escaped = if is_for_windows { line.replace('\\', "\\\\") } else { line.to_owned() };
    let words = shell_words::split(&escaped).map_err(|_| Obstacle::Malformed)?;
    let first = words.first().ok_or(Obstacle::Malformed)?;
    if needs_shell(client, &escaped, is_shell(first)) {
        let script = format!("{line} {}", shell_words::join(arguments));
        if pieces(&script).iter().any(|piece| is_filled_in_by(client, piece)) {
            return Err(Obstacle::NeedsShell);
        }
        return Ok(["sh", "-c", script.trim_end()].map(str::to_owned).into());
    }
    let env = first.split('/').next().is_some_and(|it| it.contains('=')).then(|| "env".to_owned());
    Ok(env.into_iter().chain(words).chain(arguments.iter().cloned()).collect())
}

/// Only Gemini fills in a `$NAME` that has no brackets.
fn is_filled_in_by(client: Client, piece: &Piece) -> bool {
    matches!(piece, Piece::Reference(it) if it.ends_with('}') || client == Client::Gemini)
}

/// Whether a shell would do more with the line than split it.
fn needs_shell(client: Client, line: &str, starts_a_shell: bool) -> bool {
    let piece_text = |piece| match piece {
        Piece::Text(text) | Piece::Reference(text) if !is_filled_in_by(client, &piece) => text,
        _ => "_",
    };
    let line: String = pieces(line).into_iter().map(piece_text).collect();
    // What is in quotes is for the shell that the line starts, if it starts one.
    let expanded = without_quoted(&line, !starts_a_shell);
    let starts_name =
        |rest: &str| rest.starts_with(|c: char| c.is_ascii_alphabetic() || "_(".contains(c));
    let has_operator = |word: &str| {
        // A URL's query may have `&` and `;`, and a package's version `>=` and `<`.
        let is_url = word.contains("://");
        let is_redirection = word.trim_start_matches(['1', '2', '&']).starts_with(['>', '<'])
            || (word.contains('>') && !word.contains(">="));
        is_redirection
            || word.starts_with('~')
            || word.contains("&&")
            || word.ends_with([';', '&'])
            || (!is_url && word.contains(['|', ';']))
    };
    expanded.contains('`')
        || expanded.split('$').skip(1).any(starts_name)
        || without_quoted(&line, false).split_whitespace().any(has_operator)
}

/// The line with a `-` for each character that is quoted or escaped.
fn without_quoted(line: &str, keeps_double_quoted: bool) -> String {
    let (mut quote, mut is_escaped) = (None, false);
    let replaced = |c| {
        match (c, quote) {
            _ if is_escaped => is_escaped = false,
            ('\\', None | Some('"')) => is_escaped = true,
            ('\'' | '"', None) => quote = Some(c),
            _ if quote == Some(c) => quote = None,
            (_, None) => return c,
            (_, Some('"')) if keeps_double_quoted => return c,
            _ => {}
        }
        '-'
    };
    line.chars().map(replaced).collect()
}

/// Tells `npx -y server` from `/Applications/My App/server`.
pub(crate) fn is_whole_line(program: &str, is_file: impl Fn(&str) -> bool) -> bool {
    let Some((first, rest)) = program.trim().split_once(char::is_whitespace) else { return false };
    let is_argument = |word: &str| word.len() > 1 && word.starts_with(['-', '/', '.', '~', '$']);
    let is_path =
        first.contains(['/', '\\']) && !first.contains('=') && !first.starts_with(['"', '\'']);
    !is_file(program) && (!is_path || is_file(first) || rest.split_whitespace().any(is_argument))
}
