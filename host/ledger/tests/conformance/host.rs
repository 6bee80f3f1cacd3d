//! A host that does with the ledger what the gate does, for calls on one file of one server.

use std::sync::Arc;

use countersign_consent::decide::{Cover, Need};
use countersign_consent::effect::{Category, Effect, Extent, Resource};
use countersign_consent::ids::{ApprovalId, GrantId, RequestId, SessionToken};
use countersign_consent::intent::{self, Intent, ServerIdentity};
use countersign_consent::limit::Charge;
use countersign_consent::offer::Offers;
use countersign_consent::presentation::{Held, Preview};
use countersign_consent::session::Session;
use countersign_consent::session_history::{ReadKind, SessionHistory};
use countersign_consent::{Digest, Json, Result};
use countersign_ledger::{
    Answer, Authorization, CallHistory, CallRecord, Commit, Committed, Executor, Identity, Ledger,
    Question, SeenServer, Toolset, View, Waiter, fresh,
};
use serde_json::json;

pub const TOOL: &str = "tool";

pub fn toolset() -> Toolset {
    Toolset::from([(TOOL.to_owned(), Digest::of("its definition"))])
}

pub fn server() -> SeenServer {
    let identity = ServerIdentity {
        name: "fs".to_owned(),
        command: vec!["server".to_owned()],
        roots: vec!["/w".to_owned()],
        plugins: Vec::new(),
        configuration: None,
    };
    SeenServer { identity, tools: Digest::of_value(&toolset()) }
}

pub struct Call {
    pub effects: Vec<Effect>,
    pub arguments: Json,
    pub charges: Vec<Charge>,
    pub executor: Executor,
    pub judged_on: Option<SessionHistory>,
    pub reads: Option<ReadKind>,
    pub effects_before: Option<Vec<Effect>>,
    pub resumes: Option<ApprovalId>,
    pub revises: Option<(RequestId, u32)>,
}

pub fn read(path: &str) -> Call {
    call(Category::Read, path)
}

pub fn write(path: &str) -> Call {
    call(Category::Update, path)
}

pub fn call(category: Category, path: &str) -> Call {
    Call {
        effects: vec![Effect::new(category, Some(Resource::Path(path.into())), Extent::Itself)],
        arguments: Json::of(&json!({"action": category, "path": path})),
        charges: Vec::new(),
        executor: Executor::Host,
        judged_on: None,
        reads: None,
        effects_before: None,
        resumes: None,
        revises: None,
    }
}

pub struct Host {
    pub ledger: Arc<dyn Ledger>,
    pub who: Identity,
    pub session: Session,
    /// Cached until [`Self::refresh`], as the gate caches it.
    pub view: Arc<View>,
}

impl Host {
    pub fn join(ledger: Arc<dyn Ledger>, token: Option<SessionToken>) -> Self {
        let who = Identity { actor: "agent".to_owned(), token, agent_token: None };
        ledger.note_server(&server().identity, &toolset()).unwrap();
        Self { session: ledger.join(&who).unwrap(), view: ledger.view().unwrap(), who, ledger }
    }

    /// What the gate does when it is told that it is out of date.
    pub fn refresh(&mut self) -> &Self {
        self.session = self.ledger.join(&self.who).unwrap();
        self.view = self.ledger.view().unwrap();
        self
    }

    pub fn grants_near(&self, call: &Call) -> Vec<GrantId> {
        let near = self.view.grants_near(&self.session, &call.effects.iter().collect::<Vec<_>>());
        near.iter().map(|state| state.grant.id().clone()).collect()
    }

    pub fn record<'a>(&'a self, call: &'a Call) -> CallRecord<'a> {
        CallRecord {
            revision: self.view.revision,
            session: &self.session,
            key: Digest::of(call.arguments.canonical()),
            server: "fs",
            tool: TOOL,
            effects: &call.effects,
            charges: &call.charges,
            executor: call.executor,
            details: None,
            history: CallHistory {
                judged_on: call.judged_on.as_ref(),
                reads: call.reads,
                effects_before: call.effects_before.as_deref(),
            },
            resumes: call.resumes.as_ref(),
            revises: call.revises.as_ref(),
        }
    }

    pub fn commit(&self, call: &Call, by: Authorization) -> Result<Commit> {
        self.ledger.commit(&self.record(call), by)
    }

    pub fn under(&self, call: &Call, cover: Cover) -> Commit {
        self.commit(call, Authorization::WaiversAndGrants(&[cover])).unwrap()
    }

    pub fn waived(&self, call: &Call) -> Commit {
        self.under(call, Cover::Waiver)
    }

    #[track_caller]
    pub fn runs(&self, call: &Call) -> Committed {
        recorded(self.waived(call))
    }

    pub fn draft(&self, call: &Call) -> Held {
        let (request_id, revision) = call.revises.clone().unwrap_or_else(|| (fresh(), 1));
        let lineage = &self.view.lineage;
        let intent = json!({
            "schema": intent::SCHEMA,
            "effects": call.effects,
            "server": "fs",
            "server_identity": server().identity.digest(),
            "server_version": "1",
            "tool": TOOL,
            "tool_definition": toolset()[TOOL],
            "actor": self.session.actor,
            "session": self.session.id,
            "placement": "server:fs",
            "snapshot": lineage.snapshot,
            "installation": lineage.installation,
            "generation": lineage.generation,
            "request_id": request_id,
            "revision": revision,
            "arguments": call.arguments,
            "contents": [],
        });
        let held = json!({
            "version": Held::VERSION,
            "intent": intent,
            "preview": Preview::default(),
            "reasons": ["No grant covers it."],
            "offers": Offers::default(),
        });
        serde_json::from_str(&held.to_string()).unwrap()
    }

    pub fn ask_with(&self, call: &Call, draft: &Held, is_covered: bool) -> Result<Answer> {
        let need = |effect: &Effect| Need { effect: effect.clone(), waived: false };
        let needs: Vec<_> = call.effects.iter().map(need).collect();
        self.ledger.ask(
            &self.record(call),
            &Question { draft, needs: &needs, is_covered, is_confined: false },
        )
    }

    pub fn ask(&self, call: &Call) -> Answer {
        self.ask_with(call, &self.draft(call), false).unwrap()
    }

    #[track_caller]
    pub fn waits(&self, call: &Call) -> Waiter {
        match self.ask(call) {
            Answer::Waiting { waiter, .. } => waiter,
            other => panic!("expected to wait, got {other:?}"),
        }
    }

    /// Opens or joins the request for a call, and returns its id.
    #[track_caller]
    pub fn request(&self, call: &Call) -> ApprovalId {
        self.waits(call).approval().clone()
    }

    #[track_caller]
    pub fn approved(&self, call: &Call) -> (ApprovalId, Intent) {
        match self.ask(call) {
            Answer::Approved { id, intent } => (id, *intent),
            other => panic!("expected an approval, got {other:?}"),
        }
    }

    pub fn spend(&self, call: &Call, (id, intent): &(ApprovalId, Intent)) -> Commit {
        self.commit(call, Authorization::Approval { id, intent }).unwrap()
    }
}

#[track_caller]
pub fn recorded(commit: Commit) -> Committed {
    match commit {
        Commit::Recorded(committed) => committed,
        other => panic!("expected the call to be recorded, got {other:?}"),
    }
}

/// Runs `work` on every host at the same moment, and counts the calls that were recorded.
pub fn race(hosts: &[Host], work: impl Fn(&Host) -> Commit + Sync) -> usize {
    let start = std::sync::Barrier::new(hosts.len());
    std::thread::scope(|scope| {
        let run = |host| {
            start.wait();
            work(host)
        };
        let threads: Vec<_> = hosts.iter().map(|host| scope.spawn(move || run(host))).collect();
        let commits = threads.into_iter().map(|thread| thread.join().unwrap());
        commits.filter(|commit| matches!(commit, Commit::Recorded(_))).count()
    })
}
