//! A script as simple commands, with quotes and redirections taken out. No text is an error here,
//! since it may be another shell's, or a piece of Python.

use std::mem::take;

pub(super) const PROGRAM: &str = "countersign";

/// The program that a word names: `x` for `/bin/x`, and for `$(which x)`.
pub(super) fn name(word: &str) -> &str {
    word.trim_end_matches([')', '`']).rsplit(['/', ' ']).next().unwrap_or(word)
}

#[derive(Default)]
struct Splitter {
    commands: Vec<Vec<String>>,
    words: Vec<String>,
    word: String,
    /// Whether the next word is a file to redirect to.
    redirected: bool,
}

impl Splitter {
    fn end_word(&mut self) {
        let word = take(&mut self.word);
        if !word.is_empty() && !take(&mut self.redirected) {
            self.words.push(word);
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        self.redirected = false;
        self.commands.push(take(&mut self.words));
    }
}

pub(super) fn commands(script: &str) -> Vec<Vec<String>> {
    let (mut so_far, mut quote, mut rest) = (Splitter::default(), None, script.chars().peekable());
    while let Some(next) = rest.next() {
        match (quote, next) {
            (Some(open), _) if next == open => quote = None,
            (None | Some('"'), '\\') => so_far.word.extend(rest.next().filter(|c| *c != '\n')),
            (Some(_), _) => so_far.word.push(next),
            (None, '\'' | '"') => quote = Some(next),
            (None, '$') if matches!(rest.peek(), Some('\'' | '"')) => {}
            (None, '#') if so_far.word.is_empty() => {
                while rest.next_if(|c| *c != '\n').is_some() {}
            }
            (None, '&') if rest.peek() == Some(&'>') => {}
            (None, ';' | '&' | '|' | '(' | '\n') => so_far.end_command(),
            // In `$(which countersign) approve`, the command goes on.
            (None, ')' | '`') => {
                so_far.end_word();
                let is_ours = so_far.words.last().is_some_and(|word| name(word) == PROGRAM);
                so_far.end_command();
                so_far.words.extend(is_ours.then(|| PROGRAM.to_owned()));
            }
            (None, '<' | '>') => {
                if so_far.word.bytes().all(|byte| byte.is_ascii_digit()) {
                    so_far.word.clear();
                }
                so_far.end_word();
                // After `<<` comes text, which may be a script.
                so_far.redirected = rest.peek() != Some(&'<');
                while rest.next_if(|c| matches!(c, '<' | '>' | '&' | '|')).is_some() {}
            }
            (None, ' ' | '\t' | '\r' | ',' | '[' | ']') => so_far.end_word(),
            (None, _) => so_far.word.push(next),
        }
    }
    so_far.end_command();
    so_far.commands
}
