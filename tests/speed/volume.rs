//! Large messages, many calls, and many hosts.

use std::path::Path;
use std::thread;

use countersign_control::audit::Filter;

use crate::Result;
use crate::installation::{Installation, READ, WRITE};
use crate::report::{Times, megabytes, target};

pub(crate) fn measure(folder: &Path) -> Result<()> {
    large_messages(&Installation::new(&folder.join("large"), 0)?)?;
    many_calls(&Installation::new(&folder.join("calls"), 0)?)?;
    many_hosts(&Installation::new(&folder.join("hosts"), 0)?)
}

/// A granted write of that size, and its echo. Memory is the peak above that of a small call.
fn large_messages(here: &Installation) -> Result<()> {
    let mut per_megabyte = Vec::new();
    for size in [1, 10, 30] {
        let (mut client, arguments) = (here.wrap()?, here.write("src/large", size * 1_000_000));
        client.call(WRITE, &here.write("src/large", 16))?;
        let small = megabytes(client.pid(), "VmHWM")?;
        let time = Times::of(5, |_| client.call(WRITE, &arguments))?.median() / 1e3;
        let memory = megabytes(client.pid(), "VmHWM")? - small;
        println!("  a message of {size:>2} MB: {time:>5.0} ms, {memory:>4.0} MB");
        per_megabyte.push((time / size as f64, memory / size as f64));
    }
    let (first, last) = (per_megabyte[0], per_megabyte[2]);
    target("time for each MB, at 30 MB ÷ at 1 MB", last.0 / first.0, 1.5);
    target("memory for each MB, at 30 MB ÷ at 1 MB", last.1 / first.1, 1.5);
    Ok(())
}

fn many_calls(here: &Installation) -> Result<()> {
    let (mut client, arguments) = (here.wrap()?, here.read());
    let mut resident_after = |calls| {
        Times::of(calls, |_| client.call(READ, &arguments))?;
        megabytes(client.pid(), "VmRSS")
    };
    let (early, late) = (resident_after(20_000)?, resident_after(180_000)?);
    println!("  {early:.1} MB resident after 20,000 calls, {late:.1} MB after 200,000");
    target("MB of growth", late - early, 1.0);
    Ok(())
}

/// Each host makes 500 calls, and every fifth is a write. Any refusal ends the run.
fn many_hosts(here: &Installation) -> Result<()> {
    const HOSTS: usize = 24;
    const CALLS: usize = 500;
    let allowed = Filter { outcome: Some("allowed".into()), ..Filter::default() };
    let before = here.control.audit.entries(&allowed)?.len();
    let work = |host: usize| {
        let (mut client, write) = (here.wrap()?, here.write(&format!("src/{host}"), 16));
        Times::of(CALLS, |n| match n % 5 {
            0 => client.call(WRITE, &write),
            _ => client.call(READ, &here.read()),
        })
    };
    let mut all = Times::default();
    thread::scope(|scope| -> Result<()> {
        let hosts: Vec<_> = (0..HOSTS).map(|host| scope.spawn(move || work(host))).collect();
        for host in hosts {
            all.0.extend(host.join().map_err(|_| "a client panicked")??.0);
        }
        Ok(())
    })?;
    here.control.audit.verify()?;
    let recorded = here.control.audit.entries(&allowed)?.len() - before;
    let slowest = all.percentile(100) / 1e3;
    println!("  {HOSTS} hosts at once: {} answers, the slowest in {slowest:.0} ms", all.0.len());
    target("calls missing from the audit log", recorded.abs_diff(HOSTS * CALLS) as f64, 0.0);
    Ok(())
}
