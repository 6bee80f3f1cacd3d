//! The tables that say what each program does with its arguments.

mod address;
mod apply_patch;
mod awk;
mod changing;
mod copying;
#[cfg(test)]
mod coverage;
mod fd;
mod find;
mod git;
mod grep;
mod ignore_rules;
mod listing;
mod network;
mod printing;
mod programs;
mod reading;
mod ripgrep;
mod sed;
mod whole_folders;
mod wrappers;

pub(crate) use git::branches::{Change as BranchChange, with_changes as with_branch_changes};

use crate::context::{Context, Describe, Row};
use crate::mentions;
use crate::word::Word;

const FILE_COMMANDS: [&[Row]; 7] = [
    &[
        ("grep egrep fgrep", grep::describe),
        ("rg", ripgrep::describe),
        ("apply_patch applypatch", apply_patch::describe),
        ("find", find::describe),
        ("fd fdfind", fd::describe),
        ("sed gsed", sed::describe),
        ("awk gawk mawk nawk", awk::describe),
    ],
    reading::COMMANDS,
    listing::COMMANDS,
    printing::COMMANDS,
    changing::COMMANDS,
    copying::COMMANDS,
    wrappers::COMMANDS,
];

/// Reports what the context's program does.
pub(crate) fn describe(cx: &mut Context, arguments: &[Word]) {
    let name = cx.name();
    if cx.program().text().is_none() {
        return cx.unknown("its program is not known");
    }
    if !cx.is_system_program() {
        programs::find(name).inspect(|describe| describe(cx, arguments));
        // Whatever a table says of the name, a file at another path could do anything.
        if !cx.has_executed() {
            cx.execute(&[]);
        }
    } else if name.eq_ignore_ascii_case("countersign") {
        countersign(cx, arguments);
    } else if find_file_command(name).is_some()
        && matches!(arguments, [only] if only.is("--help") || only.is("--version"))
    {
        // It prints its help, or fails.
    } else if let Some(describe) = find(name) {
        cx.names(&[]);
        describe(cx, arguments);
        cx.report.git_folders.extend(cx.folder().filter(|_| name == "git"));
    } else {
        cx.execute(&[]);
    }
}

pub(crate) fn is_known(name: &str) -> bool {
    name == "countersign" || find(name).is_some()
}

fn find(name: &str) -> Option<Describe> {
    find_file_command(name)
        .or_else(|| git::find(name))
        .or_else(|| network::find(name))
        .or_else(|| programs::find(name))
        .or_else(|| whole_folders::find(name))
}

fn find_file_command(name: &str) -> Option<Describe> {
    let mut rows = FILE_COMMANDS.into_iter().flatten();
    rows.find(|(names, _)| names.split(' ').any(|known| known == name))
        .map(|(_, describe)| *describe)
}

#[cfg(test)]
pub(crate) fn file_command_names() -> Vec<&'static str> {
    FILE_COMMANDS.into_iter().flatten().flat_map(|(names, _)| names.split(' ')).collect()
}

/// The host knows which verbs are a person's, so the verb has to be in the name.
fn countersign(cx: &mut Context, arguments: &[Word]) {
    let verb = mentions::verb(arguments.iter().map_while(Word::text));
    let next = arguments.iter().filter(|word| !word.start().starts_with('-')).nth(verb.len());
    if verb.len() < 2 && next.is_some_and(|word| word.text().is_none() && word.start().is_empty()) {
        cx.unknown("its subcommand is not known");
    }
    cx.execute(&verb);
}
