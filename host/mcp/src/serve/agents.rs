//! The agents that have shown a token, and the conversations of each.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use countersign_consent::ids::AgentTokenId;
use countersign_consent::text::quoted;
use countersign_consent::time::Seconds;
use countersign_consent::{Digest, Reason, Refusal, Result};
use countersign_disk::io_refusal;
use countersign_gate::{Gate, Launch};
use countersign_ledger::{StateDir, tokens};
use parking_lot::Mutex;

use super::lane::{Ending, HttpSession};

/// How soon a removed token's held calls and streams are ended. Its next request never gets in.
const GLANCE: Duration = Duration::from_millis(200);
/// Each has servers of its own, and many clients leave without saying so.
const MAX_LANES: usize = 16;
const LONGEST_IDLE: Duration = Duration::from_secs(3600);

pub(super) struct Agents {
    dir: StateDir,
    hold: Option<Seconds>,
    /// By their tokens' digests. None once the host is shutting down.
    present: Mutex<Option<HashMap<Digest, Arc<Agent>>>>,
}

pub(super) struct Agent {
    gate: Arc<Gate>,
    hold: Option<Seconds>,
    /// None once the agent has been sent away.
    lanes: Mutex<Option<HashMap<Key, Arc<HttpSession>>>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Key {
    /// None for the endpoint of all servers.
    pub(super) server: Option<String>,
    /// None for the lane that the stateless requests share.
    pub(super) session: Option<String>,
}

fn leaving() -> Refusal {
    Reason::SessionClosed.because("the host is shutting down, or the token has been removed.")
}

pub(super) fn unknown_session() -> Refusal {
    Reason::SessionUnknown.because("that MCP session has ended, or never was. Send `initialize`.")
}

impl Agents {
    pub(super) fn new(home: &Path, hold: Option<Seconds>) -> Result<Arc<Self>> {
        let present = Mutex::new(Some(HashMap::new()));
        let agents = Arc::new(Self { dir: StateDir::open(home)?, hold, present });
        let watched = Arc::downgrade(&agents);
        let watching = thread::Builder::new().spawn(move || watch(&watched));
        watching.map(|_| agents).map_err(|error| io_refusal("cannot serve", &error))
    }

    pub(super) fn holder_of(&self, secret: &str) -> Result<Arc<Agent>> {
        let tokens::Token { actor, digest, .. } = self.dir.token(&Digest::of(secret))?;
        let mut present = self.present.lock();
        let agent = present.as_mut().ok_or_else(leaving)?.entry(digest).or_insert_with(|| {
            let agent_token = Some(AgentTokenId::of(&digest));
            let launch =
                Launch { home: self.dir.path().to_owned(), actor, token: None, agent_token };
            let lanes = Mutex::new(Some(HashMap::new()));
            Arc::new(Agent { gate: Arc::new(Gate::new(launch)), hold: self.hold, lanes })
        });
        Ok(agent.clone())
    }

    pub(super) fn shut_down(&self) {
        let present = self.present.lock().take().unwrap_or_default();
        side_by_side(present.values(), |agent| agent.send_away(Ending::Gently));
    }

    fn tidy(&self) {
        let mut present = self.present.lock();
        let Some(present) = present.as_mut().filter(|present| !present.is_empty()) else { return };
        // A file that cannot be read vouches for nobody.
        let tokens = self.dir.tokens().unwrap_or_default();
        let is_removed = |digest: &Digest| tokens.iter().all(|token| token.digest != *digest);
        for (_, agent) in present.extract_if(|digest, _| is_removed(digest)) {
            thread::spawn(move || agent.send_away(Ending::AtOnce));
        }
        for agent in present.values() {
            let mut lanes = agent.lanes.lock();
            let is_forgotten =
                |lane: &HttpSession| lane.idle().is_some_and(|idle| idle > LONGEST_IDLE);
            let forgotten = lanes.iter_mut().flat_map(|all| all.extract_if(|_, l| is_forgotten(l)));
            forgotten.for_each(|(_, lane)| lane.end_soon());
        }
    }
}

fn watch(agents: &Weak<Agents>) {
    while let Some(agents) = agents.upgrade() {
        agents.tidy();
        thread::sleep(GLANCE);
    }
}

impl Agent {
    /// The lane with this key, if it is open and its server is still trusted as it was.
    pub(super) fn find(&self, key: &Key) -> Result<Option<Arc<HttpSession>>> {
        let found = self.lanes.lock().as_ref().ok_or_else(leaving)?.get(key).cloned();
        if let (Some(lane), Some(name)) = (&found, &key.server)
            && self.gate.snapshot()?.servers.get(name) != lane.config.as_ref()
        {
            self.remove(key).inspect(|lane| lane.end_soon());
            return Ok(None);
        }
        Ok(found)
    }

    pub(super) fn find_or_open(&self, key: &Key) -> Result<Arc<HttpSession>> {
        if let Some(lane) = self.find(key)? {
            return Ok(lane);
        }
        let server = match &key.server {
            Some(name) => {
                let config = self.gate.snapshot()?.servers.get(name).cloned();
                let detail = format!(
                    "no trusted server with a `command` or a `url` is called {}. A provider is served \
                     at /mcp.",
                    quoted(name)
                );
                let config = config.filter(|config| !config.is_provider());
                Some((name.as_str(), config.ok_or(Reason::ServerUnknown.because(detail))?))
            }
            None => None,
        };
        let mut lanes = self.lanes.lock();
        let lanes = lanes.as_mut().ok_or_else(leaving)?;
        if let Some(lane) = lanes.get(key) {
            return Ok(lane.clone());
        }
        if lanes.len() >= MAX_LANES {
            let idle = lanes.iter().filter_map(|(key, lane)| Some((lane.idle()?, key)));
            let longest = idle.max_by_key(|(idle, _)| *idle).map(|(_, key)| key.clone());
            let full = format!("this token has {MAX_LANES} MCP sessions in use already.");
            let longest = longest.and_then(|key| lanes.remove(&key));
            longest.ok_or(Reason::TooManyCalls.because(full))?.end_soon();
        }
        let lane = HttpSession::open(self.gate.clone(), server, self.hold, key.session.is_none())?;
        lanes.insert(key.clone(), lane.clone());
        Ok(lane)
    }

    pub(super) fn remove(&self, key: &Key) -> Option<Arc<HttpSession>> {
        self.lanes.lock().as_mut()?.remove(key)
    }

    /// Its requests are withdrawn before its servers are waited for.
    fn send_away(&self, ending: Ending) {
        let lanes = self.lanes.lock().take().unwrap_or_default();
        side_by_side(lanes.values(), |lane| lane.hang_up(ending));
        self.gate.close();
        side_by_side(lanes.values(), |lane| lane.stop_servers());
    }
}

fn side_by_side<T: Send>(items: impl Iterator<Item = T>, work: impl Fn(T) + Sync) {
    let work = &work;
    thread::scope(|scope| items.for_each(|item| drop(scope.spawn(move || work(item)))));
}
