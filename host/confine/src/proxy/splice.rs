//! Moving bytes from one socket to another.
//!
//! They go through a pipe with `splice`, so the kernel copies nothing. A pipe is borrowed only while it
//! holds data, because pipes count against the person's limits on open files and on pipe memory.

use std::io;
use std::os::fd::OwnedFd;

use parking_lot::Mutex;
use rustix::buffer::spare_capacity;
use rustix::net::{SendFlags, send};
use rustix::pipe::{PipeFlags, SpliceFlags, fcntl_setpipe_size, pipe_with, splice};
use tokio::io::Interest;
use tokio::net::TcpStream;
use tokio::sync::{Semaphore, SemaphorePermit};

const PIPE_BYTES: usize = 1 << 20;
/// The size of the buffer that is used when every pipe is busy.
const BUFFER_BYTES: usize = 1 << 16;

static PIPES_LEFT: Semaphore = Semaphore::const_new(8);
static EMPTY_PIPES: Mutex<Vec<Pipe>> = Mutex::new(Vec::new());

/// One that is dropped, perhaps with bytes in it, is closed and never used again.
struct Pipe {
    reader: OwnedFd,
    writer: OwnedFd,
    _counted: SemaphorePermit<'static>,
}

/// Bytes that have been read and not yet sent.
enum Chunk {
    InPipe(Pipe, usize),
    InMemory(Vec<u8>),
}

/// Returns when `from` has no more to send, or either socket has failed.
pub(super) async fn copy(from: &TcpStream, to: &TcpStream) -> io::Result<()> {
    loop {
        let chunk = tokio::select! {
            biased;
            chunk = from.async_io(Interest::READABLE, || read_chunk(from)) => chunk?,
            _ = to.ready(Interest::ERROR) => return Err(io::ErrorKind::BrokenPipe.into()),
        };
        match chunk {
            Some(Chunk::InPipe(pipe, length)) => pipe.drain(length, to).await?,
            Some(Chunk::InMemory(bytes)) => write_all(to, &bytes).await?,
            None => return Ok(()),
        }
    }
}

/// Returns no chunk at the end of the stream.
fn read_chunk(from: &TcpStream) -> io::Result<Option<Chunk>> {
    let Some(pipe) = Pipe::take() else {
        let bytes = read_now(from)?;
        return Ok((!bytes.is_empty()).then_some(Chunk::InMemory(bytes)));
    };
    let moved = splice(from, None, &pipe.writer, None, PIPE_BYTES, SpliceFlags::NONBLOCK);
    if let Ok(length @ 1..) = moved {
        return Ok(Some(Chunk::InPipe(pipe, length)));
    }
    EMPTY_PIPES.lock().push(pipe);
    moved?;
    Ok(None)
}

/// Returns nothing at the end of the stream.
pub(super) async fn read(from: &TcpStream) -> io::Result<Vec<u8>> {
    from.async_io(Interest::READABLE, || read_now(from)).await
}

fn read_now(from: &TcpStream) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(BUFFER_BYTES);
    rustix::io::read(from, spare_capacity(&mut bytes))?;
    Ok(bytes)
}

pub(super) async fn write_all(to: &TcpStream, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        let sending = || Ok(send(to, bytes, SendFlags::NOSIGNAL)?);
        let sent = to.async_io(Interest::WRITABLE, sending).await?;
        bytes = &bytes[sent..];
    }
    Ok(())
}

impl Pipe {
    fn take() -> Option<Self> {
        if let Some(pipe) = EMPTY_PIPES.lock().pop() {
            return Some(pipe);
        }
        let counted = PIPES_LEFT.try_acquire().ok()?;
        let (reader, writer) = pipe_with(PipeFlags::CLOEXEC | PipeFlags::NONBLOCK).ok()?;
        // A pipe of the default size works too, more slowly.
        let _ = fcntl_setpipe_size(&writer, PIPE_BYTES);
        Some(Self { reader, writer, _counted: counted })
    }

    async fn drain(self, mut length: usize, to: &TcpStream) -> io::Result<()> {
        while length > 0 {
            let sending =
                || Ok(splice(&self.reader, None, to, None, length, SpliceFlags::NONBLOCK)?);
            let sent = to.async_io(Interest::WRITABLE, sending).await?;
            length -= sent;
        }
        EMPTY_PIPES.lock().push(self);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpListener;

    use super::*;

    async fn pair() -> (TcpStream, TcpStream) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let near = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        (near, listener.accept().await.unwrap().0)
    }

    #[tokio::test]
    async fn bytes_arrive_whole_while_every_pipe_is_busy() {
        let _busy: Vec<_> = std::iter::from_fn(Pipe::take).collect();
        let ((mut sender, from), (to, mut receiver)) = (pair().await, pair().await);
        let sent: Vec<u8> = (0..10 * BUFFER_BYTES).map(|n| (n % 251) as u8).collect();
        let mut received = vec![0; sent.len()];
        let sending = async { sender.write_all(&sent).await.and(sender.shutdown().await) };
        tokio::try_join!(sending, copy(&from, &to), receiver.read_exact(&mut received)).unwrap();
        assert!(received == sent);
    }
}
