//! The client by which a run or `web` gets sign-in links from the page's server. If that server ends, the
//! client finds or starts another.

use std::io::{BufRead, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use countersign_consent::{Refusal, Result};
use parking_lot::Mutex;

use super::error::failed;
use super::sharing::Connection;

/// A server that keeps ending is started no more often than this.
const RESTART_EVERY: Duration = Duration::from_secs(1);

/// The events stop after a failure, or once the client has left.
pub(super) enum Event {
    Connected { port: u16, is_served_here: bool },
    Link { link: String, port: u16 },
    Failed(Refusal),
}

#[derive(Default)]
pub(super) struct PageClient(Mutex<State>);

#[derive(Default)]
struct State {
    stream: Option<UnixStream>,
    /// If the server goes before it has answered, the next one is asked.
    awaits_link: bool,
    is_leaving: bool,
}

impl PageClient {
    pub(super) fn start(
        connect: impl Fn() -> Result<Connection> + Send + 'static,
    ) -> Result<(Arc<Self>, Receiver<Event>)> {
        let (client, (sender, events)) = (Arc::new(Self::default()), mpsc::channel());
        let shared = client.clone();
        let keep = move || {
            loop {
                let began = Instant::now();
                if let Err(refusal) = connect().and_then(|it| shared.follow(it, &sender)) {
                    return drop(sender.send(Event::Failed(refusal)));
                }
                if shared.0.lock().is_leaving {
                    return;
                }
                thread::sleep(RESTART_EVERY.saturating_sub(began.elapsed()));
            }
        };
        thread::Builder::new().spawn(keep).map_err(failed)?;
        Ok((client, events))
    }

    /// Asks the server for a sign-in link, which arrives later as [`Event::Link`].
    pub(super) fn ask_for_link(&self) {
        let mut state = self.0.lock();
        state.awaits_link = true;
        let _ = state.stream.as_ref().map(|mut stream| writeln!(stream));
    }

    pub(super) fn leave(&self) {
        let mut state = self.0.lock();
        state.is_leaving = true;
        let _ = state.stream.as_ref().map(|stream| stream.shutdown(Shutdown::Write));
    }

    /// Passes on the server's links as events, until the connection ends.
    fn follow(&self, connection: Connection, events: &Sender<Event>) -> Result<()> {
        let Connection { stream, port, is_served_here, child, .. } = connection;
        let (writer, mut state) = (stream.get_ref().try_clone().map_err(failed)?, self.0.lock());
        if state.is_leaving {
            let _ = writer.shutdown(Shutdown::Write);
        } else if state.awaits_link {
            let _ = writeln!(&writer);
        }
        state.stream = Some(writer);
        drop(state);

        let _ = events.send(Event::Connected { port, is_served_here });
        for link in stream.lines().map_while(|line| line.ok()) {
            if link.is_empty() {
                // The server goes on for its other users.
                return Ok(());
            }
            self.0.lock().awaits_link = false;
            let _ = events.send(Event::Link { link, port });
        }
        let _ = child.map(|mut child| child.wait());
        Ok(())
    }
}
