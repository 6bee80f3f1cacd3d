//! Sending a signed push from the real repository, with the person's credentials and no hooks.

use std::env;
use std::process::Command;
use std::time::Duration;

use countersign_consent::{Reason, Result, ensure};

use super::plan::{Push, push_url};
use crate::config::Config;
use crate::git::failed;
use crate::pair::Pair;
use crate::process::{self, Limits};
use crate::remote::Destination;

const LIMITS: Limits = Limits { time: Duration::from_secs(900), output_bytes: 16 << 20 };

/// The starts of the names of git's variables that say how to reach a remote. Any other could point
/// git at something else than what was signed.
const KEPT_VARIABLES: [&str; 7] =
    ["GIT_SSH", "GIT_SSL", "GIT_ASKPASS", "GIT_PROXY", "GIT_HTTP", "GIT_CONFIG_", "GIT_EXEC_PATH"];

const OPTIONS: &str = "-c core.hooksPath=/dev/null -c core.fsmonitor=false -c push.pushOption= \
                       push --no-verify --no-follow-tags --recurse-submodules=no --no-signed";

pub enum Sent {
    /// Git's exit code, and what it printed.
    Finished { code: i32, output: String },
    /// Git was stopped, and the remote may or may not have the commits.
    Interrupted(String),
}

pub(crate) fn send(pair: &Pair, push: &Push) -> Result<Sent> {
    let config = Config::read(&pair.checkout.directory)?;
    ensure!(
        push_url(pair, &config, &push.remote)? == push.full_url,
        Reason::IntentChanged,
        "the remote's URL has changed since this push was asked for"
    );
    let mut printed = Vec::new();
    let no_input = process::input(&[]).map_err(failed)?;
    let ended = match process::run(command(pair, push), no_input, &mut printed, LIMITS) {
        Ok(ended) => ended,
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
            return Err(failed("a push needs the `setsid` program, which is not on the PATH"));
        }
        Err(error) => return Ok(Sent::Interrupted(error.to_string())),
    };
    let Some(code) = ended.status.code() else {
        return Ok(Sent::Interrupted(ended.status.to_string()));
    };
    let mut output = masked(&(ended.errors + &String::from_utf8_lossy(&printed)), push);
    if code == 0
        && let Err(refusal) = record(pair, push)
    {
        output += &format!("The push was made, but not recorded here: {}\n", refusal.detail);
    }
    Ok(Sent::Finished { code, output })
}

fn command(pair: &Pair, push: &Push) -> Command {
    // In a session of its own, neither git nor ssh can open the run's terminal to ask for a password.
    let mut command = Command::new("setsid");
    command.arg("git").args(OPTIONS.split_whitespace()).current_dir("/");
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        let is_kept = KEPT_VARIABLES.iter().any(|start| text.starts_with(start));
        if (text.starts_with("GIT_") && !is_kept) || text == "GPG_TTY" {
            command.env_remove(&name);
        }
    }
    command.env("GIT_DIR", &pair.checkout.directory).env("GIT_WORK_TREE", "/");
    command.env("GIT_TERMINAL_PROMPT", "0").env("GIT_NO_REPLACE_OBJECTS", "1");
    for update in &push.updates {
        let lease = update.lease.as_ref();
        command.args(lease.map(|lease| format!("--force-with-lease={}:{lease}", update.target)));
    }
    // A remote's name keeps its proxy and credentials in force. A path must not be relative to `/`.
    command.arg("--").arg(match &push.destination {
        Destination::Local(path) => path,
        Destination::Network { .. } => &push.remote,
    });
    command.args(push.updates.iter().map(|update| format!("{}:{}", update.id, update.target)));
    command
}

/// Git's output without the credentials in the remote's URL.
fn masked(output: &str, push: &Push) -> String {
    let mut output = output.replace(&push.full_url, &push.url);
    let Ok(url) = url::Url::parse(&push.full_url) else { return output };
    let login = (!url.scheme().contains("ssh")).then(|| format!("{}@", url.username()));
    let secrets = [url.password(), url.query(), login.as_deref().filter(|login| *login != "@")];
    for secret in secrets.into_iter().flatten().filter(|secret| !secret.is_empty()) {
        output = output.replace(secret, "");
    }
    output
}

/// Updates the remote-tracking refs, and the upstreams if `-u` was given.
fn record(pair: &Pair, push: &Push) -> Result<()> {
    for update in &push.updates {
        if let Some(tracking) = &update.tracking {
            pair.real.text(&["update-ref", "-m", "update by push", tracking, &update.id])?;
        }
        let Some(branch) = update.branch.as_ref().filter(|_| push.sets_upstream) else { continue };
        for git in [&pair.real, &pair.private] {
            for (name, value) in [("remote", &push.remote), ("merge", &update.target)] {
                git.text(&["config", "--replace-all", &format!("branch.{branch}.{name}"), value])?;
            }
        }
    }
    Ok(())
}
