//! Serving one client on standard input and output, until it leaves or the host is told to stop.

use std::io::{self, BufReader, Stdin, Write};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::client::{Client, Service};
use crate::framing;

/// How long calls that are running get to finish once the client's input has ended.
const AFTER_INPUT_ENDS: Duration = Duration::from_secs(10);
const AFTER_SIGNAL: Duration = Duration::from_millis(200);
/// How long the input may go unread.
const MOMENT: Duration = Duration::from_millis(3);

pub(crate) fn client() -> Arc<Client> {
    Client::new(|mut message| {
        message.push('\n');
        // A client that has stopped reading will close its other pipe too.
        let _ = io::stdout().lock().write_all(message.as_bytes());
    })
}

pub(crate) fn serve(client: &Arc<Client>, service: Arc<dyn Service>) -> io::Result<()> {
    let (events, heard) = mpsc::channel();
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGTERM])?;
    let on_signal = events.clone();
    thread::Builder::new()
        .spawn(move || signals.forever().next().map(|_| on_signal.send(Event::Stop)))?;

    let input = Mutex::new(BufReader::with_capacity(1 << 16, io::stdin()));
    let (begun, watched) = Default::default();
    let client = client.clone();
    let readers = Arc::new(Readers { client, service, input, events, begun, watched });
    readers.add()?;
    readers.watch(&heard);
    readers.client.leave(AFTER_SIGNAL);
    readers.service.shut_down();
    Ok(())
}

enum Event {
    WorkBegan,
    Stop,
}

/// Waking a thread costs as much as clearing a call, so the thread that reads a request also works on it.
/// If that takes more than a moment, as when a person is asked, a new thread takes over the reading.
struct Readers {
    client: Arc<Client>,
    service: Arc<dyn Service>,
    /// Locked by the one thread that is reading.
    input: Mutex<BufReader<Stdin>>,
    events: mpsc::Sender<Event>,
    /// How often a reader has turned to work.
    begun: AtomicU64,
    /// Whether [`Readers::watch`] will look again without being told to. An idle host has no timer.
    watched: AtomicBool,
}

impl Readers {
    fn add(self: &Arc<Self>) -> io::Result<()> {
        let readers = self.clone();
        thread::Builder::new().spawn(move || readers.read()).map(drop)
    }

    /// Returns when another thread has taken over.
    fn read(&self) {
        while let Some(mut input) = self.input.try_lock() {
            let Ok(Some(frame)) = framing::next(&mut *input) else {
                self.client.leave(AFTER_INPUT_ENDS);
                return drop(self.events.send(Event::Stop));
            };
            // Requests that come in a bunch are worked on side by side.
            if !input.buffer().is_empty() {
                self.client.receive(frame, &self.service);
                continue;
            }
            let work = self.client.receive_work(frame, &self.service);
            drop(input);
            for work in work {
                self.begun.fetch_add(1, Ordering::SeqCst);
                if !self.watched.swap(true, Ordering::SeqCst) {
                    let _ = self.events.send(Event::WorkBegan);
                }
                work();
            }
        }
    }

    /// Keeps someone reading, until it is time to stop.
    fn watch(self: &Arc<Self>, events: &mpsc::Receiver<Event>) {
        while let Ok(Event::WorkBegan) = events.recv() {
            loop {
                let begun = self.begun.load(Ordering::SeqCst);
                if let Ok(Event::Stop) = events.recv_timeout(MOMENT) {
                    return;
                }
                if self.begun.load(Ordering::SeqCst) == begun {
                    // In this order, work that begins meanwhile is either seen here or announced.
                    self.watched.store(false, Ordering::SeqCst);
                    if self.input.is_locked() || self.add().is_ok() {
                        break;
                    }
                }
            }
        }
    }
}
