//! Taking a scenario's steps, one after another, until one fails.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use countersign_consent::ids::ApprovalId;
use countersign_consent::{Reason, Result};
use countersign_gate::Outcome;
use countersign_providers::transport;

use crate::agent::Agent;
use crate::format::{Action, Step};
use crate::installation::Installation;
use crate::network::Network;
use crate::observed::Observed;
use crate::person::Person;
use crate::report::{ScenarioReport, Status, StepReport};
use crate::scenario::{Scenario, invalid};
use crate::{expect, files, git};

/// Takes over this process's network and clock for good. The installation is made in `folder`.
pub(crate) fn play(
    scenario: &Scenario,
    folder: &Path,
    cache: Option<&Path>,
) -> Result<ScenarioReport> {
    let network = Arc::new(Network::new(scenario)?);
    transport::replace_network(network.clone());
    let (installation, warnings) = Installation::set_up(scenario, folder, cache)?;
    let mut player = Player {
        scenario,
        installation: &installation,
        network: &network,
        agent: Agent::new(scenario, &installation),
        person: Person { installation: &installation.throwaway, folders: &scenario.folders },
        requests: Vec::new(),
        warnings,
    };
    player.agent.check_tools()?;

    let mut report = ScenarioReport::not_run(scenario);
    for (step, entry) in scenario.steps().zip(&mut report.steps) {
        player.take(step, entry);
        if entry.status == Status::Failed {
            break;
        }
    }
    report.warnings = player.warnings;
    let has_passed = |steps: &[StepReport]| steps.iter().all(|it| it.status == Status::Passed);
    if let Some(first) = scenario.file.http.first().filter(|_| has_passed(&report.steps)) {
        let failure = network.never_used();
        let name = "the end of the scenario".to_owned();
        let end =
            StepReport { status: Status::Failed, ..StepReport::new(name, scenario.line(first)) };
        report.steps.extend((!failure.is_empty()).then_some(StepReport { failure, ..end }));
    }
    report.status = if has_passed(&report.steps) { Status::Passed } else { Status::Failed };
    Ok(report)
}

struct Player<'a> {
    scenario: &'a Scenario,
    installation: &'a Installation<'a>,
    network: &'a Network,
    agent: Agent<'a>,
    person: Person<'a>,
    /// Each time that a call asked, oldest first.
    requests: Vec<Request<'a>>,
    /// What `trust` has warned of.
    warnings: Vec<String>,
}

#[derive(Clone)]
struct Request<'a> {
    id: ApprovalId,
    /// The step that first made the call.
    call: &'a Step,
    /// The step in which it asked.
    asked_in: &'a Step,
    is_waiting: bool,
}

impl<'a> Player<'a> {
    fn take(&mut self, step: &'a Step, report: &mut StepReport) {
        let began = Instant::now();
        let acted =
            self.network.begin_step(self.scenario, &step.http).and_then(|()| self.act(step));
        let traffic = self.network.end_step();
        // A request that went wrong comes first, because it is the likely cause of the rest.
        let mut failure = traffic.differences;
        match acted {
            Ok(Some(observed)) => {
                failure.extend(expect::differences(step, &observed));
                report.details = observed.lines();
            }
            Ok(None) => {}
            Err(refusal) => failure.push(refusal.to_string()),
        }
        failure.extend(traffic.unused);
        for (name, check) in &step.files {
            failure.extend(files::differences(&self.scenario.folders, name, check));
        }
        report.details.extend(traffic.requests.iter().map(|request| format!("sent: {request}")));
        report.status = if failure.is_empty() { Status::Passed } else { Status::Failed };
        (report.failure, report.seconds) = (failure, began.elapsed().as_secs_f64());
    }

    /// Does what the step says. If that makes a call, returns what came of it.
    fn act(&mut self, step: &'a Step) -> Result<Option<Observed>> {
        self.installation.check_roots()?;
        match step.action().map_err(invalid)? {
            Action::Call { .. } => return self.call(step, step, None).map(Some),
            Action::Approve { scope, resumes: true } => {
                return self.decide(step, |person, id| person.approve(id, scope)).map(Some);
            }
            Action::Deny { why } => {
                return self.decide(step, |person, id| person.deny(id, why)).map(Some);
            }
            Action::Resume => return self.decide(step, |_, _| Ok(())).map(Some),
            Action::Approve { scope, .. } => self.person.approve(&self.request(step)?.id, scope)?,
            Action::Grant(grant) => {
                self.agent.introduce_servers()?;
                self.person.grant(grant)?;
            }
            Action::Revoke => self.person.revoke_all()?,
            Action::Pause => self.person.pause()?,
            Action::LiftPause => self.person.lift_pause()?,
            Action::Trust(policy) => {
                let mut new = self.installation.trust(Some(policy))?;
                new.retain(|warning| !self.warnings.contains(warning));
                self.warnings.extend(new);
            }
            Action::Wait(span) => self.installation.throwaway.let_time_pass(span),
            Action::Restart => self.agent.restart(),
            Action::Write(changed) => files::write(self.scenario, changed)?,
            Action::CheckOut(branch) => git::check_out(&self.scenario.folders, branch)?,
            Action::CheckFiles => {}
        }
        Ok(None)
    }

    /// Has the person decide a request, and then the agent take it up. A refused decision is the outcome.
    fn decide(
        &mut self,
        step: &'a Step,
        decision: impl FnOnce(&Person, &ApprovalId) -> Result<()>,
    ) -> Result<Observed> {
        let Request { id, call, .. } = self.request(step)?;
        if let Err(refusal) = decision(&self.person, &id) {
            return Ok(Observed::of(Outcome::Refused(refusal)));
        }
        self.requests.iter_mut().filter(|it| it.id == id).for_each(|it| it.is_waiting = false);
        self.call(step, call, Some(&id))
    }

    fn call(
        &mut self,
        step: &'a Step,
        call: &'a Step,
        resumed: Option<&ApprovalId>,
    ) -> Result<Observed> {
        let mut observed = self.agent.call(call, resumed, step.reply.clone())?;
        if let Some(id) = observed.approval.clone() {
            observed.prompt = Some(self.person.look_at(&id)?);
            self.requests.push(Request { id, call, asked_in: step, is_waiting: true });
        }
        Ok(observed)
    }

    /// The request that a step names, or else the latest that waits.
    fn request(&self, step: &Step) -> Result<Request<'a>> {
        let is_meant = |it: &&Request| match &step.request {
            Some(_) => it.call.name == step.request || it.asked_in.name == step.request,
            None => it.is_waiting,
        };
        let found = self.requests.iter().rfind(is_meant).cloned();
        found.ok_or_else(|| Reason::ApprovalNotFound.because("no call is waiting for a person"))
    }
}
