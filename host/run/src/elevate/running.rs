//! Running a signed command in a sandbox of its own, and passing its output back.

use std::fs::File;
use std::io::{self, PipeReader};
use std::sync::Arc;
use std::thread;

use countersign_confine::{Event, Sandbox};
use countersign_consent::{Delivery, Reason, Refusal, Reply, Result};
use countersign_disk::io_refusal;
use serde_json::json;

use super::extras::Extras;
use crate::agent_protocol::{FrameKind, Replies};
use crate::context::{Context, SandboxOptions};
use crate::network::{self, Network};

/// A sandbox in which the command is running.
struct Started {
    sandbox: Arc<Sandbox>,
    _network: Network,
    output: PipeReader,
    errors: PipeReader,
}

/// Returns when the command has ended, and nothing that it started is left.
pub(super) fn run(
    context: &Context,
    words: &[String],
    extras: &Extras,
    replies: &Replies,
) -> Delivery {
    let started = match start(context, words, extras, replies) {
        Ok(started) => started,
        Err(refusal) => return Delivery::NotSent(refusal),
    };
    match attend(started, replies) {
        Ok(_) if context.has_ended() || replies.is_closed() => {
            Delivery::Lost(Reason::CallCancelled.because("the command was stopped before it ended"))
        }
        Ok(code) => {
            let reply = json!({ "code": code, "isError": code != 0 });
            Delivery::Answered(Reply::Result(reply.to_string()))
        }
        Err(error) => Delivery::Lost(failed(error)),
    }
}

/// The command's standard input is empty, because the person has not seen what the agent would send.
fn start(
    context: &Context,
    words: &[String],
    extras: &Extras,
    replies: &Replies,
) -> Result<Started> {
    let mut mounts = Vec::new();
    for path in &extras.paths {
        mounts.extend(path.mounts(context)?);
    }
    let mut environment = network::environment();
    environment.insert("PATH".to_owned(), search_path(context));
    environment.insert("COUNTERSIGN_AGENT".to_owned(), "1".to_owned());
    environment.extend(extras.settings.clone());
    environment.extend(extras.variables.clone());

    let input = File::open("/dev/null").map_err(failed)?;
    let (output, output_end) = io::pipe().map_err(failed)?;
    let (errors, errors_end) = io::pipe().map_err(failed)?;
    let sandbox = context.sandbox(SandboxOptions {
        with_project: true,
        revealed: extras.paths.iter().map(|path| path.real.clone()).collect(),
        mounts,
        home: None,
        environment,
        directory: extras.directory.clone(),
        streams: [input.into(), output_end.into(), errors_end.into()],
    })?;
    let options = network::Options {
        sites: context.plan.sites.clone(),
        signed_for_this_sandbox: extras
            .sites
            .iter()
            .filter(|site| !context.plan.sites.contains(site))
            .cloned()
            .collect(),
        ..Default::default()
    };
    let network = Network::start(context.gate.clone(), sandbox.clone(), options)?;
    let (watched, caller) = (Arc::downgrade(&sandbox), replies.clone());
    let end_with_caller = move || {
        caller.wait_until_closed();
        watched.upgrade().inspect(|sandbox| sandbox.kill());
    };
    thread::Builder::new().spawn(end_with_caller).map_err(failed)?;
    sandbox.execute(words)?;
    Ok(Started { sandbox, _network: network, output, errors })
}

/// The run's `PATH`, with the folders that an agent could have written moved to its end. A `gh` that the agent
/// has put in one of those then cannot stand in for the person's.
fn search_path(context: &Context) -> String {
    let path = context.needs.environment.get("PATH").map_or("", String::as_str);
    let mut folders: Vec<_> = path.split(':').collect();
    folders.sort_by_key(|folder| !folder.starts_with('/') || context.folders.may_be_agents(folder));
    folders.join(":")
}

/// Passes the output on until the command exits, and returns its code.
fn attend(started: Started, replies: &Replies) -> io::Result<i32> {
    let Started { sandbox, _network, output, errors } = started;
    thread::scope(|scope| {
        let forward = |kind, pipe: PipeReader| {
            thread::Builder::new().spawn_scoped(scope, move || replies.forward(kind, pipe))
        };
        let forwarding = forward(FrameKind::Output, output).and(forward(FrameKind::Errors, errors));
        let code = forwarding.map(|_| wait_for_exit(&sandbox));
        // This closes the pipes, which the threads above are waiting for.
        sandbox.kill();
        code
    })
}

fn wait_for_exit(sandbox: &Sandbox) -> i32 {
    loop {
        if let Event::Exited(code) = sandbox.wait() {
            return code;
        }
    }
}

fn failed(error: io::Error) -> Refusal {
    io_refusal("the command cannot be run", &error)
}
