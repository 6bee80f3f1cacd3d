//! Running one program, within a bound on its time and its output.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::OwnedFd;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process_group};

const MAX_ERROR_BYTES: usize = 64 << 10;
const POLL_INTERVAL: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) time: Duration,
    pub(crate) output_bytes: u64,
}

pub(crate) struct Ended {
    pub(crate) status: ExitStatus,
    /// The start of its standard error.
    pub(crate) errors: String,
}

/// Input for a program. Unlike a pipe's, all of it arrives even if the host dies meanwhile.
pub(crate) fn input(bytes: &[u8]) -> io::Result<File> {
    let mut file = File::from(memfd_create("git-input", MemfdFlags::CLOEXEC)?);
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(file)
}

/// The command must start a process group of its own. Past a limit, that whole group is killed.
pub(crate) fn run(
    mut command: Command,
    input: File,
    output: &mut dyn Write,
    limits: Limits,
) -> io::Result<Ended> {
    let mut child = command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let ended = collect(&mut child, output, limits);
    if ended.is_err() && matches!(child.try_wait(), Ok(None)) {
        kill_process_group(Pid::from_child(&child), Signal::KILL)?;
        child.wait()?;
    }
    ended
}

fn collect(child: &mut Child, output: &mut dyn Write, limits: Limits) -> io::Result<Ended> {
    let deadline = Instant::now() + limits.time;
    let mut stdout = child.stdout.take().map(|pipe| File::from(OwnedFd::from(pipe)));
    let mut stderr = child.stderr.take().map(|pipe| File::from(OwnedFd::from(pipe)));
    let (mut errors, mut printed_bytes, mut buffer) = (Vec::new(), 0, vec![0; 64 << 10]);
    let mut exited = None;
    loop {
        if Instant::now() > deadline {
            return Err(io::Error::other(format!("it took over {} s", limits.time.as_secs())));
        }
        let [has_output, has_errors] = wait_for([&stdout, &stderr])?;
        if has_output {
            let chunk = read(&mut stdout, &mut buffer)?;
            printed_bytes += chunk.len() as u64;
            if printed_bytes > limits.output_bytes {
                return Err(io::Error::other("it printed too much"));
            }
            output.write_all(chunk)?;
        }
        if has_errors {
            errors.extend_from_slice(read(&mut stderr, &mut buffer)?);
            errors.truncate(MAX_ERROR_BYTES);
        }
        if has_output || has_errors {
            continue;
        }
        // A background program, such as ssh's connection master, may keep a pipe open. So the end is
        // when the child has exited and one more look has found nothing to read.
        if let Some(status) = exited {
            return Ok(Ended { status, errors: String::from_utf8_lossy(&errors).into_owned() });
        }
        exited = child.try_wait()?;
    }
}

/// Which of the pipes that are still open can be read.
fn wait_for(pipes: [&Option<File>; 2]) -> io::Result<[bool; 2]> {
    let open = pipes.into_iter().flatten();
    let mut polled: Vec<_> = open.map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
    if polled.is_empty() {
        std::thread::sleep(Duration::from_micros(100));
        return Ok([false; 2]);
    }
    while let Err(error) = poll(&mut polled, Some(&POLL_INTERVAL)) {
        if error != Errno::INTR {
            return Err(error.into());
        }
    }
    let mut ready = polled.iter().map(|pipe| !pipe.revents().is_empty());
    Ok(pipes.map(|pipe| pipe.is_some() && ready.next() == Some(true)))
}

/// Closes the pipe when it reaches its end.
fn read<'a>(pipe: &mut Option<File>, buffer: &'a mut [u8]) -> io::Result<&'a [u8]> {
    let length = pipe.as_mut().map_or(Ok(0), |pipe| pipe.read(buffer))?;
    if length == 0 {
        *pipe = None;
    }
    Ok(&buffer[..length])
}
