//! A signed run, from its checkpoint to its summary.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

use countersign_checkpoints::expire_old;
use countersign_confine::{Event, Sandbox, Stream};
use countersign_consent::ids::GrantId;
use countersign_consent::{Reason, Refusal, Result};
use countersign_disk::io_refusal;
use signal_hook::consts::{SIGTSTP, SIGTTIN, SIGTTOU};
use signal_hook::iterator::Signals;

use crate::context::Context;
use crate::files::SetAside;
use crate::network::{self, Network};
use crate::prepare::Run;
use crate::protected_files::Requests;
use crate::terminal::{Order, Relay, Screen};
use crate::watchdog::ENDING_SIGNALS;
use crate::{agent_socket, git, private_mounts, recovery, summary, supervisor, writable_record};

/// What the command's standard streams are connected to.
pub enum Console {
    /// The person's terminal, by way of one of the sandbox's own.
    Terminal(Box<dyn Screen>),
    /// It has no input, and its output goes to this file.
    File(File),
}

pub struct Ended {
    /// What the person should know, a sentence or two each. It is not yet escaped.
    pub summary: Vec<String>,
    /// The command's exit code, or why the host stopped it.
    pub outcome: Result<i32>,
}

fn failed(error: io::Error) -> Refusal {
    io_refusal("the run cannot go on", &error)
}

impl Run {
    /// Runs the command under a grant of [`Self::terms`], and returns when nothing of it is left.
    pub fn start(mut self, grant: &GrantId, console: Console) -> Result<Ended> {
        let context = self.context.clone();
        context.guard.stop_accepting()?;
        supervisor::check_authority(&context, grant, &mut self.policy)?;
        self.checkpoints.hide(context.guard.survey().hidden());
        let checkpoint = self.checkpoints.save(context.plan.program(), &context.plan.actor)?;
        writable_record::add(&context.private_folder, &context.folders.writable)?;
        recovery::note_progress(&context)?;

        let outcome = git::start(&context).and_then(|()| self.confine(grant, &console));
        context.end(None);

        network::take_summary().into_iter().for_each(|line| context.report(line));
        let swept = context.guard.last_sweep();
        for sentence in context.guard.take_set_aside().iter().map(SetAside::sentence) {
            context.report(sentence);
        }
        let of_git = git::finish(&context);
        recovery::forget(&context.private_folder);
        self.checkpoints.hide(context.guard.survey().hidden());
        let changes = summary::of_changes(&context, &self.checkpoints, &checkpoint);
        let mut summary = changes.unwrap_or_else(|refusal| vec![refusal.to_string()]);
        summary.extend(of_git);
        summary.append(&mut context.reports.lock());
        private_mounts::clean_up(&context.private_folder, &context.plan.mounts);
        let stopped = context.ending.get().cloned().flatten();
        Ok(Ended { summary, outcome: stopped.map_or(swept.and(outcome), Err) })
    }

    /// Starts the command in its sandbox, and stays until it has ended.
    fn confine(&mut self, grant: &GrantId, console: &Console) -> Result<i32> {
        let context = &self.context;
        let sandbox =
            context.agent_sandbox(network::environment(), console.streams().map_err(failed)?)?;
        let (sites, publish) = (context.plan.sites.clone(), std::mem::take(&mut self.published));
        let options = network::Options { sites, publish, ..Default::default() };
        let _network = Network::start(context.gate.clone(), sandbox.clone(), options)?;
        agent_socket::serve(context, &sandbox)?;

        let (policy, grant) = (self.policy.clone(), grant.clone());
        let authority = in_background(context, move |context| {
            supervisor::follow_authority(context, &grant, policy)
        })?;
        let files = in_background(context, |context| {
            let mut requests = Requests::default();
            let followed = supervisor::follow_files(context, &mut requests);
            context.end(followed.err());
            requests.withdraw();
            Ok(())
        })?;

        let imports = in_background(context, |context| {
            git::follow(context);
            Ok(())
        })?;

        let upkeep = in_background(context, |context| {
            // Any that cannot be removed now will be at a later run.
            let _ = expire_old(&context.request.state_directory, &context.plan.project);
            supervisor::save_sign_in(context);
            Ok(())
        })?;

        let code = match (sandbox.take_terminal(), console) {
            (Some(terminal), Console::Terminal(screen)) => {
                attend(context, &sandbox, terminal, &**screen)
            }
            _ => sandbox.execute(&context.needs.command).map(|()| sandbox.wait_for_exit()),
        };
        context.end(None);
        for thread in [authority, files, imports, upkeep] {
            thread.thread().unpark();
            let _ = thread.join();
        }
        code
    }
}

impl Console {
    fn streams(&self) -> io::Result<[Stream; 3]> {
        let copy = |file: BorrowedFd| file.try_clone_to_owned().map(Stream::File);
        Ok(match self {
            Self::Terminal(_) if io::stdout().is_terminal() => [const { Stream::Terminal }; 3],
            Self::Terminal(_) => [Stream::Terminal, copy(io::stdout().as_fd())?, Stream::Terminal],
            Self::File(file) => {
                [copy(File::open("/dev/null")?.as_fd())?, copy(file.as_fd())?, copy(file.as_fd())?]
            }
        })
    }
}

/// A failure of the work ends the run, and so does a panic.
fn in_background(
    context: &Arc<Context>,
    work: impl FnOnce(&Arc<Context>) -> Result<()> + Send + 'static,
) -> Result<JoinHandle<()>> {
    let context = context.clone();
    let guarded = move || {
        let ended = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| work(&context)));
        let crashed = |_| Err(Reason::SandboxFailed.because("a part of the run's host crashed"));
        context.end(ended.unwrap_or_else(crashed).err());
    };
    thread::Builder::new().spawn(guarded).map_err(failed)
}

fn end_on_signals(context: &Arc<Context>) -> io::Result<()> {
    // The host must not stop, or nothing would be watching the run.
    for signal in [SIGTSTP, SIGTTIN, SIGTTOU] {
        signal_hook::flag::register(signal, Arc::new(AtomicBool::new(false)))?;
    }
    let (mut signals, context) = (Signals::new(ENDING_SIGNALS)?, context.clone());
    let wait = move || {
        if let Some(signal) = signals.forever().next() {
            let name = signal_hook::low_level::signal_name(signal).unwrap_or("a signal");
            context.end(Some(Reason::RunEnded.because(format!("the run was stopped by {name}."))));
        }
    };
    thread::Builder::new().spawn(wait).map(drop)
}

/// Runs the command, relays its terminal, and returns its exit code.
fn attend(
    context: &Arc<Context>,
    sandbox: &Sandbox,
    terminal: OwnedFd,
    screen: &dyn Screen,
) -> Result<i32> {
    end_on_signals(context).map_err(failed)?;
    let (mut relay, mut waker) = Relay::new(terminal, screen).map_err(failed)?;
    sandbox.execute(&context.needs.command)?;
    let (orders, received) = mpsc::channel();
    let mut wait = move || loop {
        let event = sandbox.wait();
        if event != Event::Stopped {
            context.end(None);
        }
        let _ = orders.send(if event == Event::Stopped { Order::Suspend } else { Order::Finish });
        let _ = waker.write(&[0]);
        if let Event::Exited(code) = event {
            return code;
        }
    };
    thread::scope(|scope| {
        let waiting = thread::Builder::new().spawn_scoped(scope, &mut wait).map_err(failed)?;
        while relay.relay(&received) == Order::Suspend {
            let _frozen = sandbox.freeze();
            relay.suspend(|| context.has_ended());
        }
        if context.ending.get().is_some_and(Option::is_some) {
            relay.reset_screen();
        }
        waiting.join().map_err(|_| failed(io::ErrorKind::Other.into()))
    })
}
