//! Serving one client on standard input and output, until it leaves or the host is told to stop.

use std::io::{self, BufReader, Write};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::client::{Client, Service};
use crate::framing;

/// How long calls that are running get to finish once the client's input has ended.
const AFTER_INPUT_ENDS: Duration = Duration::from_secs(10);
const AFTER_SIGNAL: Duration = Duration::from_millis(200);

pub(crate) fn client() -> Arc<Client> {
    Client::new(|mut message| {
        message.push('\n');
        // A client that has stopped reading will close its other pipe too.
        let _ = io::stdout().lock().write_all(message.as_bytes());
    })
}

pub(crate) fn serve(client: &Arc<Client>, service: Arc<dyn Service>) -> io::Result<()> {
    let (stop, stopped) = mpsc::channel();
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGTERM])?;
    let on_signal = stop.clone();
    thread::Builder::new().spawn(move || signals.forever().next().map(|_| on_signal.send(())))?;

    let (reader, target) = (client.clone(), service.clone());
    thread::Builder::new().spawn(move || {
        let mut input = BufReader::with_capacity(1 << 16, io::stdin());
        while let Ok(Some(frame)) = framing::next(&mut input) {
            reader.receive(frame, &target);
        }
        reader.leave(AFTER_INPUT_ENDS);
        stop.send(())
    })?;

    let _ = stopped.recv();
    client.leave(AFTER_SIGNAL);
    service.shut_down();
    Ok(())
}
