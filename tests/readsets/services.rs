//! Sets over a service: what it is asked and when, and what can happen in the middle of a read.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{FILES, READ, Setup, file, text};
use crate::support::service::{Answer, Service};
use crate::support::{World, assert_has, assert_lacks, eventually};

const WHO: &str = "GET /v1/me";
const TICKET: &str = "GET /v1/tickets/1";

/// A ticket API whose user can change, and which can keep one request waiting.
struct Tickets {
    service: Service,
    state: Arc<Mutex<State>>,
    /// How many requests have been looked at.
    seen: usize,
}

#[derive(Default)]
struct State {
    user: &'static str,
    requests: usize,
    /// The number of the request that is not to be answered yet.
    holding: Option<usize>,
}

impl Tickets {
    fn start() -> (Setup, Self) {
        let state = Arc::new(Mutex::new(State { user: "ana@example.com", ..State::default() }));
        let shared = state.clone();
        let service = Service::start(move |asked| {
            let number = {
                let mut state = shared.lock().unwrap();
                state.requests += 1;
                state.requests
            };
            let released = || (shared.lock().unwrap().holding != Some(number)).then_some(());
            eventually("the request to be let through", released);
            let user = shared.lock().unwrap().user;
            match asked.path.as_str() {
                "/v1/me" => Answer::json(200, json!({"email": user})),
                _ => Answer::json(200, json!({"title": "Printer on fire"})),
            }
        });
        let world = World::bare();
        world.fake_plugin("tickets");
        let origin = service.origin();
        let config = format!(
            "{FILES}[servers.desk]\nprovider = 'tickets'\nsettings.tickets.origin = '{origin}'"
        );
        let setup = Setup::in_world(world, &config, "");
        setup.world.connect_token("desk", "default", "tk-one");
        let mut tickets = Self { service, state, seen: 0 };
        tickets.news();
        (setup, tickets)
    }

    /// The requests since this was last asked.
    fn news(&mut self) -> Vec<String> {
        let news = self.service.lines().split_off(self.seen);
        self.seen += news.len();
        news
    }

    fn become_user(&self, user: &'static str) {
        self.state.lock().unwrap().user = user;
    }

    /// Begins a read, and returns its id once its nth request is being kept waiting.
    fn stall(&mut self, setup: &mut Setup, handle: &str, nth: usize) -> u64 {
        self.news();
        self.state.lock().unwrap().holding = Some(self.seen + nth);
        let call = setup.agent.begin(READ, json!({"handle": handle}));
        let has_come = || (self.state.lock().unwrap().requests == self.seen + nth).then_some(());
        eventually("the request", has_come);
        call
    }

    fn release(&self) {
        self.state.lock().unwrap().holding = None;
    }
}

fn ticket() -> Value {
    json!({"source": "desk", "tool": "get_ticket", "arguments": {"id": "1"}})
}

#[test]
fn a_set_mixes_providers_and_a_service_is_asked_only_when_it_must_be() {
    let (mut setup, mut tickets) = Tickets::start();
    let draft = setup.suggest(&[ticket(), file("a.txt")]);
    setup.world.run(&["readset", "show", &draft]).ok();
    assert!(tickets.news().is_empty());
    let id = setup.prepare(&draft);
    assert_eq!(tickets.news(), [WHO]);
    assert_has(&setup.world.typing(&["readset", "review", &id], &[]).ok().out, "ana@example.com");
    assert_eq!(tickets.news(), [WHO]);
    setup.world.sign(&["readset", "approve", &id]).ok();
    assert_eq!(tickets.news(), [WHO, WHO]);

    // Nothing is read ahead, in the background, or outside a turn.
    let handles = setup.selectors(&id);
    setup.read(&handles[0]).refused("turn-required");
    setup.start_turn(&id);
    assert_eq!(setup.handles(), handles);
    setup.read(&handles[1]).says("first words");
    assert!(tickets.news().is_empty());
    setup.read(&handles[0]).ran().says("Printer on fire");
    assert_eq!(tickets.news(), [WHO, TICKET, WHO]);
    setup.world.advance_clock(600);
    setup.handles();
    assert!(tickets.news().is_empty());
}

#[test]
fn another_account_is_not_read_or_approved() {
    let (mut setup, mut tickets) = Tickets::start();
    let (set, handles) = setup.approved(&[ticket()]);
    let next = setup.propose(&[ticket(), file("a.txt")]);
    tickets.become_user("bo@example.com");
    tickets.news();
    assert_lacks(&setup.read(&handles[0]).refused("source-changed").line, "example.com");
    assert_eq!(tickets.news(), [WHO]);
    let reviewed = setup.world.typing(&["readset", "review", &set], &[]).refused("source-changed");
    assert_has(&reviewed.err, "was `ana@example.com`, and is now `bo@example.com`");
    setup.world.sign(&["readset", "approve", &next]).refused("source-changed");

    // A sign-in that was made anew is another source, under whatever name.
    tickets.become_user("ana@example.com");
    setup.read(&handles[0]).ran();
    setup.world.connect_token("desk", "default", "tk-two");
    setup.read(&handles[0]).refused("source-changed");
}

#[test]
fn whatever_changes_in_the_middle_of_a_read_withholds_the_value() {
    let (mut setup, mut tickets) = Tickets::start();
    let (set, handles) = setup.approved(&[ticket()]);
    let forbid = "forbid (principal, action, resource);";
    type Change<'a> = &'a dyn Fn(&Setup, &Tickets);
    let changes: [(usize, &str, Change); 6] = [
        (2, "source-changed", &|_, tickets| tickets.become_user("bo@example.com")),
        (1, "turn-required", &|setup, _| drop(setup.world.run(&["turn", "end"]).ok())),
        (2, "turn-required", &|setup, _| setup.start_turn(&set)),
        (2, "policy-forbids", &|setup, _| setup.world.trust_policy(forbid)),
        (3, "world-moved", &|setup, _| setup.world.trust_policy(forbid)),
        (3, "set-not-approved", &|setup, _| {
            drop(setup.world.run(&["readset", "revoke", &set]).ok())
        }),
    ];
    for (nth, reason, change) in changes {
        let call = tickets.stall(&mut setup, &handles[0], nth);
        change(&setup, &tickets);
        tickets.release();
        assert_lacks(&setup.agent.answer(call).refused(reason).line, "Printer");
        assert_eq!(tickets.news().iter().any(|line| line == TICKET), nth > 1);
        let last = setup.receipts().pop().unwrap();
        assert_eq!([&last["outcome"], &last["reason"]], ["failed", reason]);

        tickets.become_user("ana@example.com");
        setup.start_turn(&set);
        if matches!(reason, "policy-forbids" | "world-moved") {
            setup.world.trust_policy("");
        }
    }
}

#[test]
fn a_read_that_was_killed_before_its_receipt_is_not_replayed() {
    let (mut setup, mut tickets) = Tickets::start();
    let token = text(&setup.world.run(&["session", "open", "--json"]).json()["token"]);
    setup.join(&token);
    let (set, handles) = setup.approved(&[ticket(), file("a.txt")]);
    tickets.stall(&mut setup, &handles[0], 2);
    assert_eq!(setup.receipts()[0]["outcome"], "running");
    setup.agent.kill();
    tickets.release();
    tickets.news();

    setup.join(&token);
    setup.read(&handles[0]).refused("read-interrupted");
    let attempt = setup.receipts().remove(0);
    assert!(attempt["outcome"] == "interrupted" && attempt["receipt"].is_null(), "{attempt}");
    setup.read(&handles[0]).refused("read-interrupted");
    setup.read(&handles[1]).ran();
    assert!(tickets.news().is_empty());

    setup.start_turn(&set);
    setup.read(&handles[0]).ran();
}
