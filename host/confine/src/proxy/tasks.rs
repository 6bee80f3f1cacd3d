//! The tasks of one proxy, and the runtime and the limit on connections that all proxies share.

use std::io;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use countersign_consent::{Reason, Refusal, Result};
use parking_lot::{Condvar, Mutex};
use rustix::net::sockopt::set_tcp_congestion;
use rustix::process::{Resource, getrlimit};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::dial::tuned;

const MAX_CONNECTIONS: u64 = 1024;
const FILES_PER_CONNECTION: u64 = 3;
/// The rest of the host needs these to go on covering files and reading the ledger.
const RESERVED_FILES: u64 = 256;
const BRIEF_PAUSE: Duration = Duration::from_millis(50);
/// Sockets close at once. Only a decision that is stuck, on a locked ledger for example, takes longer.
const STOP_TIMEOUT: Duration = Duration::from_secs(2);

static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
    Builder::new_multi_thread().worker_threads(2).thread_name("proxy").enable_all().build()
});

static SLOTS: LazyLock<Semaphore> = LazyLock::new(|| {
    let files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    let affordable = files.saturating_sub(RESERVED_FILES) / FILES_PER_CONNECTION;
    Semaphore::new(affordable.clamp(16, MAX_CONNECTIONS) as usize)
});

/// One connection's share of the limit.
pub(super) type Slot = Arc<SemaphorePermit<'static>>;

#[derive(Clone)]
pub(super) struct Tasks {
    runtime: &'static Runtime,
    stopped: CancellationToken,
    running: Arc<Running>,
}

#[derive(Default)]
struct Running {
    count: Mutex<usize>,
    none_left: Condvar,
}

/// Counts as a running task until it is dropped.
struct Counted(Arc<Running>);

impl Tasks {
    pub(super) fn new() -> Result<Self> {
        let runtime = RUNTIME.as_ref().map_err(failed)?;
        Ok(Self { runtime, stopped: CancellationToken::new(), running: Arc::default() })
    }

    /// Runs a task until it ends or the proxy stops.
    pub(super) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        let (counted, stopped) = (self.counted(), self.stopped.clone());
        self.runtime.spawn(async move {
            stopped.run_until_cancelled(task).await;
            drop(counted);
        });
    }

    /// Runs work that may block, on a thread of its own. It goes on even if nobody waits for it.
    pub(super) async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let counted = self.counted();
        let counted_work = move || {
            let _counted = counted;
            work()
        };
        self.runtime.spawn_blocking(counted_work).await.map_err(failed)
    }

    /// Serves each connection in a task of its own. One that is past the limit is sent `overloaded`,
    /// if that is given, and closed.
    pub(super) fn accept<F: Future<Output = ()> + Send + 'static>(
        &self,
        listener: std::net::TcpListener,
        overloaded: Option<String>,
        serve: impl Fn(TcpStream, Slot) -> F + Send + 'static,
    ) -> Result<()> {
        listener.set_nonblocking(true).map_err(failed)?;
        // Every listener is on loopback, where the pacing of an algorithm such as BBR only costs time.
        let _ = set_tcp_congestion(&listener, "reno");
        let _context = self.runtime.enter();
        let listener = TcpListener::from_std(listener).map_err(failed)?;
        let tasks = self.clone();
        self.spawn(async move {
            loop {
                let Ok(stream) = listener.accept().await.and_then(|(stream, _)| tuned(stream))
                else {
                    sleep(BRIEF_PAUSE).await;
                    continue;
                };
                if let Ok(slot) = SLOTS.try_acquire() {
                    tasks.spawn(serve(stream, Arc::new(slot)));
                } else if let Some(answer) = &overloaded {
                    let _ = timeout(BRIEF_PAUSE, turn_away(stream, answer)).await;
                }
            }
        });
        Ok(())
    }

    /// Cancels every task, and waits for them to end.
    pub(super) fn stop(&self) {
        self.stopped.cancel();
        let Running { count, none_left } = &*self.running;
        none_left.wait_while_for(&mut count.lock(), |count| *count > 0, STOP_TIMEOUT);
    }

    fn counted(&self) -> Counted {
        *self.running.count.lock() += 1;
        Counted(self.running.clone())
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        let mut count = self.0.count.lock();
        *count -= 1;
        if *count == 0 {
            self.0.none_left.notify_all();
        }
    }
}

/// Closing a socket with its request unread would reset it, and the answer could be lost.
async fn turn_away(mut stream: TcpStream, answer: &str) -> io::Result<u64> {
    stream.write_all(answer.as_bytes()).await?;
    stream.shutdown().await?;
    tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
}

pub(super) fn failed(why: impl std::fmt::Display) -> Refusal {
    Reason::SandboxFailed.because(format!("the proxy failed: {why}"))
}
