//! The agent's side of the ledger: what a host does to get one call from a view to a receipt.
//!
//! ```text
//! view ─▶ covered? ─yes─▶ commit ─▶ (execute) ─▶ receipt
//!            │ no           ▲ approved
//!            └─────▶ ask ───┴─▶ waiting: subscribe, look, stop_waiting
//! ```
//!
//! Nothing here can approve or grant anything.

use std::sync::Arc;

use countersign_consent::classification::Classification;
use countersign_consent::decide::{Cover, Need};
use countersign_consent::effect::{Effect, only_reads};
use countersign_consent::grant::{Ending, GrantState};
use countersign_consent::ids::{
    AgentTokenId, ApprovalId, GrantId, RequestId, Selector, SessionId, SessionToken,
};
use countersign_consent::intent::{Intent, ServerIdentity};
use countersign_consent::limit::{Charge, Exceeded};
use countersign_consent::presentation::Held;
use countersign_consent::readset::confirm::Readable;
use countersign_consent::readset::receipt::Attempt;
use countersign_consent::readset::{Draft, Terms};
use countersign_consent::request::Resumption;
use countersign_consent::session::Session;
use countersign_consent::session_history::{ReadKind, SessionHistory};
use countersign_consent::time::Moment;
use countersign_consent::{Digest, Json, Reason, Refusal, Result};

use crate::audit::CallDetails;
use crate::readsets::SetRow;
use crate::servers::{Definitions, RunningServer, SeenServer, Toolset, UnknownTools};
use crate::tokens::Token;
use crate::view::{Revision, View};

/// Deciding, recording and holding calls. Each method is one transaction.
pub trait Calls {
    /// The authority in force now. This is cheap while the revision stands still.
    fn view(&self) -> Result<Arc<View>>;

    /// Registers this host if need be, and returns the session that it acts in. Without a token, that
    /// is a session of its own, which ends with the host and is replaced if it has been closed.
    fn join(&self, who: &Identity) -> Result<Session>;

    /// Ends this host: its own session closes, the requests that only it waits on are withdrawn, and
    /// its unanswered writes become `outcome-unknown`. If a host dies, the next process to look does this.
    fn leave(&self);

    /// What the session, and those that it shares its history with, have read. Refuses if it has ended.
    fn session_history(&self, session: &SessionId) -> Result<SessionHistory>;

    /// Rechecks what authorizes a call, spends it, and records the call. Only then may the call run.
    fn commit(&self, call: &CallRecord, by: Authorization) -> Result<Commit>;

    /// Finds the approval for a call, joins the open request for it, or opens a new request.
    fn ask(&self, call: &CallRecord, question: &Question) -> Result<Answer>;

    /// Records how a committed write went. `entry` is [`Committed::entry`].
    fn receipt(&self, entry: u64, receipt: Receipt) -> Result<()>;

    /// Logs a refusal. It names no session if `who` has none and cannot be given one.
    fn record_refusal(&self, who: &Identity, call: &RefusedCall) -> Result<()>;

    /// Until the result is dropped, the calling thread is unparked after every change that a waiting
    /// call could care about, whichever process made it. Subscribe before the first [`Self::look`].
    /// Deadlines and the death of a host are not changes, so park with a timeout.
    fn subscribe(&self) -> Result<Subscription>;

    /// Why a grant is over, if it is. This writes nothing, and works during a pause. A grant that the
    /// ledger no longer knows, as after a restore, has ended with its generation.
    fn grant_ending(&self, id: &GrantId) -> Result<Option<Ending>>;

    /// The limits that have no room for these charges now. It is a forecast, and only a commit decides.
    fn exceeded_limits(&self, charges: &[Charge]) -> Result<Vec<Exceeded>>;

    /// What a waiting call should do now.
    fn look(&self, waiter: &Waiter) -> Result<WaitState>;

    fn stop_waiting(&self, waiter: &Waiter, how: StopWaiting) -> Result<()>;

    /// Finds one of this session's requests for `countersign_resume`. This approves nothing.
    fn take_up(
        &self,
        session: &Session,
        id: &ApprovalId,
        arguments: Option<Json>,
    ) -> Result<TakenUp>;

    /// Stores what a server and its tools are, so that a person can grant ahead of a call.
    fn note_server(&self, identity: &ServerIdentity, tools: &Toolset) -> Result<()>;

    /// Stores what a person could classify of the server with this identity. Definitions are kept as far
    /// as there is room.
    fn note_tools(&self, server: &Digest, tools: &UnknownTools, kept: &Definitions) -> Result<()>;

    /// What has been noted of the servers with this name, the most recently run first.
    fn unknown_tools(&self, server: &str) -> Result<Vec<(SeenServer, UnknownTools)>>;

    /// What was kept under this digest. The caller checks that it has that digest.
    fn definition(&self, digest: &Digest) -> Result<Option<Json>>;

    /// A tool's classification, if one is in force. Any change to it raises the revision.
    fn classification(
        &self,
        server: &str,
        program: &Digest,
        tool: &str,
    ) -> Result<Option<Classification>>;

    /// Whether the toolset that a grant has pinned holds this definition of a tool.
    fn toolset_has(&self, toolset: &Digest, tool: &str, definition: &Digest) -> Result<bool>;

    /// The tokens by which agents reach `serve`. They are read afresh, so a removal takes effect at once.
    fn tokens(&self) -> Result<Vec<Token>>;

    /// What a prompt needs besides the view.
    fn prompt_facts(&self) -> Result<PromptFacts>;
}

/// The agent's side of read sets. A read begins with a commit under [`Authorization::ReadSet`].
pub trait SetReads {
    /// Stores a draft for a person to look at. It gives no authority.
    fn suggest(&self, session: &Session, draft: &Draft) -> Result<SetRow>;

    /// What the session may read in the turn that is running. Refuses during a pause.
    fn readable(&self, session: &Session) -> Result<Readable>;

    /// Refuses unless the set, the turn and the snapshot of `judged_under` are still in force.
    fn check_read(&self, attempt: &Attempt, judged_under: Revision) -> Result<()>;

    /// Ends a read. A value may be handed over only after this has succeeded for it.
    fn finish_read(&self, attempt: &Attempt, ending: ReadEnding) -> Result<()>;
}

/// The sessions and turns of a client's hook. Each run of a hook is a new process, so a session is found
/// by the client's own names for it.
pub trait ClientSessions {
    /// Opens the session of the agent or subagent if need be, and returns its token for [`Calls::join`].
    fn join_client(&self, client: &ClientSession) -> Result<SessionToken>;

    fn note_client(&self, client: &ClientSession, event: ClientEvent) -> Result<()>;

    /// Has the session share its history with every other that names this process of a client.
    fn share_history(&self, session: &SessionId, client_process: &str) -> Result<()>;

    /// The servers whose calls a live host judges, so that a hook need not.
    fn running_servers(&self) -> Result<Vec<RunningServer>>;

    /// Notes that the client is about to write these files, which hold nothing but the session's work.
    fn note_made(&self, session: &SessionId, paths: &[&str]) -> Result<()>;

    /// The time of day at which [`Self::note_made`] was last told of this file.
    fn made_at(&self, session: &SessionId, path: &str) -> Result<Option<Moment>>;
}

/// Who a host acts for. It comes from how the host was started, never from what a client says.
#[derive(Clone, Debug)]
pub struct Identity {
    /// The actor of a session that the host opens for itself. A token's session has its own.
    pub actor: String,
    pub token: Option<SessionToken>,
    /// Set under `serve`, to the token that the agent presented. Grants have to name it.
    pub agent_token: Option<AgentTokenId>,
}

/// A call that policy has permitted, as the ledger needs to know it. It holds no arguments.
#[derive(Clone, Copy, Debug)]
pub struct CallRecord<'a> {
    /// That of the view under which the call was judged.
    pub revision: Revision,
    pub session: &'a Session,
    /// The digest that identical calls share.
    pub key: Digest,
    pub server: &'a str,
    pub tool: &'a str,
    pub effects: &'a [Effect],
    /// What the call adds to each limit that it matches.
    pub charges: &'a [Charge],
    pub executor: Executor,
    pub history: CallHistory<'a>,
    /// None if there is nothing to add to the effects.
    pub details: Option<&'a CallDetails>,
    /// The approval that this call takes up again.
    pub resumes: Option<&'a ApprovalId>,
    /// The request that this call revises, and the number of this revision.
    pub revises: Option<&'a (RequestId, u32)>,
}

/// What a call has to do with its session's history.
#[derive(Clone, Copy, Debug, Default)]
pub struct CallHistory<'a> {
    /// The history that policy went by, if it did. The call is out of date unless that still stands.
    pub judged_on: Option<&'a SessionHistory>,
    pub reads: Option<ReadKind>,
    /// The call's effects as they were before the history made a rule insist on a signature. A person
    /// who signed for these has given that signature, and is not asked again.
    pub effects_before: Option<&'a [Effect]>,
}

impl CallRecord<'_> {
    /// Whether the call may change something, so that it must not be lost from the log or sent twice.
    pub(crate) fn is_write(&self) -> bool {
        !only_reads(self.effects) && self.executor != Executor::Proxy
    }
}

/// Who carries a call out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Executor {
    Host,
    /// The client, after its hook has let the call pass. It is logged as `released`, with no receipt.
    Client,
    /// A run's host, which only opens a connection. That costs as little as a read, and has no receipt.
    Proxy,
}

/// What lets a call run.
#[derive(Clone, Copy, Debug)]
pub enum Authorization<'a> {
    /// Waivers and grants, chosen from the view. Expiry, budgets and limits are checked at the commit.
    WaiversAndGrants(&'a [Cover]),
    /// What [`Answer::Approved`] returned. The signature is checked again at the commit.
    Approval { id: &'a ApprovalId, intent: &'a Intent },
    /// An entry of the session's approved read set.
    ReadSet { handle: &'a Selector },
}

#[derive(Debug)]
#[must_use]
pub enum Commit {
    Recorded(Committed),
    /// The revision moved, a cover ran out, another host spent the approval, or this host or its
    /// session has ended. Fetch a new view, join again, and judge the call again.
    OutOfDate,
    /// A signed approval for this call should be spent instead, an identical write's outcome is
    /// unknown, or a limit has no room for the call. Go on with [`Calls::ask`].
    AskFirst,
    /// A person denied the last identical call, and no call has been told yet.
    Denied {
        approval: ApprovalId,
        why: Option<String>,
    },
}

/// Proof that a call is in the audit log and its authorization is spent. Only the ledger makes one.
#[derive(Debug)]
pub struct Committed {
    pub(crate) entry: u64,
    pub(crate) owes_receipt: bool,
    pub(crate) attempt: Option<Attempt>,
}

impl Committed {
    /// The call's entry in the audit log.
    pub fn entry(&self) -> u64 {
        self.entry
    }

    /// Whether this is a write that the host sends, and must follow with [`Calls::receipt`].
    pub fn owes_receipt(&self) -> bool {
        self.owes_receipt
    }

    /// For a read from a set, the attempt that [`SetReads::finish_read`] must end.
    pub fn attempt(&self) -> Option<&Attempt> {
        self.attempt.as_ref()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Question<'a> {
    /// The request as it would be stored if it is new. Its intent has a fresh request id, or the revised
    /// one. The ledger puts the call's history before its reasons.
    pub draft: &'a Held,
    pub needs: &'a [Need],
    /// Whether waivers and grants cover the call, so that it asks only because of [`Commit::AskFirst`].
    pub is_covered: bool,
    /// Whether the call would be carried out inside a run's sandbox.
    pub is_confined: bool,
}

#[derive(Debug)]
#[must_use]
pub enum Answer {
    /// A person has signed this very call. The intent is the draft's, with the signed request's id.
    Approved { id: ApprovalId, intent: Box<Intent> },
    /// The call waits for a person, for these reasons.
    Waiting { waiter: Waiter, why: String },
    /// As [`Commit::Denied`].
    Denied { approval: ApprovalId, why: Option<String> },
    /// As [`Commit::OutOfDate`]. Also given when the call is covered and nothing holds it back any more.
    OutOfDate,
}

/// One call's place among those that wait on a request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Waiter {
    pub(crate) approval: ApprovalId,
    /// Later calls have higher numbers.
    pub(crate) number: u64,
}

impl Waiter {
    pub fn approval(&self) -> &ApprovalId {
        &self.approval
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum WaitState {
    Pending,
    /// Judge the call again from the start. Stop waiting only after that, so that it keeps its place.
    TryAgain,
    Denied {
        approval: ApprovalId,
        why: Option<String>,
    },
    /// The request expired, or was withdrawn or revised.
    Over(Refusal),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopWaiting {
    /// The call has been answered. Its request stays open for as long as this host lives.
    KeepWhileHostRuns,
    /// The client cancelled the call. If no other call waits, the request is withdrawn.
    Withdraw,
    /// As `KeepWhileHostRuns`, but the request outlives this host. A hook exits after every call.
    KeepAfterExit,
}

/// See [`Calls::subscribe`].
#[must_use]
pub struct Subscription {
    pub(crate) _guard: Box<dyn Send>,
}

/// How a write went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Receipt {
    Done,
    /// The server or the host said that it failed.
    Failed,
    /// No answer came. The next identical write asks a person.
    Unknown,
    /// The server wants more input before it acts. Sending that is another call.
    InputRequired,
    /// The server goes on with it as a task. A later receipt says how that ended, and the outcome is
    /// unknown if this host ends first.
    TaskStarted,
}

impl Receipt {
    /// The outcome in the audit log.
    pub fn word(self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::Failed => "failed",
            Self::Unknown => "outcome-unknown",
            Self::InputRequired | Self::TaskStarted => "unfinished",
        }
    }
}

/// A refusal as the audit log has it. The refusal's detail is left out, since it could quote arguments.
#[derive(Clone, Copy, Debug)]
pub struct RefusedCall<'a> {
    /// None for the host's own tools.
    pub server: Option<&'a str>,
    pub tool: &'a str,
    pub effects: &'a [Effect],
    pub details: Option<&'a CallDetails>,
    pub reason: Reason,
}

/// A request that an agent resumes. The host must check that it serves this server before it goes on.
#[derive(Debug)]
pub struct TakenUp {
    pub server: String,
    pub tool: String,
    pub tool_definition: Digest,
    /// What was sent beside the arguments of the open request.
    pub continuation: Option<Json>,
    pub next: Resumption,
}

#[derive(Debug)]
pub struct PromptFacts {
    /// The last grants to be made, ended ones too, for saying why none covers the call.
    pub recent_grants: Vec<GrantState>,
    /// The most recently run first.
    pub seen_servers: Vec<SeenServer>,
}

#[derive(Clone, Copy, Debug)]
pub enum ReadEnding<'a> {
    /// The source gave this value. The ledger checks the read again, and seals and stores its receipt.
    Value {
        terms: &'a Terms,
        value: &'a str,
        judged_under: Revision,
    },
    Failed(Reason),
}

/// How a client names the conversation that a hook event belongs to.
#[derive(Clone, Copy, Debug)]
pub struct ClientSession<'a> {
    /// The actor of a session that is opened for the conversation.
    pub actor: &'a str,
    /// A session that a person opened, to use instead. The hook never closes that one.
    pub token: Option<&'a SessionToken>,
    pub session_id: &'a str,
    /// Set in the events of a subagent, which gets a delegated session.
    pub agent_id: Option<&'a str>,
}

/// A turn covers the main agent's session, and those of the hosts that the same client started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClientEvent {
    TurnStarted,
    TurnEnded,
    SubagentEnded,
    SessionEnded,
}
