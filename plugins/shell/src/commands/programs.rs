//! Programs that cannot be seen into. Each is an `execute`, and these tables say what it is named, which
//! decides what a grant or a rule covers, and whether it also reaches other people.
//!
//! A name goes into the audit log, so it holds subcommands, scripts and targets, and no other argument.

mod gh;
pub(super) mod mail;
mod subcommands;
mod table;
mod targets;
#[cfg(test)]
mod tests;

use countersign_plugin::path::{self, Kind};

use crate::context::{Context, Describe};
use crate::options::{Options, Order};
use crate::word::Word;

pub(super) fn find(name: &str) -> Option<Describe> {
    Some(match name {
        "gh" => gh::gh,
        "make" | "gmake" => targets::make,
        "just" => targets::just,
        "mvn" | "mvnw" => targets::maven,
        "gradle" | "gradlew" => targets::gradle,
        "mail" | "mailx" | "bsd-mailx" | "nail" | "s-nail" | "sendmail" | "msmtp" | "ssmtp"
        | "esmtp" | "mutt" | "neomutt" | "swaks" => mail::send,
        _ if name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') == "python" => python,
        _ if subcommands::find(name).is_some() => subcommands::describe,
        _ => return None,
    })
}

/// For an option that names the folder, or the file of rules, that a program works on. A grant for the
/// command in this project must not cover it in another.
fn works_in(cx: &mut Context, place: &Word, name: &[&str]) {
    let Some(real) = cx.path(place).map(|typed| cx.real(&typed)) else { return };
    if !cx.roots().iter().any(|root| path::is_within(&real, root)) {
        cx.unknown("it works outside the project");
    } else if cx.kind(&real) == Some(Kind::Folder) {
        // Its other arguments may be paths from there.
        cx.change_folder(place);
        cx.execute(name);
    }
}

/// `python -m pytest` is named `python pytest`. A script is an argument, so it has no part in the name.
fn python(cx: &mut Context, arguments: &[Word]) {
    const PYTHON: &str = "-u -B -E -I -O -q -s -S -W= -X= -m=";
    let is_module = |word: &Word| {
        let letters = word.start().strip_prefix('-').unwrap_or_default();
        letters.trim_start_matches(['u', 'B', 'E', 'I', 'O', 'q', 's', 'S']).starts_with('m')
    };
    let Some(at) = arguments.iter().position(is_module) else { return cx.execute(&[]) };
    let end = arguments.len().min(at + 1 + usize::from(arguments[at].start().ends_with('m')));
    let options = Options::parse(&[PYTHON], &arguments[..end], Order::FlagsFirst);
    match options.value("-m").filter(|_| options.problem.is_none()) {
        Some(module) => {
            cx.execute(module.text().and_then(|name| name.split('.').next()).as_slice());
            subcommands::judge_started(
                cx,
                &[std::slice::from_ref(module), &arguments[end..]].concat(),
            );
        }
        None => cx.execute(&[]),
    }
}
