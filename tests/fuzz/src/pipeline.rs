//! The part of the gate's `describe` step that follows the links in what plugins have declared.

use countersign_consent::Result;
use countersign_consent::effect::Effect;
use countersign_disk::paths::PathContext;

use crate::classify::Declared;

#[path = "../../../host/gate/src/pipeline/paths.rs"]
#[allow(dead_code)]
mod paths;

mod target {
    #[derive(Clone, Copy, PartialEq, Eq)]
    #[allow(dead_code)]
    pub enum Runner {
        Server,
        Provider,
        Client,
    }
}

/// The effects of a call to a server.
pub(crate) fn effects(declared: &[Declared], context: &PathContext) -> Result<Vec<Effect>> {
    let resolved = paths::resolve(declared, target::Runner::Server, context)?;
    let all = resolved.declared.into_iter().chain(resolved.implied);
    Ok(all.map(|described| described.effect).collect())
}
