//! Refusing a run that policy does not permit, or that could not be held to policy.

use countersign_consent::effect::{Category, Effect, Extent, Resource};
use countersign_consent::presentation::Preview;
use countersign_consent::site::Site;
use countersign_consent::text::{listed, quoted};
use countersign_consent::{Json, Reason, Refusal, Result, ensure, run};
use countersign_gate::{Gate, HostAction};
use countersign_policy::{FileRules, Protection};

use crate::folders::Folders;

const EXEMPT_RUNS: &str = "If the rule should not apply to runs, add \
    `unless { context.server == \"run\" }` to it and run `countersign trust`.";

/// Whether the project may be written at all. A run of a project that may only be read goes ahead.
pub(crate) fn check_folders(rules: &mut FileRules, folders: &Folders) -> Result<bool> {
    let system = rules.fresh_rulings("/usr");
    if let Some(refusal) = system.read_refusal().filter(|_| system.forbids_reading()) {
        return Err(unenforceable(refusal, "no program can run without the system's folders"));
    }
    let mut is_project_writable = true;
    for folder in folders.all() {
        let rulings = rules.fresh_rulings(folder);
        rulings.read_refusal().cloned().map_or(Ok(()), Err)?;
        ensure!(
            !rules.is_secret(folder),
            Reason::ProjectUnsuitable,
            format!(
                "{} holds secrets. Give one file to one command with `elevate`.",
                quoted(folder)
            )
        );
        if !folders.is_writable(folder) {
            continue;
        }
        match rulings.write_refusals().as_slice() {
            [] => {}
            [_, _, _] if *folder == folders.project => is_project_writable = false,
            [refusal, ..] => {
                let why = "a folder that may be written in one way may be written in every way";
                return Err(unenforceable(refusal, why));
            }
        }
        ensure!(
            rules.protection(folder) != Some(Protection::RunsHere),
            Reason::ProjectUnsuitable,
            format!(
                "what is written in {} would run outside the sandbox. To allow that, lift the \
                 `protected` safeguard there with a rule.",
                quoted(folder)
            )
        );
    }
    Ok(is_project_writable)
}

fn unenforceable(refusal: &Refusal, why: &str) -> Refusal {
    let detail = refusal.detail.trim_end_matches('.');
    Reason::RuleUnenforceable
        .because(format!("{detail}. A run cannot hold to that, because {why}. {EXEMPT_RUNS}"))
}

/// The kernel does not ask which program is started, so it cannot hold to a `forbid` on one.
pub(crate) fn check_commands(forbids: &[String]) -> Result<()> {
    ensure!(
        forbids.is_empty(),
        Reason::RuleUnenforceable,
        format!(
            "{} forbids running a command, and inside a run the agent can start any program. \
             {EXEMPT_RUNS}",
            listed(forbids.iter().map(|rule| quoted(rule)))
        )
    );
    Ok(())
}

pub(crate) fn check_program(gate: &Gate, program: &str) -> Result<()> {
    check(gate, Category::Execute, Resource::Command(program.to_owned()))
}

/// The sites that the run is to be signed for. One that the person has typed must be permitted. A
/// profile's is left out if it is not, unless that would leave the client with no model.
pub(crate) fn permitted_sites(gate: &Gate, typed: &[Site], profiles: &[Site]) -> Result<Vec<Site>> {
    let check_site = |site: &Site| check(gate, Category::Connect, Resource::Site(site.clone()));
    typed.iter().try_for_each(check_site)?;
    let mut sites: Vec<_> =
        profiles.iter().filter(|site| check_site(site).is_ok()).cloned().collect();
    if sites.is_empty() && typed.is_empty() {
        profiles.iter().try_for_each(check_site)?;
    }
    sites.extend_from_slice(typed);
    sites.sort();
    sites.dedup();
    Ok(sites)
}

/// A client sends its sign-in to whichever model service its settings name. Anyone can put such settings
/// in a repository, and in a run the client does not ask whether to trust them.
pub(crate) fn check_project_sites(named: &[(String, Site)], signed: &[Site]) -> Result<()> {
    let Some((file, site)) = named.iter().find(|(_, site)| !signed.contains(site)) else {
        return Ok(());
    };
    Err(Reason::ProjectUnsuitable.because(format!(
        "the project's {} has the client send its requests, and your sign-in, to {site}. If you \
         trust that, pass `--site {site}`, or add it to a profile's `sites`.",
        quoted(file)
    )))
}

fn check(gate: &Gate, category: Category, resource: Resource) -> Result<()> {
    let action = HostAction {
        tool: if category == Category::Connect { "connect" } else { run::START },
        arguments: Json::EMPTY,
        effects: vec![Effect::new(category, Some(resource), Extent::Itself)],
        preview: Preview::default(),
    };
    gate.check(&action).map(drop).map_err(|Refusal { reason, detail }| {
        let next_step = format!(
            "To let it be signed for, add `permit (principal, action == Action::\"{category}\", \
             resource);` and run `countersign trust`."
        );
        let lacks_permit = detail.contains("no rule permits");
        reason.because(if lacks_permit { format!("{detail}. {next_step}") } else { detail })
    })
}
