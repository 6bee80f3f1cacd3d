//! Random sequences of everything that changes authority, run against a real host and against a model
//! that is small enough to be obviously right.

use std::collections::BTreeMap;

use countersign_consent::grant::ScopeKind;
use countersign_consent::signed::Channel;
use countersign_control::{Control, Passphrase, Restoration, Signer};
use proptest::prelude::*;
use serde_json::json;

use crate::support::{Agent, PASSPHRASE, World, seeded};

/// The scopes that do not depend on earlier approvals.
const SCOPES: &[ScopeKind] =
    &[ScopeKind::Once, ScopeKind::Session, ScopeKind::Wider, ScopeKind::Lease];

/// A read or an overwrite of one of two files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Call {
    writes: bool,
    file: u8,
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Call(Call),
    /// Of the open requests or the grants, the one at this index, wrapping round.
    Approve(usize, ScopeKind),
    Deny(usize),
    /// To the same tool on the other file.
    Revise(usize),
    Revoke(usize),
    Pass(u64),
    Mode {
        auto: bool,
    },
    Restore,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Request {
    Pending,
    Signed,
    /// A grant took the question away.
    Released,
    /// Until the agent has been told.
    Denied,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Grant {
    Session(Call),
    Project { writes: bool },
    Lease { left: u8 },
}

#[derive(Debug, Default)]
struct Model {
    now: u64,
    auto: bool,
    /// Each with its deadline.
    requests: BTreeMap<Call, (Request, u64)>,
    grants: Vec<(Grant, u64)>,
}

const LEASE_BUDGET: u8 = 3;

impl Model {
    /// The grant that covers a call. A lease is the last resort.
    fn cover(&self, call: Call) -> Option<usize> {
        let covers = |grant: Grant| match grant {
            Grant::Session(granted) => granted == call && !self.auto,
            Grant::Project { writes } => !call.writes || (writes && !self.auto),
            Grant::Lease { .. } => !call.writes && self.auto,
        };
        let covering = (0..self.grants.len()).filter(|n| covers(self.grants[*n].0));
        covering.min_by_key(|n| matches!(self.grants[*n].0, Grant::Lease { .. }))
    }

    fn call(&mut self, call: Call) -> &'static str {
        let request = self.requests.remove(&call);
        match (request, self.cover(call)) {
            (Some((Request::Denied, _)), _) => "denied",
            (Some((Request::Signed, _)), _) => "ran",
            (_, Some(n)) => {
                if let Grant::Lease { left } = &mut self.grants[n].0 {
                    *left -= 1;
                }
                self.grants.retain(|(grant, _)| *grant != Grant::Lease { left: 0 });
                "ran"
            }
            (_, None) => {
                let joined = request.filter(|(request, _)| *request == Request::Pending);
                self.requests.insert(call, joined.unwrap_or((Request::Pending, self.now + 3600)));
                "pending"
            }
        }
    }

    fn approve(&mut self, call: Call, scope: ScopeKind) {
        let grant = match (scope, self.auto, call.writes) {
            (ScopeKind::Session, false, _) => Some((Grant::Session(call), u64::MAX)),
            (ScopeKind::Wider, false, _) | (ScopeKind::Wider, true, false) => {
                Some((Grant::Project { writes: !self.auto }, self.now + 8 * 3600))
            }
            (ScopeKind::Lease, true, false) => {
                Some((Grant::Lease { left: LEASE_BUDGET }, self.now + 300))
            }
            _ => None,
        };
        let by_lease = matches!(grant, Some((Grant::Lease { .. }, _)));
        self.requests.insert(
            call,
            (if by_lease { Request::Released } else { Request::Signed }, self.now + 600),
        );
        self.grants.extend(grant);
        for call in self.with(&[Request::Pending]) {
            if grant.is_some() && self.cover(call).is_some() {
                self.requests.insert(call, (Request::Released, self.now + 600));
            }
        }
    }

    fn with(&self, states: &[Request]) -> Vec<Call> {
        self.requests
            .iter()
            .filter(|(_, (state, _))| states.contains(state))
            .map(|(call, _)| *call)
            .collect()
    }
}

struct Real {
    agent: Agent,
    control: Control,
    signer: Signer,
    /// The newest request for each call.
    ids: BTreeMap<Call, String>,
    world: World,
}

impl Real {
    fn start() -> Self {
        let world = World::bare();
        world.state_file(
            "config.toml",
            &format!("session-ttl = '300d'\nlease-ttl = 300\nlease-budget = {LEASE_BUDGET}"),
        );
        let world = world.init("strict");
        world.file("f0", "");
        world.file("f1", "");
        let control = Control::open(&world.home).unwrap();
        let signer = control.key.unlock(Channel::Cli, &Passphrase::new(PASSPHRASE)).unwrap();
        Self {
            agent: world.wrap(&world.fixture("fs", &[]), &[]),
            control,
            signer,
            ids: BTreeMap::new(),
            world,
        }
    }

    /// Makes a call, or revises the request for another into it.
    fn call(&mut self, call: Call, revising: Option<Call>) -> String {
        let path = self.world.path(&format!("f{}", call.file));
        let (tool, arguments) = match call.writes {
            true => ("write_file", json!({"path": path, "content": ""})),
            false => ("read_text_file", json!({"path": path})),
        };
        let answer = match revising {
            Some(old) => self.agent.call(
                "countersign_resume",
                json!({"approval_id": self.ids[&old], "arguments": arguments}),
            ),
            None => self.agent.call(tool, arguments),
        };
        self.ids.extend(answer.outcome()["approval_id"].as_str().map(|id| (call, id.to_owned())));
        answer.status().to_owned()
    }
}

fn pick<T: Copy>(items: &[T], index: usize) -> Option<T> {
    items.iter().cycle().nth(index).copied()
}

fn take(step: Step, model: &mut Model, real: &mut Real) {
    let pending = model.with(&[Request::Pending]);
    match step {
        Step::Call(call) => assert_eq!(real.call(call, None), model.call(call)),
        Step::Approve(n, scope) => {
            let Some(call) = pick(&pending, n) else { return };
            let shown = real.control.approvals.present(&real.ids[&call].clone().into()).unwrap();
            let (choice, _) = shown.choose(scope).unwrap();
            real.control.approvals.approve(&real.signer, &shown, &choice.scope).unwrap();
            model.approve(call, scope);
        }
        Step::Deny(n) => {
            let Some(call) = pick(&pending, n) else { return };
            real.control.approvals.deny(&real.ids[&call].clone().into(), None).unwrap();
            model.requests.insert(call, (Request::Denied, model.now + 3600));
        }
        Step::Revise(n) => {
            let Some(old) =
                pick(&model.with(&[Request::Pending, Request::Signed, Request::Released]), n)
            else {
                return;
            };
            let new = Call { file: 1 - old.file, ..old };
            model.requests.remove(&old);
            assert_eq!(real.call(new, Some(old)), model.call(new));
        }
        Step::Revoke(n) if !model.grants.is_empty() => {
            let n = n % model.grants.len();
            real.control.grants.revoke(real.control.grants.list().unwrap()[n].id.as_str()).unwrap();
            model.grants.remove(n);
        }
        Step::Revoke(_) => {}
        Step::Pass(seconds) => {
            real.world.advance_clock(seconds);
            model.now += seconds;
            model.requests.retain(|_, (_, deadline)| model.now < *deadline);
            model.grants.retain(|(_, deadline)| model.now < *deadline);
        }
        Step::Mode { auto } if auto != model.auto => {
            let proposal = real
                .control
                .snapshots
                .propose_setting("mode", if auto { "auto" } else { "manual" })
                .unwrap();
            real.control.snapshots.trust(&real.signer, &proposal).unwrap();
            model.auto = auto;
            model.requests.retain(|_, (state, _)| *state == Request::Denied);
        }
        Step::Mode { .. } => {}
        Step::Restore => {
            let backup = real.world.top.join("backup");
            real.control.installation.backup(&backup).unwrap();
            Restoration::prepare(&real.world.home, &backup)
                .unwrap()
                .finish(&Passphrase::new(PASSPHRASE))
                .unwrap();
            std::fs::remove_file(backup).unwrap();
            (model.requests, model.grants) = Default::default();
        }
    }
}

fn any_step() -> impl Strategy<Value = Step> {
    prop_oneof![
        20 => (any::<bool>(), 0..2u8).prop_map(|(writes, file)| Step::Call(Call { writes, file })),
        9 => (0..4usize, prop::sample::select(SCOPES)).prop_map(|(n, scope)| Step::Approve(n, scope)),
        2 => (0..4usize).prop_map(Step::Deny),
        3 => (0..4usize).prop_map(Step::Revise),
        4 => (0..4usize).prop_map(Step::Revoke),
        // Multiples of every lifetime's common step, so the real seconds that a run takes cross no deadline.
        3 => prop::sample::select(&[300, 600, 3600, 8 * 3600][..]).prop_map(Step::Pass),
        3 => any::<bool>().prop_map(|auto| Step::Mode { auto }),
        1 => Just(Step::Restore),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_iters: 40, ..seeded(10) })]

    #[test]
    fn the_host_agrees_with_the_model(steps in prop::collection::vec(any_step(), 40..90)) {
        let (mut model, mut real) = (Model::default(), Real::start());
        for step in steps {
            take(step, &mut model, &mut real);
            let counts = [real.control.approvals.pending().unwrap().len(), real.control.grants.list().unwrap().len()];
            prop_assert_eq!(counts, [model.with(&[Request::Pending]).len(), model.grants.len()], "after {:?}: {:?}", step, model);
        }
        real.control.audit.verify().unwrap();
    }
}
