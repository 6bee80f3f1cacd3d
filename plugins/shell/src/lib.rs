//! Describes shell commands, for `countersign hook`.
//!
//! [`walk`] follows the shell's own syntax and expands each command's words. The tables in
//! [`commands`] then say what each program does with them, and everything is gathered in a
//! [`report::Report`]. Whatever cannot be worked out is `unknown`.

mod checkouts;
mod commands;
mod context;
mod disk;
mod files;
mod glob;
mod mentions;
mod options;
mod pattern;
mod report;
mod source;
mod syntax;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod variables;
mod walk;
mod word;

use std::rc::Rc;

use countersign_plugin::Category::{Create, Delete, Read, Share, Update};
use countersign_plugin::{Call, Categorizer, Effect, KnownTool, Narrower, Narrowing, Object};
use countersign_plugin::{Failure, Operand, Outline, Resolver, Resource, Result, export, path};
use disk::{Disk, HostDisk};
use report::Report;

/// What each client calls its shell tool. The hook gives them all the same arguments.
const TOOLS: [&str; 7] =
    ["shell", "Bash", "Monitor", "bash", "Shell", "run_shell_command", "run_in_terminal"];

const FACTS: [&str; 7] = ["base", "branch", "force", "from", "review", "site", recipients::TO];

struct Shell;

export!(Shell: Categorizer, Resolver, Narrower);

impl Categorizer for Shell {
    fn tools(_settings: Object) -> Result<Vec<KnownTool>> {
        let categories = [Read, Create, Update, Delete, Share];
        let known = |name| KnownTool::new(name, ["command", "directory", "stay"], categories);
        let with_facts = |tool| FACTS.into_iter().fold(tool, KnownTool::fact);
        Ok(TOOLS.map(|name| with_facts(known(name).connects().executes())).into())
    }

    fn categorize(call: &Call, _earlier: &[Effect]) -> Result<Vec<Effect>> {
        Ok(examine(call, Rc::new(HostDisk), &[])?.into_effects())
    }
}

impl Resolver for Shell {
    fn resolve(call: &Call, operand: Operand) -> Result<Resource> {
        let folder = folder(call)?;
        Resource::from_operand(operand, |typed| Ok(path::join(&folder, typed)))
    }

    fn preview(call: &Call) -> Result<Outline> {
        let outline = Outline::new("Run a shell command");
        Ok(outline.code("/command").field("In", folder(call)?))
    }
}

impl Narrower for Shell {
    fn narrow(call: &Call, restricted: &[String]) -> Result<Narrowing> {
        Ok(examine(call, Rc::new(HostDisk), restricted)?.into_narrowing(call, command(call)?))
    }
}

fn command(call: &Call) -> Result<&str> {
    call.arguments().required("command")
}

fn folder(call: &Call) -> Result<String> {
    let directory = call.arguments().optional("directory")?.unwrap_or(".");
    Ok(path::join(&call.working_directory, directory))
}

fn examine(call: &Call, disk: Rc<dyn Disk>, restricted: &[String]) -> Result<Report> {
    let (command, folder) = (command(call)?, folder(call)?);
    let walk = |aliases| {
        walk::command(Report::new(call, disk.clone(), restricted, aliases), command, &folder)
    };
    let report = walk(Vec::new());
    // With a pipe, a loop or `&`, a link can be made before a command that is written earlier. So a
    // command that makes links is walked again as if they had been there from the start.
    let links = report.files.links();
    let report = if links.is_empty() { report } else { walk(links) };
    if let Some(refusal) = &report.refusal {
        return Err(Failure::invalid(refusal));
    }
    if report.may_leave_folder && call.arguments().optional("stay")? == Some(true) {
        return Err(Failure::invalid(
            "this terminal keeps its folder between calls, and the hook cannot see which it is. \
             Change folder in a subshell, as in `(cd docs && ls)`",
        ));
    }
    Ok(report)
}
