//! What the server keeps in memory for one origin.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use countersign_consent::ids::KeyId;
use countersign_consent::signed::{Channel, Unsigned};
use countersign_consent::time::Seconds;
use countersign_consent::{Reason, Result, ensure};
use countersign_control::activity::Activity;
use countersign_control::devices::Origin;
use countersign_control::readsets::ShownSet;
use countersign_control::{Control, Passphrase, Shown, Signer};
use parking_lot::{Mutex, RwLock, RwLockReadGuard, RwLockWriteGuard};
use zeroize::Zeroizing;

use super::expiring_map::{ExpiringMap, random_token};
use crate::terminal::MAX_PASSPHRASE_BYTES;

/// How long the answer to a finished signing gets to reach the page before the process ends.
const TIME_TO_ANSWER: Duration = Duration::from_millis(250);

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
    instance: Mutex<Option<String>>,
    /// Each [`Unlocked`] shares it.
    signing: RwLock<()>,
}

/// The person's key. A run's page does not end until this is dropped, so that no restore or batch is
/// left half done.
pub(super) struct Unlocked<'a> {
    signer: Signer,
    _signing: RwLockReadGuard<'a, ()>,
}

impl Deref for Unlocked<'_> {
    type Target = Signer;

    fn deref(&self) -> &Signer {
        &self.signer
    }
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
            links: ExpiringMap::new(64, Seconds(600)),
            challenges: ExpiringMap::new(1024, Seconds(300)),
            users: ExpiringMap::new(64, Seconds(86_400)),
            open_requests: ExpiringMap::new(32, Seconds(3600)),
            reviews: ExpiringMap::new(32, Seconds(3600)),
            activity: Mutex::default(),
            instance: Mutex::default(),
            signing: RwLock::default(),
        })
    }

    /// Unseals the person's key with a passphrase that was typed into the page.
    pub(super) fn unlock(&self, passphrase: String) -> Result<Unlocked<'_>> {
        let typed = Zeroizing::new(passphrase);
        let fits = (1..=MAX_PASSPHRASE_BYTES).contains(&typed.len());
        ensure!(fits, Reason::PassphraseUnfit, "a passphrase has 1 to 1,024 bytes.");
        let _signing = self.signing.read();
        let signer = self.control.key.unlock(Channel::Web, &Passphrase::new(&typed))?;
        Ok(Unlocked { signer, _signing })
    }

    /// Waits for whatever is being done with the key. Nothing more begins until the result is dropped.
    pub(super) fn finish_signing(&self) -> RwLockWriteGuard<'_, ()> {
        self.signing.try_write().unwrap_or_else(|| {
            let finished = self.signing.write();
            std::thread::sleep(TIME_TO_ANSWER);
            finished
        })
    }

    /// A secret by which a signed-in page tells this server from a later program on the same port.
    pub(super) fn instance(&self) -> Result<String> {
        let mut instance = self.instance.lock();
        let secret = instance.take().map_or_else(random_token, Ok)?;
        Ok(instance.insert(secret).clone())
    }

    pub(super) fn is_local(&self) -> bool {
        self.origin.local_port().is_some()
    }
}
