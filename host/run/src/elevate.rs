//! `elevate`: one command with more than the run has. A person signs for it each time.
//!
//! A push is made by the host. Any other command runs in a sandbox of its own, with the project and
//! what [`extras`] works out for it.

mod extras;
mod files;
mod git_remotes;
mod known;
mod prompt;
mod running;

use countersign_consent::text::visible;
use countersign_consent::time::Seconds;
use countersign_consent::{Reason, Reply, Result};
use countersign_gate::{Caller, Interruption, Outcome};
use serde::Deserialize;

use crate::agent_protocol::{Elevation, FrameKind, Replies};
use crate::context::Context;
use crate::{page, push};
use extras::Extras;

/// The exit code when the command has not run.
const NOT_RUN: i32 = 1;

/// The reply of a command that has run. Only a push has its output in it.
#[derive(Deserialize)]
struct Finished {
    code: i32,
    #[serde(default)]
    output: String,
}

/// Returns the command's exit code.
pub(crate) fn run(context: &Context, elevation: &Elevation, replies: &Replies) -> Result<i32> {
    let Elevation { command, directory, hold, .. } = elevation;
    let outcome = if push::is_push(command) {
        let push = push::plan(context, command, directory)?;
        ask(context, *hold, replies, |caller| push::perform(context, &push, caller))
    } else {
        let extras = Extras::of(context, elevation)?;
        let action = prompt::action(command, &extras)?;
        let work = || running::run(context, command, &extras, replies);
        ask(context, *hold, replies, |caller| context.gate.perform(action.clone(), caller, work))
    };
    report(context, outcome, replies)
}

/// The first attempt does not wait, so that the agent learns the request's id at once.
fn ask(
    context: &Context,
    hold: Option<Seconds>,
    replies: &Replies,
    attempt: impl Fn(&Caller) -> Outcome,
) -> Outcome {
    let interruption = &|| replies.is_closed().then_some(Interruption::Cancelled);
    let first = attempt(&Caller { hold: Some(Seconds(0)), deadline: None, interruption });
    match &first {
        Outcome::Pending { approval, .. } if hold != Some(Seconds(0)) => {
            replies.say(&format!(
                "countersign: waiting for a person to sign {approval}, with `countersign approve \
                 {approval}` in their own terminal.{}",
                page::where_to_decide(context.gate.home())
            ));
            attempt(&Caller { hold, deadline: None, interruption })
        }
        _ => first,
    }
}

fn report(context: &Context, outcome: Outcome, replies: &Replies) -> Result<i32> {
    let message = match outcome {
        Outcome::Ran(Reply::Result(reply) | Reply::Error(reply)) => {
            let Finished { code, output } = serde_json::from_str(&reply)
                .map_err(|error| Reason::UpstreamInvalid.because(error.to_string()))?;
            // Git reports on a push to its standard error.
            let _ = replies.forward(FrameKind::Errors, output.as_bytes());
            return Ok(code);
        }
        Outcome::Refused(refusal) | Outcome::Unknown(refusal) => return Err(refusal),
        Outcome::Pending { approval, .. } => format!(
            "the command has not run, and is still waiting as {approval}. Ask the person to run \
             `countersign approve {approval}` in their own terminal.{} The same command again will \
             then use that approval.",
            page::where_to_decide(context.gate.home())
        ),
        Outcome::Denied { why, .. } => format!(
            "a person denied this command.{} Do not retry it or work around it; ask them how to go on.",
            why.map(|why| format!(" Their reason: \"{why}\".")).unwrap_or_default()
        ),
    };
    replies.say(&format!("countersign: {}", visible(&message)));
    Ok(NOT_RUN)
}
