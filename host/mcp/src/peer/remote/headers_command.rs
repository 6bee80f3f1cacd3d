//! Headers that a command prints, for a credential that is made afresh for each connection.

use std::collections::BTreeMap;
use std::io::Read;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use countersign_consent::remote::Remote;
use countersign_consent::{Reason, Result};
use parking_lot::Mutex;
use reqwest::header::HeaderMap;
use rustix::process::{Pid, Signal, kill_process_group};

use super::endpoint::{Endpoint, secret_headers};
use super::printed_account::check_account;

const TIMEOUT: Duration = Duration::from_secs(10);
const MAX_BYTES: u64 = 64 << 10;

/// Runs the endpoint's command, if it has one, when its headers are first needed.
#[derive(Default)]
pub(super) struct HeadersCommand {
    /// Locked while the command runs, so that several requests start it once.
    running: tokio::sync::Mutex<()>,
    printed: Mutex<Option<HeaderMap>>,
    /// Of every run so far.
    secrets: Mutex<Vec<String>>,
}

impl HeadersCommand {
    /// Runs the command again if the server has rejected the headers that it last printed.
    pub(super) async fn headers(
        &self,
        endpoint: &Endpoint,
        rejected: Option<&HeaderMap>,
    ) -> Result<HeaderMap> {
        let Some(script) = endpoint.remote.headers_command.clone() else {
            return Ok(HeaderMap::new());
        };
        let _running = self.running.lock().await;
        if let Some(printed) = self.printed.lock().clone().filter(|it| Some(it) != rejected) {
            return Ok(printed);
        }
        let failed = |why: &str| {
            Reason::UpstreamUnavailable
                .because(format!("the command that gives the headers for {endpoint} {why}"))
        };
        let mut command = Command::new("/bin/sh");
        // A script that was written for Claude Code's `headersHelper` may read these.
        command.args(["-c", &script]).env("CLAUDE_CODE_MCP_SERVER_URL", &endpoint.remote.url);
        command.envs(endpoint.account.iter().map(|it| ("CLAUDE_CODE_MCP_SERVER_NAME", &it.server)));
        // These are the agent's credentials, which a server's program does not get either.
        command.env_remove("COUNTERSIGN_SESSION").env_remove("COUNTERSIGN_TOKEN");
        let output = tokio::task::spawn_blocking(move || output_of(command)).await;
        let output = output.unwrap_or(Err("could not be run")).map_err(failed)?;
        let headers: BTreeMap<String, String> = serde_json::from_slice(&output)
            .map_err(|_| failed("did not print a JSON object of strings"))?;
        let remote = Remote { headers, ..Remote::at(&endpoint.remote.url) }.checked();
        let remote = remote.map_err(|why| failed(&format!("printed an object that {why}")))?;
        self.secrets.lock().extend(remote.secrets());
        let headers = secret_headers(&remote.headers)?;
        check_account(endpoint, &headers)?;
        *self.printed.lock() = Some(headers.clone());
        Ok(headers)
    }

    /// The headers as they are, for a request that is not worth a run.
    pub(super) fn last(&self) -> HeaderMap {
        self.printed.lock().clone().unwrap_or_default()
    }

    pub(super) fn secrets(&self) -> Vec<String> {
        self.secrets.lock().clone()
    }
}

/// Its errors are discarded, because they may quote a credential and the client may log them.
fn output_of(mut command: Command) -> Result<Vec<u8>, &'static str> {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).process_group(0);
    let mut child = command.spawn().map_err(|_| "could not be started")?;
    let (group, (sender, receiver)) = (Pid::from_child(&child), mpsc::channel());
    std::thread::spawn(move || {
        let mut output = Vec::new();
        let read = child.stdout.take().map(|it| it.take(MAX_BYTES).read_to_end(&mut output));
        let has_succeeded = child.wait().is_ok_and(|status| status.success());
        let _ = sender.send((has_succeeded && read.is_some_and(|it| it.is_ok())).then_some(output));
    });
    match receiver.recv_timeout(TIMEOUT) {
        Ok(output) => output.ok_or("failed"),
        Err(_) => {
            let _ = kill_process_group(group, Signal::KILL);
            Err("took more than 10 s")
        }
    }
}
