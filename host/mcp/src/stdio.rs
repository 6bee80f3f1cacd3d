//! Serving one client on standard input and output, or on a pair of streams that stand in for them,
//! until it leaves or the host is told to stop.

use std::io::{self, BufReader, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, LazyLock, mpsc};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::client::{Client, Service};
use crate::framing;
use crate::pipe_writer::PipeWriter;

/// How long calls that are running get to finish once the client's input has ended.
const AFTER_INPUT_ENDS: Duration = Duration::from_secs(10);
const AFTER_SIGNAL: Duration = Duration::from_millis(200);
/// How long the input may go unread before another reader thread is started.
const MAX_UNREAD: Duration = Duration::from_millis(3);

/// The process's standard output. It is absent if the descriptor cannot be duplicated.
static STDOUT: LazyLock<Option<Arc<PipeWriter>>> = LazyLock::new(|| {
    let stdout = io::stdout().as_fd().try_clone_to_owned().ok()?;
    Some(PipeWriter::new(stdout, || ()))
});

/// The way to and from a client that is not on this process's standard input and output.
pub struct Streams {
    pub input: Box<dyn Read + Send>,
    /// The writing end of a pipe.
    pub output: OwnedFd,
}

impl Streams {
    /// Serves until the input ends. It then stops the servers and closes the output, but does not end
    /// the session.
    pub(crate) fn serve(
        self,
        start: impl FnOnce(&Arc<Client>) -> io::Result<Arc<dyn Service>>,
    ) -> io::Result<()> {
        let output = PipeWriter::new(self.output, || ());
        let client = client_on(Some(output.clone()));
        let served = start(&client).and_then(|service| {
            let (events, received) = mpsc::channel();
            let pool = ReaderPool::new(&client, service, self.input, Some(output.clone()), events);
            pool.run(&received)?;
            pool.service.stop_servers();
            Ok(())
        });
        output.close();
        served
    }
}

/// The client on standard output.
pub(crate) fn client() -> Arc<Client> {
    client_on(STDOUT.clone())
}

fn client_on(output: Option<Arc<PipeWriter>>) -> Arc<Client> {
    Client::new(move |message| {
        if let Some(output) = &output {
            // A client that closed this pipe will close its other one too, which ends the host.
            let _ = output.send(message);
        }
    })
}

pub(crate) fn serve(client: &Arc<Client>, service: Arc<dyn Service>) -> io::Result<()> {
    let (events, received) = mpsc::channel();
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGTERM])?;
    let on_signal = events.clone();
    thread::Builder::new()
        .spawn(move || signals.forever().next().map(|_| on_signal.send(Event::Stop)))?;

    let pool = ReaderPool::new(client, service, Box::new(io::stdin()), STDOUT.clone(), events);
    pool.run(&received)?;
    pool.service.shut_down();
    Ok(())
}

enum Event {
    JobStarted,
    Stop,
}

/// The threads that read the client's input. Waking another thread costs as much as checking a
/// call, so the thread that reads a request also handles it. If that takes longer than
/// [`MAX_UNREAD`], for example because a person is asked, a new thread takes over the reading.
struct ReaderPool {
    client: Arc<Client>,
    service: Arc<dyn Service>,
    /// Locked by the one thread that is reading.
    input: Mutex<BufReader<Box<dyn Read + Send>>>,
    output: Option<Arc<PipeWriter>>,
    events: mpsc::Sender<Event>,
    /// How many jobs the readers have started. It stops rising while a reader is busy with one.
    jobs_started: AtomicU64,
    /// Whether [`ReaderPool::watch`] is polling. It stops while the host is idle, and must then be
    /// woken.
    is_watched: AtomicBool,
}

impl ReaderPool {
    fn new(
        client: &Arc<Client>,
        service: Arc<dyn Service>,
        input: Box<dyn Read + Send>,
        output: Option<Arc<PipeWriter>>,
        events: mpsc::Sender<Event>,
    ) -> Arc<Self> {
        let input = Mutex::new(BufReader::with_capacity(1 << 16, input));
        let (jobs_started, is_watched) = Default::default();
        let client = client.clone();
        Arc::new(Self { client, service, input, output, events, jobs_started, is_watched })
    }

    /// Serves the client, and returns when the input has ended or the host is told to stop.
    fn run(self: &Arc<Self>, events: &mpsc::Receiver<Event>) -> io::Result<()> {
        self.spawn_reader()?;
        self.watch(events);
        self.finish(AFTER_SIGNAL);
        Ok(())
    }

    /// Lets running calls finish, and then lets the client read their answers. Each gets this long.
    fn finish(&self, timeout: Duration) {
        self.client.leave(timeout);
        if let Some(output) = &self.output {
            output.flush(timeout);
        }
    }

    fn spawn_reader(self: &Arc<Self>) -> io::Result<()> {
        let pool = self.clone();
        thread::Builder::new().spawn(move || pool.read()).map(drop)
    }

    /// Reads and handles requests, until the input ends or another thread takes over the reading.
    fn read(&self) {
        while let Some(mut input) = self.input.try_lock() {
            let Ok(Some(frame)) = framing::next(&mut *input) else {
                self.finish(AFTER_INPUT_ENDS);
                return drop(self.events.send(Event::Stop));
            };
            // More requests are already buffered, so handle this one on its own thread and read on.
            if !input.buffer().is_empty() {
                self.client.receive(frame, &self.service);
                continue;
            }
            let work = self.client.receive_work(frame, &self.service);
            drop(input);
            for job in work {
                self.jobs_started.fetch_add(1, Ordering::SeqCst);
                if !self.is_watched.swap(true, Ordering::SeqCst) {
                    let _ = self.events.send(Event::JobStarted);
                }
                job();
            }
        }
    }

    /// Starts a new reader whenever the input goes unread for too long. Returns when the host must
    /// stop.
    fn watch(self: &Arc<Self>, events: &mpsc::Receiver<Event>) {
        while let Ok(Event::JobStarted) = events.recv() {
            loop {
                let jobs_started = self.jobs_started.load(Ordering::SeqCst);
                if let Ok(Event::Stop) = events.recv_timeout(MAX_UNREAD) {
                    return;
                }
                if self.jobs_started.load(Ordering::SeqCst) == jobs_started {
                    // Clear the flag first. A job that starts now is then either noticed by the
                    // check below, or sends a new event.
                    self.is_watched.store(false, Ordering::SeqCst);
                    if self.input.is_locked() || self.spawn_reader().is_ok() {
                        break;
                    }
                }
            }
        }
    }
}
