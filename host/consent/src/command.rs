//! How a command is named: by its program and its subcommands, such as `cargo test`.
//!
//! Names reach the audit log, so they leave out options and other arguments, which may hold secrets.

use crate::text::quoted;

const MAX_SUBCOMMANDS: usize = 2;
const MAX_SUBCOMMAND_BYTES: usize = 32;
const MAX_PROGRAM_BYTES: usize = 4096;

/// The name of the command with these words. A space or `%` in its program is percent-encoded, so that
/// no program passes for a subcommand of another.
pub fn name_of(words: &[impl AsRef<str>]) -> Result<String, String> {
    let mut words = words.iter().map(AsRef::as_ref);
    let program = words.next().unwrap_or_default();
    if program.is_empty() || program.len() > MAX_PROGRAM_BYTES {
        return Err("a command starts with a program's name, of 4,096 bytes at most".to_owned());
    }
    let mut name = program.replace('%', "%25").replace(' ', "%20");
    for subcommand in words.take_while(|word| is_subcommand(word)).take(MAX_SUBCOMMANDS) {
        name = format!("{name} {subcommand}");
    }
    Ok(name)
}

/// Reads a name as a person writes it in a rule or a grant. It refuses one that no command can have.
pub fn parse_name(text: &str) -> Result<String, String> {
    let words: Vec<_> = text.split_whitespace().collect();
    let Some((_, subcommands)) = words.split_first() else {
        return Err("a command needs a program's name, such as `cargo`".to_owned());
    };
    let shown = quoted(text);
    if text.contains('*') {
        return Err(format!(
            "the command {shown} has a `*`. Leave it out: `cargo` already covers `cargo test`"
        ));
    }
    if subcommands.len() > MAX_SUBCOMMANDS || !subcommands.iter().all(|word| is_subcommand(word)) {
        return Err(format!(
            "the command {shown} has options or arguments. A command is named by its program and up \
             to two subcommands, such as `cargo test`"
        ));
    }
    Ok(words.join(" "))
}

/// The first word of a command's name.
pub fn program(name: &str) -> &str {
    name.split(' ').next().unwrap_or(name)
}

/// The same name without the program's folder: `curl` for `/usr/bin/curl`.
pub fn without_folder(name: &str) -> &str {
    program(name).rfind('/').map_or(name, |slash| &name[slash + 1..])
}

fn is_subcommand(word: &str) -> bool {
    word.len() <= MAX_SUBCOMMAND_BYTES
        && word.starts_with(|c: char| c.is_ascii_alphabetic())
        && word.bytes().all(|c| c.is_ascii_alphanumeric() || matches!(c, b'-' | b'_' | b':'))
}
