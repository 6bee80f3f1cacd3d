//! Writes lines to a pipe without waiting for the other end to read them.
//!
//! The calling thread writes as much as the pipe has room for, which is usually the whole line. The
//! rest is queued, and a background thread writes it as room appears.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use countersign_consent::Json;
use parking_lot::{Condvar, Mutex};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::send_queue::SendQueue;

/// A write of up to `PIPE_BUF` bytes does not block once `poll` reports room. This is used in place
/// of non-blocking mode, which would also affect other processes that share an inherited stdout.
const PIPE_BUF: usize = if cfg!(target_os = "linux") { 4096 } else { 512 };

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum SendError {
    Closed,
    QueueFull,
}

pub(crate) struct PipeWriter {
    state: Mutex<State>,
    /// Notified when queued data has been written, or the pipe has closed.
    progress: Condvar,
    /// Called on the background thread if the other end closes while data is queued.
    on_broken: Box<dyn Fn() + Send + Sync>,
}

#[derive(Default)]
struct State {
    /// Absent once the pipe is closed or broken.
    pipe: Option<Arc<File>>,
    /// The line that is being written, and how many of its bytes have been.
    current: Vec<u8>,
    written: usize,
    /// Lines of which nothing has been written yet.
    queue: SendQueue<Vec<u8>>,
    has_background_thread: bool,
}

impl PipeWriter {
    pub(crate) fn new(pipe: OwnedFd, on_broken: impl Fn() + Send + Sync + 'static) -> Arc<Self> {
        let state = Mutex::new(State { pipe: Some(Arc::new(pipe.into())), ..State::default() });
        Arc::new(Self { state, progress: Condvar::new(), on_broken: Box::new(on_broken) })
    }

    /// Writes or queues a line, and never waits. Pass a request's id to be able to withdraw it.
    pub(crate) fn try_send(
        self: &Arc<Self>,
        line: String,
        request: Option<&Json>,
    ) -> Result<(), SendError> {
        let mut state = self.state.lock();
        if state.queue.is_full() {
            return Err(SendError::QueueFull);
        }
        self.enqueue(&mut state, line, request)
    }

    /// Writes or queues a line that must not be dropped. It waits only while the queue is full.
    pub(crate) fn send(self: &Arc<Self>, line: String) -> Result<(), SendError> {
        let mut state = self.state.lock();
        self.progress.wait_while(&mut state, |state| state.pipe.is_some() && state.queue.is_full());
        self.enqueue(&mut state, line, None)
    }

    /// Takes a request back if none of it has been written. Returns whether it did.
    pub(crate) fn withdraw(&self, request: &Json) -> bool {
        self.state.lock().queue.withdraw(request)
    }

    /// Whether the other end has read everything. Where the system does not say, it is taken to have.
    pub(crate) fn is_drained(&self) -> bool {
        let state = self.state.lock();
        let unread = state.pipe.as_ref().and_then(|pipe| rustix::io::ioctl_fionread(pipe).ok());
        !state.has_work() && unread.unwrap_or(0) == 0
    }

    /// Waits until everything has been written, or the timeout has passed.
    pub(crate) fn flush(&self, timeout: Duration) {
        self.progress.wait_while_for(&mut self.state.lock(), |state| state.has_work(), timeout);
    }

    /// Closes the pipe. Queued requests are never written, and can still be withdrawn.
    pub(crate) fn close(&self) {
        self.state.lock().pipe = None;
        self.progress.notify_all();
    }

    fn enqueue(
        self: &Arc<Self>,
        state: &mut State,
        line: String,
        request: Option<&Json>,
    ) -> Result<(), SendError> {
        if state.pipe.is_none() {
            return Err(SendError::Closed);
        }
        let mut line = line.into_bytes();
        line.push(b'\n');
        let bytes = line.len();
        state.queue.push(line, bytes, request);
        if !state.has_background_thread && self.start_writing(state).is_err() {
            state.pipe = None;
            return Err(SendError::Closed);
        }
        Ok(())
    }

    fn start_writing(self: &Arc<Self>, state: &mut State) -> io::Result<()> {
        state.write_what_fits()?;
        if state.has_work() {
            let writer = self.clone();
            thread::Builder::new().spawn(move || writer.write_in_background())?;
            state.has_background_thread = true;
        }
        Ok(())
    }

    fn write_in_background(&self) {
        while let Some(pipe) = self.pipe_if_work_remains() {
            has_room(&pipe, None);
            let written = self.state.lock().write_what_fits();
            self.progress.notify_all();
            if written.is_err() {
                self.close();
                (self.on_broken)();
            }
        }
    }

    /// Checks for work and retires the background thread under one lock, so that no line is missed.
    fn pipe_if_work_remains(&self) -> Option<Arc<File>> {
        let mut state = self.state.lock();
        state.has_background_thread = state.has_work();
        state.pipe.clone().filter(|_| state.has_background_thread)
    }
}

impl State {
    fn has_work(&self) -> bool {
        self.pipe.is_some() && (self.written < self.current.len() || !self.queue.is_empty())
    }

    /// Writes until the pipe is full or nothing is left. It never blocks.
    fn write_what_fits(&mut self) -> io::Result<()> {
        let Some(pipe) = self.pipe.clone() else { return Ok(()) };
        while self.has_work() && has_room(&pipe, Some(&Timespec::default())) {
            if self.current.is_empty() {
                self.current = self.queue.pop().unwrap_or_default();
            }
            let end = self.current.len().min(self.written + PIPE_BUF);
            match (&*pipe).write(&self.current[self.written..end]) {
                Ok(count) => self.written += count,
                Err(e) if matches!(e.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                    break;
                }
                Err(error) => return Err(error),
            }
            if self.written == self.current.len() {
                (self.current, self.written) = (Vec::new(), 0);
            }
        }
        Ok(())
    }
}

/// Waits until a write would return at once, with success or an error. Returns whether it would.
fn has_room(pipe: &File, timeout: Option<&Timespec>) -> bool {
    poll(&mut [PollFd::new(pipe, PollFlags::OUT)], timeout).is_ok_and(|ready| ready > 0)
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader};
    use std::sync::mpsc;

    use super::*;

    /// Longer than any pipe's buffer.
    fn long_line() -> String {
        "x".repeat(1 << 20)
    }

    #[test]
    fn lines_arrive_whole_and_in_order_except_those_withdrawn() {
        let (reader, pipe) = io::pipe().unwrap();
        let writer = PipeWriter::new(pipe.into(), || ());
        let [started, withdrawn, kept] = ["1", "2", "3"].map(Json::from);
        writer.try_send(long_line(), Some(&started)).unwrap();
        writer.try_send("withdrawn".into(), Some(&withdrawn)).unwrap();
        writer.try_send("kept".into(), Some(&kept)).unwrap();
        assert!(!writer.withdraw(&started));
        assert!(writer.withdraw(&withdrawn));

        let lines: Vec<_> = BufReader::new(reader).lines().take(2).map(Result::unwrap).collect();
        assert!(lines == [long_line(), "kept".into()]);
    }

    #[test]
    fn a_full_queue_refuses_until_it_has_room_again() {
        let (_reader, pipe) = io::pipe().unwrap();
        let writer = PipeWriter::new(pipe.into(), || ());
        let id = Json::from("1");
        // The first line is being written, and the other 64 fill the queue.
        (0..65).for_each(|_| writer.try_send(long_line(), Some(&id)).unwrap());
        assert_eq!(writer.try_send("more".into(), None), Err(SendError::QueueFull));
        assert!(writer.withdraw(&id));
        assert_eq!(writer.try_send("more".into(), None), Ok(()));
    }

    #[test]
    fn a_reader_that_closes_with_data_queued_is_reported() {
        let ((reader, pipe), (report, reported)) = (io::pipe().unwrap(), mpsc::channel());
        let writer = PipeWriter::new(pipe.into(), move || report.send(()).unwrap());
        writer.try_send(long_line(), None).unwrap();
        drop(reader);
        reported.recv().unwrap();
        assert_eq!(writer.try_send("more".into(), None), Err(SendError::Closed));
    }
}
