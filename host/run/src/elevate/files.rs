//! The files that an elevated command is given: what each path really is, and how it is mounted.

use countersign_confine::Mount;
use countersign_consent::effect::{Category, Effect, Extent, Resource};
use countersign_consent::presentation::Preview;
use countersign_consent::text::quoted;
use countersign_consent::{Json, Reason, Result, ensure};
use countersign_disk::paths::{self, Kind, is_within};
use countersign_gate::HostAction;

use crate::context::Context;
use crate::files::Access;

pub(super) const TOOL: &str = countersign_consent::run::ELEVATE;

/// What is at a path in one of these depends on which process looks.
const KERNEL_FOLDERS: [&str; 3] = ["/dev", "/proc", "/sys"];

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct GivenPath {
    pub(super) real: String,
    /// Absolute, with its links not yet followed.
    pub(super) spelled: String,
    /// Only a local git remote is a folder.
    pub(super) kind: PathKind,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum PathKind {
    File,
    Repository,
}

/// A file from `--file`. None if the run can read it already.
pub(super) fn asked_for(
    context: &Context,
    typed: &str,
    directory: &str,
) -> Result<Option<GivenPath>> {
    let (file, kind) = resolve(context, typed, directory)?;
    // Policy comes first, so that no refusal says whether a forbidden file exists.
    let effects = vec![file.effect()];
    let action =
        HostAction { tool: TOOL, arguments: Json::EMPTY, effects, preview: Preview::default() };
    context.gate.check(&action).inspect_err(|refusal| {
        let _ = context.gate.record_refusal(countersign_consent::run::SERVER, TOOL, refusal.reason);
    })?;

    let shown = quoted(typed);
    ensure!(
        !is_in_hidden_folder(context, &file.real),
        Reason::ElevateInvalid,
        format!("{shown} is in a hidden folder, and no part of one can be given to a command")
    );
    ensure!(
        kind == Kind::File,
        Reason::ElevateInvalid,
        format!("{shown} is not a file. Name each file that the command reads, and no folder.")
    );
    Ok(is_kept_from_run(context, &file.real).then_some(file))
}

/// A file from the table of well-known commands. None if it is not there, or the run can read it already.
pub(super) fn if_present(context: &Context, typed: &str, directory: &str) -> Option<GivenPath> {
    let (file, kind) = resolve(context, typed, directory).ok()?;
    let can_be_given = kind == Kind::File && !is_in_hidden_folder(context, &file.real);
    (can_be_given && is_kept_from_run(context, &file.real)).then_some(file)
}

fn resolve(context: &Context, typed: &str, directory: &str) -> Result<(GivenPath, Kind)> {
    let whole = paths::absolute(typed, Some(directory), Some(&context.plan.home));
    let spelled = paths::normalize(whole.as_deref().unwrap_or(typed));
    let is_kernels = |path: &str| KERNEL_FOLDERS.iter().any(|folder| is_within(path, folder));
    let refusal = format!("{} belongs to the kernel, and no command is given it", quoted(typed));
    ensure!(!is_kernels(&spelled), Reason::ElevateInvalid, refusal);
    let facts = paths::real(&paths::Disk, &spelled)?;
    ensure!(!is_kernels(&facts.real), Reason::ElevateInvalid, refusal);
    Ok((GivenPath { real: facts.real, spelled, kind: PathKind::File }, facts.kind))
}

fn is_kept_from_run(context: &Context, real: &str) -> bool {
    !is_in_every_sandbox(context, real) || context.access(real) == Access::Hidden
}

fn is_in_hidden_folder(context: &Context, real: &str) -> bool {
    let folder = paths::ancestors(real).nth(1).unwrap_or(real);
    let restriction = context.guard.survey().restriction_on(folder.as_ref());
    restriction.is_some_and(|restriction| restriction.hides())
}

/// Whether an elevated command's sandbox has this path anyway, if only under a cover.
fn is_in_every_sandbox(context: &Context, path: &str) -> bool {
    let mut installed = context.mounts.installed.iter();
    context.plan.is_shared(path) || installed.any(|mount| is_within(path, mount.path()))
}

impl GivenPath {
    pub(super) fn effect(&self) -> Effect {
        let extent = if self.kind == PathKind::File { Extent::Itself } else { Extent::Subtree };
        Effect {
            typed: (self.spelled != self.real).then(|| self.spelled.clone()),
            ..Effect::new(Category::Read, Some(Resource::Path(self.real.clone())), extent)
        }
    }

    /// Only the real path is ever a mount's source. The agent can write no folder on the way to it,
    /// since those that it can write are in the sandbox already.
    pub(super) fn mounts(&self, context: &Context) -> Result<Vec<Mount>> {
        let now = paths::real(&paths::Disk, &self.real)?;
        let kind = if self.kind == PathKind::File { Kind::File } else { Kind::Folder };
        ensure!(
            now.real == self.real && now.kind == kind,
            Reason::WorldMoved,
            format!("{} has changed since the command was signed for", quoted(&self.spelled))
        );
        let mut mounts = Vec::new();
        if !is_in_every_sandbox(context, &self.real) {
            mounts.push(Mount::read_only(&self.real));
        }
        if self.spelled != self.real && !is_in_every_sandbox(context, &self.spelled) {
            mounts.push(Mount::Link { path: self.spelled.clone(), target: self.real.clone() });
        }
        Ok(mounts)
    }
}
