//! Redirections, here-documents and process substitutions.

use brush_parser::ast::{
    self, IoFileRedirectKind as Kind, IoFileRedirectTarget as Target, IoRedirect,
};
use countersign_plugin::{Effect, path};

use super::Walker;
use super::state::{Outcome, State};
use crate::context::Context;
use crate::word::{Stream, Value, Word};

/// A file that was opened one way can be opened the other way again, as `/dev/stdin` or `/dev/stdout`.
const CROSSED: &str = "it opens a file on an unusual descriptor";

#[derive(Default)]
pub(super) struct Redirection {
    pub(super) stdin: Option<Stream>,
    /// Whether the output goes elsewhere, or has errors mixed into it.
    changes_stdout: bool,
    /// If a file cannot be opened, the command does not run.
    may_fail: bool,
}

impl Redirection {
    pub(super) fn finish(&self, outcome: &mut Outcome, stdout: &mut Stream, before: State) {
        if self.may_fail {
            outcome.add(Outcome { succeeded: Vec::new(), failed: vec![before] });
        }
        if self.changes_stdout {
            *stdout = Stream::Unknown;
        }
    }
}

impl Walker {
    /// Walks a compound command with its redirections in place.
    pub(super) fn redirected(
        &mut self,
        redirects: Option<&ast::RedirectList>,
        mut state: State,
        walk: &mut dyn FnMut(&mut Self, State) -> Outcome,
    ) -> Outcome {
        let redirection =
            self.redirect(&Vec::from_iter(redirects.iter().flat_map(|list| &list.0)), &mut state);
        let outer_stdin =
            redirection.stdin.clone().map(|stdin| std::mem::replace(&mut self.stdin, stdin));
        let mut outcome = self.deeper(state.clone(), walk);
        if let Some(stdin) = outer_stdin {
            self.stdin = stdin;
        }
        redirection.finish(&mut outcome, &mut self.stdout, state);
        outcome
    }

    pub(super) fn redirect(&mut self, redirects: &[&IoRedirect], state: &mut State) -> Redirection {
        let mut result = Redirection::default();
        for redirect in redirects {
            let (descriptor, input) = match redirect {
                IoRedirect::File(descriptor, kind, target) => (
                    *descriptor,
                    self.redirect_to_file(*descriptor, kind, target, state, &mut result),
                ),
                IoRedirect::OutputAndError(word, _) => {
                    // A POSIX shell ends the command at the `&`, and runs any later words as another.
                    if self.is_posix {
                        self.unknown(crate::syntax::UNUSUAL, &word.value, state);
                    }
                    let target = Target::Filename(word.clone());
                    (None, self.redirect_to_file(None, &Kind::Write, &target, state, &mut result))
                }
                IoRedirect::HereString(descriptor, word) => {
                    let word = self.expand_to_one(word, state);
                    (
                        *descriptor,
                        Some(match &word.value {
                            Value::Known(text) => Stream::Text(format!("{text}\n").into()),
                            Value::OneFound(found) => Stream::Found(found.clone()),
                            _ => Stream::Partly(word.typed),
                        }),
                    )
                }
                IoRedirect::HereDocument(descriptor, document) => {
                    let body = document.doc.value.as_str();
                    self.spend(body.len());
                    let value = if document.requires_expansion {
                        self.expand_document(body, state)
                    } else {
                        Value::known(body)
                    };
                    (
                        *descriptor,
                        Some(if let Value::Known(text) = value {
                            Stream::Text(text)
                        } else {
                            Stream::Partly(body.into())
                        }),
                    )
                }
            };
            result.changes_stdout |= descriptor == Some(1);
            if let (None | Some(0), Some(input)) = (descriptor, input) {
                // zsh joins a pipe and several redirections into one input.
                let is_only = result.stdin.is_none() && self.stdin == Stream::Inherited;
                result.stdin = Some(if is_only { input } else { input.shared() });
            }
        }
        result
    }

    /// Gives what is read, if the redirection is one for input.
    fn redirect_to_file(
        &mut self,
        descriptor: Option<i32>,
        kind: &Kind,
        target: &Target,
        state: &mut State,
        result: &mut Redirection,
    ) -> Option<Stream> {
        let reads = matches!(kind, Kind::Read | Kind::ReadAndWrite | Kind::DuplicateInput);
        let writes = !matches!(kind, Kind::Read | Kind::DuplicateInput);
        let descriptor = descriptor.unwrap_or(i32::from(!reads));
        result.changes_stdout |= descriptor == 1;
        let (mut input, mut words) = (Stream::Unknown, vec![Word::known("exec")]);
        match target {
            Target::Fd(_) => result.changes_stdout = true,
            Target::ProcessSubstitution(kind, subshell) => {
                self.process_substitution(kind, subshell, state);
                input = self.stdout.clone();
            }
            Target::Filename(word) | Target::Duplicate(word) => {
                words.extend(self.expand(word, state))
            }
        }
        let mut cx =
            Context::new(&mut self.report, &words, state.folder.as_deref(), Stream::Inherited);
        for word in words.iter().skip(1) {
            let text = word.text().unwrap_or("?");
            if matches!(target, Target::Duplicate(_))
                && text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-')
            {
                result.changes_stdout |= text == "1";
                result.may_fail |= !matches!(text, "1" | "2" | "-");
                input = Stream::Inherited;
                if text != "-" && (reads || descriptor == 0 || text.starts_with('0')) {
                    cx.unknown(CROSSED);
                }
                continue;
            }
            // bash expands the file after `>&` a second time.
            if matches!(target, Target::Duplicate(_))
                && !text.chars().all(|c| c.is_alphanumeric() || "_-./".contains(c))
            {
                cx.unknown(crate::syntax::UNUSUAL);
            }
            result.may_fail |= text != "/dev/null";
            let file = cx
                .folder()
                .filter(|_| word.text().is_some())
                .map(|folder| path::join(&folder, text));
            // ripgrep searches the working folder unless its input is a pipe or an ordinary file.
            let is_ordinary = |file: String| {
                cx.kind(&file) == Some(path::Kind::File) && !cx.report.files.is_changed(&file)
            };
            if !file.is_some_and(is_ordinary) {
                input = Stream::Inherited;
            }
            if let Some(address) = text.strip_prefix("/dev/tcp/").or(text.strip_prefix("/dev/udp/"))
            {
                connect(&mut cx, address);
                continue;
            }
            // In zsh, `>! file` overwrites the file.
            if text.starts_with('!')
                || (reads != writes && reads != (descriptor == 0) && text != "/dev/null")
            {
                cx.unknown(CROSSED);
            }
            if reads {
                cx.read(word);
            }
            if writes {
                cx.write(word);
            }
        }
        reads.then_some(input)
    }

    /// Walks the commands, and gives the name that the shell passes in their place.
    pub(super) fn process_substitution(
        &mut self,
        kind: &ast::ProcessSubstitutionKind,
        subshell: &ast::SubshellCommand,
        state: &State,
    ) -> Word {
        self.stdin = self.stdin.shared();
        let is_written = matches!(kind, ast::ProcessSubstitutionKind::Write);
        self.in_subshell(|walker| {
            if is_written {
                walker.stdin = Stream::Unknown;
            }
            walker.deeper(state.clone(), &mut |walker, state| {
                walker.list(&subshell.list, vec![state])
            })
        });
        if is_written {
            self.stdout = Stream::Unknown;
        }
        Word::known("/dev/fd/63")
    }
}

fn connect(cx: &mut Context, address: &str) {
    let is_host = |host: &str| {
        !host.is_empty()
            && host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte))
    };
    match address.split_once('/').map(|(host, port)| (host, port.parse())) {
        Some((host, Ok(port @ 1..))) if is_host(host) => {
            cx.emit(Effect::connect(&host.to_ascii_lowercase(), port))
        }
        _ => cx.unknown_site("the address that it connects to is not understood"),
    }
}
