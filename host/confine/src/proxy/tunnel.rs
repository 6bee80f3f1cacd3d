//! Carrying bytes both ways between two sockets, until both have finished.

use std::io;

use countersign_consent::Result;
use countersign_consent::site::Site;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use rustix::net::{Shutdown, shutdown};
use tokio::net::TcpStream;

use super::{server_name, splice};

/// One side of a tunnel.
pub(super) struct End {
    pub(super) stream: TcpStream,
    /// What was read from it along with the HTTP that came before the tunnel.
    already_read: Vec<u8>,
}

impl From<TcpStream> for End {
    fn from(stream: TcpStream) -> Self {
        Self { stream, already_read: Vec::new() }
    }
}

impl End {
    /// Takes the socket back from hyper, once that has finished with it.
    pub(super) async fn upgraded(upgrade: OnUpgrade) -> io::Result<Self> {
        let upgraded = upgrade.await.map_err(io::Error::other)?;
        let parts = upgraded.downcast::<TokioIo<TcpStream>>();
        let parts = parts.map_err(|_| io::Error::other("the connection is not TCP"))?;
        Ok(Self { stream: parts.io.into_inner(), already_read: parts.read_buf.to_vec() })
    }
}

pub(super) async fn carry(client: End, server: End) {
    tokio::join!(
        one_way(&client.already_read, &client.stream, &server.stream),
        one_way(&server.already_read, &server.stream, &client.stream),
    );
}

/// The same, unless the client starts TLS with another site. The server's bytes are not held up
/// meanwhile, since in many protocols it speaks first.
pub(super) async fn carry_to(site: &Site, client: End, server: End) -> Result<()> {
    let End { stream: client, already_read } = client;
    let outward = async {
        let start = server_name::check(site, &client, already_read).await?;
        one_way(&start, &client, &server.stream).await;
        Ok(())
    };
    let inward = async {
        one_way(&server.already_read, &server.stream, &client).await;
        Ok(())
    };
    tokio::try_join!(outward, inward).map(drop)
}

/// However this direction ends, the other one goes on, and delivers what it still has.
async fn one_way(first: &[u8], from: &TcpStream, to: &TcpStream) {
    if splice::write_all(to, first).await.is_ok() {
        let _ = splice::copy(from, to).await;
    }
    let _ = shutdown(to, Shutdown::Write);
}
