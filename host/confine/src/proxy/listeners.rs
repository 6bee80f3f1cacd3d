//! Listeners that pass bytes straight on: from a port inside to the person's service of the same
//! number, and from a published port to the server inside.

use std::sync::Arc;

use countersign_consent::Result;
use countersign_consent::site::Site;
use tokio::net::TcpStream;

use super::destination::{Destination, localhost};
use super::outer_proxy::Traffic;
use super::ports::{PORT, PublishedPorts, is_published};
use super::route::{Link, Router, duplicate};
use super::tasks::Slot;
use super::tunnel::{self, End};

/// Fails if a program in the sandbox has the port, or may not have it.
pub(super) fn listen_for(router: &Arc<Router>, site: &Site) -> Result<()> {
    let Some(destination) = Destination::of_local_service(site) else { return Ok(()) };
    if destination.port == PORT || is_published(destination.port) {
        return Ok(());
    }
    for address in destination.known_addresses() {
        if router.listens_at(&address) {
            continue;
        }
        let listener = match router.listen_inside(address) {
            Ok(listener) => listener,
            // Some machines have no IPv6.
            Err(_) if address.is_ipv6() => continue,
            Err(refusal) => return Err(refusal),
        };
        let (shared, destination) = (router.clone(), destination.clone());
        router.tasks.accept(listener, None, move |stream, slot| {
            carry_out(shared.clone(), destination.clone(), stream, slot)
        })?;
    }
    Ok(())
}

/// Gives a loopback site its listener when its first connection has been admitted.
pub(super) async fn listen_if_wanted(router: &Arc<Router>, site: &Site, link: &Link) {
    if site.is_loopback() && link.permit.as_ref().is_some_and(|permit| permit.wants_listener) {
        let (shared, site) = (router.clone(), site.clone());
        // Without the listener, the site can still be reached through the proxy.
        let _ = router.tasks.blocking(move || listen_for(&shared, &site)).await;
    }
}

/// The protocol is unknown, so a connection that is blocked is closed with no explanation.
async fn carry_out(router: Arc<Router>, destination: Destination, client: TcpStream, slot: Slot) {
    let Ok(watched) = duplicate(&client) else { return };
    let Ok(link) = router.open_outside(&destination, Traffic::Tunnel, &watched).await else {
        return;
    };
    router.spawn_under(link.permit, async move {
        tunnel::carry(client.into(), link.server).await;
        drop(slot);
    });
}

pub(super) fn publish(router: &Arc<Router>, published: PublishedPorts) -> Result<()> {
    for (port, listener) in published.0 {
        let shared = router.clone();
        router.tasks.accept(listener, None, move |stream, slot| {
            carry_in(shared.clone(), port, stream, slot)
        })?;
    }
    Ok(())
}

async fn carry_in(router: Arc<Router>, port: u16, person: TcpStream, _slot: Slot) {
    if let Ok(Some(server)) = router.connect_inside(localhost(port)).await {
        tunnel::carry(End::from(person), End::from(server)).await;
    }
}
