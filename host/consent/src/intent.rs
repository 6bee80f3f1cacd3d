//! The intent: everything that a signature on one call is bound to.

use serde::{Deserialize, Serialize};

use crate::effect::{Effect, Resource};
use crate::ids::{InstallationId, RequestId, SessionId};
pub use crate::plan_parts::{Connection, Part};
use crate::route::Request;
use crate::sequence::Sequence;
use crate::{Digest, Json};

pub const SCHEMA: &str = "countersign/intent/1";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Intent {
    pub schema: String,
    pub effects: Vec<Effect>,
    pub server: String,
    /// The digest of the server's [`ServerIdentity`].
    pub server_identity: Digest,
    /// What the server or provider says its version is.
    pub server_version: String,
    pub tool: String,
    pub tool_definition: Digest,
    pub actor: String,
    pub session: SessionId,
    /// Where the call will run: `server:NAME`, `provider:NAME`, or `host:run`.
    pub placement: String,
    pub snapshot: Digest,
    pub installation: InstallationId,
    pub generation: u64,
    pub request_id: RequestId,
    pub revision: u32,
    /// As they will be sent.
    pub arguments: Json,
    /// What else the agent sends with the call, such as its answers to the server's questions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub continuation: Option<Json>,
    pub plan: Option<Plan>,
    /// What the provider read from its service to make the plan.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preparation: Option<Preparation>,
    /// The local files that the call would overwrite, delete or upload, as they are now.
    pub contents: Vec<Content>,
}

impl Intent {
    pub fn request_hash(&self) -> Digest {
        Digest::of_value(self)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Content {
    pub path: String,
    /// None where there is no file, so that one appearing there changes the intent too.
    pub digest: Option<Digest>,
}

/// A preparer's answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Preparation {
    pub value: Json,
    pub changes: Vec<RemoteContent>,
}

/// What an item holds before the call and after it. It has no digest while it does not exist.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RemoteContent {
    pub target: Resource,
    pub before: Option<Digest>,
    pub after: Option<Digest>,
}

/// What the host would carry out for a provider. Its paths are real ones.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Plan {
    Write { path: String, body: Vec<Part> },
    Move { source: String, destination: String },
    Delete { path: String },
    Http { request: Request, body: Vec<Part>, account: Option<Connection> },
    Sequence(Sequence),
}

/// What makes a server the same server. Grants and intents pin its digest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServerIdentity {
    pub name: String,
    /// Empty for a provider, and the URL alone for a remote server, or its origin if it is secret.
    pub command: Vec<String>,
    pub roots: Vec<String>,
    pub plugins: Vec<(String, Digest)>,
    /// The digest of the rest of its trusted configuration, if it has any.
    pub configuration: Option<Digest>,
}

impl ServerIdentity {
    pub fn digest(&self) -> Digest {
        Digest::of_value(self)
    }
}
