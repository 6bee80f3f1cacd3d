//! A plan of several requests, and which of them an identical call has already sent.

use serde::{Deserialize, Serialize};

use crate::Digest;
use crate::plan_parts::{Connection, Part};
use crate::route::Request;
use crate::text::{listed, quoted};

pub const MAX_STEPS: usize = 8;
pub const MAX_NAME_CHARS: usize = 80;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sequence {
    pub steps: Vec<Step>,
    pub account: Option<Connection>,
    /// What identical calls sent before they stopped. It is signed with the rest, because it decides
    /// which steps are left out.
    pub earlier: Vec<SentStep>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    /// The provider's words. No two steps of a plan have the same name.
    pub name: String,
    pub request: Request,
    pub body: Vec<BodyPart>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BodyPart {
    pub content: Part,
    /// Whether the host sends the content in base64.
    pub base64: bool,
}

/// A step that an unfinished call has sent. Steps that the service refused are not kept, so they are sent
/// again.
///
/// A step is recognised by its name and not by its request, because running it can change the request
/// that is planned next time. For example, once a file has been created, the same step would update it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SentStep {
    pub name: String,
    /// The digest of its position, the length of its plan, and its URL.
    pub place: Digest,
    /// True if the service answered with a success, and false if no answer came.
    pub is_done: bool,
}

crate::words! {
    StepState {
        ToSend = "to-send",
        /// It ran for an identical call, and is left out.
        Done = "done",
        /// It was sent for an identical call and never answered. Only a signature sends it again.
        Unknown = "outcome-unknown",
    }
}

/// Which step of a plan an entry of the audit log is about. The first is number 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StepNumber {
    pub number: usize,
    pub of: usize,
}

/// A step with its position in the plan, and whether an identical call has already sent it.
pub struct PlacedStep<'a> {
    pub step: &'a Step,
    pub number: StepNumber,
    pub place: Digest,
    pub state: StepState,
}

impl Sequence {
    pub fn placed(&self) -> impl Iterator<Item = PlacedStep<'_>> {
        self.steps.iter().zip(1..).map(|(step, number)| {
            let number = StepNumber { number, of: self.steps.len() };
            let place = Digest::of_value(&(number, &step.request.url));
            PlacedStep { step, number, place, state: self.state_of(step, &place) }
        })
    }

    /// A provider may name a step after what it finds, as in "create the file" and then "update the
    /// file". So a step also counts as sent if it stands in the place of one whose name is gone.
    fn state_of(&self, step: &Step, place: &Digest) -> StepState {
        let is_gone = |sent: &SentStep| self.steps.iter().all(|it| it.name != sent.name);
        let is_same =
            |sent: &&SentStep| sent.name == step.name || (sent.place == *place && is_gone(sent));
        match self.earlier.iter().filter(is_same).map(|sent| sent.is_done).max() {
            None => StepState::ToSend,
            Some(true) => StepState::Done,
            Some(false) => StepState::Unknown,
        }
    }
}

/// The names of the steps that are known to have run.
pub fn names_done(sent: &[SentStep]) -> Vec<String> {
    sent.iter().filter(|step| step.is_done).map(|step| step.name.clone()).collect()
}

/// A call that continues a half-finished plan is signed even if a grant would cover it. This gives the
/// reason for its prompt, or `None` if no step has been sent.
pub fn why_it_asks(sent: &[SentStep]) -> Option<String> {
    let done = listed(names_done(sent).iter().map(|name| quoted(name)));
    match (sent.is_empty(), done.is_empty()) {
        (true, _) => None,
        (false, true) => Some("an identical call stopped half-way".to_owned()),
        (false, false) => Some(format!("an identical call stopped half-way, after {done}")),
    }
}
