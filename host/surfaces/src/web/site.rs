//! What the server keeps in memory for one origin.

use std::sync::Arc;

use countersign_consent::Result;
use countersign_consent::ids::KeyId;
use countersign_consent::signed::Unsigned;
use countersign_consent::time::Seconds;
use countersign_control::activity::Activity;
use countersign_control::devices::Origin;
use countersign_control::readsets::ShownSet;
use countersign_control::{Control, Shown};
use parking_lot::Mutex;

use super::expiring_map::ExpiringMap;
use crate::terminal::say;

/// The state of one origin. Its tokens, challenges and handles are not valid on any other.
pub(super) struct Site {
    pub(super) control: Arc<Control>,
    pub(super) origin: Origin,
    pub(super) links: ExpiringMap<()>,
    pub(super) challenges: ExpiringMap<()>,
    pub(super) users: ExpiringMap<User>,
    pub(super) open_requests: ExpiringMap<Arc<OpenRequest>>,
    pub(super) reviews: ExpiringMap<Arc<ShownSet>>,
    pub(super) activity: Mutex<Activity>,
}

/// A signed-in person, who may view, deny and revoke. Approving still needs a signature.
#[derive(Clone)]
pub(super) enum User {
    ByLink,
    ByPasskey(KeyId),
}

/// A request that a page has opened for signing.
pub(super) struct OpenRequest {
    pub(super) shown: Shown,
    /// What a passkey has been asked to sign.
    pub(super) unsigned: Mutex<Option<Unsigned>>,
}

impl Site {
    pub(super) fn new(control: &Arc<Control>, origin: Origin) -> Arc<Self> {
        Arc::new(Self {
            control: control.clone(),
            origin,
            links: ExpiringMap::new(1, Seconds(600)),
            challenges: ExpiringMap::new(1024, Seconds(300)),
            users: ExpiringMap::new(64, Seconds(86_400)),
            open_requests: ExpiringMap::new(32, Seconds(3600)),
            reviews: ExpiringMap::new(32, Seconds(3600)),
            activity: Mutex::default(),
        })
    }

    pub(super) fn is_local(&self) -> bool {
        self.origin.local_port().is_some()
    }

    /// Prints a link that works once, in place of any earlier one.
    pub(super) fn print_link(&self) -> Result<()> {
        say(&format!("  {}/#token={}\n", self.origin, self.links.add(())?))
    }
}
