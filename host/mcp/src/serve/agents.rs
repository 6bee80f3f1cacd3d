//! The agents that have authenticated with a token, and the MCP sessions of each.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use countersign_consent::ids::AgentTokenId;
use countersign_consent::text::quoted;
use countersign_consent::time::Seconds;
use countersign_consent::{Digest, Reason, Refusal, Result};
use countersign_disk::io_refusal;
use countersign_gate::{Gate, Launch};
use countersign_ledger::{Ledger, tokens};
use parking_lot::Mutex;

use super::session::{HttpSession, Shutdown};

/// How often to look for removed tokens, to end their calls and streams. New requests are always
/// checked against the current tokens.
const TOKEN_CHECK_INTERVAL: Duration = Duration::from_millis(200);
/// The most MCP sessions for one token. Each runs its own servers, and many clients never close
/// theirs.
const MAX_SESSIONS: usize = 16;
const IDLE_TIMEOUT: Duration = Duration::from_secs(3600);

pub(super) struct Agents {
    home: PathBuf,
    /// Used only to read the tokens. Each agent's gate opens its own.
    ledger: Arc<dyn Ledger>,
    hold: Option<Seconds>,
    /// The agents, by the digest of their token. The map is removed when the host shuts down.
    connected: Mutex<Option<HashMap<Digest, Arc<Agent>>>>,
}

pub(super) struct Agent {
    gate: Arc<Gate>,
    hold: Option<Seconds>,
    /// The open MCP sessions. The map is removed when the agent is disconnected.
    sessions: Mutex<Option<HashMap<SessionKey, Arc<HttpSession>>>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct SessionKey {
    /// The server in `/mcp/SERVER`. It is absent for `/mcp`, which serves all of them.
    pub(super) server: Option<String>,
    /// The `Mcp-Session-Id`. It is absent for the one session that stateless requests share.
    pub(super) session: Option<String>,
}

fn disconnected() -> Refusal {
    Reason::SessionClosed.because("the host is shutting down, or the token has been removed.")
}

impl Agents {
    pub(super) fn new(home: &Path, hold: Option<Seconds>) -> Result<Arc<Self>> {
        let connected = Mutex::new(Some(HashMap::new()));
        let ledger = countersign_ledger::open(home)?;
        let agents = Arc::new(Self { home: home.to_owned(), ledger, hold, connected });
        let weak = Arc::downgrade(&agents);
        let spawned = thread::Builder::new().spawn(move || expire_periodically(&weak));
        spawned.map(|_| agents).map_err(|error| io_refusal("cannot serve", &error))
    }

    pub(super) fn authenticate(&self, secret: &str) -> Result<Arc<Agent>> {
        let tokens::Token { actor, digest, .. } = tokens::find(self.ledger.tokens()?, secret)?;
        let mut connected = self.connected.lock();
        let agent =
            connected.as_mut().ok_or_else(disconnected)?.entry(digest).or_insert_with(|| {
                let agent_token = Some(AgentTokenId::of(&digest));
                let launch = Launch { home: self.home.clone(), actor, token: None, agent_token };
                let sessions = Mutex::new(Some(HashMap::new()));
                Arc::new(Agent { gate: Arc::new(Gate::new(launch)), hold: self.hold, sessions })
            });
        Ok(agent.clone())
    }

    pub(super) fn shut_down(&self) {
        let connected = self.connected.lock().take().unwrap_or_default();
        in_parallel(connected.values(), |agent| agent.disconnect(Shutdown::Graceful));
    }

    /// Disconnects the agents whose tokens were removed, and ends idle sessions.
    fn expire(&self) {
        let mut connected = self.connected.lock();
        let Some(connected) = connected.as_mut().filter(|connected| !connected.is_empty()) else {
            return;
        };
        // If the token file cannot be read, every agent is disconnected.
        let tokens = self.ledger.tokens().unwrap_or_default();
        let is_removed = |digest: &Digest| tokens.iter().all(|token| token.digest != *digest);
        for (_, agent) in connected.extract_if(|digest, _| is_removed(digest)) {
            thread::spawn(move || agent.disconnect(Shutdown::Immediate));
        }
        for agent in connected.values() {
            agent.end_idle_sessions();
        }
    }
}

fn expire_periodically(agents: &Weak<Agents>) {
    while let Some(agents) = agents.upgrade() {
        agents.expire();
        thread::sleep(TOKEN_CHECK_INTERVAL);
    }
}

impl Agent {
    /// The session with this key, if it is open and its server's trusted configuration is
    /// unchanged.
    pub(super) fn find(&self, key: &SessionKey) -> Result<Option<Arc<HttpSession>>> {
        let found = self.sessions.lock().as_ref().ok_or_else(disconnected)?.get(key).cloned();
        if let (Some(session), Some(name)) = (&found, &key.server)
            && self.gate.snapshot()?.servers.get(name) != session.config.as_ref()
        {
            self.remove(key).inspect(|session| session.end_in_background());
            return Ok(None);
        }
        Ok(found)
    }

    pub(super) fn find_or_open(&self, key: &SessionKey) -> Result<Arc<HttpSession>> {
        if let Some(session) = self.find(key)? {
            return Ok(session);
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
        let mut sessions = self.sessions.lock();
        let sessions = sessions.as_mut().ok_or_else(disconnected)?;
        if let Some(session) = sessions.get(key) {
            return Ok(session.clone());
        }
        if sessions.len() >= MAX_SESSIONS {
            evict_longest_idle(sessions)?;
        }
        let session =
            HttpSession::open(self.gate.clone(), server, self.hold, key.session.is_none())?;
        sessions.insert(key.clone(), session.clone());
        Ok(session)
    }

    pub(super) fn remove(&self, key: &SessionKey) -> Option<Arc<HttpSession>> {
        self.sessions.lock().as_mut()?.remove(key)
    }

    fn end_idle_sessions(&self) {
        let mut sessions = self.sessions.lock();
        let Some(sessions) = sessions.as_mut() else { return };
        let is_expired = |session: &HttpSession| session.idle() > Some(IDLE_TIMEOUT);
        for (_, session) in sessions.extract_if(|_, session| is_expired(session)) {
            session.end_in_background();
        }
    }

    /// Ends the agent's sessions. Its requests are withdrawn first, because stopping servers can be
    /// slow.
    fn disconnect(&self, shutdown: Shutdown) {
        let sessions = self.sessions.lock().take().unwrap_or_default();
        in_parallel(sessions.values(), |session| session.stop_calls(shutdown));
        self.gate.close();
        in_parallel(sessions.values(), |session| session.stop_servers());
    }
}

/// Makes room for a new session. It refuses if every session is in use.
fn evict_longest_idle(sessions: &mut HashMap<SessionKey, Arc<HttpSession>>) -> Result<()> {
    let idle = sessions.iter().filter_map(|(key, session)| Some((session.idle()?, key)));
    let longest = idle.max_by_key(|(idle, _)| *idle).map(|(_, key)| key.clone());
    let Some(session) = longest.and_then(|key| sessions.remove(&key)) else {
        let detail = format!("this token has {MAX_SESSIONS} MCP sessions in use already.");
        return Err(Reason::TooManyCalls.because(detail));
    };
    session.end_in_background();
    Ok(())
}

fn in_parallel<T: Send>(items: impl Iterator<Item = T>, work: impl Fn(T) + Sync) {
    let work = &work;
    thread::scope(|scope| items.for_each(|item| drop(scope.spawn(move || work(item)))));
}
