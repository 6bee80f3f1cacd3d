//! Announcing a run's requests, and keeping the page's ports from its agent. This is not in the `run`
//! crate because it needs `control`, on which that crate may not depend.

use std::path::Path;
use std::sync::Arc;

use countersign_consent::ids::SessionId;
use countersign_consent::{Reason, Result, ensure};
use countersign_control::Control;
use countersign_control::devices::Origin;
use countersign_run::{Console, Screen};
use countersign_surfaces::announce::{Announcer, NotifySettings, Terminal};

use crate::commands::page_port::{self, USUAL_PORT, USUAL_PROXY_PORT};

/// An agent that had one of the page's ports could imitate the page, and be given the passphrase. So
/// they are refused even while no page is being served.
pub(super) fn check_published(published: &[u16], page: Option<u16>, home: &Path) -> Result<()> {
    if published.is_empty() {
        return Ok(());
    }
    let devices = Control::open(home)?.devices.list()?;
    let paired = devices.iter().filter_map(|it| it.origin.parse::<Origin>().ok()?.local_port());
    let usual = [USUAL_PORT, USUAL_PROXY_PORT, page_port::usual()?];
    for port in paired.chain(usual).chain(page) {
        ensure!(
            !published.contains(&port),
            Reason::PortUnavailable,
            format!("port {port} is kept for Countersign's own page. Publish another one.")
        );
    }
    Ok(())
}

/// The person's terminal, on which the requests of the run's session are announced from now on.
pub(super) fn console(
    control: Control,
    notify: NotifySettings,
    session: Option<SessionId>,
) -> Result<Console> {
    let terminal = Arc::new(Terminal::default());
    if !notify.is_off() {
        Announcer::for_run(&control, notify, terminal.clone(), session).watch(Arc::new(control))?;
    }
    Ok(Console::Terminal(Box::new(Announcing(terminal))))
}

struct Announcing(Arc<Terminal>);

impl Screen for Announcing {
    fn take(&self) {
        self.0.take();
    }

    fn show(&self, output: &[u8]) {
        self.0.show(output);
    }

    fn give_back(&self) {
        self.0.give_back();
    }
}
