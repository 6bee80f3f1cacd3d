//! Starting, idling, and going on after an approval.

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use crate::client::Client;
use crate::installation::{Installation, READ, WRITE};
use crate::report::{Times, megabytes, processor_time, target};
use crate::{Result, rivals};

const TRIES: usize = 21;

pub(crate) fn measure(folder: &Path) -> Result<()> {
    let here = Installation::new(folder, 0)?;
    first_call(&here)?;
    idle(&here)?;
    held_call(&here)
}

/// From starting the process, through the handshake and the list of tools, to the first answer.
fn first_call(here: &Installation) -> Result<()> {
    let until_answered = |start: &dyn Fn() -> Result<Client>| {
        Times::of(TRIES, |_| {
            let began = Instant::now();
            let mut client = start()?;
            client.call(READ, &here.read()).map(|_| began.elapsed())
        })
    };
    let added =
        until_answered(&|| here.wrap())?.median() - until_answered(&rivals::direct)?.median();
    target("ms added to the first call", added / 1e3, 50.0);
    Ok(())
}

fn idle(here: &Installation) -> Result<()> {
    let mut client = here.wrap()?;
    Times::of(100, |_| client.call(READ, &here.read()))?;
    thread::sleep(Duration::from_secs(1));
    let before = processor_time(client.pid())?;
    thread::sleep(Duration::from_secs(5));
    let used = processor_time(client.pid())?.saturating_sub(before);
    target("MB resident when idle", megabytes(client.pid(), "VmRSS")?, 30.0);
    println!(
        "  {:.1} MB of that is its own, not mapped files",
        megabytes(client.pid(), "RssAnon")?
    );
    target("ms of processor time in 5 idle seconds", used.as_secs_f64() * 1e3, 0.0);
    Ok(())
}

/// From handing in the signature, which is synced to disk, to the server's answer.
fn held_call(here: &Installation) -> Result<()> {
    let mut client = here.wrap()?;
    let times = Times::of(TRIES, |n| {
        let arguments = here.write(&format!("held-{n}"), 16);
        thread::scope(|scope| {
            let call = scope.spawn(|| client.call(WRITE, &arguments).map(|_| Instant::now()));
            let mut began = Instant::now();
            while !call.is_finished() {
                // A pause that varies, so that approvals do not fall in step with the host.
                thread::sleep(Duration::from_millis(20 + n as u64));
                if let Some(signed) = here.sign_pending()? {
                    began = Instant::now();
                    here.control.approvals.admit(&signed)?;
                    break;
                }
            }
            Ok(call.join().map_err(|_| "the call panicked")?? - began)
        })
    })?;
    println!("  {:.1} ms from an approval to the answer (median)", times.median() / 1e3);
    target("ms at the slowest", times.percentile(100) / 1e3, 50.0);
    Ok(())
}
