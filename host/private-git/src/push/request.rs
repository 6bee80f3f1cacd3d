//! The part of `git push`'s command line that a run supports.

use countersign_consent::text::quoted;
use countersign_consent::{Reason, Refusal, Result, ensure};

/// These change only what git prints, or ask for what is done anyway.
const WITHOUT_EFFECT: [&str; 7] =
    ["-q", "--quiet", "-v", "--verbose", "--progress", "--no-progress", "--no-verify"];

/// Git's own options that take the next word as their value.
const GLOBAL_WITH_VALUE: [&str; 5] = ["-C", "-c", "--git-dir", "--work-tree", "--namespace"];

#[derive(Debug, Default, PartialEq, Eq)]
pub struct PushRequest {
    /// The folders given with `-C`, in order.
    pub folders: Vec<String>,
    pub(crate) remote: Option<String>,
    pub(crate) refspecs: Vec<Refspec>,
    pub(crate) all_tags: bool,
    pub(crate) sets_upstream: bool,
    pub(crate) forces: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Refspec {
    pub(crate) source: String,
    pub(crate) target: Option<String>,
}

impl PushRequest {
    /// Whether this command is a `git push`, supported or not.
    pub fn is_push(words: &[String]) -> bool {
        split(words).is_some()
    }

    pub fn parse(words: &[String]) -> Result<Self> {
        let (before, after) = split(words).ok_or_else(|| invalid("this is not a `git push`"))?;
        let mut request = Self::default();
        let mut before = before.iter();
        while let Some(option) = before.next() {
            match option.as_str() {
                "-C" => request.folders.extend(before.next().cloned()),
                "--no-pager" | "-P" => {}
                other => return Err(unsupported(other)),
            }
        }
        let mut operands = Vec::new();
        for word in after {
            match word.as_str() {
                "-u" | "--set-upstream" => request.sets_upstream = true,
                "--force-with-lease" => request.forces = true,
                "--tags" => request.all_tags = true,
                "--" => {}
                option if WITHOUT_EFFECT.contains(&option) => {}
                option if option.starts_with('-') => return Err(unsupported(option)),
                operand => operands.push(operand),
            }
        }
        let mut operands = operands.into_iter();
        request.remote = operands.next().map(str::to_owned);
        while let Some(operand) = operands.next() {
            let refspec = if operand == "tag" {
                let name = operands.next().ok_or_else(|| invalid("`tag` needs a tag's name"))?;
                Refspec { source: format!("refs/tags/{name}"), target: None }
            } else {
                Refspec::parse(operand)?
            };
            request.refspecs.push(refspec);
        }
        Ok(request)
    }
}

impl Refspec {
    fn parse(text: &str) -> Result<Self> {
        let (source, target) = text.split_once(':').map_or((text, None), |(s, t)| (s, Some(t)));
        let refused = |why: &str| format!("{} {why}", quoted(text));
        ensure!(
            !source.starts_with('+'),
            Reason::ElevateInvalid,
            refused("forces whatever the remote holds. Use `--force-with-lease`.")
        );
        ensure!(
            !source.is_empty() && target != Some(""),
            Reason::ElevateInvalid,
            refused("lacks one of its sides. A run cannot delete a remote's branch.")
        );
        ensure!(
            !text.contains('*') && !source.starts_with('^'),
            Reason::ElevateInvalid,
            refused("is a pattern. Name each branch or tag.")
        );
        Ok(Self { source: source.to_owned(), target: target.map(str::to_owned) })
    }
}

/// The words between `git` and `push`, and those after `push`.
fn split(words: &[String]) -> Option<(&[String], &[String])> {
    let (program, rest) = words.split_first()?;
    if program.rsplit('/').next() != Some("git") {
        return None;
    }
    let mut at = 0;
    while rest.get(at)?.starts_with('-') {
        at += if GLOBAL_WITH_VALUE.contains(&rest[at].as_str()) { 2 } else { 1 };
    }
    (rest[at] == "push").then(|| (&rest[..at], &rest[at + 1..]))
}

fn invalid(why: &str) -> Refusal {
    Reason::ElevateInvalid.because(why)
}

fn unsupported(option: &str) -> Refusal {
    invalid(&format!(
        "a push from a run does not take {}. It takes a remote, refspecs, `-u`, `--tags` and \
         `--force-with-lease`.",
        quoted(option)
    ))
}
