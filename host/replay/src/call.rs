//! A call from the log, in the form in which policy judges it.

use std::sync::Arc;

use countersign_consent::effect::{Category, DescribedEffect, Effect, Extent, GitOperation};
use countersign_consent::session_history::{ReadKind, SessionHistory};
use countersign_disk::paths::{Kind, PathContext};
use countersign_ledger::audit::{AuditEffect, EffectDetails, Event};
use countersign_policy::{
    Description, Distinctions, Likeness, Policy, PolicyRequest, Ruling, WhoCanNarrow,
};

use crate::logged_files::LoggedFiles;

/// The actor of a call that was refused before it had a session.
const DEFAULT_ACTOR: &str = "agent";

pub(crate) struct LoggedCall<'a> {
    actor: &'a str,
    server: &'a str,
    tool: &'a str,
    is_confined: bool,
    is_routine: bool,
    history: Arc<SessionHistory>,
    effects: Vec<DescribedEffect>,
    /// What was at each effect's path.
    kinds: Vec<Kind>,
}

impl<'a> LoggedCall<'a> {
    /// None for a call that was refused before its effects were known.
    pub(crate) fn new(event: &'a Event, history: Arc<SessionHistory>) -> Option<Self> {
        let (details, plain) = (event.details.as_ref(), EffectDetails::default());
        let of_effect = |index| details.and_then(|it| it.effects.get(index)).unwrap_or(&plain);
        let effects = event.effects.iter().enumerate();
        let (effects, kinds): (Vec<_>, _) = effects
            .map(|(index, it)| (describe(it, of_effect(index)), kind(it, of_effect(index))))
            .unzip();
        Some(Self {
            actor: event.actor.as_deref().unwrap_or(DEFAULT_ACTOR),
            server: event.server.as_deref().filter(|_| !effects.is_empty())?,
            tool: event.tool.as_deref()?,
            is_confined: details.is_some_and(|it| it.confined),
            is_routine: event.reads == Some(ReadKind::Routine),
            history,
            effects,
            kinds,
        })
    }

    /// Adds all that the policies can tell about this call.
    pub(crate) fn add_to_likeness(
        &self,
        by: &Distinctions,
        no_disk: &PathContext,
        to: &mut Likeness,
    ) {
        let Self { actor, server, tool, is_confined, is_routine, history, effects, kinds } = self;
        to.add((is_confined, is_routine, kinds));
        by.add_caller(to, actor, server, tool);
        by.add_history(to, history);
        for described in effects {
            by.add_effect(to, server, described, no_disk);
            // Effects on one path see the same file there, and may together be a move.
            let resource = &described.effect.resource;
            to.add(effects.iter().position(|other| other.effect.resource == *resource));
        }
    }

    pub(crate) fn rulings(&self, policy: &Arc<Policy>) -> Vec<Ruling> {
        let paths = self.effects.iter().map(|it| it.effect.path()).zip(&self.kinds);
        let present = paths.filter(|(_, kind)| **kind != Kind::Missing);
        let files = present.filter_map(|(path, kind)| Some((path?.into(), *kind))).collect();
        let request = PolicyRequest {
            actor: self.actor.to_owned(),
            server: self.server.to_owned(),
            tool: self.tool.to_owned(),
            history: self.history.clone(),
            paths: LoggedFiles(files).into_context(),
            who_can_narrow: match self.is_confined {
                true => WhoCanNarrow::Sandbox,
                false => WhoCanNarrow::Plugin,
            },
        };
        let is_deleted_for_good = |path: &str| {
            self.effects.iter().any(|it| it.not_moved && it.effect.path() == Some(path))
        };
        // The log says which deletes were for good. Any other file is passed off as the session's own,
        // so that deleting it meets no safeguard.
        let description = Description {
            effects: &self.effects,
            unexplained: &[],
            bases: &[],
            has_input: false,
            made_by_session: &|path| !is_deleted_for_good(path),
        };
        let mut rulings = policy.judge(request, &description).rulings;
        for ruling in rulings.iter_mut().filter(|it| self.is_routine && !it.is_forbidden()) {
            ruling.waive_as_routine();
        }
        rulings
    }
}

fn describe(logged: &AuditEffect, details: &EffectDetails) -> DescribedEffect {
    let each_time = details.each_time.then(|| "it was logged as signed each time".to_owned());
    DescribedEffect {
        shows: details.shows,
        // The operation decides which files git is asked for, and git is not asked here.
        git: details.by_git.then_some(GitOperation::Store),
        not_moved: details.permanent,
        commands: details.commands.clone(),
        ..Effect { each_time, typed: details.typed.clone(), ..logged.into() }.into()
    }
}

/// Infers what was at an effect's path, since the disk is not looked at.
fn kind(logged: &AuditEffect, details: &EffectDetails) -> Kind {
    let was_there = logged.extent == Extent::Itself && logged.category != Category::Create;
    match details {
        EffectDetails { permanent: true, .. } => Kind::File,
        EffectDetails { folder: true, .. } => Kind::Folder,
        _ if was_there => Kind::File,
        _ => Kind::Missing,
    }
}
