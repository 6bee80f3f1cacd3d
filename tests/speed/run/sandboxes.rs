//! The ways to run a script in the project. All get the same small environment and a throwaway home.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use countersign_consent::ids::Nonce;
use countersign_consent::signed::Channel;
use countersign_control::{Control, Passphrase, Proposal};
use countersign_ledger::fresh;
use countersign_policy::Preset;
use pty_process::blocking::Command;
use serde_json::json;

use super::terminal::{self, Timing};
use crate::Result;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sandbox {
    None,
    Bubblewrap,
    Runtime,
    Countersign,
}

impl Sandbox {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::None => "no sandbox",
            Self::Bubblewrap => "bare bubblewrap",
            Self::Runtime => "sandbox-runtime",
            Self::Countersign => "countersign run",
        }
    }
}

pub(super) struct Setup {
    pub(super) project: PathBuf,
    home: PathBuf,
    control: Control,
    passphrase: String,
    /// The one site that scripts may reach: the benchmark's own server.
    site: String,
    binary: PathBuf,
    runtime: PathBuf,
}

impl Setup {
    pub(super) fn new(folder: &Path, port: u16) -> Result<Self> {
        let (home, state) = (folder.join("home"), folder.join("state"));
        let project = home.join("project");
        fs::create_dir_all(&project)?;
        fs::create_dir_all(&state)?;
        let passphrase = fresh::<Nonce>().to_string();
        let proposal = Proposal::first(&state, Preset::ReadsPass)?;
        countersign_control::init(&state, &proposal, &Passphrase::new(&passphrase))?;

        let site = format!("127.0.0.1:{port}");
        let settings = json!({
            "network": {"allowedDomains": [site], "deniedDomains": []},
            "filesystem": {"denyRead": [], "allowWrite": [project], "denyWrite": []},
        });
        fs::write(home.join(".srt-settings.json"), settings.to_string())?;
        let peers = PathBuf::from(env::var_os("COUNTERSIGN_PEERS").unwrap_or_default());
        let runtime = std::path::absolute(peers.join("sandbox-runtime/node_modules/.bin/srt"))?;
        let binary = env::var_os("COUNTERSIGN_BENCH_BINARY");
        let binary = fs::canonicalize(binary.unwrap_or(env!("CARGO_BIN_EXE_countersign").into()))?;
        Ok(Self {
            project,
            home,
            control: Control::open(&state)?,
            passphrase,
            site,
            binary,
            runtime,
        })
    }

    /// Those that are installed.
    pub(super) fn sandboxes(&self) -> Vec<Sandbox> {
        let mut all = vec![Sandbox::None, Sandbox::Bubblewrap];
        all.extend(self.runtime.exists().then_some(Sandbox::Runtime));
        all.push(Sandbox::Countersign);
        all
    }

    pub(super) fn time(&self, sandbox: Sandbox, script: &str) -> Result<Timing> {
        let shell = match sandbox {
            Sandbox::None => Command::new("sh"),
            Sandbox::Bubblewrap => Command::new("bwrap")
                .args(["--unshare-all", "--die-with-parent", "--ro-bind", "/", "/"])
                .args(["--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--bind"])
                .args([&self.project, &self.project])
                .arg("sh"),
            Sandbox::Runtime => Command::new(&self.runtime),
            Sandbox::Countersign => {
                Command::new(&self.binary).args(["run", "--site", &self.site, "--", "sh"])
            }
        };
        let command = shell
            .args(["-c", &terminal::marked(script)])
            .current_dir(&self.project)
            .env_clear()
            .env("PATH", env::var_os("PATH").unwrap_or_default())
            .env("TERM", "xterm")
            .env("HOME", &self.home)
            // The page is part of what is timed, but it keeps off the real port.
            .env("COUNTERSIGN_PAGE", "0")
            .env("COUNTERSIGN_HOME", self.control.home());
        let passphrase = (sandbox == Sandbox::Countersign).then_some(self.passphrase.as_str());
        let timing = terminal::time(command, passphrase);
        timing.map_err(|error| format!("{}: {error}", sandbox.name()).into())
    }

    /// Unseals the key in this process, as a run does once the passphrase has been typed.
    pub(super) fn time_key_derivation(&self) -> Result<Duration> {
        let began = Instant::now();
        self.control.key.unlock(Channel::Cli, &Passphrase::new(&self.passphrase))?;
        Ok(began.elapsed())
    }
}
