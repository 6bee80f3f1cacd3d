//! Sets over a service: what it is asked and when, and what can happen in the middle of a read.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{Desk, FILES, READ, file, text};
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
    fn start() -> (Desk, Self) {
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
        let desk = Desk::in_world(world, &config, "");
        desk.world.connect_token("desk", "default", "tk-one");
        let mut tickets = Self { service, state, seen: 0 };
        tickets.news();
        (desk, tickets)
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
    fn stall(&mut self, desk: &mut Desk, handle: &str, nth: usize) -> u64 {
        self.news();
        self.state.lock().unwrap().holding = Some(self.seen + nth);
        let call = desk.agent.begin(READ, json!({"handle": handle}));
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
    let (mut desk, mut tickets) = Tickets::start();
    let draft = desk.suggest(&[ticket(), file("a.txt")]);
    desk.world.run(&["readset", "show", &draft]).ok();
    assert!(tickets.news().is_empty());
    let id = desk.prepare(&draft);
    assert_eq!(tickets.news(), [WHO]);
    assert_has(&desk.world.typing(&["readset", "review", &id], &[]).ok().out, "ana@example.com");
    assert_eq!(tickets.news(), [WHO]);
    desk.world.sign(&["readset", "approve", &id]).ok();
    assert_eq!(tickets.news(), [WHO, WHO]);

    // Nothing is read ahead, in the background, or outside a turn.
    let handles = desk.selectors(&id);
    desk.read(&handles[0]).refused("turn-required");
    desk.start_turn(&id);
    assert_eq!(desk.handles(), handles);
    desk.read(&handles[1]).says("first words");
    assert!(tickets.news().is_empty());
    desk.read(&handles[0]).ran().says("Printer on fire");
    assert_eq!(tickets.news(), [WHO, TICKET, WHO]);
    desk.world.advance_clock(600);
    desk.handles();
    assert!(tickets.news().is_empty());
}

#[test]
fn another_account_is_not_read_or_approved() {
    let (mut desk, mut tickets) = Tickets::start();
    let (set, handles) = desk.approved(&[ticket()]);
    let next = desk.propose(&[ticket(), file("a.txt")]);
    tickets.become_user("bo@example.com");
    tickets.news();
    assert_lacks(&desk.read(&handles[0]).refused("source-changed").line, "example.com");
    assert_eq!(tickets.news(), [WHO]);
    let reviewed = desk.world.typing(&["readset", "review", &set], &[]).refused("source-changed");
    assert_has(&reviewed.err, "was `ana@example.com`, and is now `bo@example.com`");
    desk.world.sign(&["readset", "approve", &next]).refused("source-changed");

    // A sign-in that was made anew is another source, under whatever name.
    tickets.become_user("ana@example.com");
    desk.read(&handles[0]).ran();
    desk.world.connect_token("desk", "default", "tk-two");
    desk.read(&handles[0]).refused("source-changed");
}

#[test]
fn whatever_changes_in_the_middle_of_a_read_withholds_the_value() {
    let (mut desk, mut tickets) = Tickets::start();
    let (set, handles) = desk.approved(&[ticket()]);
    let forbid = "forbid (principal, action, resource);";
    type Change<'a> = &'a dyn Fn(&Desk, &Tickets);
    let changes: [(usize, &str, Change); 6] = [
        (2, "source-changed", &|_, tickets| tickets.become_user("bo@example.com")),
        (1, "turn-required", &|desk, _| drop(desk.world.run(&["turn", "end"]).ok())),
        (2, "turn-required", &|desk, _| desk.start_turn(&set)),
        (2, "policy-forbids", &|desk, _| desk.world.trust_policy(forbid)),
        (3, "world-moved", &|desk, _| desk.world.trust_policy(forbid)),
        (3, "set-not-approved", &|desk, _| drop(desk.world.run(&["readset", "revoke", &set]).ok())),
    ];
    for (nth, reason, change) in changes {
        let call = tickets.stall(&mut desk, &handles[0], nth);
        change(&desk, &tickets);
        tickets.release();
        assert_lacks(&desk.agent.answer(call).refused(reason).line, "Printer");
        assert_eq!(tickets.news().iter().any(|line| line == TICKET), nth > 1);
        let last = desk.receipts().pop().unwrap();
        assert_eq!([&last["outcome"], &last["reason"]], ["failed", reason]);

        tickets.become_user("ana@example.com");
        desk.start_turn(&set);
        if matches!(reason, "policy-forbids" | "world-moved") {
            desk.world.trust_policy("");
        }
    }
}

#[test]
fn a_read_that_was_killed_before_its_receipt_is_not_replayed() {
    let (mut desk, mut tickets) = Tickets::start();
    let token = text(&desk.world.run(&["session", "open", "--json"]).json()["token"]);
    desk.join(&token);
    let (set, handles) = desk.approved(&[ticket(), file("a.txt")]);
    tickets.stall(&mut desk, &handles[0], 2);
    assert_eq!(desk.receipts()[0]["outcome"], "running");
    desk.agent.kill();
    tickets.release();
    tickets.news();

    desk.join(&token);
    desk.read(&handles[0]).refused("read-interrupted");
    let attempt = desk.receipts().remove(0);
    assert!(attempt["outcome"] == "interrupted" && attempt["receipt"].is_null(), "{attempt}");
    desk.read(&handles[0]).refused("read-interrupted");
    desk.read(&handles[1]).ran();
    assert!(tickets.news().is_empty());

    desk.start_turn(&set);
    desk.read(&handles[0]).ran();
}
