//! What the gate has to know of a run's sandbox.

use countersign_consent::Result;
use countersign_consent::effect::Effect;
use countersign_consent::site::Site;

pub trait Confinement: Send + Sync {
    /// The real path of the run's project. Servers start there, and its manifest governs every call.
    fn project(&self) -> &str;

    /// Refuses an effect on a path that the sandbox hides, or a write to one that it protects, so that
    /// nobody is asked about a call that would fail anyway.
    fn check(&self, effect: &Effect) -> Result<()>;

    /// Whether the agent's client reaches its model, or signs in, at this site.
    fn is_model_service(&self, site: &Site) -> bool;

    /// What to add for an agent whose call is left waiting: nothing, or a space and a sentence.
    fn where_to_decide(&self) -> String;
}
