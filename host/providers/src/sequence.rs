//! Sends the steps of an allowed plan in order, stops at the first that does not succeed, and tells the
//! agent which ran. The ledger knows of each step before it is sent.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use countersign_consent::sequence::{BodyPart, PlacedStep, Sequence, StepNumber, StepState};
use countersign_consent::text::quoted;
use countersign_consent::{Delivery, Json, Reply, Result};
use countersign_ledger::{Ledger, Receipt};

use crate::writes::{self, Writer};

/// The bytes that are sent for a part whose content is `bytes`.
pub fn encoded(part: &BodyPart, bytes: Vec<u8>) -> Vec<u8> {
    if part.base64 { STANDARD.encode(bytes).into() } else { bytes }
}

pub(crate) struct Sender<'a> {
    pub(crate) writer: Writer<'a>,
    pub(crate) ledger: &'a dyn Ledger,
    /// The call's entry in the audit log.
    pub(crate) entry: u64,
}

impl Sender<'_> {
    /// `content` gives the bytes of a part before any encoding. An error means that nothing was sent.
    pub(crate) fn send(
        mut self,
        sequence: &Sequence,
        content: impl Fn(&BodyPart) -> Result<Vec<u8>>,
    ) -> Result<Delivery> {
        // Every body is made first, so that a local file which has changed stops the plan before it begins.
        let mut steps = Vec::new();
        for placed in sequence.placed() {
            let parts = placed.step.body.iter().filter(|_| placed.state != StepState::Done);
            let body = parts.map(|part| Ok(encoded(part, content(part)?)));
            steps.push((body.collect::<Result<Vec<_>>>()?, placed));
        }
        // A lone request cannot stop half-way, and the receipt of its call says all there is to say.
        if let ([(body, only)], []) = (&mut steps[..], &sequence.earlier[..]) {
            return self.writer.send_parts(&only.step.request, std::mem::take(body));
        }

        let (mut lines, mut stop, mut has_progress) = (Vec::new(), None, false);
        for (body, placed) in steps {
            let outcome = if placed.state == StepState::Done {
                has_progress = true;
                "done by an earlier call, and not sent again".to_owned()
            } else if stop.is_some() {
                "not sent".to_owned()
            } else {
                let delivery = self.send_step(&placed, body, sequence);
                let outcome = in_words(&delivery);
                if receipt_of(&delivery) == Receipt::Done {
                    has_progress = true;
                } else {
                    stop = Some((heading(&placed), delivery));
                }
                outcome
            };
            lines.push(format!("{}. {}: {outcome}", placed.number.number, placed.step.name));
        }
        Ok(summary(&lines.join("\n"), stop, has_progress))
    }

    fn send_step(&mut self, placed: &PlacedStep, body: Vec<Vec<u8>>, of: &Sequence) -> Delivery {
        if let Err(refusal) = self.ledger.start_step(self.entry, placed, &of.earlier) {
            return Delivery::NotSent(refusal);
        }
        let sent = self.writer.send_parts(&placed.step.request, body);
        let delivery = sent.unwrap_or_else(Delivery::NotSent);
        // A step that is left without a receipt counts as unknown, which is the safe side.
        if let Err(refusal) = self.ledger.end_step(self.entry, placed, receipt_of(&delivery)) {
            tracing::warn!(reason = %refusal.reason, "a step's receipt could not be stored");
        }
        delivery
    }
}

fn receipt_of(delivery: &Delivery) -> Receipt {
    match delivery {
        Delivery::Answered(reply) if !reply.is_failure() => Receipt::Done,
        Delivery::Answered(_) | Delivery::NotSent(_) => Receipt::Failed,
        Delivery::Lost(_) => Receipt::Unknown,
    }
}

fn heading(placed: &PlacedStep) -> String {
    let StepNumber { number, of } = placed.number;
    format!("Step {number} of {of} ({})", quoted(&placed.step.name))
}

fn in_words(delivery: &Delivery) -> String {
    match delivery {
        Delivery::Answered(reply @ (Reply::Result(result) | Reply::Error(result))) => {
            let result = Json::parse(result).unwrap_or(Json::Null);
            let text = result.pointer("/content/0/text").and_then(Json::as_str).unwrap_or_default();
            format!("{}. {}", if reply.is_failure() { "failed" } else { "done" }, text.trim_end())
        }
        Delivery::NotSent(refusal) => format!("failed. {refusal}"),
        Delivery::Lost(refusal) => format!("sent, and its outcome is unknown: {}", refusal.detail),
    }
}

/// `stop` is the step that did not succeed, and `has_progress` says whether any other has.
fn summary(steps: &str, stop: Option<(String, Delivery)>, has_progress: bool) -> Delivery {
    const RETRY: &str = "The steps that are done have not been undone. The same call again asks \
                         the person, and leaves those steps out. A call with other arguments \
                         starts from the first step.";
    match stop {
        None => writes::success(&format!("Every step is done.\n{steps}")),
        Some((step, Delivery::Lost(refusal))) => Delivery::Lost(
            refusal.reason.because(format!("{step} was not answered.\n{steps}\n{RETRY}")),
        ),
        Some((step, _)) if has_progress => {
            writes::failure(&format!("{step} failed.\n{steps}\n{RETRY}"))
        }
        Some((_, refused @ Delivery::NotSent(_))) => refused,
        Some((step, _)) => writes::failure(&format!("{step} failed.\n{steps}")),
    }
}
