//! Gates for the person's own questions to plugins and providers. They open no session, and no agent's
//! call goes through them.

use std::path::Path;

use countersign_gate::explain::DEFAULT_ACTOR;
use countersign_gate::{Gate, Launch};

/// A gate that asks policy about this actor.
pub(crate) fn for_actor(home: &Path, actor: &str) -> Gate {
    let (home, actor) = (home.to_owned(), actor.to_owned());
    Gate::new(Launch { home, actor, token: None, agent_token: None })
}

/// A gate for questions in which the actor plays no part.
pub(crate) fn for_providers(home: &Path) -> Gate {
    for_actor(home, DEFAULT_ACTOR)
}
