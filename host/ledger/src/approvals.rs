//! Requests that were put to a person.

use countersign_consent::Digest;
use countersign_consent::admit::Status;
use countersign_consent::decide::Need;
use countersign_consent::ids::{ApprovalId, RequestId, SessionId};
use countersign_consent::limit::Charge;
use countersign_consent::presentation::{Headline, Hints};
use countersign_consent::request::Earlier;
use countersign_consent::signed::Signed;
use countersign_consent::time::Moment;
use serde::{Deserialize, Serialize};

use crate::audit::{Event, Kind};

#[derive(Clone, Debug)]
pub struct Approval {
    pub id: ApprovalId,
    pub session: SessionId,
    /// The digest that identical calls share.
    pub call: Digest,
    pub status: Status,
    pub request: Request,
    /// When it got this status.
    pub changed: Moment,
    pub signed: Option<Signed>,
    /// The person's reason, if they denied it and gave one.
    pub denial: Option<String>,
    /// Whether a later identical call has been given the denial.
    pub denial_told: bool,
}

/// What may be known of a request without opening its private file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub id: RequestId,
    pub revision: u32,
    pub asked: Moment,
    pub actor: String,
    pub server: String,
    pub server_identity: Digest,
    pub tool: String,
    pub tool_definition: Digest,
    pub placement: String,
    pub needs: Vec<Need>,
    /// Whether an identical write was sent and its outcome is unknown. No grant releases this one.
    pub repeats_unknown: bool,
    /// What the call would add to each limit that it matches.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub charges: Vec<Charge>,
    /// Whether one of those limits had no room for the call when it was last made.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_over_limit: bool,
    /// Whether the call would be carried out inside a run's sandbox.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_confined: bool,
    /// The folder that its paths are shown relative to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    #[serde(default)]
    pub hints: Hints,
}

impl Request {
    /// Whether only a signature on this very call can let it run.
    pub fn is_each_time(&self) -> bool {
        self.repeats_unknown
            || self.is_over_limit
            || self.needs.iter().any(|need| !need.effect.is_eligible())
    }

    /// The sentence that its presentation starts with. It is escaped, and has no arguments in it.
    pub fn headline(&self) -> String {
        let Self { actor, server, tool, placement, hints, .. } = self;
        let effects: Vec<_> = self.needs.iter().map(|need| need.effect.clone()).collect();
        let project = self.project.as_deref();
        Headline { actor, server, tool, placement, effects: &effects, project, hints }.sentence()
    }
}

impl Approval {
    /// An audit event about this request.
    pub fn event(&self, kind: Kind) -> Event {
        Event {
            actor: Some(self.request.actor.clone()),
            session: Some(self.session.clone()),
            server: Some(self.request.server.clone()),
            tool: Some(self.request.tool.clone()),
            effects: self.request.needs.iter().map(|need| (&need.effect).into()).collect(),
            ..Event::new(kind).subject(&self.id)
        }
    }

    pub(crate) fn as_earlier(&self) -> Earlier {
        Earlier { status: self.status, changed: self.changed, denial_told: self.denial_told }
    }
}
