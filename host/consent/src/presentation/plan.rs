//! A provider's plan, in words.

use serde::Serialize;

use super::paths::relative;
use super::value::one_line;
use crate::intent::{Connection, Part, Plan};
use crate::route::Request;
use crate::sequence::{BodyPart, PlacedStep, StepState};
use crate::text::{count, listed};

/// One request of a plan that has several.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ShownStep {
    pub number: usize,
    /// The provider's words.
    pub name: String,
    pub state: StepState,
    /// The host's words about the state. A step that was never sent has none.
    pub note: Option<String>,
    pub request: String,
}

impl ShownStep {
    /// The label that a terminal puts beside it.
    pub fn label(&self) -> String {
        format!("step {}", self.number)
    }

    /// The host's note comes first, where no name can pass for it. A step that is left out is shown
    /// without its request, which may by now differ from the one that ran.
    pub fn sentence(&self) -> String {
        let Self { name, request, .. } = self;
        let note = self.note.as_ref().map(|note| format!("{note}: ")).unwrap_or_default();
        match self.state {
            StepState::Done => format!("{note}\"{name}\""),
            StepState::ToSend | StepState::Unknown => format!("{note}\"{name}\": {request}"),
        }
    }
}

/// Not yet escaped. Of a sequence it gives only the length.
pub fn describe(plan: &Plan) -> String {
    describe_in(plan, None)
}

pub(super) fn describe_in(plan: &Plan, project: Option<&str>) -> String {
    let at = |path: &str| relative(path, project).into_owned();
    match plan {
        Plan::Write { path, body } => {
            format!("write {} to {}", listed(body.iter().map(|it| part(it, project))), at(path))
        }
        Plan::Move { source, destination } => format!("move {} to {}", at(source), at(destination)),
        Plan::Delete { path } => format!("delete {}", at(path)),
        Plan::Http { request, body, account } => {
            exchange(request, account.as_ref(), body.iter().map(|it| sent(it, project)).collect())
        }
        Plan::Sequence(sequence) => {
            let total = sequence.steps.len();
            let left = sequence.placed().filter(|it| it.state != StepState::Done).count();
            let some = if left < total { format!("{left} of ") } else { String::new() };
            let order = if left > 1 { " in order" } else { "" };
            let account = as_account(sequence.account.as_ref());
            format!("send {some}{}{order}{account}", count(total, "request"))
        }
    }
}

pub(super) fn steps(plan: Option<&Plan>, project: Option<&str>) -> Vec<ShownStep> {
    let Some(Plan::Sequence(sequence)) = plan else { return Vec::new() };
    let body_part = |BodyPart { content, base64 }: &BodyPart| {
        let encoding = if *base64 { "the base64 of " } else { "" };
        format!("{encoding}{}", sent(content, project))
    };
    let shown = |PlacedStep { step, number, state, .. }| ShownStep {
        number: number.number,
        name: one_line(&step.name),
        state,
        note: match state {
            StepState::ToSend => None,
            StepState::Done => Some("already done, and not sent again".to_owned()),
            StepState::Unknown => Some("may have run already, and is sent again".to_owned()),
        },
        request: one_line(&exchange(
            &step.request,
            None,
            step.body.iter().map(body_part).collect(),
        )),
    };
    sequence.placed().map(shown).collect()
}

fn exchange(request: &Request, account: Option<&Connection>, body: Vec<String>) -> String {
    let mut text = format!("{request}{}", as_account(account));
    text.extend(request.headers.iter().map(|(name, value)| format!(" [{name}: {value}]")));
    text.extend((!body.is_empty()).then(|| format!(", sending {}", listed(body))));
    text
}

fn as_account(account: Option<&Connection>) -> String {
    account.map(|account| format!(" as account {}", account.name)).unwrap_or_default()
}

/// The length says where the provider's own text ends and the host's words go on.
fn sent(piece: &Part, project: Option<&str>) -> String {
    if let Part::Bytes(bytes) = piece
        && let Ok(text) = str::from_utf8(bytes)
    {
        return format!("{} {text}", count(bytes.len(), "byte"));
    }
    part(piece, project)
}

fn part(part: &Part, project: Option<&str>) -> String {
    match part {
        Part::Bytes(bytes) => format!("the provider's own text \"{}\"", bytes.escape_ascii()),
        Part::Argument(pointer) => format!("the argument {pointer}"),
        Part::File { path, digest } => {
            format!("the file {} ({})", relative(path, project), digest.short())
        }
    }
}
