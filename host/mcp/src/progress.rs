//! Progress for a call that is held, and for the server's work on it afterwards. MCP requires the
//! values under one token to rise.

use std::time::{Duration, Instant};

use countersign_consent::Json;
use countersign_consent::ids::ApprovalId;
use serde_json::json;

use crate::message::{PROGRESS, compose};

const INTERVAL: Duration = Duration::from_secs(5);
/// The host's values are tiny, so that the server's follow them unchanged on any scale.
const STEPS_IN_ONE: f64 = 1e6;

#[derive(Default)]
pub(crate) struct Progress {
    /// How many values the host has made up, and when it last reported that the call is held.
    steps: u32,
    reported: Option<Instant>,
    /// The last of the server's values that was passed on unchanged.
    from_server: Option<f64>,
}

impl Progress {
    /// The notification that says that the call is held, if one is due.
    pub(crate) fn while_held(&mut self, token: &Json, approval: &ApprovalId) -> Option<String> {
        if self.reported.is_some_and(|reported| reported.elapsed() < INTERVAL) {
            return None;
        }
        self.reported = Some(Instant::now());
        let message = format!("Waiting for a person to run `countersign approve {approval}`");
        let params = json!({"progressToken": token, "progress": self.step(), "message": message});
        Some(compose(PROGRESS, params).text())
    }

    /// The server's notification as it can follow the host's, or none if it cannot.
    pub(crate) fn follow(&mut self, line: &str, mut notification: Json) -> Option<String> {
        if self.steps == 0 {
            return Some(line.to_owned());
        }
        let slot = notification.pointer_mut("/params/progress")?;
        let value: f64 = slot.text().parse().ok()?;
        if value > self.from_server.unwrap_or(f64::from(self.steps) / STEPS_IN_ONE) {
            self.from_server = Some(value);
            return Some(line.to_owned());
        }
        // A server that counts from zero would otherwise lose its first message.
        self.from_server.is_none().then(|| *slot = Json::of(&self.step()))?;
        Some(notification.text())
    }

    fn step(&mut self) -> f64 {
        self.steps += 1;
        f64::from(self.steps) / STEPS_IN_ONE
    }
}
