//! The threads that look after a run, and end it when it may no longer go on.

use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use countersign_consent::grant::Ending;
use countersign_consent::ids::GrantId;
use countersign_consent::text::quoted;
use countersign_consent::{Reason, Result};
use countersign_policy::Policy;

use crate::context::Context;
use crate::files::{Restriction, Watcher};
use crate::prepare::file_rules;
use crate::protected_files::Requests;
use crate::{git, policy_checks, recovery};

/// A revocation or a pause wakes the thread at once. Nothing announces an expiry, so it also looks
/// this often.
const LOOK_EVERY: Duration = Duration::from_millis(250);
const SAVE_SIGN_IN_EVERY: Duration = Duration::from_secs(2);

/// Returns when the run has ended, or with the reason why it must.
pub(crate) fn follow_authority(
    context: &Context,
    grant: &GrantId,
    mut policy: Arc<Policy>,
) -> Result<()> {
    let _subscription = context.gate.subscribe()?;
    while !context.has_ended() {
        match check_authority(context, grant, &mut policy) {
            Err(refusal) if refusal.reason != Reason::StoreBusy => return Err(refusal),
            _ => thread::park_timeout(LOOK_EVERY),
        }
    }
    Ok(())
}

/// A service may cancel a token when the client refreshes it. So the new one goes back to the person's
/// own file as the run goes on, and once more when it has ended.
pub(crate) fn save_sign_in(context: &Context) {
    let (mut files, home) =
        (context.needs.copied_sign_in.clone(), context.private_folder.join("home"));
    loop {
        let has_ended = context.has_ended();
        for file in &mut files {
            if let Err(error) = file.save_refreshed(&home) {
                let path = quoted(&file.path);
                context
                    .report(format!("A refreshed sign-in could not be saved to {path}: {error}."));
            }
        }
        if has_ended {
            return;
        }
        thread::park_timeout(SAVE_SIGN_IN_EVERY);
    }
}

/// Refuses if the grant has ended. If another policy has been trusted, holds the run to it.
pub(crate) fn check_authority(
    context: &Context,
    grant: &GrantId,
    policy: &mut Arc<Policy>,
) -> Result<()> {
    if let Some(ending) = context.gate.grant_ending(grant)? {
        let why = match ending {
            Ending::Revoked => "its grant was revoked",
            Ending::Expired => "its time is up",
            Ending::GenerationEnded => "of a pause, a restore or a change of key",
            _ => "its session has ended",
        };
        return Err(Reason::RunEnded.because(format!("the run was stopped, because {why}.")));
    }
    let current = context.gate.policy()?;
    if Arc::ptr_eq(&current, policy) {
        return Ok(());
    }
    let (plan, folders) = (&context.plan, &context.folders);
    let mut rules = file_rules(&current, &plan.actor, folders)?;
    let is_project_writable = policy_checks::check_folders(&mut rules, folders)?;
    if !is_project_writable && plan.write.contains(&plan.project) {
        return Err(
            Reason::RunEnded.because("the new policy lets nothing be written in the project.")
        );
    }
    policy_checks::check_commands(&current.command_rules(&plan.actor, &plan.project).forbids)?;
    context.guard.change_rules(rules)?;
    git::check_no_new_exposure(context)?;
    *policy = current;
    recovery::note_progress(context)
}

/// Returns when the run has ended, or if its files can no longer be held to policy.
pub(crate) fn follow_files(context: &Arc<Context>, requests: &mut Requests) -> Result<()> {
    let mut watcher = Watcher::new(&context.guard);
    while !context.has_ended() {
        let covered = watcher.step(|survey| git::note_covers(context, survey))?;
        if !covered.is_empty() {
            recovery::note_progress(context)?;
        }
        let staying = covered.iter().filter(|path| !watcher.is_setting_aside(path));
        staying.for_each(|path| note_cover(context, path));
        context.guard.take_set_aside().into_iter().for_each(|file| requests.ask(context, file));
    }
    Ok(())
}

fn note_cover(context: &Context, path: &Path) {
    let text = path.to_string_lossy();
    let was_planned = context.plan.restricted.iter().any(|file| file.path == text);
    let restriction = context.guard.survey().restriction_on(path);
    if !was_planned && matches!(restriction, Some(Restriction::Secret | Restriction::HiddenByRule))
    {
        let name = quoted(&context.plan.in_project(&text));
        context.report(format!("{name} appeared during the run, and was hidden from it."));
    }
}
